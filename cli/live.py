"""`howsure live`."""

import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Option

from .options import EnsembleFolder, Evidence, Lapse, Models, Seed, Thresholds, parse_thresholds


def live(
    out: Annotated[Path | None, Option(metavar="DIR", help="At the end, write here what `fit` writes.")] = None,
    exit_at_end: Annotated[bool, Option("--exit-at-end", help="Do not wait for Ctrl+C after the session.")] = False,
    session: Annotated[str | None, Option(metavar="ID", help="The participant or session to follow.")] = None,
    wait: Annotated[float, Option(min=0, metavar="S", help="Seconds to wait for a session.")] = 30,
    log_every: Annotated[int, Option(min=1, metavar="N", help="Trials for each line, when piped or logged.")] = 1,
    models: Models = "strategies",
    lapse: Lapse = 0.05,
    thresholds: Thresholds = None,
    evidence: Evidence = "softmax",
    ensemble: EnsembleFolder = None,
    seed: Seed = 0,
) -> None:
    """Follow a session over LSL, and refit after each trial."""
    from ..analysis import Settings, analyse
    from ..analysis.live import Monitor
    from ..analysis.output import prepare_folder, write_result
    from ..trials import InputError, lsl
    from ..trials.dataset import session_dataset
    from ..trials.receiver import Receiver
    from .terminal import print_result, show_running

    settings = Settings(tuple(models.split(",")), None, lapse, parse_thresholds(thresholds), evidence, ensemble, seed)
    if not settings.models:
        raise InputError("There is nothing to refit with --models none. Name at least one strategy.")
    if out:
        prepare_folder(out)
    print(f"{lsl.configure()} Waiting up to {wait:g} s for a session.")
    receiver = Receiver(wait, session)
    header = receiver.header
    print(f"Following {header.participant}{' (simulated)' if header.observer else ''}, session {header.session}.")
    if os.name == "posix":
        os.nice(10)  # on a shared machine, the task's frames come first
    show_running(header, map(Monitor(header, settings).update, receiver.updates()), log_every)

    dataset = session_dataset(receiver.snapshot(), {"stream": "LSL"})
    if len(dataset.trials):
        result = analyse(dataset, settings)
        print_result(result)
        if out:
            print(f"Report: {write_result(result, out)}")
    if not receiver.complete:
        raise InputError(
            f"The stream was lost with {len(dataset.trials)} of {header.n_trials} trials received. The session's "
            "journal holds every finished trial: fit that, or resume the session and start `howsure live` again."
        )
    print("The session has ended." + " Press Ctrl+C to leave." * (not exit_at_end))
    with suppress(KeyboardInterrupt):
        while not exit_at_end:
            time.sleep(1)
