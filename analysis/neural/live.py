"""Decoding a neural stream as the trials come in."""

import queue
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from ...core.advice import option
from ...core.errors import InputError
from ...core.labels import listed
from ...trials import FACE_HOUSE, Session
from ...trials.lsl import pylsl
from ...trials.receiver import CONNECT_TIME, GONE, SILENCE_TIME, Offer
from ..verdicts import Verdict
from .continuous import NO_SAMPLES
from .features import NOT_BRAIN, Recording
from .filters import Filtered
from .inlet import MarkerInlet, NeuralInlet, find_stream
from .markers import stimuli_of
from .matching import name_missing
from .panel import Curves, Panel
from .settings import MAX_TRIALS, DecodeSettings

ALERT_TIME = 2.0  # seconds without samples, after which the stream is looked for again
REPEAT_TIME = 0.04  # seconds, within which a stimulus's marker again is the same event
PULL_EVERY = 0.02  # seconds
CHECK_EVERY = 0.25  # seconds, for the alerts and for streams that have come back
_ROLES = {"trial", "stimulus", "response", "confidence", "rt", "difficulty"}


@dataclass
class _SessionClock:
    """The link to the clock of one run of the task."""

    offer: Offer
    inlet: pylsl.StreamInlet
    offset: float = np.nan  # seconds to add to the task's stamps, to put them on this machine's clock


