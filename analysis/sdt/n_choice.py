"""The rating models for N choices: a confidence strategy applied to the channels of channels.py.

The strategy turns the channels into a variable y, which is rated after normal noise is added:

    P(outcome, rating above a criterion) = P(outcome | d) * mean over y of Φ((y - criterion) / sigma).

The distribution of y is tabulated once, for each outcome and over a grid of d. Tables are
[level, error or correct, 1, rating].
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from scipy.special import ndtr

from ...core.plugins import Registry
from ..numerics.jets import Jet, chain, density
from ..strategies import STRATEGIES, Options, Readout
from .channels import N_POINTS, accuracy_curve, d_prime, highest_channel_mass, sample_channels
from .model import Extra, Frame, ModelProperties
from .newton_model import NewtonModel
from .tails import Tails

MAX_D = 6.5
_D_STEP = 1 / 6
_D_GRID = np.arange(-1, round(MAX_D / _D_STEP) + 2) * _D_STEP
_REFERENCE = int(np.abs(_D_GRID - 2).argmin())  # y is in its SDs from its mean at this d
_BIN_WIDTH = 0.05
_BINS = np.arange(-100, 180) * _BIN_WIDTH
_OUTCOME_SIGN = np.array([-1.0, 1.0]).reshape(1, 2, 1, 1, 1)


@dataclass(frozen=True, kw_only=True)
class NChoiceRule:
    """A confidence strategy that serves as a rating model for N choices.

    Attributes:
        properties: What its model declares about itself.
        reads_posterior: Whether the strategy reads the posterior, which depends on the d that the observer expects.
    """

    properties: ModelProperties
    reads_posterior: bool = False


_USUAL = ModelProperties(own_parameters=("sigma",))
# With two options, the log odds are a multiple of the two channels' difference.
_LOG_ODDS = ModelProperties(own_parameters=("sigma",), same_with_two_choices="nchoice:Top2Diff")

RULES: Registry[NChoiceRule] = Registry("N-choice model")  # by the strategy's name
RULES.add("Top2Diff", NChoiceRule(properties=_USUAL))
RULES.add("PE", NChoiceRule(properties=_USUAL))
RULES.add("Softmax", NChoiceRule(properties=_LOG_ODDS))
RULES.add("BCH", NChoiceRule(properties=_LOG_ODDS, reads_posterior=True))
RULES.add("Entropy", NChoiceRule(properties=_USUAL, reads_posterior=True))


def expected_d(d: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """Return the mean of d[..., level] over the levels. It is rounded, so that people can share a tabulation."""
    return np.average(d, axis=-1, weights=weights).clip(0.3, 5).round(1)


def expected_d_from_accuracy(outcomes: np.ndarray, n_choices: int, lapse: float) -> np.ndarray:
    """Return the d that each table's observer expects, from outcomes[table, level, error or correct, 1, rating]."""
    totals = outcomes.sum(axis=(3, 4))
    n_errors = totals[..., 0]
    n_correct = totals[..., 1]
    observed_accuracy = (n_correct + 0.5) / (n_correct + n_errors + 1)
    accuracy_without_lapses = (observed_accuracy - lapse / n_choices) / (1 - lapse)
    d = d_prime(accuracy_without_lapses.clip(1 / n_choices, 0.999), n_choices)
    return expected_d(d, weights=n_correct + n_errors)


@lru_cache(256)
def n_choice_model(rule: str, n_choices: int, expected: float) -> NewtonModel:
    """Tabulate one of the `RULES` for this many choices and an observer who expects this d, and return its model."""
    from scipy.interpolate import BSpline, CubicSpline  # slow to import

    # Histograms as a B-spline's coefficients are blended, and so stay positive.
    knots = np.arange(-2, len(_D_GRID) + 2) * _D_STEP + _D_GRID[0]
    histogram_at = BSpline(knots, _histograms(rule, n_choices, expected), 3)
    z_accuracy_at = CubicSpline(*accuracy_curve(n_choices))

    def tails(t: Jet, d: Jet, _c: Jet, sigma: Jet) -> Tails:
        z_accuracy = d.through(z_accuracy_at(d.value), z_accuracy_at(d.value, 1), z_accuracy_at(d.value, 2))
        outcome = (z_accuracy * _OUTCOME_SIGN).ndtr()
        criteria = t * (1 + sigma * sigma) ** 0.5
        share_above, share_below = _shares_of_ratings(histogram_at, d, criteria, sigma)
        return Tails(outcome, outcome * share_above, outcome * share_below)

    return NewtonModel(
        tails=tails,
        properties=RULES[rule].properties,
        extras={"sigma": Extra(lower=_BIN_WIDTH, upper=50, starts=(0.1, 0.4, 1.5))},
        frame=_noisy_frame,
        n_sets=1,
        n_responses=1,
        n_choices=n_choices,
        max_d=MAX_D,
    )


