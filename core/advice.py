"""Errors that offer remedies, each as options that can be pasted onto the command as they stand."""

import re
import shlex
import sys
from collections.abc import Iterator, Mapping
from typing import Any

from .errors import InputError

_FLAG_NAMES = {"columns": "column"}
_REPEATED = ("by", "accept")  # these take one value at a time, and other lists are joined by commas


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
    def flags(self) -> str:
        """The options for the command line, such as `--ratings 4,3,2,1`."""
        words = []
        for name, setting in self.options.items():
            flag = "--" + _FLAG_NAMES.get(name, name).replace("_", "-")
            for value in _flag_values(name, setting):
                words += [flag, quoted(value)]
        return " ".join(words)


class Doubt(InputError):
    """The input can be understood in more than one way. The likeliest remedy comes first."""

    def __init__(self, cause: str, *remedies: Remedy) -> None:
        lines = [cause]
        for remedy in remedies:
            # Options have a line to themselves, so that no full stop is copied with them.
            lines += [f"{remedy.case}, add:", f"    {remedy.flags}"]
        super().__init__("\n".join(lines))
        self.remedies = remedies


def _flag_values(name: str, setting: Any) -> Iterator[str]:
    """The text after each use of one flag."""
    if isinstance(setting, Mapping):
        for subject, values in setting.items():
            if isinstance(values, Mapping):
                yield f"{subject}:" + ",".join(f"{old}={new}" for old, new in values.items())
            elif isinstance(values, str):
                yield f"{subject}={values}"
            else:
                yield from (f"{subject}={value}" for value in values)
    elif name in _REPEATED:
        yield from setting
    elif isinstance(setting, list | tuple):
        yield ",".join(setting)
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
