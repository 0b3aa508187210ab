"""Finding the files that a user means, and reconciling a session's journal with its recordings."""

import hashlib
import io
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from ..core.errors import InputError
from ..core.limits import MAX_JOURNAL_MB, MAX_TABLE_MB
from . import xdf
from .journal import parse_journal
from .records import Trial
from .session import Session
from .tables.formats import refuse_long

_FOLDER_HOLDS = (r"\.jsonl$", r"\.xdf$", r"^sub-.*_(events|beh)\.tsv$", r"\.(csv|tsv|xlsx?|xls[mb]|ods|parquet|pq)$")


@dataclass
class Source:
    """One session, from all the files that hold it."""

    session: Session
    files: list[dict[str, str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def summary(self) -> str:
        session, header = self.session, self.session.header
        n_trials = sum(trial.phase == "main" for trial in session.trials)
        parts = [f"{header.participant}: {n_trials:,} of {header.n_trials:,} main trials"]
        if levels := session.levels:
            parts.append(f"{header.settings.level_name} {levels['easy']:g} and {levels['difficult']:g}")
        if (outcome := session.outcome) and outcome.status == "accepted":
            parts.append(f"the experimenter accepted these levels ({outcome.problem})")
        if header.image_set == "drawn":
            parts.append("drawings, not photographs")
        if session.n_missing or session.unreadable:
            parts.append(f"{session.unreadable:,} unreadable lines skipped, {session.n_missing:,} records missing")
        return "; ".join(parts)


def find_files(paths: Iterable[Path | str]) -> list[Path]:
    """Each file once. A folder stands for the first of these that it has: journals, recordings, BIDS events, tables."""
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
    # Names that start with . or ~ are side files of macOS and Excel. A runner killed as it starts leaves an empty file.
    files = sorted(file for file in folder.rglob("[!.~]*") if file.is_file() and file.stat().st_size)
    results = {file.parent for file in files if file.name == "result.json"}
    for pattern in _FOLDER_HOLDS:
        if found := [file for file in files if re.search(pattern, file.name, re.IGNORECASE)]:
            return [file for file in found if holds_sessions(file) or file.parent not in results] or found
    raise InputError(f"{folder} holds no journal (*.jsonl), recording (*.xdf) or table. Name the files themselves.")


def is_recording(path: Path) -> bool:
    return path.suffix.lower() == ".xdf"


def holds_sessions(path: Path) -> bool:
    return is_recording(path) or path.suffix.lower() == ".jsonl"


def describe_file(path: Path, content: bytes | None = None) -> dict[str, str]:
    """Give the `content` that was read, if it was, as a journal may have grown since."""
    with path.open("rb") if content is None else io.BytesIO(content) as file:
        return {"path": str(path), "sha256": hashlib.file_digest(file, "sha256").hexdigest()}


def read_sessions(files: Iterable[Path], task: str | None = None) -> list[Source]:
    """The sessions in journals and recordings, of one task or of any."""
    sources: dict[str, Source] = {}
    for path in sorted(files, key=is_recording):
        if is_recording(path):
            described = describe_file(path)
            for recorded in xdf.read_xdf(path):
                header = recorded.session.header
                _reconcile(sources.setdefault(header.session, Source(Session(header))), recorded, described)
        else:
            session = parse_journal(content := path.read_bytes(), str(path))
            twin = sources.setdefault(session.header.session, Source(session, [describe_file(path, content)]))
            if twin.session is not session:
                raise InputError(f"{twin.files[0]['path']} and {path} hold the same trials. Give only one of them.")
    return [source for source in sources.values() if task in (None, source.session.header.settings.task)]


def _reconcile(source: Source, recorded: xdf.Recorded, file: dict[str, str]) -> None:
    """Each file fills the other's gaps. Where both have a record, they must agree."""
    known, found = source.session, recorded.session
    for number in sorted(known.records.keys() & found.records.keys()):
        if (record := known.records[number]) != found.records[number]:
            what = f"{record.phase} trial {record.trial}" if isinstance(record, Trial) else f"record {number}"
            raise InputError(
                f"{source.files[0]['path']} and {file['path']} disagree on {what}, so one of them has been changed. "
                "Give only the one that you trust."
            )
    n_known = len(known.trials)
    for record in found.records.values():
        known.keep(record)
    trials, name = known.trials, Path(file["path"]).name
    marked = sum((trial.phase, trial.trial) in recorded.marked for trial in trials)
    note = f"{name}: records of {len(found.trials):,} and markers of {marked:,} of {len(trials):,} trials"
    if source.files:
        note += f"; it agrees with {Path(source.files[0]['path']).name} and adds {len(trials) - n_known:,} trials"
    source.files.append(file)
    source.notes.append(note)
