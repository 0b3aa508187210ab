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
    """One simulated participant.

    Attributes:
        strategy: The confidence strategy that they use.
        noise: RTNet's noise where a person would see noise levels of 2 (easy) and 3 (difficult).
        thresholds: RTNet's threshold under each instruction.
        evidence: What RTNet sums for confidence: "softmax" or "logits".
        rating_shares: How often each rating is expected at the noise above, lapses aside.
        lapse: The probability of a choice and a rating made at random.
        non_decision_time: Seconds that every answer takes.
        step_time: Seconds that each of RTNet's steps adds.
    """

    strategy: str = "Top2Diff"
    noise: dict[str, float] = field(default_factory=lambda: {"easy": 2.3, "difficult": 3.5})
    thresholds: dict[str, float] = field(default_factory=lambda: {"speed": 3, "accuracy": 6})
    evidence: str = Grid.summed
    rating_shares: tuple[float, ...] = (0.15, 0.2, 0.25, 0.4)
    lapse: float = LAPSE
    non_decision_time: float = 0.45
    step_time: float = 0.05

    def noise_at(self, level: float) -> float:
        """RTNet's noise at any noise level of the task. It lies on the line through the two in `noise`."""
        slope = self.noise["difficult"] - self.noise["easy"]
        return max(0, self.noise["easy"] + (level - 2) * slope)

    def rating(self, n_ratings: int) -> Self:
        """The same participant on a scale of this length. On another than their own, they use every rating equally."""
        if n_ratings == len(self.rating_shares):
            return self
        return replace(self, rating_shares=(1 / n_ratings,) * n_ratings)

    def at(self, noise: Mapping[str, float], thresholds: Mapping[str, float]) -> Self:
        """The same participant with other noise by difficulty, and other thresholds by instruction."""
        return replace(self, noise=dict(noise), thresholds=dict(thresholds))

    def criteria_for(self, confidence: np.ndarray) -> np.ndarray:
        """The rising criteria that part these values of confidence, [trial], into `rating_shares`."""
        return np.quantile(confidence, np.cumsum(self.rating_shares)[:-1])


def usual_sample(
    network: ObserverNetwork,
    trials: pd.DataFrame,
    traits: Traits,
    runs: int,
    seed: int,
    make_bank: Callable[[ObserverNetwork, np.ndarray, Grid], Bank],
) -> tuple[SimulatedTrials, EvidenceMoments, np.ndarray]:
    """Simulate the trials that a participant usually has, on which their criteria are placed.

    Args:
        network: Supplies the evidence.
        trials: A session's, with `image`, `difficulty` and `instruction`.
        traits: The participant.
        runs: Of each image.
        seed: Of the runs.
        make_bank: Simulates them, with or without the cache.

    Returns:
        The runs; the moments of evidence behind their posteriors; and the share of trials in each condition.
    """
    images = np.unique(trials["image"])
    conditions = Conditions.of(trials.assign(correct=False), images)
    noise = tuple(traits.noise[name] for name in conditions.difficulties)
    thresholds = tuple(traits.thresholds[name] for name in conditions.instructions)
    grid = Grid(noise, thresholds, runs * len(images), seed=SEEDS, summed=traits.evidence)
    bank = make_bank(network, images, replace(grid, seed=SEEDS + 1 + seed))
    moments = held_out_moments(network, grid, images)
    # This grid has just the participant's values, so each condition takes its own.
    match = Match(np.eye(len(noise)), np.arange(len(thresholds)))
    shares = conditions.shown.sum(axis=2) / conditions.shown.sum()
    return SimulatedTrials.draw(bank, moments, conditions, match), moments, shares
