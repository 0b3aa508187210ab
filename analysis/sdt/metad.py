"""Meta-d' by maximum likelihood (Maniscalco & Lau 2012), for many tables at once.

Meta-d' is the d' that an ideal observer would need in order to give the observed ratings, with the observed relative
bias c / d'. The M-ratio is meta-d' / d'. type1.py has d' and c, and type2.py has the likelihood.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...core.errors import InputError
from ...core.limits import MAX_POINTS
from ...model.parallel import in_batches
from .checks import as_counts, as_sd_ratios, with_levels
from .model import SIGN
from .type1 import Type1Fit, in_rms_units, usable_levels
from .type2 import CELLS_AT_ONCE, LIMIT, fit_type2, newton_step

Z_95 = 1.959963984540054
PAD = 2.0  # trials, spread over all of a person's cells. With one level, that is 1/(2K) in each
# Padding lowers meta-d', and a fit with none overestimates it. Over a group the noise averages out and the bias does
# not, so a group's M-ratio takes the padding at which the two cancel. `benchmarks/intervals.py padding` shows it.
GROUP_PAD = 1.0
_NUDGE = 1e-4  # of the relative criterion, to see how meta-d' moves with it
_RESPONSES = {None: slice(None), 1: slice(0, 1), 2: slice(1, 2)}


@dataclass(frozen=True)
class MetaD:
    """A fit of meta-d': numbers for one table, and arrays for a batch. Distances are in SDs of the evidence.

    Attributes:
        d_prime: The sensitivity of the choices.
        criterion: Their bias, which is above 0 where "S1" is favoured.
        meta_d: The sensitivity of the ratings. Where d' is 0, it is undefined and NaN.
        m_ratio: meta-d' / d'.
        log_likelihood: Of the padded ratings, given stimulus and response.
        meta_d_interval: 95%, with the two ends on the last axis.
        m_ratio_interval: The same, which is unbounded if d' may be 0.
        note: Why meta-d' is undefined, or "".
    """

    d_prime: Any
    criterion: Any
    meta_d: Any
    m_ratio: Any
    log_likelihood: Any
    meta_d_interval: Any
    m_ratio_interval: Any
    note: Any


def rating_counts(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Turn counts[..., stimulus, response, rating] into the nR_S1 and nR_S2 that `meta_d` takes, each [..., 2K]."""
    rows = np.concatenate([counts[..., 0, ::-1], counts[..., 1, :]], axis=-1)
    return rows[..., 0, :], rows[..., 1, :]


def from_rating_counts(rows: np.ndarray) -> np.ndarray:
    """Turn rows[..., 2K], in the order of nR_S1, into [..., response, rating]."""
    n_ratings = rows.shape[-1] // 2
    return np.stack([rows[..., n_ratings - 1 :: -1], rows[..., n_ratings:]], axis=-2)


def meta_d(nR_S1: ArrayLike, nR_S2: ArrayLike, s: ArrayLike = 1, response: int | None = None) -> MetaD:
    """Fit meta-d' to the counts of a task with two choices and K ratings, after adding 1/(2K) to each count.

    Args:
        nR_S1: The counts of the trials that showed S1, [..., 2K]. They run from "S1" with the highest rating, through
            "S1" and "S2" with the lowest, to "S2" with the highest. Leading axes are a batch.
        nR_S2: The counts of the trials that showed S2, in the same shape and order.
        s: The SD of S1's distribution over S2's. Results are in units of their root mean square, as d_a is.
        response: 1 or 2 fits only the ratings of "S1" or of "S2" responses.

    Returns:
        Numbers for one pair of rows, and arrays in the batch's shape for several.

    Example:
        >>> round(float(meta_d([7, 6, 14, 5, 5, 8, 2, 3], [1, 2, 3, 7, 8, 12, 8, 9]).m_ratio), 2)
        0.78
    """
    _refuse_trials(nR_S1, nR_S2)
    first = as_counts(nR_S1)
    second = as_counts(nR_S2)
    if first.shape != second.shape or first.ndim == 0 or first.shape[-1] % 2 or first.shape[-1] < 4:
        raise InputError(
            f"Give two arrays of one shape, (..., 2K) for K of 2 or more, not {first.shape} and {second.shape}."
        )
    batch_shape = first.shape[:-1]
    rows = np.stack([first, second], axis=-2).reshape(-1, 1, 2, first.shape[-1])  # each table has one level
    counts = from_rating_counts(rows)
    type1 = Type1Fit.of(counts, as_sd_ratios(s, batch_shape).ravel(), min_errors_from_0=0)
    fit = _fit(counts, type1, response, PAD)
    # Indexing by () makes a number of an array with no axes, and leaves any other as it is.
    in_batch_shape = {name: values.reshape(batch_shape + values.shape[1:])[()] for name, values in vars(fit).items()}
    return MetaD(**in_batch_shape)


