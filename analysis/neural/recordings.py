"""From files and tables to each participant's filtered trials."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from ...core.advice import Doubt, Remedy, option
from ...core.errors import InputError
from ...model.parallel import one_blas_thread
from ...trials.sources import describe_file, find_files
from ...trials.tables import find_column
from ...trials.tables.events import Events
from ...trials.tables.loading import bids_entities
from ...trials.tables.saved_reading import reading_of
from .blackrock import events_file
from .channels import is_scalp
from .electrodes import with_file
from .features import Recording
from .filters import Filter
from .finding import find_recordings, recording_stem
from .joining import NO_MARKER, RecordingPart, joined
from .marked_trials import NoMarkers
from .mne_source import mne_source
from .pairing import events_within, onsets_of, own_rows, read_table
from .settings import MAX_TRIALS, DecodeSettings
from .sources import Source
from .xdf_source import xdf_sources

MAX_GB = 8  # of one recording's filtered trials


def read_recordings(
    paths: Iterable[Path | str] | Path | str,
    trials: Iterable[Path | str] | Path | str = (),
    settings: DecodeSettings | None = None,
    participant: str | None = None,
    columns: Mapping[str, str] | None = None,
    **options: Any,
) -> Iterator[Recording]:
    """Read each participant's recordings in turn, and filter their trials.

    Args:
        paths: One or several files, folders of them, or BIDS data sets.
        trials: One table or journal for all the recordings, or one for each.
        settings: How trials are found and filtered.
        participant: The ID of the one person from whom all the recordings come.
        columns: The tables' name for each role, as for `read_dataset`.
        options: The other ways to read the tables, as for `read_dataset`.

    Returns:
        One recording for each participant, which `decode` takes.
    """
    settings = settings or DecodeSettings()
    reading = reading_of(columns=columns, **options)
    paths = [paths] if isinstance(paths, Path | str) else paths
    trials = [trials] if isinstance(trials, Path | str) else trials
    files = find_recordings(paths, reading.task)
    tables = [file for path in trials for file in find_files([path])]
    if len(tables) not in (0, 1, len(files)):
        raise InputError(
            f"There are {len(files)} recordings and {len(tables)} tables. Give one table, or one for each."
        )
    load = cache(partial(read_table, reading=reading))
    alone = len(tables) != 1 or len(files) == 1
    parts = (
        _part(path, source, table, load, settings, participant, alone)
        for path, table in zip(files, itertools.cycle(tables or [None]), strict=False)
        for source in _sources(path, settings)
    )
    for _, own in itertools.groupby(parts, lambda part: part.recording.participant):
        yield joined(list(own), settings)


def _sources(path: Path, settings: DecodeSettings) -> Iterable[Source]:
    return xdf_sources(path, settings) if path.suffix.lower() == ".xdf" else [mne_source(path, settings)]


@one_blas_thread()
def _part(
    path: Path,
    source: Source,
    table: Path | None,
    load: Callable[[Path], tuple[Events, dict[str, str]]],
    settings: DecodeSettings,
    participant: str | None,
    alone: bool,
) -> RecordingPart:
    """Find one recording's trials, and filter them. `alone` says whether its table serves no other recording."""
    stem = recording_stem(path)
    if not source.participant:
        beside = (path.with_name(stem + ending) for ending in (".csv", ".tsv"))
        table = table or source.table or next(filter(Path.exists, beside), None)
    participant = participant or source.participant or bids_entities(path).get("sub")
    files = [file for file in (path, events_file(path)) if file]
    inputs = [describe_file(file) if file.is_file() else {"path": str(file)} for file in files]
    try:
        if table:
            events, described = load(table)
            inputs.append(described)
            events, participant = own_rows(events, participant, path, table, alone)
            times, how = onsets_of(source, events, settings, path)
        else:
            events, times, how = events_within(source, settings, path)
    except NoMarkers as error:
        if source.clock_fault:
            raise _clocks_differ(source.clock_fault, path, error) from None
        raise

    usable = events.rows["usable"]
    rows = events.rows[usable].assign(time=times[usable])
    n_found = rows["time"].count()
    _check_size(n_found, source, settings, path)
    if isinstance(settings.folds, str):
        folds = str(path) if settings.folds == "recording" else find_column(settings.folds, events.whole, events.rows)
        events = events._replace(rows=events.rows.assign(fold=folds))
    electrodes = source.montage.electrodes
    places = path.with_name(f"{stem}_electrodes.csv")
    if places.exists():
        electrodes = with_file(electrodes, places, participant or "")

    onsets = tqdm(rows["time"].items(), f"Reading {path.name}", len(rows), delay=2, leave=False, disable=None)
    outcomes = {row: NO_MARKER if np.isnan(time) else source.trial_at(time) for row, time in onsets}

    notes = [*source.notes, *events.notes, f"{path.name}: {n_found:,} trials found {how}"]
    if settings.bands and is_scalp(electrodes["electrode"]):
        notes.append(f"these look like scalp electrodes, for which {option('bands', [])} usually decodes better")
    simulated = source.simulated or ("simulated" in rows and bool(rows["simulated"].eq(True).any()))
    about = Recording(
        participant or stem,
        trials=rows[:0],
        filtered=[],
        times=source.filter.times,
        electrodes=electrodes,
        labels=events.labels,
        simulated=simulated,
        notes=notes,
        inputs=inputs,
        left_out=source.montage.left_out,
    )
    return RecordingPart(table or path, events, outcomes, about, epoched=source.epochs is not None)


def _clocks_differ(fault: str, path: Path, error: NoMarkers) -> Doubt:
    """The refusal for a recording whose trials may be marked only on another clock than its signal's."""
    cause = (
        f"The streams' clocks differ in {path}: {fault}. No option can align them. Have each program stamp its "
        f"samples with LSL's clock. Those markers can be replaced only by giving {option('trials')} each trial's "
        "`stimulus`, and its `onset` in seconds from the first sample."
    )
    if error.remedies:
        cause += " Other markers of the recording do have the signal's clock."
    return Doubt(cause, *error.remedies)


def _check_size(n_trials: int, source: Source, settings: DecodeSettings, path: Path) -> None:
    if n_trials > MAX_TRIALS:
        raise InputError(
            f"{path} has {n_trials:,} trials, and the limit is {MAX_TRIALS:,}. "
            f"Give {option('trials')} a table with fewer."
        )
    n_traces = n_trials * len(source.montage.electrodes)
    size = n_traces * source.filter.n_bytes / 1e9
    if size <= MAX_GB:
        return
    remedies = []
    start, end = settings.window
    for tenths in range(int(10 * end), 0, -1):
        shorter = settings.changed(window=(start, tenths / 10))
        if n_traces * Filter(source.filter.rate, shorter).n_bytes / 1e9 <= MAX_GB:
            remedies.append(Remedy("To end the trials sooner", window=shorter.window))
            break
    if settings.bands and not remedies:  # this fits even with the most trials and channels
        remedies.append(Remedy("To decode one band, until 0.3 s", bands=settings.bands[:1], window=(-0.1, 0.3)))
    raise Doubt(f"{path} would take {size:.1f} GB once filtered, and the limit is {MAX_GB} GB.", *remedies)
