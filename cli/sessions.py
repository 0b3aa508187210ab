"""Wiring that `run` and `demo` share."""

from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

from tqdm import tqdm

from ..experiment import Booking, FastForward, NoPictures, NoWindow, Plan, Runner, Script, new_plan, resumed_plan
from ..experiment.responders import Observer
from ..stimuli import DRAWN
from ..trials import FaceProtocol, InputError, Journal, Levels, Pause, Protocol, Record

WAITING_FOR_RECORDER = (
    "Waiting for a recorder, as the rig file requires. "
    "In LabRecorder press Update, tick howsure-markers and howsure-trials, and press Start."
)


def open_plan(journal: Journal, protocol: Protocol, booking: Booking, resume: bool, built_in: bool) -> Plan:
    """Under a `built_in` task's name, a session resumes with whatever protocol it stored."""
    if resume and journal.earlier:
        return resumed_plan(journal, journal.earlier.header, None if built_in else protocol, booking)
    if resume and not journal.existed:
        raise InputError(
            f"There is no session to resume at {journal.path}. Check the ID, --data and --visit, or leave out --resume."
        )
    try:
        return new_plan(journal, protocol, booking)
    except NoPictures:
        if not (booking.simulated and built_in and isinstance(protocol, FaceProtocol)):
            raise
        print("The photographs cannot be had, so this simulation uses drawings. A person's session would be refused.")
        return new_plan(journal, protocol.with_images(DRAWN), booking)


def with_observer(plan: Plan, strategy: str | None, eeg: bool = False) -> tuple[Plan, Observer]:
    """A simulated observer for the plan, and the plan marked as simulated."""
    header, n_ratings = plan.header, plan.task.protocol.n_ratings
    earlier = header.observer["strategy"] if header.observer else None
    if eeg and plan.task.protocol.task != "faces":
        raise InputError("--eeg is for the face/house task. Leave it out.")
    if earlier and plan.task.protocol.task == "faces" and eeg != ("rule" in (header.observer or {})):
        raise InputError(f"The session began {'without' if eeg else 'with'} --eeg. Go on in the same way.")
    if eeg:
        from ..analysis.neural.simulation import Patient

        observer = Patient((strategy or earlier or Patient.rule).lower(), header.seed, n_ratings)
    elif plan.task.protocol.task == "faces":
        from ..analysis.observers.faces import FaceObserver

        if strategy:
            raise InputError("--strategy is for the digit task, or for a patient with --eeg. Leave it out.")
        observer = FaceObserver(header.seed, n_ratings)
    else:
        from ..analysis.observers.digits import DigitObserver
        from ..analysis.observers.traits import Traits
        from ..analysis.settings import strategy_named

        traits = Traits(strategy_named(strategy or earlier or Traits.strategy))
        observer = DigitObserver(traits.rating(n_ratings), plan.trials, header.seed)
    if earlier not in (None, now := observer.truth["strategy"]):
        raise InputError(
            f"The session began with a simulated {earlier} observer, and cannot go on with a simulated {now} observer. "
            "Leave out --strategy."
        )
    return replace(plan, header=header.model_copy(update={"observer": header.observer or observer.truth})), observer


def simulated_answers(
    stack: ExitStack, plan: Plan, observer: Any, eeg: bool
) -> Callable[[float | None], tuple[NoWindow, Script]]:
    """For a pace, what stands in for the window and for the person. With `eeg`, a patient's signal is streamed."""
    if not eeg:
        return lambda pace: (NoWindow(), Script(observer, pace))
    from ..analysis.neural.amplifier import Amplifier

    timeline, lag = FastForward(), plan.task.protocol.timing.stimulus + 0.3
    amplifier = stack.enter_context(Amplifier(observer, plan.header.session, timeline.now, lag))
    return lambda pace: (timeline, Script(observer, pace, timeline, amplifier.show))


def with_progress(runner: Runner, records: Iterable[Record]) -> None:
    total = runner.n_done + runner.n_remaining
    with tqdm(total=total, initial=runner.n_done, unit=" trials", disable=None, leave=False) as bar:
        for record in records:
            bar.total = runner.n_done + runner.n_remaining
            bar.update(runner.n_done - bar.n)
            if isinstance(record, Levels):
                levels = ", ".join(f"{name} {level:g}" for name, level in record.estimate.levels.items())
                bar.write(runner.problem or f"Thresholding {record.status}: {levels}.")
            elif isinstance(record, Pause):
                bar.write(WAITING_FOR_RECORDER)
