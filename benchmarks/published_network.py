"""Train AlexNets by the published recipe, and fit them to the public data by the paper's procedure.

Usage: python benchmarks/published_network.py FOLDER [--device cuda] [--instances 60] [--epochs 3] [--batch-size 128]

FOLDER gets the weights, 226 MB an instance, and the tables. Run it again to go on after an interruption.
Without a GPU, give --device cpu and either --architecture compact, or --shipped to fit the shipped ensemble.
"""

import argparse
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from human_data import human_file
from normals import fit_all

from howsure.analysis import read_dataset
from howsure.analysis.inputs.exclusions import exclude, load_rules
from howsure.model import Bank, Ensemble, Grid, cached_bank, on_device, recipe_for
from howsure.model.bank import instance_turns
from howsure.model.gpu import device_named
from howsure.model.training import train_ensemble


def parse_options() -> argparse.Namespace:
    recipe = recipe_for("alexnet", "published")
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--architecture", choices=["alexnet", "compact"], default="alexnet")
    parser.add_argument("--instances", type=int, default=60)
    parser.add_argument("--epochs", type=int, default=recipe.epochs, help="The authors' notebook has 15.")
    parser.add_argument("--batch-size", type=int, default=recipe.batch_size, help="The authors' notebook has 500.")
    parser.add_argument("--shipped", action="store_true", help="Fit the shipped ensemble, and train nothing.")
    return parser.parse_args()


@contextmanager
def measured(title: str, device: torch.device) -> Iterator[None]:
    """Print the time that a stage took, and the most GPU memory that torch held for it."""
    if device.type == "cuda":
        torch.cuda.init()
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats(device)
    began = time.perf_counter()
    yield
    line = f"{title}: {time.perf_counter() - began:.0f} s"
    if device.type == "cuda":
        line += f", {torch.cuda.max_memory_reserved(device) / 1e9:.1f} GB on {torch.cuda.get_device_name(device)}"
    print(line, flush=True)


def train(options: argparse.Namespace) -> Ensemble:
    recipe = recipe_for(options.architecture, "published")
    recipe = recipe.changed(epochs=options.epochs, batch_size=options.batch_size)
    folder = options.folder / "weights"
    seeds = range(options.instances)
    for instance in train_ensemble(folder, seeds, recipe, options.architecture, device=options.device):
        print(f"Seed {instance.seed}: {instance.accuracy:.1%} correct on clean test digits", flush=True)
    return Ensemble.load(folder)


def describe_choices(bank: Bank, n_instances: int) -> pd.DataFrame:
    """For each noise level at a threshold of 3: how well the instances do, and how unevenly they use the digits."""
    threshold = bank.grid.thresholds.index(3)
    turns = instance_turns(*bank.choice.shape[2:], n_instances).ravel()
    rows = []
    for level, noise in enumerate(bank.grid.noise):
        choice = bank.choice[level, threshold]
        by_instance = pd.Series((choice == bank.labels).ravel()).groupby(turns).mean()
        times_chosen = np.bincount(choice.ravel())
        row = {
            "noise": noise,
            "accuracy": by_instance.mean(),
            "worst_instance": by_instance.min(),
            "best_instance": by_instance.max(),
            "steps": bank.steps[level, threshold].mean(),
            "commonest_choice": times_chosen.argmax(),
            "its_share": times_chosen.max() / choice.size,
        }
        rows.append(row)
    return pd.DataFrame(rows)


def report(table: pd.DataFrame, path: Path, decimals: int) -> None:
    table.to_csv(path, index=False)
    print(table.round(decimals).to_string(index=False), end="\n\n", flush=True)


def main(options: argparse.Namespace) -> None:
    device = device_named(options.device)
    options.folder.mkdir(parents=True, exist_ok=True)
    trials, _ = exclude(read_dataset([human_file()]).trials, load_rules("shekhar2025"))
    with measured("Training and reading the ensemble", device):
        ensemble = Ensemble.load() if options.shipped else train(options)
    with on_device(options.device):
        with measured("The bank of the task's images", device):
            bank = cached_bank(ensemble, trials["image"].to_numpy(), Grid())
        report(describe_choices(bank, len(ensemble.instances)), options.folder / "choices.csv", decimals=3)
        with measured("The bank of held-out images, and the fits", device):
            matching, gaps = fit_all(ensemble, trials, bank.grid)
    report(matching, options.folder / "matching.csv", decimals=3)
    report(gaps, options.folder / "aic.csv", decimals=1)


if __name__ == "__main__":
    main(parse_options())
