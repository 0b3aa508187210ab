"""The last minutes of a neural LSL stream, and the markers of any other task."""

import time
from collections import deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np
import pandas as pd

from ...core.advice import option
from ...core.errors import InputError
from ...trials import lsl
from ...trials.lsl import pylsl
from ...trials.receiver import CONNECT_TIME, SEARCH_TIME
from .continuous import cut
from .electrodes import is_named, named_channels, read_montage
from .features import FLAT
from .filters import Filter, Filtered
from .markers import marker_label, stimuli_of, trigger_levels, trigger_steps
from .settings import DecodeSettings
from .stamps import StampMender

HISTORY = 120.0  # seconds of signal that are kept, as a trial is known only once it is answered
LEAST_WALL_TIME = 30.0  # for which they are kept, when a simulation runs ahead of real time
BUFFER_VALUES = 50_000_000  # in liblsl
FLAT_TIME = 2.0
MAX_CLOCK_ERROR = 30.0  # seconds; samples and markers that come together are never stamped this far apart


class _Chunk(NamedTuple):
    samples: np.ndarray
    stamps: np.ndarray
    arrived: float


def find_stream(name: str) -> pylsl.StreamInfo | None:
    """Return the LSL stream with this name or source ID, or None if one short search does not find it."""
    lsl.configure()
    found = [info for info in pylsl.resolve_streams(SEARCH_TIME) if name in (info.name(), info.source_id())]
    if len(found) > 1:
        sources = ", ".join(f"{info.source_id()!r} on {info.hostname()}" for info in found)
        raise InputError(
            f"Several streams are named {name}: {sources}. Give the source ID of one in place of the name."
        )
    return found[0] if found else None


def _open(info: pylsl.StreamInfo) -> tuple[pylsl.StreamInlet, ElementTree.Element, list[dict[str, str]]]:
    """An inlet whose stamps are on this machine's clock, its description, and its channels'."""
    values_per_second = info.channel_count() * (info.nominal_srate() or 100)
    buffer_seconds = int(np.clip(BUFFER_VALUES / values_per_second, 10, 3600))
    inlet = pylsl.StreamInlet(info, buffer_seconds, recover=False, processing_flags=pylsl.proc_clocksync)
    described = ElementTree.fromstring(inlet.info(CONNECT_TIME).as_xml())
    inlet.open_stream(CONNECT_TIME)
    inlet.time_correction(CONNECT_TIME)
    channels = [
        {element.tag.lower(): element.text or "" for element in channel.iter()}
        for channel in described.iterfind("desc/channels/channel")
    ]
    if len(channels) != info.channel_count():  # then nothing says which channel each one describes
        channels = [{} for _ in range(info.channel_count())]
    return inlet, described, channels


