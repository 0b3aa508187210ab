"""A plan's pieces of work, each kept on disk once it is done."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from ...model.files import load_checked, save_checked
from ...model.parallel import parallel_map

Arrays = dict[str, np.ndarray]
Work = Callable[[], Arrays]


def do_parts(parts: Sequence[Work], folder: Path | None, key: str) -> list[Arrays]:
    """Do the parts that are not done yet, and return every part's arrays, in order.

    Args:
        parts: Each has a seed of its own, so it gives the same arrays wherever and whenever it runs.
        folder: Where finished parts are kept, if anywhere. A part whose file is damaged is done again.
        key: Stands for everything that the arrays depend on.
    """
    numbers = range(len(parts))
    paths = {number: folder / f"{key}-{number}.safetensors" for number in numbers} if folder else {}
    done: dict[int, Arrays] = {}
    for number, path in paths.items():
        kept = load_checked(path)
        if kept is not None:
            done[number] = kept
    if done:
        print(f"Going on from {len(done):,} of {len(parts):,} parts.")

    todo = [number for number in numbers if number not in done]
    outcomes = parallel_map(_call, [parts[number] for number in todo], "Simulated studies", long=True)
    for arrays, number in zip(outcomes, todo, strict=True):
        done[number] = {name: np.ascontiguousarray(values) for name, values in arrays.items()}
        if folder:
            save_checked(done[number], paths[number])
    return [done[number] for number in numbers]


def _call(work: Work) -> Arrays:
    return work()
