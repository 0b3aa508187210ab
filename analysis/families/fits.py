"""Fitting a family of models to a group's counts, [person, level, stimulus, response, rating]."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from tqdm import tqdm

from ..inputs.counts import ONE_LEVEL
from ..inputs.settings import SDT, Settings, family_of
from ..rtnet.fitting import GroupModel
from ..sdt import ModelFit, fit_model, identity
from ..sdt.fitting import log_likelihood
from ..strategies import STRATEGIES

UNSEEN_LEVEL = "held-out trials have a difficulty that no fitted trial has"


@dataclass(frozen=True)
class Family:
    name: str
    counts: np.ndarray  # as fitted, without padding
    fits: dict[str, ModelFit]  # each a batch over people
    identity: Callable[[str], Hashable]  # equal for names of the same model
    cross_validated: dict[str, np.ndarray] = field(default_factory=dict)
    columns: dict[str, dict[str, np.ndarray]] = field(default_factory=dict)  # any other scores, by model

    def twins(self, model: str) -> list[str]:
        return [other for other in self.fits if other != model and self.identity(other) == self.identity(model)]

    def table(self, people: np.ndarray, held_out: np.ndarray | None) -> pd.DataFrame:
        """A row for each person and model. `held_out` holds the same people's other trials."""
        tables = []
        for name, fit in self.fits.items():
            columns = {"participant": people, "model": name, "log_likelihood": fit.log_likelihood}
            columns |= {"n_parameters": fit.n_parameters, "aic": fit.aic, "bic": fit.bic}
            if name in self.cross_validated:
                columns["cv_log_likelihood"] = self.cross_validated[name]
            if held_out is not None and name not in self.columns:
                counts = held_out.sum(axis=1, keepdims=True) if self.counts.shape[1] == 1 else held_out
                unseen = np.any(counts.any(axis=(2, 3, 4)) & ~self.counts.any(axis=(2, 3, 4)), axis=1)
                score = log_likelihood(counts, fit.probabilities)
                columns["held_out_log_likelihood"] = np.where(unseen | ~counts.any(axis=(1, 2, 3, 4)), np.nan, score)
                columns["note"] = np.where(unseen, UNSEEN_LEVEL, "")
            tables.append(pd.DataFrame(columns | self.columns.get(name, {}) | fit.parameters))
        return pd.concat(tables, ignore_index=True)


@dataclass(frozen=True)
class Refits:
    """A family's models, fitted again with allowances that its usual fits do not make.

    Attributes:
        counts: The trials in each cell of the fits' `probabilities`, with a first axis of people.
        noisy: Each model at its best, with noise allowed in the ratings and under the settings known to move it.
        lenient: The same with any further allowance. A model is ruled out only if it is behind here.
        settings: For each model, what its lenient fit changed, in words.
    """

    counts: np.ndarray
    noisy: dict[str, ModelFit]
    lenient: dict[str, ModelFit]
    settings: dict[str, str]


@dataclass(frozen=True)
class Outcomes:
    """The ratings of errors and of correct trials, as counts[person, condition, error or correct, rating].

    Attributes:
        conditions: The name of each, or "" where there is only one.
        expected: For each model, how it spreads the trials of each condition and outcome over the ratings.
    """

    conditions: list[str]
    observed: np.ndarray
    expected: dict[str, np.ndarray]


def condition_name(levels: Sequence[str]) -> str:
    """Such as "easy, speed". A difficulty or an instruction that does not vary is left out."""
    return ", ".join(level for level in levels if level != ONE_LEVEL)


def lapse_and_padding(family: str, counts: np.ndarray, settings: Settings) -> tuple[float, np.ndarray | float]:
    """Return a rating family's lapse probability, and what is added to its counts where it has none."""
    lapse = (settings.sdt_lapse or 0) if family == SDT else settings.lapse
    shown = counts.any(axis=(2, 3, 4), keepdims=True)
    return lapse, 0 if lapse else shown / (2 * counts.shape[-1])


def fit_ratings(
    names: Sequence[str], counts: np.ndarray, settings: Settings, earlier: Mapping[str, ModelFit] = {}
) -> Family:
    """Signal detection models of one family. An `earlier` fit of nearly the same counts is only refined."""
    family = family_of(names[0])
    lapse, pad = lapse_and_padding(family, counts, settings)
    folds = _folds(counts, settings.folds, settings.seed)
    fits, scores = {}, {}
    for name in tqdm(names, "Models", delay=2, leave=False, disable=None):
        fit = fit_model(name, counts + pad, lapse, earlier[name].vector if name in earlier else None)
        fits[name] = replace(fit, n_trials=counts.sum(axis=(1, 2, 3, 4)))
        if settings.folds:
            trained = fit_model(name, counts - folds + pad, lapse, fit.vector)
            scores[name] = log_likelihood(folds, trained.probabilities).sum(axis=0)
    several = bool(counts.any(axis=(2, 3, 4)).sum(axis=1).max() > 1)
    return Family(family, counts, fits, lambda name: identity(name, counts.shape[2], several), scores)


def _folds(counts: np.ndarray, n_folds: int, seed: int) -> np.ndarray:
    """Each person's trials dealt at random into [fold, ...], whoever else is in the group."""
    shares = np.full(n_folds, 1 / max(n_folds, 1))
    dealt = [np.random.default_rng(seed).multinomial(table, shares) for table in counts] if n_folds else [[]]
    return np.moveaxis(np.array(dealt), -1, 0)


def fit_strategies(group: GroupModel, counts: np.ndarray) -> Family:
    """RTNet's strategies, whose tables pool the levels."""
    pooled = counts.sum(axis=1, keepdims=True)
    people, fits = [group.fit(table[0]) for table in pooled], {}
    for name in people[0]:
        criteria = np.array([person[name].criteria for person in people])
        fits[name] = ModelFit(
            name,
            {f"criterion_{k + 1}": column for k, column in enumerate(criteria.T)},
            np.array([person[name].log_likelihood for person in people]),
            np.full(len(people), criteria.shape[1]),
            pooled.sum(axis=(1, 2, 3, 4)),
            np.array([[person[name].probabilities] for person in people]),
            criteria,
        )
    return Family("strategies", pooled, fits, STRATEGIES.get)
