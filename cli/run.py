"""`howsure run`."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

STOPPED_EARLY = 3


def run(
    task: Annotated[str, Argument(metavar="digits|FILE.toml", help="The built-in task, or your own protocol.")],
    participant: Annotated[str, Option(metavar="ID", help="Names the session's folder, and goes out over LSL.")],
    data: Annotated[Path, Option(metavar="DIR", help="Folder for the journals.")] = Path("data"),
    seed: Annotated[int | None, Option(min=0, metavar="N", help="Fixes the trial order.  [default: random]")] = None,
    resume: Annotated[bool, Option("--resume", help="Go on with an unfinished session.")] = False,
    simulate: Annotated[bool, Option("--simulate", help="Let a simulated observer answer.")] = False,
    strategy: Annotated[str | None, Option(metavar="NAME", help="The simulated one's.  [default: Top2Diff]")] = None,
    no_window: Annotated[bool, Option("--no-window", help="Simulate without a window.")] = False,
    pace: Annotated[float, Option(min=0, max=60, metavar="S", help="Seconds a trial, with --no-window.")] = 0,
) -> None:
    """Run one session. Escape stops it, and every finished trial is kept."""
    from ..experiment import NoWindow, Person, Runner, Script, Stopped
    from ..trials import InputError, Journal, journal_path, load_protocol, lsl
    from .sessions import simulated_answers, with_progress

    if (no_window or strategy) and not simulate:
        raise InputError("--no-window and --strategy are for a simulated observer. Add --simulate, or leave them out.")
    if pace and not no_window:
        raise InputError("In a window, trials take their real time. Add --no-window, or leave out --pace.")
    protocol = load_protocol(task)
    path = journal_path(data, participant, protocol.task)
    reach = lsl.configure()
    with ExitStack() as stack:
        runner = Runner(stack.enter_context(Journal(path)), protocol, participant, seed, resume)
        answers = simulated_answers(runner, strategy) if simulate else None
        if no_window:
            display = NoWindow()
        else:
            from ..experiment.window import Window

            display = stack.enter_context(Window(protocol))
        responder = Script(display, answers, pace if no_window else None) if answers else Person(display)
        try:
            with runner:
                print(f"{'Simulated session' if simulate else 'Session'} {runner.session}, saved in {path}. {reach}")
                with_progress(runner, runner.run(runner.remaining, display, responder))
        except (Stopped, KeyboardInterrupt):
            pass
    if runner.remaining:
        print(f"Stopped with {len(runner.remaining)} trials to go. To go on, run the same command with --resume.")
        raise Exit(STOPPED_EARLY)
    print(f"Done: all {len(runner.trials)} trials are saved, practice included.")
