"""Reading XDF: the neural stream, and the markers of howsure or of any other task."""

import itertools
import logging
import re
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

import numpy as np
import pandas as pd

from ...core.advice import Doubt, Remedy
from ...core.errors import InputError
from ...trials import streams
from ...trials.xdf import sessions_in
from .channels import Channel, is_trigger
from .continuous import NO_SAMPLES, cut
from .electrodes import is_named, named_channels, read_montage
from .filters import Filter, Filtered
from .markers import gathered, holds_levels, marker_label, marker_table, take_turns, trigger_levels, trigger_steps
from .settings import DecodeSettings
from .sources import Source
from .stamps import CLOCK_RESET, mended_stamps, on_recorders_clock, stray_markers

RATE_TIME = 5  # a stream's rate is measured over these seconds
RATE_TOLERANCE = 0.01  # and its stated rate is trusted within this share
CLOCK_SLACK = 15.0  # seconds between a stream's stamps and the recorder's readings of its clock, which come every 5 s
_MAX_ASTRAY = 2  # markers that may have wrong stamps without putting their clock in doubt
SET_BACK = "the neural stream's clock was set back before them"


@dataclass
class _Stream:
    """One stream of the file, with mended stamps on the recorder's clock."""

    name: str
    type: str
    source_id: str
    rate: float  # as stated; 0 if irregular
    values: np.ndarray  # [sample, channel], of numbers or of text
    stamps: np.ndarray
    about: dict[str, str]  # the fields of its description
    descriptions: list[dict[str, str]]  # each channel's
    closed: bool  # whether the recorder finished it
    n_bad_stamps: int
    # The recorder reads the sender's LSL clock all the while. Stamps of another clock stray from those readings.
    n_astray: int | None  # stamps that lie outside the readings; None if there are too few readings to tell
    shift: float  # seconds by which both ends of the stream are later than the readings; 0 if the ends disagree

    @property
    def is_signal(self) -> bool:
        return self.rate > 0 and self.values.dtype != object


class _Stretch(NamedTuple):
    """Samples of the neural stream whose stamps ascend."""

    samples: np.ndarray
    stamps: np.ndarray
    set_back: bool  # whether its clock went back over the stretch before it


def xdf_sources(path: Path, settings: DecodeSettings) -> Iterator[Source]:
    """A source for each session of howsure's in the file, or one with the markers of all other streams."""
    loaded = _load(path)
    found = [_stream(entry) for entry in loaded]
    neural = _neural_streams(found, settings.stream, path)
    montage = read_montage(neural[0].descriptions, str(path), settings)
    filter = Filter(_true_rate(neural[0]), settings)
    start = min(stream.stamps[0] for stream in neural)
    stretches = [stretch for stream in neural for stretch in _stretches(stream, start)]
    trial_at = partial(_trial_at, stretches, filter, montage.electrodes.index.to_numpy())
    notes = _stream_notes(neural, filter.rate, path)
    simulated = neural[0].about.get("simulated") == "true"

    def source(marking: list[_Stream], triggers: bool) -> Source:
        """With the markers of those streams, and perhaps of the neural stream's own trigger channels."""
        faults = [_clock_fault(stream, neural) for stream in marking]
        sound = [stream for stream, fault in zip(marking, faults, strict=True) if not fault]
        tables = [table for stream, name in _named(sound) for table in _stream_markers(stream, name, start)]
        if triggers:
            tables += _trigger_markers(neural, settings.markers, start, search=not marking)
        clock_fault = next((fault for fault in faults if fault), "")
        wanted = settings.markers if triggers and not (clock_fault and not tables) else None
        markers, marker_notes = gathered(tables, wanted, str(path))
        marker_notes += [
            f"the streams' clocks differ, so some markers are not used: {fault}" for fault in faults if fault
        ]
        for stream in marking:
            if stream.n_bad_stamps and not stream.is_signal:
                marker_notes.append(f"{stream.n_bad_stamps:,} markers in {stream.name} are lost to wrong time stamps")
        all_notes = notes + marker_notes
        return Source(filter, montage, markers, trial_at, simulated, all_notes, clock_fault=clock_fault)

    sessions = {recorded.session.header.session: recorded.session for recorded in sessions_in(loaded, path)}
    ours = [stream for stream in found if stream.name == streams.MARKERS and len(stream.stamps)]
    for source_id in dict.fromkeys(stream.source_id for stream in ours):
        own = [stream for stream in ours if stream.source_id == source_id]
        session = source(own, triggers=False)
        session.simulated = simulated or own[0].about.get("simulated") == "true"
        session.participant = own[0].about.get("participant")
        session.session = sessions.get(source_id.removesuffix("-markers"))
        yield session
    if not ours:
        yield source([stream for stream in found if _is_marking(stream, neural[0])], triggers=True)


