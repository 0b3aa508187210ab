"""Comparing a family's models: by AIC with bootstrap intervals, by BIC, by cross-validation and as random effects."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import softmax

from ..families.fits import FamilyFits, ModelFit
from .selection import random_effects

N_RESAMPLES = {"participants": 2000, "trials": 1000}
MIN_PEOPLE = 10  # with fewer, resampling people gives intervals that cannot be trusted
SAME_SCORE = 1e-4  # scores nearer than this differ only by where a search stopped


def compare(family: FamilyFits, seed: int) -> pd.DataFrame:
    """Each model's mean scores above the best one's. The best by AIC comes first."""
    names, fits = list(family.fits), list(family.fits.values())
    aic, bic = np.column_stack([fit.aic for fit in fits]), np.column_stack([fit.bic for fit in fits])
    # Names of one model share its scores, and count once in a weight.
    first = [min(map(names.index, [name, *family.equivalent_models(name)])) for name in names]
    (distinct, each), aic, bic = np.unique(first, return_inverse=True), aic[:, first], bic[:, first]
    best = int(aic.mean(axis=0).argmin())
    differences = aic - aic[:, [best]]
    _, low, high = mean_differences([fits[n] for n in first], [fits[first[best]]], family.counts, seed)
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
        "resampled": "participants" if len(aic) >= MIN_PEOPLE else "trials",
        "n_best": (aic <= aic.min(axis=1, keepdims=True) + SAME_SCORE).sum(axis=0),
        "n_participants": len(aic),
        "tied_with": [" ".join(family.equivalent_models(name)) for name in names],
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


def mean_differences(
    fits: Sequence[ModelFit], references: Sequence[ModelFit], counts: np.ndarray, seed: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the mean over people of each fit's AIC minus its reference's, and the two ends of its 95% interval.

    Args:
        fits: Each is a batch over the same people.
        references: One for each fit, or one for all.
        counts: The trials in each cell of the fits' `probabilities`, with a first axis of people.
    """
    rng = np.random.default_rng(seed)
    differences = np.column_stack([fit.aic for fit in fits]) - np.column_stack([fit.aic for fit in references])
    n_people = len(differences)
    if n_people >= MIN_PEOPLE:
        low, high = interval_over_people(differences, rng)
        return differences.mean(axis=0), low, high

    def deviances(some: Sequence[ModelFit]) -> np.ndarray:
        return -2 * np.log(np.stack([fit.probabilities.reshape(n_people, -1) for fit in some], axis=-1))

    counts = counts.reshape(n_people, -1)
    costs = deviances(fits) - deviances(references)
    fixed = differences - np.einsum("pc,pcm->pm", counts, costs)  # what parameters and padding add
    low, high = interval_over_trials(list(counts), list(costs), rng) + fixed.mean(axis=0)
    return differences.mean(axis=0), low, high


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
