"""The session runner: each trial is shown, then stored, then streamed."""

import platform
import secrets
import uuid
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from datetime import datetime
from importlib import metadata
from typing import Any, Self

from ..stimuli import fingerprint, noisy_digit
from ..trials import End, Header, InputError, Journal, PlannedTrial, Protocol, Record, Start, Trial
from ..trials.sender import Sender
from .display import Display, Picture, Stopped
from .responders import Responder
from .schedule import plan_trials

GOODBYE_TIME = 2.0


def _now() -> str:
    return datetime.now().astimezone().isoformat(timespec="seconds")


class Runner:
    """Plans a session or what remains of one. As a context manager, it holds the streams open."""

    def __init__(self, journal: Journal, protocol: Protocol, participant: str, seed: int | None, resume: bool) -> None:
        earlier, path = journal.earlier, journal.path
        if resume and not earlier:
            raise InputError(
                f"There is no session to resume at {path}. Check the ID and --data, or leave out --resume."
            )
        if earlier and not resume:
            raise InputError(f"{path} already holds a session. Go on with it with --resume, or use another ID.")
        if earlier:
            if protocol.model_dump(mode="json") != earlier.header.protocol or seed not in (None, earlier.header.seed):
                raise InputError(f"{path} began with another protocol or seed. Resume it with the same ones.")
            seed = earlier.header.seed
        self.seed = secrets.randbits(31) if seed is None else seed
        self.trials = plan_trials(protocol, self.seed)
        self._journal, self._protocol, self._participant = journal, protocol, participant
        self._done = {(trial.phase, trial.trial) for trial in earlier.trials} if earlier else set()
        self.session = earlier.header.session if earlier else uuid.uuid4().hex[:12]
        self.observer: dict[str, Any] | None = None  # set before entering, for a simulated session
        if not self.remaining:
            raise InputError(f"{path} is complete, so there is nothing to resume. Use another ID for a new session.")

    @property
    def remaining(self) -> list[PlannedTrial]:
        return [trial for trial in self.trials if (trial.phase, trial.trial) not in self._done]

    def images(self, phase: str) -> list[int]:
        return sorted({trial.image for trial in self.trials if trial.phase == phase})

    def __enter__(self) -> Self:
        earlier = self._journal.earlier
        header = earlier.header if earlier else self._new_header()
        if _identity(header.observer) != _identity(self.observer):
            raise InputError(
                f"{self._journal.path} began with {_identity(header.observer)}, and cannot go on with "
                f"{_identity(self.observer)}. Resume it with the same options."
            )
        with ExitStack() as stack:
            self._sender = stack.enter_context(Sender(header, self._journal))
            if not earlier:
                self._store(header)
            self._streams = stack.pop_all()
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        with self._streams:
            if error_type in (None, Stopped, KeyboardInterrupt):
                self._store(End(record=self._journal.next_record, time=_now(), complete=not self.remaining))

    def run(self, trials: Sequence[PlannedTrial], display: Display, responder: Responder) -> Iterator[Trial]:
        """Run the trials with their instructions and breaks, and yield each one once it is safe on disk."""
        text, screen = self._protocol.text, display.describe()
        software = {name: metadata.version(name) for name in ["howsure", "pylsl"] + ["psychopy-lib"] * bool(screen)}
        software["platform"] = platform.platform()
        self._store(Start(record=self._journal.next_record, time=_now(), screen=screen, software=software))

        def say(*paragraphs: str) -> None:
            responder.proceed(display.show("\n\n".join([*paragraphs, text.proceed])))

        say(text.welcome)
        block = None
        for planned in trials:
            if planned.block != block:
                say(*self._introduction(planned, after_break=bool(block)))
                block = planned.block
            trial = self._run_trial(planned, display, responder)
            self._store(trial)
            self._done.add((trial.phase, trial.trial))
            if trial.phase == "practice":
                feedback = text.correct if trial.response == trial.stimulus else text.wrong
                shown = display.show(feedback.replace("{digit}", str(trial.stimulus)))
                display.hold(shown + self._protocol.timing.feedback)
            yield trial
        if not self.remaining:
            display.hold(display.show(text.goodbye) + GOODBYE_TIME)

    def _run_trial(self, planned: PlannedTrial, display: Display, responder: Responder) -> Trial:
        text = self._protocol.text
        pixels = noisy_digit(planned.image, planned.noise_level, planned.noise_seed)
        display.load(pixels)

        def mark(event: str, at: float, **details: object) -> float:
            self._sender.mark(event, at, phase=planned.phase, trial=planned.trial, **details)
            return at

        fixation_onset = mark("fixation", display.show(Picture.FIXATION))
        display.hold(fixation_onset + planned.fixation)
        onset = mark("stimulus", display.show(Picture.STIMULUS), stimulus=planned.stimulus)
        display.hold(onset + self._protocol.timing.stimulus)
        offset = mark("stimulus_off", display.show(text.choice))
        choice = responder.choose(planned, onset)
        mark("response", choice.time, response=choice.value)
        rating = responder.rate(planned, mark("confidence_prompt", display.show(text.confidence)))
        mark("confidence", rating.time, confidence=rating.value)
        return Trial(
            **vars(planned),
            record=self._journal.next_record,
            fingerprint=fingerprint(pixels),
            response=choice.value,
            confidence=rating.value,
            rt=choice.rt,
            confidence_rt=rating.rt,
            response_key=choice.key,
            confidence_key=rating.key,
            fixation_onset=fixation_onset,
            stimulus_onset=onset,
            stimulus_offset=offset,
        )

    def _introduction(self, first: PlannedTrial, after_break: bool) -> list[str]:
        text = self._protocol.text
        if first.phase == "practice":
            return [text.practice]
        count = text.block.replace("{block}", str(first.block)).replace("{blocks}", str(self.trials[-1].block))
        return [text.rest if after_break else text.main, count, getattr(text, first.instruction)]

    def _store(self, record: Record) -> None:
        self._journal.append(record)
        self._sender.send(record)

    def _new_header(self) -> Header:
        return Header(
            record=0,
            session=self.session,
            participant=self._participant,
            created=_now(),
            seed=self.seed,
            protocol=self._protocol.model_dump(mode="json"),
            images=self.images("main"),
            practice_images=self.images("practice"),
            n_trials=self.trials[-1].trial,
            block_length=self._protocol.design.block_length,
            observer=self.observer,
        )


def _identity(observer: dict[str, Any] | None) -> str:
    return f"a simulated {observer['strategy']} observer" if observer else "a person"
