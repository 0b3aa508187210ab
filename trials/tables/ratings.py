"""Confidence as the numbers 1 to K, whatever the scale."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...core.advice import Remedy, option
from ...core.errors import InputError
from ...core.labels import code, listed, number, numbers_in, positions
from ...core.limits import MAX_POINTS
from .cells import Cells
from .mixtures import MAX_DISCRETE, refuse_mixed_scales, scales_differ
from .reading import Reading
from .worded_ratings import unknown_order

USUAL_RATINGS = 4


class Ratings(NamedTuple):
    n_ratings: int
    confidence: np.ndarray
    given: np.ndarray | None  # the file's own numbers, where they differ
    note: str
    binned: bool = False


def declared_range(declared: Sequence[str] | None) -> tuple[float, float] | None:
    """The least and the most sure end of a scale that is given as a range, such as 1..6 or 100..0."""
    if not declared or len(declared) != 1:
        return None
    first, _, last = str(declared[0]).partition("..")
    least, most = number(first), number(last)
    if not abs(most - least) > 0:
        raise InputError(f"{declared[0]!r} is no rating scale. Give a list, or {option('ratings', ['1..6'])}.")
    return least, most


def _declared_labels(declared: Sequence[str]) -> list[str]:
    labels = [code(label) for label in declared]
    if not 2 <= len(set(labels)) == len(labels) <= MAX_POINTS:
        raise InputError(f"List 2 to {MAX_POINTS} different ratings, or give a range: {option('ratings', ['0..100'])}")
    return labels


def off_scale(cells: Cells, declared: Sequence[str] | None) -> pd.Series:
    """The rows whose rating is not on the scale that the user gave."""
    if not declared:
        return pd.Series(False, cells.text.index)
    ends = declared_range(declared)
    if ends:
        rows = ~cells.numbers("confidence").between(min(ends), max(ends))
    else:
        rows = ~cells.codes("confidence").isin(_declared_labels(declared))
    if rows.all() or (rows.mean() > 0.2 and not ends):
        cause = "So many ratings are not among those given that the list may be incomplete or misspelt."
        cells.refuse("confidence", rows, cause, Remedy("If they are misses", recode=cells.blanking("confidence", rows)))
    return rows


def rating_values(cells: Cells, reading: Reading) -> np.ndarray:
    """A number for each rating, which is higher the surer it is meant to be."""
    ends = declared_range(reading.ratings)
    if reading.ratings and not ends:
        return positions(cells.codes("confidence"), _declared_labels(reading.ratings)) + 1.0
    if numbers_in(cells.text["confidence"].head(1000)).isna().mean() > 0.3:
        raise unknown_order(cells)
    values = cells.numbers("confidence", "Give a number.").to_numpy()
    if ends and ends[0] > ends[1]:
        return (sum(ends) - values).round(10)
    return values


def code_ratings(cells: Cells, reading: Reading, own_task: bool) -> Ratings:
    """Number the ratings from 1 along their scale, or put each person's into bins if it is continuous."""
    values = rating_values(cells, reading)
    ends = declared_range(reading.ratings)
    if reading.ratings and not ends:
        if reading.bins:
            return _binned(cells, values, reading.bins)
        labels = _declared_labels(reading.ratings)
        given = np.array([number(label) for label in labels])
        return _discrete(values.astype(np.int64), given if (np.diff(given) > 0).all() else None, labels)
    if "n_ratings" in cells.text and not (ends or reading.bins):
        return _stated(cells, values)
    if not ends:
        refuse_mixed_scales(cells, values)
    used = np.unique(values)
    if reading.bins or len(used) > MAX_DISCRETE:
        ratings = _binned(cells, values, reading.bins or USUAL_RATINGS)
        if not ends and scales_differ(values, cells.text["participant"]):
            ratings = ratings._replace(note=f"participants have different rating scales; {ratings.note}")
    else:
        points = _points(used, ends, own_task)
        ranks = np.abs(used[:, None] - points).argmin(axis=1)[np.searchsorted(used, values)] + 1
        ratings = _discrete(ranks, points, [f"{point:g}" for point in points])
    if ends and ends[0] > ends[1]:
        return ratings._replace(note=f"{ratings.note}, after turning them round")
    return ratings


def _stated(cells: Cells, values: np.ndarray) -> Ratings:
    """Our own exports say how many points the scale has."""
    stated = cells.numbers("n_ratings")
    cells.refuse("n_ratings", ~stated.isin(range(2, MAX_POINTS + 1)), f"Give a whole number from 2 to {MAX_POINTS}.")
    n_ratings = int(stated.iloc[0])
    cells.refuse("n_ratings", stated != n_ratings, "Earlier rows have another scale. Fit them apart.")
    cause = f"That is off the scale: correct it to a whole number from 1 to {n_ratings}."
    cells.refuse("confidence", ~np.isin(values, range(1, n_ratings + 1)), cause)
    return Ratings(n_ratings, values.astype(np.int64), None, f"ratings 1 to {n_ratings}")


def _points(used: np.ndarray, ends: tuple[float, float] | None, own_task: bool) -> np.ndarray:
    """The evenly spaced scale that holds the `used` values, with any points that nobody used."""
    if not ends and set(used) <= set(range(1, USUAL_RATINGS + 1)):
        highest = USUAL_RATINGS if own_task else max(2, used[-1])
        return np.arange(1.0, highest + 1)
    known = np.union1d(used, ends or [])
    if len(known) < 2:
        return np.r_[known, known + 1]
    steps = np.diff(known) / np.diff(known).min()
    is_uneven = np.abs(steps - steps.round()).max() > 0.1
    if is_uneven or steps.sum() >= MAX_POINTS:
        return used if len(used) > 1 else known
    places = np.r_[0, steps.round().cumsum()]
    return np.interp(np.arange(places[-1] + 1), places, known)


def _discrete(ranks: np.ndarray, points: np.ndarray | None, labels: list[str]) -> Ratings:
    if points is not None and np.array_equal(points, np.arange(1, len(points) + 1)):
        return Ratings(len(labels), ranks, None, f"ratings 1 to {len(labels)}")
    note = f"ratings {listed(labels, MAX_POINTS)} (as 1 to {len(labels)})"
    return Ratings(len(labels), ranks, None if points is None else points[ranks - 1], note)


def _binned(cells: Cells, values: np.ndarray, n_bins: int) -> Ratings:
    bins = np.empty(len(values), np.int64)
    for rows in cells.text.groupby("participant").indices.values():
        bins[rows] = quantile_bins(values[rows], n_bins)
    note = (
        f"ratings from {values.min():g} to {values.max():g}, in {n_bins} bins for each participant ({option('bins')})"
    )
    return Ratings(n_bins, bins, values, note, binned=True)


def quantile_bins(values: np.ndarray, n_bins: int) -> np.ndarray:
    """Put values into bins from 1, as equal in size as ties allow.

    Equal values share a bin, and a value that would overfill its bin leaves the rest to share the others.
    """
    _, at, counts = np.unique(values, return_inverse=True, return_counts=True)
    if len(counts) <= n_bins:
        return values.astype(np.int64) if np.isin(values, range(1, n_bins + 1)).all() else at + 1
    in_own_bins = np.r_[0, np.sort(counts)[::-1][: n_bins - 1].cumsum()]  # if the k commonest values had one each
    bin_size = ((len(values) - in_own_bins) / (n_bins - np.arange(n_bins))).min()
    weights = counts.clip(None, bin_size)
    middles = weights.cumsum() - weights / 2
    return 1 + (middles * n_bins / weights.sum()).astype(np.int64)[at]
