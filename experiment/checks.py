"""Trying a rig before a participant comes."""

import os
import shutil
import time
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ..core.writing import scratch_file
from ..trials import Rig, lsl, streams
from ..trials.lsl import pylsl
from ..trials.sections import PAUSE_KEY, PROCEED_KEY
from ..trials.sender import Outlets, open_outlets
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
N_SAVES = 10
LISTENER_TIME = 2.0
SEARCH_TIME = 5.0


class Check(NamedTuple):
    name: str
    finding: str
    remedy: str = ""  # empty for a pass


def check_disk(data: Path) -> Check:
    """Whether the data folder, or the nearest one above it that exists, has room and saves a trial quickly."""
    folder = next(folder for folder in (data.absolute(), *data.absolute().parents) if folder.exists())
    try:
        with scratch_file(folder) as file:
            began = time.perf_counter()
            for _ in range(N_SAVES):
                file.write(b" " * 1000)
                os.fsync(file.fileno())
            seconds = (time.perf_counter() - began) / N_SAVES
    except OSError as error:
        return Check("Disk", f"cannot write in {folder}: {error.strerror}", "Choose another folder with --data.")
    free = shutil.disk_usage(folder).free / 1e6
    finding = f"{free:,.0f} MB free for {data}; saving a trial takes {1000 * seconds:.1f} ms"
    if free < MIN_FREE_MB:
        return Check("Disk", finding, f"Free at least {MIN_FREE_MB} MB.")
    if seconds > MAX_SAVE_TIME:
        return Check("Disk", finding, "Use a local disk with --data, and copy afterwards.")
    return Check("Disk", finding)


def check_lsl(rig: Rig, patience: float) -> Iterator[Check]:
    """Open the streams of a session, search for them, and wait up to `patience` seconds for a recorder."""
    reach = lsl.configure(rig.lsl)
    outlets = open_outlets(f"{streams.CHECK_PREFIX}{uuid.uuid4().hex[:12]}", {}, {})
    infos = [outlet.get_info() for outlet in outlets]
    names = {info.source_id(): info.name() for info in infos}
    yield _check_monitor_search(names, reach)
    yield _check_recorder_search(names)
    yield _check_listeners(outlets, rig.lsl.require_recorder, patience)


def _check_monitor_search(names: dict[str, str], reach: str) -> Check:
    """Search as `howsure live` does. `names` holds each stream's name by its source ID."""
    query = " or ".join(f"source_id='{source_id}'" for source_id in names)
    found = {info.source_id() for info in pylsl.resolve_bypred(f"({query})", len(names), SEARCH_TIME)}
    missing = [name for source_id, name in names.items() if source_id not in found]
    if not missing:
        return Check("LSL", f"a session's {len(names)} streams were found. {reach}")
    remedy = "Allow Python through the firewall, on UDP port 16571 and on TCP and UDP ports 16572 to 16604."
    return Check("LSL", f"a search did not find {', '.join(missing)}. {reach}", remedy)


def _check_recorder_search(names: dict[str, str]) -> Check:
    """Search as a LabRecorder with no config does. `names` holds each stream's name by its source ID."""
    found = lsl.visible_to_recorders(set(names), SEARCH_TIME)
    missing = [name for source_id, name in names.items() if source_id not in found]
    if not missing:
        return Check("LSL for recorders", f"a recorder on this computer can see all {len(names)} streams")
    remedy = (
        "Another LSL program takes the recorder's searches. Close the others one by one, and check again to find it. "
        "If you need it, put the lines [lab] and KnownPeers = {127.0.0.1} into a file lsl_api.cfg beside the recorder."
    )
    return Check("LSL for recorders", f"a recorder with no config would not see {', '.join(missing)}", remedy)


def _check_listeners(outlets: Outlets, required: bool, patience: float) -> Check:
    if not required:
        patience = min(patience, LISTENER_TIME)
    if outlets.markers.wait_for_consumers(patience):
        taken = [streams.MARKERS]
        if outlets.trials.wait_for_consumers(LISTENER_TIME):
            taken.append(streams.TRIALS)
        # LabRecorder cannot be stopped if a stream closes before it has read the stream's description.
        time.sleep(LISTENER_TIME)
        return Check("LSL listeners", f"a recorder took {' and '.join(taken)}")
    if not required:
        return Check("LSL listeners", "none, and the rig file requires no recorder")
    remedy = (
        f"While this check waits, press Update in the recorder, tick {streams.MARKERS} and {streams.TRIALS}, and "
        'start recording. If it is on another computer, set lsl.scope = "link" in the rig file.'
    )
    return Check("LSL listeners", f"no recorder took {streams.MARKERS} in {patience:g} s", remedy)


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
                "If another program has the focus, click on the screen. "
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
