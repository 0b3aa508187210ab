"""Which marker belongs to which trial. Position alone is never enough."""

import itertools
import json
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple, NoReturn

import numpy as np
import pandas as pd

from ...core.advice import Doubt, Remedy, option
from ...core.errors import InputError
from ...core.labels import listed
from ...trials.tables.events import CATEGORIES
from .marked_trials import OTHER_EVENT, NoMarkers, described
from .markers import NO_MARKERS, by_origin, distance_to_nearest, event_name, stimuli_of

MIN_SHARE = 0.8  # of the longer sequence of stimuli, that the shorter must reach if it has gaps
MIN_RUN = 20  # stimuli in a row, which hardly agree by chance
NEAR = 0.05  # seconds, between a table's onset and a marker


def own_markers(markers: pd.DataFrame) -> pd.DataFrame:
    """Read the markers that howsure's own task sent, among any others.

    Args:
        markers: A row for each, with its `time` in seconds and its `label`.

    Returns:
        A row for each trial's last finished showing: `phase`, `trial`, the `time` of the onset, `stimulus`, `response`
        and `confidence`.
    """
    trials = {}
    shown = None
    for time, label in zip(markers["time"], markers["label"], strict=True):
        try:
            marker = json.loads(label) if label.startswith("{") else None
        except ValueError:
            continue
        match marker:
            case {"event": "stimulus", "phase": str(phase), "trial": int(trial), "stimulus": int(stimulus)}:
                shown = {"phase": phase, "trial": trial, "time": time, "stimulus": stimulus}
            case {"event": "response" | "confidence" as event, "phase": phase, "trial": trial} if shown:
                if (phase, trial) == (shown["phase"], shown["trial"]):
                    shown[event] = marker.get(event)
                    if event == "confidence":
                        trials[phase, trial] = shown
    return pd.DataFrame(trials.values(), columns=["phase", "trial", "time", "stimulus", "response", "confidence"])


def match(markers: pd.DataFrame, rows: pd.DataFrame, events: Sequence[str], source: str) -> tuple[np.ndarray, str]:
    """Tie a table's rows to a recording's markers.

    Args:
        markers: As `markers.gathered` gives them.
        rows: The table's trials, with `stimulus`, and perhaps `trial` and `onset`.
        events: The two stimuli's markers, or nothing to have them found.
        source: What messages call the recording.

    Returns:
        Each row's onset in seconds from the first sample, or NaN; and how they were matched, in words.
    """
    own = own_markers(markers)
    if len(own):
        return _by_identity(own, rows, source), "by their phase and number"

    groups: dict[str | None, pd.DataFrame] = {None: markers}
    if markers["origin"].nunique() > 1:
        # All origins together come last. They serve when a stream was restarted in mid-session.
        groups = {**by_origin(markers), None: markers.sort_values("time", kind="stable")}
    if "trial" in rows:
        numbered = [_by_number(group, rows["trial"]) for group in groups.values()]
        numbered = [times for times in numbered if times is not None]
        if numbered:
            return max(numbered, key=_n_known), "by the trial numbers in the markers"
    if "onset" in rows:
        onsets = rows["onset"].to_numpy(float)
        if len(markers) < len(rows) / 2 or n_at_markers(onsets, markers) > _n_known(onsets) / 2:
            return onsets, "by the table's onsets"

    found = [each for origin, group in groups.items() for each in _by_sequence(group, origin, rows, events)]
    if not found:
        _refuse_unmatched(groups, rows, events, source)
    best = max(found, key=lambda candidate: _n_known(candidate.times))
    rivals = [other for other in found if np.any(abs(other.times - best.times) > OTHER_EVENT / 2)]
    if rivals:
        # A stimulus comes before the responses and the feedback that follow its sequence.
        ordered = sorted([best, rivals[0]], key=lambda candidate: np.nansum(candidate.times - best.times))
        remedies = [candidate.remedy for candidate in ordered]
        raise Doubt(f"In {source}, two pairs of markers follow the stimuli, at different times.", *remedies)
    return best.times, f"by the sequence of stimuli, in the markers {best.name}"


class _Sequence(NamedTuple):
    """Two kinds of marker that follow the table's stimuli."""

    times: np.ndarray  # each row's onset, or NaN
    pair: Sequence[str]
    origin: str | None  # None for all together

    @property
    def name(self) -> str:
        return f"{self.pair[0]} and {self.pair[1]}" + (f" of {self.origin}" if self.origin else "")

    @property
    def remedy(self) -> Remedy:
        origin = {"markers": self.origin} if self.origin else {}
        return Remedy(f"If {self.name} mark the stimuli's onsets", events=list(self.pair), **origin)


def _n_known(times: np.ndarray) -> int:
    return int(np.isfinite(times).sum())


def _by_sequence(
    markers: pd.DataFrame, origin: str | None, rows: pd.DataFrame, events: Sequence[str]
) -> Iterator[_Sequence]:
    """Each pair of kinds of marker that comes in the order of the table's stimuli."""
    shown = np.flatnonzero(rows["stimulus"])
    for pair in _candidates(markers["label"], events):
        stimuli = stimuli_of(markers["label"], pair)
        marked = np.flatnonzero(stimuli)
        places = _align(rows["stimulus"].to_numpy()[shown], stimuli[marked])
        if places is not None:
            times = np.full(len(rows), np.nan)
            times[shown] = np.where(places >= 0, markers["time"].to_numpy()[marked][places], np.nan)
            yield _Sequence(times, pair, origin)


