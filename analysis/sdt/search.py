"""Maximum likelihood for one model and many tables: where the searches start, their bounds, and the best of them."""

import numpy as np
from scipy.special import ndtr, ndtri

from ...model.parallel import in_batches
from ..numerics.jets import variables
from ..numerics.newton import TOLERANCE, Bounds, Score, maximise
from .likelihood import TINY, Layout, Likelihood
from .model import Model

MAX_CRITERION = 1e7  # WEV's criteria grow with its weight on visibility
_GRID = np.array([-4, -1, 0.05, 0.5, 1.3, 3, 6, 12])
_CELLS_AT_ONCE = 4000  # more than this no longer fits in the processor's cache


def search(
    model: Model, counts: np.ndarray, lapse: float = 0, start: np.ndarray | None = None, slip: float = 0
) -> tuple[np.ndarray, np.ndarray]:
    """The optimiser's parameters and the log-likelihood for each of counts[table, level, stimulus, response, rating].

    `start` is [search, table, parameter], in place of the model's own starts.
    """
    layout = model.layout(counts.shape[1], counts.shape[-1])
    likelihood = Likelihood(model.tails, layout, lapse, model.guess, slip)

    def best_of_searches(tables: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        first = starts(model, counts[tables]) if start is None else start[:, tables]
        repeated = np.tile(counts[tables], (len(first), 1, 1, 1, 1))
        limits = bounds(model, repeated)
        x = first.reshape(-1, layout.size).clip(limits.lower, limits.upper)
        x, value = _climb(likelihood, np.moveaxis(repeated, 0, -1), x, limits, settle=len(first) > 1)
        best = np.nan_to_num(value, nan=-np.inf).reshape(len(first), -1).argmax(axis=0)
        return x[at := best * len(tables) + np.arange(len(tables))], value[at]

    if not len(counts):
        return np.empty((0, layout.size)), np.empty(0)
    found = in_batches(best_of_searches, np.arange(len(counts)), _CELLS_AT_ONCE // counts[0].size)
    return np.concatenate([x for x, _ in found]), np.concatenate([value for _, value in found])


def _climb(
    likelihood: Likelihood, counts: np.ndarray, x: np.ndarray, limits: Bounds, settle: bool
) -> tuple[np.ndarray, np.ndarray]:
    """To `settle` is to fit the rest first with the extras held, which keeps each search in its own basin."""
    is_extra = np.arange(likelihood.layout.size) >= likelihood.layout.criteria.stop

    def score(x: np.ndarray, at: np.ndarray) -> Score:
        return likelihood.score(x, counts.take(at, axis=-1))

    def settled(x: np.ndarray, at: np.ndarray, tolerance: float = TOLERANCE) -> Score:
        lower, upper, repels = (part[at] for part in limits)
        held = Bounds(np.where(is_extra, x, lower), np.where(is_extra, x, upper), repels)
        return maximise(lambda x, some: score(x, at[some]), score(x, at), held, 8, tolerance)[0]

    every = np.arange(len(x))
    best, slow = maximise(score, settled(x, every, 0.5) if settle else score(x, every), limits, 30)
    if len(slow):  # a curved ridge, which is followed in long strides by settling after each
        rest = Bounds(*(part[slow] for part in limits))
        found, _ = maximise(lambda x, some: settled(x, slow[some]), settled(best.x[slow], slow), rest, 40, 1e-4)
        best.x[slow], best.value[slow] = found.x, found.value
    return best.x, best.value


def bounds(model: Model, counts: np.ndarray) -> Bounds:
    """A parameter that the counts say nothing about has equal bounds."""
    layout, shown = model.layout(counts.shape[1], counts.shape[-1]), counts.any(axis=(2, 3, 4))
    lower, upper = np.zeros((len(counts), layout.size)), np.full((len(counts), layout.size), MAX_CRITERION)
    repels = np.zeros(lower.shape, bool)
    upper[:, : layout.n_levels] = model.max_d * shown
    upper[:, layout.n_levels] *= model.has("c")
    lower[:, layout.n_levels] = -upper[:, layout.n_levels]
    # A step between criteria can close only where the rating between them was never used.
    repels[:, layout.criteria] = (_by_set(counts, layout)[..., :-1] > 0).reshape(len(counts), -1)
    if not model.anchored:
        lower[:, layout.criteria][:, :: layout.n_ratings - 1] = -MAX_CRITERION
    for at, extra in enumerate(model.extras.values(), layout.criteria.stop):
        held = extra.needs_levels & (shown.sum(axis=1) < 2)
        lower[:, at], upper[:, at], repels[:, at] = (
            extra.lower,
            np.where(held, extra.lower, extra.upper),
            extra.lower > 0,
        )
    return Bounds(lower, upper, repels)


def starts(model: Model, counts: np.ndarray) -> np.ndarray:
    """[search, table, parameter]: d and c from the rates, and criteria that give about the observed shares."""
    layout = model.layout(counts.shape[1], counts.shape[-1])
    totals = counts.sum(axis=-1) + 0.5
    if model.has("c"):
        z = ndtri(totals[..., 1] / totals.sum(axis=-1))
        weight = totals.min(axis=(2, 3))
        d, c = (z[..., 1] - z[..., 0]).clip(0.05, 6), np.average(-z.mean(axis=2), 1, weight)
    else:
        error, correct = np.moveaxis(totals[..., 0], -1, 0)
        d = (np.sqrt(2) * (ndtri(correct / (correct + error)) - ndtri(1 / model.n_choices))).clip(0.05, 6)
        c = np.zeros(len(counts))
    used = _by_set(counts, layout) + 0.5
    z = ndtri(used.cumsum(axis=-1)[..., :-1] / used.sum(axis=-1, keepdims=True))
    reach = np.average(d, 1, totals.sum(axis=(2, 3)))[:, None, None] / 2
    distance, searches = -ndtri(ndtr(-z) / 2) * np.hypot(1, reach), []
    for values in list(zip(*(extra.starts for extra in model.extras.values()), strict=True)) or [()]:
        x = np.column_stack([d, c, np.zeros((len(counts), z[0].size)), np.tile(values, (len(counts), 1))])
        t = distance if model.anchored else np.log(distance) if model.logarithmic else _quantiles(model, x, totals, z)
        x[:, layout.criteria] = np.diff(t, prepend=0).reshape(len(counts), -1)
        searches.append(x)
    return np.stack(searches)


def _quantiles(model: Model, x: np.ndarray, totals: np.ndarray, z: np.ndarray) -> np.ndarray:
    """The criteria below which the model puts Φ(z) of the ratings, by interpolation on a coarse grid."""
    layout = model.layout(totals.shape[1], z.shape[-1] + 1)
    _, *shared = layout.spread(x.T)
    tails = model.tails(*variables([_GRID.reshape(1, 1, 1, -1, 1), *shared], differentiate=False))
    share = np.moveaxis(tails.below.value / tails.chosen.value.clip(TINY), -1, 0)
    weighted = _by_set(share * totals[..., None], layout) / _by_set(totals[..., None], layout)
    grid_z = ndtri(weighted.clip(1e-6, 1 - 1e-6)) + 1e-3 * _GRID
    crossed = (z[..., None] - grid_z[..., None, :-1]) / np.diff(grid_z)[..., None, :]
    return _GRID[0] + crossed.clip(0, 1) @ np.diff(_GRID)


def _by_set(counts: np.ndarray, layout: Layout) -> np.ndarray:
    """[table, set of criteria, rating]."""
    ratings = counts.sum(axis=(1, 2))
    return ratings if layout.n_sets == layout.n_responses else ratings.sum(axis=1, keepdims=True)
