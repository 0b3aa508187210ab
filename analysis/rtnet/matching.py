"""Matching RTNet's noise and thresholds to a group's accuracy."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from ...core.errors import InputError
from ...core.labels import positions
from ...model import Bank
from ...stimuli import task_digits
from ...trials import N_DIGITS
from ..inputs.counts import ONE_LEVEL

PAPER_THRESHOLDS = {"speed": 3.0, "accuracy": 6.0, ONE_LEVEL: 4.0}
THRESHOLD_PRIOR_SD = float(np.log(2))
MISFIT_SD = 0.02
MAX_DIFFICULTIES = 12
_SUBSTEPS = 50  # noise levels tried between two of the bank's


@dataclass(frozen=True)
class Conditions:
    """What a group was shown in each difficulty x instruction, and how well it did."""

    difficulties: list[str]
    instructions: list[str]
    shown: np.ndarray  # trials, [difficulty, instruction, image of the bank]
    n_correct: np.ndarray  # [difficulty, instruction]

    @classmethod
    def of(cls, trials: pd.DataFrame, images: np.ndarray) -> Self:
        (d, difficulties), (i, instructions) = (
            pd.factorize(trials.get(role, pd.Series(ONE_LEVEL, trials.index)), sort=True)
            for role in ("difficulty", "instruction")
        )
        shown = np.zeros((len(difficulties), len(instructions), len(images)))
        n_correct = np.zeros(shown.shape[:2])
        np.add.at(shown, (d, i, np.searchsorted(images, trials["image"])), 1)
        np.add.at(n_correct, (d, i), trials["correct"].to_numpy(float))
        return cls(list(difficulties), list(instructions), shown, n_correct)

    @property
    def names(self) -> list[tuple[str, str]]:
        """Each condition's difficulty and instruction, in the order of `place`."""
        return list(itertools.product(self.difficulties, self.instructions))

    def place(self, trials: pd.DataFrame) -> np.ndarray:
        """Each trial's condition, from 0."""
        levels = trials.reindex(columns=["difficulty", "instruction"], fill_value=ONE_LEVEL)
        difficulty = positions(levels["difficulty"], self.difficulties)
        return difficulty * len(self.instructions) + positions(levels["instruction"], self.instructions)

    def average(self, by_image: np.ndarray) -> np.ndarray:
        """Means over each condition's trials: the last axis becomes [difficulty, instruction]."""
        return np.einsum("...k,dik->...di", by_image, self.shown / self.shown.sum(axis=2, keepdims=True).clip(1))


def check_design(trials: pd.DataFrame, mnist: bool = True) -> None:
    """Refuse trials that RTNet cannot be matched to."""
    if trials["response"].isna().any():
        raise InputError("RTNet needs to know each error's response. Give --column response=NAME, or --models nchoice.")
    wrong = trials[task_digits(trials["image"]).labels != trials["stimulus"]] if mnist else trials[:0]
    if len(wrong):
        image, stimulus = wrong["image"].iloc[0], wrong["stimulus"].iloc[0]
        raise InputError(
            f"In {len(wrong):,} trials the image does not show the stimulus: MNIST test image {image} is a "
            f"{task_digits(image).labels}, not a {stimulus}. Images must be numbered from 1, in the test set's order. "
            "If they are not MNIST's, give --column image=none."
        )
    if "difficulty" in trials and (n := trials["difficulty"].nunique()) > MAX_DIFFICULTIES:
        raise InputError(f"There are {n:,} levels of difficulty. Group them into {MAX_DIFFICULTIES} or fewer.")


@dataclass(frozen=True)
class Match:
    """A noise level for each difficulty, and a threshold for each instruction."""

    noise_shares: np.ndarray  # [difficulty, noise of the bank]: a level between two is a mixture of both
    threshold_index: np.ndarray  # [instruction]


