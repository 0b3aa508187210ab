"""Joins a session to its simulated observer, for `run` and `demo`. Only a command may import both sides."""

from contextlib import ExitStack
from typing import Any

from ..core.errors import InputError
from ..experiment import FastForward, NoWindow, Script, SessionPlan
from ..experiment.simulated import SimulatedObserver, TaskObserver, as_simulated, earlier_strategy
from ..trials import FACE_HOUSE

SIGNAL_AFTER_OFFSET = 0.3  # seconds by which a simulated patient's signal lags, beyond the stimulus's duration


def with_observer(plan: SessionPlan, strategy: str | None, eeg: bool = False) -> tuple[SessionPlan, SimulatedObserver]:
    """The plan marked as simulated, and its observer: a patient with `eeg`, and otherwise the task's."""
    header = plan.header
    if eeg and header.settings.facts.choices != FACE_HOUSE:
        raise InputError("--eeg is for the face/house task. Leave it out.")
    if header.observer and eeg != ("rule" in header.observer):  # only a patient has a rule
        raise InputError(f"The session began {'without' if eeg else 'with'} --eeg. Go on in the same way.")
    if eeg:
        from ..analysis.neural.simulation import Patient

        rule = strategy or earlier_strategy(plan) or Patient.rule
        observer = Patient(rule.lower(), header.seed, header.settings.n_ratings)
    elif plan.task.simulates_answers:
        if strategy:
            raise InputError("This task simulates its own answers, with no choice of strategy. Leave out --strategy.")
        observer = TaskObserver(plan.task, header.seed)
    else:
        from ..analysis.observers import built_in_observer

        observer = built_in_observer(header, plan.trials, strategy)
    return as_simulated(plan, observer), observer


class StandIns:
    """What takes the place of the window and of the person in a simulation.

    With `eeg`, the observer is a patient, whose signal is streamed until the stack closes.
    """

    def __init__(self, stack: ExitStack, plan: SessionPlan, observer: Any, eeg: bool) -> None:
        self._observer = observer
        self._timeline = None
        self._on_stimulus = None
        if eeg:
            from ..analysis.neural.amplifier import Amplifier

            self._timeline = FastForward()
            lag = plan.task.protocol.timing.stimulus + SIGNAL_AFTER_OFFSET
            amplifier = stack.enter_context(Amplifier(observer, plan.header.session, self._timeline.now, lag))
            self._on_stimulus = amplifier.show
        self.display = self._timeline or NoWindow()

    def responder(self, pace: float | None) -> Script:
        """The observer at the keys. Each trial takes `pace` seconds, or with None its real time."""
        return Script(self._observer, pace, self._timeline, self._on_stimulus)
