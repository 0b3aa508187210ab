"""What the participant sees and answers: one trial, a page of text, a pause."""

import gc
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar

from ..stimuli import fingerprint
from ..trials import PlannedTrial
from ..trials.lsl import clock
from ..trials.records import PauseReason
from ..trials.sections import PAUSE_KEY, PROCEED_KEY, STOP_KEY
from ..trials.sender import Sender
from .display import Display, Picture
from .keyboard import POLL_TIME, FocusLost, Interrupted, Keyboard
from .responders import Answer, Responder
from .tasks import Meaning, Task

GOODBYE_TIME = 2.0
LAST_CALL = 0.1  # before the stimulus, when a pause can still keep it from being shown
FOCUS_NOTICE = "Another program has taken the keyboard. Click on this screen to go on."
Outcome = TypeVar("Outcome")


class Stopped(Exception):
    """The session is to end here, unfinished."""


class Presenter:
    """After a pause, whatever it cut short starts again."""

    def __init__(
        self,
        task: Task,
        display: Display,
        responder: Responder,
        sender: Sender,
        on_pause: Callable[[PauseReason], None],
    ) -> None:
        self._task = task
        self._display = display
        self._responder = responder
        self._sender = sender
        self._on_pause = on_pause
        self._timing = task.protocol.timing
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
        """Show the trial once. A pause, or lost focus before the stimulus, raises, and the trial is shown again."""
        task = self._task
        display = self._display
        prompt = task.text("choice")
        self._check_for_interruption()
        try:
            with self._sender.quiet(), _no_garbage_collection():
                fixation_onset = self._mark(planned, "fixation", display.show(Picture.FIXATION))
                display.hold(fixation_onset + planned.fixation - LAST_CALL)
                self._check_for_interruption()
                display.hold(fixation_onset + planned.fixation)
                onset = self._mark(planned, "stimulus", display.show(Picture.STIMULUS), stimulus=planned.stimulus)
                display.hold(onset + self._timing.stimulus)
                offset = self._mark(planned, "stimulus_off", display.show(prompt))
            dropped = display.dropped_frames()
            choice = self._answer(planned, prompt, task.choice_keys, onset)
            self._mark(planned, "response", choice.time, response=choice.meaning.response)
            rating = choice
            if task.confidence_keys:
                prompt = task.text("confidence")
                asked = self._mark(planned, "confidence_prompt", display.show(prompt))
                rating = self._answer(planned, prompt, task.confidence_keys, asked)
            self._mark(planned, "confidence", rating.time, confidence=rating.meaning.confidence)
        except (Interrupted, FocusLost):
            self._mark(planned, "interrupted", clock())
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
            "lost_focus": self._responder.needs_focus and display.lost_focus(),
        }

    def _mark(self, planned: PlannedTrial, event: str, at: float, **details: object) -> float:
        """Send a marker for this trial, and return its time."""
        self._sender.mark(event, at, phase=planned.phase, trial=planned.trial, **details)
        return at

    def _check_for_interruption(self) -> None:
        """Raise if a pause was asked for, or if an answer could not arrive."""
        self._keyboard.poll()
        if self._responder.needs_focus and not self._display.has_focus():
            raise FocusLost

    def _answer(self, planned: PlannedTrial, prompt: str, keys: Mapping[str, Meaning], since: float) -> Answer:
        """The answer to the prompt on the screen.

        If the focus is lost, only the prompt comes again. A second look at the stimulus would make the trial easier.
        """
        while True:
            try:
                return self._responder.answer(self._keyboard, planned, keys, since)
            except FocusLost:
                self._mark(planned, "focus_lost", clock())
                self._on_pause("focus")
                self._wait_for_focus()
                self._display.show(prompt)

    def _wait_for_focus(self) -> None:
        self._display.show(f"{self._task.text('experimenter')}\n\n{FOCUS_NOTICE}")
        while not self._display.has_focus():
            self._display.presses()  # keeps the window alive, and throws away what is typed elsewhere
            time.sleep(POLL_TIME)

    def _through_pauses(self, action: Callable[[], Outcome]) -> Outcome:
        """The action's outcome. Whenever a pause cuts it short, it starts again afterwards."""
        while True:
            try:
                return action()
            except Interrupted as interruption:
                self._on_pause("key")
                self._pause(interruption.key)
            except FocusLost:
                self._on_pause("focus")
                self._wait_for_focus()
                self._pause(PAUSE_KEY)  # so that the participant, and not the click, starts the next trial

    def _pause(self, key: str) -> None:
        """Wait until the space bar is pressed. Raises Stopped at a second Escape in a row."""
        text = self._task.text
        while key != PROCEED_KEY:
            stopping = key == STOP_KEY
            shown = self._display.show(text("stop") if stopping else f"{text('paused')}\n\n{text('proceed')}")
            try:
                key = self._keyboard.wait([PROCEED_KEY, STOP_KEY], shown).name
            except Interrupted as interruption:
                key = interruption.key
            except FocusLost:
                self._wait_for_focus()
                continue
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
