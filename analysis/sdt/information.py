"""Meta-I (Dayan 2023), in bits, for counts[table, level, stimulus, response, rating].

Each is the information within levels of difficulty: a mean over the levels, weighted by their trials. H is the entropy
of a variable, and h(p) that of a coin with the probability p.
"""

import numpy as np
from scipy.special import entr, ndtr, ndtri

from .channels import by_outcome
from .rocs import level_mean, trial_weights

_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(160)  # for means over a standard normal


def meta_i(counts: np.ndarray) -> dict[str, np.ndarray]:
    """Compute what the rating tells about accuracy.

    Returns:
        For each table, meta_i = H(accuracy) + H(rating) - H(accuracy, rating), and meta_i_r2 = meta_i / H(accuracy).
    """
    outcomes = by_outcome(counts)[..., 0, :]  # [table, level, outcome, rating]
    n_trials = outcomes.sum(axis=(2, 3))
    joint = outcomes / n_trials[..., None, None]
    accuracy_entropy = _entropy(joint.sum(axis=3))
    rating_entropy = _entropy(joint.sum(axis=2))
    joint_entropy = _entropy(joint).sum(axis=-1)
    information = level_mean(accuracy_entropy + rating_entropy - joint_entropy, n_trials) - _bias_of_levels(outcomes)
    return {"meta_i": information, "meta_i_r2": information / level_mean(accuracy_entropy, n_trials)}


def ideal_meta_i(d_prime: np.ndarray, stimulus_entropy: np.ndarray | float = 1) -> np.ndarray:
    """Return the meta-I of an unbiased Gaussian observer with continuous confidence, for d' of any shape.

    The evidence x carries J = 1 - ∫ φ(x - d'/2) log₂(1 + exp(-d' x)) dx bits about the stimulus. The choice alone
    carries H(stimulus) - h(accuracy), and meta-I is the difference.
    """
    d = d_prime[..., None]
    evidence = _NODES + d / 2
    uncertainty_left = np.logaddexp(0, -d * evidence) @ _WEIGHTS / _WEIGHTS.sum() / np.log(2)
    accuracy = ndtr(np.abs(d_prime) / 2)
    return 1 - uncertainty_left - stimulus_entropy + _binary_entropy(accuracy)


def joint_meta_i(counts: np.ndarray) -> dict[str, np.ndarray]:
    """Compute statConfR's five measures of what response and rating tell about the stimulus, beyond the accuracy.

    A report is a response with its rating, and A is the accuracy of the best guess of the stimulus from the report.

        joint_meta_i = h(A) - H(stimulus | report)
        joint_meta_i_r1 = that / the ideal meta-I at d = z(P(S1 | "S1")) + z(P(S2 | "S2"))
        joint_meta_i_r1_acc = that / the ideal meta-I at d = 2 z(A)
        joint_meta_i_r2 = that / h(A)
        rmi = that / (h(A) - 2 (1 - A)), the most that any observer with this accuracy can have

    Returns:
        Each of those by name, [table].
    """
    weights = trial_weights(counts)
    reports = counts.reshape(*counts.shape[:3], 2 * counts.shape[-1])  # [table, level, stimulus, report]
    joint = reports / reports.sum(axis=(2, 3), keepdims=True)
    best_accuracy = joint.max(axis=2).sum(axis=-1).clip(None, 1)
    accuracy_entropy = _binary_entropy(best_accuracy)
    stimulus_entropy = _entropy(joint.sum(axis=3))
    report_entropy = _entropy(joint.sum(axis=2))
    joint_entropy = _entropy(joint).sum(axis=-1)
    information = level_mean(accuracy_entropy - joint_entropy + report_entropy, weights)

    n_given = counts.sum(axis=(2, 4))  # [table, level, response]
    n_right = counts.sum(axis=4).diagonal(axis1=2, axis2=3).clip(0.5, n_given - 0.5)
    d_from_responses = ndtri(n_right / n_given).sum(axis=-1)
    ideal_by_accuracy = ideal_meta_i(2 * ndtri(best_accuracy), stimulus_entropy)
    denominators = {
        "joint_meta_i_r1": ideal_meta_i(d_from_responses, stimulus_entropy),
        # At ceiling, an ideal observer's ratings have nothing left to tell.
        "joint_meta_i_r1_acc": np.where(best_accuracy < 1 - 1e-12, ideal_by_accuracy, 0),
        "joint_meta_i_r2": accuracy_entropy,
        "rmi": accuracy_entropy - 2 * (1 - best_accuracy),
    }
    ratios = {name: information / level_mean(denominator, weights) for name, denominator in denominators.items()}
    return {"joint_meta_i": information} | ratios


def _bias_of_levels(outcomes: np.ndarray) -> np.ndarray:
    """How much more information chance gives to outcomes[table, level, outcome, rating] than to one table of them.

    By Miller and Madow's formula, each degree of freedom adds 1 / (2 n ln 2) bits.
    """
    apart = _degrees_of_freedom(outcomes).sum(axis=1)
    pooled = _degrees_of_freedom(outcomes.sum(axis=1))
    n_trials = outcomes.sum(axis=(1, 2, 3))
    return (apart - pooled).clip(0) / (2 * n_trials * np.log(2))


def _degrees_of_freedom(outcomes: np.ndarray) -> np.ndarray:
    """(rows - 1) * (columns - 1) of outcomes[..., outcome, rating], counting only those that have trials."""
    n_outcomes = outcomes.any(axis=-1).sum(axis=-1)
    n_ratings = outcomes.any(axis=-2).sum(axis=-1)
    return (n_outcomes - 1).clip(0) * (n_ratings - 1).clip(0)


def _entropy(p: np.ndarray) -> np.ndarray:
    """-Σ p log₂ p over the last axis."""
    return entr(p).sum(axis=-1) / np.log(2)


def _binary_entropy(p: np.ndarray) -> np.ndarray:
    return _entropy(np.stack([p, 1 - p], axis=-1))
