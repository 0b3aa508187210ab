"""Trials that are in a table twice, as when a file was pasted in again or a merge doubled its rows.

Two real trials can have the same answers, so equal rows are not enough. It takes a whole stretch of equal trials, or
every trial of a person repeated, or equal rows in a table that otherwise tells each trial from the others.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ....core.advice import Doubt, Remedy
from ....core.labels import key, listed, numbers_in
from ..cells import Account, Cells, find_column
from ..reading import Reading
from ..statistics import combined

TIMED_STRETCH = 8  # trials. Equal RTs make so short a stretch certain. Both lengths are powers of 2
UNTIMED_STRETCH = 32
MIN_ERRORS = 3  # in an untimed stretch, since somebody who is always right can give the same answers twice
MIN_DISTINCT = 30  # trials of a person, to conclude anything from how often each occurs
MIN_COPIES = 20
_ROW_NUMBERS = ("", "index", "x", "row", "unnamed0")  # keys of the columns that programs add on saving
_DROPPED = "that repeat earlier trials"


def without_repeats(cells: Cells, reading: Reading, account: Account) -> Cells:
    """Drop the trials that are certainly repeats.

    Raises:
        Doubt: If trials seem to be repeats, but the table has no RTs or tells the copies apart by some column.
    """
    if reading.repeats == "keep":
        return cells
    cells = account.drop(cells, [(_DROPPED, _equal_to_a_numbered_row(cells))])
    answers = _answers(cells)
    owner = _owners(cells, reading)
    has_time = _has_fine_time(cells)
    timed = bool(has_time.any())
    trial = combined(owner, answers)
    repeats = repeated_stretches(trial, cells.coded["correct"].to_numpy(), has_time)
    if timed and not repeats.any():
        repeats = _multiplied_rows(cells, owner, trial)
    if repeats.any() and reading.repeats != "drop":
        differing = _column_that_differs(cells, repeats, trial)
        if differing or not timed:
            raise _doubt(cells, repeats, differing)
    cells = account.drop(cells, [(_DROPPED, repeats)])
    return _without_copied_people(cells, answers[~repeats], timed, reading, account)


def _answers(cells: Cells) -> np.ndarray:
    """A number for each combination of stimulus, response, RT, rating and difficulty."""
    columns = [cells.coded[name] for name in ("stimulus", "response", "correct", "rt") if name in cells.coded]
    columns += [cells.text[role] for role in ("confidence", "difficulty") if role in cells.text]
    return combined(*(column.factorize()[0] for column in columns))


def _owners(cells: Cells, reading: Reading) -> np.ndarray:
    """Levels of `by` are analysed apart, so a trial counts twice only within one of them."""
    levels = [find_column(name, cells.whole, cells.text).factorize()[0] for name in reading.by]
    return combined(cells.person, *levels) if levels else cells.person


def _has_fine_time(cells: Cells) -> np.ndarray:
    """The trials whose RT another trial seldom has by chance. There are none unless they are most of the trials."""
    if "rt" not in cells.coded:
        return np.zeros(len(cells), bool)
    at, _ = cells.coded["rt"].factorize(use_na_sentinel=False)
    has_time = (np.bincount(at) < max(5, 0.05 * len(at)))[at] & (cells.coded["rt"] > 0).to_numpy()
    return has_time & (has_time.mean() > 0.5)


def _described(cells: Cells) -> list[str]:
    """The columns that say something of a trial."""
    return [str(name) for name in cells.whole if key(str(name)) not in _ROW_NUMBERS]


def _equal_to_a_numbered_row(cells: Cells) -> np.ndarray:
    """Rows that equal an earlier one in every cell, if a column such as the trial's number tells the rest apart."""
    first_person = cells.keep(cells.person == 0)  # a quick look, which spares most columns the full test
    for name in _described(cells):
        if first_person.whole[name].nunique() >= MIN_DISTINCT and _copies_by_number(first_person, name) is not None:
            copies = _copies_by_number(cells, name)
            # A few equal RTs may fall on equal answers by chance, whereas a counter never gives one value twice.
            counts_up = numbers_in(first_person.whole[name].drop_duplicates()).is_monotonic_increasing
            if copies is not None and (counts_up or copies.sum() >= MIN_COPIES):
                return copies
    return np.zeros(len(cells), bool)


def _copies_by_number(cells: Cells, name: str) -> np.ndarray | None:
    """The rows whose value of a column the person has had before. None unless they are copies in every cell."""
    trial = combined(cells.person, cells.whole[name].factorize()[0])
    later = np.r_[False, trial[1:] <= np.maximum.accumulate(trial)[:-1]]  # trials are numbered as they first occur
    return None if later.any() and _column_that_differs(cells, later, trial) else later


def _column_that_differs(cells: Cells, later: np.ndarray, trial: np.ndarray) -> str:
    """The first column in which a `later` row equals none of the other rows of its `trial`, or ""."""
    involved = np.isin(trial, trial[later])
    same_so_far = trial[involved]
    for name in _described(cells):
        same_so_far = combined(same_so_far, cells.whole[name][involved].factorize()[0])
        if not np.isin(same_so_far[later[involved]], same_so_far[~later[involved]]).all():
            return name
    return ""


