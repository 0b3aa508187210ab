"""From files to cells: finding the columns, and the rows that are finished trials of the experiment proper."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import pandas as pd

from ...core.errors import InputError
from ..protocol import TASKS
from .cells import BLANKS, DASHES, Cells, code, find_column, in_order, listed, relabel, truth
from .columns import NONE, find_columns, key, known_names
from .formats import read_sheet
from .reading import Reading
from .rows import one_row_per_trial

MAX_TRIALS_OF_ONE = 10_000  # in a file that does not say whose they are
_PRACTICE = r"(?i)prac|train|warm.?up"
_PHASE_COLUMNS = ("phase", "block", "blocktype", "trialtype", "stage", "part")
_NOT_PEOPLE = r"block|run|sess|phase|trial|cond|task|this|date|rate|version|exp|stage|part$|day"


def bids_entities(path: Path) -> dict[str, str]:
    """What a BIDS file's name says, such as its `sub` and `task`."""
    is_bids = re.fullmatch(r"sub-[A-Za-z0-9+]+(_[a-z]+-[A-Za-z0-9+]+)*_[a-z]+", path.stem)
    return dict(re.findall(r"([a-z]+)-([A-Za-z0-9+]+)", path.stem)) if is_bids else {}


def of_one_task(paths: Sequence[Path], reading: Reading) -> list[Path]:
    """BIDS keeps each task in files of its own, and another task's may have other columns."""
    tasks = {path: code(bids_entities(path).get("task", "")) for path in paths}
    given = next((value for name, value in reading.select.items() if key(name) == "task"), reading.task)
    if wanted := {code(task) for task in ([given] if isinstance(given, str) else given or ())} & set(tasks.values()):
        return [path for path, task in tasks.items() if task in (*wanted, "")]
    if len(named := sorted(set(tasks.values()) - {""})) > 1 and "task" not in map(key, reading.by):
        raise InputError(
            f"These files are of several tasks: {listed(named)}. "
            f"Fit each with --by task, or choose one with --select task={named[0]}."
        )
    return list(paths)


def load(path: Path, content: bytes, reading: Reading, rated: bool = True) -> Cells:
    sheet = read_sheet(path, content, known_names(reading.columns), reading.sheet)
    sheet, chosen = one_row_per_trial(path, sheet, reading)
    header, cells, notes = sheet
    positions = find_columns(path, header, chosen, rated)
    names = {role: header[at] for role, at in positions.items()}
    whole = pd.DataFrame({name: cells[at].str.strip() for at, name in enumerate(header) if name})
    text = pd.DataFrame({role: cells[at].str.strip() for role, at in positions.items()})
    for entity, label in bids_entities(path).items():
        whole[entity] = whole.get(entity, label)
        if entity == "task" and "task" not in text:
            text["task"], names["task"] = label, "task"
    for role, changes in reading.recode.items():
        if role not in text:
            raise InputError(f"{path} has no column for {role} to recode. Name it with --column {role}=NAME.")
        new = {code(old): value for old, value in changes.items()}
        text[role] = relabel(text[role], lambda cell, new=new: new.get(code(cell), cell))
    filled = (text != "").any(axis=1) | (whole != "").any(axis=1)
    places = pd.DataFrame({"file": 0, "line": text.index}, text.index)
    loaded = Cells(_without_blanks(text, reading), whole, names, [path], places, notes).keep(filled)
    return loaded if "participant" in names else _of_one_person(loaded, reading)


def _without_blanks(text: pd.DataFrame, reading: Reading) -> pd.DataFrame:
    shown = text.get("stimulus", pd.Series(dtype=str)).str.lower().value_counts(normalize=True)
    labels = {*shown.index[shown > 0.1].intersection(list(DASHES)), *map(code, reading.choices or ())}
    blanks = {
        "participant": {""},  # NA may be somebody's initials
        "difficulty": set(BLANKS),
        "stimulus": {*BLANKS, *DASHES} - labels,
        "response": {*BLANKS, *DASHES} - labels,
        "confidence": {*BLANKS, *DASHES} - set(map(code, reading.ratings or ())),
    }
    blank = {role: cells.str.lower().isin(blanks.get(str(role), {*BLANKS, *DASHES})) for role, cells in text.items()}
    return text.mask(pd.DataFrame(blank))


def _of_one_person(cells: Cells, reading: Reading) -> Cells:
    """A file with no column for the participant is named after them."""
    path = cells.paths[0]
    bids = bids_entities(path).get("sub")

    if not bids and key(reading.columns.get("participant", "")) != NONE:
        suspects = [
            str(name) for name in cells.whole if name not in cells.names.values() and _names_people(cells.whole[name])
        ]
        if suspects or len(cells.text) > MAX_TRIALS_OF_ONE:
            raise InputError(
                f"{path} has no column 'participant', and may hold several people. Name it with --column participant="
                f"{suspects[0] if suspects else 'NAME'}, or say that each file is one person with "
                "--column participant=none."
            )
    cells.text = cells.text.assign(participant=bids or path.stem)
    cells.names["participant"] = "(the file's name)"
    return cells


