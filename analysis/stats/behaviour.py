"""Behaviour by condition, for people and models alike, and the group's tests."""

import numpy as np
import pandas as pd

from ...core.labels import positions
from ...trials.tables.mixtures import scales_differ
from ..inputs.counts import sorted_levels
from .groups import CONTRAST_COLUMNS, compare_pairs

OBSERVED = "Observed"

# Each is the column that is varied, and which trials count: all, the correct ones or the errors.
PATTERNS = {
    "difficulty": ("difficulty", (True, False)),
    "instruction": ("instruction", (True, False)),
    "correct trials": ("difficulty", (True,)),
    "errors": ("difficulty", (False,)),
}
BY_STIMULUS = {"stimulus, correct trials": ("stimulus", (True,)), "stimulus, errors": ("stimulus", (False,))}
_CONTRASTS = (
    ("difficulty", "easy", "difficult", ""),
    ("instruction", "accuracy", "speed", " instruction"),
    ("correct trials", "easy", "difficult", ", correct trials"),
    ("errors", "easy", "difficult", ", error trials"),
)


def in_own_units(trials: pd.DataFrame) -> pd.DataFrame:
    """The trials with `confidence` as the user's files give it, rather than as ratings counted from 1."""
    return trials.assign(confidence=trials["given_confidence"]) if "given_confidence" in trials else trials


def units_differ(trials: pd.DataFrame) -> bool:
    """Whether some people rated on another scale than others, so that a mean over them says nothing."""
    if "given_confidence" not in trials or trials.empty:
        return False
    return scales_differ(trials["given_confidence"].to_numpy(), trials["participant"])


def condition_means(trials: pd.DataFrame) -> pd.DataFrame:
    """Accuracy, RT and confidence for each participant in each condition."""
    roles = [role for role in ("participant", "difficulty", "instruction") if role in trials]
    cells = trials.reindex(columns=[*roles, "level", "correct", "rt", "confidence"]).groupby(roles)
    means = cells[["level", "correct", "confidence"]].mean()
    table = {
        "level": means["level"].round(10),
        "n_trials": cells.size(),
        "accuracy": means["correct"],
        "median_rt": cells["rt"].median(),
        "mean_confidence": means["confidence"],
    }
    table = pd.DataFrame(table).reset_index()
    if "difficulty" in table:
        order = positions(table["difficulty"], sorted_levels(table["difficulty"]))
        table = table.iloc[
            np.lexsort([order, table["participant"].factorize()[0]] if "participant" in table else [order])
        ]
    return table.reset_index(drop=True)


def confidence_patterns(trials: pd.DataFrame, predicted: pd.DataFrame | None) -> pd.DataFrame:
    """Mean confidence by pattern, level, source (observed, or a model) and participant."""
    patterns = PATTERNS | (BY_STIMULUS if predicted is not None and "stimulus" in predicted else {})
    roles = [role for role in ("participant", "difficulty", "instruction", "stimulus", "correct") if role in trials]
    observed = trials.groupby(roles, sort=False)["confidence"].agg(confidence="mean", weight="size").reset_index()
    cells = pd.concat([observed.assign(source=OBSERVED), predicted])
    cells["total"] = cells["confidence"] * cells["weight"]
    columns = ["pattern", "level", "source", "participant", "confidence"]
    tables = []
    for pattern, (role, outcomes) in patterns.items():
        if role in trials:
            rows = cells[cells["correct"].isin(outcomes)].rename(columns={role: "level"})
            sums = rows.groupby(["source", "participant", "level"], sort=False)[["total", "weight"]].sum().reset_index()
            sums["level"] = sums["level"].astype(int).astype(str) if role == "stimulus" else sums["level"]
            tables.append(sums.assign(pattern=pattern, confidence=sums["total"] / sums["weight"])[columns])
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=columns)


def contrasts(trials: pd.DataFrame) -> pd.DataFrame:
    """Two-sided paired t tests on participants' mean confidence, between the conditions of our own tasks."""
    rows = []
    for pattern, first, second, qualifier in _CONTRASTS:
        role, outcomes = PATTERNS[pattern]
        if role not in trials or not (trials[role] == first).any():
            continue
        counted = trials[trials["correct"].isin(outcomes)]
        means = counted.groupby(["participant", role])["confidence"].mean().unstack().reindex(columns=[first, second])
        test = compare_pairs(means[first], means[second])
        if test:
            name = f"confidence, {first} minus {second}{qualifier}"
            rows.append((name, test.t, test.df, test.p, test.first, test.second, test.n_first, test.n_second))
    return pd.DataFrame(rows, columns=CONTRAST_COLUMNS)
