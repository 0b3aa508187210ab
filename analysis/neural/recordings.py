"""From files and tables to each participant's filtered trials."""

import itertools
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from tqdm import tqdm

from ...model.parallel import one_blas_thread
from ...trials import InputError, Session
from ...trials.dataset import CHOICES, trial_table
from ...trials.sources import describe_file, find_files, holds_sessions, read_sessions
from ...trials.tables import Reading, find_column
from ...trials.tables.cells import listed
from ...trials.tables.events import CATEGORIES, Events, read_events
from ...trials.tables.loading import bids_entities
from .electrodes import is_scalp, with_file
from .features import Recording
from .filters import Filtered
from .matching import match, name_missing, own_markers, stimuli_of, two_events
from .settings import DecodeSettings
from .sources import Source, open_sources

MAX_TRIALS = 5000  # of one participant
MAX_GB = 8  # of one participant's filtered trials
ROLES = ["trial", "stimulus", "response", "confidence", "rt", "difficulty", "fold"]
_RECORDING = r"(?i)\.(xdf|fif|fif\.gz|edf|bdf|gdf|vhdr|set|cnt|mefd|mff|nwb)$"
_NO_MARKER = "no marker can be tied to them"


@dataclass
class _Part:
    """One recording's share of a participant's table."""

    participant: str
    table: object  # which one it is
    events: Events
    outcomes: dict[Any, Filtered | str]  # by row
    recording: Recording  # without its trials
    epoched: bool


def read_recordings(
    paths: Iterable[Path | str],
    trials: Iterable[Path | str] = (),
    settings: DecodeSettings | None = None,
    participant: str | None = None,
    columns: Mapping[str, str] | None = None,
    **options: Any,
) -> Iterator[Recording]:
    """Each participant's recordings in turn, from files, folders of them, or BIDS data sets.

    `trials` holds one table or journal for all, or one for each recording. With `participant`, all are of that person.
    `columns` and the options say how tables are read, as for `read_dataset`.
    """
    settings, reading = settings or DecodeSettings(), Reading(columns or {}, **options)
    files, tables = _find(paths, reading), [file for path in trials for file in find_files([path])]
    if len(tables) not in (0, 1, len(files)):
        raise InputError(
            f"There are {len(files)} recordings and {len(tables)} tables. Give one table, or one for each."
        )
    load = cache(lambda path: _table(path, reading))
    parts = (
        _part(path, source, table, load, settings, participant, alone=len(tables) != 1 or len(files) == 1)
        for path, table in zip(files, itertools.cycle(tables or [None]), strict=False)
        for source in open_sources(path, settings)
    )
    for _, own in itertools.groupby(parts, lambda part: part.participant):
        yield _joined(list(own), settings)


def _find(paths: Iterable[Path | str], reading: Reading) -> list[Path]:
    files = []
    for path in map(Path, paths):
        if not path.exists():
            raise InputError(f"{path} does not exist. Check the path.")
        found = [path]
        if path.is_dir() and not re.search(_RECORDING + r"|\.ds$", path.name):
            pattern = "sub-*/**/*eeg.*" if (path / "dataset_description.json").exists() else "**/[!.~]*"
            # MNE finds the later pieces of a split file by itself.
            found = [
                file
                for file in sorted(path.glob(pattern))
                if re.search(_RECORDING, file.name) and not re.search(r"(raw|epo)-\d+\.fif$", file.name)
            ]
            tasks = sorted({bids_entities(file).get("task", "") for file in found})
            if reading.task in tasks:
                found = [file for file in found if bids_entities(file).get("task") == reading.task]
            elif len(tasks) > 1:
                raise InputError(f"{path} holds the tasks {listed(tasks)}. Choose one with --task NAME.")
        if not found:
            raise InputError(f"{path} holds no recording of a kind that is known by its ending. Name the files.")
        files += found
    return list({file.resolve(): file for file in files}.values())


def session_events(session: Session) -> Events:
    if session.header.settings.task != "faces":
        raise InputError(f"Session {session.header.session} is of the digit task. Give one of faces and houses.")
    rows = trial_table([trial for trial in session.trials if trial.phase == "main"])
    about = {
        "participant": session.header.participant,
        "usable": True,
        "simulated": session.header.observer is not None,
    }
    return Events(rows.assign(**about), rows, CHOICES["faces"], [])


def _table(path: Path, reading: Reading) -> tuple[Events, dict[str, str]]:
    if holds_sessions(path):
        source = read_sessions([path])[0]
        return session_events(source.session), source.files[0]
    return read_events(path, content := path.read_bytes(), replace(reading, task=None)), describe_file(path, content)