def _names_people(column: pd.Series) -> bool:
    name, n = key(str(column.name)), column.nunique()
    if re.search(r"subj|partic|observ|person|patient|^(id|[ps]id|ppt?|name|initials)$", name):
        return 1 < n < len(column) / 2
    runs = (column != column.shift()).sum()
    return n > 1 and runs <= min(2 * n, len(column) / 20) and not re.search(_NOT_PEOPLE, name)


def stack(files: Sequence[Cells]) -> Cells:
    for role in {role for cells in files for role in cells.names} - {"practice", "phase", "task", "simulated"}:
        if lacking := [cells for cells in files if role not in cells.names]:
            remedy = f"Name it with --column {role}=NAME, do without it with --column {role}=none, or fit them apart."
            raise InputError(f"{lacking[0].paths[0]} has no {role} column, and other files do. {remedy}")
    return Cells(
        pd.concat([cells.text for cells in files], ignore_index=True),
        pd.concat([cells.whole for cells in files], ignore_index=True),
        {role: name for cells in reversed(files) for role, name in cells.names.items()},
        [cells.paths[0] for cells in files],
        pd.concat([cells.places.assign(file=n) for n, cells in enumerate(files)], ignore_index=True),
        tuple(dict.fromkeys(note for cells in files for note in cells.notes)),
    )


def own_task(cells: Cells, reading: Reading) -> str | None:
    named = {code(task) for task in cells.text.get("task", pd.Series(dtype=str)).dropna().unique()}
    if len(ours := named & set(TASKS)) > 1 and not reading.task:
        raise InputError(f"{cells.source} holds both tasks. Choose one with --task digits or --task faces.")
    # Another lab may have a task called faces, among others.
    return reading.task or (next(iter(ours)) if ours and ours == named else None)


def selected(select: Mapping[str, str | Sequence[str]], *tables: pd.DataFrame) -> Iterator[tuple[str, pd.Series]]:
    """Each condition in words, and the rows that meet it."""
    for name, given in select.items():
        column = relabel(find_column(name, *tables).astype(str), code)
        wanted = [code(value) for value in ([given] if isinstance(given, str) else given)]
        if absent := set(wanted) - set(known := column.dropna().unique()):
            raise InputError(f"No row has {name}={min(absent)}. Its values are: {listed(in_order(known))}.")
        yield f"{name} is not {' or '.join(wanted)}", column.isin(wanted)


def reasons_to_drop(cells: Cells, reading: Reading, task: str | None) -> Iterator[tuple[str, pd.Series]]:
    text, empty = cells.text, pd.Series("", cells.text.index)
    main = [role for role in ("stimulus", "response", "correct", "confidence") if role in text]
    yield "that repeat the header", text[main[-1]] == cells.names[main[-1]]
    yield "of practice", _practice(cells, reading)
    yield "that are not trials", text[main].isna().all(axis=1)
    yield "of thresholding", text.get("phase", empty).str.lower() == "thresholding"
    yield "of the other task", text.get("task", empty).str.lower().isin(set(TASKS) - {task} if task else ())
    for condition, rows in selected(reading.select, cells.whole, text):
        yield f"whose {condition}", ~rows
    answer = [role for role in ("confidence", "response" if "response" in text else "correct") if role in text]
    yield "with no response or rating", text[answer].isna().any(axis=1)
    yield "with no stimulus", text["stimulus" if "stimulus" in text else "correct"].isna()


def _practice(cells: Cells, reading: Reading) -> pd.Series:
    rows = pd.Series(False, cells.text.index)
    if key(reading.columns.get("practice", "")) == NONE:
        return rows
    for name, column in cells.whole.items():
        if key(str(name)) in _PHASE_COLUMNS:
            rows |= column.str.match(r"(?i)practi[cs]e|training|warm.?up")
        elif str(name).endswith(".thisN") and re.search(_PRACTICE, str(name)):  # a loop of PsychoPy's Builder
            rows |= column.str.fullmatch(r"[\d.,]+")
    if "practice" in cells.text:
        column = cells.text["practice"]
        flagged = (truth(column) == 1) | column.str.match(_PRACTICE)
        if "practice" not in reading.columns:
            # In a study of learning, such a column names a group or a condition.
            share = flagged.groupby(cells.text["participant"]).mean()
            remedy = f"Drop them with --column practice={cells.names['practice']}, or keep them with practice=none."
            cells.refuse("practice", flagged & bool(share.max() > 0.4), f"So many rows may not be practice. {remedy}")
        rows |= flagged
    return rows
