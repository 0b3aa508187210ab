"""Signal detection for N choices: one unit normal channel for each, the shown one raised by d, and the highest chosen.

A confidence rule turns the channels into a variable, which is rated after normal noise is added. The options are alike,
so a table is [level, error or correct, 1, rating]. The variable's distribution is tabulated once, over a grid of d.
"""

from functools import lru_cache

import numpy as np
from scipy.special import log_ndtr, ndtr, ndtri

from ..numerics.jets import Jet, chain, density, log_density
from ..strategies import STRATEGIES, Options, Readout
from .model import Extra, Frame, Model
from .tails import Tails

RULES = ("Top2Diff", "PE", "Softmax", "BCH", "Entropy")
POSTERIOR_RULES = ("BCH", "Entropy")  # these depend on the d that the observer expects
MAX_D = 6.5
N_POINTS = 4096  # for each d and outcome
_D_STEP = 1 / 6
_D = np.arange(-1, round(MAX_D / _D_STEP) + 2) * _D_STEP
_REFERENCE = int(np.abs(_D - 2).argmin())  # the variable is in its SDs from its mean at this d
_BIN = 0.05
_BINS = np.arange(-100, 180) * _BIN
_TOP = np.linspace(-7, 14, 2101)


def _top_density(d: np.ndarray, n_choices: int) -> np.ndarray:
    """Of the highest channel, jointly with an error and with a correct choice: [outcome, d, value]."""
    shown, below = _TOP - d[:, None], log_ndtr(_TOP)
    error = np.log(n_choices - 1) + log_density(_TOP) + (n_choices - 2) * below + log_ndtr(shown)
    return np.exp([error, log_density(shown) + (n_choices - 1) * below]) * (_TOP[1] - _TOP[0])


@lru_cache
def _accuracy_curve(n_choices: int) -> tuple[np.ndarray, np.ndarray]:
    d = np.linspace(-4, 7, 551)
    return d, ndtri(_top_density(d, n_choices)[1].sum(axis=1))


def d_prime(accuracy: np.ndarray, n_choices: int) -> np.ndarray:
    """The d at which an unbiased observer has this accuracy. NaN at 0 and 1."""
    d, z = _accuracy_curve(n_choices)
    return np.interp(ndtri(accuracy), z, d, left=np.nan, right=np.nan)


