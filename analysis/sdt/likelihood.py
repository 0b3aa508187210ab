"""A `NewtonModel`'s probabilities and its log-likelihood, with derivatives, for many tables at once.

Tables here are [level, stimulus, response, rating, table], as numpy is quickest with the long axis last. A cell is one
rating, and its edges are the criteria on either side of it. With n for a cell's count and p for its probability,

    log-likelihood = Σ n ln p,    gradient = Σ n p' / p,    Hessian = Σ n (p'' / p - p' p'ᵀ / p²).
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from ..numerics.jets import Jet, variables
from ..numerics.newton import Score
from .layout import VectorLayout
from .model import TINY
from .tails import Tails


class _Cells(NamedTuple):
    """The cells' probabilities, and how they were put together from the tails.

    Attributes:
        probabilities: Of response and rating, given level and stimulus.
        tails: The model's.
        uses_above: For each criterion, whether the tail above it is the smaller one.
        share_of_response: For each cell, the multiple of P(response) that was added to its difference of tails.
    """

    probabilities: np.ndarray
    tails: Tails
    uses_above: np.ndarray
    share_of_response: np.ndarray


@dataclass(frozen=True)
class Likelihood:
    """The likelihood of one model in one design.

    Attributes:
        tails: The model's function of the rating criteria, d, c and the extras.
        layout: Of its vector.
        lapse: The probability of a response and a rating made at random.
        guess: A lapse's probability of each response, given the stimulus.
        slip: The share of ratings that are drawn from the table's own, whatever the evidence.
    """

    tails: Callable[..., Tails]
    layout: VectorLayout
    lapse: float = 0
    guess: Any = 0.5
    slip: float = 0

    def probabilities(self, x: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """Return P(response, rating | level, stimulus) in the shape of the counts, for x[table, parameter]."""
        return self._cells(x, counts, differentiate=False).probabilities

    def score(self, x: np.ndarray, counts: np.ndarray) -> Score:
        """Return each table's log-likelihood at x[table, parameter], with its gradient and Hessian."""
        with np.errstate(all="ignore"):  # a wild step gives no number, and is refused
            return self._score(x, counts)

    @property
    def _share_rated(self) -> float:
        """The share of trials whose rating follows the model."""
        return (1 - self.lapse) * (1 - self.slip)

    def _cells(self, x: np.ndarray, counts: np.ndarray, differentiate: bool) -> _Cells:
        """A cell is above(lower edge) - above(upper edge), where above = P(response) - below.

        At each edge we use the smaller tail, which keeps the digits of a tiny cell. P(response) then cancels in all the
        cells but the one where the tails switch.
        """
        parameters = self.layout.on_table_axes(self.layout.cumulate @ x.T)
        tails = self.tails(*variables(parameters, differentiate))
        uses_above = tails.above.value < tails.below.value
        share_of_response = -_differences(uses_above - 0.5, first=-0.5, last=0.5)
        if self.slip:  # a slip gives every cell a share of the whole response, so it enters as the switch does
            usual = counts.sum(axis=(0, 1, 2))
            share_of_response = share_of_response + self.slip / (1 - self.slip) * usual / usual.sum(axis=0)
        smaller_tails = np.where(uses_above, tails.above.value, -tails.below.value)
        rated = _differences(smaller_tails) + share_of_response * tails.chosen.value
        guessed = self.lapse * self.guess / self.layout.n_ratings
        probabilities = np.maximum(self._share_rated * rated + guessed, TINY)
        return _Cells(probabilities, tails, uses_above, share_of_response)

    def _score(self, x: np.ndarray, counts: np.ndarray) -> Score:
        n_tables = len(x)
        size = self.layout.size
        cells = self._cells(x, counts, differentiate=True)
        over_probability = np.where(cells.probabilities > TINY, self._share_rated / cells.probabilities, 0)

        # Each cell depends on few variables, so its terms are made for those alone, and then summed into their places.
        log_gradients = _cell_gradients(cells)
        log_gradients *= over_probability
        gradient_terms = counts * log_gradients  # n p' / p
        first, second = np.triu_indices(len(log_gradients))
        product_terms = -gradient_terms[first] * log_gradients[second]  # -n p' p'ᵀ / p²
        curvature_terms = _curvature_terms(cells, counts * over_probability)  # n p'' / p

        sums = _summing_matrices(self.layout)
        gradient = sums.gradient @ gradient_terms.reshape(-1, n_tables)
        products = sums.products @ product_terms.reshape(-1, n_tables)
        curvatures = sums.curvatures @ curvature_terms.reshape(-1, n_tables)
        half_hessian = (products + curvatures).T.reshape(n_tables, size, size)
        hessian = half_hessian + half_hessian.mT

        # So far the derivatives are in the criteria, and the optimiser moves the steps between them.
        cumulate = self.layout.cumulate
        log_likelihood = (counts * np.log(cells.probabilities)).reshape(-1, n_tables).sum(axis=0)
        return Score(x, log_likelihood, gradient.T @ cumulate, cumulate.T @ hessian @ cumulate)


