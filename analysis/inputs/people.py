"""Whether an ID that occurs in two parts of a study is one person, or two who were given the same number."""

import re
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from ...core.advice import option
from ...core.errors import InputError
from ...core.labels import EMPTY, code, key, listed
from ...trials.dataset import Dataset
from ...trials.tables.ratings import quantile_bins
from .counts import sorted_levels
from .settings import Settings

# Names of columns, and labels in them, that tell of kinds of people rather than of conditions.
_GROUP_COLUMN = r"((subj(ect)?|participant|age|patient)?(group|grp)|cohort|arm|diagnosis|population|sex|gender)"
_GROUP_FACTOR = rf"{_GROUP_COLUMN}|.*(group|cohort|diagnos|patient).*|study|exp(eriment|t)?|lab|sample"
_GROUP_LABEL = r"patients?|hc|healthy.*|controls|young(er)?|older|elderly|child(ren)?|adults?|(fe)?male|(wo)?men"


def identify_people(dataset: Dataset, settings: Settings) -> Dataset:
    """Settle whether an ID in several levels is one person.

    Returns:
        The dataset as it is if so. If not, each ID has its level put in front, as in "patient/1".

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
    return _told_apart(dataset, names) if names else dataset


def _told_apart(dataset: Dataset, names: Sequence[str]) -> Dataset:
    """The dataset with the levels of these columns in front of each ID."""
    people = dataset.trials["participant"]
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
    doubtful = []
    for name in by:
        column = dataset.column(name)
        labelled_as_groups = any(re.fullmatch(_GROUP_LABEL, code(label)) for label in column.unique())
        named_as_groups = re.fullmatch(_GROUP_FACTOR, key(name))
        if (labelled_as_groups or named_as_groups) and _shared_ids(column, people):
            doubtful.append(name)
    # A column that the user has not named needs stronger signs: a plainer name, and levels that do not alternate.
    for name in map(str, dataset.whole):
        if re.fullmatch(_GROUP_COLUMN, key(name)) and key(name) not in map(key, by):
            column = dataset.column(name)
            if _shared_ids(column, people) and not _interleaved(column, people):
                doubtful.append(name)
    return doubtful


def _shared_ids(column: pd.Series, people: pd.Series) -> list[str]:
    """The IDs that have trials at more than one of the column's levels. A blank is no level."""
    n_levels = column.mask(column == "").groupby(people, sort=False).nunique()
    return n_levels.index[n_levels > 1].tolist()


def _interleaved(column: pd.Series, people: pd.Series) -> bool:
    """Whether the levels come and go within an ID's rows, as those of a condition do."""
    by_person = column.groupby(people)
    n_runs = (column != by_person.shift()).sum()
    return bool(n_runs > by_person.nunique().sum())


def _question(name: str, column: pd.Series, people: pd.Series) -> str:
    shared = _shared_ids(column, people)
    which = f"ID {shared[0]} is" if len(shared) == 1 else f"IDs {listed(shared, 5)} are"
    return (
        f"{which} in more than one {name} ({listed(sorted_levels(column), 5)}). Give {option('paired', False)} if each "
        f"{name} numbers its own people, or {option('paired', True)} if an ID is always the same person."
    )