def _refuse_unmatched(
    groups: dict[str | None, pd.DataFrame], rows: pd.DataFrame, events: Sequence[str], source: str
) -> NoReturn:
    cause = (
        f"The markers of {source} ({described(groups[None]) or 'none'}) cannot be matched to the table's "
        f"{np.count_nonzero(rows['stimulus']):,} trials, as they name neither the trials nor the same sequence of "
        "stimuli. Check that the two belong together."
    )
    remedies = []
    if events:
        others = (each for origin, group in groups.items() for each in _by_sequence(group, origin, rows, ()))
        remedies = [candidate.remedy for candidate in itertools.islice(others, 1)]
    if "onset" in rows:
        case = "If the table's onsets count from the first sample, although the markers lie elsewhere"
        remedies.append(Remedy(case, markers=NO_MARKERS))
    if not remedies:
        cause += (
            " If they do, give the table each trial's `onset` in seconds from the first sample. Where a stimulus has "
            f"several markers, {option('events')} can join them with +."
        )
    raise NoMarkers(cause, *remedies)


def _by_identity(own: pd.DataFrame, rows: pd.DataFrame, source: str) -> np.ndarray:
    """Each row's onset, from howsure's own markers, which name their phase and trial."""
    if "trial" not in rows or rows[rows["usable"]].duplicated(["phase", "trial"]).any():
        raise InputError(f"The markers of {source} name their trials. Give the table one row for each `trial`.")
    identities = rows[["phase", "trial"]].astype({"trial": float})
    found = identities.merge(own.astype({"trial": float}), "left").set_axis(rows.index)
    for role in ("stimulus", "response"):
        if role not in rows:
            continue
        wrong = rows["usable"] & found[role].notna() & (found[role] != rows[role])
        if wrong.any():
            raise InputError(
                f"The markers of {source} and the table disagree on the {role} of trial {_names(rows[wrong])}. "
                "Check that both are of the same session."
            )
    return found["time"].to_numpy(float)


def _by_number(markers: pd.DataFrame, trials: pd.Series) -> np.ndarray | None:
    """Each trial's onset from markers such as "17" or "trial 17", or None if the markers do not count the trials."""
    time_of_number = {}
    n_numbered = 0
    for label, time in zip(markers["label"], markers["time"], strict=True):
        numbered = re.fullmatch(r"(?i)(?:.*trial\D*)?(\d{1,9})", label)
        if numbered:
            time_of_number[float(numbered[1])] = time
            n_numbered += 1
    times = pd.Series(time_of_number)
    # Trigger codes are numbers too, but they come again and again, or in no order.
    mostly_distinct = len(times) > max(MIN_RUN, 0.9 * n_numbered)
    counting = mostly_distinct and np.mean(np.diff(times.index) > 0) > 0.95
    same_start = (0 in times.index) == (trials == 0).any()
    if counting and same_start and trials.dropna().is_unique:
        return trials.map(times).to_numpy(float)
    return None


def n_at_markers(onsets: np.ndarray, markers: pd.DataFrame) -> int:
    """How many of the onsets have a marker at their time."""
    return int(np.sum(distance_to_nearest(onsets, markers["time"].to_numpy()) < NEAR))


def _candidates(labels: pd.Series, events: Sequence[str]) -> Iterator[Sequence[str]]:
    """The pairs of markers to try: the user's, or a pair with known names, or any two of the commonest."""
    named = [pair for pair in CATEGORIES if {1, 2} <= set(stimuli_of(labels, pair))]
    if events or named:
        yield events or named[0]
    else:
        common = [event_name(str(label)) for label in labels.value_counts().index[:12]]
        yield from itertools.permutations(common, 2)


def _align(table: np.ndarray, marked: np.ndarray) -> np.ndarray | None:
    """For each of the table's stimuli, its place among the marked ones, or -1. Either may lack some of the other's.

    Where one of a run of like stimuli is missing, nothing says which, so the whole run is left out.
    """
    short, long = sorted((table, marked), key=len)
    # As bytes, they can be searched as text is.
    text = long.astype(np.uint8).tobytes()
    part = short.astype(np.uint8).tobytes()
    if len(short) < MIN_RUN or len(set(part)) < 2:
        return None
    # `early` and `late` are the first and the last place in the long sequence that each item of the short one can have.
    start = text.find(part)
    if start >= 0 and start == text.rfind(part):
        early = start + np.arange(len(short))
        late = early
    else:
        early = _embed(part, text)
        from_the_end = _embed(part[::-1], text[::-1])
        if early is None or from_the_end is None or len(short) < MIN_SHARE * len(long):
            return None
        late = len(long) - 1 - from_the_end[::-1]
    sure = early == late
    if sure.mean() < 0.5:
        return None
    if short is table:
        return np.where(sure, early, -1)
    places = np.full(len(table), -1)
    places[early[sure]] = np.flatnonzero(sure)
    return places


def _embed(part: bytes, text: bytes) -> np.ndarray | None:
    """The earliest places at which `part` can lie in `text`, with gaps."""
    places = [-1]
    for item in part:
        places.append(text.find(item, places[-1] + 1))
        if places[-1] < 0:
            return None
    return np.array(places[1:])


def _names(rows: pd.DataFrame) -> str:
    numbers = rows["trial"].fillna(0) if "trial" in rows else rows.index + 1
    return listed([f"{number:.0f}" for number in numbers], 20)


def name_missing(rows: pd.DataFrame, reasons: pd.Series) -> list[str]:
    """Say which trials are left out, in a line for each reason.

    Args:
        rows: All the trials. Without a column `trial`, a trial's number is its row's.
        reasons: The reason for each one that is left out, under its label in `rows`.
    """
    return [
        f"{len(own):,} trials are left out, as {why}: {_names(rows.loc[own.index])}"
        for why, own in reasons.groupby(reasons)
    ]
