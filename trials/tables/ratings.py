"""Confidence as the numbers 1 to K, whatever the scale."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...core.errors import InputError
from ...core.limits import MAX_POINTS
from .cells import Cells, code, in_order, listed, number, positions, relabel
from .mixtures import MAX_DISCRETE, refuse_mixed_scales, scales_differ
from .reading import Reading

USUAL_RATINGS = 4


class Ratings(NamedTuple):
    n_ratings: int
    confidence: np.ndarray
    given: np.ndarray | None  # the file's own numbers, where they differ
    note: str
    binned: bool = False


def off_scale(cells: Cells, declared: Sequence[str] | None) -> pd.Series:
    if not declared:
        return pd.Series(False, cells.text.index)
    if ends := _range(declared):
        return ~cells.numbers("confidence").between(*ends)
    rows = ~relabel(cells.text["confidence"], code).isin([code(label) for label in declared])
    cells.refuse("confidence", rows & (rows.mean() > 0.2), "That is not among --ratings. List the whole scale.")
    return rows


def code_ratings(cells: Cells, reading: Reading, own_task: bool) -> Ratings:
    ends = _range(reading.ratings or ())
    if reading.ratings and not ends:
        labels = [code(label) for label in reading.ratings]
        if not 2 <= len(set(labels)) == len(labels) <= MAX_POINTS:
            raise InputError(f"Give --ratings 2 to {MAX_POINTS} different values, or a range such as 0..100.")
        ranks = positions(relabel(cells.text["confidence"], code), labels) + 1
        if reading.bins:
            return _binned(cells, ranks.astype(float), reading.bins)
        given = np.array([number(label) for label in labels])
        return _discrete(ranks, given if (np.diff(given) > 0).all() else None, labels)
    values = _numbers(cells)
    used = np.unique(values)
    if "n_ratings" in cells.text and not (ends or reading.bins):
        return _stated(cells, values)
    if not ends:
        refuse_mixed_scales(cells, values)
    if reading.bins or len(used) > MAX_DISCRETE:
        binned = _binned(cells, values, reading.bins or USUAL_RATINGS)
        if not ends and scales_differ(values, cells.text["participant"]):
            return binned._replace(note=f"participants have different rating scales; {binned.note}")
        if not ends:
            _refuse_outliers(cells, values)
        return binned
    points = _points(cells, values, ends, own_task)
    ranks = np.abs(used[:, None] - points).argmin(axis=1)[np.searchsorted(used, values)] + 1
    return _discrete(ranks, points, [f"{point:g}" for point in points])


def _range(declared: Sequence[str]) -> tuple[float, float] | None:
    if len(declared) != 1:
        return None
    low, _, high = str(declared[0]).partition("..")
    if not number(low) < number(high):
        raise InputError(f"{declared[0]!r} is no rating scale. Give --ratings a list, or a range such as 1..6.")
    return number(low), number(high)


def _numbers(cells: Cells) -> np.ndarray:
    column = cells.text["confidence"]
    if np.isnan([number(cell) for cell in column.head(200)]).mean() > 0.2:
        labels = in_order(relabel(column, code).unique())
        raise InputError(
            f"{cells.source}: {cells.names['confidence']} holds text ({listed(labels)}), and its order is not known. "
            "List it from least to most sure, as in --ratings LOWEST,NEXT,HIGHEST."
        )
    return cells.numbers("confidence", "Give a number, or list the scale with --ratings.").to_numpy()


def _stated(cells: Cells, values: np.ndarray) -> Ratings:
    stated = cells.numbers("n_ratings")
    cells.refuse("n_ratings", ~stated.isin(range(2, MAX_POINTS + 1)), f"Give a whole number from 2 to {MAX_POINTS}.")
    cells.refuse("n_ratings", stated != (k := int(stated.iloc[0])), "Earlier lines have another scale. Fit them apart.")
    remedy = f"That is off the scale: correct it to a whole number from 1 to {k}."
    cells.refuse("confidence", ~np.isin(values, range(1, k + 1)), remedy)
    return Ratings(k, values.astype(np.int64), None, f"ratings 1 to {k}")


def _points(cells: Cells, values: np.ndarray, ends: tuple[float, float] | None, own_task: bool) -> np.ndarray:
    """The evenly spaced scale that holds the values, with any points that nobody used."""
    used, counts = np.unique(values, return_counts=True)
    if not ends and set(used) <= set(range(1, USUAL_RATINGS + 1)):
        return np.arange(1.0, 1 + (USUAL_RATINGS if own_task else max(2, used[-1])))
    if len(known := np.union1d(used, ends or [])) < 2:
        return np.r_[known, known + 1]
    steps = np.diff(known) / np.diff(known).min()
    if not ends:
        neighbours = np.maximum(np.r_[0, counts[:-1]], np.r_[counts[1:], 0])
        doubtful = (counts < max(2, 0.005 * len(values))) & (20 * counts <= neighbours)
        doubtful[1:-1] = False
        doubtful |= (used % 1 != 0) & (np.mean(values % 1 == 0) > 0.99)
        doubtful &= ~np.isin(used, range(1, USUAL_RATINGS + 1))

        doubtful[0] |= used[0] <= 0 and used[1] == 1 and used[-1] < 10 and 50 * counts[0] < len(values)  # a miss?
        doubtful[0] |= used[0] == -1 and used[1] == 1 and len(used) > 2
        doubtful[[0, -1]] |= (steps[[0, -1]] > 2.1) & (not doubtful.any())
        usual = ",".join(f"{value:g}" for value in used[~doubtful])
        remedy = f"That may be off the scale. Correct it, drop it with --ratings {usual}, or add it to that list."
        cells.refuse("confidence", np.isin(values, used[doubtful]), remedy)
    if np.abs(steps - steps.round()).max() > 0.1 or steps.sum() >= MAX_POINTS:
        return used if len(used) > 1 else known
    places = np.r_[0, steps.round().cumsum()]
    return np.interp(np.arange(places[-1] + 1), places, known)


def _refuse_outliers(cells: Cells, values: np.ndarray) -> None:
    low, high = np.quantile(values, [0.05, 0.95])
    negative = values < 0
    stray = (np.abs(values - (low + high) / 2) > 3 * (high - low)) & (high > low)
    stray |= negative & (len(np.unique(values[negative])) == 1)
    if stray.any():
        ends = f"{values[~stray].min():g}..{values[~stray].max():g}"
        remedy = f"That may be off the scale. Correct it, or give the scale's ends, as in --ratings {ends}."
        cells.refuse("confidence", stray, remedy)


def _discrete(ranks: np.ndarray, points: np.ndarray | None, labels: list[str]) -> Ratings:
    if points is not None and np.array_equal(points, np.arange(1, len(points) + 1)):
        return Ratings(len(labels), ranks, None, f"ratings 1 to {len(labels)}")
    note = f"ratings {listed(labels, MAX_POINTS)} (as 1 to {len(labels)})"
    return Ratings(len(labels), ranks, None if points is None else points[ranks - 1], note)


def _binned(cells: Cells, values: np.ndarray, n_bins: int) -> Ratings:
    bins = np.empty(len(values), np.int64)
    for rows in cells.text.groupby("participant").indices.values():
        bins[rows] = quantile_bins(values[rows], n_bins)
    note = f"ratings from {values.min():g} to {values.max():g}, in {n_bins} bins for each participant (--bins)"
    return Ratings(n_bins, bins, values, note, binned=True)


def quantile_bins(values: np.ndarray, n_bins: int) -> np.ndarray:
    """From 1. Equal values share a bin, and a value that would overfill its bin leaves the rest to share the others."""
    _, at, counts = np.unique(values, return_inverse=True, return_counts=True)
    if len(counts) <= n_bins:
        return values.astype(np.int64) if np.isin(values, range(1, n_bins + 1)).all() else at + 1
    largest = np.r_[0, np.sort(counts)[::-1][: n_bins - 1].cumsum()]
    weights = counts.clip(None, ((len(values) - largest) / (n_bins - np.arange(n_bins))).min())
    return 1 + ((weights.cumsum() - weights / 2) * n_bins / weights.sum()).astype(np.int64)[at]
