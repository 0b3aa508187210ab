"""`howsure run`."""

from contextlib import ExitStack
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from .options import DataFolder, RigFile

STOPPED_EARLY = 3


class DecisionOption(StrEnum):
    accept = "accept"
    repeat = "repeat"


def run(
    task: Annotated[
        str, Argument(metavar="TASK|FILE.toml", help="Run this task, such as digits or faces, or your own protocol.")
    ],
    participant: Annotated[
        str, Option(metavar="ID", help="This ID names the session's folder, and goes out over LSL.")
    ],
    data: DataFolder = Path("data"),
    resume: Annotated[bool, Option("--resume", help="Go on with an unfinished session.")] = False,
    visit: Annotated[int, Option(min=1, max=999, metavar="N", help="Number the same person's later sessions.")] = 1,
    levels_from: Annotated[Path | None, Option(metavar="PATH", help="Reuse an earlier session's levels.")] = None,
    decision: Annotated[
        DecisionOption | None, Option(help="With --resume, accept or repeat a run of thresholding that had a problem.")
    ] = None,
    rig: RigFile = None,
    group: Annotated[
        int | None, Option(min=1, metavar="N", help="Use this counterbalancing group.  [default: the emptiest]")
    ] = None,
    seed: Annotated[int | None, Option(min=0, metavar="N", help="Fix the order of trials.  [default: random]")] = None,
    simulate: Annotated[bool, Option("--simulate", help="Let a simulated observer answer.")] = False,
    strategy: Annotated[
        str | None,
        Option(metavar="NAME", help="Give the simulated observer this confidence strategy.  [default: Top2Diff]"),
    ] = None,
    eeg: Annotated[bool, Option("--eeg", help="Simulate a patient, and stream their ECoG.")] = False,
    no_window: Annotated[bool, Option("--no-window", help="Simulate without a window.")] = False,
    pace: Annotated[
        float, Option(min=0, max=60, metavar="S", help="With --no-window, let each trial take this many seconds.")
    ] = 0,
) -> None:
    """Run one session. P pauses it and Escape ends it; every finished trial is kept."""
    from ..core.errors import InputError
    from ..experiment import Booking, Person, open_plan
    from ..experiment.runner import DECISIONS
    from ..experiment.sitting import Sitting
    from ..trials import PROTOCOLS, Journal, journal_path, load_protocol, load_rig, lsl
    from .sessions import StandIns, with_observer

    if (no_window or strategy or eeg) and not simulate:
        raise InputError("--no-window, --eeg and --strategy are for a simulation. Add --simulate, or leave them out.")
    if pace and not no_window:
        raise InputError("In a window, trials take their real time. Add --no-window, or leave out --pace.")
    protocol = load_protocol(task)
    room = load_rig(rig)
    path = journal_path(data, participant, protocol.task, visit)
    booking = Booking(participant, visit, seed, group, levels_from, simulate)
    reach = lsl.configure(room.lsl)
    with ExitStack() as stack:
        journal = stack.enter_context(Journal(path))
        plan = open_plan(journal, protocol, booking, resume, by_name=task in PROTOCOLS)
        observer = None
        if simulate:
            plan, observer = with_observer(plan, strategy, eeg)
        sitting = Sitting(journal, plan, room, not no_window, DECISIONS[decision] if decision else None)
        if sitting.nothing_to_do:
            print(sitting.outcome)
            return
        if observer is None:
            sitting.run(Person(), reach)
        else:
            stand_ins = StandIns(stack, plan, observer, eeg)
            sitting.run(stand_ins.responder(pace if no_window else None), reach, stand_ins.display)
    print(sitting.outcome)
    if not sitting.runner.complete:
        raise Exit(STOPPED_EARLY)
