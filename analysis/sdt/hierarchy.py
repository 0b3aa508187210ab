"""A group's M-ratio, from a hierarchical model whose posterior is summed on a grid.

    a person's M-ratio ~ Normal(mean, sd)          their meta-d' = their M-ratio * their d'
    mean ~ Normal(PRIOR_MEAN, PRIOR_SD)            sd ~ half-Normal(PRIOR_SPREAD)

The M-ratio is normal over people, so that a group's can be 0 or below. HMeta-d (Fleming 2017) makes its log normal
instead. Also unlike there, each person's d' is uncertain, with a prior estimated from the group: treating a noisy d' as
exact pulls the M-ratio down.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr

from ...core.errors import InputError
from ...model.parallel import in_batches
from ..numerics.jets import density
from .checks import with_levels
from .type1 import Type1Fit, usable_levels
from .type2 import CELLS_AT_ONCE, fit_type2

PRIOR_MEAN = 0.5  # of the normal prior on the group's mean: halfway from blind ratings to ideal ones
PRIOR_SD = 1.0  # of that prior
PRIOR_SPREAD = 0.5  # the scale of the half-normal prior on the SD between people
PAD = 0.75  # trials, spread over each person's cells. More would pull small tables' M-ratio down, and less push it up
# The likelihood of meta-d' is computed at a few values, and interpolated to many.
_COARSE_META_D = np.array([-6, -3.5, -2, -1.1, -0.5, 0, 0.5, 1, 1.6, 2.3, 3.2, 4.5, 6.5, 10])
_FINE_META_D = np.linspace(-6, 10, 1601)
_M_RATIOS = np.linspace(-3, 5, 501)
_N_NODES = 32  # of the grid of means, and of SDs


@dataclass(frozen=True)
class GroupRatio:
    """A summary of the hierarchical model's posterior.

    Attributes:
        m_ratio: The median of the group's mean M-ratio.
        interval: Its central 95% interval.
        sd: The median of the SD between people.
        individual: Each person's mean M-ratio, [person].
    """

    m_ratio: float
    interval: tuple[float, float]
    sd: float
    individual: np.ndarray = field(repr=False)


class _GridPosterior(NamedTuple):
    means: np.ndarray
    sds: np.ndarray
    mass: np.ndarray  # [mean, sd], which sums to 1
    populations: np.ndarray  # the distribution of people's M-ratios at each node, [mean and sd, M-ratio]


def group_m_ratio(counts: ArrayLike) -> GroupRatio:
    """Fit the hierarchical model. People with few trials or no errors may stay in.

    Args:
        counts: [person, level, stimulus, response, rating] of two choices, or the same with no axis for the level.
            Each level has its own d' and criteria, and they share the person's M-ratio.

    Returns:
        The group's M-ratio with its interval, the SD between people, and each person's M-ratio.
    """
    counts = with_levels(counts, two_choices=True)
    if len(counts) < 2:
        raise InputError("A group's M-ratio needs two people or more. For one, use meta_d_within_levels.")
    likelihoods = np.ones((len(counts), len(_M_RATIOS)))
    usable = usable_levels(counts).any(axis=1)
    if usable.sum() > 1:
        likelihoods[usable] = _m_ratio_likelihoods(counts[usable])

    posterior = _posterior(likelihoods, means=np.linspace(-2.5, 3.5, _N_NODES), sds=np.linspace(0, 2, _N_NODES))
    for _ in range(2):  # each grid spans what the last one left plausible
        plausible = posterior.mass > 1e-6 * posterior.mass.max()
        means = _narrowed(posterior.means, plausible.any(axis=1))
        sds = _narrowed(posterior.sds, plausible.any(axis=0))
        posterior = _posterior(likelihoods, means, sds)
    median, low, high = _quantiles(posterior.means, posterior.mass.sum(axis=1), [0.5, 0.025, 0.975])
    [sd] = _quantiles(posterior.sds, posterior.mass.sum(axis=0), [0.5])
    return GroupRatio(median, (low, high), sd, _individual_means(likelihoods, posterior))


def _m_ratio_likelihoods(counts: np.ndarray) -> np.ndarray:
    """L(M-ratio) = ∫ L(meta-d' = M-ratio * d') p(d') dd', up to a constant for each person: [person, M-ratio]."""
    type1 = Type1Fit.of(counts, sd_ratio=np.ones(len(counts)))
    meta_d_likelihoods = _meta_d_likelihoods(counts, type1)
    d_means, d_variances = _d_prime_posteriors(type1.d_prime, type1.variance.sum(axis=1))
    z = np.linspace(-4, 4, 25)
    likelihoods = np.empty((len(counts), len(_M_RATIOS)))
    for person, likelihood in enumerate(meta_d_likelihoods):
        d_primes = d_means[person] + np.sqrt(d_variances[person]) * z
        meta_d = d_primes[:, None] * _M_RATIOS
        likelihoods[person] = density(z) @ np.interp(meta_d, _FINE_META_D, likelihood)
    return likelihoods.clip(1e-100)


def _meta_d_likelihoods(counts: np.ndarray, type1: Type1Fit) -> np.ndarray:
    """The likelihood of each meta-d' with the criteria at their best, scaled to a peak of 1: [person, meta-d']."""
    from scipy.interpolate import CubicSpline  # slow to import

    ratings = type1.type2_tables(counts, PAD)
    n_fits = len(counts) * len(_COARSE_META_D)
    person, node = np.divmod(np.arange(n_fits), len(_COARSE_META_D))

    def log_likelihoods(fits: np.ndarray) -> np.ndarray:
        fit = fit_type2(ratings.take(person[fits]), _COARSE_META_D[node[fits]], hold_meta_d=True)
        return fit.step.log_likelihood

    batches = in_batches(log_likelihoods, np.arange(n_fits), CELLS_AT_ONCE // counts[0].size)
    coarse = np.concatenate(batches).reshape(len(counts), -1)
    fine = CubicSpline(_COARSE_META_D, coarse, axis=1)(_FINE_META_D)
    return np.exp(fine - fine.max(axis=1, keepdims=True))


def _d_prime_posteriors(d_primes: np.ndarray, variances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The posterior mean and variance of each person's d', under a normal prior fitted to the group by moments."""
    observed_variance = d_primes.var(ddof=1)
    variance_between = max(observed_variance - variances.mean(), 0.01)
    reliability = variance_between / (variance_between + variances)
    means = reliability * d_primes + (1 - reliability) * d_primes.mean()
    from_group_mean = (1 - reliability) ** 2 * observed_variance / len(d_primes)
    return means, reliability * variances + from_group_mean


