"""`howsure demo`."""

import subprocess
import sys
from contextlib import ExitStack, suppress
from itertools import count, islice
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from .options import TaskName

SEED = 1
TRIALS_IN_WINDOW = 4
PACE = 0.01


def demo(
    task: Annotated[TaskName, Option(help="The task to show.")] = TaskName.digits,
    out: Annotated[Path, Option(metavar="DIR", help="Folder for the session and the report.")] = Path("demo"),
    eeg: Annotated[bool, Option("--eeg", help="With faces: a simulated patient's ECoG, decoded live.")] = False,
) -> None:
    """Run a simulated participant, with a live fit and a report."""
    from ..analysis import Settings
    from ..analysis.report.output import prepare_folder
    from ..analysis.rtnet.fitting import Fitter
    from ..core.errors import InputError
    from ..experiment import Booking, Runner, Stopped, new_plan
    from ..stimuli import DRAWN
    from ..trials import FaceProtocol, Journal, journal_path, load_protocol, load_rig, lsl, streams
    from .sessions import simulated_answers, with_observer

    protocol, rig = load_protocol(task), load_rig()
    if isinstance(protocol, FaceProtocol):
        protocol = protocol.with_images(DRAWN)
    prepare_folder(out)
    paths = (journal_path(out / "data", f"demo-{n}", task) for n in count(1))
    path = next(path for path in paths if not path.exists())
    lsl.configure(rig.lsl)
    with ExitStack() as stack:
        journal = stack.enter_context(Journal(path))
        what = "the digit task" if task == TaskName.digits else "the face/house task, with drawings for photographs"
        print(f"A simulated observer does {what}. Its journal is {path}.")
        plan, observer = with_observer(
            new_plan(journal, protocol, Booking(path.parent.name, seed=SEED, group=1)), None, eeg
        )
        runner, header = Runner(journal, plan), plan.header
        if task == TaskName.digits:
            Fitter(header.images, header.practice_images, Settings())  # so that the monitor has a fit from its start
        screen = stack.enter_context(ExitStack())
        try:
            from ..experiment.window import Window

            window = screen.enter_context(Window(plan.task, rig))
        except InputError as error:
            window = None
            print(f"{str(error).partition('. ')[0]}. The demo goes on without a window.")
        command = ["live", "--out", str(out), "--session", header.session, "--log-every", "60", "--exit-at-end"]
        command.append("--replace-simulated")  # an earlier demo's result
        command += ["--eeg", streams.SIMULATED_EEG] * eeg
        monitor = stack.enter_context(subprocess.Popen([sys.executable, "-P", "-m", "howsure.cli", *command]))
        stack.callback(monitor.wait)  # after Ctrl+C too, as it then writes what it has
        answers = simulated_answers(stack, plan, observer, eeg)
        stack.enter_context(runner)
        if window:
            with screen, suppress(Stopped):
                list(islice(runner.run(window, answers(None)[1]), TRIALS_IN_WINDOW))
        list(runner.run(*answers(PACE)))
    if task == TaskName.faces and not eeg:
        print("With --eeg, the demo also simulates a patient's ECoG, and decodes it live.")
    raise Exit(monitor.returncode)
