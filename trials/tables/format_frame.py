"""A pandas DataFrame as a sheet of text, so that it is read and judged just as a file is."""

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .sheet import Sheet, cell_text, refuse_size

FRAME = Path("DataFrame")  # stands where a file's path would, in messages


def frame_columns(frame: pd.DataFrame) -> list[tuple[str, pd.Series]]:
    """Return each column with its name as text, after each level of the index that has a name of its own.

    The parts of a name with several levels are joined by underscores, so ("rt", "mean") becomes "rt_mean".
    """
    columns = [(_name_of(label), column) for label, column in frame.items()]
    names = {name for name, _ in columns}
    levels = []
    for position, label in enumerate(frame.index.names):
        if label is not None and _name_of(label) not in names:
            levels.append((_name_of(label), pd.Series(frame.index.get_level_values(position))))
    return [*levels, *columns]


def column_text(column: pd.Series) -> pd.Series:
    """Return a column of any dtype as text, with rows numbered from 0. A missing value is empty."""
    if column.dtype.kind == "m":
        column = column.dt.total_seconds()
    if column.dtype == object:  # its cells may be lists, which cannot be grouped
        return pd.Series([_text_of(value) for value in column], dtype=str)
    places, distinct = column.factorize()
    # Going through numpy keeps a float32 as one, so that 0.1 does not become 0.10000000149.
    values = np.asarray(distinct) if distinct.dtype.kind == "f" else distinct
    texts = [*map(_text_of, values), ""]  # a missing value has the place -1
    return pd.Series(np.array(texts, object)[places], dtype=str)


def read_frame(frame: pd.DataFrame) -> Sheet:
    """Return a DataFrame's cells as text, with its rows numbered by position from 0. The frame is not changed."""
    refuse_size(FRAME, *frame.shape)
    columns = frame_columns(frame)
    cells = pd.DataFrame({position: column_text(column) for position, (_, column) in enumerate(columns)})
    return Sheet([name for name, _ in columns], cells, row_labels=frame.index)


def describe_frame(sheet: Sheet) -> dict[str, Any]:
    """Describe, for a result's provenance, the sheet that `read_frame` gave.

    The hash is of the names and the cells as text. So it changes with any value, and not with a dtype.
    """
    digest = hashlib.sha256(json.dumps(sheet.header).encode())
    for _, column in sheet.cells.items():
        digest.update(json.dumps(column.tolist()).encode())
    return {"source": str(FRAME), "n_rows": len(sheet.cells), "columns": sheet.header, "sha256": digest.hexdigest()}


def _name_of(label: Any) -> str:
    parts = label if isinstance(label, tuple) else (label,)
    return "_".join(text for text in map(_text_of, parts) if text)


def _text_of(value: Any) -> str:
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    return cell_text(value)
