"""Measures of sensitivity and metacognition, within levels of difficulty and with no cut-offs.

docs/measures.md defines each. sensitivity.py withholds those that a person's data cannot support.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr

from ...core.errors import InputError
from . import channels, rocs
from .association import association
from .catalogue import model_for
from .checks import as_counts, as_sd_ratios, with_levels
from .information import ideal_meta_i, joint_meta_i, meta_i
from .metad import fit_levels, from_rating_counts
from .model import RatingModel, shown_levels
from .type1 import Type1Fit
from .type2 import LIMIT

Measures = dict[str, np.ndarray]
NOISE_LAPSE = 1e-5  # as in CASANDRE, in place of padding
N_RESAMPLES = 1000

# Meta-noise is the sigma of logN. Meta-uncertainty is the SD of that model's lognormal factor, √(exp(sigma²) - 1), when
# the two responses share one set of criteria as they do in CASANDRE.
_LOGNORMAL = model_for("logN", n_choices=2)
_SIGMA = _LOGNORMAL.extras["sigma"]
CEILINGS = {"meta_d": LIMIT, "meta_noise": _SIGMA.upper, "meta_uncertainty": 5.0}  # where the searches stop
_CASANDRE_SIGMA = _SIGMA._replace(upper=np.sqrt(np.log1p(CEILINGS["meta_uncertainty"] ** 2)))
_CASANDRE = replace(_LOGNORMAL, n_sets=1, extras={"sigma": _CASANDRE_SIGMA})


def measures(counts: ArrayLike, sd_ratio: float | None = None, like: np.ndarray | None = None) -> Measures:
    """Compute every measure of sensitivity and metacognition, within levels of difficulty.

    Args:
        counts: [table, level, stimulus, response, rating], or the same with no axis for the level.
        sd_ratio: S1's SD over S2's, for the measures with unequal variances. By default each table's z-ROC slope.
        like: A table [level, stimulus, response, rating] that resembles them all, whose fit saves a search for each.

    Returns:
        For each measure by name, a value for each table, or NaN where it is undefined. With more than two choices, the
        measures that need two are left out. A name that ends in `_ratio` is the observed value divided by the one that
        signal detection expects, and `_diff` is their difference.

    Example:
        >>> one = [[[30, 40, 50], [20, 10, 4]], [[22, 9, 3], [28, 41, 52]]]
        >>> measures([one])["auc2"].round(2)
        array([0.73])
    """
    counts = with_levels(counts)
    with np.errstate(all="ignore"):  # an undefined measure is NaN
        if counts.shape[2] > 2:
            found = {"d_prime": n_choice_d_prime(counts)} | association(counts) | meta_i(counts)
        else:
            found = _two_choice_measures(counts, sd_ratio, like)
    return {name: np.where(np.isfinite(values), values, np.nan) for name, values in found.items()}


def n_choice_d_prime(counts: np.ndarray, n_options: int | None = None) -> np.ndarray:
    """Compute the d' that gives each level's accuracy, and average it over the levels by their trials.

    Args:
        counts: [table, level, stimulus, response, rating]. A level with no error, or no correct trial, is moved half a
            trial inward.
        n_options: The number of options on a trial. By default it is the number of stimuli.

    Returns:
        [table].
    """
    n_trials = counts.sum(axis=(2, 3, 4))
    n_correct = counts.trace(axis1=2, axis2=3).sum(axis=-1)
    most_correct = (n_trials - 0.5).clip(0.5)
    accuracy = np.clip(n_correct, 0.5, most_correct) / n_trials.clip(1)
    return rocs.level_mean(channels.d_prime(accuracy, n_options or counts.shape[2]), n_trials)


def _two_choice_measures(counts: np.ndarray, sd_ratio: float | None, like: np.ndarray | None) -> Measures:
    equal_sds = np.ones(len(counts))
    weights = rocs.trial_weights(counts)
    fit = fit_levels(counts, equal_sds)
    found = {
        "d_prime": fit.d_prime,
        "criterion": fit.criterion,
        "auc1": rocs.level_mean(rocs.type1_roc(counts).area, weights),
        "meta_d": fit.meta_d,
        "m_ratio": fit.m_ratio,
        "m_diff": fit.meta_d - fit.d_prime,
    }

    expected = association(_ideal_table(counts))
    for name, observed in association(counts).items():
        found[name] = observed
        found[f"{name}_ratio"] = observed / expected[name]
        found[f"{name}_diff"] = observed - expected[name]

    for response in (1, 2):
        of_response = fit_levels(counts, equal_sds, response)
        found[f"meta_d_s{response}"] = of_response.meta_d
        found[f"m_ratio_s{response}"] = of_response.m_ratio

    found["sd_ratio"] = rocs.sd_ratio(counts) if sd_ratio is None else as_sd_ratios(sd_ratio, (len(counts),))
    with_unequal_sds = fit_levels(counts, found["sd_ratio"])
    found["d_a"] = with_unequal_sds.d_prime
    found["meta_d_a"] = with_unequal_sds.meta_d
    found["m_ratio_a"] = with_unequal_sds.m_ratio

    information = meta_i(counts)
    type1 = Type1Fit.of(counts, equal_sds)
    level_d = type1.d_prime[:, None] + (type1.relative_d - 1) * type1.reference[:, None]
    found["meta_i"] = information["meta_i"]
    found["meta_i_r1"] = information["meta_i"] / rocs.level_mean(ideal_meta_i(level_d), weights)
    found["meta_i_r2"] = information["meta_i_r2"]
    found.update(joint_meta_i(counts))

    found["meta_noise"] = _fitted_sigma(_LOGNORMAL, counts, like)
    found["meta_uncertainty"] = np.sqrt(np.expm1(_fitted_sigma(_CASANDRE, counts, like) ** 2))
    return found


def _ideal_table(counts: np.ndarray) -> np.ndarray:
    """The counts that signal detection expects (Rahnev 2025), in the same shape.

    A level's stimuli are normal with the means ±d'/2, and are cut at c = -(z(H) + z(F)) / 2 for each point of its ROC.
    """
    z = rocs.z_roc(counts)
    middle_point = counts.shape[-1] - 1
    d_prime = (z.hits - z.false_alarms)[..., middle_point]
    rising_criteria = -(z.hits + z.false_alarms)[..., ::-1] / 2
    means = np.array([[-0.5], [0.5]]) * d_prime[..., None, None]  # [table, level, stimulus, 1]
    below_criteria = ndtr(rising_criteria[:, :, None] - means)
    shares = np.diff(below_criteria, prepend=0, append=1)
    return from_rating_counts(shares * rocs.trial_weights(counts)[..., None, None])


def _fitted_sigma(model: RatingModel, counts: np.ndarray, like: np.ndarray | None) -> np.ndarray:
    """Each table's estimate of the model's one own parameter."""
    start = None
    if like is not None:
        like_vector, _ = model.search(like[None] + 0.5 / len(like), NOISE_LAPSE)
        start = np.tile(like_vector, (1, len(counts), 1))
        start[..., -1] = start[..., -1].clip(0.2)  # at 0 the slope is 0, and a search would stay there
    vectors, _ = model.search(counts, NOISE_LAPSE, start)
    return vectors[:, -1]


def intervals(
    counts: ArrayLike, sd_ratio: float | None = None, n_resamples: int = N_RESAMPLES, seed: int = 0
) -> Measures:
    """Compute each measure's 95% interval for one person, by resampling the trials of each stimulus at each level.

    Args:
        counts: [level, stimulus, response, rating], or the same with no axis for the level.
        sd_ratio: As for `measures`.
        n_resamples: How many tables are drawn.
        seed: Of the draws.

    Returns:
        The two ends for each measure, which are NaN if it is undefined in over 2.5% of the resamples. Meta-d' and the
        M-ratio have the intervals of their fit.
    """
    given = as_counts(counts)
    if given.ndim not in (3, 4) or not given.any():
        raise InputError("Give one person's counts[level, stimulus, response, rating], with some trials.")
    if not isinstance(n_resamples, int | np.integer) or n_resamples < 1:
        raise InputError(f"n_resamples is {n_resamples!r}. Give a whole number above 0, such as {N_RESAMPLES}.")
    [table] = with_levels(given[None])
    table = table[shown_levels(table)]
    tables = np.concatenate([[table], _resampled(table, n_resamples, seed)])

    found = {}
    for name, values in measures(tables, sd_ratio, like=table).items():
        found[name] = _percentile_interval(name, observed=values[0], resampled=values[1:])
    if table.shape[1] == 2:
        fit = fit_levels(table[None], sd_ratio=np.ones(1))
        found["meta_d"] = fit.meta_d_interval[0]
        found["m_ratio"] = fit.m_ratio_interval[0]
    return found


def _resampled(table: np.ndarray, n_resamples: int, seed: int) -> np.ndarray:
    """Tables [resample, level, stimulus, response, rating], in which each stimulus is shown as often as it was."""
    rows = table.reshape(table.shape[0] * table.shape[1], -1)
    n_shown = rows.sum(axis=1)
    shares = rows / n_shown.clip(1)[:, None]
    drawn = np.random.default_rng(seed).multinomial(n_shown.astype(int), shares, (n_resamples, len(rows)))
    return drawn.reshape(-1, *table.shape)


def _percentile_interval(name: str, observed: float, resampled: np.ndarray) -> np.ndarray:
    defined = resampled[~np.isnan(resampled)]
    if len(defined) < 0.975 * len(resampled):
        return np.full(2, np.nan)
    ends = np.quantile(defined, [0.025, 0.975])
    is_information = "meta_i" in name or name == "rmi"
    if is_information:
        # Information is overestimated from counts, and resampling them adds that bias a second time.
        ends -= 2 * (defined.mean() - observed)
    return ends
