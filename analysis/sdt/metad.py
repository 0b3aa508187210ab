"""Meta-d' by maximum likelihood (Maniscalco & Lau 2012), for many tables at once."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_ndtr, ndtri, ndtri_exp

from ...trials import InputError

LIMIT = 10.0  # of meta-d' either way, as in the original
_MAX_ROUNDS = 200
_TOLERANCE = 1e-10  # log units still to gain
_SIGN = np.array([-1.0, 1.0])


@dataclass(frozen=True)
class MetaD:
    """Numbers for one table, and arrays for a batch. Where d' is 0, meta-d' is undefined and NaN."""

    d_prime: Any
    criterion: Any
    meta_d: Any
    m_ratio: Any
    log_likelihood: Any  # of the padded ratings, given stimulus and response


def rating_counts(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """nR_S1 and nR_S2, from counts[..., stimulus, response, rating]."""
    rows = np.concatenate([counts[..., 0, ::-1], counts[..., 1, :]], axis=-1)
    return rows[..., 0, :], rows[..., 1, :]


def meta_d(nR_S1: ArrayLike, nR_S2: ArrayLike) -> MetaD:
    """Fit counts of shape (..., 2K), after adding 1/(2K) to each.

    For each stimulus they run from "S1" with the highest rating to "S2" with the highest rating.
    """
    first, second = np.asarray(nR_S1, float), np.asarray(nR_S2, float)
    if first.shape != second.shape or first.ndim == 0 or first.shape[-1] % 2 or first.shape[-1] < 4:
        raise InputError(
            f"Give two arrays of one shape, (..., 2K) for K of 2 or more, not {first.shape} {second.shape}."
        )
    rows, k = np.stack([first, second], axis=-2).reshape(-1, 2, first.shape[-1]), first.shape[-1] // 2
    if not (np.isfinite(rows).all() and (rows >= 0).all()):
        raise InputError("Some counts are negative or missing. Give 0 for an empty cell.")
    counts = np.stack([rows[..., k - 1 :: -1], rows[..., k:]], axis=1) + 1 / (
        2 * k
    )  # [table, response, stimulus, rating]
    totals = counts.sum(axis=-1)
    z = ndtri(totals[:, 1] / totals.sum(axis=1))
    d_prime, criterion = z[:, 1] - z[:, 0], -z.mean(axis=1)
    fitted, score = np.full((2, len(rows)), np.nan)
    if (known := np.abs(d_prime) > 1e-12).any():
        # How far each distribution's mean lies on the response's side of the meta-criterion, for a meta-d' of 1.
        reach = _SIGN[:, None] * (_SIGN / 2 - (criterion[known] / d_prime[known])[:, None, None])
        fitted[known], score[known] = _maximise(counts[known], reach, d_prime[known].clip(-LIMIT, LIMIT))
    results = (d_prime, criterion, fitted, fitted / np.where(known, d_prime, 1), score)
    return MetaD(*(values.reshape(first.shape[:-1])[()] for values in results))


def _maximise(counts: np.ndarray, reach: np.ndarray, start: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Newton's method, in meta-d' and the criteria's distances from the meta-criterion."""
    d, mean = start.copy(), (start[:, None, None] * reach)[..., None]
    above = counts[..., ::-1].cumsum(axis=-1)[..., ::-1]
    each = mean - ndtri_exp(log_ndtr(mean) + np.log(above[..., 1:] / above[..., :1]))
    gaps = (each * above[..., :1]).sum(axis=2) / above[..., :1].sum(axis=2)
    score, step_d, step_gaps, gain = _newton(counts, reach, d, gaps)
    size = _first_size(gaps, step_gaps)
    for _ in range(_MAX_ROUNDS):
        if not len(at := np.flatnonzero(gain * size > _TOLERANCE)):
            break
        new_d, new_gaps = d[at] + size[at] * step_d[at], gaps[at] + size[at, None, None] * step_gaps[at]
        tried = _newton(counts[at], reach[at], new_d, new_gaps)
        better = tried[0] >= score[at]
        size[at[~better]] /= 4
        at = at[better]
        for store, values in zip((d, gaps, score, step_d, step_gaps, gain), (new_d, new_gaps, *tried), strict=True):
            store[at] = values[better]
        size[at] = _first_size(gaps[at], step_gaps[at])
    return d, score


def _first_size(gaps: np.ndarray, step_gaps: np.ndarray) -> np.ndarray:
    """The share of a step that keeps the criteria in order."""
    shrinking = -np.diff(step_gaps, prepend=0) / np.diff(gaps, prepend=0)
    return 1 / np.maximum(1, shrinking.max(axis=(1, 2), initial=0) / 0.8)


def _newton(counts: np.ndarray, reach: np.ndarray, d: np.ndarray, gaps: np.ndarray) -> tuple[np.ndarray, ...]:
    """The log-likelihood, the step in meta-d' and in the criteria, and what that step should gain."""
    mean = (d[:, None, None] * reach)[..., None]
    upper = np.concatenate([mean, mean - gaps[:, :, None]], axis=-1)  # a cell runs from here down to the next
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
    hessian[..., inner, inner] = curve[..., 1:].sum(axis=2)
    hessian[..., inner[1:], inner[:-1]] = hessian[..., inner[:-1], inner[1:]] = cross[..., 1:].sum(axis=2)
    gradient, mixed = -slope[..., 1:].sum(axis=2), -(reach[..., None] * shifted[..., 1:]).sum(axis=2)
    solved = np.linalg.solve(hessian, np.stack([gradient, mixed], axis=-1))
    # The criteria's part is concave. With them at their best, what is left of meta-d' may not be.
    profile_slope = (reach * slope.sum(axis=-1)).sum(axis=(1, 2)) - (mixed * solved[..., 0]).sum(axis=(1, 2))
    profile_curve = (reach**2 * shifted.sum(axis=-1)).sum(axis=(1, 2)) - (mixed * solved[..., 1]).sum(axis=(1, 2))
    step_d = (d + (profile_slope / np.abs(profile_curve).clip(1e-12)).clip(-2, 2)).clip(-LIMIT, LIMIT) - d
    step_gaps = -solved[..., 0] - solved[..., 1] * step_d[:, None, None]
    return score, step_d, step_gaps, profile_slope * step_d - (gradient * solved[..., 0]).sum(axis=(1, 2))
