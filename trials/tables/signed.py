"""One scale for the choice and the rating, which runs from sure of the first option to sure of the second.

Its side of the midpoint is the choice, and its distance from the midpoint is the confidence.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from ...core.advice import Doubt, Remedy, option
from ...core.errors import InputError
from ...core.labels import in_order, number, numbers_in, relabel
from .cells import ENOUGH, Account, Cells
from .reading import Reading
from .statistics import CLEAR_Z, trend_by_person

MIN_POINTS = 4  # two ratings on each side
_MAX_MISS_CODES = 2


def may_give_choice_and_rating(cells: Cells) -> bool:
    """Whether a file with a stimulus and only one answer has a scale there that tells the stimuli apart."""
    answers = [role for role in ("confidence", "response") if role in cells.text]
    if "stimulus" not in cells.text or "correct" in cells.text or len(answers) != 1:
        return False
    values = numbers_in(cells.text[answers[0]])
    second = _second_stimulus(cells)
    known = (values.notna() & second.notna()).to_numpy()
    if values.nunique() < MIN_POINTS or known.sum() <= 0.8 * values.count():  # or there are more than two stimuli
        return False
    if (cells.codes(answers[0]) == cells.codes("stimulus")).mean() > 0.5:  # these are plain responses
        return False
    z, _ = trend_by_person(values.to_numpy()[known], second.to_numpy()[known], np.zeros(known.sum(), int))
    return abs(z) > CLEAR_Z


def _second_stimulus(cells: Cells) -> pd.Series:
    """1 for the second of the two commonest stimuli, or for a positive strength; 0 for the other; or else NaN."""
    stimuli = cells.codes("stimulus")
    counts = stimuli.value_counts()
    strengths = numbers_in(stimuli)
    if len(counts) > 3 and strengths.min() < 0 < strengths.max():
        return (strengths > 0).astype(float).where(strengths.abs() > 0)
    commonest = in_order(counts.index[:2])
    return stimuli.map({label: float(n) for n, label in enumerate(commonest)}).astype(float)


def scale_as_confidence(cells: Cells) -> Cells:
    """Where the one scale stands in the column of responses, make that the column of ratings."""
    if "confidence" in cells.text:
        return cells
    renamed = {"response": "confidence"}
    names = {renamed.get(role, role): name for role, name in cells.names.items()}
    written = cells.written.rename(columns=renamed)
    return replace(cells, text=cells.text.rename(columns=renamed), written=written, names=names)


def with_choices_from_scale(cells: Cells, reading: Reading, account: Account) -> Cells:
    """Fold the scale if the user has given its midpoint, or if nothing else says what was chosen."""
    has_choices = "response" in cells.text or {"stimulus", "correct"} <= set(cells.text)
    if reading.midpoint is None and (has_choices or "correct" in cells.text):
        return cells
    values = cells.numbers("confidence")
    midpoint = _certain_midpoint(cells, values) if reading.midpoint is None else reading.midpoint
    if not values.min() < midpoint < values.max():
        raise InputError(
            f"{cells.source}: {cells.names['confidence']} runs from {values.min():g} to {values.max():g}, so "
            f"{midpoint:g} is not its midpoint. Correct {option('midpoint')}, or leave it out."
        )
    if not has_choices:
        cells = cells.with_role("response", _sides(cells, values > midpoint, account), cells.names["confidence"])
        cells = account.drop(cells, [("at the midpoint, which is no choice", values == midpoint)])
    return _folded(cells, midpoint, account)


def _certain_midpoint(cells: Cells, values: pd.Series) -> float:
    """Zero, where the scale has several values on each side of it. Any other midpoint is for the user to give."""
    used = np.unique(values)
    if min((used < 0).sum(), (used > 0).sum()) > _MAX_MISS_CODES or np.array_equal(used, -used[::-1]):
        return 0.0
    raise Doubt(
        f"{cells.source} has no column for the response or none for the confidence, and {cells.names['confidence']} "
        "differs between the stimuli, so it seems to give both.",
        midpoint_remedy(values.to_numpy()),
    )


def midpoint_remedy(values: np.ndarray) -> Remedy:
    """Offer the middle of the scale's ends as its midpoint. Codes for a miss, far beyond the ends, are passed over."""
    used = np.unique(values)
    inner_low, inner_high = np.quantile(used, [0.25, 0.75])
    reach = 1.1 * (inner_high - inner_low)
    used = used[(used >= inner_low - reach) & (used <= inner_high + reach)]
    low = used[0]
    high = used[-1]
    if len(used) > 21:  # nobody need have reached a slider's ends, which are round numbers
        step = 10 ** np.floor(np.log10((high - low) / 2))
        low = step * np.round(low / step)
        high = step * np.round(high / step)
    case = f"If {low:g} means sure of one option and {high:g} sure of the other"
    return Remedy(case, midpoint=float(low + high) / 2)


