"""LSL time stamps: mending those that are wrong, and bringing a recording's streams onto one clock."""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import median_filter
from scipy.stats import siegelslopes

MAX_JITTER = 0.25  # seconds; a stamp that is farther from where its neighbours put it is wrong
MAX_BAD_RUN = 2.0  # seconds of wrong stamps in a row that can be mended
MAX_MARKER_DISORDER = 10.0  # seconds; a task may send a marker late with its true stamp, but not this late
CLOCK_RESET = 1.0  # seconds; a larger change between two clock offsets means that a clock was set anew
_MAX_FITTED = 500  # clock offsets, as the robust fit's cost grows with their square


def has_jump(stamps: np.ndarray, rate: float) -> bool:
    """Whether any stamp of a regular stream is far from the one before it, or is no number."""
    with np.errstate(invalid="ignore"):
        return not (abs(np.diff(stamps) - 1 / rate) <= MAX_JITTER).all()


def mended_stamps(stamps: np.ndarray, rate: float) -> np.ndarray:
    """Replace the stamps of a regular stream that disagree with those on both sides. Real gaps stay.

    Args:
        stamps: One for each sample, in seconds.
        rate: Samples a second.
    """
    known = np.isfinite(stamps)
    if not has_jump(stamps, rate) or not known.any():
        return stamps
    elapsed = np.arange(len(stamps)) / rate
    # Each stamp implies a time for the first sample. That time steps at a gap, and spikes at a wrong stamp.
    implied_start = np.interp(elapsed, elapsed[known], (stamps - elapsed)[known])
    reach = min(round(MAX_BAD_RUN * rate), len(stamps) // 2)
    usual_start = median_filter(implied_start, 2 * reach + 1, mode="mirror")
    # Wrong stamps beside a gap move the median's step, so a stamp may also agree with the median on either side.
    padded = np.pad(usual_start, reach // 2, "edge")
    sides = (padded[: len(stamps)], usual_start, padded[-len(stamps) :])
    agrees = np.any([abs(implied_start - side) <= MAX_JITTER for side in sides], axis=0)
    return np.where(known & agrees, stamps, usual_start + elapsed)


def stray_markers(stamps: np.ndarray) -> np.ndarray:
    """For each marker in the order of sending, whether its stamp is far out of that order, or is no number."""
    stray = ~np.isfinite(stamps)
    known = stamps[~stray]
    if len(known) >= 5:
        # Stamps in order are their own running median. Mirroring would move the ends, so they are repeated.
        usual = median_filter(known, 5, mode="nearest")
        usual[0] = min(known[0], np.median(known[1:4]))
        usual[-1] = max(known[-1], np.median(known[-4:-1]))
        # A stray stamp shifts its neighbours' medians by one place, which must not count against them.
        lowest = np.r_[-np.inf, np.minimum(usual[:-1], usual[1:])]
        highest = np.r_[np.maximum(usual[:-1], usual[1:]), np.inf]
        stray[~stray] = (known < lowest - MAX_MARKER_DISORDER) | (known > highest + MAX_MARKER_DISORDER)
    return stray


def on_recorders_clock(stamps: np.ndarray, measured_at: Sequence[float], offsets: Sequence[float]) -> np.ndarray:
    """Bring a stream's stamps onto the clock of the PC that recorded it.

    Args:
        stamps: On the sender's clock, in seconds and in the order of sending.
        measured_at: When the recorder measured each offset, on the sender's clock.
        offsets: What must be added to the sender's clock at those times, in seconds.
    """
    if not len(stamps):
        return stamps
    stretches = _stretches_between_resets(np.array(measured_at, float), np.array(offsets, float))
    corrected = stamps.copy()
    first = 0
    for place, (times, values) in enumerate(stretches):
        stop = len(stamps)
        if place + 1 < len(stretches):
            stop = first + _n_before_reset(stamps[first:], times[-1], stretches[place + 1][0][0])
        if stop > first:
            corrected[first:stop] += _fitted_offsets(stamps[first:stop], times, values)
        first = stop
    return corrected


def _stretches_between_resets(times: np.ndarray, offsets: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """The times and offsets of each stretch in which the sender's clock ran on. A lone wild offset is dropped."""
    known = np.isfinite(times + offsets)
    times = times[known]
    offsets = offsets[known]
    resets = np.flatnonzero(abs(np.diff(offsets)) > CLOCK_RESET) + 1
    runs = [run for run in np.split(np.arange(len(times)), resets) if len(run)]
    sound = [run for run in runs if len(run) > 1]
    if sound and len(sound) < len(runs):
        kept = np.concatenate(sound)
        return _stretches_between_resets(times[kept], offsets[kept])
    return [(times[run], offsets[run]) for run in runs]


def _n_before_reset(stamps: np.ndarray, last_before: float, first_after: float) -> int:
    """How many stamps precede a reset that lies between two measurements of the offset."""
    if first_after > last_before:
        later = stamps > (last_before + first_after) / 2
        return int(later.argmax()) if later.any() else len(stamps)
    # The clock went back, as when its PC restarts, and so do the stamps if there are some on both sides.
    went_back = np.flatnonzero(np.diff(stamps) < -CLOCK_RESET)
    if len(went_back):
        return int(went_back[0]) + 1
    return len(stamps) if len(stamps) and abs(stamps[-1] - last_before) < abs(stamps[0] - first_after) else 0


def _fitted_offsets(stamps: np.ndarray, times: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """The offset at each stamp, from a robust line through the fresh measurements."""
    # Once a stream has closed, LabRecorder goes on writing its last offset, which would flatten the line.
    repeated = np.r_[False, np.diff(offsets) == 0]
    fresh = ~repeated & (times <= stamps.max())
    fresh[0] = True
    stride = -(-fresh.sum() // _MAX_FITTED)
    times = times[fresh][::stride]
    offsets = offsets[fresh][::stride]
    if len(np.unique(times)) < 3:
        return np.full(len(stamps), np.median(offsets))
    slope, intercept = siegelslopes(offsets, times - times[0])
    return intercept + slope * (stamps - times[0])  # pyright: ignore[reportOperatorIssue]


class StampMender:
    """Mends a live stream's stamps as `mended_stamps` mends a file's.

    Only later stamps show whether a jump is a gap or a wrong stamp, so after one the newest samples are held back.
    """

    def __init__(self, rate: float) -> None:
        self._rate = rate
        self._reach = round(MAX_BAD_RUN * rate)
        self._passed = np.empty(0)  # the last stamps that were let through, as they came
        self._held = np.empty(0)

    def add(self, stamps: np.ndarray) -> np.ndarray:
        """Take in new stamps. Return the mended stamps of the oldest samples that were not yet let through."""
        together = np.concatenate([self._passed, self._held, stamps])
        first = len(self._passed)
        stop = len(together)
        if has_jump(together, self._rate) or stop <= self._reach:
            stop = max(stop - self._reach, first)
        self._passed = together[:stop][-self._reach :]
        self._held = together[stop:]
        return mended_stamps(together, self._rate)[first:stop]
