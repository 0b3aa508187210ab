"""Measures of sensitivity and metacognition, within levels of difficulty and with no cut-offs."""

from dataclasses import replace

import numpy as np
from scipy.special import ndtr

from . import channels, rocs
from .association import association
from .catalogue import model_for
from .information import ideal_meta_i, joint_meta_i, meta_i
from .metad import meta_d_within_levels, with_levels
from .type1 import Choices
from .type2 import LIMIT

Measures = dict[str, np.ndarray]
NOISE_LAPSE = 1e-5  # as in CASANDRE, in place of padding
N_RESAMPLES = 1000
_LOGN = model_for("logN", n_choices=2)
CEILINGS = {"meta_d": LIMIT, "meta_noise": _LOGN.extras["sigma"].upper, "meta_uncertainty": 5.0}
_MAX_SIGMA = np.sqrt(np.log1p(CEILINGS["meta_uncertainty"] ** 2))
_CASANDRE = replace(
    _LOGN, n_sets=1, extras={"sigma": _LOGN.extras["sigma"]._replace(upper=_MAX_SIGMA)}
)  # one set of criteria


def measures(counts: np.ndarray, sd_ratio: float | None = None, like: np.ndarray | None = None) -> Measures:
    """Compute every measure of sensitivity and metacognition, within levels of difficulty.

    Args:
        counts: [table, level, stimulus, response, rating], or the same with no axis for the level.
        sd_ratio: S1's SD over S2's, for the measures with unequal variances. By default each table's z-ROC slope.
        like: A table [level, stimulus, response, rating] that resembles them all, whose fit saves a search for each.

    Returns:
        For each measure, a value for each table, or NaN where it is undefined. With more than two choices, the
        measures that need two are left out.
    """
    counts = with_levels(counts)
    with np.errstate(all="ignore"):  # an undefined measure is NaN
        found = association(counts) | meta_i(counts)
        if counts.shape[2] > 2:
            found = {"d_prime": n_choice_d_prime(counts)} | found
        else:
            found = _two_choice(counts, found, sd_ratio) | _noise(counts, like)
    return {name: np.where(np.isfinite(values), values, np.nan) for name, values in found.items()}


def n_choice_d_prime(counts: np.ndarray, n_options: int | None = None) -> np.ndarray:
    """The mean over levels of the d' that gives their accuracy, for counts[table, level, stimulus, response, rating].

    A level with no error, or no correct trial, is moved half a trial inward. A trial offers every stimulus as an
    option, unless `n_options` says otherwise.
    """
    n_trials = counts.sum(axis=(2, 3, 4))
    n_correct = counts.trace(axis1=2, axis2=3).sum(axis=-1)
    accuracy = np.clip(n_correct, 0.5, (n_trials - 0.5).clip(0.5)) / n_trials.clip(1)
    return rocs.level_mean(channels.d_prime(accuracy, n_options or counts.shape[2]), n_trials)


def _two_choice(counts: np.ndarray, plain: Measures, sd_ratio: float | None) -> Measures:
    fit = meta_d_within_levels(counts)
    weights = rocs.trial_weights(counts)
    found = {
        "d_prime": fit.d_prime,
        "criterion": fit.criterion,
        "auc1": rocs.level_mean(rocs.type1_roc(counts).area, weights),
        "meta_d": fit.meta_d,
        "m_ratio": fit.m_ratio,
        "m_diff": fit.meta_d - fit.d_prime,
    }
    for name, ideal in association(_ideal_table(counts)).items():
        found |= {name: plain[name], f"{name}_ratio": plain[name] / ideal, f"{name}_diff": plain[name] - ideal}
    for response in (1, 2):
        side = meta_d_within_levels(counts, response=response)
        found |= {f"meta_d_s{response}": side.meta_d, f"m_ratio_s{response}": side.m_ratio}
    ratio = rocs.sd_ratio(counts) if sd_ratio is None else np.full(len(counts), sd_ratio)
    unequal = meta_d_within_levels(counts, s=ratio)
    found |= {"sd_ratio": ratio, "d_a": unequal.d_prime, "meta_d_a": unequal.meta_d, "m_ratio_a": unequal.m_ratio}
    choices = Choices.of(counts, np.ones(len(counts)))
    level_d = choices.d_prime[:, None] + (choices.relative_d - 1) * choices.reference[:, None]
    ideal_information = rocs.level_mean(ideal_meta_i(level_d), weights)
    found |= {"meta_i": plain["meta_i"], "meta_i_r1": plain["meta_i"] / ideal_information}
    return found | plain | joint_meta_i(counts)


def _ideal_table(counts: np.ndarray) -> np.ndarray:
    """The counts that signal detection expects, at each level's observed d' and the criteria of its ROC's points."""
    z = rocs.z_roc(counts)
    n_ratings = counts.shape[-1]
    d_prime = (z.hits - z.false_alarms)[..., n_ratings - 1]
    criteria = -(z.hits + z.false_alarms)[..., ::-1] / 2
    below = ndtr(criteria[:, :, None] - np.array([[-0.5], [0.5]]) * d_prime[..., None, None])
    cells = np.diff(below, prepend=0, append=1) * rocs.trial_weights(counts)[..., None, None]
    return np.stack([cells[..., n_ratings - 1 :: -1], cells[..., n_ratings:]], axis=3)


def _noise(counts: np.ndarray, like: np.ndarray | None) -> Measures:
    sigmas = []
    for model in (_LOGN, _CASANDRE):
        start = None
        if like is not None:
            start = np.tile(model.search(like[None] + 0.5 / len(like), NOISE_LAPSE)[0], (1, len(counts), 1))
            start[..., -1] = start[..., -1].clip(0.2)  # at 0 the slope is 0, and a search would stay there
        sigmas.append(model.search(counts, NOISE_LAPSE, start)[0][:, -1])
    return {"meta_noise": sigmas[0], "meta_uncertainty": np.sqrt(np.expm1(sigmas[1] ** 2))}


def intervals(
    counts: np.ndarray, sd_ratio: float | None = None, n_resamples: int = N_RESAMPLES, seed: int = 0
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
    [counts] = with_levels(np.asarray(counts)[None])
    counts = counts[counts.any(axis=(1, 2, 3))]
    rows = counts.reshape(counts.shape[0] * counts.shape[1], -1)
    n_shown = rows.sum(axis=1)
    rng = np.random.default_rng(seed)
    drawn = rng.multinomial(n_shown.astype(int), rows / n_shown.clip(1)[:, None], (n_resamples, len(rows)))
    tables = np.concatenate([[counts], drawn.reshape(-1, *counts.shape)])
    found = {}
    for name, values in measures(tables, sd_ratio, like=counts).items():
        defined = values[1:][~np.isnan(values[1:])]
        found[name] = (
            np.quantile(defined, [0.025, 0.975]) if len(defined) >= 0.975 * n_resamples else np.full(2, np.nan)
        )
        if ("meta_i" in name or name == "rmi") and len(defined):
            # Information is overestimated from counts, and resampling them adds that bias a second time.
            found[name] -= 2 * (defined.mean() - values[0])
    if counts.shape[1] == 2:
        fit = meta_d_within_levels(counts[None])
        found |= {"meta_d": fit.meta_d_interval[0], "m_ratio": fit.m_ratio_interval[0]}
    return found
