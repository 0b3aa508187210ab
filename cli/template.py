"""`howsure template`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option


class Kind(StrEnum):
    digits = "digits"
    faces = "faces"
    rig = "rig"
    exclusions = "exclusions"


def template(
    kind: Annotated[Kind, Argument(help="A task's protocol, the rig file, or exclusion rules.")],
    out: Annotated[Path | None, Option(metavar="FILE", help="[default: KIND.toml]")] = None,
) -> None:
    """Write a commented protocol, rig file or set of exclusion rules to edit."""
    from ..core.errors import InputError
    from ..core.writing import write_file
    from ..trials.settings import built_in

    path = out or Path(f"{kind}.toml")
    if path.exists():
        raise InputError(f"{path} exists already. Edit it, or name another file with --out.")
    write_file(path, built_in(kind).read_bytes())
    uses = {Kind.rig: "check --rig", Kind.exclusions: "fit PATH --out DIR --exclusions"}
    trial = f"howsure {uses.get(kind, 'check')} {path}"
    print(f"Wrote {path}. Edit it in any text editor, then try it with: {trial}")
