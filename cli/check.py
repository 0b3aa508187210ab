"""`howsure check`."""

import textwrap
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from .options import DataFolder, RigFile

CHECK_FAILED = 1


def check(
    task: Annotated[str, Argument(metavar="[digits|faces|FILE.toml]", help="The task to check for.")] = "digits",
    data: DataFolder = Path("data"),
    rig: RigFile = None,
    wait: Annotated[float, Option(min=0, metavar="S", help="Seconds to wait for each key, or a recorder.")] = 15,
) -> None:
    """Try the screen, keys, disk and LSL, and say how to mend what fails."""
    from ..experiment import NoPictures, checks
    from ..experiment.checks import Check
    from ..experiment.plans import prepare_images
    from ..experiment.tasks import DigitTask, FaceTask
    from ..stimuli import DRAWN
    from ..trials import FaceProtocol, Group, InputError, load_protocol, load_rig

    protocol, room = load_protocol(task), load_rig(rig)

    def results() -> Iterator[Check]:
        yield Check("Protocol", f"{task} is valid")
        if isinstance(protocol, FaceProtocol):
            try:
                images = prepare_images(protocol)
                yield Check("Pictures", f"{len(images.files)} from {protocol.stimulus.images}")
            except NoPictures as error:
                images = prepare_images(protocol.with_images(DRAWN))
                yield Check("Pictures", "they cannot be had", str(error))
            shown = FaceTask(protocol, Group(), images)
        else:
            shown = DigitTask(protocol, Group())
        yield checks.check_disk(data)
        yield from checks.check_lsl(room, wait)
        with ExitStack() as stack:
            try:
                from ..experiment.window import Window

                window = stack.enter_context(Window(shown, room))
            except InputError as error:
                yield Check("Window", "vsync, refresh rate, size on screen and keys could not be tried", str(error))
                return
            yield from checks.check_frames(window, room)
            yield checks.check_size(window, room, wait)
            yield checks.check_keys(window, shown, wait)

    failures = 0
    for name, finding, remedy in results():
        print(f"{'FAIL' if remedy else 'PASS'}  {name}: {finding}")
        if remedy:
            failures += 1
            print(textwrap.indent(remedy, " " * 6))
    print(f"{failures} failed. Mend them, and check again." if failures else "The rig is ready.")
    raise Exit(CHECK_FAILED if failures else 0)
