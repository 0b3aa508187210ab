"""`howsure export`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from .options import OneTask


class Format(StrEnum):
    csv = "csv"
    bids = "bids"
    confdb = "confdb"


def export(
    paths: Annotated[list[Path], Argument(metavar="PATH", help="Journals, XDF recordings, or folders of them.")],
    out: Annotated[Path, Option(metavar="PATH", help="A file for csv, a new folder for bids, either for confdb.")],
    layout: Annotated[Format, Option("--format", help="confdb is the Confidence Database's layout.")] = Format.csv,
    task: OneTask = None,
) -> None:
    """Write sessions as CSV, BIDS or Confidence Database files."""
    from ..core.errors import InputError
    from ..trials.bids import write_bids
    from ..trials.export import write_confdb, write_csv
    from ..trials.session_files import read_sessions
    from ..trials.sources import find_files, holds_sessions

    files = find_files(paths)
    for file in files:
        if not holds_sessions(file):
            raise InputError(f"{file} is neither a journal (*.jsonl) nor a recording (*.xdf). Give one of those.")
    sources = read_sessions(files, task)
    write = {Format.csv: write_csv, Format.bids: write_bids, Format.confdb: write_confdb}[layout]
    try:
        written = write([source.session for source in sources], out)
    except PermissionError as error:
        raise InputError(
            f"Cannot write {error.filename}: {error.strerror}. If it is open in Excel or another program, close it "
            "and run this again. Or give another --out."
        ) from None
    for source in sources:
        print(source.summary, *source.notes, sep="\n")
    print(f"Wrote {', '.join(map(str, written))}.")
