"""JSON, as jsPsych, lab.js, JATOS, Pavlovia and pandas save it."""

import json
import re
from pathlib import Path
from typing import Any

from ...core.errors import InputError
from .format_text import open_text
from .nested import read_nested
from .sheet import Sheet, refusing_damage

_START = r'\[\s*[\[{]|\{\s*"'  # of an array of arrays or objects, or of an object
_BETWEEN_DOCUMENTS = re.compile(r"[\s,\ufeff]*")


def starts_as_json(content: bytes) -> bool:
    """Whether a file with another suffix holds JSON, as the .txt files of JATOS do."""
    start = content[:1000].decode("ascii", "ignore").replace("\0", "")  # whatever its encoding
    return bool(re.match(_START, start.lstrip()))


def read_json(path: Path, content: bytes, known: set[str], wanted: str | None) -> Sheet:
    """The trials in one JSON document, or in several that follow one another."""
    with refusing_damage(path):
        tree = parse_json(path, content)
        return read_nested(path, tree, known, wanted)


def parse_json(path: Path, content: bytes) -> Any:
    """The file's one document, or a list of its documents."""
    text = open_text(path, content).read()
    decoder = json.JSONDecoder(object_hook=_unpack_members)
    documents = []
    at = _next_document(text, 0)
    while at < len(text):
        try:
            document, end = decoder.raw_decode(text, at)
        except json.JSONDecodeError as error:
            raise InputError(
                f"{path} is damaged, or is no JSON: line {error.lineno}, column {error.colno} ({error.msg}). "
                "Download it again, or delete the unfinished part."
            ) from None
        documents.append(document)
        at = _next_document(text, end)
    if not documents:
        raise InputError(f"{path} is empty. Check the path.")
    return documents[0] if len(documents) == 1 else documents


def _next_document(text: str, at: int) -> int:
    gap = _BETWEEN_DOCUMENTS.match(text, at)
    return gap.end() if gap else at


def _unpack_members(members: dict[str, Any]) -> dict[str, Any] | list[dict[str, Any]]:
    """Undo two habits of the programs that write these files."""
    for name, value in members.items():
        # jsPsych 6 and many servers store JSON inside a string.
        if isinstance(value, str) and value.startswith(('{"', '[{"')):
            try:
                members[name] = json.loads(value, object_hook=_unpack_members)
            except json.JSONDecodeError:
                continue

    # pandas writes each column as an object that has the row numbers for names.
    columns = list(members.values())
    if len(columns) > 1 and all(isinstance(column, dict) and column.keys() == columns[0].keys() for column in columns):
        row_numbers = list(columns[0])
        if len(row_numbers) > 1 and all(row.isdigit() for row in row_numbers):
            return [{name: column[row] for name, column in members.items()} for row in row_numbers]
    return members
