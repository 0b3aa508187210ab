"""Reading whatever MNE reads: raw data and epochs, in single files or in a BIDS data set."""

import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import mne
import numpy as np
import pandas as pd
from tqdm import tqdm

from ...core.advice import option
from ...core.errors import InputError
from ...trials.tables.loading import bids_entities
from . import blackrock, edf
from .channels import is_trigger
from .continuous import NO_SAMPLES
from .electrodes import AXES, Montage, is_named, mni_lobes, named_channels, read_montage, with_file
from .filters import Filter, Filtered
from .markers import ANNOTATIONS, gathered, holds_levels, marker_label, marker_table, trigger_levels, trigger_steps
from .settings import DecodeSettings
from .sources import SIMULATED, Source
from .timeline import Annotation, Timeline

PAUSED = "the recording was paused there"
_BAD_SPAN = re.compile(r"(?i)bad|edge")
_JOIN = re.compile(r"(?i)new segment|boundary$")  # how BrainVision and EEGLAB mark a pause or a cut
_SUMMED_TRIGGERS = ("STI101", "STI 014")  # MEG systems add up their other trigger lines in these
_VOLTS_PER_UNIT = {"uV": 1e-6, "µV": 1e-6, "μV": 1e-6, "mV": 1e-3}
_TRIGGER_BLOCK = 10  # seconds of the trigger channels that are read at once


def mne_source(path: Path, settings: DecodeSettings) -> Source:
    """Open a continuous or an epoched recording in any format that MNE reads, and find its channels and markers."""
    with _reading(path):
        data, bids = _read(path)
        header = edf.read_header(path) if path.suffix.lower() in (".edf", ".bdf") else None
        descriptions = _descriptions(data, path, header, bids)
    montage, notes = _with_bids_lobes(read_montage(descriptions, str(path), settings), bids)
    picks = montage.electrodes.index.to_numpy()
    rate = data.info["sfreq"]
    table = bids and bids.find_matching_sidecar("events", ".tsv", on_error="ignore")
    simulated = SIMULATED in (data.info["description"] or "")
    source = partial(Source, montage=montage, simulated=simulated, table=table and Path(table))

    if isinstance(data, mne.BaseEpochs):
        filter = Filter(rate, settings, data.info["line_freq"], (data.tmin, data.tmax))
        trial_at = partial(_epoch, data, picks, filter)
        return source(filter, markers=_epoch_markers(data), trial_at=trial_at, notes=notes, epochs=data)

    filter = Filter(rate, settings, data.info["line_freq"])
    with _reading(path):
        timeline, annotations = _timeline(data, path, header)
        tables = _raw_markers(data, path, descriptions, timeline, annotations, settings.markers)
    markers, marker_notes = gathered(tables, settings.markers, str(path))
    if len(timeline.starts) > 1:
        pauses = "a pause" if len(timeline.starts) == 2 else f"{len(timeline.starts) - 1:,} pauses"
        notes.append(f"{path.name} has {pauses} of {timeline.time_paused:,.1f} s in all, which its trials allow for")
    cutter = _RawCutter(data, picks, filter, timeline, annotations)
    return source(filter, markers=markers, trial_at=cutter, notes=notes + marker_notes, time_of=timeline.time_of)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    """Keep MNE quiet, and turn its failures into one message. Each of its readers fails in its own way."""
    try:
        with mne.use_log_level("error"), warnings.catch_warnings(action="ignore"):
            yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        cause = " ".join(str(error).split())[:300]
        if isinstance(error, ImportError) or "pip install" in cause:
            raise InputError(f"MNE needs another package to read {path}: {cause}") from None
        raise InputError(f"MNE cannot read {path} ({cause}). Check that it is whole, with any side files.") from None


def _read(path: Path) -> tuple[Any, Any]:
    """Raw data or epochs, and a BIDS recording's place in its data set."""
    import mne_bids

    ending = path.suffix.lower()
    if re.fullmatch(blackrock.NSX_ENDING, ending):
        return blackrock.read_nsx(path), None
    if bids_entities(path) and any((folder / "dataset_description.json").exists() for folder in path.resolve().parents):
        located = mne_bids.get_bids_path_from_fname(path.absolute(), check=False)
        return mne_bids.read_raw_bids(located), located
    if re.search(r"(?i)epo\.fif(\.gz)?$", path.name):
        return mne.read_epochs(path, proj=False, preload=False), None
    try:
        return mne.io.read_raw(path), None
    except (ValueError, TypeError):  # epochs have the same endings as raw data
        epoch_readers = {".fif": mne.read_epochs, ".set": mne.read_epochs_eeglab}
        if ending not in epoch_readers:
            raise
        return epoch_readers[ending](path), None


