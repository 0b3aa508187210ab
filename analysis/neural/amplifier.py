"""A simulated patient's ECoG, streamed over LSL during a simulated session."""

import threading
import time
from collections.abc import Callable
from typing import Self

import numpy as np

from ...trials import PlannedTrial, lsl, streams
from ...trials.lsl import pylsl
from .cortex import Cortex
from .electrodes import AXES
from .simulation import Patient

LISTENER_TIME = 3.0  # for a monitor or a recorder to connect, and at the end to take the last samples
TAIL = 2.0  # seconds of signal after the session
BUFFER = 3600  # seconds, as a session without a window runs far ahead of real time


def _stream_info(cortex: Cortex, session: str) -> pylsl.StreamInfo:
    """The stream's description, with each electrode's name, lobe and place. It says that the signal is simulated."""
    info = pylsl.StreamInfo(
        streams.SIMULATED_EEG, "ECoG", len(cortex.electrodes), cortex.rate, pylsl.cf_float32, f"{session}-ecog"
    )
    info.desc().append_child_value("simulated", "true")
    channels = info.desc().append_child("channels")
    for electrode in cortex.electrodes.to_dict("records"):
        channel = channels.append_child("channel")
        channel.append_child_value("label", electrode["electrode"])
        channel.append_child_value("lobe", electrode["lobe"])
        location = channel.append_child("location")
        for axis in AXES:
            location.append_child_value(axis.upper(), str(electrode[axis]))
    return info


class Amplifier:
    """Streams a patient's signal for as long as it is used as a context manager.

    Args:
        patient: Whose evidence the signal shows.
        session: The session's ID, which becomes part of the stream's.
        now: Reads the session's clock, in seconds.
        lag: The seconds by which the stream trails that clock. Each stimulus must reach `show` within this time.
    """

    def __init__(self, patient: Patient, session: str, now: Callable[[], float], lag: float) -> None:
        self._patient = patient
        self._now = now
        self._lag = lag
        self._cortex = Cortex(seed=patient.seed)
        self._closing = threading.Event()
        self._lock = threading.Lock()
        info = _stream_info(self._cortex, session)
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
        """Add the response to a trial's stimulus, whose `onset` is in seconds on the session's clock."""
        answer = self._patient.at(trial)
        with self._lock:
            self._cortex.see(onset - self._start, answer["face"], answer["house"])
        self._push(self._now() - self._lag)  # a session without a window must not leave the signal behind

    def _run(self) -> None:
        while not self._closing.wait(0.05):
            self._push(self._now() - self._lag)

    def _push(self, until: float) -> None:
        """Send the samples up to that time on the session's clock."""
        with self._lock:
            n_due = int((until - self._start) * self._cortex.rate) - self._cortex.n_samples
            if n_due > 0:
                samples = np.ascontiguousarray(self._cortex.next(n_due).T)
                last_stamp = self._start + (self._cortex.n_samples - 1) / self._cortex.rate
                self._outlet.push_chunk(samples, last_stamp)
