"""Whether a plan's power is that of whole simulated sessions, and how the work scales over workers.

Usage: python benchmarks/planning.py agreement [STUDIES] | workers [PEOPLE]
"""

import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import pandas as pd
from scipy.stats import binomtest

from howsure.analysis import Settings, analyse, read_dataset
from howsure.analysis.observers.digits import DigitObserver
from howsure.analysis.observers.traits import Traits
from howsure.analysis.planning import PlanSettings, plan_study
from howsure.experiment.schedule import plan_digits
from howsure.model.parallel import parallel_map
from howsure.trials import load_protocol

SIZE = 10
DESIGNS = (("Top2Diff", 240), ("Top2Diff", 480), ("Top2Diff", 960), ("Softmax", 480), ("Entropy", 480), ("PE", 240))


def _study(truth: str, n_trials: int, noise: dict[str, float], seed: int) -> bool:
    """The simulated observer of `howsure run` answers every trial with the network, and `fit`'s code reads the file."""
    planned = [trial for trial in plan_digits(load_protocol("digits"), 0) if trial.phase == "main"]
    trials = DigitObserver(Traits(truth, noise), planned, seed).respond(planned[:n_trials] * SIZE)
    with tempfile.TemporaryDirectory() as folder:
        trials.assign(participant=trials.index // n_trials, simulated=1).to_csv(path := Path(folder, "trials.csv"))
        dataset = read_dataset([path])
    dataset.images.update(trial.image for trial in planned)  # as a journal's header has them
    return analyse(dataset, Settings(("strategies",))).verdicts["winner"][0] == truth


def agreement(n_studies: int = 30) -> None:
    protocol = load_protocol("digits")
    plan = plan_study(protocol, plan_digits(protocol, 0), PlanSettings(trials=(240, 480, 960)))
    power = plan.tables["power"].set_index(["question", "n_trials", "n_participants"])
    for k, (truth, n_trials) in enumerate(DESIGNS):
        work = partial(_study, truth, n_trials, plan.provenance["population"]["noise"])
        found = sum(parallel_map(work, range(100 + k * n_studies, 100 + (k + 1) * n_studies), truth, long=True))
        row, (low, high) = power.loc[truth, n_trials, SIZE], binomtest(found, n_studies).proportion_ci()
        print(
            f"{truth}, {n_trials} trials: planned {row['power']:.2f} ({row['ci_low']:.2f} to {row['ci_high']:.2f}), "
            f"found {found / n_studies:.2f} ({low:.2f} to {high:.2f})"
        )


def workers(people: int = 1000) -> None:
    took, tables = {}, {}
    with tempfile.TemporaryDirectory() as folder:
        for jobs in (1, 2):
            command = f"-m howsure.cli plan digits --people {people} --jobs {jobs} --out".split()
            began = time.perf_counter()
            subprocess.run([sys.executable, *command, out := Path(folder, str(jobs))], check=True, capture_output=True)
            took[jobs], tables[jobs] = time.perf_counter() - began, {p.name: p.read_bytes() for p in out.glob("*.csv")}
    print(
        pd.Series(took).round(1).to_dict(), f"s: {took[1] / took[2]:.2f} times; same tables: {tables[1] == tables[2]}"
    )


if __name__ == "__main__":
    {"agreement": agreement, "workers": workers}[sys.argv[1]](*map(int, sys.argv[2:]))
