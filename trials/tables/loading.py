"""From files to cells, with a column for each role and a participant for each row."""

import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from ...core.advice import Doubt, Remedy, option
from ...core.errors import InputError
from ...core.labels import code, key, listed, relabel
from ..protocol import BUILT_IN_TASKS, PROTOCOLS
from .cells import BLANKS, DASHES, Cells
from .columns import NONE, find_columns, known_names
from .formats import read_sheet
from .missing_roles import refuse_counts, require_roles
from .people import FOLDER, named_after_file
from .reading import Reading, values_of
from .rows import one_row_per_trial
from .sheet import Sheet
from .signed import scale_as_confidence

_OPTIONAL_IN_A_FILE = {"practice", "phase", "task", "simulated"}


def bids_entities(path: Path) -> dict[str, str]:
    """What a BIDS file's name says, such as its `sub` and `task`."""
    is_bids = re.fullmatch(r"sub-[A-Za-z0-9+]+(_[a-z]+-[A-Za-z0-9+]+)*_[a-z]+", path.stem)
    return dict(re.findall(r"([a-z]+)-([A-Za-z0-9+]+)", path.stem)) if is_bids else {}


def of_one_task(paths: Sequence[Path], reading: Reading) -> list[Path]:
    """BIDS keeps each task in files of its own, and another task's may have other columns."""
    tasks = {path: code(bids_entities(path).get("task", "")) for path in paths}
    given = next((value for name, value in reading.select.items() if key(name) == "task"), reading.task)
    wanted = set(values_of(given or ())) & set(tasks.values())
    if wanted:
        return [path for path, task in tasks.items() if task in (*wanted, "")]
    named = sorted(set(tasks.values()) - {""})
    if len(named) > 1 and "task" not in map(key, reading.by):
        raise Doubt(
            f"These files are of several tasks: {listed(named)}.",
            *(Remedy(f"To read only {task}", select={"task": task}) for task in named[:4]),
            Remedy("To fit each, if all have ratings", by=["task"]),
        )
    return list(paths)


def load(path: Path, content: bytes | Sheet, reading: Reading, rated: bool = True) -> Cells:
    """Read one file's bytes, or a DataFrame's sheet.

    Trials that need not be `rated`, such as the events of a recording, need only a stimulus.
    """
    if isinstance(content, Sheet):
        sheet = content
    else:
        sheet = read_sheet(path, content, known_names(reading.columns), reading.sheet)
    row_labels = sheet.row_labels
    sheet, chosen = one_row_per_trial(path, sheet, reading)
    header = sheet.header
    if key(chosen.get("participant", "")) == FOLDER and FOLDER not in map(key, header):
        chosen = {**chosen, "participant": NONE}
    columns = [sheet.cells[at].str.strip() for at in range(len(header))]
    positions = find_columns(path, header, chosen, lambda at: _is_empty(columns[at]))
    names = {role: header[at] for role, at in positions.items()}
    index = sheet.cells.index
    whole = pd.DataFrame({name: column for name, column in zip(header, columns, strict=True) if name}, index)
    text = pd.DataFrame({role: columns[at] for role, at in positions.items()}, index)
    for entity, label in bids_entities(path).items():
        whole[entity] = whole.get(entity, label)
        if entity == "task" and "task" not in text:
            text["task"] = label
            names["task"] = "task"
    recodings = _recodings(path, text, reading)
    filled = (text != "").any(axis=1) | (whole != "").any(axis=1)
    cells = Cells(
        text=_without_blanks(_recoded(text, recodings), reading),
        whole=whole,
        names=names,
        paths=[path],
        places=pd.DataFrame({"file": 0, "line": index}, index),
        written=text[list(recodings)],
        coded=pd.DataFrame(index=index),
        notes=sheet.notes,
        row_labels=row_labels,
    )
    if not filled.all():
        cells = cells.keep(filled)
    refuse_counts(cells, columns[0] if columns else None)
    require_roles(cells, reading, rated)
    if rated:
        cells = scale_as_confidence(cells)
    return cells if "participant" in names else named_after_file(cells, bids_entities(path).get("sub"), reading)


