"""Meta-d' by maximum likelihood (Maniscalco & Lau 2012), for many tables at once."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from ...model.parallel import in_batches
from ...trials import InputError
from .jets import density
from .type2 import CELLS_AT_ONCE, LIMIT, Ratings, maximise, newton

Z_95 = 1.959963984540054
_NUDGE = 1e-4
_SIGN = np.array([-1.0, 1.0])


@dataclass(frozen=True)
class MetaD:
    """Numbers for one table, and arrays for a batch. Where d' is 0, meta-d' is undefined and NaN."""

    d_prime: Any
    criterion: Any
    meta_d: Any
    m_ratio: Any
    log_likelihood: Any  # of the padded ratings, given stimulus and response
    meta_d_interval: Any  # 95%, with the two ends on the last axis
    m_ratio_interval: Any
    note: Any  # why meta-d' is undefined, or ""


def rating_counts(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """nR_S1 and nR_S2, from counts[..., stimulus, response, rating]."""
    rows = np.concatenate([counts[..., 0, ::-1], counts[..., 1, :]], axis=-1)
    return rows[..., 0, :], rows[..., 1, :]


def meta_d(nR_S1: ArrayLike, nR_S2: ArrayLike, s: ArrayLike = 1, response: int | None = None) -> MetaD:
    """Fit counts of shape (..., 2K), after adding 1/(2K) to each.

    For each stimulus they run from "S1" with the highest rating to "S2" with the highest rating.

    Args:
        s: The SD of S1's distribution over S2's. Results are in units of their root mean square, as d_a is.
        response: 1 or 2 fits only the ratings of "S1" or of "S2" responses.
    """
    first, second = np.asarray(nR_S1, float), np.asarray(nR_S2, float)
    if first.shape != second.shape or first.ndim == 0 or first.shape[-1] % 2 or first.shape[-1] < 4:
        raise InputError(
            f"Give two arrays of one shape, (..., 2K) for K of 2 or more, not {first.shape} {second.shape}."
        )
    rows, k = np.stack([first, second], axis=-2).reshape(-1, 2, first.shape[-1]), first.shape[-1] // 2
    if not (np.isfinite(rows).all() and (rows >= 0).all()):
        raise InputError("Some counts are negative or missing. Give 0 for an empty cell.")
    if not np.all(np.isfinite(s) & np.greater(s, 0)) or response not in (None, 1, 2):
        raise InputError("Give an SD ratio `s` above 0, and a `response` of 1, 2 or None.")
    counts = np.stack([rows[..., k - 1 :: -1], rows[..., k:]], axis=1) + 1 / (2 * k)
    precision = np.column_stack([np.ones(len(rows)), np.broadcast_to(s, first.shape[:-1]).ravel()])
    z, variance = z_rates(counts.sum(axis=-1))
    means, variance = z / precision, variance / precision**2  # from the criterion, in S1's SDs
    d, criterion = means[:, 1] - means[:, 0], -means.mean(axis=1)
    defined = np.abs(d) > 1e-12
    known = np.where(defined, d, np.nan)

    fitted, score, error, drift = np.full((4, len(rows)), np.nan)
    sides = slice(None) if response is None else slice(response - 1, response)

    def fit(at: np.ndarray) -> np.ndarray:
        ratings = Ratings.of(counts[at], criterion[at] / d[at], precision[at], sides)
        found, gaps, best = maximise(ratings, d[at].clip(-LIMIT, LIMIT))
        nudged = newton(Ratings.of(counts[at], criterion[at] / d[at] + _NUDGE, precision[at], sides), found, gaps)
        return np.array([found, best.score, best.variance, (nudged.step_d - best.step_d) / _NUDGE])

    if batches := in_batches(fit, np.flatnonzero(defined), CELLS_AT_ONCE // (4 * k)):
        fitted[defined], score[defined], error[defined], drift[defined] = np.hstack(batches)

    # Meta-d' also moves with the two rates, which set its criterion.
    by_rate = drift[:, None] * (-0.5 - _SIGN * (criterion / known)[:, None]) / known[:, None]
    error += (by_rate**2 * variance).sum(axis=1)
    ratio_limits = _fieller(fitted, known, error, variance.sum(axis=1), (by_rate * _SIGN * variance).sum(axis=1))
    unit = precision[:, 1] * np.sqrt(2 / (1 + precision[:, 1] ** 2))
    limits = (fitted[:, None] + _SIGN * Z_95 * np.sqrt(error)[:, None]) * unit[:, None]
    criterion = -z.sum(axis=1) / (1 + precision[:, 1])
    note = np.where(defined, "", "d' is 0, so meta-d' has no criterion").astype(object)
    results = (d * unit, criterion * unit, fitted * unit, fitted / known, score, limits, ratio_limits, note)
    return MetaD(*(values.reshape(first.shape[:-1] + values.shape[1:])[()] for values in results))


def z_rates(totals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """z of the false alarm and hit rates and their variances, from totals[table, response, stimulus]."""
    rate = totals[:, 1] / (n := totals.sum(axis=1))
    return (z := ndtri(rate)), rate * (1 - rate) / (n * density(z) ** 2)


def _fieller(a: np.ndarray, b: np.ndarray, aa: np.ndarray, bb: np.ndarray, ab: np.ndarray) -> np.ndarray:
    """The interval of a / b, given their variances and covariance. It is unbounded if b may be 0."""
    lead, middle, last = b * b - Z_95**2 * bb, a * b - Z_95**2 * ab, a * a - Z_95**2 * aa
    half = np.sqrt((middle**2 - lead * last).clip(0))
    limits = (middle[:, None] + _SIGN * half[:, None]) / np.where(lead > 0, lead, np.nan)[:, None]
    return np.where((lead <= 0)[:, None], _SIGN * np.inf, limits)
