"""Measures of sensitivity and metacognition, for counts[table, stimulus, response, rating], with no cut-offs."""

from dataclasses import replace

import numpy as np
from scipy.special import ndtr

from . import n_choice, rocs
from .information import ideal_meta_i, joint_meta_i, meta_i
from .metad import meta_d, rating_counts
from .search import search
from .two_choice import MODELS
from .type2 import LIMIT

Measures = dict[str, np.ndarray]
NOISE_LAPSE = 1e-5  # as in CASANDRE, in place of padding
N_RESAMPLES = 1000
_LOGN = MODELS["logN"]
CEILINGS = {"meta_d": LIMIT, "meta_noise": _LOGN.extras["sigma"].upper, "meta_uncertainty": 5.0}
_MAX_SIGMA = np.sqrt(np.log1p(CEILINGS["meta_uncertainty"] ** 2))
_CASANDRE = replace(
    _LOGN, n_sets=1, extras={"sigma": _LOGN.extras["sigma"]._replace(upper=_MAX_SIGMA)}
)  # one set of criteria


def measures(counts: np.ndarray, sd_ratio: float | None = None, like: np.ndarray | None = None) -> Measures:
    """Those that need two choices are left out if there are more.

    Args:
        sd_ratio: S1's SD over S2's, for the measures with unequal variances. By default each table's z-ROC slope.
        like: A table that resembles them all, whose fit saves a search for each.
    """
    counts = np.asarray(counts, float)
    with np.errstate(all="ignore"):  # an undefined measure is NaN
        found = _association(counts) | meta_i(counts)
        if (n_choices := counts.shape[1]) > 2:
            accuracy = counts.trace(axis1=1, axis2=2).sum(axis=1) / counts.sum(axis=(1, 2, 3))
            found = {"d_prime": n_choice.d_prime(accuracy, n_choices)} | found
        else:
            found = _two_choice(counts, found, sd_ratio) | _noise(counts, like)
    return {name: np.where(np.isfinite(values), values, np.nan) for name, values in found.items()}


def _association(counts: np.ndarray) -> Measures:
    """Between rating and accuracy."""
    errors, correct = np.moveaxis(n_choice.by_outcome(counts)[:, :, 0], 1, 0)
    n_errors, n_correct, ratings = errors.sum(axis=1), correct.sum(axis=1), np.arange(counts.shape[-1])
    order = np.sign(ratings[:, None] - ratings)
    lead, untied = (np.vecdot(correct @ pairs, errors) for pairs in (order, np.abs(order)))
    difference = correct @ ratings / n_correct - errors @ ratings / n_errors
    shares = (correct + errors) / (n := n_correct + n_errors)[:, None]
    sd = np.sqrt(np.vecdot(shares, (ratings - (shares @ ratings)[:, None]) ** 2))
    return {
        "auc2": rocs.type2_roc(counts).area,
        "gamma": lead / untied,
        "phi": difference * np.sqrt(n_correct * n_errors) / n / sd,
        "delta_conf": difference,
    }


def _two_choice(counts: np.ndarray, plain: Measures, sd_ratio: float | None) -> Measures:
    rows = rating_counts(counts)
    fit, expected = meta_d(*rows), _association(_ideal_table(counts))
    found = {"d_prime": fit.d_prime, "criterion": fit.criterion, "auc1": rocs.type1_roc(counts).area}
    found |= {"meta_d": fit.meta_d, "m_ratio": fit.m_ratio, "m_diff": fit.meta_d - fit.d_prime}
    for name, ideal in expected.items():
        found |= {name: plain[name], f"{name}_ratio": plain[name] / ideal, f"{name}_diff": plain[name] - ideal}
    for response in (1, 2):
        side = meta_d(*rows, response=response)
        found |= {f"meta_d_s{response}": side.meta_d, f"m_ratio_s{response}": side.m_ratio}
    ratio = rocs.sd_ratio(counts) if sd_ratio is None else np.full(len(counts), sd_ratio)
    unequal = meta_d(*rows, s=ratio)
    found |= {"sd_ratio": ratio, "d_a": unequal.d_prime, "meta_d_a": unequal.meta_d, "m_ratio_a": unequal.m_ratio}
    found |= {"meta_i": plain["meta_i"], "meta_i_r1": plain["meta_i"] / ideal_meta_i(fit.d_prime)}
    return found | plain | joint_meta_i(counts)


def _ideal_table(counts: np.ndarray) -> np.ndarray:
    """What signal detection expects, at the observed d' and the observed criterion of each point of the ROC."""
    z, k = rocs.z_roc(counts), counts.shape[-1]
    d_prime, criteria = (z.hits - z.false_alarms)[:, k - 1], -(z.hits + z.false_alarms)[:, ::-1] / 2
    below = ndtr(criteria[:, None] - np.array([[-0.5], [0.5]]) * d_prime[:, None, None])
    cells = np.diff(below, prepend=0, append=1)
    return np.stack([cells[..., k - 1 :: -1], cells[..., k:]], axis=2)


def _noise(counts: np.ndarray, like: np.ndarray | None) -> Measures:
    sigmas = []
    for model in (_LOGN, _CASANDRE):
        start = None
        if like is not None:
            start = np.tile(search(model, like[None, None] + 0.5, NOISE_LAPSE)[0], (1, len(counts), 1))
            start[..., -1] = start[..., -1].clip(0.2)  # at 0 the slope is 0, and a search would stay there
        sigmas.append(search(model, counts[:, None], NOISE_LAPSE, start)[0][:, -1])
    return {"meta_noise": sigmas[0], "meta_uncertainty": np.sqrt(np.expm1(sigmas[1] ** 2))}


def intervals(
    counts: np.ndarray, sd_ratio: float | None = None, n_resamples: int = N_RESAMPLES, seed: int = 0
) -> Measures:
    """Each measure's 95% interval for one table, by resampling each stimulus's trials.

    Meta-d' and the M-ratio have `meta_d`'s intervals. An interval is NaN if the measure is undefined in over 2.5% of
    the resamples.
    """
    rows = np.asarray(counts).reshape(len(counts), -1)
    n, rng = rows.sum(axis=1), np.random.default_rng(seed)
    drawn = rng.multinomial(n.astype(int), rows / n.clip(1)[:, None], (n_resamples, len(rows)))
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
    if len(counts) == 2:
        fit = meta_d(*rating_counts(counts))
        found |= {"meta_d": fit.meta_d_interval, "m_ratio": fit.m_ratio_interval}
    return found
