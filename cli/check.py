"""`howsure check`."""

import textwrap
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from .options import DataFolder, RigFile

CHECK_FAILED = 1


def check(
    task: Annotated[
        str, Argument(metavar="[TASK|FILE.toml]", help="Check the rig for this task, or for your own protocol.")
    ] = "digits",
    data: DataFolder = Path("data"),
    rig: RigFile = None,
    wait: Annotated[
        float, Option(min=0, metavar="S", help="Wait this many seconds for each key, and for a recorder.")
    ] = 15,
) -> None:
    """Try the screen, keys, disk and LSL, and say how to mend what fails."""
    from ..experiment.rehearsal import rehearse
    from ..trials import load_protocol, load_rig

    protocol = load_protocol(task)
    room = load_rig(rig)
    print(f"PASS  Protocol: {task} is valid")
    n_failed = 0
    for name, finding, remedy in rehearse(protocol, room, data, wait):
        print(f"{'FAIL' if remedy else 'PASS'}  {name}: {finding}")
        if remedy:
            n_failed += 1
            print(textwrap.indent(remedy, " " * 6))
    if n_failed:
        print(f"{n_failed} failed. Mend them, and check again.")
        raise Exit(CHECK_FAILED)
    print("The rig is ready.")
