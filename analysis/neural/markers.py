"""A recording's markers, as a table with a `time` in seconds, a `label` and an `origin`.

The origin is where a marker was found: the file's annotations, a trigger channel, or one channel of a marker stream.
One event can reach a recording by several of these ways, and must still count once.
"""

import re
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from ...core.advice import Doubt, Remedy
from ...core.labels import code, listed

ANNOTATIONS = "annotations"
NO_MARKERS = "none"  # for `--markers`
MAX_REPEAT_TIME = 0.25  # seconds, within which the same marker again may be the same event
MAX_STEP_SHARE = 0.1  # of a trigger channel's samples, at which its level changes
MAX_TURNS = 6  # kinds of event in a trial's cycle


def marker_table(times: Iterable[float], labels: Iterable[str], origin: str) -> pd.DataFrame:
    """Make the table of one origin's markers, in the order of time.

    Args:
        times: In seconds from the first sample.
        labels: The text of each.
        origin: Where they were found, such as a channel's name.
    """
    table = pd.DataFrame({"time": np.array(list(times), float), "label": pd.Series(list(labels), dtype=str)})
    return table.assign(origin=origin).sort_values("time", kind="stable", ignore_index=True)


def marker_label(value: str | float) -> str:
    """A marker's text. A whole number has no decimals, whichever way it was stored."""
    if isinstance(value, str) or not float(value).is_integer():
        return str(value)
    return str(int(value))


def trigger_steps(levels: np.ndarray, previous: float = 0) -> np.ndarray:
    """The samples at which a trigger channel takes a new level other than 0. `previous` is the level before them."""
    return np.flatnonzero((np.diff(levels, prepend=previous) != 0) & (levels != 0))


def trigger_levels(samples: np.ndarray) -> np.ndarray:
    """A trigger channel's samples as whole numbers, since a file's scaling can leave a code of 2 as 1.9998."""
    return np.nan_to_num(samples.astype(float), posinf=0, neginf=0).round()


def holds_levels(samples: np.ndarray) -> np.ndarray:
    """For each channel of samples[channel, sample], whether it seldom changes, like a trigger channel."""
    return np.count_nonzero(samples[:, 1:] != samples[:, :-1], axis=1) <= MAX_STEP_SHARE * samples.shape[1]


def gathered(tables: Sequence[pd.DataFrame], wanted: str | None, source: str) -> tuple[pd.DataFrame, list[str]]:
    """Join the markers of a recording's origins, the most trusted first.

    Args:
        tables: One for each origin.
        wanted: The origin to take alone, a stream's name for all its channels, or `none`.
        source: What messages call the recording.

    Returns:
        The markers, and a note for each origin that sent some twice.
    """
    tables = [table for table in tables if len(table)]
    if wanted:
        tables = _chosen(tables, wanted, source)
    single = []
    notes = []
    for table in tables:
        single.append(without_repeats(table, "label"))
        n_repeats = len(table) - len(single[-1])
        if n_repeats:
            notes.append(f"{n_repeats:,} markers in {table['origin'][0]} repeat the one before, and count once")
    return pd.concat([marker_table([], [], ""), *single], ignore_index=True), notes


def _chosen(tables: Sequence[pd.DataFrame], wanted: str, source: str) -> list[pd.DataFrame]:
    names = [str(table["origin"][0]) for table in tables]
    pattern = re.escape(wanted) + "(:.*)?"
    chosen = [table for table, name in zip(tables, names, strict=True) if re.fullmatch(pattern, name, re.IGNORECASE)]
    if chosen or wanted == NO_MARKERS:
        return chosen
    remedies = [Remedy(f"For those in {name}", markers=name) for name in names[:6]]
    remedies.append(Remedy("To go by the onsets in a table", markers=NO_MARKERS))
    raise Doubt(f"{source} has no markers in {wanted!r}. It has them in: {listed(names) or 'nothing'}.", *remedies)


def without_repeats(markers: pd.DataFrame, column: str) -> pd.DataFrame:
    """Drop each of one origin's markers that follows at once on another with the same value in that column."""
    if len(markers) < 3:
        return markers
    # Pictures can be shown in quick succession, so "at once" is also relative to the task's pace.
    limit = min(MAX_REPEAT_TIME, markers["time"].diff().quantile(0.9) / 5)
    return markers[~(markers.groupby(column)["time"].diff() <= limit)]


def by_origin(markers: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Each origin's markers, the most trusted first."""
    return {str(origin): own for origin, own in markers.groupby("origin", sort=False)}


def distance_to_nearest(times: np.ndarray, others: np.ndarray) -> np.ndarray:
    """For each time, the seconds to the nearest of the others."""
    padded = np.r_[-np.inf, np.sort(others), np.inf]
    after = np.searchsorted(padded, times).clip(1, len(padded) - 1)
    return np.minimum(times - padded[after - 1], padded[after] - times)


def take_turns(kinds: pd.Series) -> bool:
    """Whether a few kinds follow one another as the phases of a trial do, rather than by chance as conditions do."""
    n_kinds = kinds.nunique()
    if len(kinds) < 20 or not 2 <= n_kinds <= MAX_TURNS:
        return False
    repeats_by_chance = (kinds.value_counts(normalize=True) ** 2).sum()
    return bool((kinds == kinds.shift()).mean() < repeats_by_chance / 3)


def event_name(label: str) -> str:
    """A label as `--events` can take it, where commas and plus signs have another meaning."""
    return re.sub(r"[,+]", " ", label).strip()


def stimuli_of(labels: pd.Series, events: Sequence[str]) -> np.ndarray:
    """Find the markers of the two stimuli.

    A label with slashes, such as MNE's `Stimulus/S 1`, also answers to its parts, unless they name both stimuli.

    Args:
        labels: The markers' texts.
        events: The marker of each stimulus. Several for one stimulus are joined by +.

    Returns:
        For each label, 1 or 2 for a stimulus and 0 for any other marker.
    """
    wanted = {code(name): stimulus for stimulus, event in enumerate(events, 1) for name in event.split("+")}
    found = {}
    for label in labels.unique():
        by_part = {wanted[code(part)] for part in label.split("/") if code(part) in wanted}
        whole = wanted.get(code(label)) or wanted.get(code(event_name(label)))
        found[label] = whole or (by_part.pop() if len(by_part) == 1 else 0)
    return labels.map(found).to_numpy(int)
