"""Comparing a family's models: by AIC with bootstrap intervals, by BIC, by cross-validation and as random effects."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from .families import Family
from .selection import random_effects

N_RESAMPLES = {"participants": 2000, "trials": 1000}
MIN_PEOPLE = 10  # with fewer, resampling people gives intervals that cannot be trusted
# One step on RTNet's grid of thresholds can move close rivals' mean AIC by about 5. A parameter costs 2.
MIN_DIFFERENCE = {"strategies": 5.0, "individual": 2.0, "sdt": 2.0, "nchoice": 2.0}
_OPENINGS = {
    "strategies": "By the paper's procedure",
    "individual": "With RTNet fitted to each person",
    "nchoice": "By signal detection",
}
_SAME = 1e-4  # scores nearer than this differ only by where a search stopped


def compare(family: Family, seed: int) -> pd.DataFrame:
    """Each model's mean scores above the best one's. The best by AIC comes first."""
    names, fits = list(family.fits), list(family.fits.values())
    aic, bic = np.column_stack([fit.aic for fit in fits]), np.column_stack([fit.bic for fit in fits])
    # Names of one model share its scores, and count once in a weight.
    first = [min(map(names.index, [name, *family.twins(name)])) for name in names]
    (distinct, each), aic, bic = np.unique(first, return_inverse=True), aic[:, first], bic[:, first]
    best = int(aic.mean(axis=0).argmin())
    differences, rng = aic - aic[:, [best]], np.random.default_rng(seed)
    if by_people := len(aic) >= MIN_PEOPLE:
        low, high = interval_over_people(differences, rng)
    else:
        costs = -2 * np.log(np.stack([fit.probabilities.reshape(len(aic), -1) for fit in fits], axis=-1))[..., first]
        counts, costs = family.counts.reshape(len(aic), -1), costs - costs[..., [best]]
        fixed = differences - np.einsum("pc,pcm->pm", counts, costs)  # what parameters and padding add
        low, high = interval_over_trials(list(counts), list(costs), rng) + fixed.mean(axis=0)
    frequency, exceedance = (
        random_effects(-bic[:, distinct] / 2) if len(aic) > 1 else np.full((2, len(distinct)), np.nan)
    )
    table = {
        "model": names,
        "family": family.name,
        "mean_aic": aic.mean(axis=0),
        "delta_aic": differences.mean(axis=0),
        "ci_low": low,
        "ci_high": high,
        "resampled": "participants" if by_people else "trials",
        "n_best": (aic <= aic.min(axis=1, keepdims=True) + _SAME).sum(axis=0),
        "n_participants": len(aic),
        "tied_with": [" ".join(family.twins(name)) for name in names],
        "aic_weight": softmax(-aic[:, distinct] / 2, axis=1).mean(axis=0)[each],
        "delta_bic": bic.mean(axis=0) - bic.mean(axis=0).min(),
        "delta_cv": np.nan,
        "frequency": frequency[each],
        "exceedance": exceedance[each],
    }
    if family.cross_validated:
        deviance = -2 * np.array([family.cross_validated[name].mean() for name in names])[first]
        table["delta_cv"] = deviance - deviance.min()
    return pd.DataFrame(table).sort_values("delta_aic", kind="stable", ignore_index=True, key=lambda x: x.round(4))


def interval_over_people(differences: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Bootstrap-t for each column's mean. Plain percentiles are too narrow for samples of this size."""
    n, mean = len(differences), differences.mean(axis=0)
    centred = differences - mean
    draws = rng.multinomial(n, np.full(n, 1 / n), N_RESAMPLES["participants"]) / n
    shift = draws @ centred
    spread = np.sqrt((draws @ centred**2 - shift**2).clip(0))
    t = np.divide(shift, spread, out=np.zeros_like(shift), where=spread > 0)
    return mean - np.quantile(t, [0.975, 0.025], axis=0) * centred.std(axis=0)


def interval_over_trials(counts: list[np.ndarray], costs: list[np.ndarray], rng: np.random.Generator) -> np.ndarray:
    """Percentiles from resampling each person's trials, at the fitted criteria.

    `costs` holds, for each person, what one trial adds to each AIC difference, [cell of the table, strategy].
    """
    totals = [
        rng.multinomial(n.sum(), n[n > 0] / n.sum(), N_RESAMPLES["trials"]) @ cost[n > 0]
        for n, cost in zip(counts, costs, strict=True)
    ]
    return np.quantile(np.mean(totals, axis=0), [0.025, 0.975], axis=0)


def _rivals(comparison: pd.DataFrame) -> list[dict[Hashable, Any]]:
    best, *others = comparison.to_dict("records")
    return [row for row in others if row["model"] not in best["tied_with"].split()]


def stands_out(lead: Any, low: Any, family: str) -> Any:
    """Whether a rival is ruled out, given its mean AIC above the best and that mean's lower limit."""
    return np.logical_not((low <= 0) | (lead < MIN_DIFFERENCE[family] + _SAME))


def rivals_not_ruled_out(comparison: pd.DataFrame) -> list[str]:
    family = comparison["family"].iloc[0]
    return [row["model"] for row in _rivals(comparison) if not stands_out(row["delta_aic"], row["ci_low"], family)]


def verdict(comparison: pd.DataFrame) -> str:
    """One family's comparison in a sentence."""
    sentence = _verdict(comparison)
    if (family := comparison["family"].iloc[0]) not in _OPENINGS:
        return sentence
    return f"{_OPENINGS[family]}, {sentence[0].lower()}{sentence[1:].replace(f'{family}:', '')}"


def _verdict(comparison: pd.DataFrame) -> str:
    name, twin = comparison["model"].iloc[0], comparison["tied_with"].iloc[0]
    name += f" and {twin.replace(' ', ' and ')} (one model)" if twin else ""
    if close := rivals_not_ruled_out(comparison):
        return f"The best fit is {name}, but these data do not tell it apart from {', '.join(close)}."
    if rivals := _rivals(comparison):
        return f"The best fit is {name}, {rivals[0]['delta_aic']:.1f} AIC points a participant ahead of the next."
    return f"Only {name} was fitted, so there is nothing to compare."
