"""Text tables: CSV, TSV and their like."""

import csv
import io
import re
from collections import Counter
from itertools import islice
from pathlib import Path

import charset_normalizer
import pandas as pd

from ...core.errors import InputError
from ...core.labels import key
from .pasted import align_parts, refuse_overflow
from .sheet import MAX_TITLE_LINES, Sheet, find_header, is_header_like, refuse_size

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # likeliest first; a wider guess garbles short labels
_SEPARATORS = ",;\t|"
_MAX_LINE = 100_000


def open_text(path: Path, content: bytes) -> io.TextIOWrapper:
    """The content as a text file in its likeliest encoding."""
    matches = charset_normalizer.from_bytes(content, cp_isolation=_ENCODINGS, threshold=1)
    if not matches:
        raise _not_text(path)
    encoding = min((match.encoding for match in matches), key=_ENCODINGS.index)
    return io.TextIOWrapper(io.BytesIO(content), encoding, "replace")


def read_text(path: Path, content: bytes, known: set[str]) -> Sheet:
    """The table below the header, which is the early line with the most `known` names."""
    file = open_text(path, content)
    lines = [line[:_MAX_LINE].lstrip("\ufeff") for line in islice(file, MAX_TITLE_LINES)]
    start = "".join(lines)
    is_binary = start.count("\0") > len(start) / 1000  # text may hold a stray one
    if is_binary or not start.strip():
        raise _not_text(path)
    top = find_header([_split_roughly(line) for line in lines], known)
    separator = _separator(lines[top : top + 10])
    names = next(csv.reader([lines[top]], delimiter=separator, skipinitialspace=True))
    header = [name.strip() for name in names]

    later_widths = _widths_of_later_headers(content, file.encoding, header, known, separator)
    width = max([len(header), *later_widths])
    refuse_size(path, content.count(b"\n") - 1, width)
    cells = _read_cells(path, file, top, separator, width + 1)  # one spare column shows rows that are too long
    if later_widths:
        return align_parts(path, Sheet(header, cells), separator)
    refuse_overflow(path, cells, len(header), separator)
    return Sheet(header, cells)


def _not_text(path: Path) -> InputError:
    return InputError(
        f"{path} is empty or is not text. Give a CSV, Excel, Parquet, JSON, MATLAB, R, SPSS or Stata file "
        "with its usual suffix, or a session's journal."
    )


def _split_roughly(line: str) -> list[str]:
    """A line's cells, before the separator is known."""
    if set(line) & set(_SEPARATORS):
        return re.split(f"[{_SEPARATORS}]", line.strip())
    return line.strip().split(" ")


def _separator(lines: list[str]) -> str:
    """The separator of these lines, of which the first is the header."""
    in_header = [separator for separator in _SEPARATORS if separator in lines[0]]
    if not in_header:
        return " "
    if len(in_header) == 1:
        return in_header[0]
    import clevercsv  # slow to import

    dialect = clevercsv.Detector().detect("".join(lines), in_header)
    if dialect and dialect.delimiter:
        return dialect.delimiter
    return in_header[0]


def _widths_of_later_headers(
    content: bytes, encoding: str, header: list[str], known: set[str], separator: str
) -> list[int]:
    """The number of cells in each further header. Most files have none.

    Searching the bytes for three of the names is many times quicker than comparing every row with the header.
    """
    if encoding != "utf_8":
        content = content.decode(encoding, "replace").encode()
    names = sorted(set(header) - {""}, key=lambda name: (key(name) in known, len(name), name))
    likeliest = [name.encode() for name in names[-3:]]
    recurring = [name for name in likeliest if content.find(name, content.find(name) + 1) >= 0]
    if len(recurring) < 2:
        return []
    lines = content.splitlines()
    mentions = Counter(at for name in recurring for at, line in enumerate(lines) if name in line)
    suspects = sorted(at for at, n_names in mentions.items() if n_names >= 2)
    rows = (lines[at].decode(errors="replace").split(separator) for at in suspects)
    return [len(row) for row in rows if is_header_like(row, header)][1:]


def _read_cells(path: Path, file: io.TextIOWrapper, top: int, separator: str, width: int) -> pd.DataFrame:
    """The rows below the header, which has `top` lines above it, indexed by line number."""
    file.seek(0)
    for _ in range(top):
        file.readline()
    try:
        chunks = pd.read_csv(
            file,
            sep=separator,
            names=range(width),
            dtype=str,
            index_col=False,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            chunksize=200_000,  # keeps few Python strings alive at once
        )
        cells = pd.concat(chunks)
    except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
        cause = str(error).split("error: ")[-1].strip()
        cause = re.sub(r"(?<=line )\d+", lambda line: str(int(line[0]) + top), cause)
        raise InputError(f"{path} has a row that does not fit its header ({cause}). Check its quotes.") from None
    return cells.set_axis(cells.index + top + 1).iloc[1:]
