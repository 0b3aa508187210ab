"""What the participant sees and answers: one trial, a page of text, a pause."""

import gc
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from ..stimuli import fingerprint
from ..trials import PlannedTrial
from ..trials.lsl import clock
from ..trials.sections import PROCEED_KEY, STOP_KEY
from ..trials.sender import Sender
from .display import Display, Picture
from .keyboard import Interrupted, Keyboard
from .responders import Responder
from .tasks import Task

GOODBYE_TIME = 2.0
LAST_CALL = 0.1  # before the stimulus, when a pause can still keep it from being shown
Outcome = TypeVar("Outcome")


class Stopped(Exception):
    """The session is to end here, unfinished."""


class Presenter:
    """After a pause, whatever it cut short starts again."""

    def __init__(
        self, task: Task, display: Display, responder: Responder, sender: Sender, on_pause: Callable[[], None]
    ) -> None:
        self._task, self._display, self._responder, self._sender = task, display, responder, sender
        self._on_pause, self._timing = on_pause, task.protocol.timing
        self._keyboard = Keyboard(display, self._timing.double_press)

    def say(self, *paragraphs: str) -> None:
        page = "\n\n".join(filter(None, [*paragraphs, self._task.text("proceed")]))
        self._through_pauses(lambda: self._responder.proceed(self._keyboard, self._display.show(page)))

    def ask(self, text: str, keys: Collection[str]) -> str:
        """The key with which whoever is in the room answers."""
        return self._through_pauses(lambda: self._keyboard.wait(keys, self._display.show(text))).name

    def wait_for(self, text: str, condition: Callable[[], bool]) -> None:
        def wait() -> None:
            self._display.show(text)
            while not condition():
                self._keyboard.wait_until(clock() + 0.05)

        self._through_pauses(wait)

    def trial(self, planned: PlannedTrial) -> dict[str, Any]:
        """Run the trial, and return what a finished trial has beyond a planned one."""
        pixels = self._task.pixels(planned)
        self._display.load(pixels)
        return {"fingerprint": fingerprint(pixels), **self._through_pauses(lambda: self._attempt(planned))}

    def follow_up(self, feedback: str | None) -> None:
        for text, seconds in ((feedback, self._timing.feedback), ("", self._timing.blank)):
            if text is not None and seconds:
                self._display.hold(self._display.show(text) + seconds)

    def goodbye(self) -> None:
        self._display.hold(self._display.show(self._task.text("goodbye")) + GOODBYE_TIME)

    def _attempt(self, planned: PlannedTrial) -> dict[str, Any]:
        task, display, keyboard, prompt = self._task, self._display, self._keyboard, self._task.text("choice")

        def mark(event: str, at: float, **details: object) -> float:
            self._sender.mark(event, at, phase=planned.phase, trial=planned.trial, **details)
            return at

        keyboard.poll()
        try:
            with self._sender.quiet(), _no_garbage_collection():
                fixation_onset = mark("fixation", display.show(Picture.FIXATION))
                display.hold(fixation_onset + planned.fixation - LAST_CALL)
                keyboard.poll()
                display.hold(fixation_onset + planned.fixation)
                onset = mark("stimulus", display.show(Picture.STIMULUS), stimulus=planned.stimulus)
                display.hold(onset + self._timing.stimulus)
                offset = mark("stimulus_off", display.show(prompt))
            dropped = display.dropped_frames()
            choice = rating = self._responder.answer(keyboard, planned, task.choice_keys, onset)
            mark("response", choice.time, response=choice.meaning.response)
            if task.confidence_keys:
                asked = mark("confidence_prompt", display.show(task.text("confidence")))
                rating = self._responder.answer(keyboard, planned, task.confidence_keys, asked)
            mark("confidence", rating.time, confidence=rating.meaning.confidence)
        except Interrupted:
            mark("interrupted", clock())
            raise
        return {
            "response": choice.meaning.response,
            "confidence": rating.meaning.confidence,
            "rt": choice.rt,
            "confidence_rt": rating.rt if task.confidence_keys else None,
            "response_key": choice.key,
            "confidence_key": rating.key,
            "fixation_onset": fixation_onset,
            "stimulus_onset": onset,
            "stimulus_offset": offset,
            "dropped_frames": dropped,
        }

    def _through_pauses(self, action: Callable[[], Outcome]) -> Outcome:
        while True:
            try:
                return action()
            except Interrupted as interruption:
                self._on_pause()
                self._pause(interruption.key)

    def _pause(self, key: str) -> None:
        text = self._task.text
        while key != PROCEED_KEY:
            stopping = key == STOP_KEY
            shown = self._display.show(text("stop") if stopping else f"{text('paused')}\n\n{text('proceed')}")
            try:
                key = self._keyboard.wait([PROCEED_KEY, STOP_KEY], shown).name
            except Interrupted as interruption:
                key = interruption.key
            if stopping and key == STOP_KEY:
                raise Stopped


@contextmanager
def _no_garbage_collection() -> Iterator[None]:
    """A full collection takes longer than a frame."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
