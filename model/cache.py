"""Getting a network's evidence bank: from the cache, or by simulating it, checking it and storing it there.

With a cached bank, a fit is array arithmetic and never loads torch.
"""

import hashlib
import json
import os
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import platformdirs

from ..core.errors import InputError
from ..core.writing import check_writable, locked
from .bank import SUMMED, Bank, Grid, Runs
from .device import CPU, device_kind
from .files import load_checked, save_checked
from .observer import DEFAULT_NETWORK, ObserverNetwork

BANK_VERSION = 2  # part of the cache key: raise it whenever the same settings would give other evidence


def cache_folder() -> Path:
    """The folder of the banks: in HOWSURE_CACHE if that is set, and otherwise in the user's cache."""
    return Path(os.environ.get("HOWSURE_CACHE") or platformdirs.user_cache_path("howsure")) / "banks"


def cached_bank(network: ObserverNetwork, images: np.ndarray, grid: Grid) -> Bank:
    """Read a bank from the cache, simulating it if it is absent or damaged, on the device given to `on_device`.

    One simulation stores every kind of summed evidence, so a grid that differs only in `summed` costs no second one.

    Args:
        network: The observer, such as `Ensemble.load()`.
        images: The images' numbers, from 1, in any order. Repeats are ignored.
        grid: What to simulate.

    Raises:
        InputError: If what the network supplies does not suit the grid.
    """
    images = np.unique(images)
    if network.fingerprint is None:
        return simulate_bank(network, images, grid)
    bank = _read(network, images, grid)
    if bank is not None:
        return bank
    _check_writable(cache_folder())

    # Another process may be making the same trials, for either kind of evidence, so the kinds share one lock.
    lock = _path(network, images, replace(grid, summed=SUMMED[0])).with_suffix(".lock")
    with locked(lock):
        bank = _read(network, images, grid)
        if bank is not None:
            return bank
        banks = _simulate(network, images, grid)
        for bank in banks.values():
            arrays = {"choice": bank.choice, "steps": bank.steps, "evidence": bank.evidence}
            save_checked(arrays, _path(network, images, bank.grid))
    return banks[grid.summed]


def simulate_bank(network: ObserverNetwork, images: np.ndarray, grid: Grid) -> Bank:
    """Like `cached_bank`, but the cache is neither read nor written."""
    return _simulate(network, np.unique(images), grid)[grid.summed]


def _simulate(network: ObserverNetwork, images: np.ndarray, grid: Grid) -> dict[str, Bank]:
    """A new bank for each kind of summed evidence, in the small types in which banks are stored."""
    runs = network.simulate(images, grid)
    _check_runs(runs, network, grid.shape(len(images)))
    labels = network.pictures(images).labels
    choice = np.asarray(runs.choice, np.int8)
    steps = np.asarray(runs.steps, np.int16)
    banks = {}
    for kind in SUMMED:
        evidence = np.asarray(runs.evidence[kind], np.float16)
        banks[kind] = Bank(replace(grid, summed=kind), images, labels, choice, steps, evidence)
    return banks


def _check_runs(runs: Runs, network: ObserverNetwork, shape: tuple[int, ...]) -> None:
    """Refuse runs that a fit would misread. `shape` has the sizes of the axes [noise, threshold, run, image]."""

    def refusal(fault: str, wanted: str) -> InputError:
        return InputError(f"The network {network.name} supplied {fault}. Make its `simulate` return {wanted}.")

    if not isinstance(runs, Runs):
        raise refusal(f"a {type(runs).__name__}", "a howsure.model.Runs")
    axes = "noise, threshold, run, image"
    for name, values, most in (
        ("choices", runs.choice, network.n_options),
        ("steps", runs.steps, np.iinfo(np.int16).max),
    ):
        values = np.asarray(values)
        if values.shape != shape:
            raise refusal(f"{name} of shape {values.shape}", f"the shape {shape}, which is [{axes}]")
        if values.dtype.kind not in "iu" or values.min() < 1 or values.max() > most:
            fault = f"{name} of type {values.dtype} from {values.min()} to {values.max()}"
            raise refusal(fault, f"integers from 1 to {most}")

    with_options = (*shape, network.n_options)
    largest = float(np.finfo(np.float16).max)
    for kind in SUMMED:
        if isinstance(runs.evidence, np.ndarray) or kind not in runs.evidence:
            raise refusal(f"no summed {kind}", f"evidence as a dict with the keys {' and '.join(map(repr, SUMMED))}")
        totals = np.asarray(runs.evidence[kind])
        if totals.shape != with_options:
            fault = f"summed {kind} of shape {totals.shape}"
            raise refusal(fault, f"the shape {with_options}, which is [{axes}, option]")
        smallest = 0 if kind == "softmax" else -largest
        if not (totals.min() >= smallest and totals.max() <= largest):  # NaN fails both comparisons
            fault = f"summed {kind} from {totals.min():g} to {totals.max():g}"
            raise refusal(fault, f"totals from {smallest:g} to {largest:g}")


def _path(network: ObserverNetwork, images: np.ndarray, grid: Grid) -> Path:
    """The bank's file, named after everything that decides its numbers."""
    key = [BANK_VERSION, network.fingerprint, images.tolist(), asdict(grid)]
    # The defaults are left out of the key, so that the banks which earlier versions cached stay in use.
    if device_kind() != CPU:
        key.append(device_kind())
    if network.name != DEFAULT_NETWORK:
        key.append({"network": network.name})
    digest = hashlib.sha256(json.dumps(key).encode()).hexdigest()
    return cache_folder() / f"{digest[:32]}.safetensors"


def _read(network: ObserverNetwork, images: np.ndarray, grid: Grid) -> Bank | None:
    """The cached bank, or None if it is absent or damaged."""
    arrays = load_checked(_path(network, images, grid))
    if arrays is None:
        return None
    return Bank(grid, images, network.pictures(images).labels, **arrays)


def _check_writable(folder: Path) -> None:
    """Fail before the simulation, and not after it."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        check_writable(folder)
    except OSError as error:
        raise OSError(
            f"Cannot write the cache in {folder}: {error.strerror}. Set HOWSURE_CACHE to another folder."
        ) from error
