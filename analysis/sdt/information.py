"""Meta-I (Dayan 2023), in bits, for counts[table, level, stimulus, response, rating].

Each is the information within levels of difficulty: a mean over the levels, weighted by their trials.
"""

import numpy as np
from scipy.special import entr, ndtr, ndtri

from .channels import by_outcome
from .rocs import level_mean, trial_weights

_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(160)


def meta_i(counts: np.ndarray) -> dict[str, np.ndarray]:
    """What the rating tells about accuracy, and that over the entropy of accuracy."""
    outcomes = by_outcome(counts)[..., 0, :]
    n_trials = outcomes.sum(axis=(2, 3))
    p = outcomes / n_trials[..., None, None]
    of_accuracy = _entropy(p.sum(axis=3))
    by_level = of_accuracy + _entropy(p.sum(axis=2)) - _entropy(p).sum(axis=-1)
    information = level_mean(by_level, n_trials) - _bias_of_levels(outcomes)
    return {"meta_i": information, "meta_i_r2": information / level_mean(of_accuracy, n_trials)}


def ideal_meta_i(d_prime: np.ndarray, prior_entropy: np.ndarray | float = 1) -> np.ndarray:
    """Of an unbiased Gaussian observer with continuous confidence, for d' of any shape."""
    d = d_prime[..., None]
    uncertainty = np.logaddexp(0, -d * (_NODES + d / 2)) @ _WEIGHTS / _WEIGHTS.sum() / np.log(2)
    return 1 - uncertainty - prior_entropy + _binary_entropy(ndtr(np.abs(d_prime) / 2))


def joint_meta_i(counts: np.ndarray) -> dict[str, np.ndarray]:
    """statConfR's five: what response and rating tell about the stimulus, beyond what the accuracy implies."""
    weights = trial_weights(counts)
    reports = counts.reshape(*counts.shape[:3], 2 * counts.shape[-1])  # [table, level, stimulus, response and rating]
    p = reports / reports.sum(axis=(2, 3), keepdims=True)
    accuracy = p.max(axis=2).sum(axis=-1).clip(None, 1)
    prior_entropy = _entropy(p.sum(axis=3))
    most = _binary_entropy(accuracy)
    information = level_mean(most - _entropy(p).sum(axis=-1) + _entropy(p.sum(axis=2)), weights)
    given = counts.sum(axis=(2, 4))
    right = counts.sum(axis=4).diagonal(axis1=2, axis2=3).clip(0.5, given - 0.5)
    # At ceiling, an ideal observer's ratings have nothing left to tell.
    ideal_by_accuracy = np.where(accuracy < 1 - 1e-12, ideal_meta_i(2 * ndtri(accuracy), prior_entropy), 0)
    yardsticks = {
        "joint_meta_i_r1": ideal_meta_i(ndtri(right / given).sum(axis=-1), prior_entropy),
        "joint_meta_i_r1_acc": ideal_by_accuracy,
        "joint_meta_i_r2": most,
        "rmi": most - 2 * (1 - accuracy),
    }
    ratios = {name: information / level_mean(yardstick, weights) for name, yardstick in yardsticks.items()}
    return {"joint_meta_i": information} | ratios


def _bias_of_levels(outcomes: np.ndarray) -> np.ndarray:
    """How much more information chance gives to outcomes[table, level, outcome, rating] than to one table of them.

    By Miller and Madow's formula, each degree of freedom adds 1 / (2 n ln 2) bits.
    """

    def degrees_of_freedom(tables: np.ndarray) -> np.ndarray:
        n_outcomes = tables.any(axis=-1).sum(axis=-1)
        n_ratings = tables.any(axis=-2).sum(axis=-1)
        return (n_outcomes - 1).clip(0) * (n_ratings - 1).clip(0)

    extra = degrees_of_freedom(outcomes).sum(axis=1) - degrees_of_freedom(outcomes.sum(axis=1))
    return extra.clip(0) / (2 * outcomes.sum(axis=(1, 2, 3)) * np.log(2))


def _entropy(p: np.ndarray) -> np.ndarray:
    """Over the last axis."""
    return entr(p).sum(axis=-1) / np.log(2)


def _binary_entropy(p: np.ndarray) -> np.ndarray:
    return _entropy(np.stack([p, 1 - p], axis=-1))
