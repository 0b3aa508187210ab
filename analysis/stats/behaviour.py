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
_CONTRASTS = (  # the pattern, its two levels, and the words that end the contrast's name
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
    """Sum up each participant's trials in each condition.

    Args:
        trials: With `correct` and `confidence`. The other columns are used if they are there.

    Returns:
        A row for each `participant`, `difficulty` and `instruction`, with the stimulus's mean `level`, `n_trials`,
        `accuracy`, `median_rt` in seconds and `mean_confidence`. Each person's levels of difficulty are in order.
    """
    roles = [role for role in ("participant", "difficulty", "instruction") if role in trials]
    cells = trials.reindex(columns=[*roles, "level", "correct", "rt", "confidence"]).groupby(roles)
    means = cells[["level", "correct", "confidence"]].mean()
    columns = {
        "level": means["level"].round(10),
        "n_trials": cells.size(),
        "accuracy": means["correct"],
        "median_rt": cells["rt"].median(),
        "mean_confidence": means["confidence"],
    }
    table = pd.DataFrame(columns).reset_index()
    if "difficulty" not in table:
        return table
    sort_keys = [positions(table["difficulty"], sorted_levels(table["difficulty"]))]
    if "participant" in table:
        sort_keys.append(table["participant"].factorize()[0])  # lexsort goes by its last key first
    return table.iloc[np.lexsort(sort_keys)].reset_index(drop=True)


def confidence_patterns(trials: pd.DataFrame, predicted: pd.DataFrame | None) -> pd.DataFrame:
    """Compute mean confidence at each level of each of `PATTERNS`, for people and for models.

    Args:
        trials: The people's.
        predicted: The models' mean `confidence` for each participant, condition and outcome (`correct`), with the
            number of trials that it stands for as `weight` and the model's name as `source`. If it has `stimulus`,
            the patterns `BY_STIMULUS` are added.

    Returns:
        A row for each `pattern`, `level`, `source` (a model, or `OBSERVED`) and `participant`, with `confidence`.
    """
    patterns = PATTERNS
    if predicted is not None and "stimulus" in predicted:
        patterns = PATTERNS | BY_STIMULUS
    roles = [role for role in ("participant", "difficulty", "instruction", "stimulus", "correct") if role in trials]
    observed = trials.groupby(roles, sort=False)["confidence"].agg(confidence="mean", weight="size").reset_index()
    cells = pd.concat([observed.assign(source=OBSERVED), predicted])
    cells["total"] = cells["confidence"] * cells["weight"]

    columns = ["pattern", "level", "source", "participant", "confidence"]
    tables = []
    for pattern, (role, outcomes) in patterns.items():
        if role not in trials:
            continue
        rows = cells[cells["correct"].isin(outcomes)].rename(columns={role: "level"})
        sums = rows.groupby(["source", "participant", "level"], sort=False)[["total", "weight"]].sum().reset_index()
        if role == "stimulus":
            sums["level"] = sums["level"].astype(int).astype(str)
        tables.append(sums.assign(pattern=pattern, confidence=sums["total"] / sums["weight"])[columns])
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=columns)


def contrasts(trials: pd.DataFrame) -> pd.DataFrame:
    """Run two-sided paired t tests on participants' mean confidence, between the conditions of our own tasks.

    Returns:
        A row with `CONTRAST_COLUMNS` for each test that the trials allow.
    """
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
