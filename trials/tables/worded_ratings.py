"""Ratings that are words or keys, and the order in which they most likely run."""

import re

from ...core.advice import Doubt, Remedy
from ...core.errors import InputError
from ...core.labels import in_order, listed, words_of
from ...core.limits import MAX_POINTS
from .cells import Cells

# How sure a word sounds, from -3 to 3, and how much the word before it changes that.
_SURENESS = {
    **dict.fromkeys(("guess", "guessed", "guessing", "lowest"), -3),
    **dict.fromkeys(("low", "unsure", "uncertain", "unconfident", "doubtful"), -2),
    **dict.fromkeys(("maybe", "possibly"), -1),
    **dict.fromkeys(("medium", "mid", "middle", "moderate", "neutral"), 0),
    **dict.fromkeys(("probably", "fairly", "likely"), 1),
    **dict.fromkeys(("high", "sure", "confident"), 2),
    **dict.fromkeys(("certain", "definitely", "highest"), 3),
}
_DEGREES = {
    **dict.fromkeys(("slightly", "little", "bit"), 0.25),
    **dict.fromkeys(("somewhat", "fairly", "moderately", "rather"), 0.5),
    **dict.fromkeys(("quite", "pretty"), 0.75),
    **dict.fromkeys(("very", "highly"), 1.4),
    **dict.fromkeys(("extremely", "completely", "absolutely", "totally", "all"), 1.8),
    "not": -1,
}
_KEY_ROWS = ("qwertyuiop", "asdfghjkl", "zxcvbnm", "abcdefghijkl")


def unknown_order(cells: Cells) -> InputError:
    """The error that asks for the order of worded ratings, and offers the likeliest. `cells` has `correct` coded."""
    ratings = cells.codes("confidence")
    labels = in_order(ratings.unique())
    cause = f"{cells.source}: {cells.names['confidence']} holds text ({listed(labels)}), and its order is not known."
    if len(labels) > MAX_POINTS:
        return InputError(f"{cause} A scale of words has up to {MAX_POINTS}, so no option helps. Make them numbers.")
    accuracy = cells.coded["correct"].groupby(ratings).mean().to_dict()
    order = _order_by_wording(labels)
    if order is None:
        order = _along_a_row_of_keys(labels) or sorted(labels, key=lambda label: accuracy[label])
        if accuracy[order[0]] > accuracy[order[-1]]:
            order.reverse()
    shown = ", ".join(f"{label[:40]} ({accuracy[label]:.0%} correct)" for label in order)
    return Doubt(cause, Remedy(f"If it runs from least to most sure as {shown}", ratings=order))


def _order_by_wording(labels: list[str]) -> list[str] | None:
    """By the numbers in labels such as `1 - guess`, or else by the words. None unless they rank every label."""
    for score in (_number_in, _sureness):
        scores = [score(label) for label in labels]
        if None not in scores and len(set(scores)) == len(labels):
            return [label for _, label in sorted(zip(scores, labels, strict=True))]
    return None


def _number_in(label: str) -> float | None:
    found = re.search(r"\d+", label)
    return float(found[0]) if found else None


def _sureness(label: str) -> float | None:
    words = words_of(label)
    heads = [word for word in words if word in _SURENESS]
    if not heads:
        return None
    # In "low confidence" the first word decides, and in "fairly sure" the last.
    head = next((word for word in heads if word not in _DEGREES), heads[0])
    sureness = float(_SURENESS[head])
    degrees = [_DEGREES[word] for word in words if word in _DEGREES and word != head]
    if "not" in words and "very" in words:  # is milder than "not", and no stronger
        return -sureness / 2
    for degree in degrees:
        sureness *= degree
    return sureness


def _along_a_row_of_keys(labels: list[str]) -> list[str]:
    for row in _KEY_ROWS:
        if all(len(label) == 1 and label in row for label in labels):
            return sorted(labels, key=row.index)
    return []
