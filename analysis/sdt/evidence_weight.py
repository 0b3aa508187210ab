"""The weight that a group's confidence gives to the evidence against the choice, with its interval.

This is the behavioural test of Peters et al. (2017); docs/evidence-rule.md explains it. The weight is estimated as
sum_ratio = (1 - weight) / (1 + weight), in which the ratings are about linear, and is converted only at the end.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import chdtrc, ndtri, stdtrit

from ...core.errors import InputError
from .checks import as_counts
from .model import shown_levels
from .type1 import stimulus_means, usable_levels
from .weight_fit import WeightFit, describe_priors, fit_weight_model

MAX_RATINGS = 6  # a finer scale is merged into this many, which loses little and keeps the cells filled
DESIGN_P = 0.005  # at this level d' must differ between levels, and correct choices must be rated above errors
MIN_LEVEL_VARIANCE = 2  # d' must vary between levels by this many times the variance of its errors
CHECK_P = 0.025  # at this level a sign that the ratings do not come from two channels counts
POSTERIOR_P = 0.05  # the share of studies in which observers of the posterior odds may pass for others
# Habits that the model lacks, such as unequal variances, move the weight however many trials there are. The interval
# allows for an error of this SD, which is ours.
MODEL_ERROR_SD = 0.06
ONE_CHANNEL_RHO = 0.5**0.5  # one channel's correlation with the difference of the two

NO_TRIALS = "there are no trials"
ONE_LEVEL = "one level of difficulty cannot tell the weight from rating noise"
ONE_RATING = "only one rating was used"
LEVELS_ALIKE = "d' differs too little between the levels of difficulty to tell the weight from rating noise"
RATINGS_UNRELATED = "correct choices are not rated reliably higher than errors"
RATINGS_REVERSED = "errors are rated higher than correct choices"
UNBOUNDED = "the trials set no limit to the weight"


@dataclass(frozen=True, kw_only=True)
class EvidenceWeight:
    """A group's weight: 1 is the balance of evidence, and 0 is decision-congruent evidence alone.

    Attributes:
        n: The number of people behind the estimate.
        weight: The estimate, which can pass 0 and 1. It and its interval are NaN if there is a `reason`.
        ci_low: The lower end of its 95% interval.
        ci_high: The upper end.
        reason: Why there is no estimate, as a clause, or "" if there is one.
        scaled_by_level: Whether the evidence is scaled up at the easier levels before it is rated. An observer who
            knows the level does that to get the posterior odds, and no weight does.
        posterior_excluded: Whether there is reliably less of that scaling than the posterior odds would give.
        beats_one_channel: Whether the ratings follow the evidence more closely than the chosen channel alone could.
    """

    n: int
    weight: float = np.nan
    ci_low: float = np.nan
    ci_high: float = np.nan
    reason: str = ""
    scaled_by_level: bool = False
    posterior_excluded: bool = False
    beats_one_channel: bool = False


def evidence_weight(counts: ArrayLike) -> EvidenceWeight:
    """Estimate the weight of a group, or of one person.

    Args:
        counts: Unpadded trial counts of a two-choice task, [person, level, stimulus, response, rating].

    Returns:
        The weight with its 95% interval, or the reason why these data cannot give one. People who had one level or
        used one rating say nothing about the weight, and do not count in `n`.
    """
    counts = _checked(counts)
    informative = _has_several_levels(counts) & _used_several_ratings(counts)
    if not informative.any():
        return EvidenceWeight(n=0, reason=_reason_unidentified(counts))
    counts = counts[informative]
    reason = _reason_unidentified(counts)
    if reason:
        return EvidenceWeight(n=len(counts), reason=reason)

    d_primes, _ = _d_primes(counts)
    fit = fit_weight_model(_with_few_ratings(counts), d_primes)
    chi_square, df = _level_differences(counts)
    lowest, highest = _sum_ratio_interval(fit, reliability=1 - df / chi_square)
    # The weight runs off to infinity as the ratio falls to -1.
    if not lowest > -1:
        return EvidenceWeight(n=len(counts), reason=UNBOUNDED)
    return EvidenceWeight(
        n=len(counts),
        weight=_as_weight(fit.estimates[0]),
        ci_low=_as_weight(highest),
        ci_high=_as_weight(lowest),
        scaled_by_level=bool(fit.scaling_z > -ndtri(CHECK_P)),
        posterior_excluded=bool(fit.scaling_z - fit.posterior_z < ndtri(POSTERIOR_P)),
        beats_one_channel=_beats_one_channel(fit),
    )


def reasons_without_weight(counts: ArrayLike) -> list[str]:
    """Say for each person why their own trials cannot identify TwoChannel's weight, or "" if they can.

    Args:
        counts: Unpadded trial counts of a two-choice task, [person, level, stimulus, response, rating].
    """
    return [_reason_unidentified(table[None]) for table in _checked(counts)]


def describe_evidence_weight() -> dict[str, Any]:
    """Return the cut-offs and the priors behind a group's weight, as plain data."""
    return {
        "max_ratings": MAX_RATINGS,
        "design_p": DESIGN_P,
        "min_level_variance": MIN_LEVEL_VARIANCE,
        "check_p": CHECK_P,
        "posterior_p": POSTERIOR_P,
        "model_error_sd": MODEL_ERROR_SD,
        "normal_priors": describe_priors(),
    }


