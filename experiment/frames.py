"""Pacing by the clock. Counting frames goes wrong when one is dropped, or when there is no vsync."""

import statistics
import time
from collections.abc import Callable
from itertools import pairwise

N_PROBES = 30
SHORTEST_FRAME = 1 / 1000


class Frames:
    """`flip` shows the current scene again, and returns when it appeared."""

    def __init__(
        self, flip: Callable[[], float], nominal_hz: float, sleep: Callable[[float], None] = time.sleep
    ) -> None:
        self._flip, self._nominal = flip, 1 / nominal_hz
        self.period = self._interval(lambda: None)
        # A believable rate proves nothing. Only with vsync does work between flips leave the rate as it was.
        slowed = self._interval(lambda: sleep(self.period / 3))
        self.vsync = self.period > SHORTEST_FRAME and abs(slowed / self.period - 1) < 0.05
        self.dropped = 0
        self._last = flip()

    def _interval(self, between: Callable[[], None]) -> float:
        flips = [between() or self._flip() for _ in range(N_PROBES + 1)]
        return statistics.median(later - earlier for earlier, later in pairwise(flips))

    def flip(self) -> float:
        earlier, self._last = self._last, self._flip()
        refresh = self.period if self.vsync else self._nominal
        self.dropped += max(0, round((self._last - earlier) / refresh) - 1)
        return self._last

    def hold(self, until: float) -> None:
        """Return when the next flip will be the nearest to `until`."""
        while self._last + 1.5 * self.period < until:
            self.flip()