def _posterior(likelihoods: np.ndarray, means: np.ndarray, sds: np.ndarray) -> _GridPosterior:
    """p(mean, sd) ∝ prior * the product over people of Σ L(M-ratio) Normal(M-ratio | mean, sd)."""
    step = _M_RATIOS[1] - _M_RATIOS[0]
    edges = np.concatenate([[-np.inf], _M_RATIOS[:-1] + step / 2, [np.inf]])
    # A population narrower than the grid of M-ratios would jump from one node to the next.
    widened_sds = np.hypot(sds, step / 2)
    below_edges = ndtr((edges - means[:, None, None]) / widened_sds[:, None])
    populations = np.diff(below_edges).reshape(-1, len(_M_RATIOS))
    populations[populations < 1e-100] = 0  # products that underflow are very slow

    log_likelihood = np.log(_marginal_likelihoods(likelihoods, populations)).sum(axis=0).reshape(len(means), -1)
    log_prior = -(((means[:, None] - PRIOR_MEAN) / PRIOR_SD) ** 2) / 2 - (sds / PRIOR_SPREAD) ** 2 / 2
    log_posterior = log_likelihood + log_prior
    mass = np.exp(log_posterior - log_posterior.max())
    return _GridPosterior(means, sds, mass / mass.sum(), populations)


def _marginal_likelihoods(likelihoods: np.ndarray, populations: np.ndarray) -> np.ndarray:
    """Each person's likelihood of each population, [person, mean and sd]."""
    return (likelihoods @ populations.T).clip(1e-300)


def _individual_means(likelihoods: np.ndarray, posterior: _GridPosterior) -> np.ndarray:
    """Each person's posterior is their likelihood, times the population that everyone else's data suggest."""
    mass_from_others = posterior.mass.ravel() / _marginal_likelihoods(likelihoods, posterior.populations)
    own_posteriors = likelihoods * (mass_from_others @ posterior.populations)
    return own_posteriors @ _M_RATIOS / own_posteriors.sum(axis=1)


def _narrowed(grid: np.ndarray, keep: np.ndarray) -> np.ndarray:
    """A grid of as many nodes, which spans those to `keep` and one more on either side."""
    kept = np.flatnonzero(keep)
    first = max(kept[0] - 1, 0)
    last = min(kept[-1] + 1, len(grid) - 1)
    return np.linspace(grid[first], grid[last], len(grid))


def _quantiles(grid: np.ndarray, mass: np.ndarray, probabilities: list[float]) -> list[float]:
    return np.interp(probabilities, mass.cumsum() - mass / 2, grid).tolist()
