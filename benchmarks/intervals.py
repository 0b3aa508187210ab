"""How often 95% intervals cover the truth.

Usage: python benchmarks/intervals.py metad|levels|padding|hierarchical|bootstrap
"""

import sys
from itertools import product

import numpy as np
import pandas as pd
from observers import draw_parameters
from scipy.stats import ttest_1samp
from tqdm import tqdm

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
from howsure.analysis.sdt.metad import GROUP_PAD, PAD
from howsure.analysis.sdt.sensitivity import MIN_D_PRIME
from howsure.analysis.stats.sample import ratio_values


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
        group = meta_d_within_levels(counts, pad=GROUP_PAD)
        print(
            f"d' {d_primes}, {n_a_level} trials each: mean meta-d' over mean d' "
            f"{group.meta_d.mean() / group.d_prime.mean():.2f}, coverage {covers(fit.m_ratio_interval, 1):.1%}"
        )


def padding(n_people: int = 10_000) -> None:
    """The bias and the error of meta-d' and the M-ratio, under each way of padding the counts."""
    rng = np.random.default_rng(0)
    rows = []
    for (d_prime, m_ratio), n_trials in product(((1.3, 0.7), (1.5, 1), (2.2, 0.8)), (30, 100, 400)):
        counts = simulate("ITGcm", observer(d_prime, 0.1, m_ratio), np.full((n_people, 1, 2), n_trials // 2), rng)
        padded = meta_d_within_levels(counts)
        for_group = meta_d_within_levels(counts, pad=GROUP_PAD)
        unpadded = meta_d_within_levels(1e6 * counts)  # beside such counts, the padding is nothing
        has_empty_cell = (counts == 0).any(axis=(1, 2, 3, 4))
        ways = {
            f"{PAD:g} trials": (padded.meta_d, padded.d_prime),
            f"{GROUP_PAD:g} trial": (for_group.meta_d, for_group.d_prime),
            "only with an empty cell": (
                np.where(has_empty_cell, padded.meta_d, unpadded.meta_d),
                np.where(has_empty_cell, padded.d_prime, unpadded.d_prime),
            ),
        }
        for way, (meta_ds, d_primes) in ways.items():
            errors = meta_ds - m_ratio * d_prime
            has_ratio = d_primes >= MIN_D_PRIME
            rows.append(
                {
                    "d'": d_prime,
                    "M-ratio": m_ratio,
                    "trials": n_trials,
                    "padding": way,
                    "meta-d' bias": errors.mean(),
                    "meta-d' RMSE": np.sqrt(np.mean(errors**2)),
                    "own ratio bias": np.mean(meta_ds[has_ratio] / d_primes[has_ratio]) - m_ratio,
                    "group ratio bias": meta_ds.mean() / d_primes.mean() - m_ratio,
                }
            )
    print(pd.DataFrame(rows).round(3).to_string(index=False))


def hierarchical(n_groups: int = 600, m_ratio: float = 0.7) -> None:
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
            each = meta_d_within_levels(counts, pad=GROUP_PAD)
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
    parts = {part.__name__: part for part in (metad, levels, padding, hierarchical, bootstrap)}
    parts[sys.argv[1]]()
