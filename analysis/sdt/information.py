"""Meta-I (Dayan 2023), in bits, for counts[table, stimulus, response, rating]."""

import numpy as np
from scipy.special import entr, ndtr, ndtri

from .n_choice import by_outcome

_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(160)


def meta_i(counts: np.ndarray) -> dict[str, np.ndarray]:
    """What the rating tells about accuracy."""
    p = by_outcome(counts)[:, :, 0] / counts.sum(axis=(1, 2, 3))[:, None, None]
    of_accuracy = _entropy(p.sum(axis=2))
    information = of_accuracy + _entropy(p.sum(axis=1)) - _entropy(p)
    return {"meta_i": information, "meta_i_r2": information / of_accuracy}


def ideal_meta_i(d_prime: np.ndarray, prior_entropy: np.ndarray | float = 1) -> np.ndarray:
    """Of an unbiased Gaussian observer with continuous confidence."""
    d = d_prime[:, None]
    uncertainty = np.logaddexp(0, -d * (_NODES + d / 2)) @ _WEIGHTS / _WEIGHTS.sum() / np.log(2)
    return 1 - uncertainty - prior_entropy + _binary_entropy(ndtr(np.abs(d_prime) / 2))


def joint_meta_i(counts: np.ndarray) -> dict[str, np.ndarray]:
    """statConfR's five: what response and rating tell about the stimulus, beyond what the accuracy implies."""
    p = counts.reshape(len(counts), 2, 2 * counts.shape[-1]) / counts.sum(axis=(1, 2, 3))[:, None, None]
    accuracy, prior_entropy = p.max(axis=1).sum(axis=1), _entropy(p.sum(axis=2))
    most = _binary_entropy(accuracy)
    information = most - _entropy(p) + _entropy(p.sum(axis=1))
    given = counts.sum(axis=(1, 3))
    right = counts.sum(axis=3).diagonal(axis1=1, axis2=2).clip(0.5, given - 0.5)
    return {
        "joint_meta_i": information,
        "joint_meta_i_r1": information / ideal_meta_i(ndtri(right / given).sum(axis=1), prior_entropy),
        "joint_meta_i_r1_acc": information / ideal_meta_i(2 * ndtri(accuracy), prior_entropy),
        "joint_meta_i_r2": information / most,
        "rmi": information / (most - 2 * (1 - accuracy)),
    }


def _entropy(p: np.ndarray) -> np.ndarray:
    return entr(p).sum(axis=tuple(range(1, p.ndim))) / np.log(2)


def _binary_entropy(p: np.ndarray) -> np.ndarray:
    return _entropy(np.column_stack([p, 1 - p]))
