"""Trying the ways in which the strategies can read the network, which are known to change their ranking."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...model import Bank
from ...model.parallel import parallel_map
from ..families.fits import ModelFit, Refits
from .fitting import fit_individuals
from .individuals import Individuals
from .ratings import FORMS
from .variant import Variant

PEOPLE_TRIED = 4  # with every read-out. The others get only those that look promising
# Differences in deviance, for one trial
ABOUT_EQUAL = 0.005
HOPELESS = 0.03


class _Reading(NamedTuple):
    """One read-out: its name in the tables, and what to fit."""

    name: str
    bank: Bank
    variant: Variant


def fit_readouts(
    banks: tuple[Bank, Bank],
    trials: pd.DataFrame,
    models: Sequence[str],
    n_ratings: int,
    variant: Variant,
    held: np.ndarray,
) -> tuple[Individuals, Refits]:
    """Fit the network to each person, and give every strategy its best read-out.

    Args:
        banks: The one with the chosen kind of summed evidence, and the one with the other kind.
        trials: As for `fit_individuals`.
        models: Names such as "individual:PE".
        n_ratings: The number of points on the scale.
        variant: The mixed read-out, from which the others are derived.
        held: For each trial, whether it is only scored.

    Returns:
        The fits that the tables report: those of the mixed or the plain read-out, whichever lets its best strategy fit
        better. Also each strategy's fit of the ratings under the read-out and form that suit it best.
    """
    bank, other_bank = banks
    mixed = _Reading("mixed read-out", bank, variant)
    plain = _Reading("plain read-out", bank, variant.plain())
    strengths = _Reading("plain read-out of log strengths", bank, replace(plain.variant, totals=False))
    other_sum = _Reading(f"plain read-out of summed {other_bank.grid.summed}", other_bank, plain.variant)
    readings = [mixed, plain, strengths, other_sum]
    reportable = [mixed.name, plain.name]

    # A few people, spread evenly over the IDs, try every read-out.
    participants = sorted(trials["participant"].unique())
    stride = math.ceil(len(participants) / PEOPLE_TRIED)
    tried = trials["participant"].isin(participants[::stride]).to_numpy()
    few = _Problem(trials[tried], held[tried], models, n_ratings, reportable if tried.all() else [])
    fits = few.fit_all(readings)
    reported = max(reportable, key=lambda name: fits[name].best_log_likelihood())

    if not tried.all():
        wanted = {reported, *_promising(fits)}
        if other_sum.name in wanted and strengths.name not in wanted:
            wanted.add(plain.name)  # the plain choices must be fitted on the chosen bank
        everyone = _Problem(trials, held, models, n_ratings, [reported])
        fits = everyone.fit_all([reading for reading in readings if reading.name in wanted])
    return fits[reported], _best_of(fits)


@dataclass(frozen=True)
class _Problem:
    """Some people's trials, to be fitted under several read-outs."""

    trials: pd.DataFrame
    held: np.ndarray
    models: Sequence[str]
    n_ratings: int
    reportable: Collection[str]  # the read-outs whose mean ratings may be needed

    def fit_all(self, readings: Sequence[_Reading]) -> dict[str, Individuals]:
        """The fits by name. All plain read-outs have the same choices, so only the first of them fits those."""
        mixed = [reading for reading in readings if reading.variant.mixing]
        plain = [reading for reading in readings if not reading.variant.mixing]
        fits = self._fit_each([*mixed, *plain[:1]], choices_from=None)
        if len(plain) > 1:
            fits |= self._fit_each(plain[1:], choices_from=fits[plain[0].name])
        return fits

    def _fit_each(self, readings: Sequence[_Reading], choices_from: Individuals | None) -> dict[str, Individuals]:
        # People are fitted side by side. With one person, it is the read-outs that are.
        one_person = self.trials["participant"].nunique() == 1
        fit = partial(self._fit, choices_from=choices_from)
        fits = parallel_map(fit, readings) if one_person else map(fit, readings)
        return {reading.name: fitted for reading, fitted in zip(readings, fits, strict=True)}

    def _fit(self, reading: _Reading, choices_from: Individuals | None) -> Individuals:
        return fit_individuals(
            reading.bank,
            self.trials,
            self.models,
            self.n_ratings,
            reading.variant,
            self.held,
            choices_from,
            predict_ratings=reading.name in self.reportable,
        )


def _p_ratings(fitted: Individuals, model: str) -> np.ndarray:
    """The probabilities of the ratings of everyone's fitted trials, [form, trial]."""
    return fitted.of_fitted_trials([person.ratings[model].p_rating for person in fitted.people])


def _promising(fits: dict[str, Individuals]) -> list[str]:
    """The read-outs that are about the best for some strategy which they leave with a chance."""
    rows = []
    for fitted in fits.values():
        best_forms = [np.log(_p_ratings(fitted, model)).mean(axis=1).max() for model in fitted.strategies]
        rows.append(best_forms)
    deviance = -2 * np.array(rows)  # of one trial's rating, [read-out, strategy]
    about_the_best = deviance <= deviance.min(axis=0) + ABOUT_EQUAL
    has_a_chance = deviance <= deviance.min() + HOPELESS
    promising = (about_the_best & has_a_chance).any(axis=1)
    return [name for name, is_promising in zip(fits, promising, strict=True) if is_promising]


def _best_of(fits: dict[str, Individuals]) -> Refits:
    """Each strategy under the read-out and form that fit the whole group's ratings best. Cells are single trials."""
    any_fit = next(iter(fits.values()))
    best = {}
    settings = {}
    for model in any_fit.strategies:
        candidates = {}
        for readout, fitted in fits.items():
            for form, p_ratings in zip(FORMS, _p_ratings(fitted, model), strict=True):
                candidates[f"{readout}, {form}" if form else readout] = p_ratings
        log_likelihoods = {setting: np.log(p_ratings).sum() for setting, p_ratings in candidates.items()}
        settings[model] = max(log_likelihoods, key=log_likelihoods.__getitem__)
        probabilities = any_fit.padded(candidates[settings[model]])
        best[model] = ModelFit(
            model=model,
            parameters={},
            log_likelihood=np.log(probabilities).sum(axis=1),
            n_parameters=0,  # all have the same number, so none is counted
            n_trials=any_fit.is_trial.sum(axis=1),
            probabilities=probabilities,
            vector=np.empty(0),
        )
    return Refits(any_fit.is_trial.astype(int), best, best, settings)
