"""What a user can say about how a table is read, and the scale that comes of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ...core.errors import InputError
from ...core.limits import MAX_POINTS
from .cells import column_names
from .columns import ROLES

RT_UNITS = {"s": 1, "ms": 1000}


@dataclass(frozen=True)
class Reading:
    columns: Mapping[str, str] = field(default_factory=dict)  # a file's name for a role, or "none" to do without it
    task: str | None = None  # one of howsure's own
    select: Mapping[str, str | Sequence[str]] = field(default_factory=dict)  # keeps the rows with these values
    by: Sequence[str] = ()  # a column, or several to be crossed, whose levels may each have codes of their own
    choices: Sequence[str] | None = None  # the options, in order
    ratings: Sequence[str] | None = None  # the scale from least to most sure, or one range such as "1..6"
    bins: int | None = None
    recode: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # by role, new values for old ones
    rt_unit: str | None = None
    sheet: str | None = None
    rows: str | None = None  # "COLUMN=CHOICE,RATING" names the rows of choices and of ratings; "none" joins no rows

    def __post_init__(self) -> None:
        object.__setattr__(self, "by", column_names(self.by))
        if unknown := {*self.columns, *self.recode} - set(ROLES):
            raise InputError(f"There is no role {min(unknown)!r} for a column. The roles are: {', '.join(ROLES)}.")
        if self.bins is not None and not 2 <= self.bins <= MAX_POINTS:
            raise InputError(f"Ratings cannot be put in {self.bins} bins. Give --bins from 2 to {MAX_POINTS}.")
        if self.rt_unit not in (None, *RT_UNITS):
            raise InputError(f"There is no unit {self.rt_unit!r}. Give --rt-unit s or --rt-unit ms.")


@dataclass(frozen=True)
class Scale:
    choices: tuple[str, ...]  # the labels of stimuli and responses 1, 2 and so on
    n_ratings: int
    responses_known: bool = True  # or only whether each was right, among more than two
    binned: bool = False  # each person's ratings were put into bins of their own

    @property
    def n_choices(self) -> int:
        return len(self.choices)
