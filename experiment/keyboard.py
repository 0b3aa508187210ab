"""Which key press answers a prompt: never one that came early, is still held, or doubles the last answer."""

import math
import time
from collections import deque
from collections.abc import Collection

from ..trials.lsl import clock
from ..trials.sections import PAUSE_KEY, STOP_KEY
from .display import Display, KeyPress

POLL_TIME = 0.001


class Interrupted(Exception):
    """Somebody pressed the key that pauses or the one that stops."""

    def __init__(self, key: str) -> None:
        self.key = key


class FocusLost(Exception):
    """Another program is in front, so no key can reach the task."""


def plain(key: str) -> str:
    """A number pad key as its twin in the digit row."""
    return key.removeprefix("num_")


class Keyboard:
    def __init__(self, display: Display, double_press: float) -> None:
        self._display, self._double_press = display, double_press
        self._pending: deque[KeyPress] = deque()
        self._last = KeyPress("", -math.inf)

    def poll(self, keys: Collection[str] = (), since: float = 0) -> KeyPress | None:
        """The first of these keys to have gone down after `since`, if one has. Raises Interrupted."""
        self._pending.extend(self._display.presses())
        while self._pending:
            press = self._pending.popleft()
            key = plain(press.name)
            # A key that bounces comes twice, and a finger that slips takes the next key along.
            guard = self._double_press if key == plain(self._last.name) else self._double_press / 3
            if press.time <= self._last.time + max(guard, POLL_TIME):
                continue
            if key in keys:
                if press.time >= since:
                    self._last = press
                    return press
            elif key in (PAUSE_KEY, STOP_KEY):
                self._last = press
                raise Interrupted(key)
        return None

    def wait_until(self, deadline: float, keys: Collection[str] = (), since: float = 0) -> KeyPress | None:
        while not (press := self.poll(keys, since)) and clock() < deadline:
            time.sleep(POLL_TIME)
        return press

    def wait(self, keys: Collection[str], since: float) -> KeyPress:
        """The first of these keys to go down after `since`. Raises Interrupted, or FocusLost."""
        while True:
            press = self.poll(keys, since)
            if press:
                return press
            if not self._display.has_focus():
                raise FocusLost
            time.sleep(POLL_TIME)
