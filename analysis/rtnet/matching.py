"""Matching a network's noise and thresholds to a group's accuracy."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from ...model import Bank
from ..inputs.counts import ONE_LEVEL
from .coding import ConditionLevels

PAPER_THRESHOLDS = {"speed": 3.0, "accuracy": 6.0, ONE_LEVEL: 4.0}
THRESHOLD_PRIOR_SD = float(np.log(2))  # of the log threshold, around the paper's
MISFIT_SD = 0.02  # no accuracy is trusted more closely than this
_SUBSTEPS = 50  # noise levels tried between two of the bank's


def describe_matching() -> dict[str, Any]:
    """The priors of a match, for `result.json`."""
    return {"misfit_sd": MISFIT_SD, "threshold_prior": PAPER_THRESHOLDS, "threshold_prior_log_sd": THRESHOLD_PRIOR_SD}


@dataclass(frozen=True)
class Conditions(ConditionLevels):
    """What a group was shown in each condition, and how well it did.

    Attributes:
        shown: The number of trials, [difficulty, instruction, image of the bank].
        n_correct: The number of correct trials, [difficulty, instruction].
    """

    shown: np.ndarray
    n_correct: np.ndarray

    @classmethod
    def of(cls, trials: pd.DataFrame, images: np.ndarray) -> Self:
        """Count trials that have the columns image and correct. `images` are the bank's numbers, ascending."""
        levels = ConditionLevels.in_table(trials)
        condition = levels.codes(trials)
        shown = np.zeros((len(levels.names), len(images)))
        np.add.at(shown, (condition, np.searchsorted(images, trials["image"])), 1)
        n_correct = np.bincount(condition, trials["correct"].to_numpy(float), len(levels.names))
        shape = (len(levels.difficulties), len(levels.instructions))
        return cls(levels.difficulties, levels.instructions, shown.reshape(*shape, -1), n_correct.reshape(shape))

    def average(self, by_image: np.ndarray) -> np.ndarray:
        """Average values [..., image] over each condition's trials, which gives [..., difficulty, instruction]."""
        shares = self.shown / self.shown.sum(axis=2, keepdims=True).clip(1)
        return np.einsum("...k,dik->...di", by_image, shares)


@dataclass(frozen=True)
class Match:
    """A noise level for each difficulty, and a threshold for each instruction.

    Attributes:
        noise_shares: [difficulty, noise level of the bank]. A level between two of the bank's is a mixture of both.
        threshold_index: The index among the bank's thresholds, [instruction].
    """

    noise_shares: np.ndarray
    threshold_index: np.ndarray


