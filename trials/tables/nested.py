"""The table of trials among the nested variables of a JSON, MATLAB or R file.

Each of those readers makes a tree of dicts, lists, NumPy arrays and single values. Three things in it are tables: a
list of records (dicts), the vectors of equal length in a dict, and a grid (a matrix, or a list of rows).
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ...core.errors import InputError
from ...core.labels import key, listed, number
from ...core.limits import MAX_NESTING
from .sheet import (
    ENTRY,
    TRIAL_NAMES,
    Sheet,
    cell_text,
    choose_table,
    count_known,
    refuse_size,
    role_keys,
    sheet_from_columns,
    too_deep,
)

TOP = "top"  # the name of a table that is the whole file, or is made of its loose variables
_PER_TRIAL = ("stimulus", "response", "correct", "confidence", "rt", "image")  # roles that one value cannot fill
_ID = re.compile(r"(?i)(s|p|pp|sub|subj|subject|participant)?[-_]?\d+|(?=.*\d)(?=.*[a-z])[a-z\d]{20,}|-[\w-]{19}")
_ABOUT_RATING = re.compile(r"(?i)conf(?!ig)|rating")


@dataclass
class Part:
    """A table, or one of several with the same name, such as one participant's, that are stacked."""

    name: str  # its path in the tree, such as "data.trials"
    columns: dict[str, Sequence[Any]]  # of equal length, by their path from there
    constants: dict[str, Any]  # single values that hold for every row
    notes: list[str] = field(default_factory=list)
    uneven: dict[str, int] = field(default_factory=dict)  # the lengths of recognised vectors that do not fit
    is_within_record: bool = False  # then the list of those records is another table with the same path

    @property
    def n_rows(self) -> int:
        return len(next(iter(self.columns.values())))


def read_nested(path: Path, tree: Any, known: set[str], wanted: str | None) -> Sheet:
    """The table named `wanted`, or else the one with the most `known` column names."""
    tables = find_tables(path, tree, known)
    if not tables:
        raise InputError(
            f"{path} holds no table of trials. Save them as records with the same fields, as vectors of equal "
            "length, or as CSV."
        )
    if wanted is None:
        tables = _without_repeats(tables, known)
    scores = {
        name: (len(_recognised(parts, known)), sum(part.n_rows for part in parts)) for name, parts in tables.items()
    }
    name = choose_table(path, scores, wanted, "variable")

    notes = [f"read from {name}"] if name != TOP else []
    for part in tables[name]:
        notes += part.notes
        if part.uneven:
            lengths = listed([f"{column} has {n:,}" for column, n in part.uneven.items()])
            if len(_recognised([part], known)) < TRIAL_NAMES:
                raise InputError(
                    f"{path}: the vectors of {name} differ in length. Most have {part.n_rows:,} values, but {lengths}. "
                    "Save them with one value for each trial, and NaN where there is none."
                )
            notes.append(f"left out for their length: {lengths}")

    columns = _stack(path, tables[name])
    constants = {column for part in tables[name] for column in part.constants}
    short_names = _short_names(list(columns), constants, known)
    notes += [f"{short} is {column}" for column, short in short_names.items()]
    renamed = {short_names.get(column, column): values for column, values in columns.items()}
    return sheet_from_columns(renamed, dict.fromkeys(notes))


def find_tables(path: Path, tree: Any, known: set[str]) -> dict[str, list[Part]]:
    """Every table in the tree, by name."""
    tables: dict[str, list[Part]] = defaultdict(list)
    for part in _Search(path, known).parts(tree, "", {}, depth=0):
        if part.columns:
            name = _joined(part.name, "each") if part.is_within_record else part.name
            tables[name or TOP].append(part)
    return dict(tables)


# Finding the tables


