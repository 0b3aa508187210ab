"""A group's M-ratio, from a hierarchical model whose posterior is summed on a grid.

The M-ratio is normal over people, so that a group's can be 0 or below. HMeta-d (Fleming 2017) makes its log normal
instead. Also unlike there, each person's d' is uncertain, with a prior estimated from the group: treating a noisy d' as
exact pulls the M-ratio down.
"""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import ndtr

from ...core.errors import InputError
from ...model.parallel import in_batches
from ..numerics.jets import density
from .metad import with_levels
from .type1 import Choices, usable_levels
from .type2 import CELLS_AT_ONCE, maximise

PRIOR_MEAN = 0.5  # of the normal prior on the group's mean: halfway from blind ratings to ideal ones
PRIOR_SD = 1.0  # of that prior
PRIOR_SPREAD = 0.5  # the scale of the half-normal prior on the SD between people
PAD = 0.75  # trials, spread over each person's cells. More would pull small tables' M-ratio down, and less push it up
_META_D = np.array([-6, -3.5, -2, -1.1, -0.5, 0, 0.5, 1, 1.6, 2.3, 3.2, 4.5, 6.5, 10])
_FINE = np.linspace(-6, 10, 1601)
_M_RATIOS = np.linspace(-3, 5, 501)
_N_NODES = 32


@dataclass(frozen=True)
class GroupRatio:
    m_ratio: float  # the posterior median of the group's mean
    interval: tuple[float, float]  # 95%
    sd: float  # between people
    individual: np.ndarray = field(repr=False)  # each person's posterior mean


def group_m_ratio(counts: np.ndarray) -> GroupRatio:
    """Fit the hierarchical model. People with few trials or no errors may stay in.

    Args:
        counts: [person, level, stimulus, response, rating] of two choices, or the same with no axis for the level.
            Each level has its own d' and criteria, and they share the person's M-ratio.
    """
    counts = with_levels(counts)
    if counts.ndim != 5 or counts.shape[2:4] != (2, 2) or len(counts) < 2 or not (counts >= 0).all():
        raise InputError("Give counts[person, stimulus, response, rating] of two choices, for two people or more.")
    likelihood = np.ones((len(counts), len(_M_RATIOS)))
    usable = usable_levels(counts).any(axis=1)
    if usable.sum() > 1:
        likelihood[usable] = _likelihoods(counts[usable])

    means = np.linspace(-2.5, 3.5, _N_NODES)
    sds = np.linspace(0, 2, _N_NODES)
    posterior, prior = _posterior(likelihood, means, sds)
    for _ in range(2):  # each grid spans what the last one left plausible
        plausible = posterior > 1e-6 * posterior.max()
        means = _narrowed(means, plausible.any(axis=1))
        sds = _narrowed(sds, plausible.any(axis=0))
        posterior, prior = _posterior(likelihood, means, sds)
    median, low, high = _quantiles(means, posterior.sum(axis=1), [0.5, 0.025, 0.975])
    [sd] = _quantiles(sds, posterior.sum(axis=0), [0.5])
    evidence = (likelihood @ prior.T).clip(1e-300)
    each = likelihood * ((posterior.ravel() / evidence) @ prior)
    return GroupRatio(median, (low, high), sd, each @ _M_RATIOS / each.sum(axis=1))


def _likelihoods(counts: np.ndarray) -> np.ndarray:
    """Each person's likelihood of each M-ratio, up to a constant, from counts[person, level, ...]."""
    from scipy.interpolate import CubicSpline  # slow to import

    choices = Choices.of(counts, np.ones(len(counts)))
    ratings = choices.ratings(counts, PAD)
    person, node = np.divmod(np.arange(len(counts) * len(_META_D)), len(_META_D))
    scores = in_batches(
        lambda at: maximise(ratings.take(person[at]), _META_D[node[at]], hold=True)[2].score,
        np.arange(len(person)),
        CELLS_AT_ONCE // counts[0].size,
    )
    profile = CubicSpline(_META_D, np.concatenate(scores).reshape(len(counts), -1), axis=1)(_FINE)
    of_meta_d = np.exp(profile - profile.max(axis=1, keepdims=True))

    d_primes, variances = _shrunk(choices.d_prime, choices.variance.sum(axis=1))
    z = np.linspace(-4, 4, 25)
    of_m_ratio = np.empty((len(counts), len(_M_RATIOS)))
    for row, curve, mean, sd in zip(of_m_ratio, of_meta_d, d_primes, np.sqrt(variances), strict=True):
        row[:] = density(z) @ np.interp((mean + sd * z)[:, None] * _M_RATIOS, _FINE, curve)
    return of_m_ratio.clip(1e-100)


def _shrunk(d: np.ndarray, variance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each d's posterior mean and variance, under a normal prior fitted by moments."""
    between = max(d.var(ddof=1) - variance.mean(), 0.01)
    own = between / (between + variance)
    return own * d + (1 - own) * d.mean(), own * variance + (1 - own) ** 2 * d.var(ddof=1) / len(d)


def _posterior(likelihood: np.ndarray, means: np.ndarray, sds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Over [mean, SD], and for each of those the distribution of M-ratios."""
    step = _M_RATIOS[1] - _M_RATIOS[0]
    edges = np.r_[-np.inf, _M_RATIOS[:-1] + step / 2, np.inf]
    below = ndtr((edges - means[:, None, None]) / np.hypot(sds, step / 2)[:, None])
    prior = np.diff(below).reshape(-1, len(_M_RATIOS))
    prior[prior < 1e-100] = 0  # products that underflow are very slow
    log = np.log((likelihood @ prior.T).clip(1e-300)).sum(axis=0).reshape(len(means), -1)
    log -= ((means[:, None] - PRIOR_MEAN) / PRIOR_SD) ** 2 / 2 + (sds / PRIOR_SPREAD) ** 2 / 2
    posterior = np.exp(log - log.max())
    return posterior / posterior.sum(), prior


def _narrowed(grid: np.ndarray, keep: np.ndarray) -> np.ndarray:
    first, last = np.flatnonzero(keep)[[0, -1]]
    return np.linspace(grid[max(first - 1, 0)], grid[min(last + 1, len(grid) - 1)], len(grid))


def _quantiles(grid: np.ndarray, mass: np.ndarray, levels: list[float]) -> list[float]:
    return np.interp(levels, mass.cumsum() - mass / 2, grid).tolist()
