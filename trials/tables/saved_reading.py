"""A lab's reading options in a TOML file, so that they are given once."""

from pathlib import Path
from typing import Any, Literal

import tomli_w
from pydantic import ConfigDict, ValidationError

from ...core.errors import InputError
from ...core.writing import write_file
from ..settings import SettingsSection, read_toml
from .reading import Reading

FORMAT = "howsure-reading"
VERSION = 1
_HEADING = "# How howsure reads this lab's tables. Give this file to --reading. docs/files.md explains each option.\n"


class _Saved(SettingsSection):
    """The options of `Reading` that describe a kind of file. `by` and `task` belong to one analysis."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    format: Literal["howsure-reading"] = FORMAT
    version: int = VERSION
    choices: list[str] | None = None
    ratings: list[str] | None = None
    bins: int | None = None
    midpoint: float | None = None
    alternatives: int | None = None
    rt_unit: str | None = None
    sheet: str | None = None
    rows: str | None = None
    repeats: str | None = None
    accept: list[str] | None = None
    columns: dict[str, str] | None = None
    select: dict[str, str | list[str]] | None = None
    drop: dict[str, str | list[str]] | None = None
    recode: dict[str, dict[str, str]] | None = None


def reading_of(reading: Reading | Path | str | None = None, **options: Any) -> Reading:
    """Add options to earlier ones, which may be in a file."""
    if isinstance(reading, Path | str):
        reading = load_reading(Path(reading))
    return (reading or Reading()).updated(**options)


def load_reading(path: Path) -> Reading:
    """Read a file that `save_reading` or a user wrote."""
    given = read_toml(path)
    version = given.get("version", VERSION)
    if isinstance(version, int) and version > VERSION:
        raise InputError(f"{path} was written by a later howsure (version {version} of its format). Upgrade howsure.")
    try:
        options = _Saved.model_validate(given).model_dump(exclude={"format", "version"})
        return Reading().updated(**options)
    except ValidationError as error:
        problem = error.errors()[0]
        cause = problem["msg"]
        if problem["type"] == "extra_forbidden":
            cause = f"there is no such option. The options are: {', '.join(_Saved.model_fields)}"
        raise InputError(f"{path}: {problem['loc'][0]}: {cause}. Correct the file.") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def save_reading(reading: Reading, path: Path) -> None:
    """Write the options that were given. An earlier file of reading options is replaced, and any other is refused."""
    if path.exists():
        try:
            load_reading(path)
        except InputError:
            raise InputError(f"{path} exists, and holds no reading options. Choose another name.") from None
    given = reading.model_dump(include=set(_Saved.model_fields))
    saved = _Saved.model_validate(given).model_dump(exclude_none=True)
    filled = {name: value for name, value in saved.items() if value not in ([], {})}
    write_file(path, _HEADING + tomli_w.dumps(filled))
