"""A strategy's variable on a standard scale, and its distribution in each cell of a design."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr

SCORES = np.linspace(-3.5, 3.5, 57)  # the bins of every distribution
_BIN = SCORES[1] - SCORES[0]


def normal_scores(values: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """Put a strategy's variable on a standard normal scale, so that only its order matters.

    Args:
        values: The values to convert, of any shape.
        usual: A sample of the variable over all trials, which sets the scale.
    """
    ordered = np.sort(usual, axis=None)
    quantiles = ordered[(ndtr(SCORES) * len(ordered)).astype(int)]
    return np.interp(values, quantiles, SCORES)


def standard_scores(values: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """Like `normal_scores`, but in the variable's SDs from its median. Noise then adds to the variable as it is."""
    scores = (values - np.median(usual)) / max(usual.std(), 1e-12)
    return scores.clip(SCORES[0], SCORES[-1])


def nearest_bin(scores: np.ndarray) -> np.ndarray:
    """Return the index in `SCORES` that is nearest to each score."""
    return np.rint((scores - SCORES[0]) / _BIN).astype(int)


def histograms(scores: np.ndarray, cell: np.ndarray, weights: ArrayLike, n_cells: int) -> np.ndarray:
    """Return each cell's weight at each score, [cell, bin]. A score is shared between its two nearest bins.

    Args:
        scores: One for each simulated trial.
        cell: The cell of each simulated trial, from 0.
        weights: One for each simulated trial, or one for all.
    """
    position = (scores - SCORES[0]) / _BIN
    lower_bin = position.astype(int).clip(0, len(SCORES) - 2)
    upper_share = position - lower_bin
    place = cell * len(SCORES) + lower_bin
    size = n_cells * len(SCORES)
    in_lower = np.bincount(place, (1 - upper_share) * weights, size)
    in_upper = np.bincount(place + 1, upper_share * weights, size)
    return (in_lower + in_upper).reshape(n_cells, -1).astype(np.float32)
