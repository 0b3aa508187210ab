"""Trials as tables of counts, and whether one can support a fit."""

import re
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from ...core.advice import option
from ...core.errors import InputError
from ...core.labels import code, in_order, number, positions
from ...core.limits import MAX_CELLS, MAX_LEVELS
from ...trials.tables.ratings import quantile_bins

MIN_TRIALS = 50
CHANCE_P = 0.01  # accuracy must beat chance at this level, by a one-sided binomial test
MIN_TRIALS_A_LEVEL = 10  # on average. With fewer, as from a staircase, the values of difficulty are put into bins
TRIALS_A_BIN = 20  # at least
MAX_BINS = 6  # more would hardly narrow the range of d' within a bin, and each costs precision
ONE_LEVEL = "all"  # stands in for a difficulty or an instruction that the data do not vary


def cells_of(trials: pd.DataFrame, n_choices: int, n_ratings: int) -> np.ndarray:
    """Return each trial's flat index in a table [stimulus, response, rating], as an array [trial].

    An error with no known response counts as the option after the correct one.
    """
    stimulus = trials["stimulus"].to_numpy(np.int64) - 1
    given = trials["response"].to_numpy(float, na_value=np.nan) - 1
    next_option = (stimulus + 1) % n_choices
    response = np.where(np.isnan(given), next_option, given).astype(np.int64)
    rating = trials["confidence"].to_numpy(np.int64) - 1
    return np.asarray(np.ravel_multi_index((stimulus, response, rating), (n_choices, n_choices, n_ratings)))


def counts_of(trials: pd.DataFrame, n_choices: int, n_ratings: int) -> np.ndarray:
    """Return the number of trials in each cell of [stimulus, response, rating], over all people and levels."""
    cells = cells_of(trials, n_choices, n_ratings)
    return np.bincount(cells, minlength=n_choices**2 * n_ratings).reshape(n_choices, n_choices, n_ratings)


