"""One row for each trial, from files that give the choice and the rating a row each."""

from collections.abc import Mapping
from pathlib import Path

from ...core.errors import InputError
from .columns import NONE, find_columns, key
from .formats import Sheet
from .reading import Reading


def one_row_per_trial(path: Path, sheet: Sheet, reading: Reading) -> tuple[Sheet, Mapping[str, str]]:
    """Join each row of a choice to the row of its rating, if the file keeps them apart.

    Returns:
        The sheet, and the names of columns by role, which take the place of `reading.columns` for this file.
    """
    if reading.rows is None or key(reading.rows) == NONE:
        return sheet, reading.columns
    name, _, values = reading.rows.partition("=")
    if name not in sheet.header or values.count(",") != 1:
        raise InputError("Give --rows COLUMN=CHOICE,RATING, such as --rows task=choice,confidence.")
    choice_label, rating_label = values.split(",")
    kinds = sheet.cells[sheet.header.index(name)]
    cells = sheet.cells[kinds.isin([choice_label, rating_label])].copy()
    kinds = kinds[cells.index]
    rating_at = find_columns(path, sheet.header, reading.columns)["confidence"]
    cells[rating_at] = cells[rating_at].where(kinds == rating_label).shift(-1).fillna("")
    note = f"joined each row whose {name} is {choice_label} to the next, whose {name} is {rating_label}"
    return Sheet(sheet.header, cells[kinds == choice_label], (*sheet.notes, note)), reading.columns