def expected_d(d: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """The mean d over levels, rounded so that people can share a table."""
    return np.average(d, -1, weights).clip(0.3, 5).round(1)


@lru_cache(2)
def _channels(n_choices: int) -> np.ndarray:
    """Quasi-random trials given their outcome, [channel, outcome, d, point]. The chosen channel is the first."""
    from scipy.stats import qmc  # slow to import

    first, *rest = qmc.Sobol(n_choices, rng=0).random(N_POINTS).T
    mass = _top_density(_D, n_choices).reshape(-1, len(_TOP))
    top = np.array([np.interp(first, (row.cumsum() - row / 2) / row.sum(), _TOP) for row in mass])
    top = top.reshape(2, len(_D), -1)
    means = np.zeros((len(rest), 2, len(_D), 1))
    means[0, 0, :, 0] = _D  # after an error, the shown channel is among the others
    others = [mean + ndtri(u * ndtr(top - mean)) for mean, u in zip(means, rest, strict=True)]
    return np.array([top, *others], np.float32)


def _histograms(rule: str, n_choices: int, expected: float) -> np.ndarray:
    """The rule's variable, [d, outcome, bin]. Each point is shared between its two nearest bins."""
    top, *others = _channels(n_choices).reshape(n_choices, -1)
    evidence = Options(top, np.array(others))
    posterior = Options(expected * evidence.chosen, expected * evidence.others)
    values = STRATEGIES[rule](Readout(evidence, posterior, np.ones(len(top)))).reshape(2, len(_D), -1).astype(float)
    usual, shares = values[:, _REFERENCE], _top_density(_D[[_REFERENCE]], n_choices).sum(axis=(1, 2))
    mean = shares @ usual.mean(axis=1)
    sd = np.sqrt(shares @ ((usual - mean) ** 2).mean(axis=1))
    place, part = np.divmod(((values - mean) / sd - _BINS[0]).clip(0, np.ptp(_BINS) - 1e-9) / _BIN, 1)
    place = (place + len(_BINS) * np.arange(2 * len(_D)).reshape(2, -1, 1)).astype(int).ravel()
    size = 2 * len(_D) * len(_BINS)
    counts = np.bincount(place, 1 - part.ravel(), size) + np.bincount(place + 1, part.ravel(), size)
    return counts.reshape(2, len(_D), -1).swapaxes(0, 1) / N_POINTS


@lru_cache(256)
def n_choice_model(rule: str, n_choices: int, expected: float) -> Model:
    from scipy.interpolate import BSpline, CubicSpline  # slow to import

    # Histograms as a B-spline's coefficients are blended, and so stay positive.
    knots = np.arange(-2, len(_D) + 2) * _D_STEP + _D[0]
    histograms = BSpline(knots, _histograms(rule, n_choices, expected), 3)
    probit = CubicSpline(*_accuracy_curve(n_choices))
    outcome = np.array([-1.0, 1.0]).reshape(1, 2, 1, 1, 1)

    def tails(t: Jet, d: Jet, _: Jet, sigma: Jet) -> Tails:
        chosen = (d.through(*(probit(d.value, order) for order in range(3))) * outcome).ndtr()
        t = t * (1 + sigma * sigma) ** 0.5
        s = sigma.value.reshape(-1, 1, 1)
        x = (_BINS - t.value[0, 0, 0].T[..., None]) / s  # [table, criterion, bin]
        at = density(x) / s
        kernels = np.stack(
            [ndtr(x), ndtr(-x), -at, -at * x, -at * x / s, at * (1 - x * x) / s, at * x * (2 - x * x) / s], 1
        )
        masses = np.stack([histograms(d.value[:, 0, 0, 0].T, order) for order in range(3)], 1)
        sums = masses.reshape(len(x), -1, len(_BINS)) @ kernels.reshape(len(x), -1, len(_BINS)).mT
        # [derivative in d, kernel, level, outcome, 1, criterion, table]
        sums = sums.reshape(*masses.shape[:-1], 1, *kernels.shape[1:3]).transpose(1, 5, 2, 3, 4, 6, 0)

        def share(tail: int, side: float) -> Jet:
            (by_t, by_s, tt, ts, ss), (d_t, d_s) = side * sums[0, 2:], side * sums[1, 2:4]
            curves = [[sums[2, tail], d_t, d_s], [d_t, tt, ts], [d_s, ts, ss]]
            return chain([d, t, sigma], sums[0, tail], [sums[1, tail], by_t, by_s], curves)

        return Tails(chosen, chosen * share(0, 1), chosen * share(1, -1))

    return Model(
        tails,
        {"sigma": Extra(_BIN, 50, (0.1, 0.4, 1.5))},
        lambda g, sigma: Frame(0, np.hypot(1, sigma)),
        n_sets=1,
        n_responses=1,
        n_choices=n_choices,
        max_d=MAX_D,
    )


def by_outcome(counts: np.ndarray) -> np.ndarray:
    """From [..., stimulus, response, rating] to [..., error or correct, 1, rating]."""
    correct = counts.trace(axis1=-3, axis2=-2)
    return np.stack([counts.sum(axis=(-3, -2)) - correct, correct], axis=-2)[..., None, :].clip(0)


def by_response(probabilities: np.ndarray, n_choices: int) -> np.ndarray:
    """The reverse, with the errors spread evenly."""
    error, correct = probabilities[..., :1, :, :], probabilities[..., 1:, :, :]
    return np.where(np.eye(n_choices, dtype=bool)[..., None], correct, error / (n_choices - 1))
