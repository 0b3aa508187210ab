"""The trials of a recording that has no table: one for each showing that its markers record."""

import itertools
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ...core.advice import Doubt, Remedy, option
from ...core.labels import code, in_order, listed
from ...trials.tables.events import CATEGORIES, Events
from .markers import by_origin, distance_to_nearest, event_name, stimuli_of, take_turns, without_repeats

SAME_EVENT = 0.1  # seconds, between the markers of one event in two origins
MIN_COPIED = 0.8  # the share of an origin's markers that another has too, if it is a copy
OTHER_EVENT = 0.5  # seconds; a marker of a copy is new only if the original has none this near
MIN_ORIGIN_SHARE = 0.1  # of the fullest origin's markers; with fewer, an origin only happens to hold the same codes
_MAX_REMEDIES = 4


class NoMarkers(Doubt):
    """The recording's markers do not give the trials that were asked for."""


def marked_events(markers: pd.DataFrame, events: Sequence[str], source: str) -> tuple[Events, np.ndarray, str]:
    """Make a trial of each showing of the two stimuli.

    Args:
        markers: As `markers.gathered` gives them.
        events: The two stimuli's markers, or nothing to have them found.
        source: What messages call the recording.

    Returns:
        The trials, their onsets in seconds, and how they were found, in words.
    """
    pair = _two_events(markers, events, source)
    rows = markers.assign(stimulus=stimuli_of(markers["label"], pair), usable=True).query("stimulus > 0")
    rows, notes = _each_showing_once(rows, source)
    _refuse_mixed_phases(rows, pair, source)
    how = f"as the markers {pair[0]} and {pair[1]}"
    if markers["origin"].nunique() > 1:
        how += f" in {listed(list(rows['origin'].unique()))}"
    return Events(rows, rows, tuple(pair), notes), rows["time"].to_numpy(), how


def _two_events(markers: pd.DataFrame, events: Sequence[str], source: str) -> Sequence[str]:
    """Those given, or else those named as the categories are, or else the only two."""
    for pair in [events] if events else [*CATEGORIES, _only_kinds(markers)]:
        if len(pair) == 2 and {1, 2} <= set(stimuli_of(markers["label"], pair)):
            return pair
    if markers.empty:
        raise NoMarkers(
            f"{source} has no markers. Only a table with each trial's `stimulus`, and its `onset` in seconds from the "
            f"first sample, can take their place: give its path to {option('trials')}."
        )
    asked = f", but not both {events[0]} and {events[1]}" if events else ""
    cause = f"{source} has the markers {described(markers)}{asked}."
    remedies = _likely_pairs(markers)
    if not remedies:
        cause += (
            f" They do not tell two stimuli apart, so give {option('trials')} a table with each `stimulus` and `onset`."
        )
    raise NoMarkers(cause, *remedies)


def described(markers: pd.DataFrame) -> str:
    """The commonest labels with their counts, and their origins if there are several."""
    origins = by_origin(markers)
    parts = []
    for origin, own in list(origins.items())[:6]:
        counts = listed([f"{str(label)[:30]} ({count:,})" for label, count in own["label"].value_counts().items()])
        parts.append(f"{counts} in {origin}" if len(origins) > 1 else counts)
    return "; ".join(parts)


def _only_kinds(markers: pd.DataFrame) -> list[str]:
    """The kinds of marker, without the origins that say nothing more: sparse ones, constant ones and copies."""
    origins = list(by_origin(markers).values())
    varied = [own for own in origins if own["label"].nunique() > 1]
    most = max(map(len, varied), default=0)
    telling = []
    for own in varied:
        times = own["time"].to_numpy()
        copied = any(
            earlier["label"].nunique() == 2 and _share_near(earlier["time"].to_numpy(), times) >= MIN_COPIED
            for earlier in telling
        )
        if len(own) >= MIN_ORIGIN_SHARE * most and not copied:
            telling.append(own)
    labels = pd.concat(telling)["label"] if telling else markers["label"]
    return [event_name(label) for label in in_order(labels.unique())]


def _share_near(times: np.ndarray, others: np.ndarray) -> float:
    return float(np.mean(distance_to_nearest(times, others) <= SAME_EVENT))


