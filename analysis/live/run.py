"""The whole of `howsure live`: the page, the session, the neural stream and the results."""

import os
import time
from typing import TYPE_CHECKING

from ...core.advice import option
from ...core.errors import InputError
from ...core.interrupts import StopRequest
from ...model.parallel import one_blas_thread
from ...trials import load_rig, lsl
from ..inputs.settings import Settings
from ..report.output import LAYOUT
from .display import LiveOutput
from .following import Follower
from .page import Page
from .saving import Destination
from .settings import LiveSettings

if TYPE_CHECKING:
    from ..neural import DecodeSettings


def run_live(live: LiveSettings, settings: Settings, decoding: "DecodeSettings | None", display: LiveOutput) -> None:
    """Follow one session over LSL until it ends or Ctrl+C is pressed, and then analyse and write it.

    This lowers the priority of the process for good, and must be called from the main thread.

    Args:
        live: Which session to follow, and where to show and save it.
        settings: How it is fitted.
        decoding: How the stream `live.eeg` is decoded, or None for the defaults. If it has `markers`, the trials are
            those of another task, and no session of howsure's is looked for.
        display: Is told of the progress and the results.

    Raises:
        InputError: If no session appears, or if it is lost. What was received is written first.
    """
    markers = decoding.markers if decoding else None
    if (markers and not live.eeg) or (decoding and decoding.events and not markers):
        raise InputError(
            f"{option('events')} goes with {option('markers')}, and that with {option('eeg')}. "
            "Add them, or leave these out."
        )
    reach = lsl.configure(load_rig(live.rig).lsl)
    destination = Destination(live.out, live.replace_simulated) if live.out else None
    if destination and not markers:
        destination.prepare(LAYOUT)
    if os.name == "posix":
        os.nice(10)  # on a shared machine, the task's frames come first

    with one_blas_thread(), Page(live.port) as page:  # the stream is filtered as a file is, and the task keeps a core
        awaited = "stream" if markers else "session"
        display.say(f"{reach} Waiting up to {live.wait:g} s for a {awaited}. Open {page.url} to watch.")
        neural = None
        if live.eeg:
            from .neural_monitor import NeuralMonitor  # needs the optional packages for neural data

            neural = NeuralMonitor(live.eeg, decoding, page, destination, display)
            neural.connect(live.wait)

        with StopRequest() as stop:
            follower = Follower(live, page, destination, display, stop)
            if neural is None:
                ended = follower.run(settings)
            else:
                with neural.decoding():
                    if markers:
                        neural.watch(live.exit_at_end, stop)
                        return
                    ended = follower.run(settings, neural.follow)
            if ended:
                _stay_open(live, display, stop)


def _stay_open(live: LiveSettings, display: LiveOutput, stop: StopRequest) -> None:
    """Keep the page of a session that has ended, for as long as somebody may want to read it."""
    if live.exit_at_end or stop.made:
        display.say("The session has ended.")
        return
    display.say("The session has ended. Press Ctrl+C to leave.")
    while not stop.made:
        time.sleep(0.2)
