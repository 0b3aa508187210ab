"""Which strategy wins when groups of simulated observers are fitted.

Usage: python benchmarks/recovery.py [PEOPLE] [GROUPS] [softmax|logits]
"""

import sys

import pandas as pd
from tqdm import tqdm

from howsure.analysis import Settings, analyse
from howsure.analysis.observers.digits import DigitObserver
from howsure.analysis.observers.traits import Traits
from howsure.experiment.schedule import plan_digits
from howsure.trials import load_protocol
from howsure.trials.dataset import Dataset

TRUE_STRATEGIES = ("Top2Diff", "PE", "Softmax", "BCH", "ProbTop2Diff", "Entropy")


def main(n_people: int = 20, n_groups: int = 10, evidence: str = "softmax") -> None:
    session = [trial for trial in plan_digits(load_protocol("digits"), seed=0) if trial.phase == "main"]
    rows = []
    for seed, true in enumerate(tqdm(TRUE_STRATEGIES * n_groups, unit=" groups", disable=None)):
        trials = DigitObserver(Traits(true, evidence=evidence), session, seed).respond(session * n_people)
        trials = trials.assign(
            participant=(trials.index // len(session)).astype(str),
            correct=trials["response"] == trials["stimulus"],
            simulated=True,
        )
        result = analyse(Dataset(trials, [], [], set(trials["image"])), Settings(("strategies",), evidence=evidence))
        comparison = result.comparison
        rows.append(
            (
                true,
                comparison["model"][0],
                bool(result.verdicts["winner"][0]),
                *comparison.set_index("model")["mean_aic"][list(TRUE_STRATEGIES)],
            )
        )
    table = pd.DataFrame(rows, columns=["true", "best", "called", *TRUE_STRATEGIES])
    print(f"Lowest mean AIC, in {n_groups} groups of {n_people}:", pd.crosstab(table["true"], table["best"]), sep="\n")
    called = table[table["called"]]
    print("\nThe report names one winner:", pd.crosstab(called["true"], called["best"]), sep="\n")
    scores = table.groupby("true")[list(TRUE_STRATEGIES)].mean()
    above = scores.apply(lambda row: row - row[row.name], axis=1)
    print("\nMean AIC above the true strategy:", above.round(2).to_string(), sep="\n")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:3]), *sys.argv[3:])
