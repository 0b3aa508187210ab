"""Giving a recording its trials: from a table or a journal, or else from what the recording itself holds."""

import re
from pathlib import Path

import numpy as np

from ...core.advice import Doubt, Remedy
from ...core.errors import InputError
from ...core.labels import listed
from ...trials import FACE_HOUSE, Session
from ...trials.dataset import trial_table
from ...trials.session_files import read_sessions
from ...trials.sources import describe_file, holds_sessions
from ...trials.tables import Reading
from ...trials.tables.events import CATEGORIES, Events, read_events
from .finding import recording_stem
from .marked_trials import marked_events
from .markers import stimuli_of
from .matching import match, n_at_markers, own_markers
from .settings import DecodeSettings
from .sources import Source


def session_events(session: Session) -> Events:
    """Return the main trials of one of howsure's own sessions, which must be of faces and houses."""
    facts = session.header.settings.facts
    if facts.choices != FACE_HOUSE:
        task = facts.title.lower()
        raise InputError(f"Session {session.header.session} is of the {task}. Give one of faces and houses.")
    rows = trial_table([trial for trial in session.trials if trial.phase == "main"])
    about = {
        "participant": session.header.participant,
        "usable": True,
        "simulated": session.header.observer is not None,
    }
    return Events(rows.assign(**about), rows, FACE_HOUSE, [])


def read_table(path: Path, reading: Reading) -> tuple[Events, dict[str, str]]:
    """The trials in a table or a journal, and the file's path and hash."""
    if holds_sessions(path):
        source = read_sessions([path])[0]
        return session_events(source.session), source.files[0]
    content = path.read_bytes()
    return read_events(path, content, reading.changed(task=None)), describe_file(path, content)


def own_rows(events: Events, name: str | None, path: Path, table: Path, alone: bool) -> tuple[Events, str | None]:
    """Take a recording's rows from a table that may hold several people.

    Args:
        events: The table's trials.
        name: The participant, if the user or the recording has named them.
        path: The recording.
        table: The table.
        alone: Whether the table serves this recording alone.

    Returns:
        The rows, and the participant's name if it is known by now.
    """
    people = list(events.rows["participant"].unique())
    if len(people) == 1:
        unnamed = people[0] == table.stem and alone
        return events, name or (None if unnamed else people[0])

    text = f"sub-{name}" if name else recording_stem(path)
    in_name = [person for person in people if re.search(rf"(?i)(?<![^\W_]){re.escape(person)}(?![^\W_])", text)]
    owners = [name] if name in people else in_name
    if len(owners) == 1:
        return events._replace(rows=events.rows[events.rows["participant"] == owners[0]]), owners[0]
    cause = f"{table} has the participants {listed(people)}, and the name of {path} does not say whose it is."
    if not alone:  # --participant would give all the recordings to one person
        raise InputError(f"{cause} Put each recording's ID in its name, such as {people[0]}_{path.name}.")
    raise Doubt(cause, *(Remedy(f"If it is {person}'s", participant=person) for person in (owners or people)[:4]))


def onsets_of(source: Source, events: Events, settings: DecodeSettings, path: Path) -> tuple[np.ndarray, str]:
    """Find a table's trials in a recording.

    Args:
        source: The recording.
        events: The table's trials.
        settings: Its `events` may name the stimuli's markers.
        path: The recording's file, for messages.

    Returns:
        Each row's onset as `source.trial_at` takes it, or NaN; and how they were found, in words.
    """
    if source.epochs is not None:
        return _epoch_places(source, events, settings, path)
    rows = events.rows
    if "sample" in rows and "onset" not in rows:
        samples = rows["sample"].to_numpy(float)
        rows = rows.assign(onset=source.time_of(samples) if source.time_of else samples / source.filter.rate)
    elif "onset" in rows and source.time_of:
        # Onsets count real time, unless the markers show that they were read off the samples, which skip the pauses.
        stated = rows["onset"].to_numpy(float)
        readings = (stated, source.time_of(stated * source.filter.rate))
        rows = rows.assign(onset=max(readings, key=lambda onsets: n_at_markers(onsets, source.markers)))
    return match(source.markers, rows, settings.events, str(path))


def _epoch_places(source: Source, events: Events, settings: DecodeSettings, path: Path) -> tuple[np.ndarray, str]:
    rows = events.rows
    epochs = source.epochs
    places = np.full(len(rows), np.nan)
    if len(rows) == len(epochs):
        places[:] = np.arange(len(epochs))
        how = "row by row"
    elif len(rows) == len(epochs.drop_log):
        places[epochs.selection] = np.arange(len(epochs))
        how = "by the file's record of dropped epochs"
    else:
        try:
            return match(source.markers, rows.drop(columns="onset", errors="ignore"), settings.events, str(path))
        except InputError:
            raise InputError(
                f"{path} has {len(epochs):,} epochs, and its table has {len(rows):,} rows. Give a row for each epoch."
            ) from None

    named = settings.events or (events.labels if events.labels in CATEGORIES else ())
    known = ~np.isnan(places)
    listed_stimuli = rows["stimulus"][known]
    marked = stimuli_of(source.markers["label"], named)[places[known].astype(int)]
    wrong = (marked > 0) & (listed_stimuli > 0) & (marked != listed_stimuli)
    if wrong.any():
        cause = f"{wrong.sum():,} epochs of {path} are marked as the other stimulus than their rows"
        if settings.events and wrong.all():
            raise Doubt(f"{cause}.", Remedy("To name the markers in the table's order", events=settings.events[::-1]))
        raise InputError(f"{cause}, first row {wrong.index[wrong][0] + 1}. Put the table in the epochs' order.")
    return places, how


def events_within(source: Source, settings: DecodeSettings, path: Path) -> tuple[Events, np.ndarray, str]:
    """Read the trials that a recording itself describes, for when there is no table.

    Args:
        source: The recording.
        settings: Its `events` may name the stimuli's markers.
        path: The recording's file, for messages.

    Returns:
        The trials, their onsets as `source.trial_at` takes them, and how those were found, in words.
    """
    own = own_markers(source.markers)
    if source.session and source.session.trials:
        events = session_events(source.session)
    elif source.epochs is not None and "stimulus" in getattr(source.epochs.metadata, "columns", ()):
        content = source.epochs.metadata.to_csv(index=False).encode()
        events = read_events(path.with_name("metadata.csv"), content, Reading())
    elif len(own):
        if own["stimulus"].max() > 2:
            raise InputError(f"{path} is of the digit task. Give a recording of faces and houses.")
        rows = own[own["phase"] == "main"].assign(usable=True)
        events = Events(rows, rows, FACE_HOUSE, [f"{path.name} has only the markers, which lack contrast and RT"])
    else:
        return marked_events(source.markers, settings.events, str(path))
    return events, *onsets_of(source, events, settings, path)