def _refuse_trials(nR_S1: ArrayLike, nR_S2: ArrayLike) -> None:
    """Other packages take a stimulus and a response for each trial, and such lists could pass for counts."""
    try:
        first = np.asarray(nR_S1)
        second = np.asarray(nR_S2)
    except ValueError:  # rows of unequal lengths, which `as_counts` refuses
        return
    if first.ndim != 1 or second.ndim != 1:
        return
    codes = set(first.tolist())
    too_long = len(first) > 2 * MAX_POINTS and len(codes) <= 2
    usual_codes = len(first) >= 10 and codes | set(second.tolist()) in ({0, 1}, {1, 2}, {-1, 1})
    truths_or_words = first.dtype.kind in "bU"
    if too_long or usual_codes or truths_or_words:
        raise InputError(
            "These look like a stimulus and a response for each trial, and meta_d takes counts: for each stimulus, "
            "the number of trials with each response and rating. Put the trials in a DataFrame, and call "
            "howsure.meta_d(*howsure.counts(trials))."
        )


def meta_d_within_levels(counts: ArrayLike, s: ArrayLike = 1, response: int | None = None, pad: float = PAD) -> MetaD:
    """Fit one M-ratio over each person's levels of difficulty, each of which has its own d' and criteria.

    Unlike `meta_d`, it gives a person at chance a steady meta-d', so that a group's mean need not leave them out.

    Args:
        counts: [person, level, stimulus, response, rating], of two choices. A level that lacks a stimulus is ignored.
        s: The SD of S1's distribution over S2's, for everyone or for each person.
        response: 1 or 2 fits only the ratings of "S1" or of "S2" responses.
        pad: The number of trials that are spread over each person's cells. Give `GROUP_PAD` for a group's M-ratio.

    Returns:
        Arrays over people. d' and the criterion are means over the levels, weighted by their trials, and meta-d' is
        the M-ratio times that d'. All are NaN for a person with no usable level.
    """
    counts = with_levels(counts, two_choices=True)
    if not 0 < pad < np.inf:
        raise InputError(f"pad is {pad!r}. Give a number of trials above 0.")
    return fit_levels(counts, as_sd_ratios(s, (len(counts),)), response, pad)


def fit_levels(counts: np.ndarray, sd_ratio: np.ndarray, response: int | None = None, pad: float = PAD) -> MetaD:
    """Do the work of `meta_d_within_levels`, for checked counts. A person whose `sd_ratio` is NaN gets no numbers."""
    fit = _fit(counts, Type1Fit.of(counts, sd_ratio), response, pad)
    unknown = ~usable_levels(counts).any(axis=1)
    for values in (fit.d_prime, fit.criterion, fit.meta_d, fit.m_ratio, fit.meta_d_interval, fit.m_ratio_interval):
        values[unknown] = np.nan
    return fit