def _sides(cells: Cells, above: pd.Series, account: Account) -> pd.Series:
    """Each trial's response. The upper side answers whichever stimulus it was chosen for more often."""
    labels = ["-1", "1"]
    if "stimulus" in cells.text:
        second = _second_stimulus(cells)
        stimuli = cells.codes("stimulus")
        if stimuli[second.notna()].nunique() == 2:
            labels = [stimuli[second == side].iloc[0] for side in (0, 1)]
        if above[second == 1].mean() < above[second == 0].mean():
            labels.reverse()
        name = cells.names["confidence"]
        account.notes.append(f"the lower side of {name} answers {labels[0]}, and the upper side {labels[1]}")
    return above.map({False: labels[0], True: labels[1]}).astype(str)


def _folded(cells: Cells, midpoint: float, account: Account) -> Cells:
    distances = relabel(cells.text["confidence"], lambda cell: f"{abs(number(cell) - midpoint):.10g}")
    name = cells.names["confidence"]
    account.notes.append(f"{name} gives the side too, so the rating is its distance from {midpoint:g}")
    return cells.with_role("confidence", distances)


def without_side(cells: Cells, reading: Reading, account: Account) -> Cells:
    """Fold a scale that turns out to give the response too. `cells.coded` has the responses, 1 and 2."""
    if reading.midpoint is not None or len(cells) < ENOUGH:
        return cells
    if reading.ratings and not _is_declared_unsigned(reading):
        return cells
    values = numbers_in(cells.text["confidence"]).to_numpy()
    upper = None if np.isnan(values).any() else _upper_response(values, cells.coded["response"].to_numpy())
    if upper is None:
        return cells
    is_upper = cells.coded["response"].to_numpy() == upper
    mixed = np.isin(values, np.intersect1d(values[is_upper], values[~is_upper]))
    lower_top = values[~is_upper & ~mixed].max()
    upper_bottom = values[is_upper & ~mixed].min()
    contradicts = mixed & ((values < lower_top) | (values > upper_bottom))
    misses = Remedy("If it stands for a miss", recode=cells.blanking("confidence", contradicts))
    cells.refuse("confidence", contradicts, "The other ratings give the response too, and this one does not.", misses)
    if lower_top <= 0 <= upper_bottom and values.min() < 0:
        return _folded(cells, 0.0, account)
    if reading.ratings:
        return cells
    raise _doubt(cells, values, is_upper)


def _is_declared_unsigned(reading: Reading) -> bool:
    """A scale that the user lists with negative points is kept as it is."""
    return not any("-" in str(point) for point in reading.ratings or ())


def _upper_response(values: np.ndarray, response: np.ndarray) -> int | None:
    """The response that has the scale's upper part to itself, if the other has the lower part.

    A few values may be shared, as the midpoint and codes for a miss are.
    """
    first = np.unique(values[response == 1])
    second = np.unique(values[response == 2])
    shared = np.intersect1d(first, second)
    first = np.setdiff1d(first, shared)
    second = np.setdiff1d(second, shared)
    if len(shared) > 1 + _MAX_MISS_CODES or min(len(first), len(second)) < 2 or np.isin(values, shared).mean() > 0.3:
        return None
    if min(np.isin(values, first).sum(), np.isin(values, second).sum()) < ENOUGH / 2:
        return None
    if first.max() < second.min():
        return 2
    return 1 if second.max() < first.min() else None


def _doubt(cells: Cells, values: np.ndarray, is_upper: np.ndarray) -> Doubt:
    """The two sides may mirror each other, or each start afresh as in 1-4 and 5-8. Their accuracy shows which."""
    lower = ~is_upper
    remedies = [midpoint_remedy(values)]
    if len(np.unique(values)) <= 2 * 21:
        starts = np.where(is_upper, values[is_upper].min(), values[lower].min())
        afresh = pd.Series(values - starts + 1, cells.text.index).map("{:g}".format)
        recode = cells.recoding("confidence", afresh)
        remedies.append(Remedy("If each side runs from least to most sure", recode=recode))
    correct = cells.coded["correct"].to_numpy()
    z_lower, _ = trend_by_person(values[lower], correct[lower], cells.person[lower])
    z_upper, _ = trend_by_person(values[is_upper], correct[is_upper], cells.person[is_upper])
    if z_lower * z_upper > 0:
        remedies.reverse()
    name = cells.names["confidence"]
    cause = f"{cells.source}: {name} is always higher for one response than for the other, so it gives the side too."
    return Doubt(cause, *remedies)
