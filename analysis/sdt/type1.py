"""What the choices alone say at each level of difficulty, and where that puts the distributions behind the ratings."""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtri

from ..numerics.jets import density
from .model import SIGN
from .type2 import Type2Tables

MIN_ERRORS_FROM_0 = 1.5  # a d' within this many standard errors of 0 is too unsteady to divide by


def usable_levels(counts: np.ndarray) -> np.ndarray:
    """Return which levels showed every stimulus, and so have a d', from counts[..., stimulus, response, rating]."""
    return np.all(counts.any(axis=(-2, -1)), axis=-1)


def normalised(weights: np.ndarray) -> np.ndarray:
    """Return weights[table, level] scaled to sum to 1 in each table. Where all are 0, the levels count alike."""
    weights = weights + 1e-100
    return weights / weights.sum(axis=1, keepdims=True)


def stimulus_means(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Estimate how far each stimulus's mean lies above the criterion, in its own SDs, and the variance of that.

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


def in_rms_units(sd_ratio: np.ndarray) -> np.ndarray:
    """Return the factor s √(2 / (1 + s²)), which turns S1's SDs into the root mean square of both SDs, as in d_a."""
    return sd_ratio * np.sqrt(2 / (1 + sd_ratio**2))


class Type1Fit(NamedTuple):
    """Sensitivity and bias. The first axis of each is the table, and distances are in SDs of S1's distribution.

    With H and F for a level's hit and false-alarm rates, and s for the ratio of the SDs:

    Attributes:
        d_prime: z(H) / s - z(F). It is the mean over the levels, weighted by their trials, as are the two criteria.
        criterion: -(z(H) + z(F)) / (1 + s), the usual index of bias.
        midpoint_criterion: -(z(H) / s + z(F)) / 2, from midway between the means. With s = 1 it is `criterion`.
        variance: Of the two stimuli's means, [table, stimulus]. Their sum is that of d'.
        reference: d', or a stand-in where that is too near 0. NaN if there is neither.
        relative_d: Each level's d' over the reference, [table, level].
        relative_criteria: Each level's midpoint criterion over the reference, [table, level].
        sd_ratio: s, which is S1's SD over S2's.
    """

    d_prime: np.ndarray
    criterion: np.ndarray
    midpoint_criterion: np.ndarray
    variance: np.ndarray
    reference: np.ndarray
    relative_d: np.ndarray
    relative_criteria: np.ndarray
    sd_ratio: np.ndarray

    @classmethod
    def of(cls, counts: np.ndarray, sd_ratio: np.ndarray, min_errors_from_0: float = MIN_ERRORS_FROM_0) -> Self:
        """Estimate them, with half a trial added for each response.

        Args:
            counts: [table, level, stimulus, response, rating].
            sd_ratio: Each table's s.
            min_errors_from_0: Where d' is within this many standard errors of 0, that distance stands in for it.
        """
        usable = usable_levels(counts)
        z, z_variances = stimulus_means(counts)
        precision = _precisions(sd_ratio)[:, None]
        means = z / precision  # from the criterion, [table, level, stimulus]
        variances = z_variances / precision**2
        level_d = means[..., 1] - means[..., 0]
        level_criteria = -means.mean(axis=-1)
        level_variance = variances.sum(axis=-1)

        shares = normalised(usable * counts.sum(axis=(2, 3, 4)))
        d_prime = np.vecdot(shares, level_d)
        standard_error = np.sqrt(np.vecdot(shares**2, level_variance))
        floor = min_errors_from_0 * standard_error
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

    def take(self, tables: np.ndarray) -> "Type1Fit":
        """Return the estimates of the tables with these numbers."""
        return Type1Fit(*(part[tables] for part in self))

    def type2_tables(self, counts: np.ndarray, pad: float, responses: slice = slice(None)) -> Type2Tables:
        """Prepare the ratings of the same tables for a fit of meta-d'.

        A level's stimuli have the means ±meta-d' * relative d / 2, and its meta-criterion is meta-d' * its relative
        criterion. With one level that is meta-d' * c / d', as in Maniscalco and Lau (2012).

        Args:
            counts: [table, level, stimulus, response, rating].
            pad: The number of trials that are spread over each table's cells. Its levels share them, as padding each
                level in full would pull the M-ratio down where they have few trials.
            responses: Which of the two responses to keep.
        """
        n_tables = len(counts)
        n_ratings = counts.shape[-1]
        usable = usable_levels(counts)
        n_cells = 4 * n_ratings * usable.sum(axis=1).clip(1)
        by_response = counts.swapaxes(2, 3)[:, :, responses]
        padded = by_response + (pad / n_cells).reshape(-1, 1, 1, 1, 1)

        precision = _precisions(self.sd_ratio)
        means = SIGN / 2 * self.relative_d[..., None] - self.relative_criteria[..., None]  # [table, level, stimulus]
        means *= precision[:, None] * usable[..., None]
        mirrored_means = SIGN[responses, None] * means[:, :, None]  # [table, level, response, stimulus]
        return Type2Tables(
            counts=padded.reshape(n_tables, -1, 2, n_ratings),
            unit_means=mirrored_means.reshape(n_tables, -1, 2),
            precision=precision[:, None, :, None],
        )


def _precisions(sd_ratio: np.ndarray) -> np.ndarray:
    """1 / SD, [table, stimulus], where S1 has an SD of 1."""
    return np.column_stack([np.ones(len(sd_ratio)), sd_ratio])


def _shrunk(d_primes: np.ndarray, information: np.ndarray) -> np.ndarray:
    """The levels' d' [table, level], without the share of their spread that sampling error explains.

    Meta-d' is in effect regressed on d', and noise in a regressor flattens the slope.
    """
    centre = np.vecdot(normalised(information), d_primes)[:, None]
    chi_square = np.vecdot(information, (d_primes - centre) ** 2)
    expected_by_chance = np.count_nonzero(information, axis=1) - 1
    real_share = (1 - expected_by_chance / chi_square.clip(1e-12)).clip(0, 1)
    return centre + real_share[:, None] * (d_primes - centre)