def repeated_stretches(trials: np.ndarray, correct: np.ndarray, has_time: np.ndarray) -> np.ndarray:
    """Find the trials that lie in a stretch which has occurred before.

    Args:
        trials: A number for each trial, which is the same for trials that are alike.
        correct: Whether each trial was.
        has_time: Whether each trial has a finely measured RT, which trials that are alike share.
    """
    timed = has_time.any()
    length = TIMED_STRETCH if timed else UNTIMED_STRETCH
    if len(trials) < 2 * length:
        return np.zeros(len(trials), bool)
    stretch = trials.astype(np.uint64)  # becomes a hash of the stretch from each trial, twice as long at each step
    for half in 2 ** np.arange(int(np.log2(length))):
        stretch = pd.util.hash_array(stretch[:-half]) + stretch[half:]
    if np.diff(np.sort(stretch)).all():
        return np.zeros(len(trials), bool)
    starts = np.arange(len(stretch))
    previous = pd.Series(starts).groupby(stretch).shift().to_numpy()
    again = starts - previous >= length  # a stretch that overlaps its twin is a pattern being tapped, and no copy
    again &= ~np.isin(stretch, stretch[starts - previous < length])

    n_changes = _in_each_stretch(np.r_[False, trials[1:] != trials[:-1]], length)
    telling = again & (n_changes >= length / 2)
    if timed:
        telling &= _in_each_stretch(has_time, length) >= 0.75 * length
    else:
        telling &= _in_each_stretch(~correct, length) >= MIN_ERRORS
    # One telling stretch vouches for the whole run of repeated stretches around it.
    run = np.cumsum(~again)
    again &= np.isin(run, run[telling])
    return np.convolve(again, np.ones(length)) > 0


def _in_each_stretch(flags: np.ndarray, length: int) -> np.ndarray:
    return np.convolve(flags, np.ones(length), "valid")


def _multiplied_rows(cells: Cells, owner: np.ndarray, trial: np.ndarray) -> np.ndarray:
    """The extra rows of people whose every trial occurs a multiple of two, three or more times, in whatever order."""
    factor = _common_factor(trial, owner)
    if factor.max() == 1:
        return np.zeros(len(trial), bool)
    # Two real trials may be alike by chance, and one row of each must stay.
    row = combined(owner, *(cells.whole[name].factorize()[0] for name in _described(cells)))
    if (_common_factor(row, owner) == factor).all():
        return _n_before(row) >= np.bincount(row)[row] // factor
    return _n_before(trial) % factor > 0  # a merge puts a trial's rows side by side


def _common_factor(trial: np.ndarray, owner: np.ndarray) -> np.ndarray:
    """For each row, the greatest number that divides how often each of its owner's trials occurs."""
    n_copies = np.bincount(trial)
    owner_of = np.zeros(len(n_copies), int)
    owner_of[trial] = owner
    factor = np.zeros(owner.max() + 1, int)
    np.gcd.at(factor, owner_of, n_copies)
    factor[np.bincount(owner_of) < MIN_DISTINCT] = 1
    return factor[owner]


def _n_before(values: np.ndarray) -> np.ndarray:
    """How many earlier rows have each row's value."""
    return pd.Series(values).groupby(values).cumcount().to_numpy()


def _doubt(cells: Cells, repeats: np.ndarray, differing: str) -> Doubt:
    file, row = cells.place_of(np.flatnonzero(repeats)[0])
    people = cells.text["participant"][repeats].unique().tolist()
    cause = (
        f"{file}, from {row}: {repeats.sum():,} trials repeat earlier ones of the same participant "
        f"({listed(people, 5)}), answer for answer."
    )
    if differing:
        cause += f" They differ in {differing}."
    return Doubt(cause, *_remedies())


def _remedies() -> Sequence[Remedy]:
    return Remedy("To count each trial once", repeats="drop"), Remedy("If all are real trials", repeats="keep")


def _without_copied_people(cells: Cells, answers: np.ndarray, timed: bool, reading: Reading, account: Account) -> Cells:
    """Look for one person's trials under a second ID. Without RTs, people made from expected counts would be alike."""
    if not timed:
        return cells
    person = cells.person
    hashes = pd.util.hash_array(answers)
    people = pd.DataFrame({"n_trials": np.bincount(person), "sum": pd.Series(hashes).groupby(person).sum()})
    copies = people.duplicated() & (people["n_trials"] >= MIN_DISTINCT)
    if not copies.any():
        return cells
    if reading.repeats == "drop":
        return account.drop(cells, [("that repeat another participant's trials", copies.to_numpy()[person])])
    if copies.mean() > 0.5:  # so many are made on purpose, as to try a larger sample
        account.notes.append(f"{copies.sum():,} of the {len(copies):,} participants are copies of others")
        return cells
    names = cells.text["participant"].unique()
    copy = int(np.argmax(copies))
    original = int(np.argmax(people["sum"] == people["sum"][copy]))
    cause = f"{cells.source}: participants {names[original]} and {names[copy]} have the same trials, with the same RTs."
    raise Doubt(cause, *_remedies())
