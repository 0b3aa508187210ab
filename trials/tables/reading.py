"""What a user can say about how a table is read, and the scale that comes of it."""

from collections.abc import Mapping, Sized
from dataclasses import dataclass
from numbers import Number
from typing import Annotated, Any, Self

import numpy as np
from pandas.api.types import is_list_like
from pydantic import BeforeValidator, Field, model_validator

from ...core.advice import option
from ...core.errors import InputError
from ...core.labels import code, column_names, key
from ...core.limits import MAX_CHOICES, MAX_POINTS
from ...core.settings import ValidatedSettings
from .columns import NONE, ROLES

RT_UNITS = {"s": 1, "ms": 1000}
REPEATS = ("drop", "keep")

# What looks like a fault of the file, and yet can be true. `accept` says that it is.
BELOW_CHANCE = "below-chance"
SURER_OF_ERRORS = "surer-of-errors"
UNRATED_ERRORS = "unrated-errors"
UNTIMED_ERRORS = "untimed-errors"
ODDITIES = (BELOW_CHANCE, SURER_OF_ERRORS, UNRATED_ERRORS, UNTIMED_ERRORS)


def _as_label(given: Any) -> Any:
    """A table's cells and names are text, so the number 1 stands for the label "1"."""
    return str(given) if isinstance(given, Number | np.bool_) else given


def _as_labels(given: Any) -> Any:
    """A string lists labels as on the command line, and is never a list of letters."""
    return [label.strip() for label in given.split(",")] if isinstance(given, str) else given


def _as_one_or_more_labels(given: Any) -> Any:
    return [_as_label(label) for label in given] if is_list_like(given) else _as_label(given)


def _as_column_names(given: Any) -> Any:
    names = _as_one_or_more_labels(given)
    is_text = isinstance(names, str) or (isinstance(names, list) and all(isinstance(name, str) for name in names))
    return column_names(names) if is_text else names


Label = Annotated[str, BeforeValidator(_as_label)]
Labels = Annotated[list[Label], BeforeValidator(_as_labels)]
OneOrMoreLabels = Annotated[str | list[str], BeforeValidator(_as_one_or_more_labels)]
ColumnNames = Annotated[tuple[str, ...], BeforeValidator(_as_column_names)]


