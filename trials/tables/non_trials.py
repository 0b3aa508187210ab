"""Rows that are no finished trials of the experiment proper, or that the user leaves out."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from ...core.errors import InputError
from ...core.labels import EMPTY, code, in_order, key, listed, number, relabel, truth
from ..protocol import BUILT_IN_TASKS
from .cells import Cells, find_column
from .judge.practice import practice_rows
from .reading import Reading, values_of

_TIMEOUT_COLUMNS = ("timedout", "timeout", "tooslow", "noresponse")


def unwanted_rows(cells: Cells, reading: Reading, task: str | None) -> Iterator[tuple[str, pd.Series]]:
    """Each reason to drop rows, whatever was answered in them, with those rows."""
    text = cells.text
    main = [role for role in ("stimulus", "response", "correct", "confidence") if role in text]
    name = cells.names[main[-1]]
    if np.isnan(number(name)):  # a column named 3, as a DataFrame's may be, also holds ratings of 3
        yield "that repeat the header", text[main[-1]] == name
    yield "of practice", practice_rows(cells, reading)
    yield "that are not trials", text[main].isna().all(axis=1)
    if "phase" in text:
        yield "of thresholding", text["phase"].str.lower() == "thresholding"
    if "task" in text and task:
        named = text["task"].str.lower()
        # A column that never names this task may be a lab's own, with another meaning.
        others = set(named.dropna()) if (named == task).any() else BUILT_IN_TASKS
        yield "of the other task", named.isin(others - {task})
    for condition, rows in left_out(reading, cells.whole, text):
        yield f"whose {condition}", rows


def unfinished_rows(cells: Cells) -> Iterator[tuple[str, pd.Series]]:
    """Each reason why a trial lacks something that a fit needs, with those rows."""
    text = cells.text
    for name in cells.unused:
        if key(name) in _TIMEOUT_COLUMNS:
            flag = truth(cells.whole[name])
            # The same names are used for the time allowed, which is seldom 1 in a few rows and 0 or blank in others.
            if (flag.notna() | (cells.whole[name] == "")).all() and (flag == 1).mean() < 0.5:
                yield f"that {name} marks as missed", flag == 1
    answers = [role for role in ("confidence", "response" if "response" in text else "correct") if role in text]
    yield "with no response or rating", text[answers].isna().any(axis=1)
    yield "with no stimulus", text["stimulus" if "stimulus" in text else "correct"].isna()


def left_out(reading: Reading, *tables: pd.DataFrame) -> Iterator[tuple[str, pd.Series]]:
    """Each condition of `select` and `drop` in words, and the rows that it leaves out."""
    for name, values, rows in _matches(reading.select, tables):
        yield f"{name} is not {values}", ~rows
    for name, values, rows in _matches(reading.drop, tables):
        yield f"{name} is {values}", rows


def _matches(
    conditions: Mapping[str, str | Sequence[str]], tables: Sequence[pd.DataFrame]
) -> Iterator[tuple[str, str, pd.Series]]:
    """For each column: its name, the given values in words, and the rows that have one of them."""
    for name, given in conditions.items():
        column = relabel(find_column(name, *tables).astype(str), code).fillna("").replace("", EMPTY)
        wanted = values_of(given)
        absent = set(wanted) - set(column.unique())
        if absent:
            raise InputError(f"No row has {name}={min(absent)}. Its values are: {listed(in_order(column.unique()))}.")
        yield name, " or ".join(wanted), column.isin(wanted)