def _cell_gradients(cells: _Cells) -> np.ndarray:
    """Each cell's derivatives in its lower criterion, its upper criterion, d, c and the extras, on a first axis."""
    tails = cells.tails
    edge_gradients = np.where(cells.uses_above, tails.above.gradient, -tails.below.gradient)
    by_criterion = edge_gradients[0]
    gradients = np.zeros((len(edge_gradients) + 1, *cells.probabilities.shape))
    gradients[0, ..., 1:, :] = by_criterion
    gradients[1, ..., :-1, :] = -by_criterion
    gradients[2:] = _differences(edge_gradients[1:]) + cells.share_of_response * tails.chosen.gradient[1:]
    return gradients


def _curvature_terms(cells: _Cells, weights: np.ndarray) -> np.ndarray:
    """The sum of weight * p'' over the cells, regrouped by edge, with each pair of variables on a first axis."""
    tails = cells.tails
    pairs = np.triu_indices(len(tails.above.gradient))
    edge_curvatures = np.where(cells.uses_above, _hessian_at(tails.above, pairs), -_hessian_at(tails.below, pairs))
    # An edge adds to the cell above it, and takes from the cell below.
    terms = edge_curvatures * np.diff(weights, axis=-2)
    # P(response) depends on no rating criterion, so its term can go with any edge.
    response_weight = (weights * cells.share_of_response).sum(axis=-2, keepdims=True)
    terms[..., :1, :] += _hessian_at(tails.chosen, pairs) * response_weight
    return terms


def _hessian_at(jet: Jet, pairs: tuple[np.ndarray, ...]) -> Any:
    return 0 if jet.hessian is None else jet.hessian[pairs]


def _differences(edges: np.ndarray, first: float = 0, last: float = 0) -> np.ndarray:
    """Each cell's lower edge minus its upper one, from edges[..., criterion, table] and the two outermost values."""
    cells = np.empty((*edges.shape[:-2], edges.shape[-2] + 1, edges.shape[-1]))
    cells[..., 0, :] = first
    cells[..., 1:, :] = edges
    cells[..., -1, :] -= last
    cells[..., :-1, :] -= edges
    return cells


class _SummingMatrices(NamedTuple):
    """Sparse matrices that add each flattened term into its place in the gradient, or in half of the Hessian."""

    gradient: csr_array
    products: csr_array
    curvatures: csr_array


@lru_cache(64)
def _summing_matrices(layout: VectorLayout) -> _SummingMatrices:
    # Laying out the places 0, 1, 2... as if they were parameters shows which place each cell's variables have.
    places = np.arange(layout.size)[:, None]
    criteria, *others = (place[..., 0] for place in layout.on_table_axes(places))
    # The outer cells lack an edge. Its terms are 0, so any place will do for them.
    edges = np.pad(criteria, [(0, 0), (0, 0), (0, 0), (1, 1)], "edge")

    def flattened(variable_places: list[np.ndarray], n_columns: int) -> np.ndarray:
        shape = (layout.n_levels, 2, layout.n_responses, n_columns)
        return np.stack([np.broadcast_to(place, shape).ravel() for place in variable_places])

    cell_places = flattened([edges[..., :-1], edges[..., 1:], *others], layout.n_ratings)
    edge_places = flattened([criteria, *others], layout.n_ratings - 1)
    return _SummingMatrices(
        gradient=_summing_into(cell_places, layout.size),
        products=_summing_into_half_hessian(cell_places, layout.size),
        curvatures=_summing_into_half_hessian(edge_places, layout.size),
    )


def _summing_into(places: np.ndarray, n_places: int, weights: Any = 1.0) -> csr_array:
    """The matrix that adds each term, times its weight, into its place."""
    weights = np.broadcast_to(weights, places.shape).ravel()
    terms = np.arange(places.size)
    return csr_array((weights, (places.ravel(), terms)), (n_places, places.size))


def _summing_into_half_hessian(places: np.ndarray, size: int) -> csr_array:
    """The same for each pair of places[variable, term]. The Hessian is the result plus its transpose."""
    first, second = np.triu_indices(len(places))
    weights = np.where(first == second, 0.5, 1)[:, None]
    return _summing_into(places[first] * size + places[second], size**2, weights)
