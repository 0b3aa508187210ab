"""Random-effects model selection (Stephan et al. 2009; Rigoux et al. 2014): people may follow different models.

The models' frequencies in the population have a flat Dirichlet prior. Their posterior is approximated by a Dirichlet
with the parameters `alpha`, one for each model.
"""

import numpy as np
from scipy.special import digamma, entr, gammainc, gammaincinv, gammaln, logsumexp, softmax

_MAX_ROUNDS = 10_000
_QUANTILES = (np.arange(2000) + 0.5) / 2000  # over which the exceedance probabilities are integrated


def random_effects(log_evidence: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Estimate how common each model is in the population.

    Args:
        log_evidence: The log of each model's evidence, such as -BIC / 2, [person, model].

    Returns:
        Each model's expected frequency, and its protected exceedance probability. That is the probability that it is
        the commonest, allowing that all the models may be equally common. Both are [model].
    """
    n_models = log_evidence.shape[1]
    log_evidence = log_evidence - log_evidence.max(axis=1, keepdims=True)
    alpha, membership = _posterior(log_evidence)
    p_all_equal = _omnibus_risk(log_evidence, alpha, membership)
    protected = (1 - p_all_equal) * _exceedance(alpha) + p_all_equal / n_models
    return alpha / alpha.sum(), protected


def _posterior(log_evidence: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return `alpha`, and the probability that each person follows each model, by updating each from the other."""
    n_people, n_models = log_evidence.shape
    alpha = np.ones(n_models)
    membership = softmax(log_evidence, axis=1)
    for _ in range(_MAX_ROUNDS):
        earlier_alpha = alpha
        alpha = 1 + membership.sum(axis=0)
        membership = softmax(log_evidence + digamma(alpha), axis=1)
        if np.abs(alpha - earlier_alpha).max() < 1e-7 * n_people:
            break
    return alpha, membership


def _exceedance(alpha: np.ndarray) -> np.ndarray:
    """The probability that each share of a Dirichlet is the largest.

    The shares are independent gamma variables, scaled to add up to 1. So this is the mean, over the quantiles of one
    model's variable, of the probability that all the others lie below it.
    """
    values = gammaincinv(alpha[:, None], _QUANTILES)  # [model, quantile]
    p_below = gammainc(alpha[:, None, None], values)  # [other model, model, quantile]
    p_below[np.diag_indices(len(alpha))] = 1  # a model need not beat itself
    exceedance = p_below.prod(axis=0).mean(axis=1)
    return exceedance / exceedance.sum()


def _omnibus_risk(log_evidence: np.ndarray, alpha: np.ndarray, membership: np.ndarray) -> float:
    """The posterior probability that all the models are equally common, from even odds."""
    n_models = len(alpha)
    log_evidence_if_equal = (logsumexp(log_evidence, axis=1) - np.log(n_models)).sum()
    # If frequencies differ, it is the variational bound: the expected log evidence, plus the entropy of the
    # memberships, plus the log of the posterior Dirichlet's normaliser over the prior's.
    expected_and_entropy = (membership * log_evidence + entr(membership)).sum()
    normalisers = gammaln(alpha).sum() - gammaln(alpha.sum()) + gammaln(n_models)
    return float(softmax([log_evidence_if_equal, expected_and_entropy + normalisers])[0])
