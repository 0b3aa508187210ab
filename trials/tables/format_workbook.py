"""Excel and OpenDocument workbooks."""

import io
import zipfile
from pathlib import Path

import pandas as pd
import python_calamine

from ...core.errors import InputError
from .pasted import align_parts
from .sheet import (
    MAX_TITLE_LINES,
    Sheet,
    cell_text,
    choose_table,
    count_known,
    find_header,
    refuse_size,
    refusing_damage,
)


def read_workbook(path: Path, content: bytes, known: set[str], wanted: str | None) -> Sheet:
    """The sheet named `wanted`, or else the one whose header has the most `known` names."""
    with refusing_damage(path):
        sheets = _rows_by_sheet(path, content, wanted)
    if not sheets:
        raise InputError(f"{path} is empty. Check the path.")
    tops = {name: find_header(rows[:MAX_TITLE_LINES], known) for name, rows in sheets.items()}
    scores = {name: (count_known(rows[tops[name]], known), len(rows)) for name, rows in sheets.items()}
    name = choose_table(path, scores, wanted, "sheet")
    rows = sheets[name]
    cells = pd.DataFrame(rows, range(1, len(rows) + 1), dtype=str)
    return align_parts(path, Sheet(rows[tops[name]], cells.iloc[tops[name] + 1 :]))


def _rows_by_sheet(path: Path, content: bytes, wanted: str | None) -> dict[str, list[list[str]]]:
    """The sheets that are not empty. If one is named `wanted`, the others are not read."""
    if zipfile.is_zipfile(io.BytesIO(content)):
        parts = zipfile.ZipFile(io.BytesIO(content)).infolist()
        refuse_size(path, n_bytes=sum(part.file_size for part in parts))
    book = python_calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
    names = [name for name in book.sheet_names if name == wanted] or book.sheet_names
    sheets = {}
    for name in names:
        rows = book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
        if rows:
            sheets[name] = [[cell_text(cell) for cell in row] for row in rows]
    return sheets
