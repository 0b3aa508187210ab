"""What a trial has beside its answers: its time, difficulty, instruction and image, and whether it is simulated."""

import numpy as np
import pandas as pd

from ...core.advice import Remedy
from ...core.labels import code, number, relabel, truth
from ..protocol import shows_mnist
from ..records import N_IMAGES
from ..sections import DIFFICULTIES, INSTRUCTIONS
from .cells import Account, Cells
from .columns import NONE
from .judge.difficulty import is_signed
from .reading import Reading
from .strays import STRAY_SHARE
from .times import seconds

OTHER = "other"  # the task of trials that are not of howsure's own
_SYNONYMS = {"hard": "difficult", "speed focus": "speed", "accuracy focus": "accuracy"}


def conditions_of(cells: Cells, task: str, reading: Reading, account: Account) -> dict[str, pd.Series]:
    """A column for each of those roles that the cells have."""
    columns = {}
    if "rt" in cells.coded:
        columns["rt"], note = seconds(cells, reading.rt_unit)
        account.notes.append(note)
    if "difficulty" in cells.text:
        columns["difficulty"] = _difficulty(cells, account)
    elif not reading.does_without("difficulty"):
        account.notes.append("no column for difficulty was found, so all trials count as one level")
    if "instruction" in cells.text:
        instructions = relabel(cells.text["instruction"], _level)
        known = instructions.isin(INSTRUCTIONS)
        if shows_mnist(task) or "instruction" in reading.columns or known.all():
            cells.refuse("instruction", ~known, "It must be speed or accuracy.", _without("instruction"))
            columns["instruction"] = instructions
    if "image" in cells.text:
        columns["image"] = _images(cells, task)
    columns["simulated"] = pd.Series(False, cells.text.index)
    if "simulated" in cells.text:
        flag = truth(cells.text["simulated"])
        cells.refuse("simulated", cells.text["simulated"].notna() & flag.isna(), "Give 1 or 0.")
        columns["simulated"] = flag == 1
    return columns


def _without(role: str) -> Remedy:
    return Remedy("To do without that column", columns={role: NONE})


def _level(label: str) -> str:
    label = code(label.replace("_", " "))
    return _SYNONYMS.get(label, label)


def _difficulty(cells: Cells, account: Account) -> pd.Series:
    cells.refuse("difficulty", cells.text["difficulty"].isna(), "Fill it in.", _without("difficulty"))
    levels = relabel(cells.text["difficulty"], _level)
    usual = levels.isin([label for label in levels.unique() if label in DIFFICULTIES or np.isfinite(number(label))])
    if usual.any():
        rare = ~usual & (levels.map(levels.value_counts(normalize=True)) < STRAY_SHARE)
        cells.refuse("difficulty", rare, "So rare a level looks like a slip. Correct it, or delete the row.")
    if is_signed(levels, cells.coded["stimulus"]):
        account.notes.append(f"the sign of {cells.names['difficulty']} gives the stimulus, so its size is the level")
        return relabel(levels, lambda level: code(abs(number(level))))
    return levels


def _images(cells: Cells, task: str) -> pd.Series:
    """Numbers for our own tasks, and otherwise the cells as they are."""
    if shows_mnist(task):
        cause = f"That is off the scale: correct it to a whole number from 1 to {N_IMAGES}."
        images = cells.numbers("image", cause, _without("image"))
        cells.refuse("image", ~images.between(1, N_IMAGES) | (images % 1 != 0), cause, _without("image"))
        return images.astype(np.int64)
    images = cells.text["image"].fillna("")
    return images.astype(np.int64) if task != OTHER and images.str.fullmatch(r"[0-9]{1,9}").all() else images
