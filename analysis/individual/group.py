"""What a group shares: how the options' evidence is read, and how long each key takes to press.

No parameter belongs to an image or a person.
"""

from copy import copy
from typing import NamedTuple

import numpy as np
from scipy.special import expit, softmax

from ...model import Bank
from .evidence import FLOOR, Blend, Evidence, Trials

MIXING_SD = 0.25  # of the normal prior on each entry's departure from a multiple of the identity
GAIN = 1.5  # that multiple. It trades off against the noise, so it is fixed
PLAIN_GAIN = 4.0  # in the plain read-out, where the leader is nearly always chosen
LOOK_SD = 0.15
CONFUSION_SD = 0.4
BIAS_SD = 0.55
LAPSE_LOGIT, LAPSE_SD = -3.5, 1.0
LAPSE_RT_SCATTER = 0.5  # of log RT, around the person's median
THRESHOLD = 3.5  # the geometric mean of a person's two
KEY_PRIOR = 20  # trials' worth of belief that keys take equally long


class Shared(NamedTuple):
    mixing: np.ndarray  # [strength of one run, option]
    look: np.ndarray  # [difficulty, how much the image looks like each option over all runs, option]
    confusion: np.ndarray  # [stimulus, option]
    bias: np.ndarray  # this and the rest are where each person's search starts
    lapse: np.ndarray
    noise: np.ndarray

    def filled(self, *values: float) -> np.ndarray:
        return np.repeat(values, [part.size for part in self])

    def split(self, x: np.ndarray) -> "Shared":
        """Views of `x` in the shape of these."""
        parts = np.split(x, np.cumsum([part.size for part in self])[:-1])
        return Shared(*(part.reshape(like.shape) for part, like in zip(parts, self, strict=True)))


class Group:
    def __init__(
        self, evidence: Evidence, trials: Trials, person: np.ndarray, gain: float = GAIN, mix: bool = True
    ) -> None:
        self.evidence, self.gain = evidence, gain
        self._threshold = int(np.abs(np.log(np.array(evidence.bank.grid.thresholds) / THRESHOLD)).argmin())
        pooled = _Pooled(evidence, trials, self._threshold, gain, len(np.unique(person)))
        self.shared = pooled.fit(mix)
        self.bias, self.noise = self.shared.bias, self.shared.noise
        self.lifts = np.exp(pooled.offsets(self.shared)).astype(np.float32)  # [difficulty, image, option]
        self.key_times = self._fit_keys(trials, person)
        self._odds: dict[tuple[int, int], np.ndarray] = {}

    def __getstate__(self) -> dict[str, object]:
        return {**vars(self), "_odds": {}}  # quicker made again than sent to a worker

    def on(self, bank: Bank) -> "Group":
        """The same parameters, with another bank of the same images."""
        other = copy(self)
        other.evidence = Evidence(bank)
        return other

    def odds(self, noise: int, threshold: int) -> np.ndarray:
        """Of each option, before the `lifts` and a person's biases: [image, run, option]."""
        if (noise, threshold) not in self._odds:
            mixed = self.evidence.strengths(noise, threshold) @ self.shared.mixing.astype(np.float32)
            self._odds[noise, threshold] = np.exp(mixed.clip(-30, 30))
        return self._odds[noise, threshold]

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


