"""What a group shares: how the options' evidence is mixed when it is read, and how long each key takes to press.

No parameter belongs to an image or a person.
"""

from copy import copy
from functools import cache

import numpy as np
from scipy.special import expit

from ...model import Bank
from .evidence import Blend, Evidence, Trials

MIXING_SD = 0.15  # of the normal prior on each entry's departure from a multiple of the identity
GAIN = 1.5  # that multiple. It trades off against the noise, so it is fixed
BIAS_SD = 0.7
LAPSE_LOGIT, LAPSE_SD = -4.0, 1.5
LAPSE_RT_SCATTER = 0.5  # of log RT, around the person's median
THRESHOLD = 3.5  # the geometric mean of a person's two
KEY_PRIOR = 20  # trials' worth of belief that keys take equally long


class Group:
    def __init__(
        self, evidence: Evidence, trials: Trials, person: np.ndarray, gain: float = GAIN, mix: bool = True
    ) -> None:
        self.evidence = evidence
        self._threshold = int(np.abs(np.log(np.array(evidence.bank.grid.thresholds) / THRESHOLD)).argmin())
        self.mixing, self.bias, self.noise = self._fit_choices(trials, gain, mix)
        self.key_times = self._fit_keys(trials, person)
        self._odds: dict[tuple[int, int], np.ndarray] = {}

    def on(self, bank: Bank) -> "Group":
        """The same parameters, with another bank of the same images."""
        other = copy(self)
        other.evidence, other._odds = Evidence(bank), {}
        return other

    def odds(self, noise: int, threshold: int) -> np.ndarray:
        """Of each option, before a person's biases: [image, run, option]."""
        if (noise, threshold) not in self._odds:
            mixed = self.evidence.strengths(noise, threshold) @ self.mixing.astype(np.float32)
            self._odds[noise, threshold] = np.exp(mixed.clip(-30, 30))
        return self._odds[noise, threshold]

    def _fit_choices(self, trials: Trials, gain: float, mix: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The matrix, with the biases and the noise positions at which each person's search starts."""
        from scipy.optimize import minimize  # slow to import

        n, size, levels = self.evidence.n_options, len(self.evidence.bank.grid.noise), len(trials.difficulties)
        counts = np.zeros((levels, len(self.evidence.bank.images), n))
        np.add.at(counts, (trials.difficulty, trials.image, trials.response), 1)
        shown = [np.flatnonzero(table.any(axis=1)) for table in counts]
        centre = np.r_[np.zeros(n * n + n), LAPSE_LOGIT, np.full(levels, size / 4)]
        sd = np.r_[np.full(n * n, MIXING_SD), np.full(n, BIAS_SD), LAPSE_SD, np.full(levels, size / 2)]
        # In these units the curvature is about the same in every direction.
        unit = (1 / sd**2 + len(trials) * np.r_[np.full(n * n + n, 0.05), 0.003, np.full(levels, 0.01)]) ** -0.5

        @cache
        def strengths(level: int, first: int) -> np.ndarray:
            """[option, image, sample], for three neighbouring noise levels."""
            parts = [self.evidence.strengths(first + k, self._threshold)[shown[level]] for k in range(3)]
            return np.ascontiguousarray(np.concatenate(parts, axis=1).transpose(2, 0, 1))

        def without_gain(matrix: np.ndarray) -> np.ndarray:
            centring = np.eye(n) - 1 / n
            return matrix - centring * (matrix * centring).sum() / (n - 1)

        def unpack(x: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
            return gain * np.eye(n) + without_gain(x[: n * n].reshape(n, n)), x[n * n : n * n + n], x[-levels:]

        def cost(scaled: np.ndarray) -> tuple[float, np.ndarray]:
            (mixing, bias, noise), lapse = unpack(x := scaled * unit), expit(scaled[-levels - 1] * unit[-levels - 1])
            value, gradient = -(((x - centre) / sd) ** 2).sum() / 2, (centre - x) / sd**2
            for level, images in enumerate(shown):
                blend = Blend.at(noise[level], size)
                f = strengths(level, int(blend.points[0]))
                u = mixing.T.astype(np.float32) @ f.reshape(n, -1) + bias[:, None].astype(np.float32)
                p = np.exp(u.clip(-30, 30)).reshape(f.shape)
                p /= p.sum(axis=0)
                means = p.reshape(n, len(images), 3, f.shape[2] // 3).mean(axis=3, dtype=float)
                chosen = (1 - lapse) * (decided := means @ blend.weights) + lapse / n
                per_p = counts[level, images].T / chosen
                value += (counts[level, images].T * np.log(chosen)).sum()
                pull = ((1 - lapse) * per_p[..., None]).astype(np.float32)
                weights = (blend.weights * 3 / f.shape[2]).repeat(f.shape[2] // 3).astype(np.float32)
                by_u = (p * (pull - (p * pull).sum(axis=0)) * weights).reshape(n, -1)
                by_mixing = without_gain(f.reshape(n, -1) @ by_u.T)
                gradient[: n * n + n] += np.r_[by_mixing.ravel(), by_u.sum(axis=1)]
                gradient[n * n + n] += lapse * (1 - lapse) * (per_p * (1 / n - decided)).sum()
                gradient[level - levels] += (1 - lapse) * (per_p * (means @ blend.slopes)).sum()
            return -value, -gradient * unit

        reach = np.r_[np.full(n * n, 5.0 * mix), np.full(n + 1, 10)]
        lower, upper = np.r_[-reach, np.full(levels, 0.5)], np.r_[reach, np.full(levels, size - 1.5)]
        limits = list(zip(lower / unit, upper / unit, strict=True))
        found = minimize(cost, centre / unit, jac=True, method="L-BFGS-B", bounds=limits, options={"ftol": 3e-7})
        return unpack(found.x * unit)

    def _fit_keys(self, trials: Trials, person: np.ndarray) -> np.ndarray:
        """What each response adds to log RT, within person and condition, and beside the steps that an image takes."""
        n, timed = self.evidence.n_options, np.isfinite(trials.log_rt)
        if not timed.any():
            return np.zeros(n)
        trials, steps = trials.take(timed), self.evidence.bank.steps[:, self._threshold].mean(axis=1)
        expected = np.log(steps[self.noise.round().astype(int)[trials.difficulty], trials.image])
        right = trials.response + 1 == self.evidence.bank.labels[trials.image]
        table = np.column_stack([np.eye(n)[trials.response], expected, right, trials.log_rt])
        _, cell = np.unique(np.c_[person[timed], trials.difficulty, trials.instruction], axis=0, return_inverse=True)
        table -= np.column_stack([np.bincount(cell, column) / np.bincount(cell) for column in table.T])[cell]
        x, y = table[:, :-1], table[:, -1].clip(-1, 1)
        return np.linalg.solve(x.T @ x + np.diag([KEY_PRIOR] * n + [0.01] * 2), x.T @ y)[:n]
