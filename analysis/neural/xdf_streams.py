"""The streams of an XDF file, with mended time stamps on one clock."""

import logging
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ...core.errors import InputError
from .stamps import mended_stamps, on_recorders_clock, stray_markers

CLOCK_SLACK = 15.0  # seconds between a stream's stamps and the recorder's readings of its clock, which come every 5 s


@dataclass
class Stream:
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
        """Whether it holds numbers at a regular rate, as an amplifier sends them."""
        return self.rate > 0 and self.values.dtype != object


def load_xdf(path: Path) -> list[dict[str, Any]]:
    """Every stream as pyxdf gives it, with its stamps as they were recorded."""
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


def stream_of(entry: dict[str, Any]) -> Stream:
    """Make a `Stream` of one of pyxdf's."""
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
    return Stream(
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