@dataclass
class _Search:
    path: Path
    known: set[str]

    def parts(self, node: Any, name: str, constants: dict[str, Any], depth: int) -> Iterator[Part]:
        """The tables at and below a node. `constants` are the single values that stand above it."""
        if depth > MAX_NESTING:
            raise too_deep(self.path)
        if _is_grid(node):
            yield _grid(node, name, constants)
        elif isinstance(node, list):
            yield from self._in_list(dict(enumerate(node, 1)), name, constants, depth)
        elif isinstance(node, dict) and _is_keyed_by_id(node):
            yield from self._in_list(node, name, constants, depth)
        elif isinstance(node, dict):
            yield from self._in_dict(node, name, constants, depth)

    def _in_list(self, entries: dict[Any, Any], name: str, constants: dict[str, Any], depth: int) -> Iterator[Part]:
        """The entries as records, and the tables inside them, as when each entry is a participant or a block."""
        records = []
        for label, entry in entries.items():
            if isinstance(entry, dict):
                records.append(self._leaves(entry, depth))
                if all(map(_is_single, records[-1].values())):
                    continue
            own_constants = {ENTRY: label} | constants  # the outermost list is the likeliest to be of people
            for part in self.parts(entry, name, own_constants, depth + 1):
                if isinstance(entry, dict) and part.name == name:
                    part.is_within_record = True
                yield part
        if records:
            yield _from_records(records, name, constants)

    def _in_dict(self, node: dict[str, Any], name: str, constants: dict[str, Any], depth: int) -> Iterator[Part]:
        leaves = self._leaves(node, depth)
        per_trial = role_keys(*_PER_TRIAL)
        constants = constants | {
            leaf: value for leaf, value in leaves.items() if _is_single(value) and key(leaf) not in per_trial
        }
        yield self._vectors(leaves, name, constants)
        for child_name, child in node.items():
            # Seen from inside the child, its own single values need no prefix.
            outside = {leaf: value for leaf, value in constants.items() if not leaf.startswith(f"{child_name}.")}
            if _is_grid(child):
                yield _grid(child, _joined(name, child_name), outside, self._names_beside(child, node))
            else:
                yield from self.parts(child, _joined(name, child_name), outside, depth + 1)

    def _leaves(self, node: dict[str, Any], depth: int) -> dict[str, Any]:
        """Everything in a dict and in the dicts inside it, by a path such as `response.Q0`."""
        if depth > MAX_NESTING:
            raise too_deep(self.path)
        leaves = {}
        for name, value in node.items():
            if isinstance(value, dict):
                leaves |= {f"{name}.{leaf}": inner for leaf, inner in self._leaves(value, depth + 1).items()}
            else:
                leaves[name] = value
        return leaves

    def _vectors(self, leaves: dict[str, Any], name: str, constants: dict[str, Any]) -> Part:
        """The arrays of one shape: the shape with the most recognised names, or else with the most values."""
        by_shape: dict[tuple[int, ...], dict[str, Any]] = defaultdict(dict)
        for leaf, value in leaves.items():
            if _is_vector(value):
                by_shape[(len(value),)][leaf] = value
            elif _is_grid(value):
                by_shape[len(value), len(value[0])][leaf] = value
        # A lone matrix is a table in itself, and not a column.
        by_shape = {shape: arrays for shape, arrays in by_shape.items() if len(shape) == 1 or len(arrays) > 1}
        if not by_shape:
            return Part(name, {}, constants)

        def merit(shape: tuple[int, ...]) -> tuple[int, int]:
            names = list(by_shape[shape])
            return count_known(map(_last, names), self.known), len(names) * math.prod(shape)

        shape = max(by_shape, key=merit)
        part = Part(name, by_shape[shape], constants)
        if len(shape) == 2:
            if merit(shape)[0] < 2:
                return Part(name, {}, constants)
            part = _unrolled(part, shape)
        for other_shape, arrays in by_shape.items():
            if other_shape != shape:
                recognised = [leaf for leaf in arrays if "." not in leaf and key(leaf) in self.known]
                part.uneven |= dict.fromkeys(recognised, math.prod(other_shape))
        return part

    def _names_beside(self, grid: Any, node: dict[str, Any]) -> list[str] | None:
        """A list of names for a grid's columns, in the same dict."""
        for value in node.values():
            if _is_vector(value) and len(value) == len(grid[0]) and _is_header(value):
                names = [str(name).strip() for name in value]
                if count_known(names, self.known) >= 2:
                    return names
        return None


def _is_single(value: Any) -> bool:
    if isinstance(value, list):
        return not value or (len(value) == 1 and _is_single(value[0]))
    if isinstance(value, np.ndarray):
        return value.size <= 1
    return not isinstance(value, dict)


def _is_vector(value: Any) -> bool:
    if isinstance(value, np.ndarray):
        return value.ndim == 1 and len(value) > 1
    if not isinstance(value, list) or len(value) < 2:
        return False
    # A trial on which two keys were pressed does not spoil a vector of keys.
    return sum(map(_is_single, value)) > len(value) / 2 and not any(isinstance(cell, dict) for cell in value)


def _is_grid(value: Any) -> bool:
    if isinstance(value, np.ndarray):
        return value.ndim == 2 and min(value.shape) > 1
    if not isinstance(value, list) or len(value) < 2:
        return False
    return all(_is_vector(row) and len(row) == len(value[0]) for row in value)


def _is_header(row: Sequence[Any]) -> bool:
    all_words = all(isinstance(cell, str) and math.isnan(number(cell)) for cell in row)
    return all_words and len(set(row)) == len(row)


def _is_keyed_by_id(node: dict[str, Any]) -> bool:
    """Whether a dict stands for a list, with names such as `s01` and `s02` or the keys of a database."""
    if len(node) < 2 or not all(map(_ID.fullmatch, node)):
        return False
    return not any(_is_single(value) or _is_vector(value) for value in node.values())


