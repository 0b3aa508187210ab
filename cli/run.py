"""`howsure run`."""

from contextlib import ExitStack, suppress
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from .options import DataFolder, RigFile

STOPPED_EARLY = 3


class Decision(StrEnum):
    accept = "accept"
    repeat = "repeat"


def run(
    task: Annotated[str, Argument(metavar="digits|faces|FILE.toml", help="A built-in task, or your own protocol.")],
    participant: Annotated[str, Option(metavar="ID", help="Names the session's folder, and goes out over LSL.")],
    data: DataFolder = Path("data"),
    resume: Annotated[bool, Option("--resume", help="Go on with an unfinished session.")] = False,
    visit: Annotated[int, Option(min=1, max=999, metavar="N", help="For the same person's later sessions.")] = 1,
    levels_from: Annotated[Path | None, Option(metavar="PATH", help="Reuse an earlier session's levels.")] = None,
    decision: Annotated[Decision | None, Option(help="With --resume, on thresholding that had a problem.")] = None,
    rig: RigFile = None,
    group: Annotated[int | None, Option(min=1, metavar="N", help="Counterbalancing.  [default: the emptiest]")] = None,
    seed: Annotated[int | None, Option(min=0, metavar="N", help="Fixes the trial order.  [default: random]")] = None,
    simulate: Annotated[bool, Option("--simulate", help="Let a simulated observer answer.")] = False,
    strategy: Annotated[str | None, Option(metavar="NAME", help="The simulated one's.  [default: Top2Diff]")] = None,
    eeg: Annotated[bool, Option("--eeg", help="Simulate a patient, and stream their ECoG.")] = False,
    no_window: Annotated[bool, Option("--no-window", help="Simulate without a window.")] = False,
    pace: Annotated[float, Option(min=0, max=60, metavar="S", help="Seconds a trial, with --no-window.")] = 0,
) -> None:
    """Run one session. P pauses it and Escape ends it; every finished trial is kept."""
    from ..experiment import Booking, NoWindow, Person, Runner, Stopped
    from ..experiment.runner import Verdict
    from ..trials import TASKS, InputError, Journal, journal_path, load_protocol, load_rig, lsl
    from .sessions import WAITING_FOR_RECORDER, open_plan, simulated_answers, with_observer, with_progress

    if (no_window or strategy or eeg) and not simulate:
        raise InputError("--no-window, --eeg and --strategy are for a simulation. Add --simulate, or leave them out.")
    if pace and not no_window:
        raise InputError("In a window, trials take their real time. Add --no-window, or leave out --pace.")
    protocol, room = load_protocol(task), load_rig(rig)
    path = journal_path(data, participant, protocol.task, visit)
    reach = lsl.configure(room.lsl)
    with ExitStack() as stack:
        journal = stack.enter_context(Journal(path))
        booking = Booking(participant, visit, seed, group, levels_from, simulate)
        plan = open_plan(journal, protocol, booking, resume, built_in=task in TASKS)
        plan, observer = with_observer(plan, strategy, eeg) if simulate else (plan, None)
        runner = Runner(journal, plan, room.lsl.require_recorder)
        if runner.complete and journal.earlier and journal.earlier.complete:
            print(f"{path} is complete, so there is nothing to resume.")
            return
        if decision and not runner.problem:
            raise InputError("No run of thresholding is waiting for a decision. Leave out --decision.")
        if room.assumed and not no_window and journal.earlier and journal.earlier.had_rig_file:
            raise InputError(f"{path} began with a rig file, and its sizes would change. Name the file with --rig.")
        display = NoWindow()
        responder = Person()
        if observer:
            display, responder = simulated_answers(stack, plan, observer, eeg)(pace if no_window else None)
        window = None
        if not (no_window or runner.complete):
            from ..experiment.window import Window

            window = Window(plan.task, room)
        # The window opens before the journal is begun, so that a failure leaves the ID free. But it would hide
        # a recorder, which can be started only once the session's streams exist.
        if window and not room.lsl.require_recorder:
            display = stack.enter_context(window)
        with suppress(Stopped, KeyboardInterrupt), runner:
            print(f"{'Simulated session' if simulate else 'Session'} {plan.header.session}, saved in {path}. {reach}")
            if room.assumed and not no_window:
                print("There is no rig file, so sizes rest on an assumed monitor. `howsure template rig` writes one.")
            if plan.header.image_set == "drawn":
                print("This session shows drawings, not photographs.")
            if not runner.complete:
                if runner.lacks_recorder:
                    print(WAITING_FOR_RECORDER)
                    runner.wait_for_recorder()
                if window and room.lsl.require_recorder:
                    display = stack.enter_context(window)
                verdicts: dict[Decision | None, Verdict] = {Decision.accept: "accepted", Decision.repeat: "rejected"}
                with_progress(runner, runner.run(display, responder, verdicts.get(decision)))
    if runner.complete:
        print(f"Done: all {runner.n_done} trials are saved, {plan.header.n_trials} of them in the main blocks.")
        return
    if runner.problem:
        print(f"Stopped for your decision. {runner.problem}")
        print("Run the same command with --resume, and --decision repeat or --decision accept.")
    else:
        print(f"Stopped with {runner.n_remaining} trials to go. To go on, run the same command with --resume.")
    raise Exit(STOPPED_EARLY)
