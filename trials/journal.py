"""The journal: a session's record on disk, one JSON line at a time, only ever appended to."""

import os
import re
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from .errors import InputError
from .records import Record, Session, parse_header

# Safe on every system: Windows drops a final dot, and reserves the names of devices.
_FOLDER_NAME = re.compile(r"(?!(con|prn|aux|nul|com\d|lpt\d)(\.|$))\w[\w.-]{0,63}(?<!\.)", re.IGNORECASE)


def journal_path(data: Path, participant: str, task: str) -> Path:
    if not _FOLDER_NAME.fullmatch(participant):
        raise InputError(
            f"The participant ID {participant!r} cannot be a folder's name. "
            "Use up to 64 letters, digits, hyphens and underscores."
        )
    return data / participant / f"{task}.jsonl"


def read_journal(path: Path | str) -> Session:
    """Every readable record. A line torn by a crash is counted in `unreadable`."""
    return parse_journal(Path(path).read_bytes(), str(path))


def parse_journal(content: bytes, source: str) -> Session:
    lines = filter(bytes.strip, content.splitlines())
    session = Session(parse_header(next(lines, b""), source))
    for line in lines:
        session.add(line)
    return session


class Journal:
    """The one writer of a journal, as a context manager. `earlier` holds what the file already had."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            try:
                stack.enter_context(FileLock(self.path.with_suffix(".lock"), blocking=False))
            except Timeout:
                raise InputError(f"Another howsure is writing {self.path}. Close it, or use another ID.") from None
            self._file = stack.enter_context(self.path.open("ab", buffering=0))
            stored = self.path.read_bytes()
            self.earlier = parse_journal(stored, str(self.path)) if stored else None
            self.next_record = self.earlier.last + 1 if self.earlier else 0
            self._pending = b"\n" if stored and not stored.endswith(b"\n") else b""  # closes a torn line
            self._close = stack.pop_all().close
        return self

    def append(self, record: Record) -> None:
        """Return only once the record is on the disk itself."""
        data = self._pending + record.model_dump_json().encode() + b"\n"
        try:
            while data:
                data = data[self._file.write(data) :]
            os.fsync(self._file.fileno())
            if record.record == 0 and os.name == "posix":
                self._sync_folders()
        except OSError as error:
            raise InputError(
                f"Cannot write to {self.path}: {error.strerror}. Earlier trials are safe. "
                "Free some space or reconnect the disk, then run the same command with --resume."
            ) from error
        self._pending = b""
        self.next_record = record.record + 1

    def _sync_folders(self) -> None:
        """A power cut can lose a synced file whose new folder entries were not synced too."""
        for folder in self.path.resolve().parents[:2]:
            descriptor = os.open(folder, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)

    def __exit__(self, *_: object) -> None:
        self._close()
        if not self.next_record:
            # The session never began, so its ID stays free.
            with suppress(OSError):
                self.path.unlink()
                self.path.with_suffix(".lock").unlink(missing_ok=True)
                self.path.parent.rmdir()
