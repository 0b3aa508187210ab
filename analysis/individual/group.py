"""What a group shares: how the options' evidence is mixed when it is read, and how long each key takes to press.

No parameter belongs to an image or a person.
"""

from copy import copy
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from ...model import Bank
from .evidence import Blend, Evidence, Trials

MIXING_SD = 0.15  # of the normal prior on each entry's departure from a multiple of the identity

GAIN = 1.5  # that multiple. It trades off against the noise, so it is fixed
BIAS_SD = 0.45
LAPSE_LOGIT, LAPSE_SD = -3.5, 1.0
LAPSE_RT_SCATTER = 0.5  # of log RT, around the person's median
THRESHOLD = 3.5  # the geometric mean of a person's two
KEY_PRIOR = 20  # trials' worth of belief that keys take equally long


class Shared(NamedTuple):
    mixing: np.ndarray  # [strength, option]

    bias: np.ndarray  # this and the rest are where each person's search starts
    lapse: np.ndarray
    noise: np.ndarray


class Group:
    def __init__(
        self, evidence: Evidence, trials: Trials, person: np.ndarray, gain: float = GAIN, mix: bool = True
    ) -> None:
        self.evidence = evidence
        self._threshold = int(np.abs(np.log(np.array(evidence.bank.grid.thresholds) / THRESHOLD)).argmin())
        self.mixing, self.bias, _, self.noise = self._fit_choices(trials, gain, mix)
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

    def _fit_choices(self, trials: Trials, gain: float, mix: bool) -> Shared:
        from scipy.optimize import minimize  # slow to import

        n, size, levels = self.evidence.n_options, len(self.evidence.bank.grid.noise), len(trials.difficulties)
        counts = np.zeros((levels, len(self.evidence.bank.images), n))
        np.add.at(counts, (trials.difficulty, trials.image, trials.response), 1)
        shown, centring = [np.flatnonzero(table.any(axis=1)) for table in counts], np.eye(n) - 1 / n
        shapes = Shared(*map(np.empty, [(n, n), n, 1, levels]))

        def filled(*values: float) -> np.ndarray:
            return np.repeat(values, [part.size for part in shapes])

        def split(x: np.ndarray) -> Shared:
            parts = np.split(x, np.cumsum([part.size for part in shapes])[:-1])
            return Shared(*(part.reshape(like.shape) for part, like in zip(parts, shapes, strict=True)))

        def without_gain(matrix: np.ndarray) -> np.ndarray:
            return matrix - centring * (matrix * centring).sum() / (n - 1)

        def unpack(x: np.ndarray) -> Shared:
            found = split(x)
            return found._replace(mixing=gain * np.eye(n) + without_gain(found.mixing))

        @cache
        def strengths(level: int, first: int) -> np.ndarray:
            """[option, image, sample], for three neighbouring noise levels."""
            parts = [self.evidence.strengths(first + k, self._threshold)[shown[level]] for k in range(3)]
            return np.ascontiguousarray(np.concatenate(parts, axis=1).transpose(2, 0, 1))

        centre, sd = filled(0, 0, LAPSE_LOGIT, size / 4), filled(MIXING_SD, 2 * BIAS_SD, LAPSE_SD, size / 2)
        # In these units the curvature is about the same in every direction.
        unit = (1 / sd**2 + len(trials) * filled(0.05, 0.05, 0.003, 0.01)) ** -0.5

        def cost(scaled: np.ndarray) -> tuple[float, np.ndarray]:
            value, gradient = -((((x := scaled * unit) - centre) / sd) ** 2).sum() / 2, (centre - x) / sd**2
            shared, by = unpack(x), split(gradient)
            lapse = expit(shared.lapse[0])
            for level, images in enumerate(shown):
                blend = Blend.at(shared.noise[level], size)
                f = strengths(level, int(blend.points[0]))
                u = (shared.mixing.T.astype(np.float32) @ f.reshape(n, -1)).reshape(f.shape)
                p = np.exp((u + shared.bias[:, None, None].astype(np.float32)).clip(-30, 30))
                p /= p.sum(axis=0)
                means = p.reshape(n, len(images), 3, f.shape[2] // 3).mean(axis=3, dtype=float)
                chosen = (1 - lapse) * (decided := means @ blend.weights) + lapse / n
                per_p = counts[level, images].T / chosen
                value += (counts[level, images].T * np.log(chosen)).sum()
                pull = ((1 - lapse) * per_p[..., None]).astype(np.float32)
                weights = (blend.weights * 3 / f.shape[2]).repeat(f.shape[2] // 3).astype(np.float32)
                by_u = p * (pull - (p * pull).sum(axis=0)) * weights
                by.mixing[:] += without_gain(f.reshape(n, -1) @ by_u.reshape(n, -1).T)
                by.bias[:] += by_u.sum(axis=(1, 2))
                by.lapse[:] += lapse * (1 - lapse) * (per_p * (1 / n - decided)).sum()
                by.noise[level] += (1 - lapse) * (per_p * (means @ blend.slopes)).sum()
            return -value, -gradient * unit

        lower, upper = filled(-5 * mix, -10, -10, 0.5), filled(5 * mix, 10, 10, size - 1.5)
        limits = list(zip(lower / unit, upper / unit, strict=True))
        found = minimize(cost, centre / unit, jac=True, method="L-BFGS-B", bounds=limits, options={"ftol": 1e-6})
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
