"""How ratings go with accuracy, for counts[table, level, stimulus, response, rating].

A correct trial is compared only with errors of its own level of difficulty. Across levels, anyone who is surer of easy
trials would seem to know when they are right.
"""

import numpy as np

from .channels import by_outcome
from .type1 import normalised


def outcome_counts(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the errors and the correct trials, each [..., rating], of counts[..., stimulus, response, rating]."""
    outcomes = by_outcome(counts)[..., 0, :]
    return outcomes[..., 0, :], outcomes[..., 1, :]


def pair_weights(counts: np.ndarray) -> np.ndarray:
    """Return van Elteren's weights, errors * correct trials / all trials, for each [table, level].

    This is about the precision of a comparison between the two, and is 0 at ceiling.
    """
    errors, correct = outcome_counts(counts)
    n_errors = errors.sum(axis=-1)
    n_correct = correct.sum(axis=-1)
    return n_errors * n_correct / (n_errors + n_correct).clip(1e-100)


def association(counts: np.ndarray) -> dict[str, np.ndarray]:
    """Compute the four measures of association between rating and accuracy.

    Take the pairs of a correct trial and an error of one level. Let U be the share in which the correct trial has the
    higher rating, and V the share in which the error has. Levels are averaged with their `pair_weights`, w.

        auc2 = (1 + U - V) / 2, the area under the type-2 ROC
        gamma = (U - V) / (U + V), Goodman and Kruskal's
        delta_conf = the mean rating of correct trials - that of errors
        phi = delta_conf * √(Σ w / the ratings' sum of squares within levels), which is Pearson's r with accuracy

    Returns:
        Each of those by name, [table]. An undefined one is NaN.
    """
    errors, correct = outcome_counts(counts)
    weights = pair_weights(counts)
    level_shares = normalised(weights)
    error_shares = _shares(errors)
    correct_shares = _shares(correct)
    ratings = np.arange(counts.shape[-1])

    order = np.sign(ratings[:, None] - ratings)  # [the correct trial's rating, the error's]
    u_minus_v = np.vecdot(level_shares, np.vecdot(correct_shares @ order, error_shares))
    u_plus_v = np.vecdot(level_shares, np.vecdot(correct_shares @ np.abs(order), error_shares))
    delta_conf = np.vecdot(level_shares, (correct_shares - error_shares) @ ratings)

    all_trials = errors + correct
    level_means = _shares(all_trials) @ ratings
    sum_of_squares = (all_trials * (ratings - level_means[..., None]) ** 2).sum(axis=(1, 2))
    total_weight = weights.sum(axis=1)
    with np.errstate(divide="ignore", invalid="ignore"):
        found = {
            "auc2": (1 + u_minus_v) / 2,
            "gamma": u_minus_v / u_plus_v,
            "phi": delta_conf * np.sqrt(total_weight / sum_of_squares),
            "delta_conf": delta_conf,
        }
    return {name: np.where(total_weight > 0, values, np.nan) for name, values in found.items()}


def rank_z(counts: np.ndarray) -> np.ndarray:
    """Test, by van Elteren's rank sums within levels, whether correct trials are rated above errors.

    A trial's score is its mid-rank within its level, divided by the level's trials, minus 1/2. The statistic is the sum
    of the correct trials' scores, whose variance by chance is Σ pair weight * the variance of the level's scores.

    Returns:
        The z score, [table], or 0 where there can be no test.
    """
    errors, correct = outcome_counts(counts)
    all_trials = errors + correct
    n_trials = all_trials.sum(axis=-1)
    mid_ranks = all_trials.cumsum(axis=-1) - all_trials / 2
    scores = mid_ranks / n_trials.clip(1)[..., None] - 0.5
    statistic = (correct * scores).sum(axis=(1, 2))
    score_variance = (all_trials * scores**2).sum(axis=-1) / (n_trials - 1).clip(1)
    variance = np.vecdot(pair_weights(counts), score_variance)
    return np.where(variance > 1e-12, statistic / np.sqrt(variance.clip(1e-12)), 0)


def _shares(counts: np.ndarray) -> np.ndarray:
    return counts / counts.sum(axis=-1, keepdims=True).clip(1e-100)
