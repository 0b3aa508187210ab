"""Confidence by condition, for people and models alike, and the group's tests."""

import numpy as np
import pandas as pd
from scipy.special import ndtr, stdtr

from ..trials import N_CHOICES

OBSERVED = "Observed"

# Each is the column that is varied, and which trials count: all, the correct ones or the errors.
PATTERNS = {
    "difficulty": ("difficulty", (True, False)),
    "instruction": ("instruction", (True, False)),
    "correct trials": ("difficulty", (True,)),
    "errors": ("difficulty", (False,)),
}
_CONTRASTS = (
    ("difficulty", "easy", "difficult", ""),
    ("instruction", "accuracy", "speed", " instruction"),
    ("correct trials", "easy", "difficult", ", correct trials"),
    ("errors", "easy", "difficult", ", error trials"),
)


def d_prime(accuracy: np.ndarray) -> np.ndarray:
    """The d' at which an unbiased observer of eight independent channels has this accuracy. NaN at 0 and 1."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(80)
    d = np.linspace(-4, 7, 2201)
    curve = ndtr(d[:, None] + nodes) ** (N_CHOICES - 1) @ weights / weights.sum()
    return np.interp(accuracy, curve, d, left=np.nan, right=np.nan)


def confidence_patterns(trials: pd.DataFrame, predicted: pd.DataFrame | None) -> pd.DataFrame:
    """Mean confidence by pattern, level, source (observed, or a model) and participant."""
    roles = [role for role in ("participant", "difficulty", "instruction", "correct") if role in trials]
    observed = trials.groupby(roles, sort=False)["confidence"].agg(confidence="mean", weight="size").reset_index()
    cells = pd.concat([observed.assign(source=OBSERVED), predicted])
    cells["total"] = cells["confidence"] * cells["weight"]
    columns = ["pattern", "level", "source", "participant", "confidence"]
    tables = []
    for pattern, (role, outcomes) in PATTERNS.items():
        if role in trials:
            rows = cells[cells["correct"].isin(outcomes)].rename(columns={role: "level"})
            sums = rows.groupby(["source", "participant", "level"], sort=False)[["total", "weight"]].sum().reset_index()
            tables.append(sums.assign(pattern=pattern, confidence=sums["total"] / sums["weight"])[columns])
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=columns)


def contrasts(patterns: pd.DataFrame) -> pd.DataFrame:
    """Two-sided paired t tests on participants' mean confidence."""
    rows = []
    for pattern, first, second, qualifier in _CONTRASTS:
        means = patterns[(patterns["source"] == OBSERVED) & (patterns["pattern"] == pattern)]
        pairs = means.pivot(index="participant", columns="level", values="confidence")
        pairs = pairs.reindex(columns=[first, second]).dropna()
        difference = (pairs[first] - pairs[second]).to_numpy(float)
        if (df := len(difference) - 1) > 0 and (sd := difference.std(ddof=1)) > 1e-9:
            t = difference.mean() / sd * np.sqrt(len(difference))
            name = f"confidence, {first} minus {second}{qualifier}"
            rows.append((name, t, df, 2 * stdtr(df, -abs(t)), *pairs.mean()))
    return pd.DataFrame(rows, columns=["contrast", "t", "df", "p", "mean_first", "mean_second"])
