"""How the ranking on the public data changes with the settings that the paper leaves open.

Usage: python benchmarks/sensitivity.py
"""

import shutil
import tempfile
from pathlib import Path

import pandas as pd
from human_data import human_file

from howsure.analysis import Settings, analyse, read_dataset
from howsure.model import Ensemble


def main(scratch: Path) -> None:
    changes = {
        "defaults": {},
        "summed logits": {"evidence": "logits"},
        **{f"seed {seed}": {"seed": seed} for seed in (1, 2, 3, 4)},
        **{f"lapse {lapse}": {"lapse": lapse} for lapse in (0.001, 0.01, 0.2)},
        **{f"thresholds {s}, {a}": {"thresholds": {"speed": s, "accuracy": a}} for s, a in ((3, 6), (4, 4), (0.5, 8))},
    }
    for half, name in enumerate(("even", "odd")):
        (scratch / name).mkdir()
        for instance in Ensemble.load().instances[half::2]:
            shutil.copy(instance.path, scratch / name)
        changes[f"{name} instances"] = {"ensemble": scratch / name}
    dataset = read_dataset([human_file()])
    results = {
        label: analyse(dataset, Settings(("strategies",), exclusions="shekhar2025", **change))
        for label, change in changes.items()
    }
    table = pd.DataFrame({label: r.comparison.set_index("model")["delta_aic"] for label, r in results.items()}).T
    table["best mean AIC"] = [result.comparison["mean_aic"][0] for result in results.values()]
    table["thresholds"] = [sorted(set(result.matching["threshold"])) for result in results.values()]
    print(table.round(1).to_string())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
