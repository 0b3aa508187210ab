"""Settings files: TOML that holds only what differs from a built-in, commented file."""

import difflib
import tomllib
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from ..core.errors import InputError

MAX_FILE_KB = 1000


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


Model = TypeVar("Model", bound=Settings)


def built_in(name: str) -> Path:
    return Path(__file__).with_name(f"{name}.toml")


def read_toml(path: Path) -> dict[str, Any]:
    if path.stat().st_size > MAX_FILE_KB * 1000:
        raise InputError(f"{path} is over {MAX_FILE_KB:,} kB, so it is no settings file. Check the path.")
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}. Correct it, and save it as UTF-8.") from None


def overlay(defaults: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
    """The given settings, with each section filled in from the defaults."""
    sections = {name: section for name, section in defaults.items() if isinstance(section, dict)}
    return given | {
        name: section | given.get(name, {})
        for name, section in sections.items()
        if isinstance(given.get(name, {}), dict)
    }


def validate(model: type[Model], name: str, given: dict[str, Any], source: object) -> Model:
    """The given settings over those of the built-in file `name`."""
    defaults = read_toml(built_in(name))
    try:
        return model.model_validate(overlay(defaults, given))
    except ValidationError as error:
        problem = error.errors()[0]
        where, reason = ".".join(map(str, problem["loc"])), problem["msg"].removeprefix("Value error, ")
        if problem["type"] == "extra_forbidden":
            known = [f"{part}.{key}" for part, keys in defaults.items() if isinstance(keys, dict) for key in keys]
            close = difflib.get_close_matches(where.lower(), [*known, *defaults], 1)
            reason = "there is no such setting" + "".join(f" (is it {guess}?)" for guess in close)
        cause = f"{where}: {reason}".removeprefix(": ")
        raise InputError(f"{source}: {cause}. Correct the file; `howsure template {name}` writes an example.") from None
