"""Linear support vector machines (SVMs) for many labellings of the same trials at once.

The model is scikit-learn's LinearSVC, with the intercept as one more penalised weight. For labels y of -1 and 1, its
weights w minimise

    |w|^2 / 2 + C * sum(max(0, 1 - y * (x . w))^2).

That is ridge regression, with a penalty of 1 / (2C), on the targets y * m, where each trial's margin m is free to rise
above 1. So one factorisation serves every fold, label and permutation, and each step of the search for the margins is
one matrix product for all of them.
"""

import itertools
from collections.abc import Callable

import numpy as np

TOLERANCE = 1e-3  # a labelling has settled once no margin moves by more than this in a step
MAX_STEPS = 2000


class BatchedLinearSVC:
    """Classifiers that share one matrix of features.

    Args:
        x: The features of all trials, [trial, feature].
        c: LinearSVC's C, the weight of the loss against the penalty.
    """

    def __init__(self, x: np.ndarray, c: float) -> None:
        n_trials, n_features = x.shape
        intercept = np.ones(n_trials, np.float32)
        self._x = np.column_stack([x, intercept]).astype(np.float32)
        self._ridge = 1 / (2 * c)
        self._gram = None
        self._step_size = 1.0
        # With many features it is quicker to work with a matrix of trials by trials (the dual form).
        if 3 * n_features > n_trials:
            self._gram = self._x @ self._x.T
            # R = (X X' / ridge + I)^-1 turns any targets into the residuals of their ridge regression.
            self._residual_maker = np.linalg.inv(self._gram / self._ridge + np.eye(n_trials))
            self._step_size = max(1.0, 0.85 / _largest_eigenvalue(self._residual_maker))

    def decide(
        self, train: np.ndarray, test: np.ndarray, labels: np.ndarray, n_weights: int = 0
    ) -> tuple[np.ndarray, np.ndarray]:
        """Train a classifier for each labelling, and apply it to other trials.

        Args:
            train: True for the trials to learn from, [trial].
            test: True for the trials to classify, [trial].
            labels: -1 or 1, [trial, labelling].
            n_weights: For how many of the first labellings the weights are wanted.

        Returns:
            The decision values, [test trial, labelling], and those weights without the intercept, [feature, labelling].
        """
        x = self._x[train]
        y = labels[train].astype(np.float32)
        if self._gram is None:
            # Ridge regression: w = (X'X + ridge * I)^-1 X' targets.
            penalised = x.T @ x + self._ridge * np.eye(x.shape[1])
            weight_maker = np.linalg.solve(penalised, x.T).astype(np.float32)
            targets = self._best_targets(lambda values: values - x @ (weight_maker @ values), y)
            weights = weight_maker @ targets
            return self._x[test] @ weights, weights[:-1, :n_weights]

        # The same in the dual form: w = X' a, with a = R targets / ridge.
        residual_maker = self._residual_maker_of(train)
        targets = self._best_targets(lambda values: residual_maker @ values, y)
        dual_weights = residual_maker @ targets / np.float32(self._ridge)
        return self._gram[test][:, train] @ dual_weights, x[:, :-1].T @ dual_weights[:, :n_weights]

    def _residual_maker_of(self, train: np.ndarray) -> np.ndarray:
        """R for the training trials (t) alone. A Schur complement takes out the others (o): Rtt - Rto Roo^-1 Rot."""
        train_rows = self._residual_maker[train]
        other_rows = self._residual_maker[~train]
        through_others = train_rows[:, ~train] @ np.linalg.solve(other_rows[:, ~train], other_rows[:, train])
        return (train_rows[:, train] - through_others).astype(np.float32)

    def _best_targets(self, residuals_of: Callable[[np.ndarray], np.ndarray], y: np.ndarray) -> np.ndarray:
        """Find the targets y * m, [trial, labelling], whose margins m of 1 or more give the least loss.

        The search is by projected gradient with momentum. A labelling leaves the batch once it has settled.
        """
        targets = y.copy()
        unsettled = np.arange(y.shape[1])
        last_margins = np.ones_like(y)
        look_ahead = last_margins  # where momentum carries the margins, and where the gradient is taken
        momentum_steps = np.zeros(y.shape[1], np.float32)
        for step in itertools.count():
            downhill = look_ahead - np.float32(self._step_size) * y * residuals_of(y * look_ahead)
            margins = np.maximum(downhill, 1)
            move = margins - last_margins
            # Momentum that has turned uphill is dropped.
            momentum_steps *= np.einsum("nl,nl->l", margins - look_ahead, move) >= 0
            look_ahead = margins + momentum_steps / (momentum_steps + 3) * move
            last_margins = margins
            momentum_steps = momentum_steps + 1

            moving = (abs(move).max(axis=0) > TOLERANCE) & (step < MAX_STEPS)
            if not moving.all():
                targets[:, unsettled[~moving]] *= margins[:, ~moving]
                unsettled = unsettled[moving]
                momentum_steps = momentum_steps[moving]
                y = y[:, moving]
                look_ahead = look_ahead[:, moving]
                last_margins = last_margins[:, moving]
            if not len(unsettled):
                break
        return targets


def _largest_eigenvalue(matrix: np.ndarray) -> float:
    """A rough value, by power iteration from a fixed start. It sets the longest step that is safe."""
    vector = np.cos(np.arange(len(matrix)) ** 2.0)
    for _ in range(12):
        vector = matrix @ (vector / np.linalg.norm(vector))
    return float(np.linalg.norm(vector))