def _descriptions(data: Any, path: Path, header: edf.EdfHeader | None, bids: Any) -> list[dict[str, Any]]:
    """What the file says of each channel, as `read_montage` takes it."""
    units = getattr(data, "_orig_units", None) or {}  # MNE has no public name for the file's own units
    # These formats state no types, and MNE's guess is the same for every channel.
    guessed = header is not None or re.fullmatch(blackrock.NSX_ENDING, path.suffix)
    descriptions = []
    for channel, kind in zip(data.info["chs"], data.get_channel_types(), strict=True):
        name = channel["ch_name"]
        description = {"label": name, "type": "" if guessed and kind != "stim" else kind, "unit": units.get(name)}
        if name in data.info["bads"]:
            description["bad"] = "marked bad"
        if np.nan_to_num(channel["loc"][:3]).any():
            description |= dict(zip(AXES, 1e3 * channel["loc"][:3], strict=True))
        descriptions.append(description)

    if header:
        for description, stated in zip(descriptions, edf.channel_descriptions(header), strict=True):
            description |= stated | {"type": description["type"] or stated["type"]}
    channels_file = bids and bids.find_matching_sidecar("channels", ".tsv", on_error="ignore")
    if channels_file:
        # BIDS has more types than MNE, such as PD for a photodiode.
        listed = pd.read_csv(channels_file, sep="\t", dtype=str, keep_default_na=False, encoding="utf-8-sig")
        types = dict(zip(listed["name"], listed["type"], strict=True))
        for description in descriptions:
            description["type"] = types.get(description["label"], description["type"])
    return descriptions


def _with_bids_lobes(montage: Montage, bids: Any) -> tuple[Montage, list[str]]:
    """The montage with the lobes that a BIDS data set gives or implies, and a note if they are estimates."""
    file = bids and bids.find_matching_sidecar("electrodes", ".tsv", on_error="ignore")
    if not file:
        return montage, []
    electrodes = montage.electrodes.assign(lobe=with_file(montage.electrodes, Path(file), "")["lobe"])
    notes = []
    if re.search("space-(MNI|ICBM|IXI|fsaverage)", str(file)) and (electrodes["lobe"] == "").all():
        electrodes["lobe"] = mni_lobes(*electrodes[AXES].to_numpy().T)
        notes.append(f"lobes are estimated roughly from MNI coordinates; {option('electrodes')} gives your own")
    return montage._replace(electrodes=electrodes), notes


def _timeline(raw: Any, path: Path, header: edf.EdfHeader | None) -> tuple[Timeline, list[Annotation]]:
    """The recording's stretches between pauses, and its annotations."""
    rate = raw.info["sfreq"]
    annotations = [
        Annotation(float(each["onset"] - raw.first_time), float(each["duration"]), str(each["description"]))
        for each in raw.annotations
    ]
    paused = edf.read_pauses(path, header, rate) if header else None
    if not paused:
        return Timeline.unbroken(rate, raw.n_times), annotations
    # MNE drops the annotations that lie past the joined samples, but it has the bad spans of a BIDS data set.
    timeline, in_file = paused
    return timeline, in_file + [each for each in annotations if _BAD_SPAN.match(each.label)]


def _raw_markers(
    raw: Any,
    path: Path,
    descriptions: Sequence[dict[str, Any]],
    timeline: Timeline,
    annotations: Sequence[Annotation],
    wanted: str | None,
) -> list[pd.DataFrame]:
    """The markers of each origin: the annotations, Blackrock's events, and each trigger channel."""
    marking = [each for each in annotations if not (_BAD_SPAN.match(each.label) or _JOIN.match(each.label))]
    tables = [marker_table([each.onset for each in marking], [each.label for each in marking], ANNOTATIONS)]
    events_file = blackrock.events_file(path)
    if events_file:
        tables += blackrock.nev_markers(events_file, raw.first_time)

    channels = named_channels(descriptions)
    names = [channel.name for channel in channels]
    triggers = np.array([is_trigger(channel) for channel in channels])
    if is_named(names, _SUMMED_TRIGGERS).any():
        triggers = is_named(names, _SUMMED_TRIGGERS)
    triggers |= is_named(names, [wanted or ""])
    if not triggers.any() and all(table.empty for table in tables):
        triggers = holds_levels(raw.get_data(stop=min(round(2 * timeline.rate), raw.n_times)))

    places = np.flatnonzero(triggers)
    kinds = raw.get_channel_types()
    # MNE turns a channel into volts unless it knows it for a trigger.
    scales = [1 if kinds[place] == "stim" else _VOLTS_PER_UNIT.get(channels[place].unit, 1) for place in places]
    for place, steps in zip(places, _trigger_events(raw, places, np.array(scales)), strict=True):
        times = timeline.time_of(np.array(list(steps), int))
        tables.append(marker_table(times, map(marker_label, steps.values()), names[place]))
    return tables


