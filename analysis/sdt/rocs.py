"""Receiver operating characteristics (ROCs): the hit rate against the false-alarm rate, as a criterion is relaxed.

Type 1 tells the stimuli apart by response and rating. Type 2 tells correct trials from errors by the rating.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from .association import outcome_counts, pair_weights
from .metad import rating_counts
from .type1 import normalised, usable_levels


class Roc(NamedTuple):
    """The rates at each criterion, each [..., point], from (0, 0) to (1, 1). They are NaN where there is no trial."""

    false_alarms: np.ndarray
    hits: np.ndarray

    @property
    def area(self) -> np.ndarray:
        """The area under the curve, by the trapezoid rule, [...]."""
        return np.asarray(np.trapezoid(self.hits, self.false_alarms))


def type1_roc(counts: np.ndarray) -> Roc:
    """Return the ROC of 2K + 1 points for counts[..., stimulus, response, rating]. S2 is the signal."""
    of_s1, of_s2 = rating_counts(np.asarray(counts))
    return Roc(false_alarms=_cumulative_rates(of_s1), hits=_cumulative_rates(of_s2))


def type2_roc(counts: np.ndarray) -> Roc:
    """Return the ROC of K + 1 points for counts[..., stimulus, response, rating]. A correct response is the signal."""
    errors, correct = outcome_counts(np.asarray(counts))
    return Roc(false_alarms=_cumulative_rates(errors), hits=_cumulative_rates(correct))


def mean_rocs(counts: np.ndarray) -> dict[int, Roc]:
    """Average each point over the levels of counts[table, level, stimulus, response, rating], with the areas' weights.

    Returns:
        By type, the ROC with rates [table, point]. There is a type 1 only with two choices.
    """
    rocs = {}
    if counts.shape[2] == 2:
        rocs[1] = _mean_roc(type1_roc(counts), trial_weights(counts))
    rocs[2] = _mean_roc(type2_roc(counts), pair_weights(counts))
    return rocs


def trial_weights(counts: np.ndarray) -> np.ndarray:
    """Return each level's number of trials, or 0 if it lacks one of the two stimuli: [table, level]."""
    return usable_levels(counts) * counts.sum(axis=(2, 3, 4))


def level_mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Average values[table, level, ...] by weights[table, level], over the levels that have a finite value.

    Returns:
        [table, ...], which is NaN where no level has one.
    """
    weights = np.expand_dims(weights, tuple(range(2, values.ndim)))
    known = np.isfinite(values) & (weights > 0)
    total_weight = (weights * known).sum(axis=1)
    weighted_sum = (weights * np.where(known, values, 0)).sum(axis=1)
    return weighted_sum / np.where(total_weight > 0, total_weight, np.nan)


def z_roc(counts: np.ndarray) -> Roc:
    """Return the inner points of each level's type-1 ROC as z scores, [table, level, 2K - 1].

    A level with an empty cell is padded by 1/(2K), divided by the number of levels.
    """
    n_levels = usable_levels(counts).sum(axis=1).clip(1).reshape(-1, 1, 1, 1, 1)
    has_empty_cell = (counts == 0).any(axis=(2, 3, 4), keepdims=True)
    padding = np.where(has_empty_cell, 1 / (2 * counts.shape[-1] * n_levels), 0)
    roc = type1_roc(counts + padding)
    return Roc(false_alarms=ndtri(roc.false_alarms[..., 1:-1]), hits=ndtri(roc.hits[..., 1:-1]))


def sd_ratio(counts: np.ndarray) -> np.ndarray:
    """Estimate S1's SD over S2's for each table, as the z-ROC's slope: SD of z(H) / SD of z(F), within levels."""
    z = z_roc(counts)
    shares = normalised(usable_levels(counts) * pair_weights(counts))
    hit_variance = np.vecdot(shares, z.hits.var(axis=-1))
    false_alarm_variance = np.vecdot(shares, z.false_alarms.var(axis=-1))
    return np.sqrt(hit_variance / false_alarm_variance)


def _mean_roc(roc: Roc, weights: np.ndarray) -> Roc:
    return Roc(false_alarms=level_mean(roc.false_alarms, weights), hits=level_mean(roc.hits, weights))


def _cumulative_rates(counts: np.ndarray) -> np.ndarray:
    """The share of trials in the last 0, 1, 2... cells of counts[..., cell]."""
    none = np.zeros_like(counts[..., :1])
    cumulative = np.concatenate([none, counts[..., ::-1].cumsum(axis=-1)], axis=-1)
    n_trials = cumulative[..., -1:]
    return cumulative / np.where(n_trials > 0, n_trials, np.nan)
