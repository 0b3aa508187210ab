"""The checks that need a real GPU, and so are not among the tests. It fails if one does.

Usage: python benchmarks/gpu.py [DEVICE]
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np

from howsure.model import Ensemble, Grid, Recipe, on_device, simulate_bank, training
from howsure.model.files import save_checked
from howsure.stimuli import task_pool

MAX_Z = 4  # a difference of more standard errors than this is no accident


def check_banks(device: str) -> None:
    """A GPU's bank must repeat exactly, and differ from the CPU's only by chance."""
    shipped = Ensemble.load()
    ensemble = replace(shipped, instances=shipped.instances[:4])
    images = task_pool()[:480]
    grid = Grid(noise=(2.25, 3.75), thresholds=(3, 6), trials=15_360)
    on_cpu = simulate_bank(ensemble, images, grid)
    with on_device(device):
        on_gpu = simulate_bank(ensemble, images, grid)
        again = simulate_bank(ensemble, images, grid)
    assert np.array_equal(on_gpu.evidence, again.evidence), "The same seed gave another bank."
    print("The same seed gives the same bank.")

    differences = {
        "accuracy": (on_gpu.choice == on_gpu.labels).astype(float) - (on_cpu.choice == on_cpu.labels),
        "steps": on_gpu.steps - on_cpu.steps,
        "top evidence": on_gpu.evidence.max(axis=-1).astype(float) - on_cpu.evidence.max(axis=-1),
    }
    for name, difference in differences.items():
        mean = abs(difference.mean(axis=(2, 3)))
        error = difference.std(axis=(2, 3)) / np.sqrt(grid.trials)
        print(f"Mean {name} differs from the CPU's by {mean.max():.4f} at most (standard error {error.max():.4f}).")
        assert (mean <= MAX_Z * error).all(), f"The devices disagree on {name}."


def check_resuming(device: str, folder: Path) -> None:
    """Training must go on from a checkpoint and still learn the digits."""

    def train() -> float:
        [instance] = training.train_ensemble(folder, range(1), Recipe(epochs=2), device=device)
        return instance.accuracy

    def save_then_stop(arrays: dict[str, np.ndarray], path: Path) -> None:
        save_checked(arrays, path)
        if arrays["done"] == 20:
            raise InterruptedError

    try:
        with patch.multiple(training, CHECKPOINT_SECONDS=0, save_checked=save_then_stop):
            train()
    except InterruptedError:
        accuracy = train()
    else:
        raise AssertionError("Training saved no checkpoint.")
    print(f"After an interruption, training reached {accuracy:.1%}.")
    assert accuracy > 0.95, "Training did not recover from the interruption."


def main(device: str = "cuda") -> None:
    check_banks(device)
    with tempfile.TemporaryDirectory() as folder:
        check_resuming(device, Path(folder))


if __name__ == "__main__":
    main(*sys.argv[1:])
