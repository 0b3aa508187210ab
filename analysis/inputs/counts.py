"""Trials as tables of counts, and whether one can support a fit."""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import bdtrc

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
    """Each trial's place in [stimulus, response, rating]. An error with no known response counts as the next option."""
    response = trials["response"].fillna(trials["stimulus"] % n_choices + 1)
    codes = tuple(column.to_numpy(np.int64) - 1 for column in (trials["stimulus"], response, trials["confidence"]))
    return np.asarray(np.ravel_multi_index(codes, (n_choices, n_choices, n_ratings)))


def counts_of(trials: pd.DataFrame, n_choices: int, n_ratings: int) -> np.ndarray:
    """Counts, [stimulus, response, rating]."""
    cells = cells_of(trials, n_choices, n_ratings)
    return np.bincount(cells, minlength=n_choices**2 * n_ratings).reshape(n_choices, n_choices, n_ratings)


@dataclass(frozen=True)
class Tally:
    """Where each trial lies in [participant, level, stimulus, response, rating]."""

    people: list[str]
    levels: np.ndarray  # each person's labels, [participant, level]
    places: np.ndarray
    shape: tuple[int, ...]
    note: str

    @classmethod
    def of(cls, trials: pd.DataFrame, n_choices: int, n_ratings: int) -> Self:
        people = sorted(trials["participant"].unique(), key=_natural)
        person = positions(trials["participant"], people)
        level, levels, note = _levels(trials, person)
        shape = (len(people), levels.shape[1], n_choices, n_choices, n_ratings)
        if np.prod(shape) > MAX_CELLS / 5:
            raise InputError(
                f"{len(people):,} participants are too many for one fit of this design. Fit them in parts."
            )
        places = (person * shape[1] + level) * np.prod(shape[2:]) + cells_of(trials, n_choices, n_ratings)
        return cls(people, levels, places, shape, note)

    def counts(self, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        return np.bincount(self.places[rows], minlength=np.prod(self.shape)).reshape(self.shape)


def _natural(participant: str) -> tuple[str, str]:
    return re.sub(r"\d+", lambda number: number[0].zfill(20), participant), participant


def _levels(trials: pd.DataFrame, person: np.ndarray) -> tuple[np.ndarray, np.ndarray, str]:
    """Each trial's level, each person's labels [participant, level], and a note on anything unusual."""
    n_people = person.max() + 1
    if "difficulty" not in trials:
        return np.zeros(len(trials), int), np.full((n_people, 1), ONE_LEVEL, object), ""
    labels = sorted_levels(trials["difficulty"])
    level = positions(trials["difficulty"], labels)
    pair, pairs = pd.factorize(person * len(labels) + level, sort=True)  # of a person and a value that they had
    owner, label = np.divmod(pairs, len(labels))
    rank = np.arange(len(pairs)) - np.searchsorted(owner, owner)
    most_values = rank.max() + 1
    ordered = all(np.isfinite(number(text)) for text in labels)
    if ordered and (most_values > MAX_LEVELS or len(trials) < MIN_TRIALS_A_LEVEL * len(pairs)):
        bins = _bins(level, person)
        names = np.array([f"bin {n}" for n in range(1, bins.max() + 2)], object)
        note = (
            f"difficulty has up to {most_values:,} values a participant, too many for their trials, so each one's "
            f"are put in order into up to {len(names)} levels"
        )
        return bins, np.tile(names, (n_people, 1)), note if len(names) > 1 else ""
    if most_values > MAX_LEVELS:
        raise InputError(
            f"Difficulty has up to {most_values:,} values a participant. They are too many to be levels, and cannot "
            "be put in order, as some are text. Make them numbers, or give --column difficulty=none."
        )
    if len(labels) <= MAX_LEVELS:
        return level, np.tile(np.array(labels, object), (n_people, 1)), ""
    own = np.full((n_people, most_values), "", object)
    own[owner, rank] = np.array(labels, object)[label]
    return rank[pair], own, "participants have their own values of difficulty, so d_1 is each one's lowest, and so on"


def _bins(values: np.ndarray, person: np.ndarray) -> np.ndarray:
    """Each trial's bin from 0, among its own person's values. The bins are as equal in size as ties allow."""
    bins = np.zeros(len(values), int)
    for rows in pd.Series(person).groupby(person).indices.values():
        n_bins = int(np.clip(len(rows) // TRIALS_A_BIN, 1, MAX_BINS))
        _, bins[rows] = np.unique(quantile_bins(values[rows], n_bins), return_inverse=True)
    return bins


def sorted_levels(column: pd.Series) -> list[str]:
    """Numbers by size, then text."""
    spelled = {label: code(label) for label in column.unique()}
    order = {text: n for n, text in enumerate(in_order(set(spelled.values())))}
    return sorted(spelled, key=lambda label: (order[spelled[label]], label))


def chance_p(n_correct: int, n: int, n_choices: int) -> float:
    """The probability that guessing does this well or better."""
    return float(bdtrc(int(n_correct) - 1, int(n), 1 / n_choices))


def reason_unfittable(counts: np.ndarray) -> str:
    """Why counts[stimulus, response, rating] cannot support a fit, or "" if they can."""
    n, n_correct = counts.sum(), counts.trace().sum()
    if n < MIN_TRIALS:
        return f"fewer than {MIN_TRIALS} trials"
    if np.count_nonzero(counts.sum(axis=(0, 1))) < 2:
        return "only one rating was used"
    if n_correct == n:
        return "no errors were made"
    if chance_p(n_correct, n, len(counts)) >= CHANCE_P:
        return "accuracy is not above chance"
    if np.count_nonzero(counts.sum(axis=(1, 2))) < 2:
        return "only one stimulus was shown"
    if np.count_nonzero(counts.sum(axis=(0, 2))) < 2:
        return "only one response was given"
    return ""
