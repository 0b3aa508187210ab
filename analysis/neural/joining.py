"""Joining one participant's recordings into one set of trials."""

import itertools
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...core.errors import InputError
from ...trials.tables.events import Events
from .electrodes import with_file
from .features import Recording
from .filters import Filtered
from .matching import name_missing
from .settings import MAX_TRIALS, DecodeSettings

ROLES = ["trial", "stimulus", "response", "confidence", "rt", "difficulty", "fold"]
NO_MARKER = "no marker can be tied to them"


@dataclass
class RecordingPart:
    """One recording's share of a participant's trials."""

    table: Path  # the file that lists its trials
    events: Events
    outcomes: dict[Any, Filtered | str]  # for each row, the trial or the reason why there is none
    recording: Recording  # without its trials
    epoched: bool

    @property
    def path(self) -> str:
        """The path of the recording's file."""
        return self.recording.inputs[0]["path"]


def joined(parts: list[RecordingPart], settings: DecodeSettings) -> Recording:
    """Join one participant's recordings.

    Args:
        parts: Their recordings, in order. Those that share a table of trials must be neighbours.
        settings: Its `electrodes` may name a table of their places.

    Returns:
        One recording with the trials of all the parts, and a note on each trial that is left out.
    """
    _refuse_copies(parts)
    _refuse_unlike(parts)
    first = parts[0].recording
    notes = list(dict.fromkeys(note for part in parts for note in part.recording.notes))
    tables = []
    filtered = []
    for _, sharing in itertools.groupby(parts, lambda part: part.table):
        rows, trials, missing = _trials_of_one_table(list(sharing))
        tables += rows
        filtered += trials
        notes += missing
    if not 0 < len(filtered) <= MAX_TRIALS:
        raise InputError(
            f"{first.participant} has {len(filtered):,} trials, and decoding takes 1 to {MAX_TRIALS:,}. "
            f"{'; '.join(notes)}."
        )

    marked_bad = np.max([part.recording.electrodes["bad"].to_numpy(object) for part in parts], axis=0)
    electrodes = first.electrodes.assign(bad=marked_bad)
    if settings.electrodes:
        electrodes = with_file(electrodes, settings.electrodes, first.participant)
    return replace(
        first,
        trials=pd.concat(tables, join="inner", ignore_index=True),
        filtered=filtered,
        electrodes=electrodes,
        simulated=any(part.recording.simulated for part in parts),
        notes=notes,
        inputs=[source for part in parts for source in part.recording.inputs],
        left_out={name: reason for part in parts for name, reason in part.recording.left_out.items()},
    )


def _refuse_copies(parts: list[RecordingPart]) -> None:
    """A trial that came twice would be tested on a decoder that was trained on it."""
    for first, second in itertools.combinations(parts, 2):
        hashes = {part.recording.inputs[0].get("sha256", part.path) for part in (first, second)}
        copied = len(hashes) == 1 and first.path != second.path
        if copied or first.epoched != second.epoched:
            fault = "a copy of a file" if copied else "both raw data and epochs"
            raise InputError(
                f"{first.recording.participant} has {fault}: {first.path} and {second.path}. Give only one of them."
            )


def _refuse_unlike(parts: list[RecordingPart]) -> None:
    first = parts[0].recording
    for part in parts[1:]:
        other = part.recording
        alike = {
            "channels": list(other.electrodes["electrode"]) == list(first.electrodes["electrode"]),
            "times": list(other.times) == list(first.times),
            "stimuli": other.labels == first.labels,
        }
        differences = [name for name, same in alike.items() if not same]
        if differences:
            raise InputError(
                f"{parts[0].path} and {part.path} are of {first.participant}, but differ in their "
                f"{' and '.join(differences)}. Decode them apart."
            )


def _trials_of_one_table(parts: list[RecordingPart]) -> tuple[list[pd.DataFrame], list[Filtered], list[str]]:
    """Each part's rows, all their trials, and notes on the rows that no part holds."""
    tables = []
    found = {}
    reasons = {}
    for part in parts:
        cut = {row: outcome for row, outcome in part.outcomes.items() if isinstance(outcome, Filtered)}
        if found.keys() & cut.keys():
            raise InputError(f"Two recordings hold the same trials of {part.table}. Give each its own table.")
        found |= cut
        tables.append(part.events.rows.loc[list(cut)].filter(ROLES))
        for row, outcome in part.outcomes.items():
            # The recording that has a trial's marker knows best why the trial is missing.
            if isinstance(outcome, str) and reasons.get(row, NO_MARKER) == NO_MARKER:
                reasons[row] = outcome
    missing = pd.Series(reasons, dtype=str).drop(list(found), errors="ignore")
    return tables, list(found.values()), name_missing(parts[0].events.rows, missing)
