"""How ratings go with accuracy, for counts[table, level, stimulus, response, rating].

A correct trial is compared only with errors of its own level of difficulty. Across levels, anyone who is surer of easy
trials would seem to know when they are right.
"""

import numpy as np

from .channels import by_outcome
from .type1 import normalised


def outcome_counts(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The errors and the correct trials, each [..., rating]."""
    outcomes = by_outcome(counts)[..., 0, :]
    return outcomes[..., 0, :], outcomes[..., 1, :]


def pair_weights(counts: np.ndarray) -> np.ndarray:
    """Each level's correct trials times its errors, over its trials (van Elteren's weights): [table, level].

    This is about the precision of a comparison between the two, and is 0 at ceiling.
    """
    errors, correct = outcome_counts(counts)
    n_errors = errors.sum(axis=-1)
    n_correct = correct.sum(axis=-1)
    return n_errors * n_correct / (n_errors + n_correct).clip(1e-100)


def association(counts: np.ndarray) -> dict[str, np.ndarray]:
    """AUC2, gamma, phi and the difference in mean rating, for each table. An undefined one is NaN."""
    errors, correct = outcome_counts(counts)
    weights = pair_weights(counts)
    shares = normalised(weights)
    error_shares = _shares(errors)
    correct_shares = _shares(correct)
    ratings = np.arange(counts.shape[-1])
    order = np.sign(ratings[:, None] - ratings)
    # Of the pairs of a correct trial and an error: those in the right order less the reversed, and those not tied.
    lead = np.vecdot(shares, np.vecdot(correct_shares @ order, error_shares))
    untied = np.vecdot(shares, np.vecdot(correct_shares @ np.abs(order), error_shares))
    difference = np.vecdot(shares, (correct_shares - error_shares) @ ratings)
    level_means = _shares(errors + correct) @ ratings
    squares = ((errors + correct) * (ratings - level_means[..., None]) ** 2).sum(axis=(1, 2))
    comparable = weights.sum(axis=1) > 0
    with np.errstate(divide="ignore", invalid="ignore"):
        found = {
            "auc2": (1 + lead) / 2,
            "gamma": lead / untied,
            "phi": difference * np.sqrt(weights.sum(axis=1) / squares),
            "delta_conf": difference,
        }
    return {name: np.where(comparable, values, np.nan) for name, values in found.items()}


def rank_z(counts: np.ndarray) -> np.ndarray:
    """The z score of a rank-sum test, within levels, that correct trials are rated above errors. 0 if there is none."""
    errors, correct = outcome_counts(counts)
    rated = errors + correct
    n = rated.sum(axis=-1, keepdims=True)
    centred_ranks = (rated.cumsum(axis=-1) - rated / 2) / n.clip(1) - 0.5
    total = (correct * centred_ranks).sum(axis=(1, 2))
    spread = (rated * centred_ranks**2).sum(axis=-1) / (n[..., 0] - 1).clip(1)
    variance = np.vecdot(pair_weights(counts), spread)
    return np.where(variance > 1e-12, total / np.sqrt(variance.clip(1e-12)), 0)


def _shares(counts: np.ndarray) -> np.ndarray:
    return counts / counts.sum(axis=-1, keepdims=True).clip(1e-100)
