"""Meta-d's likelihood of the ratings given stimulus and response, and Newton's method for it."""

from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr, ndtri_exp

LIMIT = 10.0  # of meta-d' either way, as in the original
_MAX_ROUNDS = 200
_TOLERANCE = 1e-10  # log units still to gain
CELLS_AT_ONCE = 30_000  # more than this no longer fits in the processor's cache


class Ratings(NamedTuple):
    """Each response has criteria of its own. With several levels, that axis holds every level's responses in turn."""

    counts: np.ndarray  # [table, response, stimulus, rating], none of them 0
    reach: np.ndarray  # how far each mean lies on the response's side of the meta-criterion, for a meta-d' of 1
    precision: np.ndarray  # 1 / SD, [table, 1, stimulus, 1]

    def take(self, at: np.ndarray) -> "Ratings":
        return Ratings(*(part[at] for part in self))


class Step(NamedTuple):
    score: np.ndarray  # the log-likelihood
    step_d: np.ndarray
    step_gaps: np.ndarray
    gain: np.ndarray  # what the step should add
    variance: np.ndarray  # of meta-d', from the curvature


def maximise(ratings: Ratings, start: np.ndarray, hold: bool = False) -> tuple[np.ndarray, np.ndarray, Step]:
    """Meta-d', which `hold` keeps at its start, and the criteria's distances from the meta-criterion."""
    d, mean = start.copy(), (start[:, None, None] * ratings.reach)[..., None]
    above = ratings.counts[..., ::-1].cumsum(axis=-1)[..., ::-1]
    each = (mean - ndtri_exp(log_ndtr(mean) + np.log(above[..., 1:] / above[..., :1]))) / ratings.precision
    gaps = (each * above[..., :1]).sum(axis=2) / above[..., :1].sum(axis=2)
    best = newton(ratings, d, gaps, hold)
    size = _first_size(gaps, best.step_gaps)
    for _ in range(_MAX_ROUNDS):
        if not len(at := np.flatnonzero(best.gain * size > _TOLERANCE)):
            break
        new_d, new_gaps = d[at] + size[at] * best.step_d[at], gaps[at] + size[at, None, None] * best.step_gaps[at]
        tried = newton(ratings.take(at), new_d, new_gaps, hold)
        better = tried.score > best.score[at]
        size[at[~better]] /= 4
        at = at[better]
        for store, values in zip((d, gaps, *best), (new_d, new_gaps, *tried), strict=True):
            store[at] = values[better]
        size[at] = _first_size(gaps[at], best.step_gaps[at])
    return d, gaps, best


def _first_size(gaps: np.ndarray, step_gaps: np.ndarray) -> np.ndarray:
    """The share of a step that keeps the criteria in order."""
    shrinking = -np.diff(step_gaps, prepend=0) / np.diff(gaps, prepend=0)
    return 1 / np.maximum(1, shrinking.max(axis=(1, 2), initial=0) / 0.8)


def newton(ratings: Ratings, d: np.ndarray, gaps: np.ndarray, hold: bool = False) -> Step:
    counts, reach, precision = ratings
    mean = (d[:, None, None] * reach)[..., None]
    upper = np.concatenate(
        [mean, mean - gaps[:, :, None] * precision], axis=-1
    )  # a cell runs from here down to the next
    lower, n = upper[..., 1:], counts.sum(axis=-1)
    # In the right-hand tail, the mirror image keeps its precision.
    mirrored = lower > 0
    high = log_ndtr(np.where(mirrored, -lower, upper[..., :-1]))
    low = log_ndtr(np.where(mirrored, -upper[..., :-1], lower))
    log_p = np.concatenate([high + np.log(-np.expm1(low - high).clip(None, -1e-300)), log_ndtr(upper[..., -1:])], -1)
    log_response, log_density = log_ndtr(upper[..., 0]), -(upper**2 + np.log(2 * np.pi)) / 2
    score = (counts * log_p).sum(axis=(1, 2, 3)) - (n * log_response).sum(axis=(1, 2))

    # Derivatives in the cells' edges. Only neighbouring edges interact.
    a, b = np.exp(log_density - log_p), np.exp(log_density[..., 1:] - log_p[..., :-1])
    hazard = np.exp(log_density[..., 0] - log_response)
    slope, curve, cross = counts * a, -counts * a * (upper + a), counts[..., :-1] * a[..., :-1] * b
    slope[..., 1:] -= counts[..., :-1] * b
    curve[..., 1:] += counts[..., :-1] * b * (lower - b)
    slope[..., 0] -= n * hazard
    curve[..., 0] += n * hazard * (upper[..., 0] + hazard)
    shifted = curve.copy()  # how each slope changes when all the edges move together
    shifted[..., 1:] += cross
    shifted[..., :-1] += cross

    inner = np.arange(gaps.shape[-1])
    hessian = np.zeros((*gaps.shape, len(inner)))
    hessian[..., inner, inner] = (curve[..., 1:] * precision**2).sum(axis=2)
    hessian[..., inner[1:], inner[:-1]] = hessian[..., inner[:-1], inner[1:]] = (cross[..., 1:] * precision**2).sum(
        axis=2
    )
    gradient = -(precision * slope[..., 1:]).sum(axis=2)
    mixed = -(precision * reach[..., None] * shifted[..., 1:]).sum(axis=2)
    solved = np.linalg.solve(hessian, np.stack([gradient, mixed], axis=-1))
    # The criteria's part is concave. With them at their best, what is left of meta-d' may not be.
    profile_slope = (reach * slope.sum(axis=-1)).sum(axis=(1, 2)) - (mixed * solved[..., 0]).sum(axis=(1, 2))
    profile_curve = (reach**2 * shifted.sum(axis=-1)).sum(axis=(1, 2)) - (mixed * solved[..., 1]).sum(axis=(1, 2))
    variance = 1 / np.abs(profile_curve).clip(1e-12)
    step_d = ((d + (profile_slope * variance).clip(-2, 2)).clip(-LIMIT, LIMIT) - d) * (not hold)
    step_gaps = -solved[..., 0] - solved[..., 1] * step_d[:, None, None]
    gain = profile_slope * step_d - (gradient * solved[..., 0]).sum(axis=(1, 2))
    return Step(score, step_d, step_gaps, gain, variance)
