"""Our criteria fit beside PyBADS, on the same likelihood and the same people.

Usage: python benchmarks/criteria.py [PEOPLE]
"""

import sys
import time
import warnings

import numpy as np
import pandas as pd
from human_data import human_file
from pybads import BADS
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from howsure.analysis import Settings, read_dataset
from howsure.analysis.inputs.counts import counts_of
from howsure.analysis.inputs.exclusions import exclude, load_rules
from howsure.analysis.rtnet.criteria import CriteriaModel
from howsure.analysis.rtnet.fitting import GroupModel
from howsure.analysis.rtnet.preparation import Preparation


def fit_with_bads(model: CriteriaModel, counts: np.ndarray, seed: int) -> float:
    """BADS gets every advantage: criteria as quantiles, and a start at the person's own shares of ratings."""

    def cost(quantiles: np.ndarray) -> float:
        criteria = model.values[(np.sort(quantiles.ravel()) * (len(model.values) - 1)).astype(int)]
        return -float((counts * np.log(model.probabilities(criteria))).sum())

    start = (counts.sum(axis=(0, 1)).cumsum()[:-1] / counts.sum()).clip(0.02, 0.98)
    bounds = (np.full(3, bound) for bound in (0.0, 1.0, 0.01, 0.99))
    with warnings.catch_warnings(action="ignore"):
        return -BADS(cost, start, *bounds, options={"display": "off", "random_seed": seed}).optimize()["fval"]


def main(n_people: int = 60) -> None:
    dataset = read_dataset([human_file()])
    trials, _ = exclude(dataset.trials, load_rules("shekhar2025"))
    group = GroupModel(Preparation(dataset.images, [], Settings()), trials, 4)
    people = [counts_of(rows, 8, 4) for _, rows in trials.groupby("participant")][:n_people]
    rows = []
    with threadpool_limits(1):
        for seed, counts in enumerate(tqdm(people, unit=" people", disable=None)):
            for rule, model in group.models.items():
                began = time.perf_counter()
                ours = model.fit(counts).log_likelihood
                between = time.perf_counter()
                theirs = fit_with_bads(model, counts, seed)
                rows.append(
                    (seed, rule.__name__, 1e3 * (between - began), time.perf_counter() - between, ours - theirs)
                )
    table = pd.DataFrame(rows, columns=["person", "rule", "ours_ms", "bads_s", "advantage"])
    times = table.groupby("person")[["bads_s", "ours_ms"]].sum()
    ratios = 1e3 * times["bads_s"] / times["ours_ms"]
    print(table.drop(columns="person").groupby("rule").agg(["mean", "min", "max"]).round(3).to_string())
    print(f"{len(table)} fits: {table['ours_ms'].mean():.2f} ms against {table['bads_s'].mean():.2f} s each")
    print(f"Ratio for each person: median {ratios.median():.0f}, lowest {ratios.min():.0f}")
    print(
        f"Our log-likelihood minus BADS's: mean {table['advantage'].mean():.3f}, lowest {table['advantage'].min():.3f}"
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
