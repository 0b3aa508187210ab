"""The group's tests."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd
from scipy.stats import f_oneway

from ..groups import t_test
from .rules import group_tests

Row = tuple[str, str, str, float, float, float, float, float]
COLUMNS = ["analysis", "contrast", "statistic", "value", "df", "df_error", "p", "difference"]
_EFFECTS = {
    "chosen": "evidence for the choice",
    "unchosen": "evidence against the choice",
    "sum": "the sum of both, less half of the background (0 under the balance rule)",
    "specific": "that sum, less all of the background (0 for a general signal)",
    "excess": "that against the choice, beyond what goes with that for it (0 or more under the congruent rule)",
}


def contrasts(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """p is two-sided."""
    tests = {"behaviour": _behaviour, "contributions": _lobes, "choice_probability": _rules, "rules": _effects}
    tests |= {"forward": _ceilings, "generalisation": _lag}
    rows = [row for name, test in tests.items() if name in tables for row in test(tables[name])]
    return pd.DataFrame(rows, columns=COLUMNS)


def _paired(analysis: str, contrast: str, first: pd.Series, second: pd.Series | float) -> Iterator[Row]:
    if test := t_test(first, second if isinstance(second, pd.Series) else first * 0 + second, paired=True):
        yield analysis, contrast, "t", test[0], test[1], np.nan, test[2], test[3] - test[4]


def _anova(analysis: str, table: pd.DataFrame, value: str, factors: list[str]) -> Iterator[Row]:
    """Repeated measures, over the participants who have every cell."""
    from statsmodels.stats.anova import AnovaRM  # slow to import

    cells = table.pivot(index="participant", columns=factors, values=value).dropna()
    sizes = table[factors].nunique().to_numpy()
    if len(cells) < 2 or sizes.min() < 2 or cells.shape[1] < sizes.prod() or not cells.std().max() > 0:
        return
    with np.errstate(all="ignore"):
        found = AnovaRM(table[table["participant"].isin(cells.index)], value, "participant", factors).fit().anova_table
    for effect, (f, df, df_error, p) in zip(found.index, found.to_numpy(), strict=True):
        yield analysis, f"{value} by {effect.replace(':', ' x ')}", "F", f, df, df_error, p, np.nan


def pooled(cells: pd.DataFrame, value: str, *by: str) -> pd.Series:
    """Each participant's mean over trials, from those of cells."""
    known = cells.dropna(subset=value)
    sums = (
        known.assign(total=known[value] * known["n_trials"]).groupby([*by, "participant"])[["total", "n_trials"]].sum()
    )
    return sums["total"] / sums["n_trials"]


def _behaviour(cells: pd.DataFrame) -> Iterator[Row]:
    yield from _anova("behaviour", cells, "accuracy", ["contrast", "confidence"])
    for factor in ("confidence", "contrast"):
        if {"high", "low"} <= set((rt := pooled(cells, "rt", factor)).index.get_level_values(0)):
            yield from _paired("behaviour", f"RT, low minus high {factor}", rt.loc["low"], rt.loc["high"])
    yield from _paired("behaviour", "choices of the first category, minus half", pooled(cells, "first_choices"), 0.5)


def _lobes(contributions: pd.DataFrame) -> Iterator[Row]:
    """Over electrodes, as in the paper."""
    means = contributions[contributions["lobe"] != ""].groupby(
        ["target", "lobe", "participant", "electrode"], sort=False
    )
    for target, rows in means["index"].mean().groupby("target", sort=False):
        lobes = [values for _, values in rows.groupby("lobe")]
        if 1 < len(lobes) < len(rows):
            f, p = f_oneway(*lobes)
            yield (
                "lobes",
                f"contribution to {target} by lobe",
                "F",
                f,
                len(lobes) - 1,
                len(rows) - len(lobes),
                p,
                np.nan,
            )


def _rules(table: pd.DataFrame) -> Iterator[Row]:
    yield from _anova("choice probability", table, "cp", ["behaviour", "rule"])
    for behaviour, rows in table.groupby("behaviour", sort=False):
        cp = rows.pivot(index="participant", columns="rule", values="cp")
        yield from _paired(
            "choice probability", f"{behaviour}, balance minus congruent", cp["balance"], cp["congruent"]
        )
        for rule in cp:
            yield from _paired("choice probability", f"{behaviour}, {rule} minus 0.5", cp[rule], 0.5)


def _effects(effects: pd.DataFrame) -> Iterator[Row]:
    for name, test in group_tests(effects).items():
        kind, df = ("t", test.df) if np.isfinite(test.df) else ("z", np.nan)
        contrast, p = f"high minus low confidence, {_EFFECTS[name]}", 2 * min(test.p_above, 1 - test.p_above)
        yield "verdict", contrast, kind, test.statistic, df, np.nan, p, test.effect


def _ceilings(forward: pd.DataFrame) -> Iterator[Row]:
    means = forward[forward["time"] >= 0].groupby("participant").mean()
    for name in ("accuracy", "confidence"):
        yield from _paired("forward model", f"{name}, ceiling minus observed", means[f"{name}_ceiling"], means[name])


def _lag(table: pd.DataFrame) -> Iterator[Row]:
    after = table[table["train_time"] >= 0]
    lag = after["test_time"] - after["train_time"]
    later, same = (after[rows].groupby("participant")["confidence"].mean() for rows in (lag > 0, lag == 0))
    yield from _paired("generalisation", "confidence, at later times minus the decoder's own", later, same)