@dataclass(frozen=True)
class Tally:
    """Where each trial lies in a table [person, level of difficulty, stimulus, response, rating].

    Attributes:
        people: The IDs, in natural order: p2 comes before p10.
        levels: Each person's labels of difficulty, [person, level].
        places: Each trial's flat index in the table, [trial].
        shape: The table's.
        note: Anything unusual that was done to the levels, or "".
    """

    people: list[str]
    levels: np.ndarray
    places: np.ndarray
    shape: tuple[int, ...]
    note: str

    @classmethod
    def of(cls, trials: pd.DataFrame, n_choices: int, n_ratings: int) -> Self:
        """Place trials that have a participant, stimulus, response and confidence, and perhaps a difficulty."""
        people = sorted(trials["participant"].unique(), key=_natural_order)
        person = positions(trials["participant"], people)
        levels = _levels(trials, person)
        n_levels = levels.labels.shape[1]
        shape = (len(people), n_levels, n_choices, n_choices, n_ratings)
        if np.prod(shape) > MAX_CELLS / 5:
            raise InputError(
                f"{len(people):,} participants are too many for one fit of this design. Fit them in parts."
            )
        first_cell = (person * n_levels + levels.of_trial) * np.prod(shape[2:])
        places = first_cell + cells_of(trials, n_choices, n_ratings)
        return cls(people, levels.labels, places, shape, levels.note)

    def counts(self, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Return the table's counts of these trials, given by a mask or by their positions, or of all."""
        return np.bincount(self.places[rows], minlength=np.prod(self.shape)).reshape(self.shape)


def _natural_order(participant: str) -> tuple[str, str]:
    """Padding its numbers with zeros makes an ID sort as people count."""
    padded = re.sub(r"\d+", lambda digits: digits[0].zfill(20), participant)
    return padded, participant


class _Levels(NamedTuple):
    of_trial: np.ndarray  # from 0, [trial]
    labels: np.ndarray  # [person, level]
    note: str = ""


def _levels(trials: pd.DataFrame, person: np.ndarray) -> _Levels:
    """The levels of difficulty: the values themselves if they are few, or else bins or each person's own values."""
    n_people = person.max() + 1
    if "difficulty" not in trials:
        return _Levels(np.zeros(len(trials), int), np.full((n_people, 1), ONE_LEVEL, object))
    labels = sorted_levels(trials["difficulty"])
    value = positions(trials["difficulty"], labels)

    # A pair is a person and a value that they had. Its rank is its place among that person's values, from 0.
    pair_of_trial, pairs = pd.factorize(person * len(labels) + value, sort=True)
    person_of_pair, value_of_pair = np.divmod(pairs, len(labels))
    rank_of_pair = np.arange(len(pairs)) - np.searchsorted(person_of_pair, person_of_pair)
    most_values = rank_of_pair.max() + 1

    are_numbers = all(np.isfinite(number(text)) for text in labels)
    too_few_trials = len(trials) < MIN_TRIALS_A_LEVEL * len(pairs)
    if are_numbers and (most_values > MAX_LEVELS or too_few_trials):
        return _binned(value, person, most_values)
    if most_values > MAX_LEVELS:
        remedy = option("columns", {"difficulty": "none"})
        raise InputError(
            f"Difficulty has up to {most_values:,} values a participant. They are too many to be levels, and cannot "
            f"be put in order, as some are text. Make them numbers, or give {remedy}."
        )
    if len(labels) <= MAX_LEVELS:
        return _Levels(value, np.tile(np.array(labels, object), (n_people, 1)))

    own_labels = np.full((n_people, most_values), "", object)
    own_labels[person_of_pair, rank_of_pair] = np.array(labels, object)[value_of_pair]
    note = "participants have their own values of difficulty, so d_1 is each one's lowest, and so on"
    return _Levels(rank_of_pair[pair_of_trial], own_labels, note)


def _binned(values: np.ndarray, person: np.ndarray, most_values: int) -> _Levels:
    """Each trial's bin among its own person's values. The bins are as equal in size as ties allow."""
    bins = np.zeros(len(values), int)
    for rows in pd.Series(person).groupby(person).indices.values():
        n_bins = int(np.clip(len(rows) // TRIALS_A_BIN, 1, MAX_BINS))
        # Ties can leave a bin empty, so those that are used are numbered again.
        bins[rows] = np.unique(quantile_bins(values[rows], n_bins), return_inverse=True)[1]
    names = np.array([f"bin {n}" for n in range(1, bins.max() + 2)], object)
    note = ""
    if len(names) > 1:
        note = (
            f"difficulty has up to {most_values:,} values a participant, too many for their trials, so each one's "
            f"are put in order into up to {len(names)} levels"
        )
    return _Levels(bins, np.tile(names, (person.max() + 1, 1)), note)


def sorted_levels(column: pd.Series) -> list[str]:
    """Return a column's distinct labels: numbers by size, and then text."""
    codes = {label: code(label) for label in column.unique()}
    place_of_code = {text: place for place, text in enumerate(in_order(set(codes.values())))}
    return sorted(codes, key=lambda label: (place_of_code[codes[label]], label))


def chance_p(n_correct: int, n_trials: int, n_choices: int) -> float:
    """Return the binomial probability that guessing, right with p = 1 / n_choices, does this well or better."""
    return float(bdtrc(int(n_correct) - 1, int(n_trials), 1 / n_choices))


def reason_unfittable(counts: np.ndarray) -> str:
    """Return why one person's counts[stimulus, response, rating] cannot support a fit, or "" if they can."""
    n_trials = counts.sum()
    n_correct = counts.trace().sum()
    if n_trials < MIN_TRIALS:
        return f"fewer than {MIN_TRIALS} trials"
    if np.count_nonzero(counts.sum(axis=(0, 1))) < 2:
        return "only one rating was used"
    if n_correct == n_trials:
        return "no errors were made"
    if chance_p(n_correct, n_trials, len(counts)) >= CHANCE_P:
        return "accuracy is not above chance"
    if np.count_nonzero(counts.sum(axis=(1, 2))) < 2:
        return "only one stimulus was shown"
    if np.count_nonzero(counts.sum(axis=(0, 2))) < 2:
        return "only one response was given"
    return ""
