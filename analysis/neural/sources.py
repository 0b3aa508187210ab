"""Neural data in files: XDF, and whatever MNE reads, BIDS included."""

import logging
import re
import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import mne
import numpy as np
import pandas as pd

from ...trials import InputError, Session, streams
from ...trials.tables.loading import bids_entities
from ...trials.xdf import sessions_in
from .continuous import NO_SAMPLES, cut
from .electrodes import AXES, electrode_table, mni_lobes, with_file
from .filters import Filter, Filtered
from .settings import DecodeSettings

SIMULATED = "SIMULATED by howsure"  # in a file's description
RATE_TIME, RATE_TOLERANCE = 5, 0.01  # a stream's rate is measured over these seconds, and trusted within this share
_KINDS = (("ecog", "seeg", "dbs"), ("eeg",), ("grad",), ("mag",), ("misc",))  # the first that a file has is decoded


@dataclass
class Source:
    """One recording, or one session within it."""

    filter: Filter
    electrodes: pd.DataFrame
    markers: pd.DataFrame  # `time` and `label`. For epochs, the time is the epoch's place
    trial_at: Callable[[float], Filtered | str]
    simulated: bool = False
    notes: list[str] = field(default_factory=list)
    participant: str | None = None
    session: Session | None = None
    table: Path | None = None  # that comes with it
    epochs: Any = None


def open_sources(path: Path, settings: DecodeSettings) -> Iterator[Source]:
    if path.suffix.lower() == ".xdf":
        yield from _xdf(path, settings)
    else:
        yield _mne(path, settings)


def _xdf(path: Path, settings: DecodeSettings) -> Iterator[Source]:
    import pyxdf

    logging.getLogger("pyxdf").setLevel(logging.CRITICAL)
    try:
        with warnings.catch_warnings(action="ignore"), path.open("rb") as file:
            found = pyxdf.load_xdf(file, dejitter_timestamps=False)[0]
    except Exception as error:  # pyxdf has no error of its own for a damaged file
        raise InputError(f"Cannot read {path} as XDF ({error}). Check that it was copied whole.") from None
    neural = _neural_streams(found, settings.stream, path)
    info, start = neural[0]["info"], min(stream["time_stamps"][0] for stream in neural)
    n, described = int(info["channel_count"][0]), _children(_children(info["desc"], "channels"), "channel")
    channels = [dict(_leaves(channel)) for channel in described] if len(described) == n else [{}] * n
    stated, stamps = float(info["nominal_srate"][0]), neural[0]["time_stamps"]
    lag = round(RATE_TIME * stated) + 1
    measured = lag / np.median(stamps[lag:] - stamps[:-lag]).clip(1e-9) if len(stamps) > 4 * lag else stated
    rate = stated if abs(measured / stated - 1) < RATE_TOLERANCE else float(measured)
    electrodes, filter = electrode_table(channels, str(path)), Filter(rate, settings)
    parts = [(stream["time_series"], np.maximum.accumulate(stream["time_stamps"]) - start) for stream in neural]

    def trial_at(time: float) -> Filtered | str:
        outcomes = [cut(samples, stamps, time, filter) for samples, stamps in parts]
        trial = min(outcomes, key=lambda outcome: (isinstance(outcome, str), outcome is NO_SAMPLES))
        return trial if isinstance(trial, str) else Filtered(*(part[electrodes.index] for part in trial))

    def markers(chosen: list[dict[str, Any]]) -> pd.DataFrame:
        rows = [(t - start, str(x[0])) for s in chosen for t, x in zip(s["time_stamps"], s["time_series"], strict=True)]
        return (
            pd.DataFrame(rows, columns=["time", "label"])
            .astype({"time": float, "label": str})
            .sort_values("time", kind="stable")
        )

    notes = [f"{path.name} was cut short, and is read as far as it goes"] * any("footer" not in s for s in neural)
    notes += [f"the stream claims {stated:g} samples a second, but its time stamps give {rate:.4g}"] * (rate != stated)
    source = partial(Source, filter, electrodes, trial_at=trial_at, notes=notes)
    simulated = _children(info["desc"], "simulated") == ["true"]
    ours = [stream for stream in found if stream["info"]["name"] == [streams.MARKERS]]
    sessions = {recorded.session.header.session: recorded.session for recorded in sessions_in(found, path)}
    for source_id in dict.fromkeys(stream["info"]["source_id"][0] for stream in ours):
        own = [stream for stream in ours if stream["info"]["source_id"] == [source_id]]
        about = dict(_leaves(own[0]["info"]["desc"][0]))
        yield source(
            markers(own),
            simulated=simulated or about.get("simulated") == "true",
            participant=about.get("participant"),
            session=sessions.get(str(source_id).removesuffix("-markers")),
        )
    if not ours:
        others = [
            s for s in found if s["info"]["channel_format"] == ["string"] or not float(s["info"]["nominal_srate"][0])
        ]
        yield source(
            markers([s for s in others if not s["info"]["name"][0].startswith("howsure-")]), simulated=simulated
        )


