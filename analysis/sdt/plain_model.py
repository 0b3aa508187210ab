"""Rating models that are a plain function in numpy and scipy, fitted one table at a time by scipy's optimiser."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import kl_div

from ...core.errors import InputError
from ...model.parallel import parallel_map
from .layout import VectorLayout
from .model import MAX_CRITERION, TINY, RatingModel, shown_levels
from .starts import starts

SUM_TOLERANCE = 1e-4  # how far from 1 the probabilities may sum, which allows for numerical integration
_ROUNDING = 1e-9  # a probability this far below 0 is taken for 0
_NEARBY = 1e-3  # a point is next to another if no parameter differs by more
_OFF_THE_BOUND = 1e-3  # scipy's steps shrink with the distance to a bound, so a search starts at least this far inside
# The step of the finite differences. At scipy's own, which is far smaller, they would be mostly rounding error in a
# cell of tiny probability, and padded counts give such cells weight.
_DIFFERENCE = 1e-5
_TABLES_AT_ONCE = 50  # about a second's work, which repays sending it to another process


class NoProbabilities(InputError):
    """At some values of its parameters, a model's function returned numbers that are not probabilities."""


@dataclass(frozen=True, eq=False, kw_only=True)
class PlainModel(RatingModel):
    """A rating model for two choices that needs no derivatives. `rating_model` makes and registers one.

    Attributes:
        name: For messages.
        function: Takes `d`, `c`, `theta_minus`, `theta_plus` and the extras by name, and returns
            P(response, rating | level, stimulus) as [level, stimulus, response, rating].
    """

    name: str
    function: Callable[..., Any]

    def probabilities(self, x: np.ndarray, counts: np.ndarray, lapse: float = 0, slip: float = 0) -> np.ndarray:
        """See `RatingModel.probabilities`. In a level with no trials, every response and rating is as likely."""
        layout = self.layout_for(counts)
        probabilities = np.full(counts.shape, 0.5 / layout.n_ratings)
        for table, shown in enumerate(shown_levels(counts)):
            own = self.evaluate(x[table], layout, shown)
            probabilities[table, shown] = _with_lapses_and_slips(own, counts[table], lapse, slip)
        return probabilities

    def share_below(self, x: np.ndarray, counts: np.ndarray, criteria: np.ndarray) -> np.ndarray:
        """See `RatingModel.share_below`."""
        layout = self.layout_for(counts)
        shares = np.full((*counts.shape[:-1], len(criteria)), 0.5)
        for table, shown in enumerate(shown_levels(counts)):
            vector = x[table].copy()
            vector[layout.criteria] = 0.1  # only the first criterion of each set matters here
            for column, criterion in enumerate(criteria):
                vector[layout.first_criteria] = criterion
                cells = self.evaluate(vector, layout, shown)
                shares[table, shown, ..., column] = cells[..., 0] / cells.sum(axis=-1).clip(TINY)
        return shares

    def search(
        self, counts: np.ndarray, lapse: float = 0, start: np.ndarray | None = None, slip: float = 0
    ) -> tuple[np.ndarray, np.ndarray]:
        """See `RatingModel.search`."""

        def search_batch(tables: np.ndarray) -> list[np.ndarray]:
            first = starts(self, counts[tables]) if start is None else start[:, tables]
            problems = [_Problem(self, table, lapse, slip) for table in counts[tables]]
            return [problem.best_of_searches(first[:, row]) for row, problem in enumerate(problems)]

        # Such a function holds the interpreter, so threads would gain nothing, and only processes help.
        n_batches = max(len(counts) // _TABLES_AT_ONCE, 1)
        batches = np.array_split(np.arange(len(counts)), n_batches)
        found = parallel_map(search_batch, batches, self.name, long=n_batches > 1)
        x = np.array([vector for batch in found for vector in batch])
        log_likelihood = (counts * np.log(self.probabilities(x, counts, lapse, slip))).sum(axis=(1, 2, 3, 4))
        return x, log_likelihood

    def evaluate(self, vector: np.ndarray, layout: VectorLayout, shown: np.ndarray) -> np.ndarray:
        """Call the function at one of the optimiser's vectors, for the levels that are `shown`, and check its result.

        Returns:
            Probabilities [shown level, stimulus, response, rating].

        Raises:
            InputError: If the result has another shape, or does not hold probabilities.
        """
        c = float(vector[layout.c])
        distances = vector[layout.criteria].reshape(2, -1).cumsum(axis=1)
        arguments = {
            "d": vector[layout.d][shown],
            "c": c,
            "theta_minus": c - distances[0],
            "theta_plus": c + distances[1],
        }
        arguments.update(zip(self.extras, vector[layout.extras], strict=True))
        shape = (len(arguments["d"]), 2, 2, layout.n_ratings)
        try:
            with np.errstate(all="ignore"):  # what is no number is reported below
                returned = self.function(**arguments)
        except Exception as error:
            error.add_note(f"The rating model {self.name} was called with {_in_words(arguments)}.")
            raise
        return self._checked(returned, shape, arguments)

    def _checked(self, returned: Any, shape: tuple[int, ...], arguments: dict[str, Any]) -> np.ndarray:
        try:
            cells = np.asarray(returned, float)
        except (TypeError, ValueError):
            cells = np.empty(())
        if cells.shape != shape:
            what = f"an array of shape {cells.shape}" if cells.ndim else f"a value of type {type(returned).__name__}"
            raise InputError(
                f"The rating model {self.name} returned {what}. Make it return probabilities as "
                f"[level, stimulus, response, rating], which here is the shape {shape}."
            )

        totals = cells.sum(axis=(2, 3), keepdims=True)
        if not np.isfinite(totals).all():
            fault = "NaN or infinity"
            remedy = "Narrow its parameters' bounds, or look for a division by 0 or the log of a negative number."
        elif cells.min() < -_ROUNDING:
            fault = f"a negative probability ({cells.min():.3g})"
            remedy = "If it needs theta_minus below c and theta_plus above c, register it with criteria_beyond_c=True."
        elif np.abs(totals - 1).max() > SUM_TOLERANCE:
            worst = totals.flat[np.abs(totals - 1).argmax()]
            fault = f"probabilities that sum to {worst:.5g}"
            remedy = "For each level and stimulus, make them sum to 1 over the two responses and all the ratings."
        else:
            # Dividing by the totals keeps the optimiser from seeking out the errors of an integral.
            return np.maximum(cells, 0) / totals
        raise NoProbabilities(f"The rating model {self.name} returned {fault} at {_in_words(arguments)}. {remedy}")


class _Problem:
    """The fit of one table, counts[level, stimulus, response, rating], as a problem of least squares.

    With n for a cell's count and m for the count that the model expects, its deviance residual is

        sign(n - m) √(2 (n ln(n / m) - n + m)).

    The squares sum to a constant minus twice the log-likelihood, so least squares gives maximum likelihood. It takes
    several times fewer calls of the function than a general minimiser does.
    """

    def __init__(self, model: PlainModel, counts: np.ndarray, lapse: float, slip: float) -> None:
        self.model = model
        self.lapse = lapse
        self.slip = slip
        self.layout = model.layout_for(counts[None])
        self.shown = shown_levels(counts)
        self.counts = counts[self.shown]
        self.n_trials = self.counts.sum(axis=(2, 3), keepdims=True)
        bounds = model.bounds(counts[None])
        # scipy scales its steps by the distance to a finite bound, however far that is.
        self.lower = np.where(bounds.lower[0] == -MAX_CRITERION, -np.inf, bounds.lower[0])
        self.upper = np.where(bounds.upper[0] == MAX_CRITERION, np.inf, bounds.upper[0])
        self.free = self.lower < self.upper

    def best_of_searches(self, first: np.ndarray) -> np.ndarray:
        """Search from each of first[search, parameter], and return the vector with the lowest deviance."""
        searches = [self._search(start) for start in first]
        best_vector, _ = min(searches, key=lambda search: search[1])
        return best_vector

    def _search(self, start: np.ndarray) -> tuple[np.ndarray, float]:
        from scipy.optimize import approx_fprime, least_squares  # slow to import

        margin = _OFF_THE_BOUND * np.minimum(self.upper - self.lower, 1)
        best_vector = start.clip(self.lower + margin, self.upper - margin)
        first_residuals = self._residuals(best_vector)
        self._refuse_randomness(first_residuals, self._residuals(best_vector))
        best_deviance = float(first_residuals @ first_residuals)

        def residuals_at(free_values: np.ndarray) -> np.ndarray:
            nonlocal best_vector, best_deviance
            vector = best_vector.copy()
            vector[self.free] = free_values
            try:
                residuals = self._residuals(vector)
            except NoProbabilities:
                # A long step may leave the region where the function works, and scipy then takes a shorter one.
                # A fault next to the best point, though, would stop the search short of the maximum.
                if np.abs(vector - best_vector).max() < _NEARBY:
                    raise
                return np.full(len(first_residuals), np.nan)
            deviance = float(residuals @ residuals)
            if deviance < best_deviance:
                best_vector = vector
                best_deviance = deviance
            return residuals

        lower = self.lower[self.free]
        upper = self.upper[self.free]

        def jacobian_at(free_values: np.ndarray) -> Any:
            steps = _DIFFERENCE * np.minimum(upper - lower, 1)
            steps_inward = np.where(free_values + steps > upper, -steps, steps)
            return approx_fprime(free_values, residuals_at, steps_inward)

        # Its result is not needed, as `residuals_at` keeps the best point.
        first_values = best_vector[self.free]
        least_squares(residuals_at, first_values, jacobian_at, (lower, upper))  # pyright: ignore[reportArgumentType]
        return best_vector, best_deviance

    def _residuals(self, vector: np.ndarray) -> np.ndarray:
        own = self.model.evaluate(vector, self.layout, self.shown)
        expected = self.n_trials * _with_lapses_and_slips(own, self.counts, self.lapse, self.slip)
        squares = 2 * kl_div(self.counts, expected).clip(0)
        return (np.sign(self.counts - expected) * np.sqrt(squares)).ravel()

    def _refuse_randomness(self, first: np.ndarray, second: np.ndarray) -> None:
        if not np.allclose(first, second, rtol=0, atol=1e-9):
            raise InputError(
                f"The rating model {self.model.name} gave two different results for the same parameters, so it cannot "
                "be fitted. Compute its probabilities by a formula or an integral, and not by simulation."
            )


def _with_lapses_and_slips(own: np.ndarray, counts: np.ndarray, lapse: float, slip: float) -> np.ndarray:
    """Apply the formula of `RatingModel.probabilities` to one table's own[level, stimulus, response, rating]."""
    if slip:
        usual_ratings = counts.sum(axis=(0, 1, 2)) / counts.sum()
        own = (1 - slip) * own + slip * own.sum(axis=-1, keepdims=True) * usual_ratings
    guessed = lapse * 0.5 / own.shape[-1]
    return np.maximum((1 - lapse) * own + guessed, TINY)


def _in_words(arguments: dict[str, Any]) -> str:
    return ", ".join(f"{name}={np.round(value, 4).tolist()}" for name, value in arguments.items())
