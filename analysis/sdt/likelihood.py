"""A rating model's probabilities and its log-likelihood, with derivatives, for many tables at once.

Tables are [level, stimulus, response, rating, table]. The optimiser's vector holds a d for each level, the decision
criterion, each set of rating criteria as its first and then the steps to the others, and the model's own parameters.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from ..numerics.jets import Jet, variables
from ..numerics.newton import Score
from .tails import Tails

TINY = 1e-250  # only keeps the arithmetic finite


@dataclass(frozen=True)
class Layout:
    """Where each parameter lies in the vector."""

    n_levels: int
    n_responses: int
    n_ratings: int
    n_sets: int  # of rating criteria: one for each response, or one for all
    n_extras: int

    @property
    def criteria(self) -> slice:
        return slice(first := self.n_levels + 1, first + self.n_sets * (self.n_ratings - 1))

    @property
    def size(self) -> int:
        return self.criteria.stop + self.n_extras

    @cached_property
    def cumulate(self) -> np.ndarray:
        """The matrix that turns steps between criteria into criteria."""
        matrix = np.eye(self.size)
        matrix[self.criteria, self.criteria] = np.kron(np.eye(self.n_sets), np.tri(self.n_ratings - 1))
        return matrix

    def spread(self, rows: np.ndarray) -> list[np.ndarray]:
        """From [parameter, table]: the rating criteria, d, c and the extras, each on its own axes of a table."""
        n = rows.shape[1]
        return [
            rows[self.criteria].reshape(1, 1, self.n_sets, -1, n),
            rows[: self.n_levels].reshape(-1, 1, 1, 1, n),
            *(row.reshape(1, 1, 1, 1, n) for row in (rows[self.n_levels], *rows[self.criteria.stop :])),
        ]


@dataclass(frozen=True)
class Likelihood:
    tails: Callable[..., Tails]  # of the rating criteria, d, c and the extras
    layout: Layout
    lapse: float = 0
    guess: Any = 0.5  # a lapse's probability of each row, given the stimulus
    slip: float = 0  # the share of ratings that are drawn from the table's own, whatever the evidence

    @property
    def _rated(self) -> float:
        """The share of trials whose rating follows the model."""
        return (1 - self.lapse) * (1 - self.slip)

    def probabilities(self, x: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """Of response and rating, given level and stimulus, for parameters [table, parameter]."""
        return self._cells(x, counts, differentiate=False)[0]

    def score(self, x: np.ndarray, counts: np.ndarray) -> Score:
        with np.errstate(all="ignore"):  # a wild step gives no number, and is refused
            return self._score(x, counts)

    def _cells(
        self, x: np.ndarray, counts: np.ndarray, differentiate: bool
    ) -> tuple[np.ndarray, Tails, np.ndarray, np.ndarray]:
        """Each cell is a difference of the smaller tails. The one in which they switch adds the whole response."""
        tails = self.tails(*variables(self.layout.spread(self.layout.cumulate @ x.T), differentiate))
        upper = tails.above.value < tails.below.value
        switch = -_differences(upper - 0.5, first=-0.5, last=0.5)
        if self.slip:  # a slip gives every cell a share of the whole response, so it enters as the switch does
            usual = counts.sum(axis=(0, 1, 2))
            switch = switch + self.slip / (1 - self.slip) * usual / usual.sum(axis=0)
        cells = _differences(np.where(upper, tails.above.value, -tails.below.value)) + switch * tails.chosen.value
        guessed = self.lapse * self.guess / self.layout.n_ratings
        return np.maximum(self._rated * cells + guessed, TINY), tails, upper, switch

    def _score(self, x: np.ndarray, counts: np.ndarray) -> Score:
        p, (chosen, above, below), upper, switch = self._cells(x, counts, differentiate=True)
        per_p = np.where(p > TINY, self._rated / p, 0)
        weight, edge = counts * per_p, np.where(upper, above.gradient, -below.gradient)

        # A cell depends on its lower criterion, its upper one, and the variables that the two share.
        slope = np.zeros((len(edge) + 1, *p.shape))
        slope[0, ..., 1:, :], slope[1, ..., :-1, :] = edge[0], -edge[0]
        slope[2:] = _differences(edge[1:]) + switch * chosen.gradient[1:]
        slope *= per_p
        first, second = np.triu_indices(len(slope))
        weighted = counts * slope

        pairs, by_edge = np.triu_indices(len(edge)), np.diff(weight, axis=-2)
        curve = np.where(upper, _triangle(above, pairs), -_triangle(below, pairs)) * by_edge
        curve[..., :1, :] += _triangle(chosen, pairs) * (weight * switch).sum(axis=-2, keepdims=True)

        parts, n = (weighted, -weighted[first] * slope[second], curve), len(x)
        gradient, *halves = (to @ part.reshape(-1, n) for to, part in zip(_scatter(self.layout), parts, strict=True))
        half, cumulate = (halves[0] + halves[1]).T.reshape(n, self.layout.size, -1), self.layout.cumulate
        value = (counts * np.log(p)).reshape(-1, n).sum(axis=0)
        return Score(x, value, gradient.T @ cumulate, cumulate.T @ (half + half.mT) @ cumulate)


def _triangle(jet: Jet, pairs: tuple[np.ndarray, ...]) -> Any:
    return 0 if jet.hessian is None else jet.hessian[pairs]


def _differences(edges: np.ndarray, first: float = 0, last: float = 0) -> np.ndarray:
    """Each cell's lower edge minus its upper one."""
    cells = np.empty((*edges.shape[:-2], edges.shape[-2] + 1, edges.shape[-1]))
    cells[..., 0, :], cells[..., 1:, :] = first, edges
    cells[..., -1, :] -= last
    cells[..., :-1, :] -= edges
    return cells


@lru_cache(64)
def _scatter(layout: Layout) -> tuple[csr_array, ...]:
    """Matrices that sum the cells' slopes, their products and the edges' curvatures into the parameters' places."""
    criteria, *shared = (index[..., 0] for index in layout.spread(np.arange(layout.size)[:, None]))
    shape = (layout.n_levels, 2, layout.n_responses)
    ends = np.pad(criteria, [(0, 0)] * 3 + [(1, 1)], "edge")  # the outer cells' missing edges carry zeros

    def places(indices: list[np.ndarray], n: int) -> np.ndarray:
        return np.stack([np.broadcast_to(index, (*shape, n)).ravel() for index in indices])

    def summing(rows: np.ndarray, n_rows: int, weights: Any = 1.0) -> csr_array:
        weights = np.broadcast_to(weights, rows.shape).ravel()
        return csr_array((weights, (rows.ravel(), np.arange(rows.size))), (n_rows, rows.size))

    def half_hessian(at: np.ndarray) -> csr_array:
        i, j = np.triu_indices(len(at))
        return summing(at[i] * layout.size + at[j], layout.size**2, np.where(i == j, 0.5, 1)[:, None])

    cells = places([ends[..., :-1], ends[..., 1:], *shared], layout.n_ratings)
    edges = places([criteria, *shared], layout.n_ratings - 1)
    return summing(cells, layout.size), half_hessian(cells), half_hessian(edges)
