"""Who answers the prompts: a person at the keys, or a simulated observer."""

import time
from collections.abc import Collection, Mapping
from typing import NamedTuple, Protocol

from ..trials import N_CHOICES, N_RATINGS, PlannedTrial
from ..trials.lsl import clock
from .display import Display, KeyPress, Stopped

READING_TIME = 1.5  # that a simulated observer spends on a screen of text


class Answer(NamedTuple):
    value: int
    key: str
    time: float
    rt: float


class Responder(Protocol):
    """`since` is the LSL time from which an answer counts."""

    def proceed(self, since: float) -> None: ...

    def choose(self, trial: PlannedTrial, since: float) -> Answer: ...

    def rate(self, trial: PlannedTrial, since: float) -> Answer: ...


def _first_press(display: Display, keys: Collection[str], since: float) -> KeyPress | None:
    # Judged by when it went down, a key that came early or is still held cannot answer this prompt.
    for press in display.presses():
        if press.name == "escape":
            raise Stopped
        if press.name in keys and press.time >= since:
            return press
    return None


class Person:
    def __init__(self, display: Display) -> None:
        self._display = display

    def proceed(self, since: float) -> None:
        self._wait(["space"], since)

    def choose(self, trial: PlannedTrial, since: float) -> Answer:
        return self._number(N_CHOICES, since)

    def rate(self, trial: PlannedTrial, since: float) -> Answer:
        return self._number(N_RATINGS, since)

    def _number(self, highest: int, since: float) -> Answer:
        keys = {f"{pad}{n}": n for pad in ("", "num_") for n in range(1, highest + 1)}
        press = self._wait(keys, since)
        return Answer(keys[press.name], press.name, press.time, press.time - since)

    def _wait(self, keys: Collection[str], since: float) -> KeyPress:
        while not (press := _first_press(self._display, keys, since)):
            pass
        return press


class Script:
    """A simulated observer's (response, rt, confidence, confidence_rt) for each trial.

    With a `pace`, a trial takes that many seconds. Without one, each answer takes its RT.
    """

    def __init__(
        self, display: Display, answers: Mapping[PlannedTrial, tuple[int, float, int, float]], pace: float | None
    ) -> None:
        self._display, self._answers, self._pace = display, answers, pace

    def proceed(self, since: float) -> None:
        if self._pace is None:
            self._wait(since + READING_TIME)

    def choose(self, trial: PlannedTrial, since: float) -> Answer:
        return self._answer(*self._answers[trial][:2], since)

    def rate(self, trial: PlannedTrial, since: float) -> Answer:
        return self._answer(*self._answers[trial][2:], since)

    def _answer(self, value: int, rt: float, since: float) -> Answer:
        if self._pace is None:
            self._wait(since + rt)
            return Answer(value, str(value), since + rt, rt)
        time.sleep(self._pace / 2)
        return Answer(value, str(value), clock(), rt)

    def _wait(self, until: float) -> None:
        while clock() < until:
            _first_press(self._display, (), until)
