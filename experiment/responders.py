"""Who answers the prompts: a person at the keys, or a simulated observer."""

import time
import typing
from collections.abc import Callable, Mapping
from typing import NamedTuple

from ..trials import PlannedTrial
from ..trials.lsl import clock
from ..trials.sections import PROCEED_KEY
from .display import FastForward
from .keyboard import Keyboard, plain
from .tasks import Meaning

READING_TIME = 1.5  # that a simulated observer spends on a screen of text

Observer = Callable[[PlannedTrial], tuple[int, float, int, float]]  # response, rt, confidence, confidence_rt


class Answer(NamedTuple):
    """A key press that answered a prompt. `time` is on the LSL clock, and `rt` is in seconds."""

    meaning: Meaning
    key: str
    time: float
    rt: float


class Responder(typing.Protocol):
    """`since` is the LSL time from which an answer counts."""

    needs_focus: bool  # whether the answers come through the window's keys

    def proceed(self, keyboard: Keyboard, since: float) -> None:
        """Return once the page of text has been read."""

    def answer(self, keyboard: Keyboard, trial: PlannedTrial, keys: Mapping[str, Meaning], since: float) -> Answer:
        """Wait for one of these keys."""
        ...


class Person:
    """Whoever is at the window's keys."""

    needs_focus = True

    def proceed(self, keyboard: Keyboard, since: float) -> None:
        keyboard.wait([PROCEED_KEY], since)

    def answer(self, keyboard: Keyboard, trial: PlannedTrial, keys: Mapping[str, Meaning], since: float) -> Answer:
        press = keyboard.wait(keys, since)
        return Answer(keys[plain(press.name)], press.name, press.time, press.time - since)


class Script:
    """A simulated observer at the keys.

    Args:
        observer: Gives each trial's answers and RTs.
        pace: The seconds that a trial takes. With None, its RTs pass in real time.
        timeline: With a `pace`, a clock on which the RTs pass.
        shown: Is told of each stimulus and its onset.
    """

    needs_focus = False

    def __init__(
        self,
        observer: Observer,
        pace: float | None,
        timeline: FastForward | None = None,
        shown: Callable[[PlannedTrial, float], None] | None = None,
    ) -> None:
        self._observer = observer
        self._pace = pace
        self._timeline = timeline
        self._shown = shown

    def proceed(self, keyboard: Keyboard, since: float) -> None:
        if self._pace is None:
            keyboard.wait_until(since + READING_TIME)

    def answer(self, keyboard: Keyboard, trial: PlannedTrial, keys: Mapping[str, Meaning], since: float) -> Answer:
        response, choice_rt, confidence, confidence_rt = self._observer(trial)
        fitting = (Meaning(response, confidence), Meaning(response, None), Meaning(None, confidence))
        key = next(key for key, meaning in keys.items() if meaning in fitting)
        meaning = keys[key]
        is_choice = meaning.response is not None
        rt = choice_rt if is_choice else confidence_rt
        if self._shown and is_choice:
            self._shown(trial, since)

        if self._pace is None:
            keyboard.wait_until(since + rt)
            return Answer(meaning, key, since + rt, rt)
        time.sleep(self._pace if is_choice else 0)
        if self._timeline:
            self._timeline.hold(since + rt)
            return Answer(meaning, key, since + rt, rt)
        return Answer(meaning, key, clock(), rt)
