"""Ratings that are no ratings, and scales that run the wrong way.

A code for a miss lies at an end of the scale. Its trials are about as accurate as all trials, whereas those of a real
lowest or highest rating are less or more accurate than their neighbours'. That evidence is weighed together with how
much the value looks like a code.
"""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from ....core.advice import Doubt, Remedy
from ....core.labels import code
from ..cells import ENOUGH, Cells
from ..mixtures import MAX_DISCRETE, scales_differ
from ..ratings import USUAL_RATINGS, declared_range, rating_values
from ..reading import BELOW_CHANCE, SURER_OF_ERRORS, Reading
from ..signed import midpoint_remedy
from ..statistics import CLEAR_Z, centred, shares_below, trend_by_person

REVERSED_Z = -2.33  # random ratings pass this in 1 table of 100
SMALL_TABLE = 600  # trials. In fewer, even a reversed scale may stay short of that
SMALL_TABLE_Z = -1.64  # 5 of 100
MAX_CODES = 4  # values at the ends that may be taken for codes, unless they are rare slips
MAX_MISSED = 0.35  # of the trials. A commoner value next to the others is a rating
NEIGHBOUR_SHARE = 0.1  # of the trials: an end is compared with the next ratings up to so many
BEYOND = 0.25  # a real end's accuracy lies this much further from the mean than theirs

# The log odds that a value is a code, before accuracy is looked at.
CERTAIN = np.inf
LIKELY = 4.0
UNLIKELY = -5.0


class _Points(NamedTuple):
    """The distinct ratings in order."""

    values: np.ndarray
    counts: np.ndarray
    accuracy: np.ndarray  # of each one's trials, as if every person were as accurate as the others
    n_errors: np.ndarray

    def part(self, kept: np.ndarray | slice) -> "_Points":
        return _Points(*(column[kept] for column in self))


def refuse_false_ratings(cells: Cells, reading: Reading, ratings_of_misses: Collection[float]) -> None:
    """Refuse ratings that may be codes for a miss, and then a scale on which people are surer of their errors.

    Args:
        cells: With `correct` coded.
        reading: A scale that the user has given has no codes for a miss.
        ratings_of_misses: The values that the file writes as the rating where there is no response.
    """
    values = rating_values(cells, reading)
    correct = cells.coded["correct"].to_numpy()
    if not reading.ratings and "n_ratings" not in cells.text:
        _refuse_codes(cells, values, _codes(cells, values, correct, ratings_of_misses))
    if {SURER_OF_ERRORS, BELOW_CHANCE} & set(reading.accept):  # whoever is mostly wrong is sure of errors too
        return
    if not cells.coded["stimulus"].any() and reading.midpoint is None:
        _refuse_two_sure_ends(cells, values, correct)
    z, by_person = trend_by_person(values, correct, cells.person)
    most_people = (by_person < 0).sum() > (by_person > 0).sum()
    limit = SMALL_TABLE_Z if len(cells) < SMALL_TABLE else REVERSED_Z
    if most_people and (z < limit or (z < 0 and _is_slow_when_sure(cells, values))):
        raise _reversed(cells, values, correct, reading)


def _is_slow_when_sure(cells: Cells, values: np.ndarray) -> bool:
    """People answer faster when they are surer. That shows a reversed scale in fewer trials than accuracy does."""
    if "rt" not in cells.coded:
        return False
    timed = cells.coded["rt"].notna().to_numpy()
    if not timed.any():
        return False
    z, _ = trend_by_person(values[timed], shares_below(cells.coded["rt"].to_numpy()[timed]), cells.person[timed])
    return z > CLEAR_Z


def _codes(cells: Cells, values: np.ndarray, correct: np.ndarray, ratings_of_misses: Collection[float]) -> list[float]:
    """The values that may be no ratings. Each one found leaves a new end to be judged."""
    used, at, counts = np.unique(values, return_inverse=True, return_counts=True)
    adjusted = centred(correct.astype(float), cells.person) + correct.mean()
    points = _Points(used, counts, np.bincount(at, adjusted) / counts, np.bincount(at, ~correct))
    far = _far_from_the_rest(points)
    if len(used) <= MAX_DISCRETE:
        far &= ~_are_usual_points(used)
    if _is_another_scale(cells, values, used[far]):
        far[:] = False
    slips = far | _fractions_among_whole_numbers(points)
    found = used[slips].tolist()
    points = points.part(~slips)
    rated = ~slips[at]
    if scales_differ(values[rated], cells.text["participant"][rated]):
        return found  # one person's end lies amid another's scale
    while len(found) < MAX_CODES and len(points.values) > 2:
        odds = [_log_odds(points, end, ratings_of_misses) for end in (0, -1)]
        if max(odds) <= 0:
            break
        end = 0 if odds[0] > odds[1] else -1
        found.append(float(points.values[end]))
        points = points.part(slice(1, None) if end == 0 else slice(-1))
    return found


