"""Trying the ways in which the strategies can read the network, which are known to change their ranking."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...model import Bank
from ...model.parallel import parallel_map
from ..families.fits import ModelFit, Refits
from .fitting import Individuals, fit_individuals
from .person import FORMS, Variant

PEOPLE_TRIED = 4  # with every read-out. The others get only those that look promising
# Differences in deviance, for one trial
ABOUT_EQUAL = 0.005
HOPELESS = 0.03


class _Readout(NamedTuple):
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
    """Fit RTNet to each person, and give every strategy its best read-out.

    Args:
        banks: The one with the chosen kind of summed evidence, and the one with the other kind.
        held: For each trial, whether it is only scored.

    Returns:
        The fits that the tables report: those of the mixed or the plain read-out, whichever lets its best strategy fit
        better. Also each strategy's fit of the ratings under the read-out and form that suit it best.
    """
    bank, other = banks
    mixed = _Readout("mixed read-out", bank, variant)
    plain = _Readout("plain read-out", bank, variant.plain())
    with_plain_choices = [
        _Readout("plain read-out of log strengths", bank, replace(plain.variant, totals=False)),
        _Readout(f"plain read-out of summed {other.grid.summed}", other, plain.variant),
    ]

    def fit_all(wanted: Collection[str], rows: np.ndarray) -> dict[str, Individuals]:
        """Fit the wanted read-outs. With one person, it is the read-outs that run side by side."""
        run = parallel_map if trials["participant"][rows].nunique() == 1 else map

        def fit(readout: _Readout, choices_from: Individuals | None = None) -> tuple[str, Individuals]:
            arguments = (readout.bank, trials[rows], models, n_ratings, readout.variant, held[rows], choices_from)
            return readout.name, fit_individuals(*arguments)

        fits = dict(run(fit, [readout for readout in (mixed, plain) if readout.name in wanted]))
        others = [readout for readout in with_plain_choices if readout.name in wanted]
        if others and plain.name not in fits:
            # The plain choices are fitted on the chosen bank, under whichever of its read-outs is needed.
            first = others.pop(0) if others[0].bank is bank else plain
            fits |= dict([fit(first)])
        choices_from = next((fitted for name, fitted in fits.items() if name != mixed.name), None)
        return fits | dict(run(partial(fit, choices_from=choices_from), others))

    names = sorted(trials["participant"].unique())
    tried = trials["participant"].isin(names[:: -(-len(names) // PEOPLE_TRIED)]).to_numpy()
    fits = fit_all([readout.name for readout in (mixed, plain, *with_plain_choices)], tried)
    reported = max(mixed.name, plain.name, key=lambda name: fits[name].best_log_likelihood())
    if not tried.all():
        fits = fit_all({reported, *_promising(fits)}, np.ones(len(trials), bool))
    return fits[reported], _best_of(fits)


def describe_readouts() -> dict[str, float]:
    """How the read-outs are tried, for `result.json`."""
    return {"people_tried": PEOPLE_TRIED, "about_equal": ABOUT_EQUAL, "hopeless": HOPELESS}


def _rated(fitted: Individuals, model: str) -> list[np.ndarray]:
    """For each person, the probabilities of the ratings of the fitted trials, [form, trial]."""
    people = zip(fitted.people, fitted.rows.values(), strict=True)
    return [person.ratings[fitted.rules[model]].rated[:, ~fitted.held[rows]] for person, rows in people]


def _promising(fits: dict[str, Individuals]) -> list[str]:
    """The read-outs that are about the best for some strategy which they leave with a chance."""
    deviance = np.array(  # of the ratings, for one trial, in the best form: [read-out, strategy]
        [
            [-2 * np.log(np.hstack(_rated(fitted, model))).mean(axis=1).max() for model in fitted.rules]
            for fitted in fits.values()
        ]
    )
    promising = (deviance <= deviance.min(axis=0) + ABOUT_EQUAL) & (deviance <= deviance.min() + HOPELESS)
    return [name for name, for_some in zip(fits, promising.any(axis=1), strict=True) if for_some]


def _best_of(fits: dict[str, Individuals]) -> Refits:
    """Each strategy under the read-out and form that fit the whole group's ratings best. Cells are single trials."""
    first = next(iter(fits.values()))
    n_trials = np.array([np.sum(~first.held[rows]) for rows in first.rows.values()])
    is_trial = np.arange(n_trials.max()) < n_trials[:, None]
    best = {}
    settings = {}
    for model in first.rules:
        options = {
            f"{readout}, {form}".removesuffix(", "): rated
            for readout, fitted in fits.items()
            for form, rated in zip(FORMS, np.hstack(_rated(fitted, model)), strict=True)
        }
        settings[model] = max(options, key=lambda setting: np.log(options[setting]).sum())
        probabilities = np.ones(is_trial.shape)
        probabilities[is_trial] = options[settings[model]]
        # All have the same number of parameters, so none is counted.
        best[model] = ModelFit(model, {}, np.log(probabilities).sum(axis=1), 0, n_trials, probabilities, np.empty(0))
    return Refits(is_trial.astype(int), best, best, settings)
