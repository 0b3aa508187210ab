"""The table of trials that goes with a recording. Every row keeps its place, and it may lack choices or ratings."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...core.advice import option
from ...core.errors import InputError
from ...core.labels import code, in_order, key, listed, number, numbers_in, positions, relabel, truth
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
    """A table of events, row for row.

    Attributes:
        rows: A column for each role, and `usable`. `stimulus` is 0 where a row shows neither category.
        whole: The same rows, as the file has them.
        labels: Of the two stimuli.
        notes: How the table was read.
    """

    rows: pd.DataFrame
    whole: pd.DataFrame
    labels: tuple[str, ...]
    notes: list[str]


def read_events(path: Path, content: bytes, reading: Reading) -> Events:
    """Read the file at `path` from its bytes. Rows that are no finished trials stay, as they may have markers."""
    cells = stack([load(path, content, reading, rated=False)])
    shown = cells.codes("stimulus").fillna("") if "stimulus" in cells.text else pd.Series("", cells.text.index)
    reading = reading.changed(choices=reading.choices or _categories_among_other_events(shown))
    if "confidence" in cells.text and {"response", "correct"} & set(cells.text):
        table = read_tables({path: content}, reading)
        trials = table.trials
        labels = table.scales[""].choices if table.scales else ()
        notes = table.notes
    else:
        trials, labels, notes = _unrated(cells, reading)
    if len(labels) != 2:
        raise InputError(
            f"{path} has finished trials of {listed(labels) or 'no stimulus'}, and decoding takes two. Name them with "
            f"{option('choices', ['A', 'B'])}, or their column with {option('columns', {'stimulus': 'NAME'})}."
        )
    rows = trials.reindex(cells.text.index).assign(usable=cells.text.index.isin(trials.index))
    written_ids = cells.text["participant"]
    clean_ids = rows["participant"].groupby(written_ids).first()
    rows["participant"] = written_ids.map(clean_ids).ffill().bfill()
    rows["stimulus"] = rows["stimulus"].fillna(pd.Series(positions(shown, labels) + 1)).astype(int)
    rows["phase"] = cells.text["phase"].str.lower() if "phase" in cells.text else "main"
    for name, column in cells.whole.items():
        role = key(str(name))
        if role in _NUMBERS:
            rows[role] = numbers_in(column)
        elif role == "contrast" and "difficulty" not in rows:
            rows[role] = relabel(column, code)
    if "contrast" in rows:  # thresholding gives each person their own, so they are ranked
        ranked = rows[rows["usable"]].groupby("participant")["contrast"].transform(_low_or_high)
        if ranked.notna().all():
            rows["difficulty"] = ranked
            notes.append("contrast stands for difficulty")
    return Events(rows, cells.whole, labels, notes)


def _categories_among_other_events(shown: pd.Series) -> tuple[str, ...] | None:
    """Faces and houses, if the table also has events such as fixations and key presses."""
    labels = set(shown) - {""}
    return next((pair for pair in CATEGORIES if set(pair) < labels), None)


def _low_or_high(contrast: pd.Series) -> pd.Series:
    """One person's two contrasts as `low` and `high`. Two words stay, and any other number of levels becomes blank."""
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
    lines = [f"{cells.source}: {len(trials):,} trials, with no {lacks} ({option('columns')} names a column)"]
    return trials, labels, lines + [f"dropped {count:,} rows {reason}" for reason, count in account.dropped.items()]
