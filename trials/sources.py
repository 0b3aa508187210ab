"""Finding the files that a user means, and telling their kinds apart."""

import codecs
import hashlib
import io
import json
import re
from collections.abc import Iterable
from pathlib import Path

from ..core.errors import InputError
from ..core.limits import MAX_JOURNAL_MB, MAX_MESSAGE_KB, MAX_TABLE_MB
from ..core.replacing import WORKSPACE
from .tables.columns import known_names
from .tables.format_json import parse_json, starts_as_json
from .tables.formats import JSON, MATLAB, PARQUET, R_DATA, SPSS_AND_STATA, TEXT, WORKBOOKS, refuse_long
from .tables.nested import find_tables
from .tables.sheet import TRIAL_NAMES, count_known

_BIDS_EVENTS = re.compile(r"sub-.*_(events|beh)\.tsv", re.IGNORECASE)
_RESULT = "result.json"
_MAX_SIDECAR_BYTES = 10**6  # a larger JSON file is data, and is not parsed twice to find that out
_MIN_ROWS = 10  # of a table in a JSON file, for it to count as trials although its names are not recognised


def find_files(paths: Iterable[Path | str]) -> list[Path]:
    """List the files that paths stand for, each once.

    A folder stands for the first of these that it has: journals, recordings, BIDS events, tables.

    Raises:
        InputError: If a path does not exist, a folder holds no data, or a file is past the limits of size.
    """
    files: dict[Path, Path] = {}
    for path in map(Path, paths):
        if not path.exists():
            raise InputError(f"{path} does not exist. Check the path.")
        files |= {file.resolve(): file for file in (_inside(path) if path.is_dir() else [path])}
    for file in files.values():
        limit = MAX_JOURNAL_MB if holds_sessions(file) else MAX_TABLE_MB
        if not is_recording(file) and file.stat().st_size > limit * 10**6:  # a recording's EEG is never loaded
            raise InputError(f"{file} is over the limit of {limit:,} MB. Split it into several files.")
        if not holds_sessions(file):
            refuse_long(file)
    return list(files.values())


def _inside(folder: Path) -> list[Path]:
    """The files of the first kind that the folder or its subfolders hold."""
    # A runner killed as it starts leaves an empty file.
    files = sorted(file for file in folder.rglob("*") if _is_visible(file, folder) and file.stat().st_size)
    journals = [file for file in files if _is_journal(file)]
    recordings = [file for file in files if is_recording(file)]
    if journals or recordings:
        return journals or recordings

    # Our own results are tables too. They count only where there is nothing else.
    result_folders = {parent for parent in {file.parent for file in files} if _holds_results(parent)}
    data = [file for file in files if file.parent not in result_folders]
    written = {parent / name for parent in result_folders for name in _result_files(parent)}
    beside_results = [file for file in files if file not in written]  # as after `fit . --out .`
    tables = _tables_of_one_kind(data) or _tables_of_one_kind(beside_results) or _tables_of_one_kind(files)
    if not tables:
        raise InputError(f"{folder} holds no journal (*.jsonl), recording (*.xdf) or table. Name the files themselves.")
    return tables


def _is_visible(file: Path, folder: Path) -> bool:
    """Names that start with . or ~ are side files of macOS and Excel, or what an interrupted write left."""
    hidden = any(name.startswith((".", "~")) for name in file.relative_to(folder).parts)
    return not hidden and file.is_file()


def _holds_results(folder: Path) -> bool:
    return (folder / _RESULT).exists() or (folder / WORKSPACE).exists()


def _result_files(folder: Path) -> list[str]:
    """The files that a folder's result.json says were written with it."""
    try:
        return [str(name) for name in json.loads((folder / _RESULT).read_bytes())["files"]]
    except (OSError, ValueError, KeyError, TypeError):  # it may be another program's
        return []


def _tables_of_one_kind(files: list[Path]) -> list[Path]:
    """One kind only, because labs often keep the same trials as both CSV and .mat or JSON."""
    events = [file for file in files if _BIDS_EVENTS.fullmatch(file.name)]
    if events:
        return events
    for suffixes in ((*TEXT, *WORKBOOKS, *PARQUET), SPSS_AND_STATA, R_DATA, MATLAB):
        tables = [file for file in files if file.suffix.lower() in suffixes]
        if tables:
            return tables
    return [file for file in files if _is_json_of_trials(file)]


def _is_json_of_trials(path: Path) -> bool:
    """Tells data from the JSON that lies beside them: BIDS sidecars, settings, and the metadata of JATOS."""
    suffix = path.suffix.lower()
    if suffix not in (*JSON, ".txt") or path.name in (_RESULT, "metadata.json"):
        return False
    if suffix == ".txt" and not starts_as_json(_first_bytes(path)):
        return False
    if path.stat().st_size > _MAX_SIDECAR_BYTES:
        return True
    try:
        tables = find_tables(path, parse_json(path, path.read_bytes()), known_names({}))
    except (InputError, RecursionError, ValueError):
        return True  # a participant's damaged file must be refused, and not passed over
    for parts in tables.values():
        names = {name for part in parts for name in part.columns}
        is_long = sum(part.n_rows for part in parts) >= _MIN_ROWS and len(names) >= TRIAL_NAMES
        if is_long or count_known(names, known_names({})) >= 2:
            return True
    return False


def _first_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(1000 * MAX_MESSAGE_KB)


def _is_journal(path: Path) -> bool:
    """Other programs write JSON lines too. A file that starts with neither kind counts as a damaged journal."""
    if path.suffix.lower() != ".jsonl":
        return False
    if not path.is_file():
        return True
    first_line = _first_bytes(path).removeprefix(codecs.BOM_UTF8).lstrip().partition(b"\n")[0]
    if first_line.startswith(b"["):
        return False
    try:
        first_record = json.loads(first_line)
    except (ValueError, RecursionError):
        return True
    return not isinstance(first_record, dict) or {"record", "kind"} <= first_record.keys()


def is_recording(path: Path) -> bool:
    """Whether a file is an XDF recording, by its name."""
    return path.suffix.lower() == ".xdf"


def holds_sessions(path: Path) -> bool:
    """Whether a file is a journal or a recording, and so no table."""
    return is_recording(path) or _is_journal(path)


def describe_file(path: Path, content: bytes | None = None) -> dict[str, str]:
    """Return a file's `path` and `sha256`. Give any `content` that was read, as a journal may have grown since."""
    with path.open("rb") if content is None else io.BytesIO(content) as file:
        return {"path": str(path), "sha256": hashlib.file_digest(file, "sha256").hexdigest()}
