"""The signal detection forward model: how well Accuracy and Confidence could be read from a noisy Decision decoder.

The observer's internal variable x is normal, with a mean of -d'/2 or d'/2 and an SD of 1. The choice is its sign, and
confidence is high if |x| exceeds a criterion. The decoder's output is x plus normal noise with an SD of alpha. Its sign
predicts the decision, and its size predicts accuracy and confidence. The paper draws 1,000 samples for each category.
This file integrates instead, so it has no sampling noise.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

_EDGES = np.linspace(-10, 10, 2001)  # of the bins of x, in the paper's steps of 0.01
_CENTRES = (_EDGES[1:] + _EDGES[:-1]) / 2
_CORRELATIONS = np.linspace(0.001, 0.9999, 41)  # of the decoder's output with x, at which the AUCs are computed
_N_OUTPUT_BINS = 100


class Ceilings(NamedTuple):
    """The model's values at each time.

    Attributes:
        alpha: The SD of the decoding noise, in units of the internal noise. It is NaN where the decoder is at chance.
        accuracy: The AUC with which the size of such a decoder's output would predict accuracy.
        confidence: The same for high confidence.
    """

    alpha: np.ndarray
    accuracy: np.ndarray
    confidence: np.ndarray


def d_prime(stimulus: np.ndarray, decision: np.ndarray) -> float:
    """Return d' = z(hit rate) - z(false alarm rate), with half a trial added to each cell.

    Args:
        stimulus: True where the first category was shown, [trial].
        decision: True where it was chosen, [trial].
    """
    hit_rate = (decision[stimulus].sum() + 0.5) / (stimulus.sum() + 1)
    false_alarm_rate = (decision[~stimulus].sum() + 0.5) / ((~stimulus).sum() + 1)
    return float(ndtri(hit_rate) - ndtri(false_alarm_rate))


def ceilings(sensitivity: float, share_high: float, decision_auc: np.ndarray) -> Ceilings:
    """Find the decoding noise that explains the Decision decoder's AUC, and what it allows for the other two.

    Args:
        sensitivity: The participant's d'.
        share_high: The share of their trials with high confidence.
        decision_auc: The Decision decoder's AUC at each time.
    """
    distributions = _distributions_of_x(sensitivity, share_high)
    sd = np.hypot(1, sensitivity / 2)  # of x, over both categories
    curves = np.array([_areas(distributions, sd, correlation) for correlation in _CORRELATIONS])
    decision, accuracy, confidence = curves.T

    # The output's correlation with x is r = sd / sqrt(sd^2 + alpha^2), which is solved for alpha here.
    correlation = np.interp(decision_auc, decision, _CORRELATIONS)
    alpha = np.where(decision_auc > 0.5, sd * np.sqrt(1 / correlation**2 - 1), np.nan)
    return Ceilings(alpha, np.interp(decision_auc, decision, accuracy), np.interp(decision_auc, decision, confidence))


def _distributions_of_x(sensitivity: float, share_high: float) -> np.ndarray:
    """P(bin of x | kind of trial), [kind, bin]. The kinds: each choice, correct, error, high and low confidence."""
    mean = sensitivity / 2
    # By symmetry one category will do for accuracy and confidence, and x above 0 is then a correct choice.
    one_category = np.diff(ndtr(_EDGES - mean))
    both_categories = (one_category + one_category[::-1]) / 2

    criteria = _EDGES[(_EDGES >= 0) & (_EDGES <= 5)]
    shares_beyond = ndtr(mean - criteria) + ndtr(-mean - criteria)
    criterion = criteria[abs(shares_beyond - share_high).argmin()]
    confident = abs(_CENTRES) > criterion

    masses = np.array(
        [
            np.where(_CENTRES > 0, both_categories, 0),
            np.where(_CENTRES < 0, both_categories, 0),
            np.where(_CENTRES > 0, one_category, 0),
            np.where(_CENTRES < 0, one_category, 0),
            np.where(confident, one_category, 0),
            np.where(confident, 0, one_category),
        ]
    )
    masses += 1e-300  # a kind that never occurs must not be divided by 0
    return masses / masses.sum(axis=1, keepdims=True)


def _areas(distributions: np.ndarray, sd: float, correlation: float) -> tuple[float, float, float]:
    """The AUCs for decision, accuracy and confidence, of an output that has this correlation r with x.

    The output is scaled to have the SD of x. Given x, it is then normal with a mean of r x and an SD of
    sd * sqrt(1 - r^2).
    """
    output_edges = sd * ndtri(np.linspace(0, 1, _N_OUTPUT_BINS + 1))
    z = (output_edges - correlation * _CENTRES[:, None]) / (sd * np.sqrt(1 - correlation**2))
    outputs = distributions @ np.diff(ndtr(z))  # [kind of trial, bin of the output]
    middle = _N_OUTPUT_BINS // 2
    sizes = outputs[:, middle:] + outputs[:, middle - 1 :: -1]  # the same for the output's absolute value
    first_choice, second_choice = outputs[:2]
    correct, error, high, low = sizes[2:]
    return _binned_auc(first_choice, second_choice), _binned_auc(correct, error), _binned_auc(high, low)


def _binned_auc(positive: np.ndarray, negative: np.ndarray) -> float:
    """P(positive > negative) + P(tie) / 2, from two distributions over the same rising bins."""
    return float(positive @ (negative.cumsum() - negative / 2))