def _load(path: Path) -> list[dict[str, Any]]:
    import pyxdf

    logging.getLogger("pyxdf").setLevel(logging.CRITICAL)
    try:
        with warnings.catch_warnings(action="ignore"), path.open("rb") as file:
            # pyxdf would fit its line through stale clock offsets too, so `on_recorders_clock` does that.
            return pyxdf.load_xdf(file, synchronize_clocks=False, dejitter_timestamps=False)[0]
    except MemoryError:
        raise
    except Exception as error:  # pyxdf has no error of its own for a damaged file
        raise InputError(f"Cannot read {path} as XDF ({error}). Check that it was copied whole.") from None


def _stream(entry: dict[str, Any]) -> _Stream:
    info = entry["info"]
    header = {field: (info.get(field) or [None])[0] or "" for field in ("name", "type", "source_id")}
    n_channels = int(info["channel_count"][0])
    rate = float(info["nominal_srate"][0])
    values = entry["time_series"]
    if info["channel_format"] == ["string"]:
        values = np.array(values, object).reshape(-1, n_channels)

    stamps = entry["time_stamps"]
    if rate > 0 and values.dtype != object and np.isfinite(stamps).any():
        mended = mended_stamps(stamps, rate)
        n_bad = np.count_nonzero(mended != stamps)
        stamps = mended
    else:
        stray = stray_markers(stamps)
        n_bad = np.count_nonzero(stray)
        values = values[~stray]
        stamps = stamps[~stray]

    clock_times = entry["clock_times"]
    n_astray = None
    shift = 0.0
    if len(stamps) and len(clock_times) > 1:
        astray = (stamps < min(clock_times) - CLOCK_SLACK) | (stamps > max(clock_times) + CLOCK_SLACK)
        n_astray = int(astray.sum())
        if abs((stamps[-1] - stamps[0]) - (clock_times[-1] - clock_times[0])) < CLOCK_SLACK:
            shift = float(stamps[0] - clock_times[0])
    described = _children(_children(info.get("desc", []), "channels"), "channel")
    return _Stream(
        **header,
        rate=rate,
        values=values,
        stamps=on_recorders_clock(stamps, clock_times, entry["clock_values"]),
        about=dict(_leaves((info.get("desc") or [None])[0])),
        descriptions=[dict(_leaves(each)) for each in described] if len(described) == n_channels else [{}] * n_channels,
        closed="footer" in entry,
        n_bad_stamps=int(n_bad),
        n_astray=n_astray,
        shift=shift,
    )


def _children(parents: list[Any], name: str) -> list[Any]:
    return [child for parent in parents if isinstance(parent, Mapping) for child in parent.get(name, [])]


def _leaves(element: Any) -> Iterator[tuple[str, str]]:
    """The name and text of each innermost element, in the nested lists that pyxdf makes of XML."""
    if not isinstance(element, Mapping):
        return
    for name, children in element.items():
        if isinstance(children[0], Mapping):
            yield from _leaves(children[0])
        else:
            yield name.lower(), children[0]


def _neural_streams(found: list[_Stream], wanted: str | None, path: Path) -> list[_Stream]:
    """The streams of one amplifier, which leaves several if it was restarted. `wanted` is a name or a source ID."""
    signals = [stream for stream in found if stream.is_signal and len(stream.stamps)]
    typed = [stream for stream in signals if re.search("(?i)eeg|ecog", stream.type)]
    chosen = typed
    if wanted:
        named = [stream for stream in signals if wanted in (stream.name, stream.source_id)]
        chosen = [stream for stream in named if re.search("(?i)eeg|ecog", stream.type)] or named
    shapes = {(stream.name, stream.values.shape[1], stream.rate) for stream in chosen}
    if len(shapes) != 1 or any(_are_two_amplifiers(*pair) for pair in itertools.combinations(chosen, 2)):
        kind = f"streams named {wanted!r}" if wanted else "EEG or ECoG streams"
        _refuse_streams(f"{path} has {'several' if chosen else 'no'} {kind} with samples.", found, chosen or signals)
    return chosen


