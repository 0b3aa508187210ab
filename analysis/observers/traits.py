"""What sets a simulated participant of the digit task apart, and the trials that they usually have. Needs no torch."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from ...model import Bank, Grid, ObserverNetwork
from ..inputs.settings import LAPSE
from ..rtnet.matching import Conditions, Match
from ..rtnet.posterior import EvidenceMoments
from ..rtnet.sample import SimulatedTrials, held_out_moments

SEEDS = 2**32  # far from any that a fit is given


@dataclass(frozen=True)
class Traits:
    strategy: str = "Top2Diff"
    # RTNet's noise where a person would see noise levels of 2 and 3. At other levels it lies on the same line.
    noise: dict[str, float] = field(default_factory=lambda: {"easy": 2.3, "difficult": 3.5})
    thresholds: dict[str, float] = field(default_factory=lambda: {"speed": 3, "accuracy": 6})
    evidence: str = Grid.summed
    rating_shares: tuple[float, ...] = (0.15, 0.2, 0.25, 0.4)  # expected at the noise above, lapses aside
    lapse: float = LAPSE
    non_decision_time: float = 0.45
    step_time: float = 0.05

    def noise_at(self, level: float) -> float:
        return max(0, self.noise["easy"] + (level - 2) * (self.noise["difficult"] - self.noise["easy"]))

    def rating(self, n_ratings: int) -> Self:
        """On another scale, every rating is used equally."""
        return (
            self if n_ratings == len(self.rating_shares) else replace(self, rating_shares=(1 / n_ratings,) * n_ratings)
        )

    def at(self, noise: Mapping[str, float], thresholds: Mapping[str, float]) -> Self:
        return replace(self, noise=dict(noise), thresholds=dict(thresholds))


def usual_sample(
    ensemble: ObserverNetwork,
    trials: pd.DataFrame,
    traits: Traits,
    runs: int,
    seed: int,
    make_bank: Callable[[ObserverNetwork, np.ndarray, Grid], Bank],
) -> tuple[SimulatedTrials, EvidenceMoments, np.ndarray]:
    """Runs of each of the trials' images; and the moments behind their posteriors, with the conditions' shares."""
    images = np.unique(trials["image"])
    conditions = Conditions.of(trials.assign(correct=False), images)
    noise = tuple(traits.noise[name] for name in conditions.difficulties)
    thresholds = tuple(traits.thresholds[name] for name in conditions.instructions)
    grid = Grid(noise, thresholds, runs * len(images), seed=SEEDS, summed=traits.evidence)
    bank = make_bank(ensemble, images, replace(grid, seed=SEEDS + 1 + seed))
    moments, match = held_out_moments(ensemble, grid, images), Match(np.eye(len(noise)), np.arange(len(thresholds)))
    return (
        SimulatedTrials.draw(bank, moments, conditions, match),
        moments,
        conditions.shown.sum(axis=2) / conditions.shown.sum(),
    )
