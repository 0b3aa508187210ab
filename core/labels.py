"""Labels and names as people type them: one spelling for each, their order, and the numbers that they stand for."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

EMPTY = "(empty)"  # stands for a blank cell, in a level of `by` and in `select` and `drop`
_TRUTH = {"1": 1, "yes": 1, "y": 1, "correct": 1, "0": 0, "no": 0, "n": 0, "incorrect": 0, "wrong": 0, "error": 0}


def key(name: str) -> str:
    """Without case or punctuation."""
    return re.sub(r"[\W_]+", "", name.casefold())


def words_of(name: str) -> list[str]:
    """The words of a name or a label in lower case, without digits: `keyResp_2.rt` gives key, resp and rt."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=RT)(?=[A-Za-z])", " ", name)
    return re.findall(r"[^\W\d_]+", spaced.casefold())


def number(text: str) -> float:
    """The finite number that a cell spells, with a decimal point or comma, or NaN."""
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
    value = number(text)
    if not math.isnan(value):
        return f"{value + 0:.12g}"  # adding 0 turns -0 into 0
    text = " ".join(text.replace(",", " ").split()) or text  # options list labels with commas between them
    return {"true": "1", "false": "0"}.get(text, text.rstrip(".") or text)


def in_order(codes: Iterable[str]) -> list[str]:
    """Numbers by size, then text."""

    def place(text: str) -> tuple[float, str]:
        value = number(text)
        return (math.inf if math.isnan(value) else value), text

    return sorted(codes, key=place)


def listed(codes: Sequence[str], most: int = 12) -> str:
    """Labels for a message, cut short if they are many or long."""
    shown = ", ".join(text[:40] for text in codes[:most])
    if len(codes) > most:
        return f"{shown} and {len(codes) - most:,} more"
    return shown


def relabel(column: pd.Series, change: Callable[[str], Any]) -> pd.Series:
    """Each distinct cell is changed once. Blanks stay."""
    at, distinct = column.factorize()
    labels = pd.Series([change(cell) for cell in distinct], dtype=str)
    return pd.Series(labels.array.take(at, allow_fill=True), column.index)


def numbers_in(column: pd.Series) -> pd.Series:
    """Each cell as a number, or NaN for a blank or for text."""
    at, distinct = column.factorize()
    values = np.array([*map(number, distinct), np.nan])  # a blank has the place -1
    return pd.Series(values[at], column.index)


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
