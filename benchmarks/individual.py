"""The individual model: its time for one person, and what it recovers.

Usage: python benchmarks/individual.py times|recovery
"""

import sys
import time
from dataclasses import replace

import numpy as np
import pandas as pd
from human_data import human_file
from tqdm import tqdm

from howsure.analysis import Settings, analyse, read_dataset
from howsure.analysis.individual.fitting import fit_individuals
from howsure.analysis.individual.simulation import simulate_people
from howsure.analysis.individual.variant import Variant
from howsure.analysis.inputs.exclusions import exclude, load_rules
from howsure.analysis.stats.comparison import compare
from howsure.model import Ensemble, Grid, cached_bank

MODELS = [f"individual:{name}" for name in ("Top2Diff", "PE", "Softmax", "BCH", "ProbTop2Diff", "Entropy")]


def times() -> None:
    dataset, took = read_dataset([human_file()]), []
    analyse(replace(dataset, trials=dataset.trials[dataset.trials["participant"] == "1"]), Settings(("individual",)))
    for _, rows in list(dataset.trials.groupby("participant"))[:20]:
        began = time.perf_counter()
        analyse(replace(dataset, trials=rows), Settings(("individual",)))
        took.append(time.perf_counter() - began)
    print(f"One person, seven strategies: median {np.median(took):.2f} s, longest {max(took):.2f} s")


def recovery() -> None:
    """The 60 people's fits are the truth. Their 960 trials come from another bank than the one that is fitted."""
    everything = read_dataset([human_file()]).trials
    trials = exclude(everything, load_rules("shekhar2025"))[0]
    design = everything[everything["participant"].isin(trials["participant"])]
    bank, other = (cached_bank(Ensemble.load(), trials["image"].unique(), Grid(seed=seed)) for seed in (0, 1))
    truth = fit_individuals(bank, trials, MODELS, 4, Variant())
    true, confusion, verdicts, scores = truth.parameters(), {}, {}, {}
    for seed, model in enumerate(tqdm(MODELS, disable=None)):
        fitted = fit_individuals(bank, simulate_people(truth, model, design, other, seed), MODELS, 4, Variant())
        family = fitted.family()
        confusion[model] = (
            pd.DataFrame({name: fit.aic for name, fit in family.fits.items()}).idxmin(axis=1).value_counts()
        )
        table = compare(family, seed=0)
        verdicts[model] = f"{table['model'][0]}, ahead by {table['delta_aic'][1]:.1f} (from {table['ci_low'][1]:.1f})"
        pairs = fitted.parameters().merge(
            true[true["model"] == model], on=["participant", "model", "parameter"], suffixes=("", "_true")
        )
        pairs["covered"] = pairs["estimate_true"].between(pairs["ci_low"], pairs["ci_high"])
        each = pairs.groupby("parameter", sort=False)
        scores[model] = pd.DataFrame(
            {
                "r": each.apply(lambda rows: rows["estimate"].corr(rows["estimate_true"])),
                "covered": each["covered"].mean(),
            }
        )
    print(
        pd.concat(scores)
        .groupby("parameter", sort=False)
        .agg({"r": ["first", "min", "mean"], "covered": "mean"})
        .round(2)
    )
    print(pd.DataFrame(confusion).T.reindex(columns=MODELS).fillna(0).astype(int).to_string())
    print(pd.Series(verdicts).to_string())


if __name__ == "__main__":
    pd.set_option("display.max_colwidth", None)
    {"times": times, "recovery": recovery}[sys.argv[1]]()
