"""Files that were pasted together, each below a header of its own."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from ...core.errors import InputError
from ...core.labels import key, listed
from .sheet import ENTRY, Sheet, is_header_like

_Label = tuple[str, int]  # a column's key, and how many earlier columns of its header have the same


def align_parts(path: Path, sheet: Sheet, separator: str | None = None) -> Sheet:
    """Put the cells of each part under the names that its own header gives them.

    Args:
        path: The file, for messages.
        sheet: The first header, and all the rows below it. They may be wider than that header.
        separator: That of a text file, whose rows must not be longer than their header.

    Returns:
        The same sheet if all the headers agree. Otherwise a sheet with the columns of all the parts, and a column
        `ENTRY` that numbers the parts.
    """
    later_headers = _later_headers(sheet)
    headers = [sheet.header, *later_headers.values()]
    starts_part = pd.Series(sheet.cells.index.isin(later_headers), sheet.cells.index)
    part_of_row = starts_part.cumsum()
    first_labels = _labels(sheet.header)
    if all(_labels(header) == first_labels for header in headers):
        refuse_overflow(path, sheet.cells, len(sheet.header), separator)
        return sheet

    positions: dict[_Label, int] = {}
    names = []
    for header in headers:
        for at, label in enumerate(_labels(header)):
            if label not in positions:
                positions[label] = len(names)
                names.append(header[at])

    parts = []
    for _, rows in sheet.cells[~starts_part].groupby(part_of_row):
        header = headers[part_of_row[rows.index[0]]]
        refuse_overflow(path, rows, len(header), separator)
        places = [positions[label] for label in _labels(header)]
        parts.append(rows.iloc[:, : len(places)].set_axis(places, axis=1))
    if not parts:
        raise InputError(f"{path} has headers, but no rows. Check the path.")
    cells = pd.concat(parts).reindex(columns=range(len(names))).astype(str).fillna("")
    is_filled = (cells != "").any(axis=1)
    cells[len(names)] = (part_of_row[cells.index] + 1).astype(str).where(is_filled, "")

    in_every_part = set(first_labels).intersection(*map(_labels, headers))
    partial = [names[at] for label, at in positions.items() if label not in in_every_part and names[at]]
    note = f"{len(headers):,} parts with different headers were aligned by name"
    if partial:
        note += f"; some lack {listed(partial)}"
    return Sheet([*names, ENTRY], cells, (*sheet.notes, note))


def refuse_overflow(path: Path, cells: pd.DataFrame, n_names: int, separator: str | None) -> None:
    """Refuse the rows of a text file that go on past the header's end: their values may be in the wrong columns."""
    if separator is None:
        return
    for at in cells.columns[n_names:]:
        filled = cells[at].str.strip() != ""
        if filled.any():
            raise InputError(
                f"{path}, line {filled.idxmax()}: there are more cells than column names. "
                f"Put quotes around values that hold a {separator!r}."
            )


def _later_headers(sheet: Sheet) -> dict[int, list[str]]:
    """The rows that are headers, by line, without their empty cells at the end."""
    keys = set(map(key, sheet.header)) - {""}
    spellings = {spelling for name in sheet.header if name for spelling in (name, name.lower(), name.capitalize())}
    n_names = sum(sheet.cells[at].str.strip().isin(spellings | keys).astype(int) for at in sheet.cells)
    headers = {}
    for line, *cells in sheet.cells[n_names >= 2].itertuples():
        row = [cell.strip().lstrip("\ufeff").strip('"') for cell in cells]
        if is_header_like(row, sheet.header):
            headers[line] = row[: len(_labels(row))]
    return headers


def _labels(header: Sequence[str]) -> list[_Label]:
    """What identifies each column up to the last that has a name."""
    n_columns = max((at + 1 for at, name in enumerate(header) if name), default=0)
    n_earlier: Counter[str] = Counter()
    labels = []
    for name in header[:n_columns]:
        labels.append((key(name), n_earlier[key(name)]))
        n_earlier[key(name)] += 1
    return labels