class Matcher:
    """A bank's accuracy at every point of its grid, ready to be matched to any group.

    Args:
        bank: The network's runs on the task's images.
        lapse: The probability of a choice made at random.
        fixed_thresholds: By instruction, thresholds of the bank's grid that are not to be matched.
    """

    def __init__(self, bank: Bank, lapse: float, fixed_thresholds: Mapping[str, float] | None) -> None:
        self._bank = bank
        self._fixed = fixed_thresholds or {}
        network_accuracy = (bank.choice == bank.labels.astype(np.int8)).mean(axis=2)
        self._accuracy = (1 - lapse) * network_accuracy + lapse / bank.n_options  # [noise, threshold, image]

        # The threshold's effect is no larger than a condition's sampling error, and a match would chase that error.
        # One curve, pooled over all images and scaled for each noise level, stands in for it.
        over_thresholds = self._accuracy.mean(axis=1, keepdims=True)
        threshold_effect = (self._accuracy - over_thresholds).mean(axis=2)
        by_noise, sizes, by_threshold = np.linalg.svd(threshold_effect)
        smooth_effect = sizes[0] * np.outer(by_noise[:, 0], by_threshold[0])
        self._smooth_accuracy = over_thresholds + smooth_effect[:, :, None]

        levels = np.arange(len(bank.grid.noise))
        tried = np.linspace(0, levels[-1], levels[-1] * _SUBSTEPS + 1)
        self._mixtures = (1 - abs(tried[:, None] - levels)).round(9).clip(0)  # [level tried, level of the bank]

    def match(self, conditions: Conditions) -> Match:
        """Return the noise levels and thresholds with the lowest cost, over the whole grid.

            cost = sum over conditions of (predicted - observed accuracy)^2 / (p (1 - p) / n + MISFIT_SD^2)
                 + sum over instructions of (log(threshold / the paper's) / THRESHOLD_PRIOR_SD)^2

        Here n is a condition's number of trials, and p its accuracy with half a trial added to each outcome.
        Accuracy hardly depends on the threshold, so an exact match would follow the luck of which images fell
        in which condition. Each accuracy is therefore trusted to MISFIT_SD at best, and a weak prior around the
        paper's thresholds settles what is left open.
        """
        n_trials = conditions.shown.sum(axis=2)
        observed = conditions.n_correct / n_trials.clip(1)
        padded = (conditions.n_correct + 0.5) / (n_trials + 1)
        precision = n_trials / (padded * (1 - padded) + n_trials * MISFIT_SD**2)
        predicted = np.einsum("mn,ntdi->mtdi", self._mixtures, conditions.average(self._smooth_accuracy))
        misfit = precision * (predicted - observed) ** 2  # [mixture, threshold, difficulty, instruction]

        candidates = np.array(self._candidate_thresholds(conditions.instructions))  # [candidate, instruction]
        by_instruction = [misfit[:, thresholds, :, instruction] for instruction, thresholds in enumerate(candidates.T)]
        misfit = np.sum(by_instruction, axis=0)  # [candidate, mixture, difficulty]
        papers = [PAPER_THRESHOLDS[name] for name in conditions.instructions]
        log_ratios = np.log(np.array(self._bank.grid.thresholds)[candidates] / papers)
        prior_cost = ((log_ratios / THRESHOLD_PRIOR_SD) ** 2).sum(axis=1)
        # Given the thresholds, each difficulty takes its own best noise.
        best = (misfit.min(axis=1).sum(axis=1) + prior_cost).argmin()
        return Match(self._mixtures[misfit[best].argmin(axis=0)], candidates[best])

    def table(self, conditions: Conditions, match: Match) -> pd.DataFrame:
        """Return the matched settings, with the group's accuracy and the network's, in a row for each condition."""
        grid = self._bank.grid
        network_accuracy = conditions.average(self._accuracy)  # [noise, threshold, difficulty, instruction]
        n_trials = conditions.shown.sum(axis=2)
        rows = []
        for difficulty, instruction in np.argwhere(n_trials):
            noise_shares = match.noise_shares[difficulty]
            threshold = int(match.threshold_index[instruction])
            rows.append(
                {
                    "difficulty": conditions.difficulties[difficulty],
                    "instruction": conditions.instructions[instruction],
                    "noise": noise_shares @ grid.noise,
                    "threshold": float(grid.thresholds[threshold]),
                    "accuracy": conditions.n_correct[difficulty, instruction] / n_trials[difficulty, instruction],
                    "model_accuracy": noise_shares @ network_accuracy[:, threshold, difficulty, instruction],
                    "note": self._note(noise_shares, threshold),
                }
            )
        return pd.DataFrame(rows)

    def _note(self, noise_shares: np.ndarray, threshold_index: int) -> str:
        """A warning if a match ran into the end of the grid."""
        if noise_shares[0] == 1 or noise_shares[-1] == 1:
            return "accuracy is beyond the network's range"
        at_end = threshold_index in (0, len(self._bank.grid.thresholds) - 1)
        if at_end and not self._fixed:
            return "threshold at the end of its range"
        return ""

    def _candidate_thresholds(self, instructions: list[str]) -> list[tuple[int, ...]]:
        """Every allowed way to give each instruction one of the bank's thresholds, as indices."""
        thresholds = self._bank.grid.thresholds
        allowed = []
        for name in instructions:
            if name in self._fixed:
                allowed.append([thresholds.index(self._fixed[name])])
            else:
                allowed.append(range(len(thresholds)))
        # Sorted by name, accuracy comes before speed, and its threshold may not be the lower.
        return [candidate for candidate in itertools.product(*allowed) if candidate[0] >= candidate[-1]]
