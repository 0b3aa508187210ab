"""Plug-ins: parts that a lab adds from a file of its own, and that howsure then finds by name."""

import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Generic, TypeVar

from .errors import InputError

VARIABLE = "HOWSURE_PLUGINS"  # the files to load, so that the processes which a command starts load them too

Part = TypeVar("Part")
_loaded: set[Path] = set()


class Registry(Mapping[str, Part], Generic[Part]):
    """The parts of one kind by name, in the order in which they were added.

    Args:
        kind: What a part is called in messages, such as "rating model".
    """

    def __init__(self, kind: str) -> None:
        self.kind = kind
        self._parts: dict[str, Part] = {}

    def __getitem__(self, name: str) -> Part:
        return self._parts[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._parts)

    def __len__(self) -> int:
        return len(self._parts)

    def add(self, name: str, part: Part) -> Part:
        """Register a part, and return it. An earlier one of that name is replaced, as when a notebook's cell reruns."""
        if not name or any(character.isspace() or character in ",:" for character in name):
            raise InputError(f"{name!r} cannot name a {self.kind}. Use a name with no space, comma or colon.")
        other = self._spelling(name)
        if other not in (None, name):
            raise InputError(f"There is a {self.kind} {other} already, and names ignore case. Choose another name.")
        self._parts[name] = part
        return part

    def name_of(self, name: str) -> str:
        """The registered spelling of a name that a user typed in any case."""
        spelling = self._spelling(name.strip())
        if spelling is None:
            raise InputError(f"There is no {self.kind} {name!r}. Choose from: {', '.join(self)}.")
        return spelling

    def find(self, name: str) -> Part:
        """The part that a user has named, or an error that lists those there are."""
        return self[self.name_of(name)]

    @contextmanager
    def restored(self) -> Iterator[None]:
        """Forget, at the end of this block, whatever was added in it."""
        before = dict(self._parts)
        try:
            yield
        finally:
            self._parts = before

    def _spelling(self, name: str) -> str | None:
        return next((known for known in self if known.casefold() == name.casefold()), None)


def load_plugins(paths: Iterable[Path | str] = ()) -> None:
    """Run these Python files, and those named in the environment, once each. They register their own parts."""
    inherited = [path for path in os.environ.get(VARIABLE, "").split(os.pathsep) if path]
    files = list(dict.fromkeys(Path(path).resolve() for path in (*inherited, *paths)))
    for file in files:
        if file not in _loaded:
            _run(file)
            _loaded.add(file)
    if files:
        os.environ[VARIABLE] = os.pathsep.join(map(str, files))


def loaded_plugins() -> list[Path]:
    """The files that `load_plugins` has run, for a result's provenance."""
    return sorted(_loaded)


def _run(file: Path) -> None:
    if not file.is_file() or file.suffix != ".py":
        raise InputError(f"The plug-in {file} is no Python file. Check its path.")
    # The prefix keeps a file called `analysis.py` or `numpy.py` from hiding another module.
    module = ModuleType(f"howsure_plugin_{file.stem}")
    module.__file__ = str(file)
    sys.modules[module.__name__] = module
    # An import would keep compiled code beside the file, and miss an edit made within the same second.
    exec(compile(file.read_bytes(), file, "exec"), vars(module))
