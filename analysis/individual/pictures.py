"""Finding each trial's picture among those that a lab's own ensemble was trained on."""

from pathlib import PureWindowsPath

import numpy as np
import pandas as pd

from ...stimuli import Labelled
from ...trials import InputError


def picture_numbers(trials: pd.DataFrame, pictures: Labelled, n_choices: int) -> np.ndarray:
    """A trial names its picture by its file, with or without folder and suffix, or by its number from 1."""
    if "image" not in trials:
        raise InputError(
            "This ensemble needs each trial's picture, and there is no column 'image'. Give --column image=NAME."
        )
    known: dict[str, list[int]] = {}
    for number, file in enumerate(pictures.files, 1):
        for spelling in dict.fromkeys(_spellings(file)):
            known.setdefault(spelling, []).append(number)
    at, names = trials["image"].astype(str).factorize()
    found = [next((known[key] for key in _spellings(name) if key in known), []) for name in names]
    if not all(len(each) == 1 for each in found) and all(name.isdecimal() for name in names):
        found = [[int(name)] * (1 <= int(name) <= len(pictures.files)) for name in names]
    for name, each in zip(names, found, strict=True):
        if len(each) != 1:
            raise InputError(
                f"The image {name!r} is {'several' if each else 'none'} of the ensemble's pictures, such as "
                f"{pictures.files[0]}. Name each with its folder, or train on the pictures that were shown."
            )
    numbers = np.array(found)[at, 0]
    pairs = set(zip(trials["stimulus"], pictures.labels[numbers - 1], strict=True))
    if not len(pairs) == len(dict(pairs)) == len(set(dict(pairs).values())) == len(pictures.categories) == n_choices:
        raise InputError(
            f"The trials' {n_choices} stimuli do not pair off with the categories of their pictures "
            f"({', '.join(pictures.categories)}). Check the image column, and train on the pictures that were shown."
        )
    return numbers


def _spellings(file: str) -> tuple[str, ...]:
    path = PureWindowsPath(file.casefold())  # which takes either kind of slash
    return f"{path.parent.name}/{path.name}", f"{path.parent.name}/{path.stem}", path.name, path.stem
