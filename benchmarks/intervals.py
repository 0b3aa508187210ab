"""How often 95% intervals cover the truth.

Usage: python benchmarks/intervals.py metad|hierarchical|bootstrap
"""

import sys
from itertools import product

import numpy as np
import pandas as pd
from observers import draw_parameters
from tqdm import tqdm

from howsure.analysis.sdt import group_m_ratio, intervals, measures, meta_d, predict, rating_counts, simulate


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


def hierarchical(n_groups: int = 200, m_ratio: float = 0.7) -> None:
    """Log M-ratio has an SD of 0.3 over people, and d' a mean of 1.3 and an SD of 0.3."""
    rng = np.random.default_rng(7)
    for n_people, n_trials in ((20, 30), (20, 60), (20, 400), (100, 30), (100, 100)):
        fits, plain = [], []
        for _ in tqdm(range(n_groups), leave=False, disable=None):
            traits = rng.normal([1.3, 0, 0], [0.3, 0.25, 0.3], (n_people, 3))
            people = (observer(max(d, 0.2), c, m_ratio * np.exp(m)) for d, c, m in traits)
            counts = np.array([simulate("ITGcm", p, n_trials // 2, rng)[0] for p in people])
            fits.append(group_m_ratio(counts))
            plain.append(np.nanmean(meta_d(*rating_counts(counts)).m_ratio))
        estimates = np.array([fit.m_ratio for fit in fits])
        print(
            f"{n_people} people x {n_trials} trials: median {np.median(estimates):.3f}, SD {estimates.std():.3f}, "
            f"coverage {covers(np.array([fit.interval for fit in fits]), m_ratio):.1%}; "
            f"the mean of single fits has a median of {np.median(plain):.3f} and an SD of {np.std(plain):.3f}",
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
    {"metad": metad, "hierarchical": hierarchical, "bootstrap": bootstrap}[sys.argv[1]]()