class NeuralInlet:
    """Keeps the last minutes of a stream's brain channels.

    Args:
        info: The stream.
        settings: If `markers` names one of its channels, that channel's steps are markers.
    """

    def __init__(self, info: pylsl.StreamInfo, settings: DecodeSettings) -> None:
        rate = info.nominal_srate()
        if info.channel_format() == pylsl.cf_string or not rate:
            raise InputError(f"{info.name()} is not a stream of regular samples. Give {option('eeg')} the amplifier's.")
        self.filter = Filter(rate, settings)
        self._inlet, described, descriptions = _open(info)
        names = [channel.name for channel in named_channels(descriptions)]
        triggers = np.flatnonzero(is_named(names, [settings.markers or ""]))
        self.trigger = triggers[0] if len(triggers) else None
        self.electrodes, self.left_out = read_montage(descriptions, f"The stream {info.name()}", settings)
        self.simulated = described.findtext("desc/simulated") == "true"
        self.heard = time.monotonic()
        self.uid = info.uid()
        self._chunks: deque[_Chunk] = deque()
        self._level = 0.0
        self._buffer = np.empty((max(int(rate), 1), info.channel_count()), np.dtype(self._inlet.value_type))
        self._mender = StampMender(rate)
        self._held = self._buffer[:0]  # the samples whose stamps the mender still holds

    @property
    def latest(self) -> float:
        """The stamp of the newest sample, in seconds on this machine's LSL clock."""
        return float(self._chunks[-1].stamps[-1]) if self._chunks else -np.inf

    def pull(self) -> Iterator[tuple[float, str]]:
        """Take in what has arrived, and yield the stamp and the label of each marker in the trigger channel."""
        while True:
            _, new_stamps = self._inlet.pull_chunk(0.0, len(self._buffer), self._buffer)
            arrived = np.array(new_stamps)
            if not len(arrived):
                return
            self.heard = time.monotonic()
            stamps = self._mender.add(arrived)
            samples = np.concatenate([self._held, self._buffer[: len(arrived)]])
            self._held = samples[len(stamps) :]
            if len(stamps):
                yield from self._store(samples[: len(stamps)], stamps)

    def _store(self, samples: np.ndarray, stamps: np.ndarray) -> list[tuple[float, str]]:
        """Keep a chunk, forget those that are too old, and return the chunk's markers."""
        # Stamps that strayed into the future for long must not hold back all those after them.
        while self._chunks and self._chunks[-1].stamps[-1] > stamps[0] + HISTORY:
            self._chunks.pop()
        ascending = np.maximum.accumulate(stamps).clip(self.latest)
        self._chunks.append(_Chunk(samples[:, self.electrodes.index], ascending, self.heard))
        oldest = self._chunks[0]
        while oldest.stamps[-1] < self.latest - HISTORY and oldest.arrived < self.heard - LEAST_WALL_TIME:
            self._chunks.popleft()
            oldest = self._chunks[0]

        if self.trigger is None:
            return []
        levels = trigger_levels(samples[:, self.trigger])
        steps = trigger_steps(levels, self._level)
        self._level = levels[-1]
        return [(float(stamps[step]), marker_label(float(levels[step]))) for step in steps]

    def clock_error(self, marker: float) -> float:
        """The seconds by which the stream's clock differs from that of a recent marker, or 0 if it does not."""
        if self.simulated or not self._chunks:  # a simulation can run ahead of real time
            return 0
        now = pylsl.local_clock()
        # A marker from before the monitor started is merely old. So one of the two must be off LSL's clock.
        strays = abs(self.latest - now) > MAX_CLOCK_ERROR or marker > now + MAX_CLOCK_ERROR
        apart = abs(self.latest - marker)
        return apart if strays and apart > MAX_CLOCK_ERROR else 0

    def close(self) -> None:
        """Stop receiving. The samples that are kept can still be cut."""
        self._inlet.close_stream()

    def _between(self, start: float, end: float) -> list[_Chunk]:
        return [chunk for chunk in self._chunks if chunk.stamps[-1] >= start and chunk.stamps[0] <= end]

    def has_reached(self, onset: float) -> bool:
        """Return whether all the samples have come that a trial with this onset stamp needs."""
        return self.latest >= onset + self.filter.after / self.filter.rate + 0.1

    def trial_at(self, onset: float) -> Filtered | str:
        """Return the filtered trial with this onset stamp, or the reason why it cannot be cut."""
        start = onset - self.filter.before / self.filter.rate
        end = onset + self.filter.after / self.filter.rate
        chunks = self._between(start - 1, end + 1)
        if not chunks:
            return cut(np.empty((0, 0)), np.empty(0), onset, self.filter)
        samples = np.concatenate([chunk.samples for chunk in chunks])
        stamps = np.concatenate([chunk.stamps for chunk in chunks])
        return cut(samples, stamps, onset, self.filter)

    def flat_channels(self) -> list[str]:
        """Return the names of the channels that have hardly changed in the last `FLAT_TIME` seconds."""
        start = self.latest - FLAT_TIME
        chunks = self._between(start, self.latest)
        if not chunks or chunks[0].stamps[0] > start:  # the stream is too young to tell
            return []
        samples = np.concatenate([chunk.samples for chunk in chunks]).astype(float)
        spans = np.nan_to_num(np.ptp(samples, axis=0))
        return list(self.electrodes["electrode"][spans <= FLAT * np.median(spans)])


class MarkerInlet:
    """Text or numbers in any channel, or a channel for each kind of marker, as mne-lsl's player sends them.

    Args:
        info: The stream.
        events: The two stimuli's markers.
    """

    def __init__(self, info: pylsl.StreamInfo, events: Sequence[str]) -> None:
        self._inlet, _, descriptions = _open(info)
        self._kinds = [description.get("label", "") for description in descriptions]
        self._events = events
        numeric = info.channel_format() != pylsl.cf_string
        self._by_channel = numeric and len(self._kinds) > 1 and self._are_events(self._kinds).any()
        self._n_events = np.zeros(len(self._kinds), int)  # seen so far in each channel

    def pull(self) -> Iterator[tuple[float, str]]:
        """The stamp and the label of each new marker."""
        while True:
            sample, stamp = self._inlet.pull_sample(0.0)
            if sample is None or stamp is None:
                return
            if self._by_channel:
                yield from ((stamp, kind) for kind, value in zip(self._kinds, sample, strict=True) if value)
            else:
                yield stamp, self._label([marker_label(value) for value in sample])

    def _are_events(self, labels: Sequence[str]) -> np.ndarray:
        return stimuli_of(pd.Series(labels, dtype=str), self._events) > 0

    def _label(self, values: list[str]) -> str:
        """The value in the channel that has held the most events, as a trial's number equals a code only once."""
        self._n_events += self._are_events(values)
        if len(values) == 1 or self._n_events.max() <= 2:
            return "/".join(values)  # this names no stimulus if its parts disagree
        return values[self._n_events.argmax()]
