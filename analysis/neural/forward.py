"""The signal detection forward model: how well Accuracy and Confidence could be read from a noisy Decision decoder."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

_EDGES = np.linspace(-10, 10, 2001)  # of the internal variable, in the paper's steps of 0.01
_FIDELITIES = np.linspace(0.9999, 0.001, 41)  # correlations of the decoder's output with it


class Ceilings(NamedTuple):
    alpha: np.ndarray  # the SD of the decoding noise; NaN where the decoder is at chance
    accuracy: np.ndarray
    confidence: np.ndarray


def d_prime(stimulus: np.ndarray, decision: np.ndarray) -> float:
    hit, false_alarm = ((decision[rows].sum() + 0.5) / (rows.sum() + 1) for rows in (stimulus, ~stimulus))
    return float(ndtri(hit) - ndtri(false_alarm))


def ceilings(d: float, share_high: float, decision_auc: np.ndarray) -> Ceilings:
    """The paper draws 1,000 samples a category. This integrates, so it has no sampling noise."""
    x = (_EDGES[1:] + _EDGES[:-1]) / 2
    # By symmetry one category will do, and x above 0 is then a correct choice.
    mass, sd = np.diff(ndtr(_EDGES - d / 2)), np.hypot(1, d / 2)
    both = (mass + mass[::-1]) / 2
    criteria = _EDGES[(_EDGES >= 0) & (_EDGES <= 5)]
    criterion = criteria[abs(ndtr(d / 2 - criteria) + ndtr(-d / 2 - criteria) - share_high).argmin()]
    classes = np.array([both * (x > 0), both * (x < 0), mass * (x > 0), mass * (x < 0)])
    classes = np.r_[classes, [mass * (abs(x) > criterion), mass * (abs(x) <= criterion)]] + 1e-300
    classes /= classes.sum(axis=1, keepdims=True)
    areas, outputs = [], sd * ndtri(np.linspace(0, 1, 101))
    for fidelity in _FIDELITIES:
        bins = classes @ np.diff(ndtr((outputs - fidelity * x[:, None]) / (sd * np.sqrt(1 - fidelity**2))))
        folded = bins[:, 50:] + bins[:, 49::-1]
        areas.append([_area(*bins[:2]), _area(*folded[2:4]), _area(*folded[4:])])
    decision, accuracy, confidence = np.array(areas)[::-1].T
    fidelity = np.interp(decision_auc, decision, _FIDELITIES[::-1])
    alpha = np.where(decision_auc > 0.5, sd * np.sqrt(1 / fidelity**2 - 1), np.nan)
    return Ceilings(alpha, np.interp(decision_auc, decision, accuracy), np.interp(decision_auc, decision, confidence))


def _area(positive: np.ndarray, negative: np.ndarray) -> float:
    return float(positive @ (negative.cumsum() - negative / 2))
