"""Reading sessions from their journals and recordings, each of which may fill the other's gaps."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from ..core.errors import InputError
from . import xdf
from .journal import parse_journal
from .records import Trial
from .session import Session
from .sources import describe_file, is_recording


@dataclass
class SessionFiles:
    """One session, from all the files that hold it.

    Attributes:
        session: Every record that any of the files has.
        files: Each file's `path` and `sha256`.
        notes: What each recording added.
    """

    session: Session
    files: list[dict[str, str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def summary(self) -> str:
        """One line on how complete the session is, and on anything unusual in it."""
        session = self.session
        header = session.header
        n_trials = sum(trial.phase == "main" for trial in session.trials)
        parts = [f"{header.participant}: {n_trials:,} of {header.n_trials:,} main trials"]
        levels = session.levels
        if levels:
            parts.append(f"{header.settings.level_name} {levels['easy']:g} and {levels['difficult']:g}")
        outcome = session.outcome
        if outcome and outcome.status == "accepted":
            parts.append(f"the experimenter accepted these levels ({outcome.problem})")
        if header.image_set == "drawn":
            parts.append("drawings, not photographs")
        if session.n_missing or session.unreadable:
            parts.append(f"{session.unreadable:,} unreadable lines skipped, {session.n_missing:,} records missing")
        return "; ".join(parts)


def read_sessions(files: Iterable[Path], task: str | None = None) -> list[SessionFiles]:
    """Read journals and XDF recordings, and join those of one session.

    Args:
        files: Journals and recordings, in any order.
        task: The name of a task, to return only its sessions.

    Raises:
        InputError: If two journals are of one session, or a journal and a recording disagree.
    """
    sessions: dict[str, SessionFiles] = {}
    for path in sorted(files, key=is_recording):  # journals first, as they are the record
        if is_recording(path):
            described = describe_file(path)
            for recorded in xdf.read_xdf(path):
                header = recorded.session.header
                known = sessions.setdefault(header.session, SessionFiles(Session(header)))
                _reconcile(known, recorded, described)
            continue
        content = path.read_bytes()
        session = parse_journal(content, str(path))
        if session.header.session in sessions:
            other = sessions[session.header.session].files[0]["path"]
            raise InputError(f"{other} and {path} hold the same trials. Give only one of them.")
        sessions[session.header.session] = SessionFiles(session, [describe_file(path, content)])
    return [found for found in sessions.values() if task in (None, found.session.header.settings.task)]


def _reconcile(source: SessionFiles, recorded: xdf.Recorded, file: dict[str, str]) -> None:
    """Add a recording's records to a session. Where both have a record, they must agree."""
    known = source.session
    found = recorded.session
    for number in sorted(known.records.keys() & found.records.keys()):
        record = known.records[number]
        if record != found.records[number]:
            what = f"{record.phase} trial {record.trial}" if isinstance(record, Trial) else f"record {number}"
            raise InputError(
                f"{source.files[0]['path']} and {file['path']} disagree on {what}, so one of them has been changed. "
                "Give only the one that you trust."
            )
    n_before = len(known.trials)
    for record in found.records.values():
        known.keep(record)
    trials = known.trials
    n_marked = sum((trial.phase, trial.trial) in recorded.marked for trial in trials)
    name = Path(file["path"]).name
    note = f"{name}: records of {len(found.trials):,} and markers of {n_marked:,} of {len(trials):,} trials"
    if source.files:
        note += f"; it agrees with {Path(source.files[0]['path']).name} and adds {len(trials) - n_before:,} trials"
    source.files.append(file)
    source.notes.append(note)