class LiveDecoder:
    """Takes in a neural stream in one thread and decodes it in another, while it is used as a context manager.

    Args:
        name: The stream's name or source ID.
        settings: How trials are filtered and decoded.
        post: Is given each new panel, from either thread.
        markers: For another task than howsure's, the stream or the trigger channel that marks its stimuli. With None,
            the trials come from `follow`.

    Attributes:
        participant: Whose signal it is. Until a session says so, this is the stream's name.
        simulated: Whether the session's observer is simulated.
        lost: Whether the stream has gone.
    """

    def __init__(self, name: str, settings: DecodeSettings, post: Callable[[Panel], None], markers: str | None) -> None:
        self._name = name
        self._settings = settings.changed(markers=markers)
        self._post = post
        self._markers = markers
        self._events = settings.events or FACE_HOUSE
        self._last_marked = {1: -np.inf, 2: -np.inf}  # the stamp of each stimulus's last marker
        self._clock_error = 0.0  # seconds between the clocks of the signal and of the markers
        self._inlet: NeuralInlet | None = None
        self._marker_inlet: MarkerInlet | None = None
        self._clock: _SessionClock | None = None
        # A trial is announced, then waits for its samples, and is done once it has been cut or given up.
        self._announced: queue.SimpleQueue[dict[str, Any]] = queue.SimpleQueue()
        self._waiting: list[dict[str, Any]] = []
        self._done: list[tuple[dict[str, Any], Filtered | str]] = []
        self._known: set[int] = set()
        self._panel = Panel(name)
        self._posting = threading.Lock()
        self._closing = threading.Event()
        self._grown = threading.Event()
        self._threads = [threading.Thread(target=target, daemon=True) for target in (self._collect, self._decode)]
        self.participant = name
        self.simulated = False
        self.lost = False

    def connect(self, wait: float) -> None:
        """Find the stream and its markers, or raise an `InputError` after `wait` seconds."""
        deadline = time.monotonic() + wait
        while not self._connect():
            if time.monotonic() > deadline:
                missing = self._markers if self._inlet else self._name
                raise InputError(
                    f"No LSL stream named {missing} appeared in {wait:g} s. Check the name and the rig file's scope, "
                    f"or allow longer with {option('wait')}."
                )

    def __enter__(self) -> Self:
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._grown.set()
        for thread in self._threads:
            thread.join()
        self._marker_inlet = None
        self._clock = None
        if self._inlet:
            self._inlet.close()

    def follow(self, session: Session, offer: Offer) -> None:
        """Announce the session's new trials. Each record has its stimulus marker's stamp.

        The marker stream itself is left alone, so that a monitor cannot pass for a recorder.
        """
        if session.header.settings.facts.choices != FACE_HOUSE:
            raise InputError(
                f"{option('eeg')} is for the face/house task, and this session is of another. Leave it out."
            )
        self.participant = session.header.participant
        self.simulated = session.header.observer is not None
        if self._clock is None or self._clock.offer is not offer:
            self._clock = _SessionClock(offer, pylsl.StreamInlet(offer.trials, recover=False))
        with suppress(*GONE):
            self._clock.offset = self._clock.inlet.time_correction(CONNECT_TIME)
        for trial in session.trials:
            if trial.phase == "main" and trial.record not in self._known:
                self._known.add(trial.record)
                # An earlier run's clock may be another.
                onset = trial.stimulus_onset + self._clock.offset if trial.record >= offer.first_record else np.nan
                self._announced.put(trial.model_dump(include=_ROLES) | {"time": onset})

    def recording(self) -> Recording | None:
        """Return the trials so far, or None if none of them has a signal."""
        done = sorted(self._done.copy(), key=lambda entry: entry[0]["trial"])  # the other thread may be adding to it
        outcomes = [outcome for _, outcome in done]
        filtered = [outcome for outcome in outcomes if not isinstance(outcome, str)]
        if not self._inlet or not filtered:
            return None
        rows = pd.DataFrame([row for row, _ in done]).drop(columns="time")
        reasons = pd.Series({row: why for row, why in enumerate(outcomes) if isinstance(why, str)}, dtype=str)
        return Recording(
            participant=self.participant,
            trials=rows.drop(reasons.index),
            filtered=filtered,
            times=self._inlet.filter.times,
            electrodes=self._inlet.electrodes,
            labels=self._events,
            simulated=self.simulated or self._inlet.simulated,
            notes=name_missing(rows, reasons),
            inputs=[{"stream": self._name}],
            left_out=self._inlet.left_out,
        )

    @property
    def clock_fault(self) -> str:
        """A sentence if the last trial's marker was stamped by another clock than the signal, and otherwise nothing."""
        if not self._clock_error:
            return ""
        return (
            f"The streams' clocks differ: the markers lie {self._clock_error:,.0f} s from the samples of {self._name}. "
            "No option can align them. Have each program stamp its samples with LSL's clock."
        )

    def finish(self) -> None:
        """Wait for the samples of the last trials, if they are coming, and let go of the stream."""
        deadline = time.monotonic() + self._settings.window[1] + 2 * ALERT_TIME
        while (self._waiting or not self._announced.empty()) and time.monotonic() < deadline:
            time.sleep(PULL_EVERY)
        self.__exit__()
        self._refresh()
        self._update(alerts=())

    def show_final(self, verdict: Verdict) -> None:
        """Replace the running verdict on the panel with the one of the whole analysis."""
        self._update(curves=replace(self._panel.curves, verdict=verdict, final=True))

    def _connect(self) -> bool:
        """Look once for whichever stream is missing, and return whether both are there."""
        with suppress(*GONE):
            info = self._new_stream()
            if info:
                self._take_up(NeuralInlet(info, self._settings))
            marker_info = find_stream(self._markers or "") if self._lacks_markers else None
            if marker_info:
                self._marker_inlet = MarkerInlet(marker_info, self._events)
        return self._inlet is not None and not (self.lost or self._lacks_markers)

    def _take_up(self, inlet: NeuralInlet) -> None:
        if self._inlet:
            same_rate = inlet.filter.rate == self._inlet.filter.rate
            same_channels = inlet.electrodes["electrode"].equals(self._inlet.electrodes["electrode"])
            if not (same_rate and same_channels):
                raise InputError(f"{self._name} came back with other channels or another rate. Start again.")
        self._inlet = inlet
        self.lost = False

    def _new_stream(self) -> pylsl.StreamInfo | None:
        """One to take up. A sender can vanish and leave its connection open, so silence starts a search too."""
        if self._inlet is None or self.lost:
            return find_stream(self._name)
        silence = time.monotonic() - self._inlet.heard
        if silence < ALERT_TIME:
            return None
        info = find_stream(self._name)
        self.lost = info is None and silence > SILENCE_TIME
        return info if info and info.uid() != self._inlet.uid else None

    @property
    def _lacks_markers(self) -> bool:
        return bool(self._markers and self._inlet and self._inlet.trigger is None and not self._marker_inlet)

    def _collect(self) -> None:
        """Take in samples and trials until the end, and keep the alerts up to date."""
        checked = 0.0
        while not self._closing.wait(PULL_EVERY) and self._inlet:
            inlet = self._inlet
            self._pull(inlet)
            silent = self.lost or time.monotonic() > inlet.heard + ALERT_TIME
            self._cut_trials(inlet, silent)
            if time.monotonic() > checked + CHECK_EVERY:
                checked = time.monotonic()
                try:
                    self._update(alerts=self._alerts(inlet, silent))
                    self._connect()
                except InputError as error:
                    self._update(alerts=(str(error),))
                    return

    def _cut_trials(self, inlet: NeuralInlet, silent: bool) -> None:
        """Cut each trial whose samples have come, or will never come."""
        while not self._announced.empty():
            row = self._announced.get()
            self._waiting.append(row)
            if not silent and not np.isnan(row["time"]):
                self._clock_error = inlet.clock_error(row["time"])
        for row in self._waiting[:]:
            untimed = np.isnan(row["time"])
            if silent or untimed or inlet.has_reached(row["time"]):
                if len(self._done) < MAX_TRIALS:
                    self._done.append((row, NO_SAMPLES if untimed else inlet.trial_at(row["time"])))
                self._waiting.remove(row)
                self._grown.set()

    def _alerts(self, inlet: NeuralInlet, silent: bool) -> tuple[str, ...]:
        if silent or self._lacks_markers:
            lost = self._name if silent else self._markers
            return (f"The stream {lost} is lost. Check its program and cables; it is taken up again if it returns.",)
        if self._clock_error:
            # Without the figure, which changes with each trial and would repeat the alert.
            return ("The streams' clocks differ. Have each program stamp its samples with LSL's clock.",)
        # A trigger channel rests between its pulses, and has no electrode to check.
        left_out = self._panel.curves.left_out
        sensors = {name for reason, names in left_out.items() if reason.startswith(NOT_BRAIN) for name in names}
        flat = [name for name in inlet.flat_channels() if name not in sensors]
        return (f"Flat channels: {listed(flat)}. Check their electrodes and leads.",) if flat else ()

    def _pull(self, inlet: NeuralInlet) -> None:
        """Take in the new samples, and announce a trial for each new marker of a stimulus."""
        markers = []
        try:
            markers.extend(() if self.lost else inlet.pull())
        except GONE:
            self.lost = True
        try:
            markers.extend(self._marker_inlet.pull() if self._marker_inlet else ())
        except GONE:
            self._marker_inlet = None
        for stamp, label in markers:
            stimulus = int(stimuli_of(pd.Series([label]), self._events)[0])
            if stimulus and abs(stamp - self._last_marked[stimulus]) > REPEAT_TIME:
                self._last_marked[stimulus] = stamp
                self._known.add(len(self._known))
                self._announced.put({"trial": len(self._known), "stimulus": stimulus, "time": stamp})

    def _decode(self) -> None:
        while self._grown.wait() and not self._closing.is_set():
            self._grown.clear()
            self._refresh()

    def _refresh(self) -> None:
        n_missed = sum(isinstance(outcome, str) for _, outcome in self._done.copy())
        recording = self.recording()
        curves = Curves.of(recording, self._settings) if recording else Curves()
        self._update(curves=curves, n_missed=n_missed)

    def _update(self, **changes: Any) -> None:
        """Change these fields of the panel and post it, unless nothing is new."""
        with self._posting:
            if "curves" in changes or changes["alerts"] != self._panel.alerts:
                self._panel = replace(self._panel, **changes)
                self._post(self._panel)
