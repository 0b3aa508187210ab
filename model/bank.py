"""Evidence banks: an ensemble's simulated trials over a grid of noise levels and thresholds.

With a cached bank, a fit is array arithmetic and never loads torch.
"""

import hashlib
import json
import math
import os
import tempfile
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import platformdirs
from filelock import FileLock
from safetensors import SafetensorError
from safetensors.numpy import load_file

from .ensemble import Ensemble
from .files import save_atomically

BANK_VERSION = 2  # part of the cache key: raise it whenever the same settings would give other evidence
SUMMED = ("softmax", "logits")  # what a bank can hold as evidence; the decisions are the same for both


@dataclass(frozen=True)
class Grid:
    """What to simulate. No trial is cut short by a limit on steps."""

    noise: tuple[float, ...] = (0, 1.25, 1.75, 2.25, 2.75, 3.25, 3.75, 4.25, 5, 6, 8, 12)
    thresholds: tuple[float, ...] = (0.5, 1, 1.5, 2, 2.5, 3, 4, 5, 6, 8)
    trials: int = 30_720  # at each noise level, rounded up to whole runs of the images
    seed: int = 0
    summed: str = SUMMED[0]

    def runs(self, n_images: int) -> int:
        return math.ceil(self.trials / n_images)


@dataclass(frozen=True)
class Bank:
    """Arrays are indexed [noise, threshold, run, image]. Instances take turns over runs and images."""

    grid: Grid
    images: np.ndarray  # their numbers, ascending
    labels: np.ndarray  # what each shows, from 1
    choice: np.ndarray
    steps: np.ndarray
    evidence: np.ndarray  # at the last step, with a last axis of options


def cache_folder() -> Path:
    return Path(os.environ.get("HOWSURE_CACHE") or platformdirs.user_cache_path("howsure")) / "banks"


def cached_bank(ensemble: Ensemble, images: np.ndarray, grid: Grid) -> Bank:
    """The bank for these images, by number, simulated on first use."""
    images = np.unique(images)
    key = json.dumps([BANK_VERSION, ensemble.sha256, images.tolist(), asdict(grid)])
    path = cache_folder() / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.safetensors"

    def stored() -> Bank | None:
        with suppress(OSError, SafetensorError):  # absent or damaged: simulate it again
            return Bank(grid, images, ensemble.pictures(images).labels, **load_file(path))
        return None

    if bank := stored():
        return bank
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise OSError(
            f"Cannot write the cache in {path.parent}: {error.strerror}. Set HOWSURE_CACHE to another folder."
        ) from error

    from .simulation import simulate_bank

    with FileLock(path.with_suffix(".lock")):  # another process may be making the same bank
        if not (bank := stored()):
            bank = simulate_bank(ensemble, images, grid)
            save_atomically({"choice": bank.choice, "steps": bank.steps, "evidence": bank.evidence}, path)
    return bank