def _is_empty(column: pd.Series) -> bool:
    """Whether a column has rows, and only blanks in them. Most columns show that they do not in their first rows."""
    return all(len(rows) and rows.str.lower().isin(BLANKS).all() for rows in (column.head(100), column))


def _recodings(path: Path, text: pd.DataFrame, reading: Reading) -> dict[str, dict[str, str]]:
    """By role, the new value for each old code."""
    recodings: dict[str, dict[str, str]] = {}
    for role, changes in reading.recode.items():
        if reading.does_without(role):
            continue
        if role == "confidence" and role not in text:  # one scale for choice and rating may be called the response
            role = "response"
        if role not in text:
            raise InputError(f"{path} has no {role} to recode. Name one with {option('columns')}, or leave that out.")
        recodings.setdefault(role, {}).update({code(old): str(new) for old, new in changes.items()})
    return recodings


def _recoded(text: pd.DataFrame, recodings: dict[str, dict[str, str]]) -> pd.DataFrame:
    for role, new in recodings.items():
        text = text.assign(**{role: relabel(text[role], lambda cell, new=new: new.get(code(cell), cell))})
    return text


def _without_blanks(text: pd.DataFrame, reading: Reading) -> pd.DataFrame:
    """Put NaN for each way of writing a blank, unless it is a label, as `none` is for a stimulus in detection."""
    shown = text.get("stimulus", pd.Series(dtype=str)).str.lower().value_counts(normalize=True)
    labels = {*shown.index[shown > 0.1].intersection(list(DASHES)), *map(code, reading.choices or ())}
    usual = {*BLANKS, *DASHES}
    blanks = {
        "participant": {""},  # NA may be somebody's initials
        "difficulty": set(BLANKS),
        "stimulus": usual - labels,
        "response": usual - labels,
        "confidence": usual - set(map(code, reading.ratings or ())),
    }
    blank = {role: cells.str.lower().isin(blanks.get(str(role), usual)) for role, cells in text.items()}
    return text.mask(pd.DataFrame(blank, text.index))


def stack(files: Sequence[Cells]) -> Cells:
    """Put the files' rows one under another. They must have the same roles."""
    for role in sorted({role for cells in files for role in cells.names} - _OPTIONAL_IN_A_FILE):
        lacking = [cells for cells in files if role not in cells.names]
        if lacking:
            cause = f"{lacking[0].paths[0]} has no {role} column, and other files do. Add it, or fit them apart."
            remedies = [] if role == "confidence" else [Remedy("To do without it in all", columns={role: NONE})]
            raise Doubt(cause, *remedies)
    tables = {
        name: pd.concat([getattr(cells, name) for cells in files], ignore_index=True)
        for name in ("text", "whole", "written", "coded")
    }
    return Cells(
        names={role: name for cells in reversed(files) for role, name in cells.names.items()},
        paths=[cells.paths[0] for cells in files],
        places=pd.concat([cells.places.assign(file=n) for n, cells in enumerate(files)], ignore_index=True),
        notes=tuple(dict.fromkeys(note for cells in files for note in cells.notes)),
        row_labels=files[0].row_labels,  # a DataFrame is never stacked with anything else
        **tables,
    )


def own_task(cells: Cells, reading: Reading) -> str | None:
    """Which of howsure's own tasks the rows are of, if any."""
    named = {code(task) for task in cells.text["task"].dropna().unique()} if "task" in cells.text else set()
    if reading.task and reading.task not in named | set(PROTOCOLS):
        known = ", ".join(sorted(named | set(PROTOCOLS)))
        raise InputError(f"{cells.source} names no task {reading.task}. Give {option('task')} one of: {known}.")
    if reading.task or not named:
        return reading.task
    ours = sorted(named & BUILT_IN_TASKS)
    if len(ours) > 1:
        remedies = [Remedy(f"To read {task}", task=task) for task in ours]
        raise Doubt(f"{cells.source} holds more than one task.", *remedies)
    # Another lab may have a task called faces, among others.
    return ours[0] if len(ours) == len(named) == 1 else None
