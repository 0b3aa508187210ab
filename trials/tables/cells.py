"""The cells of one or more files as text, with a column for each role."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from ...core.advice import Doubt, Remedy
from ...core.errors import InputError
from ...core.labels import code, in_order, key, listed, number, relabel

BLANKS = ("", "na", "n/a", "#n/a", "nan", "null", "[]", "<na>")
DASHES = ("none", "-", "--", "\N{EN DASH}", "\N{EM DASH}", ".", "?")  # blank, unless they turn out to be labels
ENOUGH = 50  # trials, to conclude anything from a code's absence or rarity
_NUMBER = r"-?[0-9]{1,20}(\.[0-9]+)?([eE][+-]?[0-9]{1,2})?"
_MAX_WORDS_FOR_A_MISS = 3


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
    """Rows of trials on their way through the reader. All its tables have the same rows.

    Attributes:
        text: A column for each role, with NaN for a blank.
        whole: Every column, under the file's own name.
        names: The file's name for each role.
        paths: The files.
        places: Each row's `file`, as a place in `paths`, and its `line`.
        written: The cells as the file has them, for the roles whose `text` may have been changed.
        coded: What has been worked out so far: `rt` in the file's unit, and then `stimulus` and `response` from 1
            (0 where they are not known) and `correct`.
        notes: On how the files became rows of trials.
        row_labels: The index of the DataFrame that the rows come from, in which `line` is a position. None for files.
    """

    text: pd.DataFrame
    whole: pd.DataFrame
    names: dict[str, str]
    paths: Sequence[Path]
    places: pd.DataFrame
    written: pd.DataFrame
    coded: pd.DataFrame
    notes: Sequence[str] = ()
    row_labels: pd.Index | None = None
    _codes: dict[str, pd.Series] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return len(self.text)

    @property
    def source(self) -> str:
        """The files, for the start of a message."""
        if len(self.paths) > 1:
            return f"{self.paths[0].name} and {len(self.paths) - 1:,} more files"
        return self.paths[0].name

    @property
    def unused(self) -> list[str]:
        """The names of the columns that have no role."""
        return [str(name) for name in self.whole if name not in self.names.values()]

    @cached_property
    def person(self) -> np.ndarray:
        """Each row's participant as a number from 0, in the order of their first rows."""
        return self.text["participant"].factorize()[0]

    def keep(self, rows: Any) -> Self:
        """Only the rows that are true in `rows`."""
        tables = {name: getattr(self, name)[rows] for name in ("text", "whole", "places", "written", "coded")}
        return replace(self, **tables)

    def with_role(self, role: str, column: pd.Series, name: str | None = None) -> Self:
        """Give a role new cells. A role that is new needs the `name` of the column that they came from."""
        written = self.written
        if role in self.text and role not in written:
            written = written.assign(**{role: self.text[role]})
        names = self.names | {role: name or self.names[role]}
        return replace(self, text=self.text.assign(**{role: column}), written=written, names=names)

    def codes(self, role: str) -> pd.Series:
        """A role's cells in the one spelling of `code`."""
        if role not in self._codes:
            self._codes[role] = relabel(self.text[role], code)
        return self._codes[role]

    def as_written(self, role: str) -> pd.Series:
        """A role's cells before any recoding."""
        return self.written[role] if role in self.written else self.text[role]

    def recoding(self, role: str, new: pd.Series) -> dict[str, dict[str, str]]:
        """The `recode` option that gives some rows new values. `new` holds those values, under those rows' index.

        It starts from the cells as they are written, so it also holds beside any recoding that is in force.
        """
        old = relabel(self.as_written(role).loc[new.index], code)
        changes = new.groupby(old).first().to_dict()
        return {role: {label: changes[label] for label in in_order(map(str, changes))}}

    def blanking(self, role: str, rows: Any) -> dict[str, dict[str, str]]:
        """The `recode` option that marks these rows' values as misses."""
        return self.recoding(role, pd.Series("", self.text.index[rows], dtype=str))

    def place_of(self, row: int) -> tuple[Path, str]:
        """The file of the row at this position, and where its user finds it: "line 7", or in a DataFrame "row 5"."""
        file, line = self.places.iloc[row]
        if self.row_labels is None:
            return self.paths[file], f"line {line}"
        if not self.row_labels.is_unique:
            return self.paths[file], f"row at position {line}"
        [label] = self.row_labels[[line]].tolist()
        return self.paths[file], f"row {label!r}"

    def refuse(self, role: str, bad: Any, cause: str, *remedies: Remedy) -> None:
        """If any row is `bad`, raise an error that shows the first one's line and cell."""
        rows = np.flatnonzero(bad)
        if not len(rows):
            return
        file, row = self.place_of(rows[0])
        where = f"{file}, {row}"
        if len(rows) > 1:
            where += f" (and {len(rows) - 1:,} more {'lines' if self.row_labels is None else 'rows'})"
        value = self.as_written(role).iloc[rows[0]]
        shown = "empty" if pd.isna(value) or value == "" else repr(value[:40])
        raise Doubt(f"{where}: {self.names[role]} is {shown}. {cause}", *remedies)

    def numbers(self, role: str, cause: str = "Give a number.", *remedies: Remedy) -> pd.Series:
        """A role's cells as numbers, with NaN for a blank. Text is refused."""
        text = self.text[role].str.replace(",", ".")
        odd = text.notna() & ~text.str.fullmatch(_NUMBER)
        if odd.any():  # they are few, as a rule, and this is slow
            text = text.mask(odd, relabel(text[odd], lambda cell: str(number(cell))))
            unread = odd & (text == "nan")
            misses = Remedy("If that stands for a miss", recode=self.blanking(role, unread))
            if 0 < len(misses.options["recode"][role]) <= _MAX_WORDS_FOR_A_MISS:
                remedies = (misses, *remedies)
            self.refuse(role, unread, cause, *remedies)
        return text.astype("float64[pyarrow]").astype(float)


@dataclass
class Account:
    """What was done to a table, for the user to read."""

    notes: list[str] = field(default_factory=list)
    dropped: dict[str, int] = field(default_factory=dict)  # rows, by reason

    def drop(self, cells: Cells, reasons: Iterable[tuple[str, Any]]) -> Cells:
        """Drop rows, and count each under its first reason. A reason completes the words "dropped 5 rows"."""
        keep = np.ones(len(cells), bool)
        for reason, rows in reasons:
            dropped = keep & np.asarray(rows, bool)
            if dropped.any():
                self.dropped[reason] = self.dropped.get(reason, 0) + int(dropped.sum())
                keep &= ~dropped
        return cells if keep.all() else cells.keep(keep)
