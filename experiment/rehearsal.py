"""All the checks of a rig for one task, in order."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from ..core.errors import InputError
from ..trials import Group, Protocol, Rig
from . import checks
from .checks import Check
from .plans import NoPictures, prepare_images
from .tasks import TASKS


def rehearse(protocol: Protocol, rig: Rig, data: Path, patience: float) -> Iterator[Check]:
    """Try the pictures, the disk, LSL, the screen and the keys, and yield each finding as it is made.

    Args:
        protocol: Of the task that is to be run.
        rig: The testing room.
        data: The folder for the journals.
        patience: Seconds to wait for each key, and for a recorder.
    """
    try:
        images = prepare_images(protocol)
        if images is not None:
            source = getattr(protocol.stimulus, "images", protocol.image_set)
            yield Check("Pictures", f"{len(images.files)} from {source}")
    except NoPictures as error:
        yield Check("Pictures", "they cannot be had", str(error))
        images = prepare_images(protocol.with_stand_in_pictures())
    task = TASKS[protocol.task](protocol, Group(), images)
    yield checks.check_disk(data)
    yield from checks.check_lsl(rig, patience)
    with ExitStack() as stack:
        try:
            from .window import Window  # loads PsychoPy, which fails where there is no screen

            window = stack.enter_context(Window(task, rig))
        except InputError as error:
            yield Check("Window", "vsync, refresh rate, size on screen and keys could not be tried", str(error))
            return
        yield from checks.check_frames(window, rig)
        yield checks.check_size(window, rig, patience)
        yield checks.check_keys(window, task, patience)
