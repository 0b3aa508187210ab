"""The last minutes of a neural LSL stream, and the markers of any other task."""

import time
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np

from ...trials import InputError, lsl
from ...trials.lsl import pylsl
from ...trials.receiver import CONNECT_TIME, SEARCH_TIME
from .continuous import cut
from .electrodes import electrode_table
from .features import FLAT
from .filters import Filter, Filtered
from .settings import DecodeSettings

HISTORY = 120.0  # seconds of signal that are kept, as a trial is known only once it is answered
LEAST_WALL_TIME = 30.0  # for which they are kept, when a simulation runs ahead of real time
BUFFER_VALUES = 50_000_000  # in liblsl
FLAT_TIME = 2.0


class _Chunk(NamedTuple):
    samples: np.ndarray
    stamps: np.ndarray
    arrived: float


def find_stream(name: str) -> pylsl.StreamInfo | None:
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
    seconds = int(min(3600, BUFFER_VALUES / (info.channel_count() * (info.nominal_srate() or 100))))
    inlet = pylsl.StreamInlet(info, max(seconds, 10), recover=False, processing_flags=pylsl.proc_clocksync)
    described = ElementTree.fromstring(inlet.info(CONNECT_TIME).as_xml())
    inlet.open_stream(CONNECT_TIME)
    inlet.time_correction(CONNECT_TIME)
    channels = [
        {e.tag.lower(): e.text or "" for e in channel.iter()} for channel in described.iterfind("desc/channels/channel")
    ]
    return inlet, described, channels if len(channels) == info.channel_count() else [{}] * info.channel_count()


class NeuralInlet:
    def __init__(self, info: pylsl.StreamInfo, settings: DecodeSettings, trigger: str | None) -> None:
        """If a channel is named `trigger`, its steps are markers."""
        if info.channel_format() == pylsl.cf_string or not info.nominal_srate():
            raise InputError(f"{info.name()} is not a stream of regular samples. Give --eeg the amplifier's.")
        self.filter = Filter(info.nominal_srate(), settings)
        self._inlet, described, channels = _open(info)
        self.trigger = next((n for n, channel in enumerate(channels) if trigger == channel.get("label", "")), None)
        kinds = [channel | {"type": "trigger"} if n == self.trigger else channel for n, channel in enumerate(channels)]
        self.electrodes = electrode_table(kinds, f"The stream {info.name()}")
        self.simulated, self.heard = described.findtext("desc/simulated") == "true", time.monotonic()
        self.uid = info.uid()
        self._chunks: deque[_Chunk] = deque()
        self._level = 0.0
        self._buffer = np.empty(
            (max(int(info.nominal_srate()), 1), info.channel_count()), np.dtype(self._inlet.value_type)
        )

    @property
    def latest(self) -> float:
        return float(self._chunks[-1].stamps[-1]) if self._chunks else -np.inf

    def pull(self) -> Iterator[tuple[float, str]]:
        """Take in what has arrived, and yield the trigger channel's markers."""
        while n := len(stamps := self._inlet.pull_chunk(0.0, len(self._buffer), self._buffer)[1]):
            samples, stamps, self.heard = self._buffer[:n], np.array(stamps), time.monotonic()
            ascending = np.maximum.accumulate(stamps).clip(self.latest)
            self._chunks.append(_Chunk(samples[:, self.electrodes.index], ascending, self.heard))
            if self.trigger is not None:
                levels = samples[:, self.trigger]
                steps, self._level = np.flatnonzero(np.diff(levels, prepend=self._level) * levels), levels[-1]
                yield from ((float(stamps[at]), f"{levels[at]:g}") for at in steps)
            first = self._chunks[0]
            while first.stamps[-1] < self.latest - HISTORY and first.arrived < self.heard - LEAST_WALL_TIME:
                self._chunks.popleft()
                first = self._chunks[0]

    def close(self) -> None:
        self._inlet.close_stream()

    def _between(self, start: float, end: float) -> list[_Chunk]:
        return [chunk for chunk in self._chunks if chunk.stamps[-1] >= start and chunk.stamps[0] <= end]

    def has_reached(self, onset: float) -> bool:
        return self.latest >= onset + self.filter.after / self.filter.rate + 0.1

    def trial_at(self, onset: float) -> Filtered | str:
        near = self._between(
            onset - self.filter.before / self.filter.rate - 1, onset + self.filter.after / self.filter.rate + 1
        )
        samples = np.concatenate([chunk.samples for chunk in near] or [np.empty((0, 0))])
        return cut(samples, np.concatenate([chunk.stamps for chunk in near] or [np.empty(0)]), onset, self.filter)

    def flat_channels(self) -> list[str]:
        if (
            not (recent := self._between(self.latest - FLAT_TIME, self.latest))
            or recent[0].stamps[0] > self.latest - FLAT_TIME
        ):
            return []
        spans = np.nan_to_num(np.ptp(np.concatenate([chunk.samples for chunk in recent]).astype(float), axis=0))
        return list(self.electrodes["electrode"][spans <= FLAT * np.median(spans)])


class MarkerInlet:
    """Text or numbers in one channel, or a channel for each kind of marker, as mne-lsl's player sends them."""

    def __init__(self, info: pylsl.StreamInfo) -> None:
        self._inlet, _, channels = _open(info)
        self._kinds = [channel.get("label", "") for channel in channels]

    def pull(self) -> Iterator[tuple[float, str]]:
        while (pulled := self._inlet.pull_sample(0.0))[0] is not None:
            sample, stamp = list(pulled[0] or ()), float(pulled[1] or 0)
            if isinstance(sample[0], str) or len(sample) == 1:
                yield stamp, sample[0] if isinstance(sample[0], str) else f"{sample[0]:g}"
            else:
                yield from ((stamp, kind) for kind, value in zip(self._kinds, sample, strict=True) if value)