def _are_two_amplifiers(first: _Stream, second: _Stream) -> bool:
    """Whether two streams of one name run at once with different signals, unlike a stream that was recorded twice."""
    start = max(first.stamps[0], second.stamps[0])
    end = min(first.stamps[-1], second.stamps[-1])
    if end - start < CLOCK_SLACK or first.source_id == second.source_id:
        return False
    middle = first.values[np.searchsorted(first.stamps, (start + end) / 2)]
    nearby = second.values[abs(second.stamps - (start + end) / 2) < 1]
    return not np.isclose(nearby, middle, rtol=0, atol=0, equal_nan=True).all(axis=1).any()


def _refuse_streams(cause: str, found: list[_Stream], candidates: list[_Stream]) -> NoReturn:
    held = [f"{stream.name!r} ({stream.type}, {len(stream.stamps):,} samples)" for stream in found]
    cause += f" It holds: {', '.join(held[:12]) or 'nothing'}."
    uses = Counter(stream.name for stream in candidates)
    remedies = {}
    for stream in sorted(candidates, key=lambda stream: -stream.values.size):
        name = stream.name if uses[stream.name] == 1 else stream.source_id or stream.name
        case = f"To decode {stream.name!r}, with {stream.values.shape[1]:,} channels at {stream.rate:g} Hz"
        remedies.setdefault(name, Remedy(case, stream=name))
    if not remedies:
        raise InputError(f"{cause} No option mends this, as the signal was not recorded.")
    raise Doubt(cause, *list(remedies.values())[:6])


def _true_rate(stream: _Stream) -> float:
    """The stated samples a second, unless the stamps contradict it."""
    lag = round(RATE_TIME * stream.rate) + 1
    if len(stream.stamps) <= 4 * lag:
        return stream.rate
    measured = lag / np.median(stream.stamps[lag:] - stream.stamps[:-lag]).clip(1e-9)
    return stream.rate if abs(measured / stream.rate - 1) < RATE_TOLERANCE else float(measured)


def _stream_notes(neural: list[_Stream], rate: float, path: Path) -> list[str]:
    notes = []
    if not all(stream.closed for stream in neural):
        notes.append(f"{path.name} was cut short, and is read as far as it goes")
    if rate != neural[0].rate:
        notes.append(f"the stream claims {neural[0].rate:g} samples a second, but its time stamps give {rate:.4g}")
    n_mended = sum(stream.n_bad_stamps for stream in neural)
    if n_mended:
        notes.append(f"{n_mended:,} wrong time stamps of {neural[0].name} were mended from those around them")
    return notes


def _stretches(stream: _Stream, start: float) -> Iterator[_Stretch]:
    """Part a stream wherever its stamps go back. The parts' stamps count from `start`."""
    bounds = [0, *np.flatnonzero(np.diff(stream.stamps) < -CLOCK_RESET) + 1, len(stream.stamps)]
    earliest = np.inf
    for first, stop in itertools.pairwise(bounds):
        stamps = np.maximum.accumulate(stream.stamps[first:stop]) - start
        # Stamps that return from a stray into the future are sound. Those that go on from before it are not.
        implied_start = stamps[0] - first / stream.rate
        set_back = first > 0 and implied_start < earliest - CLOCK_RESET and stamps[-1] > stream.stamps[0] - start
        if not set_back:
            earliest = min(earliest, implied_start)
        yield _Stretch(stream.values[first:stop], stamps, bool(set_back))


def _trial_at(stretches: Sequence[_Stretch], filter: Filter, picks: np.ndarray, time: float) -> Filtered | str:
    reason = NO_SAMPLES
    # Later stretches first: an earlier one may have strayed into their time.
    for stretch in reversed(stretches):
        if stretch.set_back:
            if stretch.stamps[0] <= time <= stretch.stamps[-1]:
                return SET_BACK
            continue
        outcome = cut(stretch.samples, stretch.stamps, time, filter, picks)
        if isinstance(outcome, Filtered):
            return outcome
        if outcome != NO_SAMPLES:
            reason = outcome
    return reason


def _is_marking(stream: _Stream, neural: _Stream) -> bool:
    """Whether a stream of another program may hold markers."""
    if stream.name.startswith("howsure-") or not len(stream.stamps):
        return False
    is_neural = (stream.name, stream.type) == (neural.name, neural.type)
    return not stream.is_signal or (is_trigger(Channel("", stream.type)) and not is_neural)


