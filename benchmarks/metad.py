"""`meta_d` beside metadpy, on the same tables.

Usage: python benchmarks/metad.py [TABLES]    (how many of the 10,000 metadpy fits; 200 by default)
"""

import sys
import time
import warnings

import numpy as np
from metadpy.mle import metad
from observers import draw_parameters
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from howsure.analysis.sdt import meta_d, rating_counts, simulate

BATCH = 10_000


def main(n_tables: int = 200) -> None:
    rng = np.random.default_rng(0)
    counts = np.array([simulate("ITGcm", draw_parameters("ITGcm", rng, 1), 200, rng)[0] for _ in range(BATCH)])
    first, second = rating_counts(counts)
    metad(nR_S1=first[0], nR_S2=second[0], nRatings=4)  # it compiles on its first call
    rows, n_failed = [], 0
    for a, b in tqdm(zip(first[:n_tables], second, strict=False), total=n_tables, disable=None):
        began = time.perf_counter()
        ours = meta_d(a, b).meta_d
        between = time.perf_counter()
        try:
            theirs = metad(nR_S1=a, nR_S2=b, nRatings=4)["meta_d"].item()
        except ZeroDivisionError:
            n_failed += 1
            continue
        rows.append((between - began, time.perf_counter() - between, abs(ours - theirs)))
    ours, theirs, difference = np.transpose(rows)
    began = time.perf_counter()
    meta_d(first, second)
    batch = time.perf_counter() - began
    print(f"One table, median: {1e3 * np.median(ours):.2f} ms against {1e3 * np.median(theirs):.0f} ms")
    print(f"Ratio for each table: median {np.median(theirs / ours):.0f}, lowest {np.min(theirs / ours):.0f}")
    print(f"{BATCH:,} tables: {batch:.3f} s against {theirs.mean() * BATCH:,.0f} s at metadpy's mean pace")
    print(f"Ratio for the batch: {theirs.mean() * BATCH / batch:,.0f}")
    print(f"Largest difference in meta-d': {difference.max():.1e}; metadpy failed on {n_failed} of {n_tables}")


if __name__ == "__main__":
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        main(*map(int, sys.argv[1:]))
