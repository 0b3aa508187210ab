"""`howsure demo`."""

import subprocess
import sys
from contextlib import ExitStack, suppress
from enum import StrEnum
from itertools import count
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

SEED = 1
TRIALS_IN_WINDOW = 4
PACE = 0.01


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
    with ExitStack() as stack:
        runner = Runner(stack.enter_context(Journal(path)), protocol, path.parent.name, SEED, resume=False)
        print(f"A simulated Top2Diff observer does the digit task. Its journal is {path}.")
        answers = simulated_answers(runner, "Top2Diff")
        # Filling the cache now lets the monitor show a running fit from its start.
        Fitter(runner.images("main"), runner.images("practice"), Settings())
        screen = stack.enter_context(ExitStack())
        try:
            from ..experiment.window import Window

            window = screen.enter_context(Window(protocol))
        except InputError as error:
            window = None
            print(f"{str(error).partition('. ')[0]}. The demo goes on without a window.")
        command = ["live", "--out", str(out), "--session", runner.session, "--log-every", "60", "--exit-at-end"]
        monitor = stack.enter_context(subprocess.Popen([sys.executable, "-P", "-m", "howsure.cli", *command]))
        stack.enter_context(runner)
        if window:
            with screen, suppress(Stopped):
                list(runner.run(runner.trials[:TRIALS_IN_WINDOW], window, Script(window, answers, None)))
        display = NoWindow()
        list(runner.run(runner.remaining, display, Script(display, answers, PACE)))
    raise Exit(monitor.returncode)
