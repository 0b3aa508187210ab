"""The journal: a session's record on disk, one JSON line at a time, only ever appended to."""

import errno
import io
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from ..core.advice import option
from ..core.errors import InputError
from .records import Header, Record, parse_header
from .session import Session

SPARE_BYTES = 100_000  # with less free, a trial might be answered and then find no room

# Safe on every system: Windows drops a final dot, and reserves the names of devices.
_FOLDER_NAME = re.compile(r"(?!(con|prn|aux|nul|com\d|lpt\d)(\.|$))\w[\w.-]{0,63}(?<!\.)", re.IGNORECASE)


def journal_path(data: Path, participant: str, task: str, visit: int = 1) -> Path:
    """Where a session's journal belongs: DATA/PARTICIPANT/TASK.jsonl, or TASK-VISIT.jsonl after the first visit."""
    if not _FOLDER_NAME.fullmatch(participant):
        raise InputError(
            f"The participant ID {participant!r} cannot be a folder's name. "
            "Use up to 64 letters, digits, hyphens and underscores."
        )
    alike = [folder.name for folder in data.glob("*/") if folder.name.casefold() == participant.casefold()]
    if alike and participant not in alike:
        raise InputError(f"{data / alike[0]} differs from {participant} only in case. Type that ID, or a distinct one.")
    return data / participant / (f"{task}.jsonl" if visit == 1 else f"{task}-{visit}.jsonl")


def images_path(journal: Path) -> Path:
    """Where a session keeps its pictures, if its task stores any."""
    return journal.with_suffix(".images.npz")


def read_journal(path: Path | str) -> Session:
    """Every readable record. A line torn by a crash is counted in `unreadable`."""
    return parse_journal(Path(path).read_bytes(), str(path))


def parse_journal(content: bytes, source: str) -> Session:
    """The session in a journal's bytes. `source` names the journal in messages."""
    lines = filter(bytes.strip, content.splitlines())
    session = Session(parse_header(next(lines, b""), source))
    for line in lines:
        session.add(line)
    return session


def _is_torn_header(stored: bytes) -> bool:
    """Whether this is only the start of a header. A power cut can also leave zeros in place of the text."""
    start = b'{"record":0,"kind":"header"'
    text = stored.rstrip(b"\0")
    return b"\n" not in stored and start.startswith(text[: len(start)])


def _write(file: io.FileIO, data: bytes) -> None:
    """Write all the data, of which one call may take only a part, and wait until the disk has them."""
    while data:
        n_written = file.write(data)
        data = data[n_written:]
    os.fsync(file.fileno())


class Journal:
    """The one writer of a journal, as a context manager.

    Attributes:
        path: The journal's file.
        earlier: The session that the file already held, if any.
        existed: Whether the file was there, even if its runner died before the header was whole.
        next_record: The number that the next record must have.
    """

    def __init__(self, path: Path) -> None:
        self.path = path

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            try:
                stack.enter_context(FileLock(self.path.with_suffix(".lock"), blocking=False))
            except Timeout:
                raise InputError(f"Another howsure is writing {self.path}. Close it, or use another ID.") from None
            self.existed = self.path.exists()
            self._file = stack.enter_context(self.path.open("ab", buffering=0))
            stored = self.path.read_bytes()
            if _is_torn_header(stored):
                self._file.truncate(0)
                stored = b""
            self.earlier = parse_journal(stored, str(self.path)) if stored else None
            self.next_record = self.earlier.last + 1 if self.earlier else 0
            self._pending = b"\n" if stored and not stored.endswith(b"\n") else b""  # closes a torn line
            self._close = stack.pop_all().close
        return self

    def append(self, record: Record) -> None:
        """Return only once the record is on the disk itself."""
        with self._writing():
            _write(self._file, self._pending + record.model_dump_json().encode() + b"\n")
            if isinstance(record, Header) and os.name == "posix":
                self._sync_folders()
        self._pending = b""
        self.next_record = record.record + 1

    def store_images(self, content: bytes) -> None:
        """Keep the session's pictures beside the journal."""
        with self._writing(), images_path(self.path).open("wb", buffering=0) as file:
            _write(file, content)

    def check_space(self) -> None:
        """Raise InputError if the disk might have no room for another trial."""
        with self._writing():
            if shutil.disk_usage(self.path.parent).free < SPARE_BYTES:
                raise OSError(errno.ENOSPC, "The disk is full")

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            again = f"the same command with {option('resume')}" if self.next_record else "the same command again"
            raise InputError(
                f"Cannot write to {self.path}: {error.strerror}. Earlier trials are safe. "
                f"Free some space or reconnect the disk, then run {again}."
            ) from error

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
                images_path(self.path).unlink(missing_ok=True)
                self.path.with_suffix(".lock").unlink(missing_ok=True)
                self.path.parent.rmdir()
