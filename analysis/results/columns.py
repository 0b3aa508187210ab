"""The dtypes of a result's columns: making them ones that a CSV file can hold, and reading them back from one."""

import re
from collections.abc import Collection

import pandas as pd

_TRUTH = {"true": True, "false": False}
# `as_text` put this apostrophe in, to stop a spreadsheet from running a label as a formula.
_GUARD = re.compile(r"^'(?![+-]?[\d.]+$)(?=[=+\-@\t\r])")
_KINDS_OF_NUMBER = ("integer", "floating", "mixed-integer-float", "integer-na", "empty")


def with_plain_dtypes(table: pd.DataFrame) -> pd.DataFrame:
    """Return the table with rows numbered from 0, and only numbers, truth values and text. Missing text is ""."""
    table = table.reset_index(drop=True)
    return pd.DataFrame({str(name): _plain(column) for name, column in table.items()}, table.index)


def _plain(column: pd.Series) -> pd.Series:
    if column.dtype.kind in "biuf" or (column.empty and column.dtype == object):
        return column
    if column.dtype == object:
        kind = pd.api.types.infer_dtype(column.dropna())
        if kind == "boolean":
            return column.astype("boolean")
        if kind in _KINDS_OF_NUMBER:
            return pd.to_numeric(column)
    return column.astype(str).fillna("")


def unguarded(text: str) -> str:
    """Return a label or a column's name as it was before it was written to a CSV file."""
    return _GUARD.sub("", text)


def from_text(column: pd.Series, dtype: str) -> pd.Series:
    """Return a CSV file's column, whose cells are all text, as the dtype that it was saved from.

    Raises:
        ValueError: If a cell cannot be of that dtype.
    """
    wanted = pd.api.types.pandas_dtype(dtype)
    if wanted.kind == "b":
        lower_case = column.str.lower()  # a spreadsheet saves True as TRUE
        if not lower_case.isin([*_TRUTH, ""]).all():
            raise ValueError(f"{column.name} must hold only True and False")
        return lower_case.map(_TRUTH).astype("boolean").astype(wanted)
    if wanted.kind in "iuf":
        return column.replace("", "nan").astype(float).astype(wanted)
    if column.str.startswith("'").any():
        column = column.map(unguarded)
    return column.astype(wanted)


def guess_dtype(column: pd.Series, text_columns: Collection[str]) -> str:
    """Return the dtype of a column from a result that does not state it. Those in `text_columns` are never numbers."""
    if column.name in text_columns:
        return "str"
    if column.empty:
        return "object"
    if column.str.lower().isin(_TRUTH).all():
        return "bool"
    if column.str.fullmatch(r"-?\d+").all():
        return "int64"
    if pd.to_numeric(column[column != ""], errors="coerce").notna().all():
        return "float64"
    return "str"