class Matcher:
    def __init__(self, bank: Bank, lapse: float, fixed_thresholds: Mapping[str, float] | None) -> None:
        self._bank = bank
        right = (bank.choice == task_digits(bank.images).labels.astype(np.int8)).mean(axis=2)
        self._accuracy = (1 - lapse) * right + lapse / N_DIGITS  # [noise, threshold, image]
        # The threshold's effect is no larger than a condition's sampling error, and a match would chase that error.
        # One curve, pooled over all images and scaled for each noise level, stands in for it.
        level = self._accuracy.mean(axis=1, keepdims=True)
        u, s, vt = np.linalg.svd((self._accuracy - level).mean(axis=2))
        self._smooth_accuracy = level + s[0] * np.outer(u[:, 0], vt[0])[:, :, None]
        levels = np.arange(len(bank.grid.noise))
        between = np.linspace(0, levels[-1], levels[-1] * _SUBSTEPS + 1)
        self._mixtures = (1 - abs(between[:, None] - levels)).round(9).clip(0)
        self._fixed = fixed_thresholds or {}

    def match(self, conditions: Conditions) -> Match:
        """Weighted least squares over the whole grid.

        Accuracy hardly depends on the threshold, so an exact match would follow the luck of which images fell
        in which condition. Each accuracy is therefore trusted to MISFIT_SD at best, and a weak prior around the
        paper's thresholds settles what is left open.
        """
        n = conditions.shown.sum(axis=2)
        observed, padded = conditions.n_correct / n.clip(1), (conditions.n_correct + 0.5) / (n + 1)
        precision = n / (padded * (1 - padded) + n * MISFIT_SD**2)
        predicted = np.einsum("mn,ntdi->mtdi", self._mixtures, conditions.average(self._smooth_accuracy))
        cost = precision * (predicted - observed) ** 2

        thresholds = np.array(self._bank.grid.thresholds)
        options = np.array(self._threshold_options(conditions.instructions))
        prior = np.log(thresholds[options] / [PAPER_THRESHOLDS[name] for name in conditions.instructions])
        total = np.sum([cost[:, options[:, i], :, i] for i in range(options.shape[1])], axis=0)
        best = (total.min(axis=1).sum(axis=1) + ((prior / THRESHOLD_PRIOR_SD) ** 2).sum(axis=1)).argmin()
        return Match(self._mixtures[total[best].argmin(axis=0)], options[best])

    def table(self, conditions: Conditions, match: Match) -> pd.DataFrame:
        """The matched settings and both accuracies, with a row for each condition."""
        grid, by_condition = self._bank.grid, conditions.average(self._accuracy)
        return pd.DataFrame(
            {
                "difficulty": conditions.difficulties[d],
                "instruction": conditions.instructions[i],
                "noise": match.noise_shares[d] @ grid.noise,
                "threshold": float(grid.thresholds[match.threshold_index[i]]),
                "accuracy": conditions.n_correct[d, i] / conditions.shown[d, i].sum(),
                "model_accuracy": match.noise_shares[d] @ by_condition[:, match.threshold_index[i], d, i],
                "note": self._note(match.noise_shares[d], int(match.threshold_index[i])),
            }
            for d, i in np.argwhere(conditions.shown.any(axis=2))
        )

    def _note(self, noise_shares: np.ndarray, threshold_index: int) -> str:
        if 1 in noise_shares[[0, -1]]:
            return "accuracy is beyond RTNet's range"
        at_end = threshold_index in (0, len(self._bank.grid.thresholds) - 1)
        return "threshold at the end of its range" if at_end and not self._fixed else ""

    def _threshold_options(self, instructions: list[str]) -> list[tuple[int, ...]]:
        thresholds = self._bank.grid.thresholds
        allowed = [
            [thresholds.index(self._fixed[name])] if name in self._fixed else range(len(thresholds))
            for name in instructions
        ]
        # Sorted by name, accuracy comes before speed, and its threshold may not be the lower.
        return [option for option in itertools.product(*allowed) if option[0] >= option[-1]]
