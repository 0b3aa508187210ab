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


def first_name(family: FamilyFits, model: str) -> str:
    """Return the first name under which a model was fitted. All its names share that fit's scores."""
    return min([model, *family.equivalent_models(model)], key=list(family.fits).index)


def compare(family: FamilyFits, seed: int) -> pd.DataFrame:
    """Compare the models of one family over the people who were fitted.

    Args:
        family: The fits.
        seed: The seed of the bootstrap.

    Returns:
        The family's rows of `comparison.csv`, with the best model by AIC first. Each `delta_` is a mean over people
        minus the best model's, and `ci_low` and `ci_high` are the 95% interval of `delta_aic`.
    """
    names = list(family.fits)
    first_names = [first_name(family, name) for name in names]
    fits = [family.fits[name] for name in first_names]
    aic = np.column_stack([fit.aic for fit in fits])  # [person, model]
    bic = np.column_stack([fit.bic for fit in fits])
    n_people = len(aic)
    best = int(aic.mean(axis=0).argmin())
    delta_aic, low, high = mean_differences(fits, [fits[best]], family.counts, seed)
    is_best = aic <= aic.min(axis=1, keepdims=True) + SAME_SCORE

    # A model with several names counts once in a weight. `distinct[place[m]]` is the column that stands for column m.
    distinct, place = np.unique([names.index(name) for name in first_names], return_inverse=True)
    aic_weight = softmax(-aic[:, distinct] / 2, axis=1).mean(axis=0)
    frequency = np.full(len(distinct), np.nan)
    exceedance = np.full(len(distinct), np.nan)
    if n_people > 1:
        frequency, exceedance = random_effects(-bic[:, distinct] / 2)

    delta_cv = np.nan
    if family.cross_validated:
        deviance = -2 * np.array([family.cross_validated[name].mean() for name in first_names])
        delta_cv = deviance - deviance.min()

    table = pd.DataFrame(
        {
            "model": names,
            "family": family.name,
            "mean_aic": aic.mean(axis=0),
            "delta_aic": delta_aic,
            "ci_low": low,
            "ci_high": high,
            "resampled": "participants" if n_people >= MIN_PEOPLE else "trials",
            "n_best": is_best.sum(axis=0),
            "n_participants": n_people,
            "tied_with": [" ".join(family.equivalent_models(name)) for name in names],
            "aic_weight": aic_weight[place],
            "delta_bic": bic.mean(axis=0) - bic.mean(axis=0).min(),
            "delta_cv": delta_cv,
            "frequency": frequency[place],
            "exceedance": exceedance[place],
        }
    )
    # Rounded, so that models with the same score stay in the order in which they were asked for.
    return table.sort_values("delta_aic", kind="stable", ignore_index=True, key=lambda delta: delta.round(4))


def mean_differences(
    fits: Sequence[ModelFit], references: Sequence[ModelFit], counts: np.ndarray, seed: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Compute each fit's AIC minus its reference's.

    Args:
        fits: Each is a batch over the same people.
        references: One for each fit, or one for all.
        counts: The trials in each cell of the fits' `probabilities`, with a first axis of people.
        seed: The seed of the bootstrap, which resamples people if there are `MIN_PEOPLE`, and otherwise trials.

    Returns:
        The mean difference over people, and the low and the high end of its 95% interval. Each is [comparison].
    """
    rng = np.random.default_rng(seed)
    differences = np.column_stack([fit.aic for fit in fits]) - np.column_stack([fit.aic for fit in references])
    n_people = len(differences)
    if n_people >= MIN_PEOPLE:
        low, high = interval_over_people(differences, rng)
        return differences.mean(axis=0), low, high

    counts = counts.reshape(n_people, -1)
    costs = _trial_deviances(fits, n_people) - _trial_deviances(references, n_people)
    fixed = differences - np.einsum("pc,pcm->pm", counts, costs)  # what parameters and padding add
    low, high = interval_over_trials(list(counts), list(costs), rng) + fixed.mean(axis=0)
    return differences.mean(axis=0), low, high


def _trial_deviances(fits: Sequence[ModelFit], n_people: int) -> np.ndarray:
    """What one trial adds to each fit's AIC, which is -2 log p: [person, cell, fit]."""
    probabilities = np.stack([fit.probabilities.reshape(n_people, -1) for fit in fits], axis=-1)
    return -2 * np.log(probabilities)


def interval_over_people(differences: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Compute a 95% interval for the mean over people, by the bootstrap-t.

    Each resample gives t = (its mean - the mean) / its SD, and the interval is the mean minus the quantiles of t times
    the SD. Plain percentiles of the means would be too narrow for samples of this size.

    Args:
        differences: [person, comparison].
        rng: The source of the resamples.

    Returns:
        [low or high, comparison].
    """
    n_people = len(differences)
    mean = differences.mean(axis=0)
    centred = differences - mean
    times_drawn = rng.multinomial(n_people, np.full(n_people, 1 / n_people), N_RESAMPLES["participants"])
    shares = times_drawn / n_people  # [resample, person]
    shift = shares @ centred
    sd = np.sqrt((shares @ centred**2 - shift**2).clip(0))
    t = np.divide(shift, sd, out=np.zeros_like(shift), where=sd > 0)
    return mean - np.quantile(t, [0.975, 0.025], axis=0) * centred.std(axis=0)


def interval_over_trials(counts: list[np.ndarray], costs: list[np.ndarray], rng: np.random.Generator) -> np.ndarray:
    """Compute a 95% percentile interval for the mean over people, by resampling each one's trials without refitting.

    Args:
        counts: For each person, the trials in each cell of their table, [cell].
        costs: For each person, what one trial in each cell adds to each difference in AIC, [cell, comparison].
        rng: The source of the resamples.

    Returns:
        [low or high, comparison].
    """
    totals = []
    for own_counts, own_costs in zip(counts, costs, strict=True):
        n_trials = own_counts.sum()
        used = own_counts > 0
        resampled = rng.multinomial(n_trials, own_counts[used] / n_trials, N_RESAMPLES["trials"])
        totals.append(resampled @ own_costs[used])
    return np.quantile(np.mean(totals, axis=0), [0.025, 0.975], axis=0)
