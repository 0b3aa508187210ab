"""The settings that a plug-in task takes from common.toml, where its own template is silent."""

import re
import tomllib
from collections.abc import Mapping
from typing import Any

from .settings import SettingsSection, built_in

_HEADING = re.compile(r"\[(\w+)\]\s*(#.*)?")


def completed_template(own: str, fields: Mapping[str, Any]) -> str:
    """A task's template, with the lines of common.toml for the settings that it leaves out.

    The text is joined, and not the values, so that the comments stay.

    Args:
        own: The task's own template.
        fields: The `model_fields` of its protocol. A common setting that the protocol lacks is not added.
    """
    given = tomllib.loads(own)
    sections = _lines_by_section(own)
    for name, (heading, *lines) in _lines_by_section(built_in("common").read_text("utf-8")).items():
        section_type = fields[name].annotation if name in fields else None
        if not (isinstance(section_type, type) and issubclass(section_type, SettingsSection)):
            continue
        missing = set(section_type.model_fields) - set(given.get(name, {}))
        added = [line for line in lines if line.partition(" = ")[0] in missing]
        if not added:
            continue
        if name in sections:
            end = _end_of_settings(sections[name])
            sections[name][end:end] = added
        else:
            sections[name] = ["", heading, *added]
    return "".join(f"{line}\n" for lines in sections.values() for line in lines)


def _lines_by_section(text: str) -> dict[str, list[str]]:
    """Each section's lines, from its heading on. Those before the first heading have the name ""."""
    sections: dict[str, list[str]] = {"": []}
    name = ""
    for line in text.splitlines():
        heading = _HEADING.fullmatch(line)
        if heading and heading[1] not in sections:
            name = heading[1]
            sections[name] = []
        sections[name].append(line)
    return sections


def _end_of_settings(lines: list[str]) -> int:
    """Where a section's last setting ends. The blank lines and comments after it introduce the next section."""
    end = len(lines)
    while not lines[end - 1].strip() or lines[end - 1].startswith("#"):
        end -= 1
    return end
