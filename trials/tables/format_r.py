"""R's .rds and .RData files."""

import bz2
import gzip
import io
import lzma
import math
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...core.labels import listed, number
from ...core.limits import MAX_NESTING
from .format_spss import is_rating_name, numbers_note
from .nested import read_nested
from .sheet import Sheet, refuse_size, refusing_damage, too_deep

_OPENERS = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}  # by a file's first bytes


def read_r(path: Path, content: bytes, known: set[str], wanted: str | None) -> Sheet:
    """The data frame, matrix or list of vectors that holds the trials. No R code is run."""
    import rdata  # slow to import

    notes: list[str] = []
    with refusing_damage(path):
        parsed = rdata.parser.parse_data(_unpack(path, content))
        convert = partial(rdata.conversion.convert, default_encoding=parsed.extra.encoding or "utf-8")
        if parsed.object.info.type is rdata.parser.RObjectType.LIST:
            objects = _workspace(parsed.object, convert, notes)
        else:
            objects = convert(parsed.object)
        tree = _plain(path, objects, "", notes, depth=0)
    sheet = read_nested(path, tree, known, wanted)
    return sheet._replace(notes=(*sheet.notes, *dict.fromkeys(notes)))


def _unpack(path: Path, content: bytes) -> bytes:
    """Decompress in blocks, to stop at the limit. The library would unpack a file of any size."""
    openers = [opener for start, opener in _OPENERS.items() if content.startswith(start)]
    if not openers:
        return content
    unpacked = io.BytesIO()
    with openers[0](io.BytesIO(content)) as file:
        for block in iter(lambda: file.read(2**24), b""):
            unpacked.write(block)
            refuse_size(path, n_bytes=unpacked.tell())
    return unpacked.getvalue()


def _workspace(link: Any, convert: Callable[[Any], Any], notes: list[str]) -> dict[str, Any]:
    """The variables of an .RData file, which is a chain of links that each hold a name, a value and the next link.

    They are converted one by one, because the library fails on many of the functions and models of a workspace.
    """
    variables = {}
    unread = []
    while link.tag is not None:
        name = str(convert(link.tag))
        value, link = link.value
        try:
            variables[name] = convert(value)
        except (AssertionError, KeyError, NotImplementedError, RecursionError, TypeError, ValueError):
            unread.append(name)
    if unread:
        notes.append(f"variables that cannot be read: {listed(unread)}")
    return variables


def _plain(path: Path, value: Any, name: str, notes: list[str], depth: int) -> Any:
    """An R object as dicts, lists, arrays and single values. Functions and their like become None."""
    if depth > MAX_NESTING:
        raise too_deep(path)
    if isinstance(value, dict | pd.DataFrame):
        return {str(field): _plain(path, inner, str(field), notes, depth + 1) for field, inner in value.items()}
    if isinstance(value, list):
        return [_plain(path, inner, name, notes, depth + 1) for inner in value]
    if isinstance(value, pd.Series) and value.dtype == object:  # a column that may hold a list or a table in each row
        return _plain(path, value.tolist(), name, notes, depth)
    if isinstance(value, pd.Series | pd.Categorical):
        return _column(pd.Series(value), name, notes)
    if hasattr(value, "to_pandas"):  # a matrix or a vector with names
        return _plain(path, value.to_pandas(), name, notes, depth) if value.ndim <= 2 else None
    if isinstance(value, np.ndarray):
        filled = np.ma.filled(value.astype(object), np.nan)  # R's NA is masked
        return filled.item() if filled.size == 1 else filled
    return value if np.isscalar(value) else None


def _column(column: pd.Series, name: str, notes: list[str]) -> np.ndarray:
    """A factor is read by label. An ordered factor of ratings in words is read by rank, which keeps its order."""
    if isinstance(column.dtype, pd.CategoricalDtype) and column.cat.ordered and is_rating_name(name):
        levels = [str(level) for level in column.cat.categories]
        if any(math.isnan(number(level)) for level in levels):
            notes.append(numbers_note(name, dict(enumerate(levels, 1))))
            column = (column.cat.codes + 1).where(column.notna())
    return column.to_numpy(object)
