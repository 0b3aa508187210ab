"""The cells of one or more files as text, with a column for each role."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from ...core.errors import InputError
from .columns import key

BLANKS = ("", "na", "n/a", "#n/a", "nan", "null", "[]", "<na>")
DASHES = ("none", "-", "--", "\N{EN DASH}", "\N{EM DASH}", ".", "?")  # blank, unless they turn out to be labels
EMPTY = "(empty)"  # the level of the rows that are blank in a column of `by`
_NUMBER = r"-?[0-9]{1,20}(\.[0-9]+)?([eE][+-]?[0-9]{1,2})?"
_TRUTH = {"1": 1, "yes": 1, "y": 1, "correct": 1, "0": 0, "no": 0, "n": 0, "incorrect": 0, "wrong": 0, "error": 0}


def number(text: str) -> float:
    text = re.sub(r"(?<=\d) (?=\d{3}\b)", "", unicodedata.normalize("NFKC", text))  # a space may group thousands
    try:
        value = float(text.replace(",", ".").replace("\N{MINUS SIGN}", "-").removesuffix("%"))
    except ValueError:
        return math.nan
    return value if math.isfinite(value) and "_" not in text else math.nan


def code(label: object) -> str:
    """One spelling for labels that mean the same, such as `Left`, `['left']`, or `1,0` and `1`."""
    text = " ".join(unicodedata.normalize("NFKC", str(label)).casefold().split())
    text = re.sub(r"^\['([^']*)'\]$", r"\1", text)  # a list of one key, from PsychoPy
    if not math.isnan(value := number(text)):
        return f"{value + 0:.12g}"
    return {"true": "1", "false": "0"}.get(text, text.rstrip(".") or text)


def in_order(codes: Iterable[str]) -> list[str]:
    """Numbers by size, then text."""
    return sorted(codes, key=lambda text: (math.inf if math.isnan(value := number(text)) else value, text))


def listed(codes: Sequence[str], most: int = 12) -> str:
    return ", ".join(text[:40] for text in codes[:most]) + f" and {len(codes) - most:,} more" * (len(codes) > most)


def relabel(column: pd.Series, change: Callable[[str], Any]) -> pd.Series:
    """Each distinct cell is changed once. Blanks stay."""
    at, distinct = column.factorize()
    labels = pd.Series([change(cell) for cell in distinct], dtype=str)
    return pd.Series(labels.array.take(at, allow_fill=True), column.index)


def positions(column: pd.Series, labels: Sequence[str]) -> np.ndarray:
    """Where each cell stands among the labels, from 0."""
    at, distinct = column.factorize()
    return pd.Index(labels).get_indexer(pd.Index(distinct))[at]


def truth(column: pd.Series) -> pd.Series:
    """1, 0, or NaN for anything else."""
    at, distinct = column.factorize()
    return pd.Series(np.array([*(_TRUTH.get(code(cell), np.nan) for cell in distinct), np.nan])[at], column.index)


def column_names(given: str | Iterable[str] | None) -> tuple[str, ...]:
    """None, one name or several as a tuple, with each column once."""
    names: dict[str, str] = {}
    for name in [given] if isinstance(given, str) else given or ():
        if name:
            names.setdefault(key(name), name)
    return tuple(names.values())


def find_column(name: str, *tables: pd.DataFrame) -> pd.Series:
    """By its exact name, or else whatever its case and punctuation."""
    columns = [(str(own), table) for table in tables for own in table.columns]
    for own, table in sorted(columns, key=lambda column: column[0] != name):
        if key(own) == key(name):
            return table[own]
    known = list(dict.fromkeys(own for own, _ in columns))
    raise InputError(f"There is no column {name!r}. Choose from: {listed(known, 60)}.")


@dataclass
class Cells:
    text: pd.DataFrame  # by role, with NaN for a blank
    whole: pd.DataFrame  # every column, by the file's own name
    names: dict[str, str]  # the file's name for each role
    paths: Sequence[Path]
    places: pd.DataFrame  # each row's `file` and `line`
    notes: Sequence[str] = ()  # on how the files became rows of trials

    @property
    def source(self) -> str:
        return self.paths[0].name + f" and {len(self.paths) - 1:,} more files" * (len(self.paths) > 1)

    def keep(self, rows: Any) -> Self:
        return replace(self, text=self.text[rows], whole=self.whole[rows], places=self.places[rows])

    def refuse(self, role: str, bad: Any, remedy: str) -> None:
        if len(rows := np.flatnonzero(bad)):
            (file, line), value = self.places.iloc[rows[0]], self.text[role].iloc[rows[0]]
            others = f" (and {len(rows) - 1:,} more lines)" * (len(rows) > 1)
            shown = "empty" if pd.isna(value) else repr(value[:40])
            raise InputError(f"{self.paths[file]}, line {line}{others}: {self.names[role]} is {shown}. {remedy}")

    def numbers(self, role: str, remedy: str = "Give a number.") -> pd.Series:
        text = self.text[role].str.replace(",", ".")
        if (odd := text.notna() & ~text.str.fullmatch(_NUMBER)).any():  # few, as a rule, and this is slow
            text = text.mask(odd, relabel(text[odd], lambda cell: str(number(cell))))
            self.refuse(role, odd & (text == "nan"), remedy)
        return text.astype("float64[pyarrow]").astype(float)