def _clock_fault(markers: _Stream, neural: list[_Stream]) -> str:
    """What shows that a marker stream is not stamped by the neural stream's clock, or nothing if it is."""
    first = min(stream.stamps[0] for stream in neural)
    last = max(stream.stamps.max() for stream in neural)
    apart = max(markers.stamps.min() - last, first - markers.stamps.max())
    signal = neural[0]
    signal_keeps_time = signal.n_astray == 0
    markers_keep_time = markers.n_astray is not None and markers.n_astray <= _MAX_ASTRAY
    if apart > 0 and not (signal_keeps_time and markers_keep_time):
        detail = f"the markers of {markers.name} lie {apart:,.0f} s from the nearest sample of {signal.name}"
    elif markers_keep_time and signal.n_astray and abs(signal.shift) > CLOCK_SLACK:
        detail = f"the stamps of {signal.name} are about {abs(signal.shift):,.0f} s off the clock of {markers.name}"
    elif signal_keeps_time and markers.n_astray and not markers_keep_time:
        detail = f"{markers.n_astray:,} markers of {markers.name} are stamped outside the time of their recording"
    else:
        return ""
    return detail


def _named(marking: list[_Stream]) -> Iterator[tuple[_Stream, str]]:
    """Each stream with a name of its own. The second stream called `marks` is `marks-2`."""
    uses: Counter[str] = Counter()
    for stream in marking:
        uses[stream.name] += 1
        yield stream, stream.name if uses[stream.name] == 1 else f"{stream.name}-{uses[stream.name]}"


def _stream_markers(stream: _Stream, name: str, start: float) -> Iterator[pd.DataFrame]:
    """The markers in each channel of a marker stream. Of several channels, the second is called `NAME:2`."""
    times = stream.stamps - start
    n_channels = stream.values.shape[1]
    origins = [name] if n_channels == 1 else [f"{name}:{place + 1}" for place in range(n_channels)]
    if stream.is_signal:
        for origin, samples in zip(origins, stream.values.T, strict=True):
            yield _steps_as_markers(samples, times, origin)
        return
    kinds = [entry.get("label") or "" for entry in stream.descriptions]
    if n_channels > 1 and all(kinds) and _has_a_channel_for_each_kind(stream.values):
        samples, channels = np.nonzero(stream.values)
        yield marker_table(times[samples], np.array(kinds)[channels], name)
        return
    columns = [pd.Series([marker_label(value) for value in column], dtype=str) for column in stream.values.T]
    # A channel that names each event's phase tells the 1 of a stimulus from the 1 of a response.
    phases = next((column for column in columns if take_turns(column)), None) if n_channels > 1 else None
    for origin, labels in zip(origins, columns, strict=True):
        if phases is not None and labels is not phases:
            labels = phases + "/" + labels
        yield marker_table(times, labels, origin)


def _has_a_channel_for_each_kind(values: np.ndarray) -> bool:
    """Whether each marker is a number in the channel of its kind, as mne-lsl's player sends them."""
    if values.dtype == object:
        return False
    used = values != 0
    return bool(used.any(axis=0).sum() > 1 and np.mean(used.sum(axis=1) == 1) > 0.9)


def _trigger_markers(neural: list[_Stream], wanted: str | None, start: float, search: bool) -> list[pd.DataFrame]:
    """The markers in the neural stream's trigger channels. With `search`, unnamed ones are found by their signals."""
    channels = named_channels(neural[0].descriptions)
    triggers = np.array([is_trigger(channel) for channel in channels])
    triggers |= is_named([channel.name for channel in channels], [wanted or ""])
    if search and not triggers.any():
        triggers = holds_levels(neural[0].values[: round(RATE_TIME * neural[0].rate)].T)
    tables = []
    for place in np.flatnonzero(triggers):
        name = channels[place].name
        parts = [_steps_as_markers(stream.values[:, place], stream.stamps - start, name) for stream in neural]
        tables.append(pd.concat(parts).sort_values("time", kind="stable", ignore_index=True))
    return tables


def _steps_as_markers(samples: np.ndarray, times: np.ndarray, origin: str) -> pd.DataFrame:
    levels = trigger_levels(samples)
    steps = trigger_steps(levels) if holds_levels(levels[None])[0] else np.empty(0, int)
    return marker_table(times[steps], map(marker_label, levels[steps]), origin)
