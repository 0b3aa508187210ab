"""Decoding a neural stream as the trials come in."""

import queue
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from ...core.errors import InputError
from ...core.labels import listed
from ...trials import Session
from ...trials.dataset import CHOICES
from ...trials.lsl import pylsl
from ...trials.receiver import CONNECT_TIME, GONE, SILENCE_TIME, Offer
from ..report.figures.frame import as_svg
from ..report.templates import template
from ..verdicts import Verdict
from ..verdicts.neural_rule import neural_rule
from .continuous import NO_SAMPLES
from .decoding import Course, Design
from .features import NOT_BRAIN, Recording, extract, judged_electrodes, left_out_channels
from .figures import live_figure
from .filters import Filtered
from .inlet import MarkerInlet, NeuralInlet, find_stream
from .markers import stimuli_of
from .matching import name_missing
from .participant import core_tables
from .settings import MAX_TRIALS, DecodeSettings

ALERT_TIME = 2.0  # without samples, after which the stream is looked for again
REPEAT_TIME = 0.04  # seconds, within which a stimulus's marker again is the same event
STRIDE = 5  # on the way, every fifth time point is decoded
_ROLES = {"trial", "stimulus", "response", "confidence", "rt", "difficulty"}


def running_tables(recording: Recording, settings: DecodeSettings) -> tuple[dict[str, pd.DataFrame], int]:
    """The time courses at coarse steps and without permutations, and the number of trials behind them."""
    features, settings = extract(recording, settings), replace(settings, permutations=0)
    features = replace(features, values=features.values[::STRIDE], times=features.times[::STRIDE])
    if not (design := Design.of(features.trials, settings)).targets:
        return {}, len(features.trials)
    return dict(core_tables(features, design, Course.of(features.values, design, settings.cost))), len(features.trials)


def _interim_verdict(tables: dict[str, pd.DataFrame], participant: str) -> Verdict | None:
    if "rules" not in tables:
        return None
    return neural_rule(tables["rules"].assign(participant=participant), interim=True)


@dataclass(frozen=True)
class Curves:
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    n_trials: int = 0
    verdict: Verdict | None = None
    final: bool = False  # whether the verdict is the one that is written at the end
    left_out: dict[str, list[str]] = field(default_factory=dict)  # the channels that are not decoded, by reason

    @cached_property
    def svg(self) -> str:
        return as_svg(live_figure(self.tables)) if self.tables else ""


@dataclass(frozen=True, eq=False)
class Panel:
    """The live page's part for the neural stream."""

    name: str
    alerts: tuple[str, ...] = ()
    curves: Curves = field(default_factory=Curves)
    n_missed: int = 0

    @cached_property
    def html(self) -> str:
        return template("neural.html").render(panel=self)


