"""RTs that are no times, and missed trials that the program filled in with an error or a rating."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from ....core.advice import Doubt, Remedy
from ..cells import EMPTY, Account, Cells, code, relabel
from ..reading import UNTIMED_ERRORS, Reading
from ..statistics import CLEAR_Z, trend_by_person
from .lost_errors import MIN_LOST

FILLED_IN_P = 0.001  # below this chance of being so alike, trials are taken as filled in
DOUBTFUL_P = 0.05  # and below this chance of being all wrong, the user is asked
DEADLINE_SLACK = 0.02  # RTs this near the longest may all be one deadline, give or take a frame
_MAX_CODES = 4  # more values below zero are answers given too early, and are judged together
_FAR = 3  # a repeated RT this many times the next longest is a code, such as 9999


def without_timeouts(cells: Cells, reading: Reading, account: Account) -> Cells:
    """Drop the missed trials that have been filled in, and blank the RTs that are no times.

    Raises:
        Doubt: If the trials with no time, or with the longest, are wrong too often, but may be real answers.
    """
    if "rt" not in cells.coded:
        return cells
    rt = cells.coded["rt"].to_numpy()
    untimed = ~(rt > 0) | _far_code(rt)
    if untimed.all():
        return _with_blank_times(cells, untimed, account)
    ratings = cells.text["confidence"].factorize()[0]
    correct = cells.coded["correct"].to_numpy()
    # Somebody whose times were never recorded has not missed every trial.
    has_times = (np.bincount(cells.person, ~untimed) > 0)[cells.person]

    missed = np.zeros(len(cells), bool)
    for rows in _by_code(rt, untimed & has_times):
        if _is_filled_in(rows, ~untimed, correct, ratings):
            missed |= rows
        elif UNTIMED_ERRORS not in reading.accept:
            _refuse_untimed_errors(cells, rows, ~untimed)
    at_deadline = ~untimed & (rt >= (1 - DEADLINE_SLACK) * rt[~untimed].max())
    others = ~untimed & ~at_deadline
    # Slow answers are often wrong and unsure, so those at the deadline are compared with the next slowest.
    if others.any() and _is_filled_in(at_deadline, others & (rt >= np.quantile(rt[others], 0.9)), correct, ratings):
        missed |= at_deadline
    elif others.any() and UNTIMED_ERRORS not in reading.accept:
        _refuse_untimed_errors(cells, rt == rt[~untimed].max(), others, only_if_all_wrong=True)
    cells = account.drop(cells, [("that timed out, and were filled in with an error or a rating", missed)])
    return _with_blank_times(cells, untimed[~missed], account)


def _far_code(rt: np.ndarray) -> np.ndarray:
    """The trials whose RT is a large code for a miss."""
    times = rt[rt > 0]
    if not len(times):
        return np.zeros(len(rt), bool)
    others = times[times < times.max()]
    n_longest = len(times) - len(others)
    is_code = 2 <= n_longest < len(others) and times.max() > _FAR * others.max()
    return (rt == times.max()) & is_code


def _by_code(rt: np.ndarray, untimed: np.ndarray) -> Iterator[np.ndarray]:
    """The untimed trials in groups, as one code may mean a timeout and another a lost time."""
    blank = untimed & np.isnan(rt)
    if blank.any():
        yield blank
    codes = np.unique(rt[untimed & ~blank])
    if len(codes) > _MAX_CODES:
        yield untimed & ~blank
    else:
        yield from (untimed & (rt == value) for value in codes)


def _is_filled_in(rows: np.ndarray, usual: np.ndarray, correct: np.ndarray, ratings: np.ndarray) -> bool:
    """Whether these trials are all wrong or all have one rating, beyond what the `usual` trials make likely."""
    alike = np.ones(len(rows), bool)
    if not correct[rows].any():
        alike &= ~correct
    if len(np.unique(ratings[rows])) == 1:
        alike &= ratings == ratings[rows][0]
    # One trial of each kind is added, so that a kind which is absent from a few trials is not taken as impossible.
    share = ((alike & usual).sum() + 1) / (usual.sum() + 2)
    n_free = rows.sum() - 1  # the first trial only sets the pattern
    return not alike.all() and n_free * np.log(share) < np.log(FILLED_IN_P)


def _refuse_untimed_errors(cells: Cells, rows: np.ndarray, timed: np.ndarray, only_if_all_wrong: bool = False) -> None:
    """Ask about trials with one RT or none that are wrong too often, by comparison with the `timed` ones."""
    compared = rows | timed
    correct = cells.coded["correct"].to_numpy()
    z, _ = trend_by_person(timed[compared].astype(float), correct[compared], cells.person[compared])
    many_wrong = z > CLEAR_Z and rows.sum() >= MIN_LOST and not only_if_all_wrong
    all_wrong = not correct[rows].any() and (1 - correct[timed].mean()) ** rows.sum() < DOUBTFUL_P
    if not (many_wrong or (all_wrong and rows.sum() > 2)):
        return
    name = cells.names["rt"]
    codes = relabel(cells.whole[name][rows], code).fillna("").replace("", EMPTY).unique().tolist()
    if len(codes) > _MAX_CODES:
        return
    raise Doubt(
        f"{cells.source}: the {rows.sum():,} trials whose {name} is {' or '.join(codes)} are "
        f"{correct[rows].mean():.0%} correct, and the others {correct[timed].mean():.0%}, so some may be misses that "
        "were scored as errors.",
        Remedy("To drop them all", drop={name: codes}),
        Remedy("If all were answered", accept=[UNTIMED_ERRORS]),
    )


def _with_blank_times(cells: Cells, untimed: np.ndarray, account: Account) -> Cells:
    rt = cells.coded["rt"]
    coded = pd.Series(untimed, rt.index) & rt.notna()
    if not coded.any():
        return cells
    ends = dict.fromkeys(f"{value:g}" for value in (rt[coded].min(), rt[coded].max()))
    account.notes.append(f"{coded.sum():,} trials are kept without their RT, as {' to '.join(ends)} is no time")
    return replace(cells, coded=cells.coded.assign(rt=rt.mask(coded)))
