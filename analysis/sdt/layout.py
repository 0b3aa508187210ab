"""Where each parameter of a rating model lies in the vector that an optimiser moves.

The vector holds, in this order: a d for each level of difficulty, the decision criterion c, the rating criteria, and
the model's own parameters (its extras). Each set of rating criteria is stored as its first criterion and then the steps
to the others, so that keeping them in order only takes a lower bound of 0 on each step.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np


@dataclass(frozen=True)
class VectorLayout:
    """The sizes that fix the vector of one model in one design.

    Attributes:
        n_levels: The number of levels of difficulty.
        n_responses: 2, or 1 where the responses are not told apart.
        n_ratings: The number of points on the rating scale.
        n_sets: The number of sets of rating criteria: one for each response, or one for all.
        n_extras: The number of the model's own parameters.
    """

    n_levels: int
    n_responses: int
    n_ratings: int
    n_sets: int
    n_extras: int

    @property
    def d(self) -> slice:
        """The places of the levels' sensitivities."""
        return slice(0, self.n_levels)

    @property
    def c(self) -> int:
        """The place of the decision criterion. A model that has none holds it at 0."""
        return self.n_levels

    @property
    def criteria(self) -> slice:
        """The places of the rating criteria, one set after the other."""
        first = self.c + 1
        return slice(first, first + self.n_sets * (self.n_ratings - 1))

    @property
    def first_criteria(self) -> slice:
        """The place of the first criterion of each set."""
        return slice(self.criteria.start, self.criteria.stop, self.n_ratings - 1)

    @property
    def extras(self) -> slice:
        """The places of the model's own parameters."""
        return slice(self.criteria.stop, self.size)

    @property
    def size(self) -> int:
        """The length of the vector."""
        return self.criteria.stop + self.n_extras

    @cached_property
    def cumulate(self) -> np.ndarray:
        """The matrix [size, size] that turns steps between criteria into criteria, and leaves the rest as it is."""
        running_sum = np.tri(self.n_ratings - 1)
        matrix = np.eye(self.size)
        matrix[self.criteria, self.criteria] = np.kron(np.eye(self.n_sets), running_sum)
        return matrix

    def on_table_axes(self, rows: np.ndarray) -> list[np.ndarray]:
        """Split rows[parameter, table] into the rating criteria, d, c and each extra.

        Returns:
            Arrays that broadcast to [level, stimulus, response, criterion, table].
        """
        n_tables = rows.shape[1]
        criteria = rows[self.criteria].reshape(1, 1, self.n_sets, -1, n_tables)
        d = rows[self.d].reshape(-1, 1, 1, 1, n_tables)
        c = rows[self.c].reshape(1, 1, 1, 1, n_tables)
        extras = [row.reshape(1, 1, 1, 1, n_tables) for row in rows[self.extras]]
        return [criteria, d, c, *extras]

    def by_set(self, counts: np.ndarray) -> np.ndarray:
        """Sum counts[table, level, stimulus, response, rating] into [table, set of criteria, rating]."""
        by_response = counts.sum(axis=(1, 2))
        if self.n_sets == self.n_responses:
            return by_response
        return by_response.sum(axis=1, keepdims=True)