def _noisy_frame(_criterion: Any, sigma: Any) -> Frame:
    """Criteria are measured from 0, in SDs of the noisy variable."""
    return Frame(origin=0, unit=np.hypot(1, sigma))


def _shares_of_ratings(histogram_at: Any, d: Jet, criteria: Jet, sigma: Jet) -> tuple[Jet, Jet]:
    """Each outcome's shares of ratings above and below each criterion t: the sums over y of mass * Φ(±(y - t) / sigma).

    Only the mass depends on d, and only the kernel Φ on t and sigma. So one matrix product, of the mass's derivatives
    with the kernel's, gives every derivative of the sums.
    """
    sd = sigma.value.reshape(-1, 1, 1)
    n_tables = len(sd)
    z = (_BINS - criteria.value[0, 0, 0].T[..., None]) / sd  # [table, criterion, bin]
    noise_density = density(z) / sd
    kernels = np.stack(
        [
            ndtr(z),  # above
            ndtr(-z),  # below
            -noise_density,  # the derivative of the first in t
            -noise_density * z,  # in sigma
            -noise_density * z / sd,  # in t twice
            noise_density * (1 - z * z) / sd,  # in t and sigma
            noise_density * z * (2 - z * z) / sd,  # in sigma twice
        ],
        axis=1,
    )
    level_d = d.value[:, 0, 0, 0].T
    # [table, order of the derivative in d, level, outcome, bin]
    masses = np.stack([histogram_at(level_d, order) for order in range(3)], axis=1)
    sums = masses.reshape(n_tables, -1, len(_BINS)) @ kernels.reshape(n_tables, -1, len(_BINS)).mT
    sums = sums.reshape(*masses.shape[:-1], 1, *kernels.shape[1:3])
    # Each of these is [kernel, level, outcome, 1, criterion, table].
    plain, by_d, by_d_twice = sums.transpose(1, 5, 2, 3, 4, 6, 0)

    def share(kernel: int, sign: float) -> Jet:
        by_t, by_sigma, by_t_twice, by_t_sigma, by_sigma_twice = sign * plain[2:]
        by_d_t, by_d_sigma = sign * by_d[2:4]
        hessian = [
            [by_d_twice[kernel], by_d_t, by_d_sigma],
            [by_d_t, by_t_twice, by_t_sigma],
            [by_d_sigma, by_t_sigma, by_sigma_twice],
        ]
        return chain([d, criteria, sigma], plain[kernel], [by_d[kernel], by_t, by_sigma], hessian)

    return share(kernel=0, sign=1), share(kernel=1, sign=-1)


@lru_cache(2)
def _channels(n_choices: int) -> np.ndarray:
    return sample_channels(_D_GRID, n_choices)


def _rated_variable(rule: str, n_choices: int, expected: float) -> np.ndarray:
    """The strategy's variable y on each sampled trial, [outcome, d, trial], standardised at the reference d."""
    highest, *others = _channels(n_choices).reshape(n_choices, -1)
    evidence = Options(highest, np.array(others))
    # To an observer who expects a sensitivity of d, an option's log posterior is d times its channel, plus a constant.
    log_posterior = Options(expected * evidence.chosen, expected * evidence.others)
    values = STRATEGIES[rule](Readout(evidence, log_posterior, np.ones(len(highest))))
    values = values.reshape(2, len(_D_GRID), -1).astype(float)

    at_reference = values[:, _REFERENCE]
    outcome_shares = highest_channel_mass(_D_GRID[[_REFERENCE]], n_choices).sum(axis=(1, 2))
    mean = outcome_shares @ at_reference.mean(axis=1)
    sd = np.sqrt(outcome_shares @ ((at_reference - mean) ** 2).mean(axis=1))
    return (values - mean) / sd


def _histograms(rule: str, n_choices: int, expected: float) -> np.ndarray:
    """The distribution of y, [d, outcome, bin]. Each trial is shared between its two nearest bins."""
    values = _rated_variable(rule, n_choices, expected)
    position = (values - _BINS[0]).clip(0, np.ptp(_BINS) - 1e-9) / _BIN_WIDTH
    lower_bin, share_of_upper = np.divmod(position, 1)

    # With the histograms laid end to end, one call counts them all.
    n_histograms = 2 * len(_D_GRID)
    first_bin = len(_BINS) * np.arange(n_histograms).reshape(2, -1, 1)
    places = (lower_bin + first_bin).astype(int).ravel()
    n_places = n_histograms * len(_BINS)
    in_lower = np.bincount(places, 1 - share_of_upper.ravel(), n_places)
    in_upper = np.bincount(places + 1, share_of_upper.ravel(), n_places)
    return (in_lower + in_upper).reshape(2, len(_D_GRID), -1).swapaxes(0, 1) / N_POINTS
