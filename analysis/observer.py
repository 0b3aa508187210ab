"""A simulated participant: RTNet with known settings and one confidence strategy."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from ..model import Ensemble, Grid
from ..model.simulation import simulate_bank
from ..trials import N_CHOICES, N_RATINGS, PlannedTrial
from .settings import LAPSE
from .strategies import STRATEGIES
from .strategies.matching import Conditions, Match
from .strategies.sample import Sample, held_out_moments

RUNS = 16  # of each image; its showings are drawn from these, and the criteria are placed on all of them
_SEEDS = 2**32  # far from any that a fit is given


@dataclass(frozen=True)
class Observer:
    strategy: str = "Top2Diff"
    noise: dict[str, float] = field(default_factory=lambda: {"easy": 2.3, "difficult": 3.5})
    thresholds: dict[str, float] = field(default_factory=lambda: {"speed": 3, "accuracy": 6})
    evidence: str = Grid.summed
    rating_shares: tuple[float, ...] = (0.15, 0.2, 0.25, 0.4)  # expected, lapses aside
    lapse: float = LAPSE
    non_decision_time: float = 0.45
    step_time: float = 0.05

    def respond(self, planned: Sequence[PlannedTrial], seed: int) -> tuple[pd.DataFrame, dict[str, Any]]:
        """The trials with their answers, and the observer's true parameters.

        The evidence is simulated afresh: none of it comes from the bank that a fit uses.
        """
        trials = pd.DataFrame([vars(trial) for trial in planned])
        ensemble, images = Ensemble.load(), np.unique(trials["image"])
        conditions = Conditions.of(trials.assign(correct=False), images)
        noise = tuple(self.noise[name] for name in conditions.difficulties)
        thresholds = tuple(self.thresholds[name] for name in conditions.instructions)
        runs = max(RUNS, trials["repeat"].max() + 1)
        grid = Grid(noise, thresholds, runs * len(images), seed=_SEEDS, summed=self.evidence)
        bank = simulate_bank(ensemble, images, replace(grid, seed=_SEEDS + 1 + seed))
        moments = held_out_moments(ensemble, grid, images)
        sample = Sample.draw(bank, moments, conditions, Match(np.eye(len(noise)), np.arange(len(thresholds))))
        values = STRATEGIES[self.strategy](sample.readout)
        criteria = np.quantile(values, np.cumsum(self.rating_shares)[:-1])

        rng = np.random.default_rng(seed)
        by_image = np.lexsort((rng.random(len(values)), sample.image)).reshape(len(images), runs)
        drawn = by_image[np.searchsorted(images, trials["image"]), trials["repeat"]]
        lapsed = rng.random(len(trials)) < self.lapse
        guess, any_rating = (rng.integers(1, n + 1, len(trials)) for n in (N_CHOICES, N_RATINGS))
        answered = trials.assign(
            response=np.where(lapsed, guess, sample.choice[drawn]),
            rt=self.non_decision_time * rng.lognormal(0, 0.1, len(trials)) + self.step_time * sample.steps[drawn],
            confidence=np.where(lapsed, any_rating, 1 + np.searchsorted(criteria, values[drawn], "right")),
            confidence_rt=self.non_decision_time * rng.lognormal(0, 0.25, len(trials)),
        )
        return answered, asdict(self) | {"criteria": criteria.tolist(), "ensemble_sha256": ensemble.sha256}
