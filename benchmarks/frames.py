"""The runner in a real window: its work in each frame, its durations at each refresh rate, and its memory. For Linux.

Usage: python benchmarks/frames.py [digits|faces] [TRIALS]    (needs a display; a virtual one will do)

A virtual screen has no vsync, so each flip is made to wait for the next tick of a simulated monitor.
"""

import itertools
import math
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
from psychopy import visual

from howsure.experiment import Booking, Runner, Script, new_plan
from howsure.experiment.display import Picture
from howsure.experiment.window import Window
from howsure.trials import Journal, Trial, load_rig
from howsure.trials.lsl import clock
from howsure.trials.protocol import parse_protocol

FLIP = visual.Window.flip


class Probe(Window):
    """Times all that happens from one flip to the next, PsychoPy's draw calls included, while a trial is timed."""

    def __init__(self, *args: object, hz: float | None) -> None:
        self.work, self.timed, returned = [], False, 0.0

        def flip(window: visual.Window) -> None:
            nonlocal returned
            if self.timed and hz:
                self.work.append(clock() - returned)
            window.callOnFlip(wait)
            window._toCall.reverse()  # the tick comes before the time stamp
            FLIP(window)
            returned = clock()

        def wait() -> None:
            tick = math.ceil(clock() * hz) / hz if hz else 0
            while clock() < tick:
                time.sleep(0)

        visual.Window.flip = flip
        super().__init__(*args)

    def show(self, scene: Picture | str) -> float:
        flipped = super().show(scene)
        self.timed = isinstance(scene, Picture)
        return flipped


def session(task: str, n_trials: int, hz: float | None, **settings: dict) -> tuple[list[float], np.ndarray]:
    """The work of each frame, and for each trial its duration, dropped frames and the memory in use."""
    protocol = parse_protocol({"version": 2, "task": task, **settings}, "The benchmark")
    rows = np.full((n_trials, 3), np.nan)
    with tempfile.TemporaryDirectory() as data, Journal(Path(data, "p1", f"{task}.jsonl")) as journal:
        plan = new_plan(journal, protocol, Booking("p1"))
        with Probe(plan.task, load_rig(), hz=hz) as window, Runner(journal, plan) as runner:
            # Mostly right, and at once.
            responder = Script(lambda trial: (trial.stimulus if trial.trial % 4 else 1, 0.5, 1, 0.5), 0)
            trials = (record for record in runner.run(window, responder) if isinstance(record, Trial))
            for row, trial in zip(rows, itertools.islice(trials, n_trials), strict=True):
                row[:] = trial.duration, trial.dropped_frames, psutil.Process().memory_info().rss / 1e6
    return window.work, rows


def main(task: str = "faces", n_trials: int = 10_000) -> None:
    quick = {"feedback": 0.001, "blank": 0}
    for hz in (60, 120, 144, None):
        work, rows = session(task, 60, hz, timing=quick)
        low, median, high = 1000 * np.percentile(rows[:, 0], [0, 50, 100])
        dropped = int(rows[:, 1].sum())
        line = f"{hz or 'No vsync'}: 300 ms lasted {median:.1f} ({low:.1f} to {high:.1f}); {dropped} dropped"
        if hz:
            median, slow = 1000 * np.percentile(work, [50, 99])
            line += f" of {len(work):,} frames; work a frame: median {median:.2f} ms, 99% {slow:.2f} ms"
        print(line, flush=True)
    design = {"blocks": 100, "block_length": 100} if task == "faces" else {"showings": 11, "images_per_digit": 30}
    timing = quick | {"fixation": [0.001, 0.001], "stimulus": 0.001}
    _, rows = session(task, n_trials, None, timing=timing, design=design, thresholding={"enabled": False})
    marks = np.linspace(0, n_trials, 6).astype(int).clip(100)
    print("Memory in MB:", ", ".join(f"{rows[n - 1, 2]:.1f} at trial {n:,}" for n in marks))


if __name__ == "__main__":
    main(*sys.argv[1:2], *map(int, sys.argv[2:]))