def _neural_streams(found: list[dict[str, Any]], wanted: str | None, path: Path) -> list[dict[str, Any]]:
    """Those of one name. An amplifier that was restarted leaves several."""
    regular = [s for s in found if s["info"]["channel_format"] != ["string"] and float(s["info"]["nominal_srate"][0])]
    filled = [s for s in regular if len(s["time_stamps"]) and wanted in (None, s["info"]["name"][0])]
    chosen = [s for s in filled if re.search("(?i)eeg|ecog", s["info"]["type"][0] or "")] or (filled if wanted else [])
    shapes = {(s["info"]["name"][0], s["info"]["channel_count"][0], s["info"]["nominal_srate"][0]) for s in chosen}
    if len(shapes) == 1:
        return chosen
    known = [f"{s['info']['name'][0]!r} ({s['info']['type'][0]}, {len(s['time_stamps']):,} samples)" for s in found]
    kind = f"streams named {wanted!r}" if wanted else "EEG or ECoG streams"
    raise InputError(
        f"{path} has {'several' if chosen else 'no'} {kind} with samples. "
        f"It holds: {', '.join(known[:12]) or 'nothing'}. Name one with --stream NAME."
    )


def _children(parents: list[Any], name: str) -> list[Any]:
    return [child for parent in parents if isinstance(parent, Mapping) for child in parent.get(name, [])]


def _leaves(element: Any) -> Iterator[tuple[str, str]]:
    for name, (child, *_) in element.items() if isinstance(element, Mapping) else ():
        yield from _leaves(child) if isinstance(child, Mapping) else [(name.lower(), child)]


def _read(path: Path) -> tuple[Any, Any]:
    """Raw data or epochs, and a BIDS recording's place in its data set."""
    import mne_bids

    if bids_entities(path) and any((folder / "dataset_description.json").exists() for folder in path.resolve().parents):
        located = mne_bids.get_bids_path_from_fname(path.absolute(), check=False)
        return mne_bids.read_raw_bids(located), located
    if re.search(r"(?i)epo\.fif(\.gz)?$", path.name):
        return mne.read_epochs(path, proj=False, preload=False), None
    try:
        return mne.io.read_raw(path), None
    except (ValueError, TypeError):  # epochs have the same endings as raw data
        if not (reader := {".fif": mne.read_epochs, ".set": mne.read_epochs_eeglab}.get(path.suffix.lower())):
            raise
        return reader(path), None


