"""Signal detection for N choices: one unit normal channel for each, the shown one raised by d, and the highest chosen.

The options are alike, so all that matters of a response is its outcome: an error, or a correct choice.
"""

from functools import lru_cache

import numpy as np
from scipy.special import log_ndtr, ndtr, ndtri

from ..numerics.jets import log_density

N_POINTS = 4096  # quasi-random trials for each d and outcome
_HIGHEST = np.linspace(-7, 14, 2101)  # the values of the highest channel, over which we integrate


def by_outcome(counts: np.ndarray) -> np.ndarray:
    """Turn counts[..., stimulus, response, rating] into [..., error or correct, 1, rating]."""
    correct = counts.trace(axis1=-3, axis2=-2)
    errors = counts.sum(axis=(-3, -2)) - correct
    # With fractional counts, rounding can leave the errors just below 0.
    return np.stack([errors, correct], axis=-2)[..., None, :].clip(0)


def by_response(probabilities: np.ndarray, n_choices: int) -> np.ndarray:
    """Turn [..., error or correct, 1, rating] into [..., stimulus, response, rating], spreading the errors evenly."""
    error = probabilities[..., :1, :, :]
    correct = probabilities[..., 1:, :, :]
    is_correct = np.eye(n_choices, dtype=bool)[..., None]
    return np.where(is_correct, correct, error / (n_choices - 1))


def highest_channel_mass(d: np.ndarray, n_choices: int) -> np.ndarray:
    """Return the joint probability of each outcome and each value y of the highest channel, [outcome, d, y].

    The density is (N - 1) φ(y) Φ(y)^(N - 2) Φ(y - d) for an error, and φ(y - d) Φ(y)^(N - 1) for a correct choice.
    """
    above_shown_mean = _HIGHEST - d[:, None]
    log_other_below = log_ndtr(_HIGHEST)
    log_error = (
        np.log(n_choices - 1) + log_density(_HIGHEST) + (n_choices - 2) * log_other_below + log_ndtr(above_shown_mean)
    )
    log_correct = log_density(above_shown_mean) + (n_choices - 1) * log_other_below
    step = _HIGHEST[1] - _HIGHEST[0]
    return np.exp([log_error, log_correct]) * step


@lru_cache
def accuracy_curve(n_choices: int) -> tuple[np.ndarray, np.ndarray]:
    """Return a grid of d, and z(accuracy) at each, where accuracy = ∫ φ(y - d) Φ(y)^(N - 1) dy."""
    d = np.linspace(-4, 7, 551)
    _, correct = highest_channel_mass(d, n_choices)
    return d, ndtri(correct.sum(axis=1))


def d_prime(accuracy: np.ndarray, n_choices: int) -> np.ndarray:
    """Return the d at which an unbiased observer has each accuracy, in the same shape. It is NaN at 0 and at 1."""
    d, z_accuracy = accuracy_curve(n_choices)
    return np.interp(ndtri(accuracy), z_accuracy, d, left=np.nan, right=np.nan)


def sample_channels(d: np.ndarray, n_choices: int) -> np.ndarray:
    """Return quasi-random trials of each outcome at each d, [channel, outcome, d, trial]. The chosen channel is first.

    Each channel is drawn by inverting its distribution: first the highest, and then the others, given that they are
    below it.
    """
    from scipy.stats import qmc  # slow to import

    first_uniform, *other_uniforms = qmc.Sobol(n_choices, rng=0).random(N_POINTS).T
    samples = []
    for mass in highest_channel_mass(d, n_choices).reshape(-1, len(_HIGHEST)):
        cumulative = (mass.cumsum() - mass / 2) / mass.sum()
        samples.append(np.interp(first_uniform, cumulative, _HIGHEST))
    highest = np.reshape(samples, (2, len(d), N_POINTS))

    means = np.zeros((n_choices - 1, 2, len(d), 1))
    means[0, 0, :, 0] = d  # after an error, the shown channel is among the others
    others = [mean + ndtri(uniform * ndtr(highest - mean)) for mean, uniform in zip(means, other_uniforms, strict=True)]
    return np.array([highest, *others], np.float32)