def _trigger_events(raw: Any, places: np.ndarray, scales: np.ndarray) -> list[dict[int, float]]:
    """For each of those channels, the level that it steps to at each sample, over its scale. Noise has no steps."""
    events: list[dict[int, float]] = [{} for _ in places]
    if not len(places):
        return events
    previous = np.zeros(len(places))
    size = round(_TRIGGER_BLOCK * raw.info["sfreq"])
    for first in tqdm(range(0, raw.n_times, size), "Reading triggers", delay=2, leave=False, disable=None):
        try:
            levels = trigger_levels(raw.get_data(places, first, min(first + size, raw.n_times)) / scales[:, None])
        except (ValueError, OSError, RuntimeError):  # the file was cut short, and is read as far as it goes
            break
        for row in np.flatnonzero(holds_levels(levels)):
            for step in trigger_steps(levels[row], float(previous[row])):
                events[row][first + step] = levels[row, step]
        previous = levels[:, -1]
    return events


def _epoch_markers(epochs: Any) -> pd.DataFrame:
    names = {value: str(name) for name, value in epochs.event_id.items()}
    labels = [names.get(value, str(value)) for value in epochs.events[:, 2]]
    return marker_table(range(len(labels)), labels, "epochs")


def _epoch(epochs: Any, picks: np.ndarray, filter: Filter, place: float) -> Filtered:
    return filter(epochs.get_data(picks, item=int(place), verbose="error")[0], round(-epochs.tmin * filter.rate))


class _RawCutter:
    """Reads only each trial's samples, so a long file needs little memory."""

    def __init__(
        self, raw: Any, picks: np.ndarray, filter: Filter, timeline: Timeline, annotations: Sequence[Annotation]
    ) -> None:
        self._raw = raw
        self._picks = picks
        self._filter = filter
        self._timeline = timeline
        spans = [(each.onset, each.onset + each.duration) for each in annotations if _BAD_SPAN.match(each.label)]
        spans += [(each.onset, each.onset) for each in annotations if _JOIN.match(each.label)]
        self._bad_starts, self._bad_ends = np.reshape(spans, (-1, 2)).T

    def __call__(self, time: float) -> Filtered | str:
        """The trial with that onset in seconds, or the reason why there is none."""
        filter = self._filter
        onset, stretch_start, stretch_end = self._timeline.locate(time)
        first_needed = onset + filter.times[0] * filter.rate
        last_needed = onset + filter.times[-1] * filter.rate
        if first_needed < stretch_start:
            return NO_SAMPLES if stretch_start == 0 else PAUSED
        if last_needed > stretch_end - 1:
            return NO_SAMPLES if stretch_end == self._raw.n_times else PAUSED

        bad_starts = onset + (self._bad_starts - time) * filter.rate
        bad_ends = onset + (self._bad_ends - time) * filter.rate
        if np.any((bad_starts < last_needed) & (bad_ends > first_needed)):
            return "the recording is marked bad there"
        # The filters' margins stop at a pause, a bad span, or the join of two runs.
        sound_start = np.ceil(bad_ends[bad_ends <= first_needed].max(initial=stretch_start) - 1e-6)
        sound_end = bad_starts[bad_starts >= last_needed].min(initial=stretch_end)
        start = max(round(onset) - filter.before, int(sound_start))
        stop = min(round(onset) + filter.after, round(sound_end))
        try:
            samples = self._raw.get_data(self._picks, start, stop, verbose="error")
        except (ValueError, OSError, RuntimeError):
            return "the file is damaged or cut short there"
        return filter(samples, max(round(onset) - start, 0))
