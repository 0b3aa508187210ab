"""A group's summary, and comparisons between groups or conditions."""

import warnings
from collections.abc import Iterator, Mapping
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from .design import Level
from .sdt import GroupRatio
from .sdt.metad import fieller

MIN_GROUP = 3  # people, for the hierarchical M-ratio and for an interval in the headline
MIN_PAIRS = 3  # for a correlation between two levels that also have people of their own
HIERARCHICAL = "hierarchical_m_ratio"
COMPARED = ("accuracy", "mean_confidence", "d_prime", "criterion", "meta_d", "m_ratio", "auc2")
CONTRAST_COLUMNS = ["contrast", "t", "df", "p", "mean_first", "mean_second", "n_first", "n_second"]
RATIO_COLUMNS = ["contrast", "ratio", "ci_low", "ci_high", "p_above_1", "n_first", "n_second"]


def summary(values: pd.DataFrame, ratio: GroupRatio | None) -> pd.DataFrame:
    """Each measure's mean with a 95% t interval, and the hierarchical M-ratio.

    Args:
        values: A row for each person in the sample, and a column for each measure.
        ratio: The hierarchical fit to the same people, if there is one.
    """
    n = values.count()
    mean = values.mean()
    sd = values.std()
    half = stdtrit((n - 1).where(n > 1), 0.975) * sd / np.sqrt(n)
    table = pd.DataFrame({"n": n, "estimate": mean, "ci_low": mean - half, "ci_high": mean + half, "sd": sd})
    if ratio:
        table.loc[HIERARCHICAL] = [len(ratio.individual), ratio.m_ratio, *ratio.interval, ratio.sd]
    table["note"] = np.where(table["n"] < len(values), f"of the sample's {len(values):,}, those who have it", "")
    if "m_ratio" in table.index and len(values) > 1:
        table.loc["m_ratio", "note"] = "mean meta-d' over mean d', with half the usual padding"
    return table[table["n"] > 0].astype({"n": int}).rename_axis("measure").reset_index()


class Means(NamedTuple):
    """One measure's means at two levels, and the two-sided t test of their difference.

    The levels' people may be the same, different, or some of each.
    """

    first: float
    second: float
    n_first: int
    n_second: int
    first_variance: float  # of that mean
    second_variance: float
    covariance: float
    test: str  # "paired", "Welch" or "partly paired"
    t: float
    df: float
    p: float


def compare_means(first: pd.Series, second: pd.Series) -> Means | None:
    """Compare values by participant, using everyone at each level, so that the means are those shown elsewhere.

    With the same people at both levels this is the paired t test, and with none in common it is Welch's. Otherwise
    the people in both give the covariance, and the degrees of freedom lie between those two tests'.

    Args:
        first: A value for each person, whose name is the index. Missing values are left out.
        second: The same at the other level.

    Returns:
        None if a level has fewer than two values, or the difference does not vary.
    """
    first = first.dropna().astype(float)
    second = second.dropna().astype(float)
    n = np.array([len(first), len(second)])
    if n.min() < 2:
        return None
    variances = np.array([first.var(), second.var()], float) / n
    pairs = np.array(first.align(second, join="inner"))
    n_both = pairs.shape[1]
    n_alone = n.sum() - 2 * n_both
    covariance = 0.0
    if (n_both >= MIN_PAIRS or n_alone == 0) and pairs.std(axis=1).min() > 0:
        covariance = np.corrcoef(pairs)[0, 1] * np.sqrt(variances.prod()) * n_both / np.sqrt(n.prod())
    difference_variance = variances.sum() - 2 * covariance
    if difference_variance <= 1e-12 * variances.sum() + 1e-18:
        return None

    from scipy.stats import ttest_ind, ttest_rel  # slow to import

    # SciPy warns of a level whose values are all alike, although the other level's spread is enough for the test.
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        found: Any = ttest_rel(*pairs) if n_alone == 0 else ttest_ind(first, second, equal_var=False)
    test = "paired" if n_alone == 0 else "Welch"
    t = found.statistic
    df = found.df
    p = found.pvalue
    if n_both and n_alone:
        test = "partly paired"
        t = (first.mean() - second.mean()) / np.sqrt(difference_variance)
        df = n_both - 1 + (found.df - n_both + 1) * n_alone / n.sum()
        p = 2 * stdtr(df, -abs(t))
    return Means(
        first=first.mean(),
        second=second.mean(),
        n_first=len(first),
        n_second=len(second),
        first_variance=variances[0],
        second_variance=variances[1],
        covariance=covariance,
        test=test,
        t=t,
        df=df,
        p=p,
    )


def compare_pairs(first: pd.Series, second: pd.Series | float) -> Means | None:
    """`compare_means` for only the people who have both values. A number stands for everyone's second value."""
    pairs = pd.DataFrame({"first": first, "second": second}).dropna()
    return compare_means(pairs["first"], pairs["second"])


def _comparisons(levels: Mapping[Level, pd.DataFrame], measure: str) -> Iterator[tuple[Level, Level, Means]]:
    """Of each two levels that differ in one factor."""
    for (one, first), (other, second) in combinations(levels.items(), 2):
        if one.versus(other, "minus") and measure in first and measure in second:
            means = compare_means(first[measure], second[measure])
            if means:
                yield one, other, means


def between_levels(levels: Mapping[Level, pd.DataFrame]) -> pd.DataFrame:
    """Test the pairs of levels on each of the main measures, from their samples' values by participant."""
    rows = []
    for measure in COMPARED:
        found = list(_comparisons(levels, measure))
        corrected = _holm(np.array([means.p for _, _, means in found]))
        for (one, other, means), p_holm in zip(found, corrected, strict=True):
            name = f"{measure}, {one.versus(other, 'minus')}, {means.test}"
            sizes = (means.n_first, means.n_second)
            rows.append((name, means.t, means.df, means.p, means.first, means.second, *sizes, p_holm))
    return pd.DataFrame(rows, columns=[*CONTRAST_COLUMNS, "p_holm"])


def _holm(p: np.ndarray) -> np.ndarray:
    order = p.argsort()
    return np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)).clip(None, 1)[order.argsort()]


def between_ratios(levels: Mapping[Level, pd.DataFrame]) -> pd.DataFrame:
    """One level's M-ratio over another's. Its interval leaves out 1 just when `between_levels` finds a difference."""
    rows = []
    for one, other, means in _comparisons(levels, "m_ratio"):
        errors = (means.first_variance, means.second_variance, means.covariance)
        low, high = fieller(means.first, means.second, *errors, z=stdtrit(means.df, 0.975))
        if np.isfinite(low) and means.second > 0:
            numbers = (means.first / means.second, low, high, stdtr(means.df, means.t))
        else:  # the second M-ratio may be 0
            numbers = (np.nan, -np.inf, np.inf, np.nan)
        rows.append((one.versus(other, "over"), *numbers, means.n_first, means.n_second))
    return pd.DataFrame(rows, columns=RATIO_COLUMNS)
