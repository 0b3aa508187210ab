"""Blackrock's files. MNE reads the signal in an NSx file, and this reads the markers in the NEV file beside it."""

import re
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import mne
import numpy as np
import pandas as pd

from ...core.errors import InputError
from .markers import marker_table

NSX_ENDING = r"(?i)\.ns[1-9x]"
CLOCK_RATE = 30_000  # ticks a second, in the files that MNE reads rightly

_NSX_HEADER = struct.Struct("<8sBxI272xII16xI")  # kind, version, header's size, ticks a sample and a second, channels
_NSX_CHANNEL = struct.Struct("<30x16s20x")  # its unit
_NEV_HEADER = struct.Struct("<8sBxxxIII")  # kind, version, header's size, a packet's size, ticks a second
_DIGITAL_PACKET = 0
_COMMENT_PACKET = 0xFFFF
_PARALLEL_INPUT = 1  # bits of a digital packet's reason
_SERIAL_INPUT = 128
_PACKETS_AT_ONCE = 100_000  # most are spikes, which can fill gigabytes


class _Layout(NamedTuple):
    version: int
    n_header_bytes: int
    ticks_per_sample: int
    ticks_per_second: int
    units: list[str]  # each channel's


def _layout(path: Path) -> _Layout:
    with path.open("rb") as file:
        header = file.read(_NSX_HEADER.size).ljust(_NSX_HEADER.size, b"\0")
        kind, version, n_bytes, period, resolution, n_channels = _NSX_HEADER.unpack(header)
        if kind not in (b"NEURALCD", b"BRSMPGRP") or not period or n_bytes > path.stat().st_size:
            raise InputError(
                f"{path} is not a whole NSx file of version 2.2 or later. No option mends this: check that it was "
                "copied whole, or convert it to EDF or FIF."
            )
        units = [unit for (unit,) in _NSX_CHANNEL.iter_unpack(file.read(_NSX_CHANNEL.size * n_channels))]
    return _Layout(version, n_bytes, period, resolution, [unit.partition(b"\0")[0].decode("latin-1") for unit in units])


def best_for_decoding(paths: list[Path]) -> Path:
    """Of one recording's NSx files at several rates: that with most electrodes, and of those the quickest to read."""

    def merit(path: Path) -> tuple[int, bool, int]:
        layout = _layout(path)
        fast_enough = layout.ticks_per_second / layout.ticks_per_sample >= 1000
        return layout.units.count("uV"), fast_enough, layout.ticks_per_sample  # analogue inputs are in mV

    return max(paths, key=merit)


def read_nsx(path: Path) -> Any:
    """MNE's raw data, once it is clear that MNE will put each sample at its time."""
    layout = _layout(path)
    if layout.ticks_per_second != CLOCK_RATE:
        raise InputError(
            f"{path} stamps each sample with a network clock (PTP), which MNE cannot read. No option mends this: "
            "convert it to EDF or FIF."
        )
    ended = 0
    for start, n_samples in _blocks(path, layout):
        if start < ended - layout.ticks_per_sample:
            raise InputError(
                f"The clock of {path} was restarted {ended / CLOCK_RATE:,.1f} s into it, so its times are ambiguous. "
                "No option mends this: save the part after the restart as a file of its own."
            )
        ended = start + n_samples * layout.ticks_per_sample
    return mne.io.read_raw_nsx(path)


def _blocks(path: Path, layout: _Layout) -> Iterator[tuple[int, int]]:
    """The first tick and the number of samples of each block. A pause starts a new one."""
    header = struct.Struct("<xQI" if layout.version >= 3 else "<xII")
    with path.open("rb") as file:
        file.seek(layout.n_header_bytes)
        while True:
            content = file.read(header.size)
            if len(content) < header.size:
                return
            start, n_samples = header.unpack(content)
            yield start, n_samples
            file.seek(2 * n_samples * len(layout.units), 1)


def events_file(path: Path) -> Path | None:
    """The NEV file beside an NSx file, if there is one."""
    if not re.fullmatch(NSX_ENDING, path.suffix):
        return None
    return next((file for file in map(path.with_suffix, (".nev", ".NEV")) if file.exists()), None)


def nev_markers(path: Path, first_time: float) -> list[pd.DataFrame]:
    """The markers of the `digital` input, the `serial` input and the `comments`.

    Args:
        path: A NEV file.
        first_time: When the signal's first sample was taken, in seconds on the amplifier's clock.
    """
    found: dict[str, list[tuple[float, str]]] = {"digital": [], "serial": [], "comments": []}
    for time, kind, content in _packets(path):
        if kind == _COMMENT_PACKET:
            text = content[6:].decode("utf-16-le" if content[0] == 1 else "latin-1", errors="replace")
            found["comments"].append((time, text.partition("\0")[0]))
            continue
        value = int.from_bytes(content[2:4], "little")
        if value and content[0] & (_PARALLEL_INPUT | _SERIAL_INPUT):
            found["serial" if content[0] & _SERIAL_INPUT else "digital"].append((time, str(value)))
    return [
        marker_table([time - first_time for time, _ in own], [label for _, label in own], origin)
        for origin, own in found.items()
    ]


def _packets(path: Path) -> Iterator[tuple[float, int, bytes]]:
    """The time in seconds, the kind and the content of each packet that holds a marker."""
    with path.open("rb") as file:
        header = file.read(_NEV_HEADER.size).ljust(_NEV_HEADER.size, b"\0")
        kind, version, n_header_bytes, n_packet_bytes, resolution = _NEV_HEADER.unpack(header)
        tick_bytes = 8 if version >= 3 else 4
        if kind not in (b"NEURALEV", b"BREVENTS") or not resolution or not tick_bytes + 6 <= n_packet_bytes <= 256:
            raise InputError(f"{path} is not a NEV file. Check that it was copied whole, or move it out of the folder.")
        content_bytes = n_packet_bytes - tick_bytes - 2
        layout = np.dtype([("tick", f"<u{tick_bytes}"), ("kind", "<u2"), ("content", f"V{content_bytes}")])
        file.seek(n_header_bytes)
        while True:
            content = file.read(_PACKETS_AT_ONCE * n_packet_bytes)
            packets = np.frombuffer(content, layout, len(content) // n_packet_bytes)
            if not len(packets):
                return
            for packet in packets[np.isin(packets["kind"], (_DIGITAL_PACKET, _COMMENT_PACKET))]:
                yield int(packet["tick"]) / resolution, int(packet["kind"]), packet["content"].tobytes()
