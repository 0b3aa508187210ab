"""How often 95% intervals cover the truth.

Usage: python benchmarks/intervals.py metad|levels|hierarchical|bootstrap
"""

import sys
from itertools import product

import numpy as np
import pandas as pd
from observers import draw_parameters
from scipy.stats import ttest_1samp
from tqdm import tqdm

from howsure.analysis.sample import ratio_values
from howsure.analysis.sdt import (
    group_m_ratio,
    intervals,
    measures,
    meta_d,
    meta_d_within_levels,
    predict,
    rating_counts,
    simulate,
)


def observer(d: float, c: float, m: float, n_ratings: int = 4) -> dict[str, float]:
    sides = product((("minus", -1), ("plus", 1)), range(1, n_ratings))
    return {"d_1": d, "c": c, "m": m} | {
        f"theta_{side}.{n}": m * c + sign * 1.8 * n / n_ratings for (side, sign), n in sides
    }


def covers(limits: np.ndarray, truth: float) -> float:
    return float(np.mean((limits[..., 0] <= truth) & (truth <= limits[..., 1])))


def metad() -> None:
    """1,000 simulations of 400 trials for each observer."""
    rng, rows = np.random.default_rng(0), []
    for d, c, m, k in product((0.7, 1.5, 2.5), (0, 0.5), (0.4, 0.8, 1.2), (2, 4, 6)):
        fit = meta_d(*rating_counts(simulate("ITGcm", observer(d, c, m, k), np.full((1000, 1, 2), 200), rng)[:, 0]))
        rows.append((d, c, m, k, covers(fit.meta_d_interval, m * d), covers(fit.m_ratio_interval, m)))
    table = pd.DataFrame(rows, columns=["d", "c", "m", "ratings", "meta_d", "m_ratio"])
    print(f"{len(table)} observers", table[["meta_d", "m_ratio"]].agg(["min", "median", "max"]), sep="\n")
    print(table[~(table["meta_d"].between(0.92, 0.98) & table["m_ratio"].between(0.92, 0.98))])


def levels() -> None:
    """2,000 ideal observers for each design, with one M-ratio over their levels of difficulty."""
    rng = np.random.default_rng(0)
    designs = [
        ([1.35, 2.25], 240),
        ([1, 2], 50),
        ([0.5, 1.5, 3], 100),
        ([0.5, 1.5, 3], 30),
        ([0, 0.5, 1.3, 2.5, 5], 100),
        ([0, 0.5, 1.3, 2.5, 5], 20),
        ([0.5, 0.9, 1.3, 1.7, 2.1, 2.5], 20),
    ]
    for d_primes, n_a_level in designs:
        parameters = observer(1, 0.2, 1) | {f"d_{n}": d for n, d in enumerate(d_primes, 1)}
        counts = simulate("ITGcm", parameters, np.full((2000, len(d_primes), 2), n_a_level // 2), rng)
        fit = meta_d_within_levels(counts)
        print(
            f"d' {d_primes}, {n_a_level} trials each: mean meta-d' over mean d' "
            f"{fit.meta_d.mean() / fit.d_prime.mean():.2f}, coverage {covers(fit.m_ratio_interval, 1):.1%}"
        )


def hierarchical(n_groups: int = 200, m_ratio: float = 0.7) -> None:
    """The M-ratio has an SD of 0.2 over people, and d' a mean of 1.3 and an SD of 0.3."""
    rng = np.random.default_rng(7)
    for n_people, n_trials in ((20, 30), (20, 60), (20, 400), (100, 30), (100, 100)):
        found = {"ratio of means": [], "hierarchical": []}
        for _ in tqdm(range(n_groups), leave=False, disable=None):
            traits = rng.normal([1.3, 0, m_ratio], [0.3, 0.25, 0.2], (n_people, 3))
            people = (observer(max(d, 0.2), c, max(m, 0.01)) for d, c, m in traits)
            counts = np.array([simulate("ITGcm", p, n_trials // 2, rng) for p in people])
            group = group_m_ratio(counts)
            found["hierarchical"].append((group.m_ratio, *group.interval))
            each = meta_d_within_levels(counts)
            values = ratio_values(each.meta_d, each.d_prime)
            found["ratio of means"].append((values.mean(), *ttest_1samp(values, 0).confidence_interval()))
        for name, rows in found.items():
            table = np.array(rows)
            print(
                f"{n_people} people x {n_trials} trials, {name}: median {np.median(table[:, 0]):.3f}, "
                f"SD {table[:, 0].std():.3f}, coverage {covers(table[:, 1:], m_ratio):.1%}",
                flush=True,
            )


def bootstrap(n_observers: int = 300) -> None:
    """Each measure, over varied observers with lognormal noise and 400 trials."""
    rng, hits = np.random.default_rng(0), []
    for _ in tqdm(range(n_observers), disable=None):
        p = draw_parameters("logN", rng, 1)
        truth, found = measures(1e8 * predict("logN", p)), intervals(simulate("logN", p, 200, rng)[0])
        hits.append({name: covers(found[name], value[0]) for name, value in truth.items()})
    print(pd.DataFrame(hits).mean().sort_values().round(3).to_string())


if __name__ == "__main__":
    {"metad": metad, "levels": levels, "hierarchical": hierarchical, "bootstrap": bootstrap}[sys.argv[1]]()
