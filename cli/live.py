"""`howsure live`."""

import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Option

from .options import EnsembleFolder, Evidence, Lapse, Models, RigFile, Seed, Thresholds, parse_models, parse_thresholds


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
) -> None:
    """Follow a session over LSL, refit after each trial, and show it on a web page."""
    from ..analysis import Settings, analyse
    from ..analysis.live import Monitor
    from ..analysis.live.page import Page
    from ..analysis.output import prepare_folder, write_result
    from ..trials import InputError, load_rig, lsl
    from ..trials.dataset import session_dataset
    from ..trials.receiver import Receiver
    from ..trials.sources import Source
    from .following import Follower
    from .terminal import print_result, show_running

    settings = Settings(parse_models(models), None, lapse, parse_thresholds(thresholds), evidence, ensemble, seed)
    reach = lsl.configure(load_rig(rig).lsl)
    if out:
        prepare_folder(out)
    if os.name == "posix":
        os.nice(10)  # on a shared machine, the task's frames come first

    def conclude(receiver: Receiver) -> int:
        dataset = session_dataset(Source(receiver.snapshot(), [{"stream": "LSL"}]))
        if len(dataset.trials):
            print_result(result := analyse(dataset, settings))
            if out:
                print(f"Report: {write_result(result, out)}")
        return len(dataset.trials)

    with Page(port) as page:
        print(f"{reach} Waiting up to {wait:g} s for a session. Open {page.url} to watch.")
        follower = Follower(page, wait, unattended=exit_at_end)
        header = (offer := follower.choose(session)).header
        print(f"Following {header.participant}{' (simulated)' if header.observer else ''}, session {header.session}.")
        receiver = Receiver(offer)
        monitor = Monitor(header, settings)
        while True:
            show_running(follower.follow(receiver, monitor), log_every)
            received, offer = receiver.snapshot(), None
            if not receiver.complete:
                follower.show("lost")
                print(page.board.alerts[0])
            else:
                follower.show("finished" if received.complete else "stopped")
                conclude(receiver)
                if exit_at_end or received.complete:
                    break
                print("The session was stopped early. Resume it, or press Ctrl+C to leave.")
            with suppress(KeyboardInterrupt):
                offer = follower.find_again(received, closed=receiver.complete)
            if offer:
                receiver = Receiver(offer, received)
            elif receiver.complete:
                return
            else:
                raise InputError(
                    f"The stream was lost with {conclude(receiver)} of {header.n_trials} trials received. The "
                    "journal holds every finished trial: fit that, or resume the session and run `howsure live` again."
                )
        print("The session has ended." + " Press Ctrl+C to leave." * (not exit_at_end))
        with suppress(KeyboardInterrupt):
            while not exit_at_end:
                time.sleep(1)
