"""What a group shares: how the network's evidence is read, and how long each key takes to press."""

from copy import copy

import numpy as np

from ...model import Bank
from ..rtnet.coding import CodedTrials
from .evidence import BLEND_SIZE, Blend, log_strengths
from .pooled import MAX_LOGIT, PooledChoices

THRESHOLD = 3.5  # the geometric mean of a person's two
KEY_PRIOR = 20  # trials' worth of belief that keys take equally long
COVARIATE_RIDGE = 0.01  # only keeps the regression for the keys solvable
MAX_LOG_RT_DEVIATION = 1  # from the mean of a person's condition, so that an outlier does little to the keys' times


class GroupFit:
    """The shared part of the model in `choices`, fitted to everyone's trials.

    Args:
        bank: The network's runs.
        trials: Everyone's fitted trials.
        person: Whose each trial is, from 0.
        gain: The mean weight of an option's own strength in its logit.
        mixing: Whether the matrices are fitted. Otherwise each option's logit has only its own strength.

    Attributes:
        shared: The fitted parameters.
        odds_multipliers: exp(what an image adds to the logits of all its runs), [difficulty, image, option].
        key_times: What each response adds to log RT, [option].
    """

    def __init__(self, bank: Bank, trials: CodedTrials, person: np.ndarray, gain: float, mixing: bool) -> None:
        self.bank = bank
        self._threshold = bank.nearest_threshold(THRESHOLD)
        pooled = PooledChoices(bank, trials, self._threshold, gain, len(np.unique(person)))
        self.shared = pooled.fit(mixing)
        self.odds_multipliers = np.exp(pooled.offsets(self.shared)).astype(np.float32)
        self.key_times = self._fit_key_times(trials, person)
        self._cached_odds: dict[tuple[int, int], np.ndarray] = {}

    def __getstate__(self) -> dict[str, object]:
        return {**vars(self), "_cached_odds": {}}  # quicker made again than sent to a worker

    def on(self, bank: Bank) -> "GroupFit":
        """Return the same parameters, with another bank of the same images."""
        other = copy(self)  # by way of __getstate__, so without this bank's odds
        other.bank = bank
        return other

    def runs(
        self, difficulty: int, noise: Blend, threshold: Blend, images: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Gather the runs of some trials, from the nine pairs of a blend's noise levels and a blend's thresholds.

        Args:
            difficulty: The index of the trials' difficulty.
            noise: Only its points are used.
            threshold: Only its points are used.
            images: Each trial's index in the bank.

        Returns:
            exp(logits) before a person's biases, [trial, run, option], and the steps, [trial, run]. The runs are in
            the order [noise level, threshold, run of the bank].
        """
        pairs = [(int(noise.points[n]), int(threshold.points[t])) for n, t in np.ndindex(BLEND_SIZE, BLEND_SIZE)]
        odds = np.concatenate([self._odds(*pair)[images] for pair in pairs], axis=1)
        odds *= self.odds_multipliers[difficulty, images, None]
        steps = np.concatenate([self.bank.steps[pair].T[images] for pair in pairs], axis=1)
        return odds, steps

    def _odds(self, noise: int, threshold: int) -> np.ndarray:
        """exp(strengths @ mixing) at one point of the grid, [image, run, option]."""
        if (noise, threshold) not in self._cached_odds:
            logits = log_strengths(self.bank, noise, threshold) @ self.shared.mixing.astype(np.float32)
            self._cached_odds[noise, threshold] = np.exp(logits.clip(-MAX_LOGIT, MAX_LOGIT))
        return self._cached_odds[noise, threshold]

    def _fit_key_times(self, trials: CodedTrials, person: np.ndarray) -> np.ndarray:
        """A ridge regression, within person and condition: log RT ~ response + log(image's mean steps) + correct."""
        n_options = self.bank.n_options
        timed = np.isfinite(trials.log_rt)
        if not timed.any():
            return np.zeros(n_options)
        trials = trials.take(timed)
        mean_steps = self.bank.steps[:, self._threshold].mean(axis=1)  # [noise, image]
        noise_level = self.shared.noise.round().astype(int)[trials.difficulty]
        log_steps = np.log(mean_steps[noise_level, trials.image])
        correct = trials.response + 1 == self.bank.labels[trials.image]
        table = np.column_stack([np.eye(n_options)[trials.response], log_steps, correct, trials.log_rt])

        _, cell = np.unique(np.column_stack([person[timed], trials.condition]), axis=0, return_inverse=True)
        cell_means = np.column_stack([np.bincount(cell, column) / np.bincount(cell) for column in table.T])
        table -= cell_means[cell]
        regressors = table[:, :-1]
        log_rt = table[:, -1].clip(-MAX_LOG_RT_DEVIATION, MAX_LOG_RT_DEVIATION)
        ridge = np.diag([*np.full(n_options, KEY_PRIOR), COVARIATE_RIDGE, COVARIATE_RIDGE])
        coefficients = np.linalg.solve(regressors.T @ regressors + ridge, regressors.T @ log_rt)
        return coefficients[:n_options]
