"""A plan's pieces of work, each kept on disk once it is done."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file

from ...model.files import save_atomically
from ...model.parallel import spread

Arrays = dict[str, np.ndarray]
Task = Callable[[], Arrays]


def run_tasks(tasks: Sequence[Task], parts: Path | None, key: str) -> list[Arrays]:
    """Each task has a seed of its own, so it gives the same arrays wherever and whenever it runs."""
    paths, done = [parts and parts / f"{key}-{n}.safetensors" for n in range(len(tasks))], {}
    for n, path in enumerate(paths):
        with suppress(OSError, SafetensorError):
            done |= {n: load_file(path)} if path else {}
    todo = [n for n in range(len(tasks)) if n not in done]
    if done:
        print(f"Going on from {len(done):,} of {len(tasks):,} parts.")
    for arrays, n in zip(spread(_call, [tasks[n] for n in todo], "Simulated studies", long=True), todo, strict=True):
        done[n] = arrays = {name: np.ascontiguousarray(values) for name, values in arrays.items()}
        if path := paths[n]:
            path.parent.mkdir(parents=True, exist_ok=True)
            save_atomically(arrays, path)
    return [done[n] for n in range(len(tasks))]


def _call(task: Task) -> Arrays:
    return task()
