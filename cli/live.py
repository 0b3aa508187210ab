"""`howsure live`."""

import os
import time
from pathlib import Path
from typing import Annotated

from typer import Option

from .decode import KeptChannels, neural_settings
from .options import (
    BadChannels,
    Bands,
    EnsembleFolder,
    Events,
    Evidence,
    Lapse,
    Models,
    Reference,
    RigFile,
    Seed,
    Thresholds,
    Window,
    parse_models,
    parse_thresholds,
)


def live(
    out: Annotated[Path | None, Option(metavar="DIR", help="At the end, write here what `fit` writes.")] = None,
    port: Annotated[int | None, Option(min=0, max=65535, metavar="N", help="The page's.  [default: 8765]")] = None,
    exit_at_end: Annotated[bool, Option("--exit-at-end", help="Do not wait for Ctrl+C after the session.")] = False,
    session: Annotated[str | None, Option(metavar="ID", help="The participant or session to follow.")] = None,
    wait: Annotated[float, Option(min=0, metavar="S", help="Seconds to wait for a session, or a lost one.")] = 30,
    rig: RigFile = None,
    log_every: Annotated[int, Option(min=1, metavar="N", help="Trials for each line, when piped or logged.")] = 1,
    models: Models = None,
    lapse: Lapse = 0.05,
    thresholds: Thresholds = None,
    evidence: Evidence = "softmax",
    ensemble: EnsembleFolder = None,
    seed: Seed = 0,
    eeg: Annotated[str | None, Option(metavar="STREAM", help="An EEG or ECoG stream to decode, by name.")] = None,
    markers: Annotated[
        str | None, Option(metavar="NAME", help="For another task than howsure's: its stream, or a trigger channel.")
    ] = None,
    events: Events = None,
    band: Bands = "80-120",
    window: Window = "-0.2,1",
    reference: Reference = "auto",
    bad: BadChannels = None,
    keep: KeptChannels = None,
    replace_simulated: Annotated[bool, Option("--replace-simulated", hidden=True)] = False,  # for `howsure demo`
) -> None:
    """Follow a session over LSL, refit after each trial, and show it on a web page."""
    from ..analysis import Settings
    from ..analysis.live.page import Page
    from ..analysis.live.saving import Destination
    from ..analysis.report.output import LAYOUT
    from ..core.errors import InputError
    from ..core.interrupts import StopRequest
    from ..model.parallel import one_blas_thread
    from ..trials import load_rig, lsl
    from .following import Follower

    settings = Settings(parse_models(models), None, lapse, parse_thresholds(thresholds), evidence, ensemble, seed)
    if (markers or events) and not (markers and eeg):
        raise InputError("--events goes with --markers, and that with --eeg. Add them, or leave these out.")
    reach = lsl.configure(load_rig(rig).lsl)
    destination = Destination(out, replace_simulated) if out else None
    if destination and not markers:
        destination.prepare(LAYOUT)
    if os.name == "posix":
        os.nice(10)  # on a shared machine, the task's frames come first

    with one_blas_thread(), Page(port) as page:  # the stream is filtered as a file is, and the task keeps a core
        print(f"{reach} Waiting up to {wait:g} s for a {'stream' if markers else 'session'}. Open {page.url} to watch.")
        neural = None
        if eeg:
            from .neural_monitor import NeuralMonitor

            decoding = neural_settings(band, window, reference, bad, keep, events)
            neural = NeuralMonitor(eeg, decoding, markers, page, destination)
            neural.connect(wait)
        with StopRequest() as stop:
            follower = Follower(page, wait, exit_at_end, stop)
            if neural is None:
                finished = follower.run(session, settings, destination, log_every)
            else:
                with neural.decoding():
                    if markers:
                        neural.watch(exit_at_end, stop)
                        return
                    finished = follower.run(session, settings, destination, log_every, neural.follow)
            if not finished:
                return
            if exit_at_end or stop.made:
                print("The session has ended.")
                return
            print("The session has ended. Press Ctrl+C to leave.")
            while not stop.made:
                time.sleep(0.2)
