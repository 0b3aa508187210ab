"""Posteriors over the options, from one multivariate normal of the evidence for each stimulus."""

import numpy as np

from ...model import Bank

RIDGE = 1e-6  # added to each variance; without noise, summed softmax outputs hardly vary


class EvidenceMoments:
    """The moments of each stimulus's evidence at every point of a bank's grid.

    Args:
        bank: The network's runs on many images.
        task_images: The numbers of images to leave out, as the posteriors are to be used on them.

    Attributes:
        n_images: The number of images behind the moments.
    """

    def __init__(self, bank: Bank, task_images: np.ndarray) -> None:
        held_out = ~np.isin(bank.images, task_images)
        self.n_images = int(np.count_nonzero(held_out))
        first_moments = []
        second_moments = []
        for stimulus in range(1, bank.n_options + 1):
            evidence = bank.evidence[:, :, :, held_out & (bank.labels == stimulus)]
            # [noise, threshold, trial, option]
            evidence = evidence.reshape(*evidence.shape[:2], -1, bank.n_options).astype(float)
            first_moments.append(evidence.mean(axis=2))
            second_moments.append(evidence.mT @ evidence / evidence.shape[2])
        self._first = np.stack(first_moments)  # E[z], [stimulus, noise, threshold, option]
        self._second = np.stack(second_moments)  # E[z z'], with one more axis of options

    def log_posterior(self, evidence: np.ndarray, mixture: np.ndarray, shared_covariance: bool = False) -> np.ndarray:
        """Return log posteriors (options, n) under equal priors, up to a constant for each trial.

        Args:
            evidence: The evidence of n trials, (options, n).
            mixture: The share of trials at each [noise, threshold]. The normals are fitted to this mixture.
            shared_covariance: Gives all stimuli their mean covariance. The paper gives each its own.
        """
        means = np.einsum("nt,snti->si", mixture, self._first)
        second_moments = np.einsum("nt,sntij->sij", mixture, self._second)
        covariances = second_moments - means[:, :, None] * means[:, None]
        return normal_log_densities(evidence, means, covariances, shared_covariance)


def normal_log_densities(
    evidence: np.ndarray, means: np.ndarray, covariances: np.ndarray, shared_covariance: bool = False
) -> np.ndarray:
    """Return the log density of the evidence under each stimulus's normal, (stimuli, n), up to a constant.

    With covariance = L L', the log density of z is -|inverse(L) (z - mean)|^2 / 2 - sum of log(diagonal of L).

    Args:
        evidence: The evidence z of n trials, (options, n).
        means: [stimulus, option].
        covariances: [stimulus, option, option].
        shared_covariance: Gives all stimuli their mean covariance.
    """
    if shared_covariance:
        covariances = np.broadcast_to(covariances.mean(axis=0), covariances.shape)
    roots = np.linalg.cholesky(covariances + RIDGE * np.eye(len(evidence)))
    log_density = np.empty(evidence.shape, np.float32)
    for stimulus, (mean, root) in enumerate(zip(means, roots, strict=True)):
        deviations = evidence - mean[:, None].astype(np.float32)
        whitened = np.linalg.inv(root).astype(np.float32) @ deviations
        squared_distance = np.einsum("kn,kn->n", whitened, whitened)
        log_density[stimulus] = -squared_distance / 2 - float(np.log(root.diagonal()).sum())
    return log_density
