"""Type-1 and type-2 ROCs. Each runs from (0, 0) to (1, 1)."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from .association import outcome_counts, pair_weights
from .metad import rating_counts
from .type1 import normalised, usable_levels


class Roc(NamedTuple):
    false_alarms: np.ndarray
    hits: np.ndarray

    @property
    def area(self) -> np.ndarray:
        return np.asarray(np.trapezoid(self.hits, self.false_alarms))


def type1_roc(counts: np.ndarray) -> Roc:
    """For counts[..., stimulus, response, rating]. The second stimulus is the signal."""
    return Roc(*map(_rates, rating_counts(counts)))


def type2_roc(counts: np.ndarray) -> Roc:
    """For counts[..., stimulus, response, rating]. A correct response is the signal."""
    return Roc(*map(_rates, outcome_counts(counts)))


def mean_rocs(counts: np.ndarray) -> dict[int, Roc]:
    """By type, the mean of each point over the levels of counts[table, level, stimulus, response, rating].

    The levels are weighted as for the areas. There is a type 1 only with two choices.
    """
    weighted = {}
    if counts.shape[2] == 2:
        weighted[1] = (type1_roc(counts), trial_weights(counts))
    weighted[2] = (type2_roc(counts), pair_weights(counts))
    return {
        kind: Roc(level_mean(roc.false_alarms, weights), level_mean(roc.hits, weights))
        for kind, (roc, weights) in weighted.items()
    }


def trial_weights(counts: np.ndarray) -> np.ndarray:
    """Each level's trials, or 0 if it lacks one of the two stimuli: [table, level]."""
    return usable_levels(counts) * counts.sum(axis=(2, 3, 4))


def level_mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weighted mean of values[table, level, ...] over the levels that have one, or NaN if none has."""
    weights = weights.reshape(weights.shape + (1,) * (values.ndim - 2))
    known = np.isfinite(values) & (weights > 0)
    total = (weights * known).sum(axis=1)
    return (weights * np.where(known, values, 0)).sum(axis=1) / np.where(total > 0, total, np.nan)


def z_roc(counts: np.ndarray) -> Roc:
    """The inner points of each level's type-1 ROC as z scores, for counts[table, level, stimulus, response, rating].

    A level with an empty cell is padded by 1/(2K), divided by the number of levels.
    """
    n_levels = usable_levels(counts).sum(axis=1).clip(1).reshape(-1, 1, 1, 1, 1)
    sparse = (counts == 0).any(axis=(2, 3, 4), keepdims=True)
    padded = counts + sparse / (2 * counts.shape[-1] * n_levels)
    return Roc(*(ndtri(rates[..., 1:-1]) for rates in type1_roc(padded)))


def sd_ratio(counts: np.ndarray) -> np.ndarray:
    """The z-ROC's slope, as the ratio of the two z scores' spreads within levels. It estimates S1's SD over S2's."""
    z = z_roc(counts)
    shares = normalised(usable_levels(counts) * pair_weights(counts))
    return np.sqrt(np.vecdot(shares, z.hits.var(axis=-1)) / np.vecdot(shares, z.false_alarms.var(axis=-1)))


def _rates(counts: np.ndarray) -> np.ndarray:
    above = np.concatenate([np.zeros_like(counts[..., :1]), counts[..., ::-1].cumsum(axis=-1)], axis=-1)
    return above / np.where(above[..., -1:] > 0, above[..., -1:], np.nan)
