"""The markers in an XDF file's streams, and whether their clocks are the signal's."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...trials import streams
from .channels import Channel, is_trigger
from .electrodes import is_named, named_channels
from .markers import gathered, holds_levels, marker_label, marker_table, take_turns, trigger_levels, trigger_steps
from .matching import own_markers
from .xdf_streams import CLOCK_SLACK, Stream

_SEARCH_TIME = 5  # seconds of a stream in which an unnamed trigger channel must hold its level
_MAX_ASTRAY = 2  # markers that may have wrong stamps without putting their clock in doubt


class Marked(NamedTuple):
    markers: pd.DataFrame  # as `markers.gathered` gives them, in seconds from the signal's first sample
    notes: list[str]
    clock_fault: str  # what shows that some are on another clock, and so are withheld


def own_marker_streams(found: list[Stream]) -> dict[str, list[Stream]]:
    """The marker streams of each session of howsure's that has a trial, by their source ID."""
    sessions: dict[str, list[Stream]] = {}
    for stream in found:
        if stream.name == streams.MARKERS and len(own_markers(next(_stream_markers(stream, "", 0)))):
            sessions.setdefault(stream.source_id, []).append(stream)
    return sessions


def session_markers(own: list[Stream], neural: list[Stream], source: str) -> Marked:
    """The markers of one session of howsure's. `source` is what messages call the recording."""
    return _marked(own, neural, [], None, source)


def other_markers(found: list[Stream], neural: list[Stream], wanted: str | None, source: str) -> Marked:
    """The markers of another task: in its streams, and in the signal's trigger channels. `wanted` is `--markers`."""
    marking = [stream for stream in found if _is_marking(stream, neural[0])]
    triggers = _trigger_markers(neural, wanted, search=not marking)
    return _marked(marking, neural, triggers, wanted, source)


def first_stamp(neural: list[Stream]) -> float:
    """The time of the signal's first sample, on the recorder's clock."""
    return min(stream.stamps[0] for stream in neural)


def _marked(
    marking: list[Stream], neural: list[Stream], triggers: list[pd.DataFrame], wanted: str | None, source: str
) -> Marked:
    tables = []
    notes = []
    faults = []
    for stream, name in _named(marking):
        fault = _clock_fault(stream, neural)
        if fault:
            faults.append(fault)
            notes.append(f"the streams' clocks differ, so some markers are not used: {fault}")
            if wanted and wanted.partition(":")[0].casefold() == name.casefold():
                return Marked(marker_table([], [], ""), notes, fault)
            continue
        tables += _stream_markers(stream, name, first_stamp(neural))
        if stream.n_bad_stamps and not stream.is_signal:
            notes.append(f"markers in {name} that are left out for a wrong time stamp: {stream.n_bad_stamps:,}")
    markers, repeats = gathered(tables + triggers, wanted, source)
    return Marked(markers, repeats + notes, faults[0] if faults else "")


def _is_marking(stream: Stream, neural: Stream) -> bool:
    """Whether a stream of another program may hold markers."""
    if stream.name.startswith("howsure-") or not len(stream.stamps):
        return False
    is_neural = (stream.name, stream.type) == (neural.name, neural.type)
    return not stream.is_signal or (is_trigger(Channel("", stream.type)) and not is_neural)


def _clock_fault(markers: Stream, neural: list[Stream]) -> str:
    """What shows that a marker stream is not stamped by the neural stream's clock, or nothing if it is."""
    first = first_stamp(neural)
    last = max(stream.stamps.max() for stream in neural)
    apart = max(markers.stamps.min() - last, first - markers.stamps.max())
    n_outside = np.count_nonzero((markers.stamps < first) | (markers.stamps > last))
    signal = neural[0]
    signal_keeps_time = signal.n_astray == 0
    markers_keep_time = markers.n_astray is not None and markers.n_astray <= _MAX_ASTRAY
    if apart > 0 and not (signal_keeps_time and markers_keep_time):
        detail = f"the markers of {markers.name} lie {apart:,.0f} s from the nearest sample of {signal.name}"
    elif markers_keep_time and signal.n_astray and abs(signal.shift) > CLOCK_SLACK:
        detail = f"the stamps of {signal.name} are about {abs(signal.shift):,.0f} s off the clock of {markers.name}"
    elif signal_keeps_time and markers.n_astray and not markers_keep_time and n_outside > _MAX_ASTRAY:
        detail = f"{markers.n_astray:,} markers of {markers.name} are stamped outside the time of their recording"
    else:
        return ""
    return detail


def _named(marking: list[Stream]) -> Iterator[tuple[Stream, str]]:
    """Each stream with a name of its own. The second stream called `marks` is `marks-2`."""
    uses: Counter[str] = Counter()
    for stream in marking:
        uses[stream.name] += 1
        yield stream, stream.name if uses[stream.name] == 1 else f"{stream.name}-{uses[stream.name]}"


def _stream_markers(stream: Stream, name: str, start: float) -> Iterator[pd.DataFrame]:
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


def _trigger_markers(neural: list[Stream], wanted: str | None, search: bool) -> list[pd.DataFrame]:
    """The markers in the neural stream's trigger channels. With `search`, unnamed ones are found by their signals."""
    channels = named_channels(neural[0].descriptions)
    triggers = np.array([is_trigger(channel) for channel in channels])
    triggers |= is_named([channel.name for channel in channels], [wanted or ""])
    if search and not triggers.any():
        triggers = holds_levels(neural[0].values[: round(_SEARCH_TIME * neural[0].rate)].T)
    start = first_stamp(neural)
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
