"""The procedure of Shekhar et al. 2025: match RTNet to the group, then fit criteria to each person."""

from collections.abc import Collection, Mapping
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from ...model import Ensemble, Grid, cached_bank
from ...trials import N_DIGITS
from ..settings import Settings
from .criteria import CriteriaFit, RatingModel, cell_of
from .matching import MISFIT_SD, PAPER_THRESHOLDS, THRESHOLD_PRIOR_SD, Conditions, Matcher
from .posterior import RIDGE
from .rules import STRATEGIES
from .sample import Sample, held_out_moments


class Fitter:
    """The slow set-up, done once for a set of images: their evidence bank, and what the paper's procedure needs."""

    def __init__(self, images: Collection[int], practice_images: Collection[int], settings: Settings) -> None:
        self.settings = settings
        self.ensemble = Ensemble.load(settings.ensemble)
        grid = Grid(seed=settings.seed, summed=settings.evidence)
        self._for_strategies = bool(settings.strategies) and not self.ensemble.own
        if self._for_strategies:
            self.moments = held_out_moments(self.ensemble, grid, np.array([*images, *practice_images]))
        self.bank = cached_bank(self.ensemble, np.array([*images]), grid)
        if self._for_strategies:
            self.matcher = Matcher(self.bank, settings.lapse, settings.thresholds)

    def describe(self) -> dict[str, Any]:
        """All that can change a ranking, beyond the settings."""
        return {
            "ensemble_sha256": self.ensemble.sha256,
            "n_instances": len(self.ensemble.instances),
            "architecture": self.ensemble.instances[0].architecture,
            "recipe": asdict(self.ensemble.instances[0].recipe),
            "bank": asdict(self.bank.grid),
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
        self._fitter, self._names, self._n_ratings = fitter, fitter.settings.strategies, n_ratings
        self._conditions = Conditions.of(trials, fitter.bank.images)
        self._match = fitter.matcher.match(self._conditions)
        self.sample = sample = Sample.draw(fitter.bank, fitter.moments, self._conditions, self._match)
        cells = cell_of(sample.stimulus, sample.choice)
        self.models = {
            rule: RatingModel(rule(sample.readout), cells, sample.weight, fitter.settings.lapse, n_ratings)
            for rule in dict.fromkeys(STRATEGIES[name] for name in self._names)
        }

    def matching(self) -> pd.DataFrame:
        return self._fitter.matcher.table(self._conditions, self._match)

    def fit(self, counts: np.ndarray) -> dict[str, CriteriaFit]:
        """One person's criteria under each strategy."""
        fits = {rule: model.fit(counts) for rule, model in self.models.items()}
        return {name: fits[STRATEGIES[name]] for name in self._names}

    def predict(self, people: np.ndarray, criteria: Mapping[str, np.ndarray]) -> pd.DataFrame:
        """Mean ratings and their share of trials, by condition, stimulus and correctness."""
        sample, lapse, highest = self.sample, self._fitter.settings.lapse, self._n_ratings
        levels = {
            "participant": list(people),
            "difficulty": self._conditions.difficulties,
            "instruction": self._conditions.instructions,
            "stimulus": range(1, N_DIGITS + 1),
            "correct": [False, True],
        }
        index = pd.MultiIndex.from_product(list(levels.values()), names=list(levels))
        n_groups = len(index) // len(people)
        group = 2 * (N_DIGITS * sample.condition + sample.stimulus - 1) + (sample.choice == sample.stimulus)
        decided = np.bincount(group, sample.weight, n_groups)
        lapsed = np.outer(decided.reshape(-1, 2).sum(axis=1), [1 - 1 / N_DIGITS, 1 / N_DIGITS]).ravel()
        weight = (1 - lapse) * decided + lapse * lapsed
        tables = {}
        for name in self._names:
            model = self.models[STRATEGIES[name]]
            cuts = np.searchsorted(model.values, criteria[name])
            members = np.split(
                group[model.order].argsort(kind="stable"), np.bincount(group, minlength=n_groups).cumsum()[:-1]
            )
            weights = sample.weight[model.order]
            below = [np.r_[0, weights[at].cumsum()][np.searchsorted(at, cuts)].sum(axis=1) for at in members]
            # A trial's rating is the highest one, less one for each criterion above it.
            total = (1 - lapse) * (highest * decided - np.transpose(below)) + lapse * lapsed * (highest + 1) / 2
            mean = total / np.where(weight > 0, weight, np.nan)
            tables[name] = pd.DataFrame({"confidence": mean.ravel(), "weight": np.tile(weight, len(people))}, index)
        return pd.concat(tables, names=["source"]).dropna().reset_index()
