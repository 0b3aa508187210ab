"""Type-1 and type-2 ROCs, for counts[..., stimulus, response, rating]. Each runs from (0, 0) to (1, 1)."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from .metad import rating_counts
from .n_choice import by_outcome


class Roc(NamedTuple):
    false_alarms: np.ndarray
    hits: np.ndarray

    @property
    def area(self) -> np.ndarray:
        return np.asarray(np.trapezoid(self.hits, self.false_alarms))


def type1_roc(counts: np.ndarray) -> Roc:
    """The second stimulus is the signal."""
    return Roc(*map(_rates, rating_counts(counts)))


def type2_roc(counts: np.ndarray) -> Roc:
    """A correct response is the signal."""
    return Roc(*map(_rates, np.moveaxis(by_outcome(counts)[..., 0, :], -2, 0)))


def z_roc(counts: np.ndarray) -> Roc:
    """The type-1 ROC's inner points as z scores. A table with an empty cell is padded by 1/(2K)."""
    padded = counts + (counts == 0).any(axis=(-3, -2, -1), keepdims=True) / (2 * counts.shape[-1])
    return Roc(*(ndtri(rates[..., 1:-1]) for rates in type1_roc(padded)))


def sd_ratio(counts: np.ndarray) -> np.ndarray:
    """The z-ROC's slope, as the ratio of the two z scores' spreads. It estimates S1's SD over S2's."""
    z = z_roc(counts)
    return z.hits.std(axis=-1) / z.false_alarms.std(axis=-1)


def _rates(counts: np.ndarray) -> np.ndarray:
    above = np.concatenate([np.zeros_like(counts[..., :1]), counts[..., ::-1].cumsum(axis=-1)], axis=-1)
    return above / np.where(above[..., -1:] > 0, above[..., -1:], np.nan)
