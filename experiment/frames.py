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
    """Measures a screen's refresh, and then flips it and counts the frames that are dropped.

    Args:
        flip: Shows the current scene again, and returns the time at which it appeared, in seconds.
        nominal_hz: The refresh rate in the rig file. Without vsync, dropped frames are judged by it.
        sleep: Waits for some seconds.

    Attributes:
        period: The measured seconds from one flip to the next.
        vsync: Whether flips wait for the monitor.
        dropped: The number of frames missed since this was last set to 0.
    """

    def __init__(
        self, flip: Callable[[], float], nominal_hz: float, sleep: Callable[[float], None] = time.sleep
    ) -> None:
        self._flip = flip
        self._sleep = sleep
        self._nominal_period = 1 / nominal_hz
        self.period = statistics.median(self._intervals([0] * N_PROBES))
        steady = self._is_steady()
        self.vsync = self.period > SHORTEST_FRAME and steady
        self.dropped = 0
        self._last = flip()

    def _is_steady(self) -> bool:
        """A believable rate proves nothing. Only with vsync does work between flips leave a frame as long as it was."""
        # The delays are interleaved, so that a change in the machine's load cannot make up for them.
        delays = [share * self.period for share in DELAYS] * (N_PROBES // 2)
        errors = [abs(interval / self.period - 1) for interval in self._intervals(delays)]
        errors_by_delay = [errors[first :: len(DELAYS)] for first in range(len(DELAYS))]
        return all(statistics.median(own) < JITTER for own in errors_by_delay)

    def _intervals(self, delays: list[float]) -> list[float]:
        """The seconds between flips, with each of these delays before one."""
        flips = []
        for delay in [0, *delays]:
            self._sleep(delay)
            flips.append(self._flip())
        return [later - earlier for earlier, later in pairwise(flips)]

    def flip(self) -> float:
        """Show the scene again, and return when it appeared."""
        earlier = self._last
        self._last = self._flip()
        refresh = self.period if self.vsync else self._nominal_period
        n_frames = round((self._last - earlier) / refresh)
        self.dropped += max(0, n_frames - 1)
        return self._last

    def hold(self, until: float) -> None:
        """Return when the next flip will be the nearest to `until`."""
        while self._last + 1.5 * self.period < until:
            self.flip()
