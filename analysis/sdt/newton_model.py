"""Rating models that carry exact derivatives, so that Newton's method fits many tables at once."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...model.parallel import in_batches
from ..numerics.jets import variables
from ..numerics.newton import TOLERANCE, Bounds, Score, maximise
from .layout import VectorLayout
from .likelihood import Likelihood
from .model import TINY, RatingModel
from .starts import starts
from .tails import Tails

_CELLS_AT_ONCE = 4000  # more than this no longer fits in the processor's cache


@dataclass(frozen=True, eq=False, kw_only=True)
class NewtonModel(RatingModel):
    """A rating model written with jets.

    Attributes:
        tails: Takes jets of the rating criteria in the model's frame, d, c and each extra. They broadcast to
            [level, stimulus, response, criterion, table], as do the `Tails` that it returns.
    """

    tails: Callable[..., Tails]

    def likelihood(self, layout: VectorLayout, lapse: float = 0, slip: float = 0) -> Likelihood:
        """Return its likelihood in a design, with the `lapse` and `slip` of `probabilities`."""
        guess: Any = 0.5
        if self.n_responses == 1:  # a guess is an error unless it hits the one right option
            guess = np.reshape([self.n_choices - 1, 1], (2, 1, 1, 1)) / self.n_choices
        return Likelihood(self.tails, layout, lapse, guess, slip)

    def probabilities(self, x: np.ndarray, counts: np.ndarray, lapse: float = 0, slip: float = 0) -> np.ndarray:
        """See `RatingModel.probabilities`."""
        likelihood = self.likelihood(self.layout_for(counts), lapse, slip)
        tables_last = likelihood.probabilities(x, np.moveaxis(counts, 0, -1))
        return np.moveaxis(tables_last, -1, 0)

    def share_below(self, x: np.ndarray, counts: np.ndarray, criteria: np.ndarray) -> np.ndarray:
        """See `RatingModel.share_below`."""
        _, *other_parameters = self.layout_for(counts).on_table_axes(x.T)
        arguments = variables([criteria.reshape(1, 1, 1, -1, 1), *other_parameters], differentiate=False)
        tails = self.tails(*arguments)
        return np.moveaxis(tails.below.value / tails.chosen.value.clip(TINY), -1, 0)

    def search(
        self, counts: np.ndarray, lapse: float = 0, start: np.ndarray | None = None, slip: float = 0
    ) -> tuple[np.ndarray, np.ndarray]:
        """See `RatingModel.search`."""
        layout = self.layout_for(counts)
        if len(counts) == 0:
            return np.empty((0, layout.size)), np.empty(0)
        likelihood = self.likelihood(layout, lapse, slip)

        def search_batch(tables: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            first = starts(self, counts[tables]) if start is None else start[:, tables]
            return self._best_of_searches(likelihood, counts[tables], first)

        batches = in_batches(search_batch, np.arange(len(counts)), _CELLS_AT_ONCE // counts[0].size)
        vectors, log_likelihoods = zip(*batches, strict=True)
        return np.concatenate(vectors), np.concatenate(log_likelihoods)

    def _best_of_searches(
        self, likelihood: Likelihood, counts: np.ndarray, first: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Search from each of first[search, table, parameter], as one batch, and keep each table's best."""
        n_searches, n_tables, size = first.shape
        repeated = np.tile(counts, (n_searches, 1, 1, 1, 1))
        bounds = self.bounds(repeated)
        x = first.reshape(-1, size).clip(bounds.lower, bounds.upper)
        found = _climb(likelihood, np.moveaxis(repeated, 0, -1), x, bounds, settle_first=n_searches > 1)
        by_search = np.nan_to_num(found.value, nan=-np.inf).reshape(n_searches, n_tables)
        best = by_search.argmax(axis=0) * n_tables + np.arange(n_tables)
        return found.x[best], found.value[best]


def _climb(likelihood: Likelihood, counts: np.ndarray, x: np.ndarray, bounds: Bounds, settle_first: bool) -> Score:
    """Run Newton's method from x[problem, parameter], for counts[level, stimulus, response, rating, problem].

    To settle is to fit d, c and the criteria with the extras held. Doing that first keeps each of a table's searches in
    its own basin.
    """
    is_extra = np.arange(likelihood.layout.size) >= likelihood.layout.extras.start

    def score(points: np.ndarray, problems: np.ndarray) -> Score:
        return likelihood.score(points, counts.take(problems, axis=-1))

    def settled(points: np.ndarray, problems: np.ndarray, tolerance: float = TOLERANCE) -> Score:
        free = bounds.take(problems)
        held = Bounds(np.where(is_extra, points, free.lower), np.where(is_extra, points, free.upper), free.repels)

        def score_among_these(moved: np.ndarray, some: np.ndarray) -> Score:
            return score(moved, problems[some])

        found, _ = maximise(score_among_these, score(points, problems), held, n_rounds=8, tolerance=tolerance)
        return found

    every = np.arange(len(x))
    first = settled(x, every, tolerance=0.5) if settle_first else score(x, every)
    best, unfinished = maximise(score, first, bounds, n_rounds=30)
    if len(unfinished) == 0:
        return best

    # These are on a curved ridge, which can be followed in long strides by settling after each.
    def settled_among_unfinished(points: np.ndarray, some: np.ndarray) -> Score:
        return settled(points, unfinished[some])

    on_ridge = settled(best.x[unfinished], unfinished)
    found, _ = maximise(settled_among_unfinished, on_ridge, bounds.take(unfinished), n_rounds=40, tolerance=1e-4)
    best.put(unfinished, found)
    return best