class Reading(ValidatedSettings):
    """The options for reading a table. docs/files.md explains each, with examples.

    Attributes:
        columns: A file's name for a role, or "none" to do without that role.
        task: One of howsure's own tasks, whose sessions alone are read.
        select: By column, the values whose rows are kept.
        by: A column, or several to be crossed, whose levels may each have codes of their own.
        choices: The options, in order.
        ratings: The scale from least to most sure, as a list or as one range such as "1..6" or "100..0".
        bins: How many bins each person's ratings are put into.
        recode: By role, new values for old ones. A new value of "" is a miss.
        rt_unit: "s" or "ms".
        sheet: The sheet or variable that holds the trials.
        rows: "COLUMN=CHOICE,RATING" names the rows of choices and of ratings, and "none" joins no rows.
        drop: By column, the values whose rows are dropped.
        midpoint: The middle of a scale that gives both the choice and the rating.
        alternatives: How many options a trial offers, where the stimuli do not show it.
        repeats: "drop" or "keep", for trials that are in the table twice.
        accept: Any of `ODDITIES` that are true of these data, and are no fault of the file.
    """

    columns: dict[str, Label] = Field(default_factory=dict)
    task: str | None = None
    select: dict[Label, OneOrMoreLabels] = Field(default_factory=dict)
    by: ColumnNames = ()
    choices: Labels | None = None
    ratings: Labels | None = None
    bins: int | None = None
    recode: dict[str, dict[Label, Label]] = Field(default_factory=dict)
    rt_unit: str | None = None
    sheet: Label | None = None
    rows: str | None = None
    drop: dict[Label, OneOrMoreLabels] = Field(default_factory=dict)
    midpoint: float | None = None
    alternatives: int | None = None
    repeats: str | None = None
    accept: ColumnNames = ()

    @model_validator(mode="after")
    def _check(self) -> Self:
        unknown = {*self.columns, *self.recode} - set(ROLES)
        if unknown:
            raise InputError(f"There is no role {min(unknown)!r} for a column. The roles are: {', '.join(ROLES)}.")
        if self.bins is not None and not 2 <= self.bins <= MAX_POINTS:
            raise InputError(f"Ratings cannot be put in {self.bins} bins. Give from 2 to {MAX_POINTS}.")
        if self.rt_unit not in (None, *RT_UNITS):
            raise InputError(f"There is no unit {self.rt_unit!r}. The units are s and ms.")
        if self.alternatives is not None and not 2 <= self.alternatives <= MAX_CHOICES:
            raise InputError(f"A trial cannot offer {self.alternatives} options. Give from 2 to {MAX_CHOICES}.")
        if self.repeats not in (None, *REPEATS):
            raise InputError(f"{option('repeats')} takes drop or keep, and not {self.repeats!r}.")
        for oddity in self.accept:
            if oddity not in ODDITIES:
                raise InputError(f"There is no {oddity!r} to accept. Choose from: {', '.join(ODDITIES)}.")
        return self

    def does_without(self, role: str) -> bool:
        """Whether the user has said that no column has this role."""
        return key(self.columns.get(role, "")) == NONE

    def updated(self, **options: Any) -> Self:
        """Add options to these. A table of settings, such as `columns`, gains entries, and other settings are replaced.

        An option that is None or empty counts as not given.
        """
        added = type(self)(**{name: value for name, value in options.items() if _is_given(value)})
        changes = {}
        for name in added.model_fields_set:
            present = getattr(self, name)
            given = getattr(added, name)
            if name == "recode":
                changes[name] = _merged_recodings(present, given)
            elif name == "accept":
                changes[name] = (*present, *given)
            elif name == "drop":
                changes[name] = _merged_lists(present, given)
            elif isinstance(present, Mapping):
                changes[name] = {**present, **given}
            else:
                changes[name] = given
        return self.changed(**changes)


def _is_given(value: Any) -> bool:
    is_empty = isinstance(value, Sized) and len(value) == 0
    return value is not None and not is_empty


def values_of(given: Any) -> list[str]:
    """One value or several, as codes."""
    return [code(value) for value in (given if isinstance(given, list | tuple | set) else [given])]


def _merged_lists(first: Mapping[str, Any], second: Mapping[str, Any]) -> dict[str, list[str]]:
    merged: dict[str, list[str]] = {}
    for name, given in (*first.items(), *second.items()):
        merged.setdefault(name, []).extend(values_of(given))
    return merged


def _merged_recodings(
    first: Mapping[str, Mapping[str, str]], second: Mapping[str, Mapping[str, str]]
) -> dict[str, dict[str, str]]:
    merged: dict[str, dict[str, str]] = {}
    for role, changes in (*first.items(), *second.items()):
        merged.setdefault(role, {}).update({code(old): str(new) for old, new in changes.items()})
    return merged


@dataclass(frozen=True)
class Scale:
    """The choices and ratings of a set of trials.

    Attributes:
        choices: The labels of stimuli and responses 1, 2 and so on. There are none if the trials only say whether
            each answer was correct.
        n_ratings: The points of the rating scale, or its bins.
        responses_known: False if some errors do not say which option was chosen.
        binned: Whether each person's ratings were put into bins of their own.
        alternatives: How many options a trial offered, if that is known and there are no `choices`.
    """

    choices: tuple[str, ...]
    n_ratings: int
    responses_known: bool = True
    binned: bool = False
    alternatives: int | None = None

    @property
    def n_choices(self) -> int:
        return len(self.choices)