def _mne(path: Path, settings: DecodeSettings) -> Source:
    try:
        with mne.use_log_level("error"), warnings.catch_warnings(action="ignore"):
            data, bids = _read(path)
            markers = _epoch_markers(data) if isinstance(data, mne.BaseEpochs) else _raw_markers(data)
    except Exception as error:  # each of MNE's readers fails in its own way
        cause = str(error).strip().partition("\n")[0][:200]
        raise InputError(f"MNE cannot read {path} ({cause}). Check that it is whole, with any side files.") from None
    info, kinds = data.info, np.array(data.get_channel_types())
    picks = next((np.flatnonzero(own) for group in _KINDS if (own := np.isin(kinds, group)).any()), np.empty(0, int))
    places = {c["ch_name"]: 1e3 * c["loc"][:3] for c in info["chs"] if np.nan_to_num(c["loc"][:3]).any()}
    channels = [
        {"label": name, "bad": "marked bad" * (name in info["bads"])}
        | dict(zip(AXES, places.get(name, ()), strict=False))
        for name in np.array(data.ch_names)[picks].tolist()
    ]
    electrodes, notes = electrode_table(channels, str(path)), []
    picks, rate = picks[electrodes.index], info["sfreq"]
    table = bids and bids.find_matching_sidecar("events", ".tsv", on_error="ignore")
    if bids and (file := bids.find_matching_sidecar("electrodes", ".tsv", on_error="ignore")):
        electrodes["lobe"] = with_file(electrodes, Path(file), "")["lobe"]
        if re.search("space-(MNI|ICBM|IXI|fsaverage)", str(file)) and (electrodes["lobe"] == "").all():
            electrodes["lobe"] = mni_lobes(*electrodes[AXES].to_numpy().T)
            notes.append("lobes are estimated roughly from MNI coordinates; --electrodes gives your own")
    epochs = data if isinstance(data, mne.BaseEpochs) else None
    filter = Filter(rate, settings, info["line_freq"], None if epochs is None else (data.tmin, data.tmax))
    cutter = partial(_epoch, data, picks, filter) if epochs is not None else _RawCutter(data, picks, filter)
    simulated = SIMULATED in (info["description"] or "")
    return Source(filter, electrodes, markers, cutter, simulated, notes, table=table and Path(table), epochs=epochs)


def _raw_markers(raw: Any) -> pd.DataFrame:
    notes = raw.annotations
    rows = [(t - raw.first_time, str(label)) for t, label in zip(notes.onset, notes.description, strict=True)]
    rows = [row for row in rows if not re.match("(?i)bad|edge|new segment", row[1])]
    if not rows and "stim" in raw.get_channel_types():
        events = mne.find_events(raw, shortest_event=1, consecutive=True, initial_event=True)  # pyright: ignore[reportArgumentType]
        rows = [((sample - raw.first_samp) / raw.info["sfreq"], str(value)) for sample, _, value in events]
    return pd.DataFrame(rows, columns=["time", "label"]).astype({"time": float, "label": str})


def _epoch_markers(epochs: Any) -> pd.DataFrame:
    names = {value: str(name) for name, value in epochs.event_id.items()}
    labels = [names.get(value, str(value)) for value in epochs.events[:, 2]]
    return pd.DataFrame({"time": np.arange(len(labels), dtype=float), "label": labels})


def _epoch(epochs: Any, picks: np.ndarray, filter: Filter, place: float) -> Filtered:
    return filter(epochs.get_data(picks, item=int(place), verbose="error")[0], round(-epochs.tmin * filter.rate))


class _RawCutter:
    """Reads only each trial's samples, so a long file needs little memory."""

    def __init__(self, raw: Any, picks: np.ndarray, filter: Filter) -> None:
        self._raw, self._picks, self._filter = raw, picks, filter
        bad = (
            raw.annotations[[bool(re.match("(?i)bad|edge", label)) for label in raw.annotations.description]]
            if len(raw.annotations)
            else raw.annotations
        )
        self._bad = bad.onset - raw.first_time, bad.onset + bad.duration - raw.first_time

    def __call__(self, time: float) -> Filtered | str:
        filter, (starts, ends) = self._filter, self._bad
        first, last, onset = time + filter.times[0], time + filter.times[-1], round(time * filter.rate)
        if first < 0 or last * filter.rate > self._raw.n_times - 1:
            return NO_SAMPLES
        if np.any((starts < last) & (ends > first)):
            return "the recording is marked bad there"
        # The filters' margins stop at a bad span, or at the join of two runs.
        start = max(onset - filter.before, int(np.ceil(ends[ends <= first].max(initial=0) * filter.rate)))
        stop = min(onset + filter.after, starts[starts >= last].min(initial=np.inf) * filter.rate, self._raw.n_times)
        try:
            return filter(self._raw.get_data(self._picks, start, round(stop), verbose="error"), onset - start)
        except (ValueError, OSError, RuntimeError):
            return "the file is damaged or cut short there"
