"""Replacing several files of a folder together, so that it holds all the earlier ones or all the new ones.

The folder itself is never renamed, and no other file in it is touched. So it may be a shell's working directory, a link
or a mount point, and may hold the user's own files. The work is done in a hidden folder inside it:

    .howsure-writing/new/        The new files, written in full before anything else changes
    .howsure-writing/earlier/    The files that they replace
    .howsure-writing/shown       Says which of the two counts

On Linux and macOS each file's name briefly becomes a link through `shown`, which is itself a link to `earlier`. One
rename then turns `shown` to `new`, which changes every file at the same instant. Last, each link gives way to the file
that it leads to. So whenever the process is killed, the names lead to one whole set.

Windows, and some drives, have no such links. There the earlier files are moved out, `shown` is made as an empty file,
and the new files are moved in. A process that is killed in those milliseconds leaves a part of one set, never a
mixture, and the rest of it in the hidden folder. The next writer puts it right.
"""

import os
import shutil
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

from .errors import InputError
from .interrupts import uninterrupted
from .writing import appearing_whole, blamed_on, locked, remove, remove_leftovers, rename, write_to_disk

WORKSPACE = ".howsure-writing"
USE_LINKS = sys.platform != "win32"
_LOCK = f"{WORKSPACE}.lock"
_SUFFIX = ".part"  # of each file in the workspace, so that nobody's search for tables finds one


def replace_files(folder: Path, files: Mapping[str, bytes], find_earlier: Callable[[], Sequence[str]]) -> None:
    """Put new files in a folder in place of earlier ones, all of them or none. Writers to one folder take turns.

    Args:
        folder: It is made if need be, and then appears only once it is complete.
        files: Each new file's content by its name in the folder, such as "figures/roc.png". Put last the file that
            marks the set as complete: where files must be moved one at a time, it leaves first and arrives last.
        find_earlier: Gives the names of the files to take away. It is called when no other writer can change them,
            and must raise an error if a new file would take the name of one that it does not give.

    Raises:
        OSError: It names the file that could not be written or moved, or else the folder.
    """
    if not folder.exists() and _make_folder(folder, files):
        return
    with settled(folder):
        earlier = find_earlier()
        with _Workspace(folder).in_use(list(files)) as workspace:
            for name, content in files.items():
                with blamed_on(folder / name):
                    write_to_disk(workspace.stored("new", name), content)
            workspace.switch(list(files), earlier)


@contextmanager
def filling(folder: Path) -> Iterator[Path]:
    """Give a hidden folder to write in. If the block ends well, all its files appear together in a new or empty folder.

    Raises:
        InputError: If the folder holds any file.
    """
    taken = InputError(f"{folder} is not an empty folder, and what it holds may be yours. Give a new one.")
    if folder.is_file():
        raise taken
    if not folder.exists():
        with appearing_whole(folder) as draft:
            if folder.exists():  # another writer came first
                raise taken
            draft.mkdir()
            yield draft
        return
    with settled(folder), _Workspace(folder).in_use() as workspace:
        if holds_files(folder):
            raise taken
        draft = workspace.root / "draft"
        with blamed_on(folder):
            draft.mkdir(parents=True)
            yield draft
            names = [path.relative_to(draft).as_posix() for path in draft.rglob("*") if path.is_file()]
            for name in names:
                workspace.stored("new", name).parent.mkdir(parents=True, exist_ok=True)
                rename(draft / name, workspace.stored("new", name))
        workspace.switch(names, [])


def holds_files(folder: Path) -> bool:
    """Whether a settled folder has any file, at any depth, other than its lock."""
    return any(path.name != _LOCK and (path.is_symlink() or not path.is_dir()) for path in folder.rglob("*"))


@contextmanager
def settled(folder: Path) -> Iterator[None]:
    """Keep other writers out of a folder that exists, after finishing or undoing the work of one that was killed."""
    remove_leftovers(folder)
    with locked(folder / _LOCK):
        workspace = _Workspace(folder)
        with uninterrupted():
            workspace.settle()
            workspace.discard()
        yield


def _make_folder(folder: Path, files: Mapping[str, bytes]) -> bool:
    """Write a new folder. Returns False if another writer has made it meanwhile."""
    try:
        with appearing_whole(folder) as draft:
            for name, content in files.items():
                write_to_disk(draft / name, content)
            if folder.exists():
                raise FileExistsError
    except OSError:
        if not folder.exists():
            raise
        return False
    return True


