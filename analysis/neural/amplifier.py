"""A simulated patient's ECoG, streamed over LSL during a simulated session."""

import threading
import time
from collections.abc import Callable
from typing import Self

import numpy as np

from ...trials import PlannedTrial, lsl, streams
from ...trials.lsl import pylsl
from .electrodes import AXES
from .simulation import Cortex, Patient

LISTENER_TIME = 3.0  # for a monitor or a recorder to connect, and at the end to take the last samples
TAIL = 2.0  # seconds of signal after the session
BUFFER = 3600  # seconds, as a session without a window runs far ahead of real time


class Amplifier:
    """As a context manager, streams up to `lag` seconds before `now`. A stimulus must be known within that time."""

    def __init__(self, patient: Patient, session: str, now: Callable[[], float], lag: float) -> None:
        self._patient, self._now, self._lag = patient, now, lag
        self._cortex, self._closing, self._lock = Cortex(seed=patient.seed), threading.Event(), threading.Lock()
        electrodes = self._cortex.electrodes
        info = pylsl.StreamInfo(
            streams.SIMULATED_EEG, "ECoG", len(electrodes), self._cortex.rate, pylsl.cf_float32, f"{session}-ecog"
        )
        channels = info.desc().append_child_value("simulated", "true").append_child("channels")
        for row in electrodes.to_dict("records"):
            channel = channels.append_child("channel").append_child_value("label", row["electrode"])
            location = channel.append_child_value("lobe", row["lobe"]).append_child("location")
            for axis in AXES:
                location.append_child_value(axis.upper(), str(row[axis]))
        lsl.configure()
        self._outlet = pylsl.StreamOutlet(info, max_buffered=BUFFER)
        self._thread = threading.Thread(target=self._run, daemon=True)

    def __enter__(self) -> Self:
        self._outlet.wait_for_consumers(LISTENER_TIME)
        self._start = self._now() - TAIL
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._thread.join()
        self._push(self._now() + TAIL)
        deadline = time.monotonic() + LISTENER_TIME
        while self._outlet.have_consumers() and time.monotonic() < deadline:
            time.sleep(0.05)
        del self._outlet

    def show(self, trial: PlannedTrial, onset: float) -> None:
        answer = self._patient.at(trial)
        with self._lock:
            self._cortex.see(onset - self._start, answer["face"], answer["house"])
        self._push(self._now() - self._lag)  # a session without a window must not leave the signal behind

    def _run(self) -> None:
        while not self._closing.wait(0.05):
            self._push(self._now() - self._lag)

    def _push(self, until: float) -> None:
        with self._lock:
            cortex = self._cortex
            if (n := int((until - self._start) * cortex.rate) - cortex.n_samples) > 0:
                samples = np.ascontiguousarray(cortex.next(n).T)
                self._outlet.push_chunk(samples, self._start + (cortex.n_samples - 1) / cortex.rate)
