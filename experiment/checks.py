"""Trying a rig before a participant comes."""

import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ..trials import Rig, lsl, streams
from ..trials.lsl import pylsl
from ..trials.sections import PAUSE_KEY, PROCEED_KEY
from .display import Picture
from .keyboard import Interrupted, Keyboard, plain
from .tasks import Task

if TYPE_CHECKING:
    from .window import Window

CARD_CM = 8.56  # the long side of a bank card
RATE_TOLERANCE = 0.02
FRAME_TEST_TIME = 3.0
MAX_DROPPED_SHARE = 0.01
MIN_FREE_MB = 100
MAX_SAVE_TIME = 0.1
LISTENER_TIME = 2.0


class Check(NamedTuple):
    name: str
    finding: str
    remedy: str = ""  # empty for a pass


def check_disk(data: Path) -> Check:
    folder = next(folder for folder in (data.absolute(), *data.absolute().parents) if folder.exists())
    try:
        with tempfile.TemporaryFile(dir=folder, buffering=0) as file:
            began = time.perf_counter()
            for _ in range(10):
                file.write(b" " * 1000)
                os.fsync(file.fileno())
            seconds = (time.perf_counter() - began) / 10
    except OSError as error:
        return Check("Disk", f"cannot write in {folder}: {error.strerror}", "Choose another folder with --data.")
    free = shutil.disk_usage(folder).free / 1e6
    finding = f"{free:,.0f} MB free for {data}; saving a trial takes {1000 * seconds:.1f} ms"
    if free < MIN_FREE_MB:
        return Check("Disk", finding, f"Free at least {MIN_FREE_MB} MB.")
    return Check("Disk", finding, "Use a local disk with --data, and copy afterwards." * (seconds > MAX_SAVE_TIME))


def check_lsl(rig: Rig, patience: float) -> Iterator[Check]:
    reach, source_id = lsl.configure(rig.lsl), f"check-{os.getpid()}"
    outlet = lsl.open_outlet(streams.MARKERS, "Markers", source_id)
    found = pylsl.resolve_byprop("source_id", source_id, timeout=5)
    remedy = "Allow Python through the firewall, on UDP port 16571 and on TCP and UDP ports 16572 to 16604."
    yield Check("LSL", f"a test stream was {'found' if found else 'not found'}. {reach}", "" if found else remedy)
    required = rig.lsl.require_recorder
    if outlet.wait_for_consumers(patience if required else min(patience, LISTENER_TIME)):
        yield Check("LSL listeners", f"a recorder took {streams.MARKERS}")
    elif required:
        remedy = (
            f"While this check waits, press Update in the recorder, tick {streams.MARKERS} and start recording. "
            'If it is on another computer, set lsl.scope = "link" in the rig file.'
        )
        yield Check("LSL listeners", f"no recorder took {streams.MARKERS} in {patience:g} s", remedy)
    else:
        yield Check("LSL listeners", "none, and the rig file requires no recorder")


def check_frames(window: "Window", rig: Rig) -> Iterator[Check]:
    frames, nominal = window.frames, rig.monitor.refresh_hz
    if frames.vsync:
        yield Check("Vsync", "flips wait for the monitor")
    else:
        remedy = "Turn on vertical sync in the graphics driver, and do not use a remote desktop or a mirrored screen."
        yield Check("Vsync", "flips do not wait for the monitor", remedy)
    rate = 1 / frames.period
    remedy = "Set the rate in the system's display settings, or correct monitor.refresh_hz in the rig file."
    wrong = abs(rate / nominal - 1) > RATE_TOLERANCE
    yield Check("Refresh rate", f"{rate:.1f} Hz measured, {nominal:g} Hz expected", remedy * wrong)
    window.hold(window.show(Picture.FIXATION) + FRAME_TEST_TIME)
    remedy = "Close other programs, turn off power saving, and use one screen."
    many = frames.dropped > MAX_DROPPED_SHARE * FRAME_TEST_TIME * nominal
    yield Check("Dropped frames", f"{frames.dropped} in {FRAME_TEST_TIME:g} s", remedy * many)


def check_size(window: "Window", rig: Rig, patience: float) -> Check:
    screen = window.describe()
    finding = f"the stimulus is {screen['stimulus_deg']:.1f} degrees, {screen['stimulus_px']} pixels"
    if rig.assumed:
        remedy = "Run `howsure template rig`, and put the measured width and distance into rig.toml."
        return Check("Size on screen", f"{finding}, but only if the assumed monitor is yours", remedy)
    question = f"Hold a bank card's long side to this bar ({CARD_CM} cm).\nPress 1 if they match, or 2 if they do not."
    match _answer(window, ["1", "2"], window.show_bar(CARD_CM, question), patience):
        case "1":
            return Check("Size on screen", f"{finding}; the bar matched a bank card")
        case "2":
            remedy = "Measure the width of the screen's lit area, and correct monitor.width_cm in the rig file."
            return Check("Size on screen", "the bar did not match a bank card", remedy)
    return Check("Size on screen", f"{finding}, but nobody confirmed it", "Run this again, and answer on the screen.")


def check_keys(window: "Window", task: Task, patience: float) -> Check:
    keys = list(dict.fromkeys([*task.choice_keys, *task.confidence_keys, PROCEED_KEY, PAUSE_KEY]))
    for key in keys:
        if not _answer(window, [key], window.show(f"Key check\n\nPress {key.upper()}"), patience):
            remedy = (
                "Press each key when the screen asks. Keys go by their place on a US keyboard, so prefer digits. "
                "On macOS, allow Input Monitoring for the terminal."
            )
            return Check("Keys", f"{key} did not arrive", remedy)
    return Check("Keys", f"{', '.join(keys)} all arrived")


def _answer(window: "Window", keys: list[str], since: float, patience: float) -> str | None:
    """None if the time runs out, or Escape is pressed."""
    keyboard = Keyboard(window, 0)
    while True:
        try:
            press = keyboard.wait_until(since + patience, keys, since)
            return press and plain(press.name)
        except Interrupted as interruption:
            if interruption.key != PAUSE_KEY:
                return None
