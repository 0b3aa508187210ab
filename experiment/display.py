"""What the runner needs of a display, and the one that shows nothing."""

from enum import Enum, auto
from typing import Any, NamedTuple, Protocol

import numpy as np

from ..trials.lsl import clock


class Picture(Enum):
    FIXATION = auto()
    STIMULUS = auto()


class KeyPress(NamedTuple):
    name: str
    time: float


class Display(Protocol):
    """A screen with its keyboard. All times are on the LSL clock."""

    def describe(self) -> dict[str, Any] | None:
        """None where there is no screen, and so nobody at the keys."""

    def load(self, pixels: np.ndarray) -> None:
        """Prepare the next stimulus."""

    def show(self, scene: Picture | str) -> float:
        """Show a picture or a text, and return the time of the flip."""
        ...

    def hold(self, until: float) -> None:
        """Keep the scene, and return when the next flip will be the nearest to `until`."""

    def dropped_frames(self) -> int | None:
        """Since the fixation cross appeared."""

    def has_focus(self) -> bool:
        """Whether keys reach the task now. They do not while another program is in front."""
        ...

    def lost_focus(self) -> bool:
        """Whether there was a moment without the focus since the stimulus appeared."""
        ...

    def presses(self) -> list[KeyPress]:
        """Keys that went down since the last call, oldest first. A key may come again, with the same time."""
        ...


class NoWindow:
    """For simulated sessions: every scene passes at once."""

    def describe(self) -> None:
        return None

    def load(self, pixels: np.ndarray) -> None:
        pass

    def show(self, scene: Picture | str) -> float:
        return clock()

    def hold(self, until: float) -> None:
        pass

    def dropped_frames(self) -> None:
        return None

    def has_focus(self) -> bool:
        return True

    def lost_focus(self) -> bool:
        return False

    def presses(self) -> list[KeyPress]:
        return []


class FastForward(NoWindow):
    """Every scene passes at once, but the clock jumps ahead, so a simulated signal has room between trials."""

    def __init__(self) -> None:
        self._skipped = 0.0

    def now(self) -> float:
        return clock() + self._skipped

    def show(self, scene: Picture | str) -> float:
        return self.now()

    def hold(self, until: float) -> None:
        self._skipped += max(until - self.now(), 0)
