"""What MNE does not read of an EDF or BDF file: its channels' descriptions, and its pauses.

A file is a header and a row of data records of equal length. In EDF+ and BDF+, each record's annotations begin with its
real time. MNE joins the records end to end, so after a pause its samples no longer agree with the annotations.
"""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...core.errors import InputError
from .timeline import Annotation, Timeline

MIN_PAUSE = 0.005  # seconds; a record's time can be off by less through rounding

# The fields that the header has for each signal, with their widths in bytes.
_SIGNAL_FIELDS = {"label": 16, "transducer": 80, "unit": 8, "ranges": 32, "filters": 80, "n_samples": 8}
_ANNOTATION_LABELS = ("EDF Annotations", "BDF Annotations")
_PREFIX_TYPES = {"eeg", "ecog", "seeg", "dbs", "ecg", "eog", "erg", "emg", "resp", "sao2", "temp", "light", "sound"}
# An onset, perhaps a duration, and any number of texts.
_ANNOTATION_LIST = re.compile(rb"([+-]\d+\.?\d*)(?:\x15(\d+\.?\d*))?\x14([^\x00]*)")


class EdfHeader(NamedTuple):
    signals: list[dict[str, str]]  # each one's fields, the annotations' included
    n_bytes: int
    sample_bytes: int
    record_time: float  # seconds
    discontinuous: bool


def read_header(path: Path) -> EdfHeader:
    """Read the header of an EDF or a BDF file, whose fields are text of fixed widths."""
    with path.open("rb") as file:
        general = file.read(256).decode("latin-1")
        signals: list[dict[str, str]] = [{} for _ in range(int(general[252:256].strip(" \0")))]
        for field, width in _SIGNAL_FIELDS.items():
            for signal in signals:
                signal[field] = file.read(width).decode("latin-1").strip(" \0")
    return EdfHeader(
        signals,
        n_bytes=256 * (1 + len(signals)),
        sample_bytes=3 if path.suffix.lower() == ".bdf" else 2,
        record_time=float(general[244:252].strip(" \0")),
        discontinuous=general[192:197] in ("EDF+D", "BDF+D"),
    )


def channel_descriptions(header: EdfHeader) -> list[dict[str, str]]:
    """The `type`, `unit` and `transducer` of each channel that MNE reads. A label's first word may be its type."""
    descriptions = []
    for signal in header.signals:
        if signal["label"] not in _ANNOTATION_LABELS:
            prefix, _, rest = signal["label"].partition(" ")
            typed = prefix.lower() in _PREFIX_TYPES and not rest.isdecimal()  # `TEMP 1` may be a temporal contact
            kind = prefix if typed and rest else ""
            descriptions.append({"type": kind, "unit": signal["unit"], "transducer": signal["transducer"]})
    return descriptions


def read_pauses(path: Path, header: EdfHeader, rate: float) -> tuple[Timeline, list[Annotation]] | None:
    """Find when each stretch of a paused recording began.

    Args:
        path: The file.
        header: Its header.
        rate: The samples a second that MNE reads it at.

    Returns:
        Its timeline and all its annotations, in seconds from the first sample; or None if it has no pause.
    """
    starts = []
    annotations = []
    for record in _annotation_bytes(path, header):
        lists = _ANNOTATION_LIST.findall(record)
        keeps_time = bool(lists) and lists[0][2].startswith(b"\x14")  # by an annotation without text
        starts.append(float(lists[0][0]) if keeps_time else np.nan)
        for onset, duration, texts in lists:
            for text in filter(None, texts.split(b"\x14")):
                annotations.append(Annotation(float(onset), float(duration or 0), text.decode(errors="replace")))

    if not starts or np.isnan(starts).any() or (np.diff(starts) < header.record_time - MIN_PAUSE).any():
        if not header.discontinuous:
            return None
        raise InputError(
            f"{path} is marked as paused, but its data records lack their times or overlap, so no marker can be tied "
            "to its samples. No option mends this: export the recording again."
        )
    firsts = [0]  # the first record of each stretch
    for record, start in enumerate(starts):
        if start - starts[firsts[-1]] - (record - firsts[-1]) * header.record_time > MIN_PAUSE:
            firsts.append(record)
    if len(firsts) == 1:
        return None
    bounds = np.array([*firsts, len(starts)]) * round(header.record_time * rate)
    timeline = Timeline(rate, bounds, np.array(starts)[firsts] - starts[0])
    return timeline, [each._replace(onset=each.onset - starts[0]) for each in annotations]


def _annotation_bytes(path: Path, header: EdfHeader) -> list[bytes]:
    """The annotation signals of each whole data record."""
    sizes = [header.sample_bytes * int(signal["n_samples"]) for signal in header.signals]
    offsets = np.cumsum([0, *sizes]).tolist()
    places = [place for place, signal in enumerate(header.signals) if signal["label"] in _ANNOTATION_LABELS]
    if not places:
        return []
    records = []
    with path.open("rb", buffering=0) as file:
        for record in range((path.stat().st_size - header.n_bytes) // offsets[-1]):
            parts = []
            for place in places:
                file.seek(header.n_bytes + record * offsets[-1] + offsets[place])
                parts.append(file.read(sizes[place]).rstrip(b"\0"))
            records.append(b"\0".join(parts))
    return records
