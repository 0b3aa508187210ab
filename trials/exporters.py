"""From files of sessions to an export in one of the layouts."""

from collections.abc import Iterable
from pathlib import Path

from ..core.advice import option
from ..core.errors import InputError
from .bids import write_bids
from .export import write_confdb, write_csv
from .session_files import SessionFiles, read_sessions
from .sources import find_files, holds_sessions

WRITERS = {"csv": write_csv, "bids": write_bids, "confdb": write_confdb}


def export_sessions(
    paths: Iterable[Path], out: Path, layout: str, task: str | None = None
) -> tuple[list[SessionFiles], list[Path]]:
    """Read sessions and write them out.

    Args:
        paths: Journals, XDF recordings, or folders of them.
        out: The file or the folder to write.
        layout: "csv", "bids" or "confdb".
        task: A task's name, to take only its sessions.

    Returns:
        The sessions that were read, and the paths that were written.
    """
    files = find_files(paths)
    for file in files:
        if not holds_sessions(file):
            raise InputError(f"{file} is neither a journal (*.jsonl) nor a recording (*.xdf). Give one of those.")
    sources = read_sessions(files, task)
    if task and not sources:
        raise InputError(f"None of these sessions is of the task {task}. Check {option('task')}, or leave it out.")
    try:
        written = WRITERS[layout]([source.session for source in sources], out)
    except PermissionError as error:
        raise InputError(
            f"Cannot write {error.filename}: {error.strerror}. If it is open in Excel or another program, close it "
            f"and run this again. Or give another {option('out')}."
        ) from None
    return sources, written
