"""What the reader of every format returns, and the steps and refusals that the readers share."""

import math
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...core.advice import Doubt, Remedy
from ...core.errors import InputError
from ...core.labels import key, listed, number
from ...core.limits import MAX_CELLS, MAX_NESTING, MAX_ROWS, MAX_TABLE_MB
from .columns import ROLES

MAX_TITLE_LINES = 50
TRIAL_NAMES = 3  # a table with this many recognised column names is taken to hold trials
ENTRY = "entry"  # the column that tells apart several tables that one file holds one after another
_PRACTICE = re.compile(r"(?i)prac|train")


class Sheet(NamedTuple):
    header: list[str]
    cells: pd.DataFrame  # text, indexed by line, with columns by position
    notes: tuple[str, ...] = ()  # what the user should know of how the file was read
    row_labels: pd.Index | None = None  # a DataFrame's index. Its cells are then indexed by position


def role_keys(*roles: str) -> list[str]:
    """The keys of the column names that are recognised for these roles, with the likeliest first."""
    return [key(name) for role in roles for tier in ROLES[role] for name in tier.split()]


def cell_text(value: Any) -> str:
    """A value as a CSV file would spell it. A missing value is empty."""
    if isinstance(value, str):
        return value.strip()
    if value is None or value is pd.NA or value is pd.NaT:
        return ""
    if isinstance(value, float | np.floating) and math.isnan(value):
        return ""
    if isinstance(value, float):
        return f"{value:.15g}"
    return str(value)


def sheet_from_columns(columns: Mapping[str, Iterable[Any]], notes: Iterable[str] = ()) -> Sheet:
    """A sheet of named columns of equal length, with its rows numbered from 1."""
    texts = [pd.Series([cell_text(value) for value in values], dtype=str) for values in columns.values()]
    cells = pd.DataFrame(dict(enumerate(texts)))
    return Sheet(list(columns), cells.set_axis(cells.index + 1), tuple(notes))


def count_known(names: Iterable[str], known: set[str]) -> int:
    return len(known.intersection(map(key, names)))


def is_header_like(row: Sequence[str], header: Sequence[str]) -> bool:
    """Whether a row is a header too: it shares several names with `header`, in any order, and holds no number."""
    names = set(map(key, header)) - {""}
    n_shared = count_known(row, names)
    if n_shared < 2 or n_shared < min(TRIAL_NAMES, len(names) / 2):
        return False
    return all(math.isnan(number(cell.strip('" '))) for cell in row)


def find_header(rows: Sequence[Sequence[str]], known: set[str]) -> int:
    """The position of the header among a file's first rows.

    It is the row with the most `known` names or, failing those, the widest. In files that were pasted together, an
    earlier header with fewer columns comes first.
    """
    scores = [(count_known(row, known), sum(map(bool, row))) for row in rows]
    best = scores.index(max(scores))
    for at in range(best):
        if scores[at][0] >= TRIAL_NAMES and is_header_like(rows[at], rows[best]):
            return at
    return best


def choose_table(path: Path, scores: Mapping[str, tuple[int, int]], wanted: str | None, noun: str) -> str:
    """The name of the table that holds the trials, in a file that has one or more.

    Args:
        path: The file, for messages.
        scores: For each table, its numbers of recognised column names and of rows.
        wanted: The name that the user gave with `--sheet`, if any.
        noun: What this format calls a table, such as "sheet".
    """
    if wanted is not None and wanted in scores:
        return wanted
    rivals = [name for name, (n_known, _) in scores.items() if n_known >= TRIAL_NAMES]
    best = max(scores, key=lambda name: scores[name])
    if wanted is None and len(rivals) < 2:
        return best
    likeliest_first = sorted(rivals or [best], key=lambda name: (bool(_PRACTICE.search(name)), -scores[name][1]))
    remedies = [Remedy(f"To read {name} ({scores[name][1]:,} rows)", sheet=name) for name in likeliest_first[:10]]
    if wanted is None:
        raise Doubt(f"{path} has trials in several {noun}s: {listed(rivals, 30)}.", *remedies)
    raise Doubt(f"{path} has no {noun} {wanted!r}. Its tables are: {listed(list(scores), 30)}.", *remedies)


def refuse_size(path: Path, n_rows: int = 0, n_columns: int = 0, n_bytes: int = 0) -> None:
    """Refuse a table that is past the limits. `n_bytes` is its size after unpacking."""
    if n_rows > MAX_ROWS:
        raise InputError(f"{path} has {n_rows:,} rows, and the limit is {MAX_ROWS:,}. Fit its participants in parts.")
    if n_rows * n_columns > MAX_CELLS or n_bytes > MAX_TABLE_MB * 10**6:
        limit = f"{MAX_CELLS:,} cells or {MAX_TABLE_MB:,} MB"
        raise InputError(f"{path} unpacks to more than {limit}. Leave out the columns that are not needed.")


def too_deep(path: Path) -> InputError:
    return InputError(f"{path} is nested more than {MAX_NESTING} levels deep. Save the trials alone, as one table.")


@contextmanager
def refusing_damage(path: Path) -> Iterator[None]:
    """Turn a library's failure to parse a file into a refusal, and keep its warnings from the user."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    except (InputError, ImportError):
        raise
    except RecursionError:
        raise too_deep(path) from None
    except Exception as error:  # the libraries raise errors of almost every class on damaged bytes
        cause = str(error).partition("\n")[0][:200] or type(error).__name__
        raise InputError(
            f"{path} is damaged, or is no {path.suffix} file ({cause}). Save it again, or as CSV."
        ) from None
