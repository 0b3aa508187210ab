"""Meta-d' by maximum likelihood (Maniscalco & Lau 2012), for many tables at once."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...core.errors import InputError
from ...core.limits import MAX_POINTS
from ...model.parallel import in_batches
from .type1 import Choices, usable_levels
from .type2 import CELLS_AT_ONCE, LIMIT, maximise, newton

Z_95 = 1.959963984540054
PAD = 2.0  # trials, spread over all of a person's cells. With one level, that is 1/(2K) in each
# Padding lowers meta-d', and a fit with none overestimates it. Over a group the noise averages out and the bias does
# not, so a group's M-ratio takes the padding at which the two cancel. `benchmarks/intervals.py padding` shows it.
GROUP_PAD = 1.0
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


def with_levels(counts: ArrayLike) -> np.ndarray:
    """Counts as floats, [table, level, stimulus, response, rating]. Counts with no axis for the level get one."""
    counts = np.asarray(counts, float)
    return counts[:, None] if counts.ndim == 4 else counts


def meta_d(nR_S1: ArrayLike, nR_S2: ArrayLike, s: ArrayLike = 1, response: int | None = None) -> MetaD:
    """Fit counts of shape (..., 2K), after adding 1/(2K) to each.

    For each stimulus they run from "S1" with the highest rating to "S2" with the highest rating.

    Args:
        nR_S1: The counts of the trials that showed S1.
        nR_S2: The counts of the trials that showed S2.
        s: The SD of S1's distribution over S2's. Results are in units of their root mean square, as d_a is.
        response: 1 or 2 fits only the ratings of "S1" or of "S2" responses.
    """
    _refuse_trials(np.asarray(nR_S1), np.asarray(nR_S2))
    first = np.asarray(nR_S1, float)
    second = np.asarray(nR_S2, float)
    if first.shape != second.shape or first.ndim == 0 or first.shape[-1] % 2 or first.shape[-1] < 4:
        raise InputError(
            f"Give two arrays of one shape, (..., 2K) for K of 2 or more, not {first.shape} {second.shape}."
        )
    rows = np.stack([first, second], axis=-2).reshape(-1, 2, first.shape[-1])
    if not (np.isfinite(rows).all() and (rows >= 0).all()):
        raise InputError("Some counts are negative or missing. Give 0 for an empty cell.")
    if not np.all(np.isfinite(s) & np.greater(s, 0)) or response not in (None, 1, 2):
        raise InputError("Give an SD ratio `s` above 0, and a `response` of 1, 2 or None.")
    n_ratings = first.shape[-1] // 2
    counts = np.stack([rows[..., n_ratings - 1 :: -1], rows[..., n_ratings:]], axis=2)
    batch_shape = first.shape[:-1]
    choices = Choices.of(counts[:, None], np.broadcast_to(s, batch_shape).ravel(), min_errors_from_0=0)
    fit = _fit(counts[:, None], choices, response, PAD)
    return MetaD(*(values.reshape(batch_shape + values.shape[1:])[()] for values in vars(fit).values()))


def _refuse_trials(first: np.ndarray, second: np.ndarray) -> None:
    """Other packages take a stimulus and a response for each trial, and such lists could pass for counts."""
    if first.ndim != 1 or second.ndim != 1:
        return
    codes = set(first.tolist())
    too_long = len(first) > 2 * MAX_POINTS and len(codes) <= 2
    usual_codes = len(first) >= 10 and codes | set(second.tolist()) in ({0, 1}, {1, 2}, {-1, 1})
    if too_long or usual_codes or first.dtype.kind in "bU":
        raise InputError(
            "These look like a stimulus and a response for each trial, and meta_d takes counts: for each stimulus, "
            "the number of trials with each response and rating. Count them first, or put the trials in a table "
            "and use analyse(read_dataset([path]))."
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
    counts = with_levels(counts)
    choices = Choices.of(counts, np.broadcast_to(s, len(counts)))
    fit = _fit(counts, choices, response, pad)
    unknown = ~usable_levels(counts).any(axis=1)
    for values in (fit.d_prime, fit.criterion, fit.meta_d, fit.m_ratio, fit.meta_d_interval, fit.m_ratio_interval):
        values[unknown] = np.nan
    return fit


def _fit(counts: np.ndarray, choices: Choices, response: int | None, pad: float) -> MetaD:
    """Fit counts[table, level, stimulus, response, rating]. Each result has the tables on its first axis."""
    sides = slice(None) if response is None else slice(response - 1, response)
    defined = np.isfinite(choices.reference)

    def fit(at: np.ndarray) -> np.ndarray:
        own = choices.take(at)
        found, gaps, best = maximise(own.ratings(counts[at], pad, sides), own.d_prime.clip(-LIMIT, LIMIT))
        nudged = own._replace(relative_criteria=own.relative_criteria + _NUDGE)
        step = newton(nudged.ratings(counts[at], pad, sides), found, gaps)
        return np.array([found, best.score, best.variance, (step.step_d - best.step_d) / _NUDGE])

    results = np.full((4, len(counts)), np.nan)
    if defined.any():
        at_once = CELLS_AT_ONCE // counts[0].size
        results[:, defined] = np.hstack(in_batches(fit, np.flatnonzero(defined), at_once))
    fitted, score, variance, drift = results

    # Meta-d' also moves with the two rates, which set its criterion.
    reference = choices.reference[:, None]
    by_rate = drift[:, None] * (-0.5 - _SIGN * choices.midpoint_criterion[:, None] / reference) / reference
    variance = variance + (by_rate**2 * choices.variance).sum(axis=1)
    covariance = (by_rate * _SIGN * choices.variance).sum(axis=1)
    d_prime = np.where(np.abs(choices.d_prime) > 1e-12, choices.d_prime, np.nan)
    limits = fitted[:, None] + _SIGN * Z_95 * np.sqrt(variance)[:, None]
    unit = choices.sd_ratio * np.sqrt(2 / (1 + choices.sd_ratio**2))
    return MetaD(
        d_prime=choices.d_prime * unit,
        criterion=choices.criterion * unit,
        meta_d=fitted * unit,
        m_ratio=fitted / d_prime,
        log_likelihood=score,
        meta_d_interval=limits * unit[:, None],
        m_ratio_interval=fieller(fitted, d_prime, variance, choices.variance.sum(axis=1), covariance),
        note=np.where(defined, "", "d' is 0, so meta-d' has no criterion").astype(object),
    )


def fieller(a: ArrayLike, b: ArrayLike, aa: ArrayLike, bb: ArrayLike, ab: ArrayLike, z: float = Z_95) -> np.ndarray:
    """The interval of a / b, with its ends on the last axis. It is unbounded if b may be 0.

    `aa` and `bb` are the variances of a and b, `ab` is their covariance, and `z` the interval's critical value.
    """
    lead = np.expand_dims(np.multiply(b, b) - z**2 * np.asarray(bb), -1)
    middle = np.expand_dims(np.multiply(a, b) - z**2 * np.asarray(ab), -1)
    last = np.expand_dims(np.multiply(a, a) - z**2 * np.asarray(aa), -1)
    half = np.sqrt((middle**2 - lead * last).clip(0))
    limits = (middle + _SIGN * half) / np.where(lead > 0, lead, np.nan)
    return np.where(lead <= 0, _SIGN * np.inf, limits)
