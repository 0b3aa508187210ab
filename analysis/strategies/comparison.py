"""Comparing strategies by AIC, with bootstrap intervals."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from .fitting import Fits
from .rules import twins

FAMILY = "strategies"
N_RESAMPLES = {"participants": 2000, "trials": 1000}
MIN_PEOPLE = 10  # with fewer, resampling people gives intervals that cannot be trusted
MIN_DIFFERENCE = 5.0  # one step on the grid of thresholds can move close rivals' mean AIC by about this much


def compare(counts: Mapping[str, np.ndarray], fits: Fits, seed: int) -> pd.DataFrame:
    """Each strategy's mean AIC above the best one's, with a 95% interval. The best comes first."""
    names = list(next(iter(fits.values())))
    scores = np.array([[fit[name].aic for name in names] for fit in fits.values()])
    best = int(scores.mean(axis=0).argmin())
    differences, rng = scores - scores[:, [best]], np.random.default_rng(seed)
    if by_people := len(fits) >= MIN_PEOPLE:
        low, high = interval_over_people(differences, rng)
    else:
        costs = [np.stack([-2 * np.log(fit[name].probabilities.ravel()) for name in names], 1) for fit in fits.values()]
        low, high = interval_over_trials([counts[p].ravel() for p in fits], [c - c[:, [best]] for c in costs], rng)
    table = {
        "model": names,
        "family": FAMILY,
        "mean_aic": scores.mean(axis=0),
        "delta_aic": differences.mean(axis=0),
        "ci_low": low,
        "ci_high": high,
        "resampled": "participants" if by_people else "trials",
        "n_best": (scores == scores.min(axis=1, keepdims=True)).sum(axis=0),
        "n_participants": len(fits),
        "tied_with": [" ".join(twin for twin in twins(name) if twin in names) for name in names],
    }
    return pd.DataFrame(table).sort_values("delta_aic", kind="stable", ignore_index=True)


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
    return [row for row in others if row["model"] not in twins(best["model"])]


def rivals_not_ruled_out(comparison: pd.DataFrame) -> list[str]:
    return [row["model"] for row in _rivals(comparison) if row["ci_low"] <= 0 or row["delta_aic"] < MIN_DIFFERENCE]


def verdict(comparison: pd.DataFrame | None) -> str:
    """The comparison in a sentence."""
    if comparison is None:
        return "No strategy was fitted."
    name, twin = comparison["model"].iloc[0], comparison["tied_with"].iloc[0]
    name += f" and {twin} (one model)" if twin else ""
    if close := rivals_not_ruled_out(comparison):
        return f"The best fit is {name}, but these data do not tell it apart from {', '.join(close)}."
    if rivals := _rivals(comparison):
        return f"The best fit is {name}, {rivals[0]['delta_aic']:.1f} AIC points a participant ahead of the next."
    return f"Only {name} was fitted, so there is nothing to compare."
