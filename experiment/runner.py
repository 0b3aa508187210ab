"""The session runner: practice, thresholding and the main blocks. Each trial is shown, then stored, then streamed."""

import itertools
import platform
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack
from importlib import metadata
from typing import Any, Literal, Self

from ..core.interrupts import uninterrupted
from ..trials import End, Journal, Levels, Pause, PlannedTrial, Record, Session, Start, Trial
from ..trials.records import PauseReason
from ..trials.sender import Sender
from .display import Display
from .plans import SessionPlan
from .presenter import Presenter, Stopped
from .responders import Responder
from .staircase import Staircase

Decision = Literal["accepted", "rejected"]  # the experimenter's, on a run of thresholding that had a problem
DECISIONS: dict[str, Decision] = {"accept": "accepted", "repeat": "rejected"}
_DECISION_KEYS: dict[str, Decision] = {"c": "accepted", "r": "rejected"}  # in the same place on most layouts


class Runner:
    """Runs a session or what remains of one. As a context manager, it holds the streams open.

    Args:
        journal: The session's, opened. Trials that it already holds are not run again.
        plan: From `new_plan` or `resumed_plan`.
        require_recorder: Whether to hold the first trial until something takes the markers.

    Attributes:
        n_done: The number of finished trials, of all phases.
        levels: Those of the main blocks by difficulty, or None while thresholding has not settled them.
        outcome: The latest word on thresholding, if there is one.
    """

    def __init__(self, journal: Journal, plan: SessionPlan, require_recorder: bool = False) -> None:
        self._journal = journal
        self._header = plan.header
        self._task = plan.task
        self._protocol = plan.task.protocol
        self._require_recorder = require_recorder
        past = journal.earlier or Session(plan.header)
        done = {(trial.phase, trial.trial) for trial in past.trials}
        self._todo = deque(trial for trial in plan.trials if (trial.phase, trial.trial) not in done)
        self._n_blocks = plan.trials[-1].block
        self._after_gap = journal.earlier is not None
        self.n_done = len(done)
        self.levels = past.levels
        self.outcome = past.outcome
        if self.levels is None:
            self._restore_thresholding(past)

    @property
    def complete(self) -> bool:
        return not self._todo

    @property
    def n_remaining(self) -> int:
        """The number of trials still to run, at most, as thresholding may stop early."""
        if self.levels is not None:
            return len(self._todo)
        return len(self._todo) + self._protocol.thresholding.max_trials - self._staircase.n_trials

    @property
    def problem(self) -> str:
        """What the experimenter has to decide on, or "" if there is nothing."""
        if not self.outcome or self.outcome.status != "undecided":
            return ""
        levels = self.outcome.estimate.summary
        return f"{self.outcome.problem} The best {self._protocol.level_name} levels found: {levels}."

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self._sender = stack.enter_context(Sender(self._header, self._journal))
            if not self._journal.next_record:
                self._store(self._header)
            self._streams = stack.pop_all()
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        with self._streams:
            if error_type in (None, Stopped, KeyboardInterrupt):
                self._store(End(record=self._journal.next_record, complete=self.complete))

    @property
    def lacks_recorder(self) -> bool:
        """Whether a recorder is required, and none takes the markers."""
        return self._require_recorder and not self._sender.recorded

    def wait_for_recorder(self) -> None:
        """Wait with no window, which on a single monitor would hide the recorder. Ctrl+C ends the wait."""
        self._store(Pause(record=self._journal.next_record, reason="recorder"))
        self._sender.wait_for_recorder()

    def run(self, display: Display, responder: Responder, decision: Decision | None = None) -> Iterator[Record]:
        """Run what remains, as fast as the records are taken.

        Args:
            display: A window, or what stands in for one.
            responder: Who answers.
            decision: The experimenter's, on a run of thresholding that had ended with a problem.

        Yields:
            Each trial, each word on thresholding and any wait for a recorder, once it is safe on disk.

        Raises:
            Stopped: If the session is ended early, or needs a decision and has no screen to ask on.
        """
        self._presenter = Presenter(self._task, display, responder, self._sender, self._paused)
        if self.lacks_recorder:  # it has gone again while the window opened
            yield self._store(Pause(record=self._journal.next_record, reason="recorder"))
            self._presenter.wait_for(self._task.text("recorder"), lambda: self._sender.recorded)
        screen = display.describe()
        self._store(Start(record=self._journal.next_record, screen=screen, software=_software(screen)))
        if decision and self.problem:
            yield self._settle(decision)
        self._presenter.say(self._task.text("welcome"))
        yield from self._practice()
        while self.levels is None:
            if not self.problem:
                yield from self._threshold()
            elif screen is None:
                raise Stopped
            else:
                yield self._settle(self._ask_for_decision())
        yield from self._main_blocks(self.levels)
        self._presenter.goodbye()

    def _next_is_of(self, phase: str) -> bool:
        return bool(self._todo) and self._todo[0].phase == phase

    def _practice(self) -> Iterator[Trial]:
        if self._next_is_of("practice"):
            self._presenter.say(self._task.text("practice"))
        while self._next_is_of("practice"):
            yield self._run_trial(self._todo[0])

    def _main_blocks(self, levels: dict[str, float]) -> Iterator[Trial]:
        text = self._task.text
        block = None
        while self._next_is_of("main"):
            planned = self._todo[0]
            planned = self._task.at_level(planned, planned.difficulty, levels[planned.difficulty])
            if planned.block != block:
                opening = text("main") if block is None else text("rest")
                count = text("block", block=planned.block, blocks=self._n_blocks)
                self._presenter.say(opening, count, text(planned.instruction))
                block = planned.block
            yield self._run_trial(planned)

    def _threshold(self) -> Iterator[Record]:
        """Run the staircase to its end, and yield its trials and then its outcome."""
        staircase = self._staircase
        introduced = False
        while not staircase.finished:
            if not introduced:
                self._presenter.say(self._task.text("thresholding"))
                introduced = True
            elif staircase.n_trials % self._protocol.thresholding.break_every == 0:
                self._presenter.say(self._task.text("rest"))
            difficulty, level = staircase.next_trial()
            yield self._run_trial(self._task.at_level(next(self._supply), difficulty, level))
        yield self._settle("undecided" if staircase.problem else "converged")

    def _ask_for_decision(self) -> Decision:
        choices = "R repeats thresholding, C continues with these levels, and Escape ends the session."
        page = "\n\n".join([self._task.text("experimenter"), self.problem, choices])
        return _DECISION_KEYS[self._presenter.ask(page, _DECISION_KEYS)]

    def _settle(self, status: Literal["converged", "undecided"] | Decision) -> Levels:
        """Store what has become of the present run of thresholding, and act on it."""
        staircase = self._staircase
        outcome = Levels(
            record=self._journal.next_record, status=status, estimate=staircase.estimate, problem=staircase.problem
        )
        self._store(outcome)
        self.outcome = outcome
        if status == "rejected":
            self._staircase = Staircase(self._protocol)
        elif status != "undecided":
            self.levels = outcome.estimate.levels
        return outcome

    def _restore_thresholding(self, past: Session) -> None:
        """Bring the supply of trials and the staircase to where the journal left them."""
        trials = [trial for trial in past.trials if trial.phase == "thresholding"]
        n_used = trials[-1].trial if trials else 0
        self._supply = itertools.islice(self._task.thresholding(self._header.seed), n_used, None)
        self._staircase = Staircase(self._protocol)
        for trial in past.latest_run:
            self._staircase.update(trial.level, trial.correct)

    def _run_trial(self, planned: PlannedTrial) -> Trial:
        """Show a trial, store and stream it, and give any feedback."""
        self._journal.check_space()
        measured = self._presenter.trial(planned)
        correct = measured["response"] == planned.stimulus
        if planned.phase == "thresholding":
            self._staircase.update(planned.level, correct)
            measured["estimate"] = self._staircase.estimate
        context = {"record": self._journal.next_record, "after_gap": self._after_gap, "recorded": self._sender.recorded}
        trial = Trial.model_validate(vars(planned) | measured | context)
        self._store(trial)
        self._after_gap = False
        self.n_done += 1
        if planned.phase != "thresholding":
            self._todo.popleft()
        gives_feedback = getattr(self._protocol.feedback, planned.phase)
        self._presenter.follow_up(self._task.feedback(planned.stimulus, correct) if gives_feedback else None)
        return trial

    def _paused(self, reason: PauseReason) -> None:
        self._after_gap = True
        self._store(Pause(record=self._journal.next_record, reason=reason))

    def _store(self, record: Record) -> Record:
        # Ctrl+C after the write, but before it was counted, would give the end record this one's number.
        with uninterrupted():
            self._journal.append(record)
            self._sender.send(record)
        return record


def _software(screen: dict[str, Any] | None) -> dict[str, str]:
    """The versions of what runs the session, by name."""
    packages = ["howsure", "pylsl"]
    if screen:
        packages.append("psychopy-lib")
    versions = {name: metadata.version(name) for name in packages}
    return versions | {"platform": platform.platform()}
