"""A plan's pieces of work, each kept on disk once it is done."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from ...model.files import load_checked, save_checked
from ...model.parallel import parallel_map

Arrays = dict[str, np.ndarray]
Task = Callable[[], Arrays]


def run_tasks(tasks: Sequence[Task], parts: Path | None, key: str) -> list[Arrays]:
    """Do the tasks that are not done yet, and return every task's arrays, in order.

    Args:
        tasks: Each has a seed of its own, so it gives the same arrays wherever and whenever it runs.
        parts: The folder in which finished tasks are kept, if any. A task whose file is damaged is done again.
        key: Stands for everything that the arrays depend on.
    """
    paths = {n: parts / f"{key}-{n}.safetensors" for n in range(len(tasks))} if parts else {}
    kept = {n: load_checked(path) for n, path in paths.items()}
    done = {n: arrays for n, arrays in kept.items() if arrays is not None}
    if done:
        print(f"Going on from {len(done):,} of {len(tasks):,} parts.")
    todo = [n for n in range(len(tasks)) if n not in done]
    for arrays, n in zip(
        parallel_map(_call, [tasks[n] for n in todo], "Simulated studies", long=True), todo, strict=True
    ):
        done[n] = {name: np.ascontiguousarray(values) for name, values in arrays.items()}
        if parts:
            save_checked(done[n], paths[n])
    return [done[n] for n in range(len(tasks))]


def _call(task: Task) -> Arrays:
    return task()