def _likely_pairs(markers: pd.DataFrame) -> list[Remedy]:
    """Advice for each pair of markers that could be the stimuli. Those come before the responses, so the first pair
    to appear is the likeliest."""
    origins = by_origin(markers)
    found = []
    for origin, own in origins.items():
        common = own["label"].value_counts().head(12)
        paired = set()
        for pair in itertools.combinations(in_order(map(str, common.index[common >= 5])), 2):
            shown = own[own["label"].isin(pair)]
            # Each of two stimuli sometimes comes twice in a row, unlike a fixation and the stimulus after it.
            repeats = shown["label"][shown["label"] == shown["label"].shift()]
            if repeats.nunique() == 2 and paired.isdisjoint(pair):
                paired.update(pair)
                options: dict[str, object] = {"events": [event_name(label) for label in pair]}
                case = f"If {pair[0]} and {pair[1]} are the two stimuli"
                if len(origins) > 1:
                    options["markers"] = origin
                    case = f"If {pair[0]} and {pair[1]} in {origin} are the two stimuli"
                found.append((shown["time"].iloc[0], Remedy(case, **options)))
    found.sort(key=lambda entry: entry[0])
    return [remedy for _, remedy in found[:_MAX_REMEDIES]]


def _each_showing_once(rows: pd.DataFrame, source: str) -> tuple[pd.DataFrame, list[str]]:
    """Join the origins' stimulus markers. A trial that came twice would be tested on a decoder trained on it."""
    origins = {origin: without_repeats(own, "stimulus") for origin, own in by_origin(rows).items()}
    fullest = max(origins.values(), key=len)
    kept = rows[:0]
    notes = []
    for origin, own in origins.items():
        if len(own) < MIN_ORIGIN_SHARE * len(fullest) and _during(own, fullest).any():
            notes.append(f"{origin} holds the stimuli's codes only {len(own):,} times, and is not used")
            continue
        distances = np.empty(len(own))
        for stimulus in (1, 2):
            same = (own["stimulus"] == stimulus).to_numpy()
            earlier = kept["time"][kept["stimulus"] == stimulus].to_numpy()
            distances[same] = distance_to_nearest(own["time"].to_numpy()[same], earlier)
        rivals = _during(own, kept)
        if rivals.any():
            if np.mean(distances[rivals] <= SAME_EVENT) < MIN_COPIED and _share_copied(kept, own) < MIN_COPIED:
                _refuse_rivals(origins, source)
            new = distances > OTHER_EVENT
            notes.append(
                f"{np.sum(~new):,} markers in {origin} repeat those in {kept['origin'].iloc[0]}, and count once"
            )
            own = own[new]
        kept = pd.concat([kept, own])
    return kept.sort_values("time", kind="stable", ignore_index=True), notes


def _during(rows: pd.DataFrame, others: pd.DataFrame) -> np.ndarray:
    """For each row, whether one origin among the others was marking the same stimulus at that time."""
    inside = np.zeros(len(rows), bool)
    for (_, stimulus), own in others.groupby(["origin", "stimulus"]):
        between = rows["time"].between(own["time"].min() - SAME_EVENT, own["time"].max() + SAME_EVENT)
        inside |= (between & (rows["stimulus"] == stimulus)).to_numpy()
    return inside


def _share_copied(rows: pd.DataFrame, others: pd.DataFrame) -> float:
    """The share of the rows that the others have too, with the same stimulus."""
    shares = []
    for stimulus, own in rows.groupby("stimulus"):
        shares.append(_share_near(own["time"].to_numpy(), others["time"][others["stimulus"] == stimulus].to_numpy()))
    return min(shares)


def _refuse_rivals(origins: dict[str, pd.DataFrame], source: str) -> None:
    names = sorted(origins, key=lambda origin: origins[origin]["time"].iloc[0])
    counts = listed([f"{name} ({len(origins[name]):,})" for name in names])
    remedies = [Remedy(f"If {name} marks the stimuli", markers=name) for name in names[:_MAX_REMEDIES]]
    raise Doubt(f"In {source}, the stimuli's codes come at different times in: {counts}.", *remedies)


def _refuse_mixed_phases(rows: pd.DataFrame, pair: Sequence[str], source: str) -> None:
    """Refuse events such as 1 and 2 that match both `stimulus/1` and `response/1`."""
    codes = {code(name) for event in pair for name in event.split("+")}
    other_parts = [[part for part in label.split("/") if code(part) not in codes] for label in rows["label"]]
    phases = pd.Series(["/".join(parts) for parts in other_parts], rows.index, str)
    if not take_turns(phases) or (rows.groupby(phases)["stimulus"].nunique() < 2).any():
        return
    remedies = []
    for _, own in rows.groupby(phases, sort=False):
        events = ["+".join(map(event_name, own["label"][own["stimulus"] == stimulus].unique())) for stimulus in (1, 2)]
        remedies.append(Remedy(f"If {events[0]} and {events[1]} are the stimuli", events=events))
    raise Doubt(
        f"In {source}, {pair[0]} and {pair[1]} mark several events of each trial: {described(rows)}.", *remedies
    )