def _checked(counts: ArrayLike) -> np.ndarray:
    counts = as_counts(counts)
    if counts.ndim != 5 or counts.shape[2:4] != (2, 2):
        raise InputError(
            "Give counts[person, level, stimulus, response, rating] of a task with two choices, "
            f"not an array of shape {counts.shape}."
        )
    return counts


def _has_several_levels(counts: np.ndarray) -> np.ndarray:
    return shown_levels(counts).sum(axis=1) > 1


def _used_several_ratings(counts: np.ndarray) -> np.ndarray:
    return counts.any(axis=(1, 2, 3)).sum(axis=1) > 1


def _reason_unidentified(counts: np.ndarray) -> str:
    """Why these people's trials, taken together, cannot identify a weight, or "" if they can."""
    if not counts.any():
        return NO_TRIALS
    several_levels = _has_several_levels(counts)
    if not several_levels.any():
        return ONE_LEVEL
    if not _used_several_ratings(counts[several_levels]).any():
        return ONE_RATING
    z = _correct_above_errors_z(counts)
    if z < ndtri(DESIGN_P):
        return RATINGS_REVERSED
    if z < -ndtri(DESIGN_P):
        return RATINGS_UNRELATED
    chi_square, df = _level_differences(counts)
    if df == 0 or chi_square < MIN_LEVEL_VARIANCE * df or chdtrc(df, chi_square) > DESIGN_P:
        return LEVELS_ALIKE
    return ""