def _far_from_the_rest(points: _Points) -> np.ndarray:
    """Mark the values beyond a gap that is about as wide as the rest of the scale, as 999 is on a slider to 100."""
    values = points.values
    far = np.zeros(len(values), bool)
    rest = slice(0, len(values))
    while len(values[rest]) > 2:
        cut = rest.start + 1 + int(np.argmax(np.diff(values[rest])))  # at the widest gap
        sides = [slice(rest.start, cut), slice(cut, rest.stop)]
        outer, rest = sorted(sides, key=lambda side: points.counts[side].sum())
        gap = values[cut] - values[cut - 1]
        few = len(values[outer]) <= MAX_CODES or points.counts[outer].sum() < 0.02 * points.counts.sum()
        steps = np.diff(values[rest])
        if not few or not len(steps) or gap < 0.9 * steps.sum() or gap < 2.1 * steps.min():
            break
        far[outer] = True
    return far


def _are_usual_points(values: np.ndarray) -> np.ndarray:
    """Mark the values that no program would use for a miss, even if one person skips the points beside them.

    These are 1 to 4 among whole numbers, probabilities, and round percentages.
    """
    highest = USUAL_RATINGS if (values % 1 == 0).mean() > 0.6 else 1
    percentages = (values <= 100) & (values % 5 == 0) & ((values >= 20).sum() > 2)
    return (values > 0) & ((values <= highest) | percentages)


def _is_another_scale(cells: Cells, values: np.ndarray, far: np.ndarray) -> bool:
    """Whether the far values are several, and all that some people used. Those people then had a scale of their own."""
    shares = np.bincount(cells.person, np.isin(values, far)) / np.bincount(cells.person)
    return len(far) > 1 and bool((shares > 0.5).any())


def _fractions_among_whole_numbers(points: _Points) -> np.ndarray:
    fraction = points.values % 1 != 0
    are_slips = len(points.values) <= MAX_DISCRETE and points.counts[fraction].sum() < 0.01 * points.counts.sum()
    return fraction & are_slips


def _log_odds(points: _Points, end: int, ratings_of_misses: Collection[float]) -> float:
    """The log odds that the lowest value (`end` 0) or the highest (-1) is a code."""
    inward = points if end == 0 else points.part(slice(None, None, -1))
    prior = _prior_log_odds(inward, ratings_of_misses)
    if prior == CERTAIN:
        return prior
    if points.counts.sum() < ENOUGH:
        return UNLIKELY
    n_own = inward.counts[0]
    own = inward.accuracy[0]
    others = inward.part(slice(1, None))
    n_near = 1 + np.searchsorted(others.counts.cumsum(), NEIGHBOUR_SHARE * points.counts.sum())
    near = others.part(slice(n_near))
    near_accuracy = float(np.average(near.accuracy, weights=near.counts))
    mean_accuracy = float(np.average(others.accuracy, weights=others.counts))

    guess_errors = max(0.6, 1 - near_accuracy / 2)  # even guesses are right now and then
    if inward.n_errors[0] == n_own and guess_errors**n_own < 0.001:
        return CERTAIN  # these are misses, scored as errors

    # A real end lies a little further from the mean than its neighbours, on the side to which this end runs.
    side = _side_of_first(others)
    expected = near_accuracy + side * BEYOND * abs(near_accuracy - mean_accuracy)
    falls_short = side * (expected - own) > 0
    z_as_rating = _z(own, n_own, expected, near.counts.sum() / (1 + BEYOND) ** 2) if falls_short else 0
    z_as_code = _z(own, n_own, mean_accuracy, others.counts.sum())
    return prior + (z_as_rating**2 - z_as_code**2) / 2


def _z(first: float, n_first: float, second: float, n_second: float) -> float:
    """The z score of the difference between two accuracies, from so many trials."""
    pooled = np.clip(np.average([first, second], weights=[n_first, n_second]), 0.05, 0.95)
    return (first - second) / np.sqrt(pooled * (1 - pooled) * (1 / n_first + 1 / n_second))


