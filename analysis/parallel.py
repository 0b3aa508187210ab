"""Batches of array work on every core. NumPy and SciPy let other threads run meanwhile."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np

Outcome = TypeVar("Outcome")
MAX_THREADS = 4  # beyond this they mostly wait for the interpreter


def in_batches(work: Callable[[np.ndarray], Outcome], items: np.ndarray, size: int) -> list[Outcome]:
    """The batches depend on `size` alone, so the results are the same on any machine."""
    batches = np.array_split(items, -(-len(items) // max(size, 1))) if len(items) else []
    if len(batches) < 2:
        return list(map(work, batches))
    with ThreadPoolExecutor(min(os.cpu_count() or 1, MAX_THREADS)) as pool:
        return list(pool.map(work, batches))