def _fit(counts: np.ndarray, type1: Type1Fit, response: int | None, pad: float) -> MetaD:
    """Fit counts[table, level, stimulus, response, rating]. Each result has the tables on its first axis."""
    if response not in list(_RESPONSES):
        raise InputError(f"response is {response!r}. Give 1 or 2 for the ratings of one response, or None for both.")
    defined = np.isfinite(type1.reference)

    def fit_batch(tables: np.ndarray) -> np.ndarray:
        return _maximum_likelihood(counts[tables], type1.take(tables), _RESPONSES[response], pad)

    results = np.full((4, len(counts)), np.nan)
    if defined.any():
        batches = in_batches(fit_batch, np.flatnonzero(defined), CELLS_AT_ONCE // counts[0].size)
        results[:, defined] = np.hstack(batches)
    estimate, log_likelihood, variance_from_ratings, by_relative_criterion = results

    # Meta-d' also moves with the two stimuli's means, which set its relative criterion c / d'. By the delta method,
    # each adds its variance times the square of the derivative.
    reference = type1.reference[:, None]
    relative_criterion_by_means = (-0.5 - SIGN * type1.midpoint_criterion[:, None] / reference) / reference
    by_means = by_relative_criterion[:, None] * relative_criterion_by_means  # [table, stimulus]
    variance = variance_from_ratings + (by_means**2 * type1.variance).sum(axis=1)
    covariance_with_d = (by_means * SIGN * type1.variance).sum(axis=1)

    d_prime = np.where(np.abs(type1.d_prime) > 1e-12, type1.d_prime, np.nan)
    interval = estimate[:, None] + SIGN * Z_95 * np.sqrt(variance)[:, None]
    unit = in_rms_units(type1.sd_ratio)
    return MetaD(
        d_prime=type1.d_prime * unit,
        criterion=type1.criterion * unit,
        meta_d=estimate * unit,
        m_ratio=estimate / d_prime,
        log_likelihood=log_likelihood,
        meta_d_interval=interval * unit[:, None],
        m_ratio_interval=fieller(estimate, d_prime, variance, type1.variance.sum(axis=1), covariance_with_d),
        note=np.where(defined, "", "d' is 0, so meta-d' has no criterion").astype(object),
    )


def _maximum_likelihood(counts: np.ndarray, type1: Type1Fit, responses: slice, pad: float) -> np.ndarray:
    """Four rows over the tables: meta-d', the log-likelihood, its variance, and its derivative in c / d'."""
    fit = fit_type2(type1.type2_tables(counts, pad, responses), start=type1.d_prime.clip(-LIMIT, LIMIT))
    # So near the maximum, one Newton step finds where it has moved to.
    nudged = type1._replace(relative_criteria=type1.relative_criteria + _NUDGE)
    step = newton_step(nudged.type2_tables(counts, pad, responses), fit.meta_d, fit.criteria)
    by_relative_criterion = (step.in_meta_d - fit.step.in_meta_d) / _NUDGE
    return np.array([fit.meta_d, fit.step.log_likelihood, fit.step.variance, by_relative_criterion])


def fieller(a: ArrayLike, b: ArrayLike, aa: ArrayLike, bb: ArrayLike, ab: ArrayLike, z: float = Z_95) -> np.ndarray:
    """Compute Fieller's (1954) interval of a ratio: every r for which (a - r b)² <= z² variance(a - r b).

    Args:
        a: The numerator's estimate, in any shape.
        b: The denominator's.
        aa: The variance of a.
        bb: The variance of b.
        ab: Their covariance.
        z: The interval's critical value.

    Returns:
        The two ends, on a new last axis. They are infinite if b may be 0.
    """
    # The ends solve quadratic * r² - 2 linear * r + constant = 0.
    quadratic = np.expand_dims(np.multiply(b, b) - z**2 * np.asarray(bb), -1)
    linear = np.expand_dims(np.multiply(a, b) - z**2 * np.asarray(ab), -1)
    constant = np.expand_dims(np.multiply(a, a) - z**2 * np.asarray(aa), -1)
    root = np.sqrt((linear**2 - quadratic * constant).clip(0))
    ends = (linear + SIGN * root) / np.where(quadratic > 0, quadratic, np.nan)
    return np.where(quadratic <= 0, SIGN * np.inf, ends)
