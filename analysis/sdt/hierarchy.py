"""A group's M-ratio, from a hierarchical model whose posterior is summed on a grid.

As in HMeta-d (Fleming 2017), log M-ratio is normal over people. Unlike there, each person's d' is uncertain too, with a
prior estimated from the group: treating a noisy d' as exact pulls the M-ratio down.
"""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import ndtr

from ...model.parallel import in_batches
from ...trials import InputError
from .jets import density
from .metad import z_rates
from .type2 import CELLS_AT_ONCE, Ratings, maximise

PRIOR_SD = 1.0  # of the normal prior on the mean of log M-ratio, and of the half-normal one on its SD
PAD = 0.5  # trials, spread over each table. The usual two would pull a small table's M-ratio down
_META_D = np.array([0, 0.3, 0.6, 0.9, 1.2, 1.6, 2, 2.5, 3, 3.6, 4.4, 5.5, 7, 10])
_FINE = np.linspace(0, 10, 1001)
_LOG_M = np.linspace(-5, 2.5, 501)
_N_NODES = 48


@dataclass(frozen=True)
class GroupRatio:
    m_ratio: float  # the posterior median of the group's median
    interval: tuple[float, float]  # 95%
    log_sd: float  # between people, of log M-ratio
    individual: np.ndarray = field(repr=False)  # each person's posterior geometric mean
    log_m: np.ndarray = field(repr=False)  # 1,000 evenly spaced quantiles of the posterior

    within_levels: bool

    def over(self, other: "GroupRatio") -> tuple[float, float, float, float]:
        """This M-ratio over an independent one's, its 95% interval, and the probability that it is above 1."""
        difference = self.log_m[:, None] - other.log_m
        return *np.exp(np.quantile(difference, [0.5, 0.025, 0.975])).tolist(), float((difference > 0).mean())


def group_m_ratio(counts: np.ndarray) -> GroupRatio:
    """For counts[person, stimulus, response, rating] of two choices. People with few trials or no errors may stay in.

    With an axis of difficulty after the first, each level has its own d' and criteria, and they share the M-ratio.
    """
    counts = np.asarray(counts, float)
    if counts.ndim not in (4, 5) or counts.shape[-3:-1] != (2, 2) or len(counts) < 2 or not (counts >= 0).all():
        raise InputError("Give counts[person, stimulus, response, rating] of two choices, for two people or more.")
    within = counts.ndim == 5 and counts.shape[1] > 1
    likelihood = np.ones((len(counts), len(_LOG_M)))
    for level in counts.swapaxes(0, 1) if counts.ndim == 5 else [counts]:
        if (shown := np.all(level.any(axis=(2, 3)), axis=1)).sum() > 1:
            likelihood[shown] *= _likelihoods(level[shown].swapaxes(1, 2)).clip(1e-100)
            likelihood /= likelihood.max(axis=1, keepdims=True)
    means, sds = np.linspace(-4, 2, _N_NODES), np.linspace(0, 2.5, _N_NODES)
    posterior, prior = _posterior(likelihood, means, sds)
    for _ in range(2):  # each grid spans what the last one left plausible
        plausible = posterior > 1e-6 * posterior.max()
        means, sds = _narrowed(means, plausible.any(axis=1)), _narrowed(sds, plausible.any(axis=0))
        posterior, prior = _posterior(likelihood, means, sds)
    log_m = _quantiles(means, posterior.sum(axis=1), (np.arange(1000) + 0.5) / 1000)
    median, low, high = np.exp(_quantiles(means, posterior.sum(axis=1), np.array([0.5, 0.025, 0.975]))).tolist()
    log_sd = _quantiles(sds, posterior.sum(axis=0), np.array([0.5])).item()
    each = likelihood * ((posterior.ravel() / (likelihood @ prior.T).clip(1e-300)) @ prior)
    return GroupRatio(median, (low, high), log_sd, np.exp(each @ _LOG_M / each.sum(axis=1)), log_m, within)


def _likelihoods(counts: np.ndarray) -> np.ndarray:
    """Each person's likelihood of log M-ratio, up to a constant, from counts[person, response, stimulus, rating]."""
    from scipy.interpolate import CubicSpline  # slow to import

    z, variance = z_rates(counts.sum(axis=-1) + 0.5)
    d, error = _shrunk(z[:, 1] - z[:, 0], variance.sum(axis=1))
    everyone = Ratings.of(counts + PAD / counts[0].size, -z.mean(axis=1) / d.clip(0.2), np.ones((len(d), 2)))
    person, node = np.divmod(np.arange(len(d) * len(_META_D)), len(_META_D))
    scores = in_batches(
        lambda at: maximise(everyone.take(person[at]), _META_D[node[at]], hold=True)[2].score,
        np.arange(len(person)),
        CELLS_AT_ONCE // counts[0].size,
    )
    profile = CubicSpline(_META_D, np.concatenate(scores).reshape(len(d), -1), axis=1)(_FINE)
    of_meta_d = np.exp(profile - profile.max(axis=1, keepdims=True))
    spread = np.linspace(-4, 4, 33)
    of_log_m = np.empty((len(d), len(_LOG_M)))
    for row, curve, mean, sd in zip(of_log_m, of_meta_d, d, np.sqrt(error), strict=True):
        row[:] = np.interp(np.exp(_LOG_M)[:, None] * (mean + sd * spread), _FINE, curve) @ density(spread)
    return of_log_m


def _shrunk(d: np.ndarray, variance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each d's posterior mean and variance, under a normal prior fitted by moments."""
    between = max(d.var(ddof=1) - variance.mean(), 0.01)
    own = between / (between + variance)
    return own * d + (1 - own) * d.mean(), own * variance + (1 - own) ** 2 * d.var(ddof=1) / len(d)


def _posterior(likelihood: np.ndarray, means: np.ndarray, sds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Over [mean, SD], and for each of those the distribution of log M-ratio."""
    step = _LOG_M[1] - _LOG_M[0]
    edges = np.r_[-np.inf, _LOG_M[:-1] + step / 2, np.inf]
    prior = np.diff(ndtr((edges - means[:, None, None]) / np.hypot(sds, step / 2)[:, None])).reshape(-1, len(_LOG_M))
    log = np.log((likelihood @ prior.T).clip(1e-300)).sum(axis=0).reshape(len(means), -1)
    log -= (means[:, None] ** 2 + sds**2) / (2 * PRIOR_SD**2)
    posterior = np.exp(log - log.max())
    return posterior / posterior.sum(), prior


def _narrowed(grid: np.ndarray, keep: np.ndarray) -> np.ndarray:
    first, last = np.flatnonzero(keep)[[0, -1]]
    return np.linspace(grid[max(first - 1, 0)], grid[min(last + 1, len(grid) - 1)], len(grid))


def _quantiles(grid: np.ndarray, mass: np.ndarray, levels: np.ndarray) -> np.ndarray:
    return np.interp(levels, mass.cumsum() - mass / 2, grid)