def _d_primes(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each d' and its precision, [person, level]. The precision is 0 where a stimulus was never shown."""
    means, variances = stimulus_means(counts)
    return means[..., 1] - means[..., 0], usable_levels(counts) / variances.sum(axis=-1)


def _level_differences(counts: np.ndarray) -> tuple[float, int]:
    """The chi-square of the levels' d' about each person's mean, summed over people, and its degrees of freedom."""
    d_primes, precision = _d_primes(counts)
    total = precision.sum(axis=1, keepdims=True)
    mean = np.sum(precision * d_primes, axis=1, keepdims=True) / np.where(total > 0, total, 1)
    df = np.maximum(np.count_nonzero(precision, axis=1) - 1, 0).sum()
    return float(np.sum(precision * (d_primes - mean) ** 2)), int(df)


def _correct_above_errors_z(counts: np.ndarray) -> float:
    """Mantel's (1963) test that correct choices get higher ratings, within each person, level and response.

    The statistic is the sum of the correct trials' deviations from the mean rating. By chance its variance is
    sum of squares * n_correct * n_errors / (n (n - 1)).
    """
    ratings = np.arange(counts.shape[-1])
    given = counts.sum(axis=2)
    correct = np.stack([counts[:, :, 0, 0], counts[:, :, 1, 1]], axis=2)
    n = given.sum(axis=-1)
    n_correct = correct.sum(axis=-1)
    deviation = ratings - (given @ ratings / n.clip(1))[..., None]
    sum_of_squares = np.sum(given * deviation**2, axis=-1)
    variance = np.sum(sum_of_squares * n_correct * (n - n_correct) / (n * (n - 1)).clip(1))
    return float(np.sum(correct * deviation) / np.sqrt(variance)) if variance > 0 else 0.0


def _with_few_ratings(counts: np.ndarray) -> np.ndarray:
    """Merge neighbouring ratings of a fine scale, at about each person's own quantiles."""
    if counts.shape[-1] <= MAX_RATINGS:
        return counts
    shares = counts.sum(axis=(1, 2, 3)) / counts.sum(axis=(1, 2, 3, 4))[:, None]
    middle_quantile = shares.cumsum(axis=1) - shares / 2
    merged = np.minimum(MAX_RATINGS * middle_quantile, MAX_RATINGS - 1).astype(int)
    return np.einsum("plsrk,pkm->plsrm", counts, np.eye(MAX_RATINGS)[merged])


def _evidence_slope(fit: WeightFit) -> tuple[float, np.ndarray]:
    """How steeply ratings follow the evidence, mean rho * (1 + later evidence) * (1 - lapses), and its gradient."""
    _, later_evidence, rating_lapse, _, _, _, rho = fit.estimates
    gain = 1 + later_evidence
    kept = 1 - rating_lapse
    return float(rho * gain * kept), np.array([0, rho * kept, -rho * gain, 0, 0, 0, gain * kept])


def _sum_ratio_interval(fit: WeightFit, reliability: float) -> tuple[float, float]:
    """The 95% interval of `sum_ratio`, which is (-inf, inf) if the data do not bound it.

    The ratio's denominator is the slope on the evidence, so the interval is Fieller's (1954). It holds each ratio
    whose distance x from the estimate has x² <= t² variance(x), where the variance is a quadratic in x.

    Args:
        fit: The group's fit.
        reliability: The share of the variance of d' between levels that is real. The rest passes for information
            about the ratio, and is none.
    """
    ratio = fit.estimates[0]
    slope, gradient = _evidence_slope(fit)
    if slope <= 0:
        return -np.inf, np.inf
    between, df = _variance_between_people(fit)

    # From sampling: Var(ratio - x * slope / estimated slope) = constant + 2 linear x + square x².
    constant = (fit.covariance[0, 0] + between) / reliability**2
    linear = -(fit.covariance[0] @ gradient) / slope
    square = gradient @ fit.covariance @ gradient / slope**2

    # From the model: a change of e in the weight is one of e (1 + ratio) (1 + ratio + x) / 2 in the ratio.
    model_variance = (MODEL_ERROR_SD * (1 + ratio) / 2) ** 2
    constant += model_variance * (1 + ratio) ** 2
    linear += model_variance * (1 + ratio)
    square += model_variance

    leading = 1 / stdtrit(df, 0.975) ** 2 - square
    if leading <= 0:
        return -np.inf, np.inf
    reach = np.sqrt(linear**2 + leading * constant)
    return ratio + (linear - reach) / leading, ratio + (linear + reach) / leading


def _variance_between_people(fit: WeightFit) -> tuple[float, float]:
    """What people's differences add to the variance of `sum_ratio`, and the whole variance's degrees of freedom.

    This is the excess of the sandwich estimate over the sampling of trials. Only the excess is uncertain, which gives
    Satterthwaite's (1946) degrees of freedom.
    """
    n_people = len(fit.influence)
    if n_people == 1:
        return 0.0, np.inf
    within = fit.influence_variance.sum()
    # A person's pull is measured from an estimate that they helped to make, which shrinks it by their leverage.
    leverage = fit.influence_variance / within
    pulls = fit.influence - leverage * fit.influence.sum()
    between = float(np.sum(pulls**2 / (1 - leverage).clip(1e-6)) - within)
    if between <= 0:
        return 0.0, np.inf
    return between, (n_people - 1) * (1 + fit.covariance[0, 0] / between) ** 2


def _beats_one_channel(fit: WeightFit) -> bool:
    """Whether the slope on the evidence is above one channel's, if no evidence comes after the choice."""
    slope, gradient = _evidence_slope(fit)
    # A normal estimate, given that another is 0, moves by their covariance over the other's variance.
    with_later = fit.covariance[1] @ gradient
    slope -= with_later / fit.covariance[1, 1] * fit.estimates[1]
    variance = gradient @ fit.covariance @ gradient - with_later**2 / fit.covariance[1, 1]
    return bool(slope - ONE_CHANNEL_RHO > -ndtri(CHECK_P) * np.sqrt(variance))


def _as_weight(sum_ratio: float) -> float:
    """weight = (1 - sum_ratio) / (1 + sum_ratio), which is its own inverse."""
    return float((1 - sum_ratio) / (1 + sum_ratio))