def _from_records(records: list[dict[str, Any]], name: str, constants: dict[str, Any]) -> Part:
    """A field that never holds a single value, such as the path of the mouse, is no column."""
    names = dict.fromkeys(leaf for record in records for leaf, value in record.items() if _is_single(value))
    return Part(name, {leaf: [record.get(leaf) for record in records] for leaf in names}, constants)


def _grid(grid: Any, name: str, constants: dict[str, Any], header: list[str] | None = None) -> Part:
    """A grid's columns, named by `header`, by its first row or by number."""
    if header is None and _is_header(grid[0]):
        header = [str(cell).strip() for cell in grid[0]]
        grid = grid[1:]
    columns: Any = grid.T if isinstance(grid, np.ndarray) else list(zip(*grid, strict=True))
    if header is not None:
        return Part(name, dict(zip(header, columns, strict=True)), constants)
    axis = "column"
    if len(columns) > len(grid):  # trials outnumber variables, so here each row is a variable
        axis = "row"
        columns = grid
    numbered = {f"{axis}{at}": column for at, column in enumerate(columns, 1)}
    return Part(name, numbered, constants, [f"its {axis}s have no names, and are called {axis}1, {axis}2 and so on"])


def _unrolled(part: Part, shape: tuple[int, ...]) -> Part:
    """Matrices of blocks or people by trials, as vectors. The trials are taken to run along the longer side."""
    columns: dict[str, Sequence[Any]] = {}
    for name, grid in part.columns.items():
        series = grid if shape[0] <= shape[1] else zip(*grid, strict=True)
        columns[name] = [cell for cells in series for cell in cells]
    if ENTRY not in part.constants:
        columns[ENTRY] = [at + 1 for at in range(min(shape)) for _ in range(max(shape))]
    note = f"matrices of {shape[0]:,} by {shape[1]:,} were read as {min(shape):,} series of {max(shape):,} trials"
    return Part(part.name, columns, part.constants, [note])


# Choosing a table, and making one sheet of its parts


def _recognised(parts: list[Part], known: set[str]) -> set[str]:
    """The full paths of a table's columns whose names are recognised."""
    names = list(dict.fromkeys(name for part in parts for name in part.columns))
    short_names = _short_names(names, set(), known)
    return {_joined(parts[0].name, name) for name in names if key(short_names.get(name, name)) in known}


def _without_repeats(tables: dict[str, list[Part]], known: set[str]) -> dict[str, list[Part]]:
    """A struct's vectors are found in it, and again from each struct above it. Those are not rival tables."""
    recognised = {name: _recognised(parts, known) for name, parts in tables.items()}
    kept = {}
    for name in sorted(tables, key=lambda name: (-len(recognised[name]), -len(tables[name][0].name))):
        if len(recognised[name]) == 0 or not any(recognised[name] <= recognised[other] for other in kept):
            kept[name] = tables[name]
    return {name: parts for name, parts in tables.items() if name in kept}


def _stack(path: Path, parts: list[Part]) -> dict[str, list[Any]]:
    """The parts one below another, with their constants repeated on each row."""
    names = dict.fromkeys(name for part in parts for name in part.columns)
    names |= dict.fromkeys(name for part in parts for name in part.constants)
    refuse_size(path, sum(part.n_rows for part in parts), len(names))
    columns: dict[str, list[Any]] = {name: [] for name in names}
    for part in parts:
        for name, values in columns.items():
            if name in part.columns:
                values.extend(map(_single_value, part.columns[name]))
            else:
                values.extend([_single_value(part.constants.get(name))] * part.n_rows)
    return columns


def _single_value(value: Any) -> Any:
    """A list of one value is that value, and an empty list is missing. Longer lists stay visible as text."""
    if not isinstance(value, list | np.ndarray):
        return value
    cells = list(value.flat) if isinstance(value, np.ndarray) else value
    if len(cells) > 1:
        return f"[{listed([cell_text(cell) for cell in cells])}]"
    return _single_value(cells[0]) if cells else None


def _short_names(names: list[str], constants: set[str], known: set[str]) -> dict[str, str]:
    """The columns that go by the last part of their path, as `rt` for `answer.rt`, so that they are recognised.

    That name must be the only one of its kind. A rating's own response or time is never taken for the choice's, and
    among settings only the participant's ID is taken.
    """
    counts = Counter(key(_last(name)) for name in names)
    short_names = {}
    for name in names:
        parent, _, last = name.rpartition(".")
        if not parent or key(name) in known or key(last) not in known or counts[key(last)] > 1:
            continue
        if name in constants and key(last) not in role_keys("participant"):
            continue
        if _ABOUT_RATING.search(parent) and key(last) in role_keys("stimulus", "response", "correct", "rt"):
            continue
        short_names[name] = last
    return short_names


def _last(name: str) -> str:
    return name.rpartition(".")[2]


def _joined(parent: str, name: str) -> str:
    return f"{parent}.{name}" if parent else name
