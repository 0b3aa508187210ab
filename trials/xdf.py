"""Sessions from an XDF recording of our LSL streams."""

import json
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from ..core.errors import InputError
from . import streams
from .records import parse_header
from .session import Session

_OURS = (streams.TRIALS, streams.MARKERS, streams.BACKLOG)


class Recorded(NamedTuple):
    session: Session
    marked: set[tuple[str, int]]  # the phase and number of each trial whose stimulus marker is there


def read_xdf(path: Path) -> list[Recorded]:
    """Every session in the file. Other streams, such as the EEG, are not loaded."""
    if not (found := sessions_in(_load(path), path)):
        raise InputError(f"{path} has no {streams.TRIALS} stream, so it holds no trials. Give the session's journal.")
    return found


def sessions_in(loaded: list[dict[str, Any]], path: Path) -> list[Recorded]:
    ours = [stream for stream in loaded if stream["info"]["name"][0] in _OURS]
    found: dict[str, Recorded] = {}
    for stream in ours:
        from_rig_check = (stream["info"]["source_id"][0] or "").startswith(streams.CHECK_PREFIX)
        if stream["info"]["name"] == [streams.TRIALS] and not from_rig_check:
            described = stream["info"]["desc"][0] or {}
            header = parse_header(next(iter(described.get("header", [])), None) or "", f"The trial stream in {path}")
            found.setdefault(header.session, Recorded(Session(header), set()))
    for stream in ours:
        source_id = stream["info"]["source_id"][0] or ""
        if recorded := found.get(source_id.removesuffix("-markers").removesuffix("-backlog")):
            lines = [line for [line] in stream["time_series"]]
            if stream["info"]["name"] == [streams.MARKERS]:
                recorded.marked.update(_marked_trials(lines))
            else:
                for line in lines:
                    recorded.session.add(line)
    return list(found.values())


def _load(path: Path) -> list[dict[str, Any]]:
    import pyxdf

    logging.getLogger("pyxdf").setLevel(logging.CRITICAL)  # a recording that was cut short is read as far as it goes
    wanted = [{"name": name} for name in _OURS]
    try:
        with path.open("rb") as file:
            ids = pyxdf.match_streaminfos(pyxdf.resolve_streams(file), wanted)
        return pyxdf.load_xdf(path, ids, synchronize_clocks=False, dejitter_timestamps=False)[0] if ids else []
    except Exception as error:  # pyxdf has no error of its own for a damaged file
        raise InputError(f"Cannot read {path} as XDF ({error}). Give the session's journal instead.") from None


def _marked_trials(lines: list[str]) -> Iterator[tuple[str, int]]:
    for line in lines:
        try:
            match json.loads(line):
                case {"event": "stimulus", "phase": str(phase), "trial": int(trial)}:
                    yield phase, trial
        except ValueError:
            continue
