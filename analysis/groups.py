"""A group's summary, and comparisons between groups or conditions."""

from collections.abc import Iterator, Mapping
from itertools import combinations
from typing import NamedTuple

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
        table.loc["m_ratio", "note"] = "mean meta-d' over mean d'"
    return table[table["n"] > 0].astype({"n": int}).rename_axis("measure").reset_index()


def t_test(first: pd.Series, second: pd.Series, paired: bool) -> tuple[float, float, float, float, float] | None:
    """Two-sided, for values by participant: t, df, p and the two means. Unpaired, it is Welch's."""
    first, second = first.dropna(), second.dropna()
    if paired:
        first, second = first.align(second, join="inner")
    samples = [first - second] if paired else [first, second]
    if min(map(len, samples)) < 2:
        return None
    errors, n = np.array([np.var(sample, ddof=1) / len(sample) for sample in samples]), np.array([*map(len, samples)])
    if errors.sum() < 1e-18:
        return None
    t = (first.mean() - second.mean()) / np.sqrt(errors.sum())
    df = n[0] - 1 if paired else errors.sum() ** 2 / (errors**2 / (n - 1)).sum()
    return t, df, 2 * stdtr(df, -abs(t)), first.mean(), second.mean()


class Means(NamedTuple):
    """One measure's means at two levels, whose people may be the same, different, or some of each."""

    first: float
    second: float
    n_first: int
    n_second: int
    n_both: int
    first_variance: float  # of that mean
    second_variance: float
    covariance: float
    df: float

    @property
    def t(self) -> float:
        return (self.first - self.second) / np.sqrt(self.first_variance + self.second_variance - 2 * self.covariance)

    @property
    def p(self) -> float:
        return 2 * stdtr(self.df, -abs(self.t))

    @property
    def test(self) -> str:
        if self.n_both == 0:
            return "Welch"
        return "paired" if self.n_both == self.n_first == self.n_second else "partly paired"


def compare_means(first: pd.Series, second: pd.Series) -> Means | None:
    """Compare values by participant, using everyone at each level, so that the means are those shown elsewhere.

    With the same people at both levels this is the paired t test, and with none in common it is Welch's. Otherwise
    the people in both give the covariance, and the degrees of freedom lie between those two tests'.

    Returns:
        None if a level has fewer than two values, or the difference does not vary.
    """
    first = first.dropna()
    second = second.dropna()
    n = np.array([len(first), len(second)])
    if n.min() < 2:
        return None
    variances = np.array([first.var(), second.var()], float) / n
    pairs = np.array(first.align(second, join="inner"), float)
    n_both = pairs.shape[1]
    n_alone = n.sum() - 2 * n_both
    covariance = 0.0
    if (n_both >= MIN_PAIRS or n_alone == 0) and pairs.std(axis=1).min() > 0:
        covariance = np.corrcoef(pairs)[0, 1] * np.sqrt(variances.prod()) * n_both / np.sqrt(n.prod())
    if variances.sum() - 2 * covariance <= 1e-12 * variances.sum() + 1e-18:
        return None
    welch_df = variances.sum() ** 2 / (variances**2 / (n - 1)).sum()
    df = n_both - 1 + (welch_df - n_both + 1) * n_alone / n.sum()
    first_variance, second_variance = variances
    sizes = (len(first), len(second), n_both)
    return Means(first.mean(), second.mean(), *sizes, first_variance, second_variance, covariance, df)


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
