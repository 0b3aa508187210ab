"""The few statistics by which a table is judged. Each takes arrays with a value for each trial."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import chdtrc

CLEAR_Z = 3.1  # a one-sided p of 0.001


def centred(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Subtract from each value the mean of its group. Groups are numbers from 0."""
    means = np.bincount(groups, values) / np.bincount(groups).clip(1)
    return values - means[groups]


def shares_below(values: np.ndarray) -> np.ndarray:
    """Each value's rank, from 0 to 1. Equal values share their middle rank."""
    at, _ = pd.factorize(values, sort=True)
    counts = np.bincount(at)
    return ((counts.cumsum() - counts / 2) / len(values))[at]


def trend_by_person(values: np.ndarray, outcome: np.ndarray, person: np.ndarray) -> tuple[float, np.ndarray]:
    """Test whether an outcome, such as being correct, rises with the values' ranks within people.

    Returns:
        The z score over all people, and each person's part in it, whose sign is their own direction.
    """
    ranks = centred(shares_below(values), person)
    deviations = centred(outcome.astype(float), person)
    sums = np.bincount(person, ranks * deviations)
    degrees = (np.bincount(person) - 1).clip(1)
    variance = (np.bincount(person, ranks**2) * np.bincount(person, deviations**2) / degrees).sum()
    z = sums.sum() / np.sqrt(variance) if variance > 1e-12 else 0.0
    return float(z), sums


def z_above(n_correct: float, n_trials: int, chance: float) -> float:
    """How many standard errors an accuracy lies above chance."""
    return float((n_correct - chance * n_trials) / np.sqrt(max(n_trials, 1) * chance * (1 - chance)))


class Effect(NamedTuple):
    share: float  # of the variance within people that the levels explain, beyond what any division would
    p: float


def effect_of(levels: np.ndarray, values: np.ndarray, groups: np.ndarray) -> Effect:
    """An analysis of variance of the values by level, after each group's own mean is taken away.

    Levels and groups are numbers from 0. Only an effect that the groups share is found.
    """
    deviations = centred(values, groups)
    total = (deviations**2).sum()
    n_trials = np.bincount(levels)
    degrees = np.count_nonzero(n_trials) - 1
    if total < 1e-12 or degrees < 1:
        return Effect(0.0, 1.0)
    between = (np.bincount(levels, deviations) ** 2 / n_trials.clip(1)).sum()
    variance = total / max(1, len(values) - np.count_nonzero(np.bincount(groups)))
    return Effect(float((between - degrees * variance) / total), float(chdtrc(degrees, between / variance)))


def combined(*columns: np.ndarray) -> np.ndarray:
    """A number from 0 for each combination of the columns' values. The columns hold whole numbers from -1 up."""
    result = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        n_values = int(column.max(initial=0)) + 2
        if int(result.max(initial=0)) * n_values >= 2**62:  # numbering them afresh is slow, so it waits until needed
            result = pd.factorize(result)[0]
        result = result * n_values + column + 1
    return pd.factorize(result)[0]


def cross_table(rows: np.ndarray, columns: np.ndarray, n_rows: int, n_columns: int) -> np.ndarray:
    """Count each pair of values, which are numbers from 0."""
    return np.bincount(rows * n_columns + columns, minlength=n_rows * n_columns).reshape(n_rows, n_columns)


def best_pairing(table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pair the rows and columns of a table of counts, one to one, so that the pairs hold the most trials."""
    from scipy.optimize import linear_sum_assignment  # slow to import, and only a doubtful table needs it

    return linear_sum_assignment(table, maximize=True)