def _stem(path: Path) -> str:
    return re.sub(r"(?i)([-_](raw|epo|i?eeg))?\.\w+(\.gz)?$", "", path.name)


@one_blas_thread()
def _part(
    path: Path, source: Source, table: Path | None, load: Any, settings: DecodeSettings, name: str | None, alone: bool
) -> _Part:
    beside = (path.with_name(_stem(path) + ending) for ending in (".csv", ".tsv"))
    if not source.participant:
        table = table or source.table or next(filter(Path.exists, beside), None)
    own = name or source.participant or bids_entities(path).get("sub")
    inputs = [describe_file(path)] if path.is_file() else [{"path": str(path)}]
    if table:
        events, described = load(table)
        events, own = _rows_of(events, own, path, table, alone)
        times, how = _times(source, events, settings, path)
        inputs.append(described)
    else:
        events, times, how = _from_markers(source, settings, path)
    rows = events.rows[events.rows["usable"]].assign(time=times[events.rows["usable"]])
    size = rows["time"].count() * len(source.electrodes) * source.filter.n_bytes / 1e9
    if rows["time"].count() > MAX_TRIALS or size > MAX_GB:
        raise InputError(
            f"{path} has {rows['time'].count():,} trials, or {size:.1f} GB once filtered, and the limits are "
            f"{MAX_TRIALS:,} and {MAX_GB} GB. Give fewer trials or bands, or a shorter --window."
        )
    onsets = tqdm(rows["time"].items(), f"Reading {path.name}", len(rows), delay=2, leave=False, disable=None)
    outcomes = {row: _NO_MARKER if np.isnan(time) else source.trial_at(time) for row, time in onsets}
    if (places := path.with_name(f"{_stem(path)}_electrodes.csv")).exists():
        source.electrodes = with_file(source.electrodes, places, own or "")
    if isinstance(settings.folds, str):
        by_file = settings.folds == "recording"
        events = events._replace(
            rows=events.rows.assign(
                fold=str(path) if by_file else find_column(settings.folds, events.whole, events.rows)
            )
        )
    notes = [*source.notes, *events.notes, f"{path.name}: {rows['time'].count():,} trials found {how}"]
    if settings.bands and is_scalp(source.electrodes):
        notes.append("these look like scalp electrodes, for which --band voltage usually decodes better")
    simulated = source.simulated or bool(rows.get("simulated", pd.Series()).eq(True).any())
    own = own or _stem(path)
    about = Recording(
        own, rows[:0], [], source.filter.times, source.electrodes, events.labels, simulated, notes, inputs
    )
    return _Part(own, table or path, events, outcomes, about, source.epochs is not None)


def _rows_of(events: Events, name: str | None, path: Path, table: Path, alone: bool) -> tuple[Events, str | None]:
    """A recording's rows of a table that may hold several people, and whose they are."""
    people = list(events.rows["participant"].unique())
    if len(people) == 1:
        unnamed = people[0] == table.stem and alone
        return events, name or (None if unnamed else people[0])
    text = f"sub-{name}" if name else _stem(path)
    own = [p for p in people if p == name] or [
        p for p in people if re.search(rf"(?i)(?<![^\W_]){re.escape(p)}(?![^\W_])", text)
    ]
    if len(own) != 1:
        raise InputError(
            f"{table} has the participants {listed(people)}, and the name of {path} does not say whose it is. "
            "Put the ID in the file's name, or give --participant ID."
        )
    return events._replace(rows=events.rows[events.rows["participant"] == own[0]]), own[0]


def _times(source: Source, events: Events, settings: DecodeSettings, path: Path) -> tuple[np.ndarray, str]:
    rows, epochs = events.rows, source.epochs
    if epochs is None:
        return match(source.markers, rows, settings.events, source.filter.rate, str(path))
    times = np.full(len(rows), np.nan)
    if len(rows) == len(epochs):
        times, how = np.arange(len(rows), dtype=float), "row by row"
    elif len(rows) == len(epochs.drop_log):
        times[epochs.selection], how = np.arange(len(epochs)), "by the file's record of dropped epochs"
    else:
        try:
            return match(
                source.markers, rows.drop(columns=["onset", "sample"], errors="ignore"), settings.events, 1, ""
            )
        except InputError:
            raise InputError(
                f"{path} has {len(epochs):,} epochs, and its table has {len(rows):,} rows. Give a row for each epoch."
            ) from None
    named = settings.events or (events.labels if events.labels in CATEGORIES else ())
    paired = rows[known := ~np.isnan(times)]
    marked = stimuli_of(source.markers["label"], named)[times[known].astype(int)]
    if (wrong := (marked * paired["stimulus"] > 0) & (marked != paired["stimulus"])).any():
        raise InputError(
            f"{wrong.sum():,} epochs of {path} are marked as the other stimulus than their rows, first row "
            f"{paired.index[wrong][0] + 1}. Put the table in the epochs' order."
        )
    return times, how


