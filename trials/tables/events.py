"""The table of trials that goes with a recording. Every row keeps its place, and it may lack choices or ratings."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...core.errors import InputError
from ...core.labels import code, in_order, key, listed, number, positions, relabel, truth
from .categories import with_categories
from .cells import Account, Cells
from .choices import code_choices
from .interpret import read_tables
from .judge.accuracy import refuse_wrong_codes
from .loading import load, own_task, stack
from .non_trials import unfinished_rows, unwanted_rows
from .reading import Reading

CATEGORIES = (("face", "house"), ("faces", "houses"))
_NUMBERS = ("trial", "onset", "sample")


class Events(NamedTuple):
    rows: pd.DataFrame  # by role, with `usable`; `stimulus` is 0 where a row shows neither category
    whole: pd.DataFrame
    labels: tuple[str, ...]
    notes: list[str]


def read_events(path: Path, content: bytes, reading: Reading) -> Events:
    cells = stack([load(path, content, reading, rated=False)])
    shown = relabel(cells.text.get("stimulus", pd.Series("", cells.text.index)), code)
    # A table of events may hold others, such as fixations and key presses.
    reading = replace(
        reading, choices=reading.choices or next((p for p in CATEGORIES if set(p) < set(shown.dropna())), None)
    )
    if "confidence" in cells.text and {"response", "correct"} & set(cells.text):
        table = read_tables({path: content}, reading)
        trials, notes, labels = table.trials, table.notes, table.scales[""].choices if table.scales else ()
    else:
        trials, labels, notes = _unrated(cells, reading)
    if len(labels) != 2:
        raise InputError(
            f"{path} has finished trials of {listed(labels) or 'no stimulus'}, and decoding takes two. "
            "Name them with --choices A,B, or their column with --column stimulus=NAME."
        )
    rows = trials.reindex(cells.text.index).assign(usable=cells.text.index.isin(trials.index))
    written = cells.text["participant"]
    rows["participant"] = written.map(rows["participant"].groupby(written).first()).ffill().bfill()
    rows["stimulus"] = rows["stimulus"].fillna(pd.Series(positions(shown.fillna(""), labels) + 1)).astype(int)
    rows["phase"] = cells.text["phase"].str.lower() if "phase" in cells.text else "main"
    for name, column in cells.whole.items():
        if (role := key(str(name))) in _NUMBERS or (role == "contrast" and "difficulty" not in rows):
            rows[role] = column.map(number) if role in _NUMBERS else relabel(column, code)
    if "contrast" in rows:  # thresholding gives each person their own, so they are ranked
        ranked = rows[rows["usable"]].groupby("participant")["contrast"].transform(_low_or_high)
        rows = rows.assign(difficulty=ranked) if ranked.notna().all() else rows
        notes.append("contrast stands for difficulty if it has two levels")
    return Events(rows, cells.whole, labels, notes)


def _low_or_high(contrast: pd.Series) -> pd.Series:
    levels = in_order(contrast.unique())
    if len(levels) == 2 and np.isfinite([*map(number, levels)]).all():
        return contrast.map(dict(zip(levels, ("low", "high"), strict=True)))
    return contrast.where(pd.Series(len(levels) == 2, contrast.index))


def _unrated(cells: Cells, reading: Reading) -> tuple[pd.DataFrame, tuple[str, ...], list[str]]:
    """The trials of a table that lacks ratings, their labels, and notes."""
    account = Account()
    cells = account.drop(cells, unwanted_rows(cells, reading, own_task(cells, reading)))
    cells = account.drop(cells, unfinished_rows(cells))
    labels = tuple(map(code, reading.choices or ()))
    if not len(cells):
        answers = pd.DataFrame({"stimulus": []})
    elif {"response", "correct"} & set(cells.text):
        cells, choices = code_choices(cells, reading.choices, reading, account)
        refuse_wrong_codes(cells, choices.labels, choices.alternatives, reading)
        labels = choices.labels
        answers = cells.coded[["stimulus", "response"]]
    else:
        cells = with_categories(cells, labels, account)
        labels = labels or tuple(in_order(cells.codes("stimulus").unique()))
        others = ~cells.codes("stimulus").isin(labels)
        cells = account.drop(cells, [("whose stimulus is not among the choices", others)])
        answers = pd.DataFrame({"stimulus": positions(cells.codes("stimulus"), labels) + 1}, cells.text.index)
    simulated = "simulated" in cells.text and truth(cells.text["simulated"]) == 1
    trials = cells.text[["participant"]].assign(simulated=simulated).join(answers)
    lacks = "ratings" if "response" in trials else "choices or ratings"
    lines = [f"{cells.source}: {len(trials):,} trials, with no {lacks} (--column ROLE=NAME names a column)"]
    return trials, labels, lines + [f"dropped {count:,} rows {reason}" for reason, count in account.dropped.items()]
