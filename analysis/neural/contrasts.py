"""The group's tests."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from ..stats.groups import compare_pairs
from ..verdicts.neural_rule import EFFECTS, group_tests

Row = tuple[str, str, str, float, float, float, float, float]
COLUMNS = ["analysis", "contrast", "statistic", "value", "df", "df_error", "p", "difference"]
# The paper reads some tests as telling the rules apart. But shared noise and rating noise move them under either
# rule, so they have an analysis of their own, which the report does not show.
PAPER = "paper"


def contrasts(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Run each test over participants that a decoding's tables allow.

    Args:
        tables: Everyone's, by their files' names.

    Returns:
        A row for each test: the report's section (`analysis`), the `contrast` in words, the `statistic` (t, z or F)
        with its `value` and degrees of freedom, a two-sided `p`, and for t and z the mean `difference`.
    """
    tests_of_table = {
        "behaviour": _behaviour,
        "contributions": _lobes,
        "choice_probability": _rules,
        "rules": _effects,
        "forward": _ceilings,
        "generalisation": _lag,
    }
    rows = []
    for name, run_tests in tests_of_table.items():
        if name in tables:
            rows += run_tests(tables[name])
    return pd.DataFrame(rows, columns=COLUMNS)


def _paired(analysis: str, contrast: str, first: pd.Series, second: pd.Series | float) -> Iterator[Row]:
    """The row of a paired t test, if the data allow one."""
    test = compare_pairs(first, second)
    if test:
        yield analysis, contrast, "t", test.t, test.df, np.nan, test.p, test.first - test.second


def _anova(analysis: str, table: pd.DataFrame, value: str, factors: list[str]) -> Iterator[Row]:
    """Repeated measures, over the participants who have every cell."""
    from statsmodels.stats.anova import AnovaRM  # slow to import

    cells = table.pivot(index="participant", columns=factors, values=value).dropna()
    sizes = table[factors].nunique().to_numpy()
    has_every_cell = cells.shape[1] == sizes.prod()
    if len(cells) < 2 or sizes.min() < 2 or not has_every_cell or not cells.std().max() > 0:
        return
    complete = table[table["participant"].isin(cells.index)]
    with np.errstate(all="ignore"):
        found = AnovaRM(complete, value, "participant", factors).fit().anova_table
    for effect, (f, df, df_error, p) in zip(found.index, found.to_numpy(), strict=True):
        yield analysis, f"{value} by {effect.replace(':', ' x ')}", "F", f, df, df_error, p, np.nan


def pooled(cells: pd.DataFrame, value: str, *by: str) -> pd.Series:
    """Average the cells of `behaviour.csv`, weighting each by its trials.

    Args:
        cells: The table.
        value: The column to average.
        by: Any columns whose levels are kept apart.

    Returns:
        The means, indexed by those columns and then by participant.
    """
    known = cells.dropna(subset=value)
    totals = known.assign(total=known[value] * known["n_trials"])
    sums = totals.groupby([*by, "participant"])[["total", "n_trials"]].sum()
    return sums["total"] / sums["n_trials"]


def _behaviour(cells: pd.DataFrame) -> Iterator[Row]:
    yield from _anova("behaviour", cells, "accuracy", ["contrast", "confidence"])
    for factor in ("confidence", "contrast"):
        rt = pooled(cells, "rt", factor)
        if {"high", "low"} <= set(rt.index.get_level_values(factor)):
            yield from _paired("behaviour", f"RT, low minus high {factor}", rt.loc["low"], rt.loc["high"])
    yield from _paired("behaviour", "choices of the first category, minus half", pooled(cells, "first_choices"), 0.5)


def _lobes(contributions: pd.DataFrame) -> Iterator[Row]:
    """Whether the lobes differ, by an ANOVA of each participant's mean in each lobe that they have electrodes in.

    The paper counts each electrode as a case. But neighbouring electrodes share their signal and their noise, and that
    test then finds differences where there are none.
    """
    from statsmodels.formula.api import ols  # slow to import

    placed = contributions[contributions["lobe"] != ""]
    means = placed.groupby(["target", "participant", "lobe"], sort=False)["index"].mean().reset_index(name="value")
    for target, rows in means.groupby("target", sort=False):
        n_lobes = rows.groupby("participant")["lobe"].transform("size")
        rows = rows[n_lobes > 1]
        if rows["participant"].nunique() < 2:
            continue
        without_lobes = ols("value ~ C(participant)", rows).fit()
        with_lobes = ols("value ~ C(participant) + C(lobe)", rows).fit()
        if with_lobes.df_resid > 0:
            f, p, df = with_lobes.compare_f_test(without_lobes)
            yield "lobes", f"contribution to {target} by lobe", "F", f, df, with_lobes.df_resid, p, np.nan


def _rules(table: pd.DataFrame) -> Iterator[Row]:
    yield from _anova(PAPER, table, "cp", ["behaviour", "rule"])
    for behaviour, rows in table.groupby("behaviour", sort=False):
        cp = rows.pivot(index="participant", columns="rule", values="cp")
        yield from _paired(PAPER, f"{behaviour}, balance minus congruent", cp["balance"], cp["congruent"])
        for rule in cp:
            yield from _paired("choice probability", f"{behaviour}, {rule} minus 0.5", cp[rule], 0.5)


def _effects(effects: pd.DataFrame) -> Iterator[Row]:
    for name, test in group_tests(effects).items():
        p = 2 * min(test.p_above, test.p_below)
        if np.isfinite(test.df):
            yield "verdict", EFFECTS[name], "t", test.statistic, test.df, np.nan, p, test.effect
        else:
            yield "verdict", EFFECTS[name], "z", test.statistic, np.nan, np.nan, p, test.effect


def _ceilings(forward: pd.DataFrame) -> Iterator[Row]:
    means = forward[forward["time"] >= 0].groupby("participant").mean()
    for name in ("accuracy", "confidence"):
        yield from _paired(PAPER, f"{name}, ceiling minus observed", means[f"{name}_ceiling"], means[name])


def _lag(table: pd.DataFrame) -> Iterator[Row]:
    after = table[table["train_time"] >= 0]
    lag = after["test_time"] - after["train_time"]
    later = after[lag > 0].groupby("participant")["confidence"].mean()
    same = after[lag == 0].groupby("participant")["confidence"].mean()
    yield from _paired("generalisation", "confidence, at later times minus the decoder's own", later, same)