class LiveDecoder:
    """As a context manager, takes in the stream in one thread and decodes in another, and posts each new panel.

    Trials come from `follow`, or from the `markers`: a channel of the stream, or another stream.
    """

    def __init__(self, name: str, settings: DecodeSettings, post: Callable[[Panel], None], markers: str | None) -> None:
        self._name = name
        self._settings = replace(settings, markers=markers)
        self._post = post
        self._markers = markers
        self._events = settings.events or CHOICES["faces"]
        self._last_marked = {1: -np.inf, 2: -np.inf}  # the stamp of each stimulus's last marker
        self._clock_error = 0.0  # seconds between the clocks of the signal and of the markers
        self._inlet: NeuralInlet | None = None
        self._marker_inlet: MarkerInlet | None = None
        self._clock: tuple[Offer, pylsl.StreamInlet, float] | None = None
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
        deadline = time.monotonic() + wait
        while not self._connect():
            if time.monotonic() > deadline:
                missing = self._markers if self._inlet else self._name
                raise InputError(
                    f"No LSL stream named {missing} appeared in {wait:g} s. Check the name and the rig file's scope, "
                    "or allow longer with --wait."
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
        self._marker_inlet = self._clock = None
        if self._inlet:
            self._inlet.close()

    def follow(self, session: Session, offer: Offer) -> None:
        """Announce the session's new trials. Each record has its stimulus marker's stamp.

        The marker stream itself is left alone, so that a monitor cannot pass for a recorder.
        """
        if session.header.settings.task != "faces":
            raise InputError("--eeg is for the face/house task, and this session is of digits. Leave it out.")
        self.participant, self.simulated = session.header.participant, session.header.observer is not None
        if self._clock is None or self._clock[0] is not offer:
            self._clock = offer, pylsl.StreamInlet(offer.trials, recover=False), np.nan
        with suppress(*GONE):
            self._clock = *self._clock[:2], self._clock[1].time_correction(CONNECT_TIME)
        for trial in session.trials:
            if trial.phase == "main" and trial.record not in self._known:
                self._known.add(trial.record)
                # An earlier run's clock may be another.
                onset = trial.stimulus_onset + self._clock[2] if trial.record >= offer.first_record else np.nan
                self._announced.put(trial.model_dump(include=_ROLES) | {"time": onset})

    def recording(self) -> Recording | None:
        """The trials so far."""
        done = sorted(self._done[:], key=lambda entry: entry[0]["trial"])
        if not self._inlet or not (filtered := [trial for _, trial in done if not isinstance(trial, str)]):
            return None
        rows = pd.DataFrame([row for row, _ in done]).drop(columns="time")
        reasons = pd.Series({n: why for n, (_, why) in enumerate(done) if isinstance(why, str)}, dtype=str)
        return Recording(
            self.participant,
            rows.drop(reasons.index),
            filtered,
            self._inlet.filter.times,
            self._inlet.electrodes,
            self._events,
            self.simulated or self._inlet.simulated,
            name_missing(rows, reasons),
            [{"stream": self._name}],
            self._inlet.left_out,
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
            time.sleep(0.02)
        self.__exit__()
        self._refresh()
        self._update(alerts=())

    def show_final(self, verdict: Verdict) -> None:
        """Replace the running verdict on the panel with the one of the whole analysis."""
        self._update(curves=replace(self._panel.curves, verdict=verdict, final=True))

    def _connect(self) -> bool:
        with suppress(*GONE):
            if info := self._new_stream():
                inlet = NeuralInlet(info, self._settings)
                if self._inlet and (
                    inlet.filter.rate != self._inlet.filter.rate
                    or not inlet.electrodes["electrode"].equals(self._inlet.electrodes["electrode"])
                ):
                    raise InputError(f"{self._name} came back with other channels or another rate. Start again.")
                self._inlet, self.lost = inlet, False
            if self._lacks_markers and (info := find_stream(self._markers or "")):
                self._marker_inlet = MarkerInlet(info, self._events)
        return self._inlet is not None and not (self.lost or self._lacks_markers)

    def _new_stream(self) -> pylsl.StreamInfo | None:
        """One to take up. A sender can vanish and leave its connection open, so silence starts a search too."""
        if self._inlet is None or self.lost:
            return find_stream(self._name)
        if (silence := time.monotonic() - self._inlet.heard) < ALERT_TIME:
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
        while not self._closing.wait(0.02) and self._inlet:
            inlet = self._inlet
            self._pull(inlet)
            silent = self.lost or time.monotonic() > inlet.heard + ALERT_TIME
            self._cut_trials(inlet, silent)
            if time.monotonic() > checked + 0.25:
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
            self._waiting.append(self._announced.get())
            if not silent and not np.isnan(self._waiting[-1]["time"]):
                self._clock_error = inlet.clock_error(self._waiting[-1]["time"])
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
        curves = Curves()
        n_missed = sum(isinstance(outcome, str) for _, outcome in self._done[:])
        recording = self.recording()
        if recording:
            curves = Curves(left_out=left_out_channels(judged_electrodes(recording, self._settings)))
            with suppress(InputError):  # such as every channel being flat, which has its alert
                tables, n_trials = running_tables(recording, self._settings)
                verdict = _interim_verdict(tables, recording.participant)
                curves = replace(curves, tables=tables, n_trials=n_trials, verdict=verdict)
        self._update(curves=curves, n_missed=n_missed)

    def _update(self, **changes: Any) -> None:
        with self._posting:
            if "curves" in changes or changes["alerts"] != self._panel.alerts:
                self._panel = replace(self._panel, **changes)
                self._post(self._panel)
