"""Random-effects model selection (Stephan et al. 2009; Rigoux et al. 2014): people may follow different models."""

import numpy as np
from scipy.special import digamma, entr, gammainc, gammaincinv, gammaln, logsumexp, softmax

_QUANTILES = (np.arange(2000) + 0.5) / 2000


def random_effects(log_evidence: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each model's expected frequency, and the protected probability that it is the commonest, from [person, model]."""
    n_models = log_evidence.shape[1]
    evidence, alpha = log_evidence - log_evidence.max(axis=1, keepdims=True), np.ones(n_models)
    belongs = softmax(evidence, axis=1)
    for _ in range(10_000):
        earlier, alpha = alpha, 1 + belongs.sum(axis=0)
        belongs = softmax(evidence + digamma(alpha), axis=1)
        if np.abs(alpha - earlier).max() < 1e-7 * len(evidence):
            break
    # A Dirichlet's shares are independent gammas, scaled.
    below = gammainc(alpha[:, None, None], gammaincinv(alpha[:, None], _QUANTILES))
    below[np.diag_indices(n_models)] = 1
    exceedance = below.prod(axis=0).mean(axis=1)
    varied = (
        (belongs * evidence + entr(belongs)).sum() + gammaln(alpha).sum() - gammaln(alpha.sum()) + gammaln(n_models)
    )
    equal = (logsumexp(evidence, axis=1) - np.log(n_models)).sum()
    risk = softmax([equal, varied])[0]  # that all models are equally common
    return alpha / alpha.sum(), (1 - risk) * exceedance / exceedance.sum() + risk / n_models
