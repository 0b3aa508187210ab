"""Frames and keys against a simulated monitor and keyboard."""

import math
import random
from itertools import count

import pytest
from hypothesis import given
from hypothesis import strategies as st

from howsure.experiment import NoWindow
from howsure.experiment.display import KeyPress
from howsure.experiment.frames import Frames
from howsure.experiment.keyboard import Interrupted, Keyboard


class Monitor:
    """Drawing takes 2.9 ms, which without vsync makes a believable 345 Hz."""

    def __init__(self, hz):
        self.hz, self.now = hz, 0.0

    def sleep(self, seconds):
        self.now += seconds

    def flip(self):
        self.sleep(0.0029)
        self.now = math.ceil(self.now * self.hz) / self.hz if self.hz else self.now
        return self.now


@pytest.mark.parametrize("hz", [60, 120, 144, None])
@given(seconds=st.floats(0.02, 1))
def test_a_duration_is_the_nearest_that_the_monitor_can_give(hz, seconds):
    monitor = Monitor(hz)
    frames = Frames(monitor.flip, 60, monitor.sleep)
    frames.hold((onset := frames.flip()) + seconds)
    assert abs(frames.flip() - onset - seconds) <= (1 / hz if hz else 0.0029) / 2 + 1e-9
    assert (frames.vsync, frames.dropped) == (hz is not None, 0)


@pytest.mark.parametrize(("hz", "lost"), [(60, 2), (120, 4), (144, 5), (None, 1)])
def test_a_stall_is_counted_and_does_not_lengthen_the_stimulus(hz, lost):
    monitor = Monitor(hz)
    frames = Frames(monitor.flip, 60, monitor.sleep)
    onset = frames.flip()
    monitor.sleep(0.035)
    frames.hold(onset + 0.25)
    assert (frames.flip() - onset, frames.dropped) == (pytest.approx(0.25, abs=0.002), lost)


@pytest.mark.parametrize("spread", [0, 0.1, 0.3, 1])
def test_a_busy_machine_that_calms_down_is_not_taken_for_vsync(spread):
    def has_vsync(seed):
        monitor, rng, flips = Monitor(None), random.Random(seed), count()

        def flip():
            monitor.sleep((0.009 if next(flips) <= 30 else 0.006) * rng.lognormvariate(0, spread))
            return monitor.now

        return Frames(flip, 60, monitor.sleep).vsync

    assert not any(map(has_vsync, range(200)))


def keyboard(*presses):
    display, batches = NoWindow(), iter([[KeyPress(*press) for press in presses]])
    display.presses = lambda: next(batches, [])
    return Keyboard(display, double_press=0.3)


@pytest.mark.parametrize(
    "stray",
    [("3", 1.0), ("3", 1.02), ("3", 1.25), ("num_3", 1.25), ("4", 1.05)],
    ids=["held", "bounce", "twice", "pad", "slip"],
)
def test_a_stray_key_after_an_answer_does_not_give_the_next(stray):
    keys = keyboard(("1", 0.4), ("3", 1.0), stray, ("3", 1.5))
    assert [keys.poll("1234", since) for since in (0.5, 1.01, 1.51)] == [("3", 1.0), ("3", 1.5), None]


def test_a_doubled_escape_does_not_confirm_itself():
    keys = keyboard(("escape", 1.0), ("escape", 1.1), ("escape", 1.0))
    with pytest.raises(Interrupted):
        keys.poll("1234", 0)
    assert keys.poll(["escape"], 1.01) is None
