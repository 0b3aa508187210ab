"""Settings files: TOML that holds only what differs from a commented template."""

import difflib
import tomllib
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from ..core.errors import InputError

MAX_FILE_KB = 1000


class SettingsSection(BaseModel):
    """A settings file, or one [section] of it. It cannot be changed, and refuses a name that it does not know."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


Validated = TypeVar("Validated", bound=SettingsSection)


def built_in(name: str) -> Path:
    """The path of a template that ships with howsure, such as "rig"."""
    return Path(__file__).with_name(f"{name}.toml")


def read_toml(path: Path) -> dict[str, Any]:
    """A TOML file's settings, as nested dictionaries. Raises InputError if it is no such file."""
    if path.stat().st_size > MAX_FILE_KB * 1000:
        raise InputError(f"{path} is over {MAX_FILE_KB:,} kB, so it is no settings file. Check the path.")
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}. Correct it, and save it as UTF-8.") from None


def overlay(defaults: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
    """The given settings, with each section filled in from the defaults.

    Settings outside the sections, such as `version`, are not filled in, so a file must state them.
    """
    filled = dict(given)
    for name, default_section in defaults.items():
        given_section = given.get(name, {})
        if isinstance(default_section, dict) and isinstance(given_section, dict):
            filled[name] = default_section | given_section
    return filled


def validate(
    model: type[Validated],
    name: str,
    given: dict[str, Any],
    source: object,
    defaults: dict[str, Any] | None = None,
) -> Validated:
    """Check settings, after filling in what they leave out.

    Args:
        model: The class that the settings must fit.
        name: The name of their template, as `howsure template` takes it.
        given: The settings, as `read_toml` returns them.
        source: Where they come from, for the message.
        defaults: The template's settings. By default they are read from the built-in file of that name.

    Raises:
        InputError: For the first setting that is wrong.
    """
    if defaults is None:
        defaults = read_toml(built_in(name))
    try:
        return model.model_validate(overlay(defaults, given))
    except ValidationError as error:
        cause = first_problem(error, defaults)
        raise InputError(f"{source}: {cause}. Correct the file; `howsure template {name}` writes an example.") from None


def first_problem(error: ValidationError, defaults: dict[str, Any]) -> str:
    """The first setting that is wrong, by its dotted name, and why. A misspelt name gets the nearest in `defaults`."""
    problem = error.errors()[0]
    where = ".".join(map(str, problem["loc"]))
    reason = problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "extra_forbidden":
        reason = "there is no such setting"
        guesses = difflib.get_close_matches(where.lower(), [*dotted(defaults), *defaults], 1)
        if guesses:
            reason += f" (is it {guesses[0]}?)"
    return f"{where}: {reason}" if where else reason


def dotted(settings: dict[str, Any]) -> dict[str, Any]:
    """Each setting by its whole name: {"timing": {"blank": 0}} becomes {"timing.blank": 0}."""
    flat = {}
    for name, value in settings.items():
        if isinstance(value, dict):
            flat |= {f"{name}.{inner}": inner_value for inner, inner_value in dotted(value).items()}
        else:
            flat[name] = value
    return flat