class _Pooled:
    """Everyone's choices, together."""

    def __init__(self, evidence: Evidence, trials: Trials, threshold: int, gain: float, n_people: int) -> None:
        n, levels = evidence.n_options, len(trials.difficulties)
        self._evidence, self._threshold, self._gain = evidence, threshold, gain
        self._size, self._centring = len(evidence.bank.grid.noise), np.eye(n) - 1 / n
        self._counts = np.zeros((levels, len(evidence.bank.images), n))
        np.add.at(self._counts, (trials.difficulty, trials.image, trials.response), 1)
        self._shown = [np.flatnonzero(table.any(axis=1)) for table in self._counts]
        self._labels, self._looks = np.eye(n)[evidence.bank.labels - 1], np.zeros(self._counts.shape)
        self._labels -= self._labels.mean(axis=0)  # centred, as the looks are, or they would trade off with the biases
        self._like = Shared(*map(np.empty, [(n, n), (levels, n, n), (n, n), n, 1, levels]))
        # Each run stands for another person's biases. Without them, the pool would look vaguer than its people are.
        draws = np.random.default_rng(0).normal(size=(n, 3 * evidence.bank.steps.shape[2]))
        self._variety = (BIAS_SD * np.sqrt(1 - 1 / n_people) * (draws - draws.mean(axis=1, keepdims=True)))[:, None]
        self._gathered: dict[tuple[int, int], np.ndarray] = {}

    def offsets(self, shared: Shared) -> np.ndarray:
        """What is added to every run's log odds, [difficulty, image, option]."""
        return self._looks @ shared.look + self._labels @ shared.confusion

    def fit(self, mix: bool) -> Shared:
        """The noise is settled first. Offsets have none of their own, and would stand in for it."""
        like = self._like
        found = self._search(like.filled(0, 0, 0, 0, LAPSE_LOGIT, self._size / 4), like.filled(mix, 0, 0, 1, 1, 1))
        if mix:
            for level, position in enumerate((first := self._unpack(found)).noise):
                blend = Blend.at(position, self._size)
                runs = np.array([self._evidence.strengths(point, self._threshold) for point in blend.points])
                shares = softmax(runs @ first.mixing + first.bias, axis=-1).mean(axis=2)
                looks = np.log(np.tensordot(blend.weights, shares, 1) + FLOOR) @ self._centring
                self._looks[level] = looks - looks.mean(axis=0)
            found = self._search(found, like.filled(1, 1, 1, 1, 1, 0))
        return self._unpack(found)

    def _search(self, start: np.ndarray, free: np.ndarray) -> np.ndarray:
        from scipy.optimize import minimize  # slow to import

        filled, size = self._like.filled, self._size
        centre = filled(0, 0, 0, 0, LAPSE_LOGIT, size / 4)
        sd = filled(MIXING_SD, LOOK_SD, CONFUSION_SD, 2 * BIAS_SD, LAPSE_SD, size / 2)
        # In these units the curvature is about the same in every direction.
        unit = (1 / sd**2 + self._counts.sum() * filled(0.05, 0.02, 0.005, 0.05, 0.003, 0.01)) ** -0.5

        def cost(scaled: np.ndarray) -> tuple[float, np.ndarray]:
            value, gradient = self._likelihood(self._unpack(x := scaled * unit))
            return (((x - centre) / sd) ** 2).sum() / 2 - value, ((x - centre) / sd**2 - gradient) * unit

        ends = filled(-5, -5, -5, -10, -10, 0.5), filled(5, 5, 5, 10, 10, size - 1.5)
        limits = list(zip(*(np.where(free, end, start) / unit for end in ends), strict=True))
        return minimize(cost, start / unit, jac=True, method="L-BFGS-B", bounds=limits, options={"ftol": 3e-6}).x * unit

    def _without_gain(self, matrix: np.ndarray) -> np.ndarray:
        return matrix - self._centring * (matrix * self._centring).sum() / (len(matrix) - 1)

    def _unpack(self, x: np.ndarray) -> Shared:
        found = self._like.split(x)
        return found._replace(mixing=self._gain * np.eye(len(found.bias)) + self._without_gain(found.mixing))

    def _strengths(self, level: int, first: int) -> np.ndarray:
        """[option, image, sample], for three neighbouring noise levels."""
        if (level, first) not in self._gathered:
            parts = [self._evidence.strengths(first + k, self._threshold)[self._shown[level]] for k in range(3)]
            self._gathered[level, first] = np.ascontiguousarray(np.concatenate(parts, axis=1).transpose(2, 0, 1))
        return self._gathered[level, first]

    def _likelihood(self, shared: Shared) -> tuple[float, np.ndarray]:
        n, lapse, offsets = len(shared.bias), expit(shared.lapse[0]), self.offsets(shared) + shared.bias
        value, by = 0.0, shared.split(gradient := shared.filled(*[0.0] * len(shared)))
        for level, images in enumerate(self._shown):
            blend, counts = Blend.at(shared.noise[level], self._size), self._counts[level, images].T
            f = self._strengths(level, int(blend.points[0]))
            p = (shared.mixing.T.astype(np.float32) @ f.reshape(n, -1)).reshape(f.shape)
            p += offsets[level, images].T[..., None].astype(np.float32)
            p += self._variety.astype(np.float32)
            np.exp(p.clip(-30, 30, out=p), out=p)
            p /= p.sum(axis=0)
            means = p.reshape(n, len(images), 3, f.shape[2] // 3).mean(axis=3).astype(float)
            chosen = (1 - lapse) * (decided := means @ blend.weights) + lapse / n
            value, per_p = value + (counts * np.log(chosen)).sum(), counts / chosen
            pull = ((1 - lapse) * per_p[..., None]).astype(np.float32)
            weights = (blend.weights * 3 / f.shape[2]).repeat(f.shape[2] // 3).astype(np.float32)
            by_run = p * (pull - (p * pull).sum(axis=0)) * weights
            by.mixing[:] += self._without_gain(f.reshape(n, -1) @ by_run.reshape(n, -1).T)
            by_image = by_run.sum(axis=2).T
            by.look[level] = self._looks[level, images].T @ by_image
            by.confusion[:] += self._labels[images].T @ by_image
            by.bias[:] += by_image.sum(axis=0)
            by.lapse[:] += lapse * (1 - lapse) * (per_p * (1 / n - decided)).sum()
            by.noise[level] = (1 - lapse) * (per_p * (means @ blend.slopes)).sum()
        return value, gradient
