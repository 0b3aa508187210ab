"""Posteriors over the digits, from one multivariate normal of the evidence for each digit."""

import numpy as np

from ...model import Bank
from ...stimuli import DIGITS, task_digits

RIDGE = 1e-6  # added to each variance; without noise, summed softmax outputs hardly vary


class EvidenceMoments:
    """Each digit's evidence moments at every point of a bank's grid, leaving out the task's images."""

    def __init__(self, bank: Bank, task_images: np.ndarray) -> None:
        labels = np.where(np.isin(bank.images, task_images), 0, task_digits(bank.images).labels)
        self.n_images = int(np.count_nonzero(labels))
        shape = (*bank.evidence.shape[:2], -1, len(DIGITS))
        by_digit = (bank.evidence[:, :, :, labels == digit].reshape(shape).astype(float) for digit in DIGITS)
        moments = [(z.mean(axis=2), z.swapaxes(2, 3) @ z / z.shape[-2]) for z in by_digit]
        self._first, self._second = map(np.stack, zip(*moments, strict=True))

    def log_posterior(self, evidence: np.ndarray, mixture: np.ndarray, shared_covariance: bool = False) -> np.ndarray:
        """Log posteriors under equal priors, up to a constant for each trial.

        Args:
            evidence: (8, n).
            mixture: The share of trials at each [noise, threshold]. The normals are fitted to this mixture.
            shared_covariance: Gives all digits their mean covariance. The paper gives each its own.
        """
        means = np.einsum("nt,dnti->di", mixture, self._first)
        covariances = np.einsum("nt,dntij->dij", mixture, self._second) - means[:, :, None] * means[:, None]
        return normal_log_densities(evidence, means, covariances, shared_covariance)


def normal_log_densities(
    evidence: np.ndarray, means: np.ndarray, covariances: np.ndarray, shared_covariance: bool = False
) -> np.ndarray:
    """Of evidence (options, n) under each option's multivariate normal, up to a constant."""
    if shared_covariance:
        covariances = np.broadcast_to(covariances.mean(axis=0), covariances.shape)
    roots = np.linalg.cholesky(covariances + RIDGE * np.eye(len(evidence)))
    log_density = np.empty(evidence.shape, np.float32)
    for row, mean, root in zip(log_density, means, roots, strict=True):
        white = np.linalg.inv(root).astype(np.float32) @ (evidence - mean[:, None].astype(np.float32))
        row[:] = -np.einsum("kn,kn->n", white, white) / 2 - float(np.log(root.diagonal()).sum())
    return log_density
