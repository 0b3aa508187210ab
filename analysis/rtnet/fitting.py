"""The procedure of Shekhar et al. 2025: match RTNet to the group, then fit criteria to each person."""

from collections.abc import Collection, Mapping
from dataclasses import asdict, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ...core.labels import positions
from ...model import SUMMED, Bank, Ensemble, Grid, cached_bank
from ...model.device import device_kind
from ...trials import N_DIGITS
from ..inputs.settings import Settings
from ..strategies import PARTS_WITHOUT_BIAS, STRATEGIES, strategies_for
from .criteria import CriteriaFit, RatingModel, cell_of
from .matching import MISFIT_SD, PAPER_THRESHOLDS, THRESHOLD_PRIOR_SD, Conditions, Matcher
from .posterior import RIDGE, EvidenceMoments
from .sample import Sample, held_out_moments, outcome_cell


def strategy_names(settings: Settings) -> tuple[str, ...]:
    """Return the strategies for the paper's procedure, from settings that name their models in full, or none at all."""
    if settings.models is None:
        return strategies_for(PARTS_WITHOUT_BIAS)
    return tuple(name for name in settings.models if name in STRATEGIES)


class Fitter:
    """The slow set-up, done once for a set of images: their evidence bank, and what the paper's procedure needs."""

    def __init__(self, images: Collection[int], practice_images: Collection[int], settings: Settings) -> None:
        self.settings = settings
        self.ensemble = Ensemble.load(settings.ensemble)
        grid = Grid(seed=settings.seed, summed=settings.evidence)
        self._for_strategies = bool(strategy_names(settings)) and not self.ensemble.own
        self._task_images = np.array([*images, *practice_images])
        if self._for_strategies:
            self.moments = held_out_moments(self.ensemble, grid, self._task_images)
        self.bank = cached_bank(self.ensemble, np.array([*images]), grid)
        if self._for_strategies:
            self.matcher = Matcher(self.bank, settings.lapse, settings.thresholds)

    @cached_property
    def other_bank(self) -> Bank:
        """The same runs, with the kind of summed evidence that the settings did not choose."""
        [other] = [kind for kind in SUMMED if kind != self.bank.grid.summed]
        return cached_bank(self.ensemble, self.bank.images, replace(self.bank.grid, summed=other))

    @cached_property
    def other_moments(self) -> EvidenceMoments:
        return held_out_moments(self.ensemble, self.other_bank.grid, self._task_images)

    def describe(self) -> dict[str, Any]:
        """All that can change a ranking, beyond the settings."""
        return {
            "ensemble_sha256": self.ensemble.sha256,
            "n_instances": len(self.ensemble.instances),
            "architecture": self.ensemble.instances[0].architecture,
            "recipe": self.ensemble.instances[0].recipe.model_dump(),
            "bank": asdict(self.bank.grid),
            "device": device_kind(),
            "n_images": len(self.bank.images),
            "n_held_out_images": self.moments.n_images if self._for_strategies else None,
            "covariance_ridge": RIDGE,
            "matching": {
                "misfit_sd": MISFIT_SD,
                "threshold_prior": PAPER_THRESHOLDS,
                "threshold_prior_log_sd": THRESHOLD_PRIOR_SD,
            },
        }


class GroupModel:
    """Every strategy on RTNet as matched to one group's trials."""

    def __init__(self, fitter: Fitter, trials: pd.DataFrame, n_ratings: int) -> None:
        self.fitter = fitter
        self._names = strategy_names(fitter.settings)
        self._n_ratings = n_ratings
        self.conditions = Conditions.of(trials, fitter.bank.images)
        self.match = fitter.matcher.match(self.conditions)
        self.sample = sample = Sample.draw(fitter.bank, fitter.moments, self.conditions, self.match)
        cells = cell_of(sample.stimulus, sample.choice)
        self.models = {
            rule: RatingModel(rule(sample.readout), cells, sample.weight, fitter.settings.lapse, n_ratings)
            for rule in dict.fromkeys(STRATEGIES[name] for name in self._names)
        }

    def matching(self) -> pd.DataFrame:
        return self.fitter.matcher.table(self.conditions, self.match)

    def fit(self, counts: np.ndarray) -> dict[str, CriteriaFit]:
        """One person's criteria under each strategy."""
        fits = {rule: model.fit(counts) for rule, model in self.models.items()}
        return {name: fits[STRATEGIES[name]] for name in self._names}

    def outcome_counts(self, trials: pd.DataFrame, people: list[str]) -> np.ndarray:
        """Count these people's trials in [person, condition, stimulus, error or correct, rating]."""
        codes = trials[["stimulus", "response", "confidence"]].to_numpy(int).T
        cell = outcome_cell(self.conditions.place(trials), codes[0], codes[1])
        counts = np.zeros((len(people), len(self.conditions.names) * N_DIGITS * 2, self._n_ratings), int)
        np.add.at(counts, (positions(trials["participant"], people), cell, codes[2] - 1), 1)
        return counts.reshape(len(people), -1, N_DIGITS, 2, self._n_ratings)

    def rating_shares(self, name: str, criteria: np.ndarray) -> np.ndarray:
        """Return the share of all trials in [person, condition, stimulus, error or correct, rating], lapses included.

        Args:
            name: The strategy.
            criteria: Its criteria, [person, criterion].
        """
        model = self.models[STRATEGIES[name]]
        cell = self.sample.cell[model.order]
        weight = self.sample.weight[model.order]
        n_cells = len(self.conditions.names) * N_DIGITS * 2
        # The simulated trials are sorted by the strategy's variable, so a criterion is a place among them.
        cuts = np.searchsorted(model.values, criteria)
        members = np.split(cell.argsort(kind="stable"), np.bincount(cell, minlength=n_cells).cumsum()[:-1])
        below = np.stack([np.r_[0, weight[own].cumsum()][np.searchsorted(own, cuts)] for own in members], axis=1)
        whole = np.bincount(cell, weight, n_cells)
        decided = np.diff(below, prepend=0, append=np.broadcast_to(whole[:, None], (len(criteria), n_cells, 1)))
        lapse = self.fitter.settings.lapse
        shares = (1 - lapse) * decided.clip(0) + lapse * guessed_shares(whole)[:, None] / self._n_ratings
        return shares.reshape(len(criteria), -1, N_DIGITS, 2, self._n_ratings)

    def predict(self, people: np.ndarray, criteria: Mapping[str, np.ndarray]) -> pd.DataFrame:
        """Mean ratings and their share of trials, by condition, stimulus and correctness."""
        levels = {
            "participant": list(people),
            "difficulty": self.conditions.difficulties,
            "instruction": self.conditions.instructions,
            "stimulus": range(1, N_DIGITS + 1),
            "correct": [False, True],
        }
        index = pd.MultiIndex.from_product(list(levels.values()), names=list(levels))
        tables = {}
        for name in self._names:
            shares = self.rating_shares(name, criteria[name]).reshape(len(index), -1)
            weight = shares.sum(axis=1)
            mean = shares @ np.arange(1, self._n_ratings + 1) / np.where(weight > 0, weight, np.nan)
            tables[name] = pd.DataFrame({"confidence": mean, "weight": weight}, index)
        return pd.concat(tables, names=["source"]).dropna().reset_index()


def guessed_shares(shares: np.ndarray) -> np.ndarray:
    """From the network's share of trials in each outcome cell, the share that random choices would put there."""
    shown = shares.reshape(-1, 2).sum(axis=1)
    return np.outer(shown, [1 - 1 / N_DIGITS, 1 / N_DIGITS]).ravel()
