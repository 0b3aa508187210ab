"""Errors that offer remedies, each as options that can be pasted onto the command or into the call as they stand."""

import re
import shlex
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from .errors import InputError

_FLAG_NAMES = {"columns": "column", "bands": "band"}
_REPEATED = ("by", "accept", "pool")  # these take one value at a time, and other lists are joined by commas


_as_flags = False


@contextmanager
def spelt_as_flags(as_flags: bool = True) -> Iterator[None]:
    """Within this block, messages name settings as the command line does. Elsewhere they are Python's keywords."""
    global _as_flags
    before = _as_flags
    _as_flags = as_flags
    try:
        yield
    finally:
        _as_flags = before


def option(name: str, value: Any = None) -> str:
    """Spell a setting for a message, in the way that its reader gives it.

    Args:
        name: The setting's name in Python.
        value: Its value in Python, or None for the name alone.

    Returns:
        For `option("rt_unit", "ms")`, `--rt-unit ms` on the command line and `rt_unit='ms'` in Python.
    """
    if not _as_flags:
        return name if value is None else f"{name}={value!r}"
    if name == "paired" and value is False:
        return "--unpaired"
    flag = "--" + _FLAG_NAMES.get(name, name).replace("_", "-")
    if value is None or value is True:
        return flag
    return " ".join(f"{flag} {quoted(text)}" for text in _flag_values(name, value))


class Remedy:
    """What to add to a command in one case.

    Args:
        case: When it applies, as the start of a sentence: "If 1 is the surest rating".
        options: The settings, as Python takes them: `ratings=["4", "3", "2", "1"]`.
    """

    def __init__(self, case: str, **options: Any) -> None:
        self.case = case
        self.options = options

    @property
    def text(self) -> str:
        """The options as their reader would type them, such as `--ratings 4,3,2,1`."""
        separator = " " if _as_flags else ", "
        return separator.join(option(name, value) for name, value in self.options.items())


class Doubt(InputError):
    """The input can be understood in more than one way. The likeliest remedy comes first."""

    def __init__(self, cause: str, *remedies: Remedy) -> None:
        lines = [cause]
        for remedy in remedies:
            # Options have a line to themselves, so that no full stop is copied with them.
            lines += [f"{remedy.case}, add:", f"    {remedy.text}"]
        super().__init__("\n".join(lines))
        self.remedies = remedies


def _flag_values(name: str, setting: Any) -> Iterator[str]:
    """The text after each use of one flag."""
    if name == "bands":
        yield ",".join(f"{low:g}-{high:g}" for low, high in setting) or "voltage"
    elif isinstance(setting, Mapping):
        for subject, values in setting.items():
            if isinstance(values, Mapping):
                yield f"{subject}:" + ",".join(f"{old}={new}" for old, new in values.items())
            elif isinstance(values, str):
                yield f"{subject}={values}"
            else:
                yield from (f"{subject}={value}" for value in values)
    elif name in _REPEATED and not isinstance(setting, str):
        yield from setting
    elif isinstance(setting, list | tuple):
        yield ",".join(map(str, setting))
    else:
        yield f"{setting:.12g}" if isinstance(setting, float) else str(setting)


def quoted(text: str) -> str:
    """Make text one word of a command, which no shell expands or runs."""
    if re.fullmatch(r"[\w.,:=+/-]+", text):
        return text
    # Windows's command prompt knows only double quotes. Some characters are still expanded inside them.
    expanded = r'["$`]|\\$' if sys.platform == "win32" else r'["$`!\\]'
    if not re.search(expanded, text):
        return f'"{text}"'
    return shlex.quote(text)
