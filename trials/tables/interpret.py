"""From files to a table of trials, with an account of how they were read."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
from tqdm import tqdm

from ..records import N_IMAGES
from ..sections import DIFFICULTIES, INSTRUCTIONS, N_DIGITS
from .cells import EMPTY, Cells, code, find_column, in_order, listed, number, relabel, truth
from .choices import STRAY_SHARE, code_choices, strays
from .columns import FLAGS, key
from .loading import load, own_task, reasons_to_drop, stack
from .mixtures import MixtureError, refuse_combined_scale
from .ratings import code_ratings, off_scale
from .reading import Reading, Scale
from .strength import is_signed, with_strength
from .times import seconds

OTHER = "other"  # the task of trials that are not of howsure's own
DIGITS = tuple(str(digit + 1) for digit in range(N_DIGITS))
_SYNONYMS = {"hard": "difficult", "speed focus": "speed", "accuracy focus": "accuracy"}


@dataclass
class Table:
    task: str = OTHER
    trials: pd.DataFrame = field(default_factory=pd.DataFrame)  # by role
    whole: pd.DataFrame = field(default_factory=pd.DataFrame)  # the same rows as the files have them
    scales: dict[str, Scale] = field(default_factory=dict)  # under "", or by level where the levels differ
    notes: list[str] = field(default_factory=list)
    dropped: dict[str, int] = field(default_factory=dict)  # rows, by reason


def read_tables(contents: Mapping[Path, bytes], reading: Reading) -> Table:
    """The files are coded together, so that a rating means the same in each."""
    files = tqdm(contents.items(), "Reading", delay=2, leave=False, disable=None)
    cells, table = stack([load(path, content, reading) for path, content in files]), Table()
    n_rows, task = len(cells.text), own_task(cells, reading)
    cells = drop(cells, reasons_to_drop(cells, reading, task), table.dropped)
    if len(cells.text):
        cells.refuse("participant", cells.text["participant"].isna(), "Fill it in, or delete the row.")
        cells.text["participant"] = _participants(cells.text["participant"])
        table.task = task or ("digits" if _shows_digits(cells, reading) else OTHER)
        coded = _code_parts(cells, reading, table)
        cells = cells.keep(cells.text.index.isin(coded.index))
        cells = with_strength(cells, coded["stimulus"], reading)
        table.trials, table.whole = _with_conditions(cells, coded, reading, table), cells.whole
        if len(contents) > 1:
            n_files = cells.places["file"].groupby(cells.text["participant"]).nunique()
            if repeated := list(n_files.index[n_files > 1]):
                table.notes.append(f"in several files: participant {listed(repeated)}")
    used = [f"{role}={name}" for role, name in cells.names.items() if role in table.trials and role not in FLAGS]
    unused = [str(name) for name in cells.whole if name not in cells.names.values() and ".this" not in str(name)]
    lines = [f"columns {', '.join(used)}", *cells.notes, *table.notes]
    if unused:
        lines.append(f"not used: {listed(unused)}")
    lines += [f"dropped {count:,} rows {reason}" for reason, count in table.dropped.items()]
    table.notes = [
        f"{cells.source}: {len(table.trials):,} trials in {n_rows:,} rows" + "".join(f"\n  {x}" for x in lines)
    ]
    return table


def drop(cells: Cells, reasons: Iterable[tuple[str, pd.Series]], dropped: dict[str, int]) -> Cells:
    """Each row is counted under its first reason."""
    keep = pd.Series(True, cells.text.index)
    for reason, rows in reasons:
        if count := int((keep & rows).sum()):
            dropped[reason] = dropped.get(reason, 0) + count
            keep &= ~rows
    return cells if keep.all() else cells.keep(keep)


def _participants(column: pd.Series) -> pd.Series:
    """IDs stay text, but for the ".0" that a column of floats gives to all."""
    floats = all(re.fullmatch(r"\d+[.,]0+", name) for name in column.unique())
    return relabel(column, lambda name: re.split("[.,]", name)[0] if floats else unicodedata.normalize("NFC", name))


def _shows_digits(cells: Cells, reading: Reading) -> bool:
    if not {"image", "stimulus", "response"} <= set(cells.text) or reading.choices:
        return False
    if key(cells.names["image"]) == "mnistindex":
        return True
    stimuli = relabel(cells.text["stimulus"], code)
    numbered = cells.text["image"].str.fullmatch(r"[\d.,]+").mean() > 0.9
    return bool(numbered and stimuli.isin(DIGITS).mean() > 0.95 and stimuli.isin(DIGITS[-2:]).any())


def _code_parts(cells: Cells, reading: Reading, table: Table) -> pd.DataFrame:
    dropped = dict(table.dropped)
    try:
        return _code(cells, reading, table, "")
    except MixtureError:
        if not reading.by:
            raise
    table.dropped = dropped
    columns = [relabel(find_column(name, cells.whole, cells.text).fillna(""), code) for name in reading.by]
    columns = [column.replace("", EMPTY) for column in columns]
    levels = columns[0].str.cat(columns[1:], sep=", ") if len(columns) > 1 else columns[0]
    parts = [_code(cells.keep(levels == level), reading, table, level) for level in in_order(levels.unique())]
    return pd.concat(parts).sort_index()


def _code(cells: Cells, reading: Reading, table: Table, level: str) -> pd.DataFrame:
    """Stimulus, response and confidence."""
    declared = reading.choices
    if table.task == "digits":
        declared = DIGITS
        for role in {"stimulus", "response"} & set(cells.text):
            remedy = f"That is off the scale: correct it to a whole number from 1 to {N_DIGITS}."
            cells.refuse(role, ~relabel(cells.text[role], code).isin(DIGITS), remedy)
    cells = drop(
        cells, [("whose stimulus or response is not among the choices", strays(cells, declared))], table.dropped
    )
    cells = drop(cells, [("whose rating is off the scale", off_scale(cells, reading.ratings))], table.dropped)
    if cells.text.empty:
        raise MixtureError(f"{cells.source}: no row has the given --choices and --ratings. Check their spelling.")
    choices, ratings = code_choices(cells, declared), code_ratings(cells, reading, table.task != OTHER)
    if not reading.ratings and len(choices.labels) == 2:
        refuse_combined_scale(cells, choices.response, ratings.confidence if ratings.given is None else ratings.given)
    table.scales[level] = Scale(choices.labels, ratings.n_ratings, bool(choices.response.all()), ratings.binned)
    prefix = f"{', '.join(reading.by)}={level}: " if level else ""
    table.notes += [prefix + note for note in (choices.note, ratings.note)]
    coded = {
        "stimulus": choices.stimulus,
        "response": choices.response
        if choices.response.all()
        else np.where(choices.response, choices.response, np.nan),
        "correct": choices.stimulus == choices.response,
        "confidence": ratings.confidence,
    }
    return pd.DataFrame(
        coded | ({} if ratings.given is None else {"given_confidence": ratings.given}), cells.text.index
    )


def _level(label: str) -> str:
    return _SYNONYMS.get(label := code(label.replace("_", " ")), label)


def _with_conditions(cells: Cells, coded: pd.DataFrame, reading: Reading, table: Table) -> pd.DataFrame:
    text, trials = cells.text, pd.concat([cells.text[["participant"]], coded], axis=1)
    if "given_confidence" in trials:
        trials["given_confidence"] = trials["given_confidence"].fillna(trials["confidence"])
    if "rt" in text:
        trials["rt"], note = seconds(cells, reading.rt_unit)
        table.notes.append(note)
    if "difficulty" in text:
        cells.refuse(
            "difficulty", text["difficulty"].isna(), "Fill it in, or do without it with --column difficulty=none."
        )
        trials["difficulty"] = levels = relabel(text["difficulty"], _level)
        if (usual := levels.isin([x for x in levels.unique() if x in DIFFICULTIES or np.isfinite(number(x))])).any():
            stray = ~usual & (levels.map(levels.value_counts(normalize=True)) < STRAY_SHARE)
            cells.refuse("difficulty", stray, "So rare a level looks like a slip. Correct it, or delete the row.")
        if is_signed(levels, trials["stimulus"]):
            trials["difficulty"] = relabel(levels, lambda level: code(abs(number(level))))
            table.notes.append(f"the sign of {cells.names['difficulty']} gives the stimulus, so its size is the level")
    else:
        table.notes.append("no column for difficulty, so all trials count as one level (--column difficulty=NAME)")
    if "instruction" in text:
        known = (instructions := relabel(text["instruction"], _level)).isin(INSTRUCTIONS)
        if table.task == "digits" or "instruction" in reading.columns or known.all():
            remedy = "Make it speed or accuracy with --recode instruction:OLD=speed, or give --column instruction=none."
            cells.refuse("instruction", ~known, remedy)
            trials["instruction"] = instructions
    if "image" in text and table.task != "digits":
        trials["image"] = text["image"].fillna("")
        if trials["image"].str.fullmatch(r"[0-9]{1,9}").all() and table.task != OTHER:
            trials["image"] = trials["image"].astype(np.int64)
    elif "image" in text:
        remedy = (
            f"That is off the scale: correct it to a whole number from 1 to {N_IMAGES}, or give --column image=none."
        )
        images = cells.numbers("image", remedy)
        cells.refuse("image", ~images.between(1, N_IMAGES) | (images % 1 != 0), remedy)
        trials["image"] = images.astype(np.int64)
    trials["simulated"] = False
    if "simulated" in text:
        cells.refuse("simulated", text["simulated"].notna() & (flag := truth(text["simulated"])).isna(), "Give 1 or 0.")
        trials["simulated"] = flag == 1
    return trials
