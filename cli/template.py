"""`howsure template`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

_COMMANDS = {"rig": "check --rig", "exclusions": "fit PATH --out DIR --exclusions"}  # that try each kind of file


def template(
    kind: Annotated[
        str,
        Argument(
            metavar="TASK|rig|exclusions",
            help="Write the protocol of this task, such as digits or faces, or the rig file, or the exclusion rules.",
        ),
    ],
    out: Annotated[Path | None, Option(metavar="FILE", help="Write to this file.  [default: KIND.toml]")] = None,
) -> None:
    """Write a commented protocol, rig file or set of exclusion rules to edit."""
    from ..core.advice import quoted
    from ..core.plugins import loaded_plugins
    from ..trials.templates import write_template

    path = out or Path(f"{kind}.toml")
    write_template(kind, path)
    plugins = [f"--plugin {quoted(str(file))}" for file in loaded_plugins()]
    command = " ".join(["howsure", *plugins, _COMMANDS.get(kind, "check"), quoted(str(path))])
    print(f"Wrote {path}. Edit it in any text editor, then try it with: {command}")