def _from_markers(source: Source, settings: DecodeSettings, path: Path) -> tuple[Events, np.ndarray, str]:
    """With no table, the trials are those that the recording itself describes."""
    if source.session and source.session.trials:
        events = session_events(source.session)
    elif source.epochs is not None and "stimulus" in getattr(source.epochs.metadata, "columns", ()):
        events = read_events(
            path.with_name("metadata.csv"), source.epochs.metadata.to_csv(index=False).encode(), Reading()
        )
    elif len(own := own_markers(source.markers)):
        if own["stimulus"].max() > 2:
            raise InputError(f"{path} is of the digit task. Give a recording of faces and houses.")
        rows = own[own["phase"] == "main"].assign(usable=True)
        events = Events(rows, rows, CHOICES["faces"], [f"{path.name} has only the markers, which lack contrast and RT"])
    else:
        return marked_events(source.markers, settings.events, str(path))
    return events, *_times(source, events, settings, path)


def marked_events(markers: pd.DataFrame, events: Sequence[str], source: str) -> tuple[Events, np.ndarray, str]:
    pair = two_events(markers["label"], events, source)
    rows = markers.assign(stimulus=stimuli_of(markers["label"], pair), usable=True).query("stimulus > 0")
    rows = rows.reset_index(drop=True)
    return Events(rows, rows, tuple(pair), []), rows["time"].to_numpy(), f"as the markers {pair[0]} and {pair[1]}"


def _joined(parts: list[_Part], settings: DecodeSettings) -> Recording:
    first, tables, filtered = parts[0].recording, [], []
    notes = list(dict.fromkeys(note for part in parts for note in part.recording.notes))
    files = {f["path"]: f.get("sha256", f["path"]) for f in (part.recording.inputs[0] for part in parts)}
    if len(set(files.values())) < len(files) or len({part.epoched for part in parts}) > 1:
        # A trial that came twice would be tested on a decoder that was trained on it.
        raise InputError(f"{first.participant} has a copy of a file, or both raw data and epochs. Give only one.")
    for part in parts[1:]:
        other = part.recording
        if list(other.electrodes["electrode"]) != list(first.electrodes["electrode"]) or (
            other.labels,
            list(other.times),
        ) != (first.labels, list(first.times)):
            raise InputError(
                f"{first.inputs[0]['path']} and {other.inputs[0]['path']} are of {first.participant}, but differ in "
                "channels, times or stimuli. Decode them apart."
            )
    for _, sharing in itertools.groupby(parts, lambda part: part.table):
        found, reasons, own = {}, {}, list(sharing)
        for part in own:
            cut = {row: outcome for row, outcome in part.outcomes.items() if not isinstance(outcome, str)}
            if found.keys() & cut.keys():
                raise InputError(f"Two recordings hold the same trials of {part.table}. Give each its own table.")
            found |= cut
            reasons |= {
                row: why
                for row, why in part.outcomes.items()
                if isinstance(why, str) and reasons.get(row, _NO_MARKER) == _NO_MARKER
            }
            tables.append(part.events.rows.loc[list(cut)].filter(ROLES))
        filtered += found.values()
        notes += name_missing(own[0].events.rows, pd.Series(reasons, dtype=str).drop(list(found), errors="ignore"))
    if not 0 < len(filtered) <= MAX_TRIALS:
        raise InputError(
            f"{first.participant} has {len(filtered):,} trials. Give 1 to {MAX_TRIALS:,}. {'; '.join(notes)}."
        )
    electrodes = first.electrodes.assign(
        bad=np.max([part.recording.electrodes["bad"].to_numpy(object) for part in parts], axis=0)
    )
    return replace(
        first,
        trials=pd.concat(tables, join="inner", ignore_index=True),
        filtered=filtered,
        electrodes=with_file(electrodes, settings.electrodes, first.participant) if settings.electrodes else electrodes,
        simulated=any(part.recording.simulated for part in parts),
        notes=notes,
        inputs=[source for part in parts for source in part.recording.inputs],
    )
