"""A file's header and its cells as text, whatever its format."""

import csv
import io
import re
import zipfile
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import charset_normalizer
import pandas as pd
import pyarrow as pa
import python_calamine

from ...core.errors import InputError
from ...core.limits import MAX_CELLS, MAX_ROWS, MAX_TABLE_MB
from .columns import key

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")
PARQUET = (".parquet", ".pq")
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # likeliest first; a wider guess garbles short labels
_SEPARATORS = ",;\t|"
_MAX_TITLE_LINES = 50
_MAX_LINE = 100_000


class Sheet(NamedTuple):
    header: list[str]
    cells: pd.DataFrame  # indexed by line, with columns by position
    notes: tuple[str, ...] = ()  # what the user should know of how the file was read


def read_sheet(path: Path, content: bytes, known: set[str], sheet: str | None) -> Sheet:
    """The header is the first row with the most `known` names."""
    try:
        if path.suffix.lower() in WORKBOOKS:
            return _workbook(path, content, known, sheet)
        return _parquet(path, content) if path.suffix.lower() in PARQUET else _text(path, content, known)
    except (python_calamine.CalamineError, zipfile.BadZipFile, pa.ArrowException) as error:
        cause = str(error).partition("\n")[0][:200]
        raise InputError(
            f"{path} is damaged, or is no {path.suffix} file ({cause}). Save it again, or as CSV."
        ) from None


def _header_row(rows: Iterable[Sequence[str]], known: set[str]) -> tuple[int, int]:
    """How many names it has, and which row it is. Without any, the first of the widest rows."""
    scores = [(len(known.intersection(map(key, row))), sum(map(bool, row))) for row in rows] or [(0, 0)]
    return (best := max(scores))[0], scores.index(best)


def refuse_long(path: Path) -> None:
    """Before the file is held in memory."""
    if path.suffix.lower() not in (*WORKBOOKS, *PARQUET) and path.stat().st_size > MAX_ROWS:
        with path.open("rb") as file:
            _refuse_size(path, sum(block.count(b"\n") for block in iter(partial(file.read, 2**24), b"")) - 1, 1)


def _refuse_size(path: Path, n_rows: int, n_columns: int, n_bytes: int = 0) -> None:
    if n_rows > MAX_ROWS:
        raise InputError(f"{path} has {n_rows:,} rows, and the limit is {MAX_ROWS:,}. Fit its participants in parts.")
    if n_rows * n_columns > MAX_CELLS or n_bytes > MAX_TABLE_MB * 10**6:
        limit = f"{MAX_CELLS:,} cells or {MAX_TABLE_MB:,} MB"
        raise InputError(f"{path} unpacks to more than {limit}. Leave out the columns that are not needed.")


def _text(path: Path, content: bytes, known: set[str]) -> Sheet:
    matches = charset_normalizer.from_bytes(content, cp_isolation=_ENCODINGS, threshold=1)
    guess = min(matches, key=lambda match: _ENCODINGS.index(match.encoding), default=None)
    file = io.TextIOWrapper(io.BytesIO(content), guess.encoding if guess else "utf-8", "replace")
    lines = [line[:_MAX_LINE].lstrip("\ufeff") for line in islice(file, _MAX_TITLE_LINES)]
    if guess is None or not "".join(lines).strip() or "\0" in "".join(lines):
        raise InputError(f"{path} is empty or is not text. Give a CSV, Excel or Parquet file, or a session's journal.")
    split = (re.split(f"[{_SEPARATORS}]" if set(line) & set(_SEPARATORS) else " ", line.strip()) for line in lines)
    top = _header_row(split, known)[1]
    separator = _separator(lines[top : top + 10])
    header = [name.strip() for name in next(csv.reader([lines[top]], delimiter=separator, skipinitialspace=True))]
    _refuse_size(path, content.count(b"\n") - 1, len(header))
    file.seek(0)
    list(islice(file, top))
    options: dict[str, Any] = {
        "index_col": False,
        "na_filter": False,
        "skip_blank_lines": False,
        "skipinitialspace": True,
    }
    try:
        # One spare column shows rows that are too long. Chunks keep few Python strings alive at once.
        names = range(len(header) + 1)
        cells = pd.concat(pd.read_csv(file, sep=separator, names=names, dtype=str, chunksize=200_000, **options))
    except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
        cause = re.sub(r"(?<=line )\d+", lambda n: str(int(n[0]) + top), str(error).split("error: ")[-1].strip())
        raise InputError(f"{path} has a row that does not fit its header ({cause}). Check its quotes.") from None
    cells = cells.set_axis(cells.index + top + 1).iloc[1:]
    if (overflow := cells[len(header)].str.strip() != "").any():
        raise InputError(
            f"{path}, line {overflow.idxmax()}: there are more cells than column names. "
            f"Put quotes around values that hold a {separator!r}."
        )
    return Sheet(header, cells)


def _separator(lines: list[str]) -> str:
    first, *others = [separator for separator in _SEPARATORS if separator in lines[0]] or [" "]
    if not others:
        return first
    import clevercsv  # slow to import

    dialect = clevercsv.Detector().detect("".join(lines), [first, *others])
    return (dialect and dialect.delimiter) or first


def _workbook(path: Path, content: bytes, known: set[str], wanted: str | None) -> Sheet:
    if zipfile.is_zipfile(io.BytesIO(content)):
        _refuse_size(path, 0, 0, sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(content)).infolist()))
    book = python_calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
    if wanted is not None and wanted not in book.sheet_names:
        raise InputError(f"{path} has no sheet {wanted!r}. Give --sheet one of: {', '.join(book.sheet_names)}.")
    sheets = {
        name: [
            [f"{cell:.15g}" if isinstance(cell, float) else str(cell).strip() for cell in row]
            for row in book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
        ]
        for name in ([wanted] if wanted else book.sheet_names)
    }
    tops = {name: _header_row(rows[:_MAX_TITLE_LINES], known) for name, rows in sheets.items()}
    if len(rivals := [name for name, (n_known, _) in tops.items() if n_known >= 3]) > 1:
        raise InputError(f"{path} has trials on several sheets: {', '.join(rivals)}. Choose with --sheet NAME.")
    name = max(tops, key=lambda name: (tops[name][0], len(sheets[name])))
    if not (rows := sheets[name]):
        raise InputError(f"{path} is empty. Check the path.")
    top = tops[name][1]
    return Sheet(rows[top], pd.DataFrame(rows, range(1, len(rows) + 1), dtype=str).iloc[top + 1 :])


def _parquet(path: Path, content: bytes) -> Sheet:
    from pyarrow.parquet import ParquetFile  # slow to import

    file = ParquetFile(pa.BufferReader(content))
    _refuse_size(path, file.metadata.num_rows, file.metadata.num_columns)
    table = file.read([field.name for field in file.schema_arrow if not pa.types.is_nested(field.type)])
    cells = pd.DataFrame({at: pd.Series(column.cast(pa.large_string()), dtype=str) for at, column in enumerate(table)})
    return Sheet(table.column_names, cells.fillna("").set_axis(cells.index + 1))