def _side_of_first(points: _Points) -> float:
    """1 if accuracy is highest at the first of these points, and -1 if it is lowest there."""
    ranks = points.counts.cumsum() - points.counts / 2
    trend = np.average((ranks - points.counts.sum() / 2) * points.accuracy, weights=points.counts)
    return -1.0 if trend > 0 else 1.0


def _prior_log_odds(inward: _Points, ratings_of_misses: Collection[float]) -> float:
    """How much the first value looks like a code. The points run from that end inward."""
    value, neighbour = inward.values[:2]
    n_own = inward.counts[0]
    n_trials = inward.counts.sum()
    rest = inward.values[1:]
    gap = abs(neighbour - value)
    only_negative = value < 0 <= rest.min() and len(rest) > 2
    if len(inward.values) > MAX_DISCRETE:
        if only_negative or (gap > 0.25 * np.ptp(rest) and n_own > 1):
            return CERTAIN
        return UNLIKELY if n_own > 0.02 * n_trials else -CERTAIN

    if _are_usual_points(inward.values)[0] or n_own > MAX_MISSED * n_trials:
        return UNLIKELY
    steps = gap / np.abs(np.diff(rest)).min()
    is_slip = n_own < max(2, 0.005 * n_trials) and 20 * n_own <= inward.counts[1]
    if steps > 2.1 or is_slip or (value == -1 and neighbour == 1):
        return CERTAIN
    if steps > 1.5 or only_negative or (value in ratings_of_misses and value <= 0):
        return LIKELY
    if value == 0 and neighbour == 1 and rest.max() < 10:
        # Scales from 0 are common, and so is 0 for a miss. A real lowest rating has a fair share of the trials.
        fair_shares = n_own / n_trials * len(inward.values)
        return CERTAIN if n_own < 0.02 * n_trials else float(np.clip(10 * (0.6 - fair_shares), UNLIKELY, LIKELY))
    return UNLIKELY


def _refuse_codes(cells: Cells, values: np.ndarray, codes: list[float]) -> None:
    if not codes:
        return
    rows = np.isin(values, codes)
    rest = values[~rows]
    shown = " and ".join(f"{value:g}" for value in codes[:MAX_CODES])
    used = np.unique(values)
    whole_scale = [code(value) for value in used] if len(used) <= MAX_DISCRETE else [f"{used[0]:g}..{used[-1]:g}"]
    cells.refuse(
        "confidence",
        rows,
        f"That may be off the scale, since the other ratings run from {rest.min():g} to {rest.max():g}.",
        Remedy(f"To drop the trials with {shown}, as misses or slips", recode=cells.blanking("confidence", rows)),
        Remedy("If all are ratings", ratings=whole_scale),
    )


def _refuse_two_sure_ends(cells: Cells, values: np.ndarray, correct: np.ndarray) -> None:
    """With no stimulus or response, a scale that gives the side shows only as errors gathered in its middle."""
    ranks = shares_below(values)
    lower = ranks < 0.5
    if len(np.unique(values)) < 4 or lower.all() or not lower.any():
        return
    z_lower, _ = trend_by_person(values[lower], correct[lower], cells.person[lower])
    z_upper, _ = trend_by_person(values[~lower], correct[~lower], cells.person[~lower])
    if z_lower < -CLEAR_Z and z_upper > CLEAR_Z:
        raise Doubt(
            f"{cells.source}: answers are most accurate at both ends of {cells.names['confidence']}, so it seems to "
            "give the side too.",
            midpoint_remedy(values),
            Remedy("If it runs from least to most sure", accept=[SURER_OF_ERRORS]),
        )


def _reversed(cells: Cells, values: np.ndarray, correct: np.ndarray, reading: Reading) -> Doubt:
    lower = shares_below(values) < 0.5
    ends = declared_range(reading.ratings)
    used = np.unique(values)
    if ends:
        scale = [f"{ends[1]:g}..{ends[0]:g}"]
    elif reading.ratings:
        scale = [code(label) for label in reversed(reading.ratings)]
    elif len(used) > MAX_DISCRETE:
        scale = [f"{code(used[-1])}..{code(used[0])}"]
    else:
        scale = [code(value) for value in used[::-1]]
    surest = scale[-1].rpartition("..")[2]
    return Doubt(
        f"{cells.source}: confidence runs against accuracy. The lower half of {cells.names['confidence']} is "
        f"{correct[lower].mean():.0%} correct, and the upper half {correct[~lower].mean():.0%}.",
        Remedy(f"If {surest} is the surest rating", ratings=scale),
        Remedy("If these people really are surer of their errors", accept=[SURER_OF_ERRORS]),
    )
