"""Reading XDF: which stream is the neural one, and where a trial lies in it."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple, NoReturn

import numpy as np

from ...core.advice import Doubt, Remedy
from ...core.errors import InputError
from ...trials.xdf import sessions_in
from .continuous import NO_SAMPLES, cut
from .electrodes import read_montage
from .filters import Filter, Filtered
from .settings import DecodeSettings
from .sources import Source
from .stamps import CLOCK_RESET
from .xdf_markers import first_stamp, other_markers, own_marker_streams, session_markers
from .xdf_streams import CLOCK_SLACK, Stream, load_xdf, stream_of

RATE_TIME = 5  # a stream's rate is measured over these seconds
RATE_TOLERANCE = 0.01  # and its stated rate is trusted within this share
MAX_RATE_ERROR = 20  # a measured rate that is off by this factor shows wrong stamps, not a wrong rate
SET_BACK = "the neural stream's clock was set back before them"


class _Stretch(NamedTuple):
    """Samples of the neural stream whose stamps ascend."""

    samples: np.ndarray
    stamps: np.ndarray
    set_back: bool  # whether its clock went back over the stretch before it


def xdf_sources(path: Path, settings: DecodeSettings) -> Iterator[Source]:
    """Open an XDF file.

    Args:
        path: The file.
        settings: Its `stream` and `markers` choose among the file's streams.

    Returns:
        A source for each session of howsure's in the file, or one with the markers of all other streams.
    """
    loaded = load_xdf(path)
    found = [stream_of(entry) for entry in loaded]
    neural = _neural_streams(found, settings.stream, path)
    montage = read_montage(neural[0].descriptions, str(path), settings)
    filter = Filter(_true_rate(neural[0], path), settings)
    start = first_stamp(neural)
    stretches = [stretch for stream in neural for stretch in _stretches(stream, start)]
    trial_at = partial(_trial_at, stretches, filter, montage.electrodes.index.to_numpy())
    notes = _stream_notes(neural, filter.rate, path)
    simulated = neural[0].about.get("simulated") == "true"
    source = partial(Source, filter, montage, trial_at=trial_at)

    ours = own_marker_streams(found)
    if not ours:
        marked = other_markers(found, neural, settings.markers, str(path))
        yield source(marked.markers, simulated=simulated, notes=notes + marked.notes, clock_fault=marked.clock_fault)
    sessions = {recorded.session.header.session: recorded.session for recorded in sessions_in(loaded, path)}
    for source_id, own in ours.items():
        marked = session_markers(own, neural, str(path))
        yield source(
            marked.markers,
            simulated=simulated or own[0].about.get("simulated") == "true",
            notes=notes + marked.notes,
            participant=own[0].about.get("participant"),
            session=sessions.get(source_id.removesuffix("-markers")),
            clock_fault=marked.clock_fault,
        )


def _neural_streams(found: list[Stream], wanted: str | None, path: Path) -> list[Stream]:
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


def _are_two_amplifiers(first: Stream, second: Stream) -> bool:
    """Whether two streams of one name run at once with different signals, unlike a stream that was recorded twice."""
    start = max(first.stamps[0], second.stamps[0])
    end = min(first.stamps[-1], second.stamps[-1])
    if end - start < CLOCK_SLACK or first.source_id == second.source_id:
        return False
    middle = first.values[np.searchsorted(first.stamps, (start + end) / 2)]
    nearby = second.values[abs(second.stamps - (start + end) / 2) < 1]
    return not np.isclose(nearby, middle, rtol=0, atol=0, equal_nan=True).all(axis=1).any()


def _refuse_streams(cause: str, found: list[Stream], candidates: list[Stream]) -> NoReturn:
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


def _true_rate(stream: Stream, path: Path) -> float:
    """The stated samples a second, unless the stamps contradict it."""
    lag = round(RATE_TIME * stream.rate) + 1
    if len(stream.stamps) <= 4 * lag:
        return stream.rate
    measured = lag / np.median(stream.stamps[lag:] - stream.stamps[:-lag]).clip(1e-9)
    if not 1 / MAX_RATE_ERROR < measured / stream.rate < MAX_RATE_ERROR:
        raise InputError(
            f"The time stamps of {stream.name} in {path} do not count seconds: it claims {stream.rate:g} samples a "
            f"second, and they advance by {stream.rate / measured:.3g} in that time. No option mends this. Have its "
            "program stamp its samples with LSL's clock."
        )
    return stream.rate if abs(measured / stream.rate - 1) < RATE_TOLERANCE else float(measured)


def _stream_notes(neural: list[Stream], rate: float, path: Path) -> list[str]:
    notes = []
    if not all(stream.closed for stream in neural):
        notes.append(f"{path.name} was cut short, and is read as far as it goes")
    if rate != neural[0].rate:
        notes.append(f"the stream claims {neural[0].rate:g} samples a second, but its time stamps give {rate:.4g}")
    n_mended = sum(stream.n_bad_stamps for stream in neural)
    if n_mended:
        notes.append(f"wrong time stamps of {neural[0].name}, mended from those around them: {n_mended:,}")
    return notes


def _stretches(stream: Stream, start: float) -> Iterator[_Stretch]:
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
