"""A group's summary, and comparisons between groups or conditions."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from .sdt import GroupRatio, group_m_ratio
from .sensitivity import sensitivity

MIN_GROUP = 3
MIN_TRIALS_WITHIN = 20  # a level, on average; with fewer, the hierarchical M-ratio pools the levels
MAX_RATIO_SPAN = 10  # a hierarchical interval whose ends differ by more than this factor is mostly the prior's
HIERARCHICAL = "hierarchical_m_ratio"
WITHIN_LEVELS = "fitted within levels of difficulty"
COMPARED = ("accuracy", "mean_confidence", "mean_given_confidence", "d_prime", "criterion", "meta_d", "m_ratio", "auc2")
CONTRAST_COLUMNS = ["contrast", "t", "df", "p", "mean_first", "mean_second"]


def hierarchical(counts: np.ndarray) -> GroupRatio | None:
    """For counts[person, level, stimulus, response, rating], if they can support it."""
    counts = counts[np.all(counts.any(axis=(1, 3, 4)), axis=1)]
    if counts.shape[2] > 2 or len(counts) < MIN_GROUP:
        return None
    if sensitivity(counts.sum(axis=(0, 1))[None])["meta_d"].isna().all():
        return None
    enough = counts.sum() >= MIN_TRIALS_WITHIN * counts.any(axis=(2, 3, 4)).sum()
    fit = group_m_ratio(counts if enough else counts.sum(axis=1))
    return fit if fit.interval[1] < MAX_RATIO_SPAN * fit.interval[0] else None


def summary(values: pd.DataFrame, ratio: GroupRatio | None) -> pd.DataFrame:
    """Each column's mean over the people who have it, with a 95% t interval; and the hierarchical M-ratio."""
    n, mean, sd = values.count(), values.mean(), values.std()
    half = stdtrit((n - 1).where(n > 1), 0.975) * sd / np.sqrt(n)
    table = pd.DataFrame({"n": n, "estimate": mean, "ci_low": mean - half, "ci_high": mean + half, "sd": sd})
    if ratio:
        table.loc[HIERARCHICAL] = [len(ratio.individual), ratio.m_ratio, *ratio.interval, ratio.log_sd]
    table["note"] = np.where((table.index == HIERARCHICAL) & bool(ratio and ratio.within_levels), WITHIN_LEVELS, "")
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


def between_levels(levels: Mapping[str, pd.DataFrame], by: str) -> pd.DataFrame:
    """Each pair of levels on each of the main measures, from tables indexed by participant."""
    rows = []
    for measure in COMPARED:
        tests = []
        for (one, first), (other, second) in combinations(levels.items(), 2):
            if measure in first and measure in second:
                # Whoever is in both is paired. If few are, they are left out, so that the groups are independent.
                shared = first.index.intersection(second.index)
                paired = 2 * len(shared) >= min(len(first), len(second))
                a, b = (table[measure].drop([] if paired else shared) for table in (first, second))
                if test := t_test(a, b, paired):
                    tests.append((f"{measure}, {by} {one} minus {other}, {'paired' if paired else 'Welch'}", *test))
        rows += [(*test, p) for test, p in zip(tests, _holm(np.array([test[3] for test in tests])), strict=True)]
    return pd.DataFrame(rows, columns=[*CONTRAST_COLUMNS, "p_holm"])


def _holm(p: np.ndarray) -> np.ndarray:
    order = p.argsort()
    return np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)).clip(None, 1)[order.argsort()]


def between_ratios(ratios: Mapping[str, GroupRatio], by: str) -> pd.DataFrame:
    pairs = combinations(ratios.items(), 2)
    rows = [(f"{by} {one} over {other}", *first.over(second)) for (one, first), (other, second) in pairs]
    return pd.DataFrame(rows, columns=["contrast", "ratio", "ci_low", "ci_high", "p_above_1"])
