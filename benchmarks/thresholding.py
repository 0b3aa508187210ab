"""How near to its target each thresholded level comes, for simulated observers whose true function is known.

Usage: python benchmarks/thresholding.py [OBSERVERS] [SEED]
"""

import sys

import numpy as np
import pandas as pd
from tqdm import tqdm

from howsure.experiment.staircase import Staircase
from howsure.trials import load_protocol


def threshold_one(task: str, rng: np.random.Generator, shape: str = "Weibull") -> list[dict]:
    """Thresholds span a tenfold range around the protocol's starting levels."""
    protocol = load_protocol(task)
    centre = np.sqrt(np.prod(list(protocol.levels.values())))
    threshold = centre * 10 ** rng.uniform(-0.5, 0.5) * (0.6 if task == "faces" else 1)  # its practice is easy
    slope, lapse, guess = rng.uniform(1.5, 5), rng.uniform(0, 0.04), 1 / protocol.n_choices

    def accuracy(level: float) -> float:
        strength = (level / threshold if task == "faces" else threshold / level) ** slope
        seen = 1 - np.exp(-strength) if shape == "Weibull" else 1 - 1 / (1 + strength**1.4)
        return guess + (1 - guess - lapse) * seen

    staircase = Staircase(protocol)
    while not staircase.finished:
        _, level = staircase.next_trial()
        staircase.update(level, rng.random() < accuracy(level))
    return [
        {
            "shape": shape,
            "task": task,
            "target": (target := getattr(protocol.thresholding, difficulty)),
            "error": 100 * (accuracy(level) - target),
            "trials": staircase.n_trials,
            "stopped": bool(staircase.problem),
        }
        for difficulty, level in staircase.estimate.levels.items()
    ]


def main(n_observers: int = 200, seed: int = 0) -> None:
    rng = np.random.default_rng(seed)
    runs = [(task, shape) for shape in ("Weibull", "logistic") for task in ("faces", "digits")] * n_observers
    rows = pd.DataFrame([row for task, shape in tqdm(runs, disable=None) for row in threshold_one(task, rng, shape)])
    groups = rows.assign(within_6=rows["error"].abs() <= 6).groupby(["shape", "task", "target"])
    errors = groups["error"].quantile(np.array([0.05, 0.25, 0.5, 0.75, 0.95])).unstack().round(1)
    print("True accuracy minus the target, in points, by quantile:")
    print(errors.join(groups[["within_6", "trials", "stopped"]].mean().round(3)).to_string())


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
