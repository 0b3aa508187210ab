"""A file's header and its cells as text, whatever its format."""

from functools import partial
from pathlib import Path

from ...core.limits import MAX_ROWS
from .format_json import read_json, starts_as_json
from .format_matlab import read_matlab
from .format_parquet import read_parquet
from .format_r import read_r
from .format_spss import read_spss_or_stata
from .format_text import read_text
from .format_workbook import read_workbook
from .sheet import Sheet, refuse_size

TEXT = (".csv", ".tsv")  # a file whose suffix is in none of these lists is read as text too
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")
PARQUET = (".parquet", ".pq")
SPSS_AND_STATA = (".sav", ".zsav", ".dta")
R_DATA = (".rds", ".rdata", ".rda")
MATLAB = (".mat",)
JSON = (".json", ".jsonl", ".ndjson")


def read_sheet(path: Path, content: bytes, known: set[str], sheet: str | None) -> Sheet:
    """Read the table that a file holds.

    Args:
        path: The file. Its suffix gives the format.
        content: The file's bytes.
        known: The keys of the column names that are looked for. They tell the header from a title, and the table of
            trials from the file's other tables.
        sheet: The name of the sheet or variable to read, or None to find it.
    """
    suffix = path.suffix.lower()
    if suffix in WORKBOOKS:
        return read_workbook(path, content, known, sheet)
    if suffix in PARQUET:
        return read_parquet(path, content)
    if suffix in SPSS_AND_STATA:
        return read_spss_or_stata(path, content)
    if suffix in R_DATA:
        return read_r(path, content, known, sheet)
    if suffix in MATLAB:
        return read_matlab(path, content, known, sheet)
    if suffix in JSON or starts_as_json(content):
        return read_json(path, content, known, sheet)
    return read_text(path, content, known)


def refuse_long(path: Path) -> None:
    """Refuse a text file with too many rows, before it is held in memory."""
    has_a_row_on_each_line = path.suffix.lower() not in (
        *WORKBOOKS,
        *PARQUET,
        *SPSS_AND_STATA,
        *R_DATA,
        *MATLAB,
        ".json",
    )
    if not has_a_row_on_each_line or path.stat().st_size <= MAX_ROWS:
        return
    with path.open("rb") as file:
        blocks = iter(partial(file.read, 2**24), b"")
        n_lines = sum(block.count(b"\n") for block in blocks)
    refuse_size(path, n_rows=n_lines - 1)
