"""Writing one file, or one new folder, so that it appears whole or not at all.

The content goes to a hidden name beside its place, and takes that place by one rename, which the operating system
either does or does not do. To replace several files in a folder that exists, see `replacing.py`.
"""

import errno
import os
import shutil
import stat
import sys
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from filelock import FileLock

# On Windows a virus scanner or the search index opens each new file for a moment, and it cannot be renamed meanwhile.
RENAME_PATIENCE = 1.0 if sys.platform == "win32" else 0.0  # seconds
_MAX_NAME = 50  # characters of a name that go into its hidden one, which must stay within 255 bytes


def write_file(path: Path, content: bytes | str) -> None:
    """Write a file whole, or leave what was at its path.

    Args:
        path: The file. Its folder is made if need be. If it is a link, the file that it leads to is replaced.
        content: Text is written as UTF-8 with its line ends unchanged, on every platform.

    Raises:
        OSError: With `path` as its file name, if the disk is full, say, or the file is open in Excel.
    """
    if isinstance(content, str):
        content = content.encode("utf-8")
    if path.exists() and not path.is_file():  # a pipe or a device, such as /dev/stdout, cannot be replaced
        path.write_bytes(content)
        return
    with appearing_whole(path) as draft:
        write_to_disk(draft, content)


@contextmanager
def appearing_whole(path: Path) -> Iterator[Path]:
    """Give a hidden path at which to make a file or a folder, and move that to `path` if the block ends well.

    Writers to one path take turns. What a killed writer left behind is removed by the next one.

    Args:
        path: A file, which is replaced if it exists, or a folder that does not exist yet.

    Raises:
        OSError: With `path` as its file name, and not the hidden one.
    """
    place = path.resolve()
    draft = _hidden_beside(place, "partial")
    with blamed_on(path):
        place.parent.mkdir(parents=True, exist_ok=True)
        if place.is_file() and not os.access(place, os.W_OK):  # a rename would get round the file's protection
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
        with locked(_hidden_beside(place, "lock")):
            try:
                remove(draft)
                yield draft
                if place.is_file():
                    with suppress(OSError):  # some drives have no permissions
                        shutil.copymode(place, draft)
                rename(draft, place)
            finally:
                with suppress(OSError):
                    remove(draft)


def remove_leftovers(path: Path) -> None:
    """Delete, if that can be done, what a writer left beside this path when it was killed in `appearing_whole`."""
    place = path.resolve()
    if not place.name:  # the root of a drive has nothing beside it
        return
    draft = _hidden_beside(place, "partial")
    lock_file = _hidden_beside(place, "lock")
    with suppress(OSError):
        if draft.exists() or lock_file.exists():
            with locked(lock_file):
                remove(draft)


def _hidden_beside(place: Path, suffix: str) -> Path:
    return place.with_name(f".{place.name[:_MAX_NAME]}.howsure-{suffix}")


def check_writable(folder: Path) -> None:
    """Raise OSError unless files can be written in this folder. The folder itself is not made, but its parents are."""
    if folder.exists():
        with scratch_file(folder) as file:
            file.write(b"A full disk still takes empty files.")
        return
    place = folder.resolve()
    place.parent.mkdir(parents=True, exist_ok=True)
    # The stand-in's name holds the folder's, so that a character that Windows forbids is found now.
    stand_in = _hidden_beside(place, f"{uuid.uuid4().hex[:8]}.probe")
    stand_in.mkdir()
    try:
        check_writable(stand_in)
    finally:
        with suppress(OSError):
            stand_in.rmdir()


@contextmanager
def scratch_file(folder: Path) -> Iterator[BinaryIO]:
    """Open an unbuffered file in a folder that exists, and delete it afterwards.

    `tempfile.TemporaryFile` will not do: in a folder that cannot be written, on Windows, it tries 2^31 names.
    """
    path = folder / f".howsure-{uuid.uuid4().hex[:8]}.probe"
    try:
        with path.open("xb", buffering=0) as file:
            yield file
    finally:
        with suppress(OSError):
            path.unlink()


def unused_path(path: Path) -> Path:
    """The path if nothing is there, or else the first that is free of PATH-2, PATH-3 and so on."""
    candidate = path
    number = 1
    while os.path.lexists(candidate):
        number += 1
        candidate = path.with_name(f"{path.name}-{number}")
    return candidate


@contextmanager
def locked(lock_file: Path) -> Iterator[None]:
    """Wait until no other thread or process holds this lock, and hold it. A process that dies lets go of it."""
    with FileLock(lock_file):
        try:
            yield
        finally:
            # filelock deletes the file on Windows. Elsewhere it notices a deleted one, and makes another.
            if sys.platform != "win32":
                with suppress(OSError):
                    lock_file.unlink()


@contextmanager
def blamed_on(path: Path) -> Iterator[None]:
    """Make any OSError in the block name this path, as the user knows nothing of our hidden ones."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from error


def write_to_disk(path: Path, content: bytes) -> None:
    """Write a file in place, and wait until the disk has it: a network drive may say only then that it is full."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def rename(source: Path, target: Path) -> None:
    """Move a file or a folder within one disk, in one step, over any file at the target."""
    deadline = time.monotonic() + RENAME_PATIENCE
    while True:
        try:
            source.replace(target)
            return
        except PermissionError:
            if time.monotonic() >= deadline:
                raise
            time.sleep(0.05)


def remove(path: Path) -> None:
    """Delete a file, a link or a whole folder, if it is there. A link is never followed."""
    if path.is_symlink():
        path.unlink()
    elif path.is_dir():
        for child in list(path.iterdir()):
            remove(child)
        path.rmdir()
    elif path.exists():
        if sys.platform == "win32":  # it does not delete a read-only file
            path.chmod(stat.S_IWRITE)
        path.unlink()
