"""What the choices alone say at each level of difficulty, and where that puts the distributions behind the ratings."""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtri

from ..numerics.jets import density
from .type2 import Ratings

MIN_ERRORS_FROM_0 = 1.5  # a d' within this many standard errors of 0 is too unsteady to divide by
_SIGN = np.array([-1.0, 1.0])


def usable_levels(counts: np.ndarray) -> np.ndarray:
    """Which levels have a d', as they showed both stimuli, from counts[..., stimulus, response, rating]."""
    return np.all(counts.any(axis=(-2, -1)), axis=-1)


def normalised(weights: np.ndarray) -> np.ndarray:
    """Weights [table, level] that sum to 1. Where all are 0, the levels count alike."""
    weights = weights + 1e-100
    return weights / weights.sum(axis=1, keepdims=True)


def stimulus_means(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How far each stimulus's mean lies above the criterion, in its own SDs, and the variance of that estimate.

    The distance is z of the rate of "S2" responses, with half a trial added for each response. Its variance is
    rate (1 - rate) / (n φ(z)²) (Gourevitch & Galanter 1967).

    Args:
        counts: [..., stimulus, response, rating].

    Returns:
        Two arrays, [..., stimulus].
    """
    totals = counts.sum(axis=-1) + 0.5
    n_shown = totals.sum(axis=-1)
    rates = totals[..., 1] / n_shown
    z = ndtri(rates)
    return z, rates * (1 - rates) / (n_shown * density(z) ** 2)


class Choices(NamedTuple):
    """The first axis of each is the table. Distances are in SDs of S1's distribution."""

    d_prime: np.ndarray  # the mean over levels, weighted by their trials, as are the two criteria
    criterion: np.ndarray  # the usual index of bias
    midpoint_criterion: np.ndarray  # from midway between the means. With equal variances it is `criterion`
    variance: np.ndarray  # of the two stimuli's means, [table, stimulus]. Their sum is that of d'
    reference: np.ndarray  # d', or a stand-in where that is too near 0. NaN if there is neither
    relative_d: np.ndarray  # each level's d' over the reference, [table, level]
    relative_criteria: np.ndarray  # each level's criterion over the reference, [table, level]
    sd_ratio: np.ndarray  # S1's SD over S2's

    @classmethod
    def of(cls, counts: np.ndarray, sd_ratio: np.ndarray, min_errors_from_0: float = MIN_ERRORS_FROM_0) -> Self:
        """From counts[table, level, stimulus, response, rating], with half a trial added for each response."""
        usable = usable_levels(counts)
        z, z_variances = stimulus_means(counts)
        precision = np.column_stack([np.ones(len(counts)), sd_ratio])[:, None]
        means = z / precision  # from the criterion, [table, level, stimulus]
        variances = z_variances / precision**2
        level_d = means[..., 1] - means[..., 0]
        level_criteria = -means.mean(axis=-1)
        level_variance = variances.sum(axis=-1)

        shares = normalised(usable * counts.sum(axis=(2, 3, 4)))
        d_prime = np.vecdot(shares, level_d)
        floor = min_errors_from_0 * np.sqrt(np.vecdot(shares**2, level_variance))
        reference = np.where(np.abs(d_prime) < floor, floor, d_prime)
        reference = np.where(np.abs(reference) > 1e-12, reference, np.nan)
        information = usable / level_variance
        steady_d = _shrunk(level_d, information)
        relative_d = 1 + (steady_d - np.vecdot(shares, steady_d)[:, None]) / reference[:, None]

        # The M-ratio rests on the levels that are neither at chance nor at ceiling, so their d' sets its uncertainty.
        leverage = information * relative_d
        leverage /= np.vecdot(leverage, relative_d).clip(1e-100)[:, None]
        return cls(
            d_prime=d_prime,
            criterion=-np.vecdot(shares, z.sum(axis=-1)) / (1 + sd_ratio),
            midpoint_criterion=np.vecdot(shares, level_criteria),
            variance=(leverage[..., None] ** 2 * variances).sum(axis=1),
            reference=reference,
            relative_d=relative_d,
            relative_criteria=level_criteria / reference[:, None],
            sd_ratio=np.asarray(sd_ratio, float),
        )

    def take(self, at: np.ndarray) -> "Choices":
        return Choices(*(part[at] for part in self))

    def ratings(self, counts: np.ndarray, pad: float, sides: slice = slice(None)) -> Ratings:
        """The ratings of the same tables, ready for a fit of meta-d'.

        Args:
            counts: [table, level, stimulus, response, rating].
            pad: The number of trials that are spread over each table's cells. Its levels share them, as padding each
                level in full would pull the M-ratio down where they have few trials.
            sides: Which of the two responses to keep.
        """
        n_tables = len(counts)
        n_ratings = counts.shape[-1]
        usable = usable_levels(counts)
        n_cells = 4 * n_ratings * usable.sum(axis=1).clip(1)
        padded = counts.swapaxes(2, 3)[:, :, sides] + (pad / n_cells)[:, None, None, None, None]
        precision = np.column_stack([np.ones(n_tables), self.sd_ratio])
        means = _SIGN / 2 * self.relative_d[..., None] - self.relative_criteria[..., None]  # [table, level, stimulus]
        means *= precision[:, None] * usable[..., None]
        reach = _SIGN[sides, None] * means[:, :, None]
        return Ratings(
            padded.reshape(n_tables, -1, 2, n_ratings), reach.reshape(n_tables, -1, 2), precision[:, None, :, None]
        )


def _shrunk(d_primes: np.ndarray, information: np.ndarray) -> np.ndarray:
    """The levels' d' [table, level], without the share of their spread that sampling error explains.

    Meta-d' is in effect regressed on d', and noise in a regressor flattens the slope.
    """
    centre = np.vecdot(normalised(information), d_primes)[:, None]
    spread = np.vecdot(information, (d_primes - centre) ** 2)
    by_chance = np.count_nonzero(information, axis=1) - 1
    real_share = (1 - by_chance / spread.clip(1e-12)).clip(0, 1)
    return centre + real_share[:, None] * (d_primes - centre)
