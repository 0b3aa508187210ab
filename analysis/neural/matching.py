"""Which marker belongs to which trial. Position alone is never enough."""

import itertools
import json
import re
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from ...trials import InputError
from ...trials.tables.cells import code, in_order, listed
from ...trials.tables.events import CATEGORIES

MIN_SHARE = 0.8  # of the longer sequence of stimuli, that the shorter must reach if it has gaps
MIN_RUN = 20  # stimuli in a row, which hardly agree by chance
NEAR = 0.05  # seconds, between a table's onset and a marker


def own_markers(markers: pd.DataFrame) -> pd.DataFrame:
    """Each trial's last finished showing, from howsure's markers among those with `time` and `label`."""
    trials, shown = {}, None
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


def stimuli_of(labels: pd.Series, events: Sequence[str]) -> np.ndarray:
    """1 or 2 for the markers of `events`, and 0 for others. MNE's Stimulus/S 1 also answers to its parts."""
    wanted = {code(name): n for n, event in enumerate(events, 1) for name in event.split("+")}
    found = {
        label: wanted.get(code(label)) or max(wanted.get(code(part), 0) for part in label.split("/"))
        for label in labels.unique()
    }
    return labels.map(found).to_numpy(int)


def two_events(labels: pd.Series, events: Sequence[str], source: str) -> Sequence[str]:
    """Those given, or else those named as the categories are, or else the only two."""
    kinds = in_order(labels.unique())
    for pair in [events] if events else [*CATEGORIES, kinds]:
        if len(pair) == 2 and {1, 2} <= set(stimuli_of(labels, pair)):
            return pair
    raise InputError(
        f"{source} has the markers {listed(kinds)}. Name the two stimuli's with --events A,B, or give --trials TABLE."
        if kinds
        else f"{source} has no markers. Give --trials a table with each trial's `onset` in seconds."
    )


def match(
    markers: pd.DataFrame, rows: pd.DataFrame, events: Sequence[str], rate: float, source: str
) -> tuple[np.ndarray, str]:
    """Each row's onset, or NaN, and how they were matched. Times count from the recording's first sample."""
    if len(own := own_markers(markers)):
        return _by_identity(own, rows, source), "by their phase and number"
    if "trial" in rows and (times := _by_number(markers, rows["trial"])) is not None:
        return times, "by the trial numbers in the markers"
    onsets = rows["onset"] if "onset" in rows else rows["sample"] / rate if "sample" in rows else None
    if onsets is not None and (len(markers) < len(rows) / 2 or _coincide(onsets, markers["time"])):
        return onsets.to_numpy(float), "by the table's onsets"
    shown, times = np.flatnonzero(rows["stimulus"]), np.full(len(rows), np.nan)
    best: tuple[np.ndarray, str] | None = None
    for pair in _candidates(markers["label"], events):
        marked = np.flatnonzero(stimuli := stimuli_of(markers["label"], pair))
        if (places := _align(rows["stimulus"].to_numpy()[shown], stimuli[marked])) is not None:
            times[shown] = np.where(places >= 0, markers["time"].to_numpy()[marked][places], np.nan)
            if best:
                raise InputError(f"In {source}, two pairs of markers follow the stimuli. Choose with --events A,B.")
            best = times.copy(), f"by the sequence of stimuli, in the markers {pair[0]} and {pair[1]}"
    if best:
        return best
    counts = [f"{label} ({n:,})" for label, n in markers["label"].value_counts().items()]
    raise InputError(
        f"The markers of {source} ({listed(counts) or 'none'}) cannot be matched to the table's {len(shown):,} trials, "
        "as they name neither the trials nor the same sequence of stimuli. Check that the two belong together, name "
        "the stimuli's markers with --events A,B, or give the table each trial's `onset` in seconds."
    )


def _by_identity(own: pd.DataFrame, rows: pd.DataFrame, source: str) -> np.ndarray:
    if "trial" not in rows or rows[rows["usable"]].duplicated(["phase", "trial"]).any():
        raise InputError(f"The markers of {source} name their trials. Give the table one row for each `trial`.")
    found = (
        rows[["phase", "trial"]]
        .astype({"trial": float})
        .merge(own.astype({"trial": float}), "left")
        .set_axis(rows.index)
    )
    for role in {"stimulus", "response"} & set(rows):
        if (wrong := rows["usable"] & found[role].notna() & (found[role] != rows[role])).any():
            raise InputError(
                f"The markers of {source} and the table disagree on the {role} of trial {_names(rows[wrong])}. "
                "Check that both are of the same session."
            )
    return found["time"].to_numpy(float)


def _by_number(markers: pd.DataFrame, trials: pd.Series) -> np.ndarray | None:
    digits = [re.fullmatch(r"(?i)(?:.*trial\D*)?(\d{1,9})", label) for label in markers["label"]]
    times = pd.Series({float(found[1]): time for found, time in zip(digits, markers["time"], strict=True) if found})
    # Trigger codes are numbers too, but they come again and again, or in no order.
    counting = len(times) > max(MIN_RUN, 0.9 * sum(map(bool, digits))) and np.mean(np.diff(times.index) > 0) > 0.95
    same_start = (0 in times.index) == (trials == 0).any()
    return trials.map(times).to_numpy(float) if counting and same_start and trials.dropna().is_unique else None


def _coincide(onsets: pd.Series, times: pd.Series) -> bool:
    known, ordered = onsets.dropna().to_numpy(), np.sort(times)
    return (
        bool(len(known))
        and np.mean(np.searchsorted(ordered, known - NEAR) < np.searchsorted(ordered, known + NEAR)) > 0.5
    )


def _candidates(labels: pd.Series, events: Sequence[str]) -> Iterator[Sequence[str]]:
    named = [pair for pair in CATEGORIES if {1, 2} <= set(stimuli_of(labels, pair))]
    if events or named:
        yield events or named[0]
    else:
        yield from itertools.permutations(labels.value_counts().index[:12], 2)


def _align(table: np.ndarray, marked: np.ndarray) -> np.ndarray | None:
    """For each of the table's stimuli, its place among the marked ones, or -1. Either may lack some of the other's.

    Where one of a run of like stimuli is missing, nothing says which, so the whole run is left out.
    """
    short, long = sorted((table, marked), key=len)
    text, part = long.astype(np.uint8).tobytes(), short.astype(np.uint8).tobytes()
    if len(short) < MIN_RUN or len(set(part)) < 2:
        return None
    if (start := text.find(part)) >= 0 and start == text.rfind(part):
        early = late = start + np.arange(len(short))
    else:
        early, late = _embed(part, text), _embed(part[::-1], text[::-1])
        if early is None or late is None or len(short) < MIN_SHARE * len(long):
            return None
        late = len(long) - 1 - late[::-1]
    if (sure := early == late).mean() < 0.5:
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
    """A line for each reason. Without a column `trial`, a trial's number is its row's."""
    return [
        f"{len(own):,} trials are left out, as {why}: {_names(rows.loc[own.index])}"
        for why, own in reasons.groupby(reasons)
    ]
