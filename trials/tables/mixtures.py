"""Signs that a table holds two tasks, or two rating scales, which would be misread as one."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from ...core.advice import Doubt, Remedy
from ...core.labels import EMPTY, code, in_order, key, listed, relabel
from .cells import ENOUGH, Cells
from .statistics import cross_table

MAX_DISCRETE = 12  # a rating scale with more values is taken as continuous
_MAX_PARTS = 48
_NAMES_A_TASK = r"task|version|^exp(eriment|t|name)?$|study|scale"


class MixtureError(Doubt):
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


def _mixture(cells: Cells, what: str, name: str, parts: pd.Series, one_task: Remedy) -> MixtureError:
    """`name` is the column that divides the rows into `parts`, or "" if the files do."""
    if not name:
        return MixtureError(f"{cells.source}: {what} differ between the files, so fit them apart.", one_task)
    values = in_order(parts.replace("", EMPTY).unique())
    return MixtureError(
        f"{cells.source}: {what} differ with {name} ({listed(values)}), so it seems to hold several tasks.",
        Remedy("To fit each", by=[name]),
        Remedy(f"To read only {values[0]}", select={name: values[0]}),
        one_task,
    )


def refuse_mixed_choices(cells: Cells, labels: Sequence[str], stimulus: np.ndarray, response: np.ndarray) -> None:
    """In a task of its own, errors stay among that task's stimuli."""
    n_labels = len(labels)
    if n_labels == 2:
        return
    one_task = Remedy("If all are options on every trial", choices=list(labels))
    wrong = stimulus != response
    for name, parts, likely in _divisions(cells, any_column=True):
        part, distinct = parts.factorize()
        shown = cross_table(part, stimulus - 1, len(distinct), n_labels) > 0
        n_shown = shown.sum(axis=1)
        n_errors = np.bincount(part, wrong)
        n_outside = np.bincount(part, ~shown[part, response - 1])
        expected_outside = n_errors * (n_labels - n_shown) / (n_labels - 1)  # if every label were an option
        closed = (n_shown > 1) & (expected_outside >= 10) & (n_outside <= 0.02 * n_errors)
        if closed.any() if likely else closed.all():
            raise _mixture(cells, "the stimulus codes", name, parts, one_task)
    confused = cross_table(stimulus - 1, response - 1, n_labels, n_labels) > 0
    linked = np.linalg.matrix_power(confused | confused.T, n_labels)  # by any chain of confusions
    if not linked.all() and linked.sum(axis=1).min() > 1 and wrong.sum() >= 20:
        some = [label for label, near in zip(labels, linked[0], strict=True) if near]
        raise MixtureError(
            f"{cells.source}: the stimuli {listed(some)} are never confused with the others, so it seems to hold "
            "several tasks.",
            Remedy("To read only that task", choices=some),
            one_task,
        )


def refuse_mixed_scales(cells: Cells, values: np.ndarray) -> None:
    """Ratings that will be binned may have another scale for each person, but not two for one."""
    people = cells.text["participant"]
    binned = len(np.unique(values)) > MAX_DISCRETE
    for name, parts, _ in _divisions(cells, any_column=False):
        if name == cells.names["participant"] or not (name or binned):  # people differ in how much of a scale they use
            continue
        rows = (parts.groupby(people).transform("nunique") > 1).to_numpy() | (not binned)
        if scales_differ(values[rows], parts[rows], by_range=bool(name)):
            one_scale = Remedy("If it is one scale", ratings=[f"{code(values.min())}..{code(values.max())}"])
            raise _mixture(cells, "the rating scales", name, parts, one_scale)


def scales_differ(values: np.ndarray, parts: pd.Series, by_range: bool = False) -> bool:
    """`by_range` also counts two discrete scales that end at different points."""
    scales = pd.Series(values, parts.index).groupby(parts).agg(["size", "nunique", "min", "max"])
    scales = scales[(scales["size"] >= ENOUGH) & (scales["nunique"] > 1)]
    if len(scales) < 2:
        return False
    fine = scales["nunique"] > MAX_DISCRETE
    top = scales["max"] - min(0, values.min())
    if fine.any():
        return bool(top.min() <= 0.1 * top.max() or top[~fine].max() > 1.5 * top[fine].max())
    beyond = (values > scales["max"].min()) | (values < scales["min"].max())
    return bool(by_range and scales["size"].min() >= 200 and beyond.mean() > 0.05)
