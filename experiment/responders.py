"""Who answers the prompts: a person at the keys, or a simulated observer."""

import time
from collections.abc import Callable, Mapping
from typing import NamedTuple, Protocol

from ..trials import PlannedTrial
from ..trials.lsl import clock
from ..trials.sections import PROCEED_KEY
from .display import FastForward
from .keyboard import Keyboard, plain
from .tasks import Meaning

READING_TIME = 1.5  # that a simulated observer spends on a screen of text

Observer = Callable[[PlannedTrial], tuple[int, float, int, float]]  # response, rt, confidence, confidence_rt


class Answer(NamedTuple):
    meaning: Meaning
    key: str
    time: float
    rt: float


class Responder(Protocol):
    """`since` is the LSL time from which an answer counts."""

    needs_focus: bool  # whether the answers come through the window's keys

    def proceed(self, keyboard: Keyboard, since: float) -> None: ...

    def answer(self, keyboard: Keyboard, trial: PlannedTrial, keys: Mapping[str, Meaning], since: float) -> Answer: ...


class Person:
    needs_focus = True

    def proceed(self, keyboard: Keyboard, since: float) -> None:
        keyboard.wait([PROCEED_KEY], since)

    def answer(self, keyboard: Keyboard, trial: PlannedTrial, keys: Mapping[str, Meaning], since: float) -> Answer:
        press = keyboard.wait(keys, since)
        return Answer(keys[plain(press.name)], press.name, press.time, press.time - since)


class Script:
    """A simulated observer at the keys. With a `pace`, a trial takes that many seconds, and not its RTs.

    With a `timeline` those pass on its clock. `shown` hears of each stimulus and its onset.
    """

    needs_focus = False

    def __init__(
        self,
        observer: Observer,
        pace: float | None,
        timeline: FastForward | None = None,
        shown: Callable[[PlannedTrial, float], None] | None = None,
    ) -> None:
        self._observer, self._pace, self._timeline, self._shown = observer, pace, timeline, shown

    def proceed(self, keyboard: Keyboard, since: float) -> None:
        if self._pace is None:
            keyboard.wait_until(since + READING_TIME)

    def answer(self, keyboard: Keyboard, trial: PlannedTrial, keys: Mapping[str, Meaning], since: float) -> Answer:
        response, rt, confidence, confidence_rt = self._observer(trial)
        fitting = (Meaning(response, confidence), Meaning(response, None), Meaning(None, confidence))
        key, meaning = next((key, meaning) for key, meaning in keys.items() if meaning in fitting)
        rt = rt if meaning.response else confidence_rt
        if self._shown and meaning.response:
            self._shown(trial, since)
        if self._pace is None:
            keyboard.wait_until(since + rt)
            return Answer(meaning, key, since + rt, rt)
        time.sleep(self._pace if meaning.response else 0)
        if self._timeline:
            self._timeline.hold(since + rt)
        return Answer(meaning, key, since + rt if self._timeline else clock(), rt)
