"""Evidence banks: a network's simulated trials over a grid of noise levels and thresholds."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from .racing import Decisions

SUMMED = ("softmax", "logits")  # what a bank can hold as evidence; the decisions are the same for both


@dataclass(frozen=True)
class Grid:
    """What to simulate. No trial is cut short by a limit on steps.

    Attributes:
        noise: The levels of pixel noise, ascending, in SDs of the pictures' pixels.
        thresholds: The totals of the summed softmax output at which a decision is made, ascending.
        trials: The number at each noise level, which is rounded up to whole runs of the images.
        seed: Fixes all random numbers.
        summed: The kind of evidence that a bank holds, one of `SUMMED`.
    """

    noise: tuple[float, ...] = (0, 1.25, 1.75, 2.25, 2.75, 3.25, 3.75, 4.25, 5, 6, 8, 12)
    thresholds: tuple[float, ...] = (0.5, 1, 1.5, 2, 2.5, 3, 4, 5, 6, 8)
    trials: int = 30_720
    seed: int = 0
    summed: str = SUMMED[0]

    def runs(self, n_images: int) -> int:
        """The number of times that each of so many images is shown at each noise level."""
        return math.ceil(self.trials / n_images)

    def shape(self, n_images: int) -> tuple[int, int, int, int]:
        """The sizes of a bank's axes: noise, threshold, run and image."""
        return len(self.noise), len(self.thresholds), self.runs(n_images), n_images

    @property
    def other_summed(self) -> str:
        """The kind of summed evidence that this grid does not ask for."""
        return next(kind for kind in SUMMED if kind != self.summed)


@dataclass(frozen=True)
class Runs:
    """What a network supplies for a grid. Arrays are indexed [noise, threshold, run, image].

    Attributes:
        choice: The chosen option, from 1.
        steps: The number of steps to the decision, from 1. RT is taken to rise in a straight line with it.
        evidence: For each kind in `SUMMED`, the totals over those steps, with a last axis of options.
    """

    choice: np.ndarray
    steps: np.ndarray
    evidence: Mapping[str, np.ndarray]

    @classmethod
    def of_races(cls, races: Sequence[Decisions], n_images: int) -> Self:
        """Join the results of `race`, one for each noise level. Their trials go through all the images run by run."""

        def joined(arrays: list[np.ndarray]) -> np.ndarray:
            stacked = np.stack(arrays)  # [noise, threshold, trial], and perhaps options
            return stacked.reshape(*stacked.shape[:2], -1, n_images, *stacked.shape[3:])

        return cls(
            choice=joined([decisions.choice for decisions in races]),
            steps=joined([decisions.steps for decisions in races]),
            evidence={
                "softmax": joined([decisions.evidence for decisions in races]),
                "logits": joined([decisions.logits for decisions in races]),
            },
        )


@dataclass(frozen=True)
class Bank:
    """A network's runs with one kind of evidence. It is all that a fit knows of the network.

    Attributes:
        grid: What was simulated.
        images: The images' numbers, ascending, [image].
        labels: What each image shows, from 1, [image].
        choice: The chosen option, from 1, [noise, threshold, run, image].
        steps: The number of steps to the decision, [noise, threshold, run, image].
        evidence: The totals at the last step, [noise, threshold, run, image, option].
    """

    grid: Grid
    images: np.ndarray
    labels: np.ndarray
    choice: np.ndarray
    steps: np.ndarray
    evidence: np.ndarray

    @property
    def n_runs(self) -> int:
        """The number of runs of each image at each noise level."""
        return self.choice.shape[2]

    @property
    def n_options(self) -> int:
        """The number of options between which the network chooses."""
        return self.evidence.shape[-1]

    def nearest_threshold(self, threshold: float) -> int:
        """The index of the grid's threshold that is nearest to this one, on a log scale."""
        return int(np.abs(np.log(np.array(self.grid.thresholds) / threshold)).argmin())


def instance_turns(n_runs: int, n_images: int, n_instances: int) -> np.ndarray:
    """Which instance makes each trial of a bank, [run, image]. It is the same at every noise level and threshold."""
    return np.add.outer(np.arange(n_runs), np.arange(n_images)) % n_instances
