"""A study's design: which trials are analysed apart, and whether an ID in two of those parts is one person."""

import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ...core.errors import InputError
from ...core.labels import EMPTY, code, key, listed
from ...trials.dataset import Dataset
from ...trials.tables.ratings import quantile_bins
from .counts import sorted_levels
from .settings import KEPT_APART, Settings

MAX_BY_LEVELS = 50
# Names of columns, and labels in them, that tell of kinds of people rather than of conditions.
_GROUP_COLUMN = r"((subj(ect)?|participant|age|patient)?(group|grp)|cohort|arm|diagnosis|population|sex|gender)"
_GROUP_FACTOR = rf"{_GROUP_COLUMN}|.*(group|cohort|diagnos|patient).*|study|exp(eriment|t)?|lab|sample"
_GROUP_LABEL = r"patients?|hc|healthy.*|controls|young(er)?|older|elderly|child(ren)?|adults?|(fe)?male|(wo)?men"


@dataclass(frozen=True)
class Level:
    """One value of each factor of `by`. With no factors, the whole dataset."""

    factors: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()

    @property
    def title(self) -> str:
        return ", ".join(f"{factor} {label}" for factor, label in zip(self.factors, self.labels, strict=True))

    def versus(self, other: "Level", word: str) -> str:
        """Name a contrast, as in "drug a minus b, at group old". It is "" unless just one factor differs."""
        differing = [n for n in range(len(self.factors)) if self.labels[n] != other.labels[n]]
        if len(differing) != 1:
            return ""
        [n] = differing
        name = f"{self.factors[n]} {self.labels[n]} {word} {other.labels[n]}"
        rest = Level(self.factors[:n] + self.factors[n + 1 :], self.labels[:n] + self.labels[n + 1 :])
        return f"{name}, at {rest.title}" if rest.factors else name


def identify_people(dataset: Dataset, settings: Settings) -> Dataset:
    """Settle whether an ID in several levels is one person. If it is not, the level goes in front: "patient/1".

    Raises:
        InputError: If the data leave that in doubt, and `settings.paired` does not say.
    """
    if settings.paired:
        return dataset
    people = dataset.trials["participant"]
    doubtful = _doubtful_columns(dataset, settings.by)
    if settings.paired is None:
        if doubtful:
            raise InputError(_question(doubtful[0], dataset.column(doubtful[0]), people))
        return dataset
    names = doubtful or [name for name in settings.by if _shared_ids(dataset.column(name), people)]
    if not names:
        return dataset
    for name in reversed(names):
        people = dataset.column(name).replace("", EMPTY) + "/" + people
    trials = dataset.trials.assign(participant=people)
    scale = dataset.scales.get("")
    if scale and scale.binned and "given_confidence" in trials:  # namesakes were binned together when they were read
        ratings = trials.groupby("participant")["given_confidence"]
        trials["confidence"] = ratings.transform(lambda own: quantile_bins(own.to_numpy(), scale.n_ratings))
    note = f"an ID is another person in each {' and '.join(names)}, so there are {people.nunique():,} participants"
    return replace(dataset, trials=trials, notes=[*dataset.notes, note])


def _doubtful_columns(dataset: Dataset, by: Sequence[str]) -> list[str]:
    """The columns that seem to part kinds of people, and yet have an ID in several of their levels."""
    people = dataset.trials["participant"]
    found = []
    for name in by:
        column = dataset.column(name)
        labelled = any(re.fullmatch(_GROUP_LABEL, code(label)) for label in column.unique())
        if (labelled or re.fullmatch(_GROUP_FACTOR, key(name))) and _shared_ids(column, people):
            found.append(name)
    for name in map(str, dataset.whole):
        if re.fullmatch(_GROUP_COLUMN, key(name)) and key(name) not in map(key, by):
            column = dataset.column(name)
            if _shared_ids(column, people) and not _interleaved(column, people):
                found.append(name)
    return found


def _shared_ids(column: pd.Series, people: pd.Series) -> list[str]:
    n_levels = column.mask(column == "").groupby(people, sort=False).nunique()
    return n_levels.index[n_levels > 1].tolist()


def _interleaved(column: pd.Series, people: pd.Series) -> bool:
    """Whether the levels come and go within an ID's rows, as those of a condition do."""
    own = column.groupby(people)
    n_runs = (column != own.shift()).sum()
    return bool(n_runs > own.nunique().sum())


def _question(name: str, column: pd.Series, people: pd.Series) -> str:
    shared = _shared_ids(column, people)
    which = f"ID {shared[0]} is" if len(shared) == 1 else f"IDs {listed(shared, 5)} are"
    return (
        f"{which} in more than one {name} ({listed(sorted_levels(column), 5)}). Give --unpaired if each {name} numbers "
        "its own people, or --paired if an ID is always the same person."
    )


def factors_of(dataset: Dataset, settings: Settings) -> tuple[tuple[str, ...], list[str]]:
    """The factors of `settings.by`, then any task, protocol or visit that they leave pooled; and notes on those."""
    factors = list(settings.by)
    notes = []
    # A column that the user has given another job is theirs to pool.
    spoken_for = {key(name) for name in dataset.reading.get("columns", {}).values()}
    if settings.held_out:
        spoken_for.add(key(settings.held_out[0]))
    present = {key(str(name)): str(name) for name in (*dataset.trials, *dataset.whole)}
    for kind, names in KEPT_APART.items():
        name = next((present[name] for name in names if name in present), None)
        if name is None or kind in settings.pool or key(name) in spoken_for:
            continue
        within = [dataset.column(factor) for factor in factors]
        if kind == "visit":  # in a crossover, one condition is some people's first visit and others' second
            within.append(dataset.trials["participant"])
        column = dataset.column(name)
        column = column.mask(column == "")
        n_values = column.groupby(within).nunique().max() if within else column.nunique()
        if n_values > 1:
            factors.append(name)
            notes.append(f"these data hold more than one {kind} (--pool {kind} takes them together)")
    return tuple(factors), notes


def split(dataset: Dataset, trials: pd.DataFrame, factors: tuple[str, ...]) -> Iterator[tuple[Level, pd.DataFrame]]:
    """Each combination of the factors' values that occurs, with its trials. `trials` are some of the dataset's."""
    if not factors:
        yield Level(), trials
        return
    columns = [dataset.column(name).loc[trials.index].replace("", EMPTY) for name in factors]
    n_levels = trials.groupby(columns).ngroups
    if n_levels > MAX_BY_LEVELS:
        kinds = [kind for kind, names in KEPT_APART.items() if set(names) & set(map(key, factors))]
        remedy = f"Give --pool {kinds[-1]}, or choose some with --select {shlex.quote(factors[-1])}=VALUE."
        raise InputError(
            f"{' by '.join(factors)} has {n_levels:,} values, and at most {MAX_BY_LEVELS} can be analysed apart. "
            + (remedy if kinds else "Give --by a column with fewer.")
        )
    orders = [sorted_levels(column) for column in columns]
    labels = pd.concat(columns, axis=1, ignore_index=True).drop_duplicates().to_numpy().tolist()
    for own in sorted(labels, key=lambda own: [order.index(label) for order, label in zip(orders, own, strict=True)]):
        rows = np.all([column == label for column, label in zip(columns, own, strict=True)], axis=0)
        yield Level(factors, tuple(own)), trials[rows]
