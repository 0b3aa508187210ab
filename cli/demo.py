"""`howsure demo`."""

import subprocess
import sys
from collections import deque
from contextlib import suppress
from enum import StrEnum
from itertools import count
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

SEED = 1
TRIALS_IN_WINDOW = 5
PACE = 0.015


class Task(StrEnum):
    digits = "digits"


def demo(
    task: Annotated[Task, Option(help="The task to show.")] = Task.digits,
    out: Annotated[Path, Option(metavar="DIR", help="Folder for the session and the report.")] = Path("demo"),
) -> None:
    """Run a simulated participant, with a live fit and a report."""
    from ..analysis import Settings
    from ..analysis.output import prepare_folder
    from ..analysis.strategies.fitting import Fitter
    from ..experiment import NoWindow, Runner, Script, Stopped
    from ..trials import InputError, Journal, journal_path, load_protocol, lsl
    from .sessions import simulated_answers

    protocol = load_protocol(task)
    prepare_folder(out)
    paths = (journal_path(out / "data", f"demo-{n}", task) for n in count(1))
    path = next(path for path in paths if not path.exists())
    lsl.configure()
    with Journal(path) as journal:
        runner = Runner(journal, protocol, path.parent.name, SEED, resume=False)
        print(f"A simulated Top2Diff observer does the digit task. Its journal is {path}.")
        answers = simulated_answers(runner, "Top2Diff")
        # Filling the cache now lets the monitor show a running fit from its start.
        Fitter(runner.images("main"), runner.images("practice"), Settings())
        command = ["live", "--out", str(out), "--session", runner.session, "--log-every", "60", "--exit-at-end"]
        with subprocess.Popen([sys.executable, "-P", "-m", "howsure.cli", *command]) as monitor, runner:
            try:
                from ..experiment.window import Window

                with Window(protocol) as window, suppress(Stopped):
                    deque(runner.run(runner.trials[:TRIALS_IN_WINDOW], window, Script(window, answers, None)), 0)
            except InputError as error:
                print(f"The demo goes on without a window. {error}")
            display = NoWindow()
            deque(runner.run(runner.remaining, display, Script(display, answers, PACE)), 0)
    raise Exit(monitor.returncode)
