"""Signs that a table holds two tasks, or two rating scales, which would be misread as one."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from ...core.errors import InputError
from .cells import Cells, code, in_order, listed, relabel
from .columns import key

MAX_DISCRETE = 12  # a rating scale with more values is taken as continuous
_MAX_PARTS = 48
_NAMES_A_TASK = r"task|version|^exp(eriment|t|name)?$|study|scale"


class MixtureError(InputError):
    """Its parts can each be read alone."""


def _divisions(cells: Cells, any_column: bool) -> Iterator[tuple[str, pd.Series, bool]]:
    """Ways to divide the rows: in words, each row's part, and whether a task would be divided so."""
    others = [str(name) for name in cells.whole if name not in cells.names.values() or name == cells.names.get("task")]
    named = [name for name in others if re.search(_NAMES_A_TASK, key(name))]
    for name in named + [name for name in others if name not in named] * any_column:
        if cells.whole[name].nunique() <= _MAX_PARTS:
            yield name, relabel(cells.whole[name].fillna(""), code), name in named
    if len(cells.paths) > 1:
        yield "", cells.places["file"], True
    yield cells.names["participant"], cells.text["participant"], True


def _refuse(cells: Cells, what: str, name: str, parts: pd.Series, otherwise: str) -> None:
    if not name:
        raise MixtureError(f"{cells.source}: {what} differ between the files. Fit them apart, or {otherwise}.")
    values = in_order(parts.unique())
    raise MixtureError(
        f"{cells.source}: {what} differ with {name} ({listed(values)}), so it seems to hold several tasks. Fit each "
        f"with --by {name}, choose one with --select {name}={values[0]}, or {otherwise}."
    )


def refuse_mixed_choices(cells: Cells, labels: Sequence[str], stimulus: np.ndarray, response: np.ndarray) -> None:
    """In a task of its own, errors stay among that task's stimuli."""
    if (n := len(labels)) == 2:
        return
    what, otherwise = "the stimulus codes", f"say that all are options on every trial with --choices {','.join(labels)}"
    wrong = stimulus != response
    for name, parts, likely in _divisions(cells, any_column=True):
        part, distinct = parts.factorize()
        shown = np.bincount(part * n + stimulus - 1, minlength=len(distinct) * n).reshape(-1, n) > 0
        errors, sizes = np.bincount(part, wrong), shown.sum(axis=1)
        outside, expected = np.bincount(part, ~shown[part, response - 1]), errors * (n - sizes) / (n - 1)
        closed = (sizes > 1) & (expected >= 10) & (outside <= 0.02 * errors)
        if closed.any() if likely else closed.all():
            _refuse(cells, what, name, parts, otherwise)
    confused = np.bincount((stimulus - 1) * n + response - 1, minlength=n * n).reshape(n, n) > 0
    linked = np.linalg.matrix_power(confused | confused.T, n)
    if not linked.all() and linked.sum(axis=1).min() > 1 and wrong.sum() >= 20:
        some = ",".join(label for label, near in zip(labels, linked[0], strict=True) if near)
        raise MixtureError(
            f"{cells.source}: the stimuli {some} are never confused with the others, so it seems to hold several "
            f"tasks. Choose one with --choices {some}, or {otherwise}."
        )


def refuse_mixed_scales(cells: Cells, values: np.ndarray) -> None:
    """Ratings that will be binned may have another scale for each person, but not two for one."""
    people, binned = cells.text["participant"], len(np.unique(values)) > MAX_DISCRETE
    for name, parts, _ in _divisions(cells, any_column=False):
        if name == cells.names["participant"] or not (name or binned):  # people differ in how much of a scale they use
            continue
        rows = (parts.groupby(people).transform("nunique") > 1).to_numpy() | (not binned)
        if scales_differ(values[rows], parts[rows], by_range=bool(name)):
            otherwise = f"say that it is one scale with --ratings {values.min():g}..{values.max():g}"
            _refuse(cells, "the rating scales", name, parts, otherwise)


def scales_differ(values: np.ndarray, parts: pd.Series, by_range: bool = False) -> bool:
    """`by_range` also counts two discrete scales that end at different points."""
    scales = pd.Series(values, parts.index).groupby(parts).agg(["size", "nunique", "min", "max"])
    if len(scales := scales[(scales["size"] >= 50) & (scales["nunique"] > 1)]) < 2:
        return False
    fine, top = scales["nunique"] > MAX_DISCRETE, scales["max"] - min(0, values.min())
    if fine.any():
        return bool(top.min() <= 0.1 * top.max() or top[~fine].max() > 1.5 * top[fine].max())
    beyond = (values > scales["max"].min()) | (values < scales["min"].max())
    return bool(by_range and scales["size"].min() >= 200 and beyond.mean() > 0.05)


def refuse_combined_scale(cells: Cells, response: np.ndarray, confidence: np.ndarray) -> None:
    """One scale that runs from sure of the first option to sure of the second."""
    sides = pd.Series(confidence).groupby(response).agg(["size", "nunique", "min", "max"])
    varied = len(sides) == 2 and sides["size"].min() >= 25 and sides["nunique"].min() > 1
    if varied and sides["max"].min() <= sides["min"].max():
        raise InputError(
            f"{cells.source}: {cells.names['confidence']} is always higher for one response than for the other, so it "
            "seems to give the side too. Fold it with --recode confidence:OLD=NEW,OLD=NEW, or keep it with --ratings."
        )
