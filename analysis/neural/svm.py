"""Linear SVMs for many labellings of the same trials at once.

The model is scikit-learn's LinearSVC: squared hinge loss, with the intercept as one more penalised weight. That is
ridge regression on targets which may move away from the boundary for free. So one factorisation serves every fold,
label and permutation, and each step of the search is one matrix product for all of them.
"""

import itertools
from collections.abc import Callable

import numpy as np

TOLERANCE = 1e-3  # of a target's last move, in margins
MAX_STEPS = 2000


class Machines:
    def __init__(self, x: np.ndarray, c: float) -> None:
        """For features [trial, feature], and LinearSVC's C."""
        self._x, self._ridge = np.column_stack([x, np.ones(len(x), np.float32)]).astype(np.float32), 1 / (2 * c)
        self._gram, self._rate = None, 1.0
        if 3 * x.shape[1] > len(x):
            self._gram = self._x @ self._x.T
            self._residual = np.linalg.inv(self._gram / self._ridge + np.eye(len(x)))
            probe = np.cos(np.arange(len(x)) ** 2.0)
            for _ in range(12):  # the longest safe step is set by the largest eigenvalue
                probe = self._residual @ (probe / np.linalg.norm(probe))
            self._rate = max(1.0, 0.85 / float(np.linalg.norm(probe)))

    def decide(
        self, train: np.ndarray, test: np.ndarray, labels: np.ndarray, n_weights: int = 0
    ) -> tuple[np.ndarray, np.ndarray]:
        """Learn labels [trial, labelling] of -1 and 1 on the trials marked `train`.

        Returns the decision values of the `test` trials, and the first labellings' weights [feature, labelling].
        """
        x, y = self._x[train], labels[train].astype(np.float32)
        if self._gram is None:
            solve = np.linalg.solve(x.T @ x + self._ridge * np.eye(x.shape[1]), x.T).astype(np.float32)
            weights = solve @ self._targets(lambda z: z - x @ (solve @ z), y)
            return self._x[test] @ weights, weights[:-1, :n_weights]
        # A Schur complement takes the other trials out of the inverse.
        rows, out = self._residual[train], self._residual[~train]
        residual = (rows[:, train] - rows[:, ~train] @ np.linalg.solve(out[:, ~train], out[:, train])).astype(
            np.float32
        )
        dual = residual @ self._targets(residual.__matmul__, y) / np.float32(self._ridge)
        return self._gram[test][:, train] @ dual, x[:, :-1].T @ dual[:, :n_weights]

    def _targets(self, residual: Callable[[np.ndarray], np.ndarray], y: np.ndarray) -> np.ndarray:
        """By accelerated projected gradient. A labelling leaves the batch once it has settled."""
        found, running = y.copy(), np.arange(y.shape[1])
        last = ahead = np.ones_like(y)
        age = np.zeros(y.shape[1], np.float32)
        for step in itertools.count():
            margins = np.maximum(ahead - np.float32(self._rate) * y * residual(y * ahead), 1)
            move = margins - last
            age *= np.einsum("nl,nl->l", margins - ahead, move) >= 0  # momentum that has turned uphill is dropped
            ahead, last, age = margins + age / (age + 3) * move, margins, age + 1
            moving = (abs(move).max(axis=0) > TOLERANCE) & (step < MAX_STEPS)
            if not moving.all():
                found[:, running[~moving]] *= margins[:, ~moving]
                running, age, y, ahead, last = (part[..., moving] for part in (running, age, y, ahead, last))
            if not len(running):
                break
        return found
