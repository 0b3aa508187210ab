"""The confidence strategies of Shekhar et al. 2025.

Each takes a `Readout` of n trials and returns their confidence variable, (n,). Below, z is the evidence, p the
posterior probability and r the chosen option.

Criteria depend only on the order of trials, so a rule may return any increasing function of the paper's
variable. Probabilities round to 1.0 and would tie, so the rules that use them return log odds.
"""

import numpy as np

from .readout import Readout
from .registry import strategy

_LARGEST_EXPONENT = 600  # exp() overflows at about 709


@strategy("Top2Diff", needs="evidence")
def top_two_difference(readout: Readout) -> np.ndarray:
    """z_r - max of the other z, in SDs over the trials."""
    return readout.in_sds(readout.evidence.chosen - readout.evidence.rival)


@strategy("PE", needs="evidence")
def positive_evidence(readout: Readout) -> np.ndarray:
    """z_r, in SDs over the trials."""
    return readout.in_sds(readout.evidence.chosen)


@strategy("Softmax", needs="evidence")
def softmax(readout: Readout) -> np.ndarray:
    """The log odds of exp(z_r) / sum of exp(z)."""
    return readout.evidence.log_odds


@strategy("BCH", "ProbAvgRes", needs="log_posterior")
def posterior_of_choice(readout: Readout) -> np.ndarray:
    """The log odds of p_r. ProbAvgRes is p_r - (1 - p_r) / (options - 1), which rises with p_r."""
    return readout.log_posterior.log_odds


@strategy("ProbTop2Diff", needs="log_posterior")
def top_two_posteriors(readout: Readout) -> np.ndarray:
    """log((1 + d) / (1 - d)), where d = p_r - max of the other p.

    In units of the rival's probability, let `chosen` be p_r and `others` the sum of the other p. Then
    d = (chosen - 1) / (chosen + others), and (1 + d) / (1 - d) = (2 chosen + others - 1) / (others + 1).
    """
    posterior = readout.log_posterior
    chosen, log_held_back = _exp_without_overflow(posterior.chosen - posterior.rival)
    others = posterior.shares.sum(axis=0)
    return np.log((2 * chosen + (others - 1)) / (others + 1)) + log_held_back


@strategy("Entropy", needs="log_posterior")
def negative_entropy(readout: Readout) -> np.ndarray:
    """-log H, where H = -sum of p log p is the posterior's entropy.

    H is the entropy of "the chosen option or not", plus (1 - p_r) times the entropy among the others. With
    odds = p_r / (1 - p_r), that is (odds log(1 + 1/odds) + log(1 + odds) + entropy among the others) / (1 + odds).
    """
    posterior = readout.log_posterior
    others = posterior.shares.sum(axis=0)
    log_shares = posterior.others - posterior.rival
    entropy_among_others = np.log(others) - np.einsum("kn,kn->n", posterior.shares, log_shares) / others
    odds, log_held_back = _exp_without_overflow(posterior.log_odds)
    entropy = (odds * np.log1p(1 / odds) + np.log1p(odds) + entropy_among_others) / (1 + odds)
    return log_held_back - np.log(entropy)


def _exp_without_overflow(log_odds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the odds, held short of overflow, and the log of the factor by which they were held back."""
    odds = np.exp(log_odds.astype(np.float64).clip(-_LARGEST_EXPONENT, _LARGEST_EXPONENT))
    log_held_back = (log_odds - _LARGEST_EXPONENT).clip(0)
    return odds, log_held_back
