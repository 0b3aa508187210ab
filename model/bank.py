"""Evidence banks: an ensemble's simulated trials over a grid of noise levels and thresholds.

With a cached bank, a fit is array arithmetic and never loads torch.
"""

import hashlib
import json
import math
import os
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
import platformdirs

from ..core.writing import check_writable, locked
from .device import CPU, device_kind
from .ensemble import Ensemble
from .files import load_checked, save_checked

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


def instance_turns(n_runs: int, n_images: int, n_instances: int) -> np.ndarray:
    """Which instance makes each trial of a bank, [run, image]. It is the same at every noise level and threshold."""
    return np.add.outer(np.arange(n_runs), np.arange(n_images)) % n_instances


def cache_folder() -> Path:
    return Path(os.environ.get("HOWSURE_CACHE") or platformdirs.user_cache_path("howsure")) / "banks"


def cached_bank(ensemble: Ensemble, images: np.ndarray, grid: Grid) -> Bank:
    """Read a bank from the cache, simulating it if it is absent or damaged, on the device given to `on_device`.

    One simulation stores every kind of summed evidence, so a grid that differs only in `summed` costs no second one.

    Args:
        ensemble: The networks, which take turns.
        images: The images' numbers, from 1, in any order. Repeats are ignored.
        grid: What to simulate.
    """
    images = np.unique(images)
    bank = _read(ensemble, images, grid)
    if bank is not None:
        return bank
    _check_writable(cache_folder())

    from .simulation import simulate_banks  # loads torch

    # Another process may be making the same trials, for either kind of evidence, so the kinds share one lock.
    lock = _path(ensemble, images, replace(grid, summed=SUMMED[0])).with_suffix(".lock")
    with locked(lock):
        bank = _read(ensemble, images, grid)
        if bank is not None:
            return bank
        banks = simulate_banks(ensemble, images, grid)
        for bank in banks.values():
            arrays = {"choice": bank.choice, "steps": bank.steps, "evidence": bank.evidence}
            save_checked(arrays, _path(ensemble, images, bank.grid))
    return banks[grid.summed]


def _path(ensemble: Ensemble, images: np.ndarray, grid: Grid) -> Path:
    """The bank's file, named after everything that decides its numbers."""
    key = [BANK_VERSION, ensemble.sha256, images.tolist(), asdict(grid)]
    if device_kind() != CPU:  # left out for the CPU, so that a bank takes the place of an earlier version's
        key.append(device_kind())
    digest = hashlib.sha256(json.dumps(key).encode()).hexdigest()
    return cache_folder() / f"{digest[:32]}.safetensors"


def _read(ensemble: Ensemble, images: np.ndarray, grid: Grid) -> Bank | None:
    """The cached bank, or None if it is absent or damaged."""
    arrays = load_checked(_path(ensemble, images, grid))
    if arrays is None:
        return None
    return Bank(grid, images, ensemble.pictures(images).labels, **arrays)


def _check_writable(folder: Path) -> None:
    """Fail before the simulation, and not after it."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        check_writable(folder)
    except OSError as error:
        raise OSError(
            f"Cannot write the cache in {folder}: {error.strerror}. Set HOWSURE_CACHE to another folder."
        ) from error
