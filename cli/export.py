"""`howsure export`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from .options import OneTask


class ExportFormat(StrEnum):
    csv = "csv"
    bids = "bids"
    confdb = "confdb"


def export(
    paths: Annotated[
        list[Path], Argument(metavar="PATH", help="Export these journals, XDF recordings, or folders of them.")
    ],
    out: Annotated[
        Path, Option(metavar="PATH", help="Write to this file for csv, this new folder for bids, or either for confdb.")
    ],
    layout: Annotated[
        ExportFormat, Option("--format", help="Use this layout. confdb is that of the Confidence Database.")
    ] = ExportFormat.csv,
    task: OneTask = None,
) -> None:
    """Write sessions as CSV, BIDS or Confidence Database files."""
    from ..trials.exporters import export_sessions

    sources, written = export_sessions(paths, out, layout, task)
    for source in sources:
        print(source.summary, *source.notes, sep="\n")
    print(f"Wrote {', '.join(map(str, written))}.")
