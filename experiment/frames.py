"""Pacing by the clock. Counting frames goes wrong when one is dropped, or when there is no vsync."""

import statistics
import time
from collections.abc import Callable
from itertools import pairwise

N_PROBES = 30
DELAYS = (0, 1 / 6, 1 / 3)  # in frames
JITTER = 0.05
SHORTEST_FRAME = 1 / 1000


class Frames:
    """`flip` shows the current scene again, and returns when it appeared."""

    def __init__(
        self, flip: Callable[[], float], nominal_hz: float, sleep: Callable[[float], None] = time.sleep
    ) -> None:
        self._flip, self._nominal = flip, 1 / nominal_hz
        self.period = statistics.median(self._intervals([0] * N_PROBES, sleep))
        # A believable rate proves nothing. Only with vsync does work between flips leave each frame as long as it was.
        # The delays are interleaved, so that a change in the machine's load cannot make up for them.
        probes = self._intervals([share * self.period for share in DELAYS] * (N_PROBES // 2), sleep)
        misses = [abs(interval / self.period - 1) for interval in probes]
        steady = all(statistics.median(misses[n :: len(DELAYS)]) < JITTER for n in range(len(DELAYS)))
        self.vsync = self.period > SHORTEST_FRAME and steady
        self.dropped = 0
        self._last = flip()

    def _intervals(self, delays: list[float], sleep: Callable[[float], None]) -> list[float]:
        flips = [sleep(delay) or self._flip() for delay in [0, *delays]]
        return [later - earlier for earlier, later in pairwise(flips)]

    def flip(self) -> float:
        earlier, self._last = self._last, self._flip()
        refresh = self.period if self.vsync else self._nominal
        self.dropped += max(0, round((self._last - earlier) / refresh) - 1)
        return self._last

    def hold(self, until: float) -> None:
        """Return when the next flip will be the nearest to `until`."""
        while self._last + 1.5 * self.period < until:
            self.flip()
