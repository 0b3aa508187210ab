"""The session runner: practice, thresholding and the main blocks. Each trial is shown, then stored, then streamed."""

import itertools
import platform
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack
from importlib import metadata
from typing import Literal, Self

from ..core.interrupts import uninterrupted
from ..trials import End, Journal, Levels, Pause, PlannedTrial, Record, Session, Start, Trial
from ..trials.records import PauseReason
from ..trials.sender import Sender
from .display import Display
from .plans import Plan
from .presenter import Presenter, Stopped
from .responders import Responder
from .staircase import Staircase

Verdict = Literal["accepted", "rejected"]
_VERDICT_KEYS: dict[str, Verdict] = {"c": "accepted", "r": "rejected"}  # in the same place on most layouts


class Runner:
    """Runs a session or what remains of one. As a context manager, it holds the streams open."""

    def __init__(self, journal: Journal, plan: Plan, require_recorder: bool = False) -> None:
        self._journal, self._header, self._task = journal, plan.header, plan.task
        self._protocol, self._require_recorder = plan.task.protocol, require_recorder
        past = journal.earlier or Session(plan.header)
        done = {(trial.phase, trial.trial) for trial in past.trials}
        self._todo = deque(trial for trial in plan.trials if (trial.phase, trial.trial) not in done)
        self._n_blocks = plan.trials[-1].block
        self._after_gap = journal.earlier is not None
        self.n_done, self.levels, self.outcome = len(done), past.levels, past.outcome
        if self.levels is None:
            self._restore_thresholding(past)

    @property
    def complete(self) -> bool:
        return not self._todo

    @property
    def n_remaining(self) -> int:
        """At most, as thresholding may stop early."""
        unsettled = self._protocol.thresholding.max_trials - self._staircase.n_trials if self.levels is None else 0
        return len(self._todo) + unsettled

    @property
    def problem(self) -> str:
        """What the experimenter has to decide on, or "" if there is nothing."""
        if not self.outcome or self.outcome.status != "undecided":
            return ""
        levels = ", ".join(f"{name} {level:g}" for name, level in self.outcome.estimate.levels.items())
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

    def run(self, display: Display, responder: Responder, verdict: Verdict | None = None) -> Iterator[Record]:
        """Yield each trial, each word on thresholding and any wait for a recorder, once it is safe on disk.

        `verdict` is the experimenter's on a run of thresholding that had ended with a problem.
        """
        self._presenter = presenter = Presenter(self._task, display, responder, self._sender, self._paused)
        if self.lacks_recorder:  # it has gone again while the window opened
            yield self._store(Pause(record=self._journal.next_record, reason="recorder"))
            presenter.wait_for(self._task.text("recorder"), lambda: self._sender.recorded)
        screen = display.describe()
        software = {name: metadata.version(name) for name in ["howsure", "pylsl"] + ["psychopy-lib"] * bool(screen)}
        software["platform"] = platform.platform()
        self._store(Start(record=self._journal.next_record, screen=screen, software=software))
        if verdict and self.problem:
            yield self._decide(verdict)
        presenter.say(self._task.text("welcome"))
        yield from self._planned("practice")
        while self.levels is None:
            if not self.problem:
                yield from self._threshold()
            elif screen is None:
                raise Stopped
            else:
                choices = "R repeats thresholding, C continues with these levels, and Escape ends the session."
                page = "\n\n".join([self._task.text("experimenter"), self.problem, choices])
                yield self._decide(_VERDICT_KEYS[presenter.ask(page, _VERDICT_KEYS)])
        yield from self._planned("main")
        presenter.goodbye()

    def _planned(self, phase: str) -> Iterator[Trial]:
        text, block = self._task.text, None
        while self._todo and (planned := self._todo[0]).phase == phase:
            if phase == "practice":
                if block is None:
                    self._presenter.say(text("practice"))
            else:
                planned = self._task.at_level(planned, planned.difficulty, (self.levels or {})[planned.difficulty])
                if planned.block != block:
                    count = text("block", block=planned.block, blocks=self._n_blocks)
                    self._presenter.say(text("rest" if block else "main"), count, text(planned.instruction))
            block = planned.block
            yield from self._run_trial(planned)

    def _threshold(self) -> Iterator[Record]:
        staircase, introduced = self._staircase, False
        while not staircase.finished:
            if not introduced or staircase.n_trials % self._protocol.thresholding.break_every == 0:
                self._presenter.say(self._task.text("rest" if introduced else "thresholding"))
                introduced = True
            yield from self._run_trial(self._task.at_level(next(self._supply), *staircase.next_trial()))
        status = "undecided" if staircase.problem else "converged"
        record = self._journal.next_record
        yield self._settle(Levels(record=record, status=status, estimate=staircase.estimate, problem=staircase.problem))

    def _decide(self, verdict: Verdict) -> Levels:
        estimate, problem = self._staircase.estimate, self._staircase.problem
        return self._settle(
            Levels(record=self._journal.next_record, status=verdict, estimate=estimate, problem=problem)
        )

    def _settle(self, outcome: Levels) -> Levels:
        self._store(outcome)
        self.outcome = outcome
        if outcome.status == "rejected":
            self._staircase = Staircase(self._protocol)
        elif outcome.status != "undecided":
            self.levels = outcome.estimate.levels
        return outcome

    def _restore_thresholding(self, past: Session) -> None:
        trials = [trial for trial in past.trials if trial.phase == "thresholding"]
        self._supply = itertools.islice(
            self._task.thresholding(self._header.seed), trials[-1].trial if trials else 0, None
        )
        self._staircase = Staircase(self._protocol)
        for trial in past.latest_run:
            self._staircase.update(trial.level, trial.correct)

    def _run_trial(self, planned: PlannedTrial) -> Iterator[Trial]:
        self._journal.check_space()
        measured = self._presenter.trial(planned)
        correct = measured["response"] == planned.stimulus
        if planned.phase == "thresholding":
            self._staircase.update(planned.level, correct)
            measured["estimate"] = self._staircase.estimate
        context = {"record": self._journal.next_record, "after_gap": self._after_gap, "recorded": self._sender.recorded}
        self._store(trial := Trial.model_validate(vars(planned) | measured | context))
        self._after_gap, self.n_done = False, self.n_done + 1
        if planned.phase != "thresholding":
            self._todo.popleft()
        wanted = getattr(self._protocol.feedback, planned.phase)
        self._presenter.follow_up(self._task.feedback(planned.stimulus, correct) if wanted else None)
        yield trial

    def _paused(self, reason: PauseReason) -> None:
        self._after_gap = True
        self._store(Pause(record=self._journal.next_record, reason=reason))

    def _store(self, record: Record) -> Record:
        # Ctrl+C after the write, but before it was counted, would give the end record this one's number.
        with uninterrupted():
            self._journal.append(record)
            self._sender.send(record)
        return record