class _Workspace:
    """The hidden folder in which a folder's files are exchanged. Use it only while the folder's lock is held."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.root = folder.resolve() / WORKSPACE
        self.shown = self.root / "shown"

    def stored(self, side: str, name: str) -> Path:
        """Where a file is kept. `side` is "new", "earlier" or "shown"."""
        return self.root / side / (name + _SUFFIX)

    @contextmanager
    def in_use(self, order: Sequence[str] = ()) -> Iterator[Self]:
        """However the block ends, settle the folder, with the files arriving in this order, and clear up."""
        try:
            yield self
        finally:
            with uninterrupted():
                self.settle(order)
                with suppress(OSError):  # the folder is right by now, and the next writer will try again
                    self.discard()

    @uninterrupted()
    def switch(self, new: Sequence[str], earlier: Sequence[str]) -> None:
        """Make the new files the ones that count. Until its last step, `settle` would bring back the earlier ones."""
        with blamed_on(self.folder):
            for name in new:
                (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            for name in earlier:
                self.stored("earlier", name).parent.mkdir(parents=True, exist_ok=True)
        if self._start_links():
            self._switch_by_links(new, earlier)
        else:
            self._switch_by_moving(new, earlier)

    def settle(self, order: Sequence[str] = ()) -> None:
        """Put the files that count in their places. It can be repeated from any point.

        Args:
            order: Names in the order in which they should arrive. Any others come before them.
        """
        if not self.root.exists():
            return
        side = self._side_that_counts()
        others = (self._names("earlier") | self._names("new")) - set(order)
        for name in [*sorted(others), *order]:
            with blamed_on(self.folder / name):
                self._settle_file(side, name)

    def discard(self) -> None:
        """Remove the workspace, once it is settled."""
        # `shown` must outlast `earlier`, or a later `settle` would bring back files of the earlier set.
        remove(self.root / "earlier")
        remove(self.root)

    def _settle_file(self, side: str, name: str) -> None:
        place = self.folder / name
        is_our_link = place.is_symlink() and WORKSPACE in place.readlink().parts
        if os.path.lexists(place) and not is_our_link:
            return
        if os.path.lexists(self.stored(side, name)):
            place.parent.mkdir(parents=True, exist_ok=True)
            rename(self.stored(side, name), place)
        elif is_our_link:
            place.unlink()

    def _side_that_counts(self) -> str:
        if self.shown.is_symlink():
            return self.shown.readlink().name
        return "new" if self.shown.exists() else "earlier"

    def _names(self, side: str) -> set[str]:
        paths = (self.root / side).rglob(f"*{_SUFFIX}")
        return {path.relative_to(self.root / side).as_posix().removesuffix(_SUFFIX) for path in paths}

    def _start_links(self) -> bool:
        """Make `shown` a link to the earlier files. Returns False where links cannot be made."""
        if not USE_LINKS:
            return False
        try:
            self.shown.symlink_to("earlier")
        except OSError:
            return False
        return True

    def _switch_by_links(self, new: Sequence[str], earlier: Sequence[str]) -> None:
        for name in earlier:
            with blamed_on(self.folder / name):
                self._keep_earlier(name)
        for name in dict.fromkeys([*earlier, *new]):
            place = self.folder / name
            with blamed_on(place):
                # A relative link stays right if the folder is moved or copied after a kill.
                self._link(place, os.path.relpath(self.stored("shown", name), place.parent.resolve()))
        with blamed_on(self.folder):
            self._link(self.shown, "new")

    def _keep_earlier(self, name: str) -> None:
        """Give an earlier file a second name in the workspace, or failing that a copy."""
        source = (self.folder / name).resolve()
        if not source.exists():  # a link that leads nowhere
            return
        try:
            self.stored("earlier", name).hardlink_to(source)
        except OSError:
            shutil.copyfile(source, self.stored("earlier", name))

    def _link(self, place: Path, target: str) -> None:
        """Put a link at a place, in one step, over whatever is there."""
        draft = self.root / "link"
        draft.symlink_to(target)
        rename(draft, place)

    def _switch_by_moving(self, new: Sequence[str], earlier: Sequence[str]) -> None:
        for name in dict.fromkeys([*reversed(new), *earlier]):
            if name in earlier:
                with blamed_on(self.folder / name):  # Windows refuses this for a file that is open in Excel
                    rename(self.folder / name, self.stored("earlier", name))
        with blamed_on(self.folder):
            self.shown.touch()
