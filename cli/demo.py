"""`howsure demo`."""

import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

PACE = 0.01  # seconds for each trial, once the window has closed


def demo(
    task: Annotated[str, Option(metavar="NAME", help="Show this task, such as digits or faces.")] = "digits",
    out: Annotated[Path, Option(metavar="DIR", help="Put the session and the report in this folder.")] = Path("demo"),
    eeg: Annotated[
        bool, Option("--eeg", help="With faces, also simulate a patient's ECoG, and decode it live.")
    ] = False,
) -> None:
    """Run a simulated participant, with a live fit and a report."""
    from ..analysis import Settings
    from ..analysis.report.output import prepare_folder
    from ..analysis.rtnet.preparation import Preparation
    from ..experiment import Runner
    from ..experiment.demonstration import demo_plan, show_first_trials, try_window, unused_journal
    from ..trials import FACE_HOUSE, PROTOCOLS, Journal, load_protocol, load_rig, lsl
    from .sessions import StandIns, with_observer

    protocol = load_protocol(PROTOCOLS.name_of(task))
    rig = load_rig()
    prepare_folder(out)
    lsl.configure(rig.lsl)
    with ExitStack() as stack:
        journal = stack.enter_context(Journal(unused_journal(out / "data", protocol.task)))
        plan, observer = with_observer(demo_plan(journal, protocol), None, eeg)
        runner = Runner(journal, plan)
        if protocol.facts.shows_mnist:
            # This fills the cache, so that the monitor has a fit from its start.
            Preparation(plan.header.images, plan.header.practice_images, Settings())
        screen = stack.enter_context(ExitStack())
        window = try_window(screen, plan.task, rig)
        monitor = stack.enter_context(subprocess.Popen(_monitor_command(out, plan.header.session, eeg)))
        stack.callback(monitor.wait)  # after Ctrl+C too, as it then writes what it has
        stand_ins = StandIns(stack, plan, observer, eeg)
        stack.enter_context(runner)
        if window:
            with screen:
                show_first_trials(runner, window, stand_ins.responder(None))
        list(runner.run(stand_ins.display, stand_ins.responder(PACE)))
    if protocol.facts.choices == FACE_HOUSE and not eeg:
        print("With --eeg, the demo also simulates a patient's ECoG, and decodes it live.")
    raise Exit(monitor.returncode)


def _monitor_command(out: Path, session: str, eeg: bool) -> list[str]:
    """The `howsure live` that follows the demo's session."""
    from ..trials.streams import SIMULATED_EEG

    options = ["--out", str(out), "--session", session, "--log-every", "60", "--exit-at-end"]
    options.append("--replace-simulated")  # an earlier demo's result
    if eeg:
        options += ["--eeg", SIMULATED_EEG]
    return [sys.executable, "-P", "-m", "howsure.cli", "live", *options]
