"""How many options a trial offers. A column of stimuli may name more: pictures, or places that take turns."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ...core.advice import Doubt, Remedy
from ...core.labels import in_order, listed, numbers_in
from ...core.limits import MAX_CHOICES
from .categories import by_sign, likely_categories
from .cells import ENOUGH, Cells
from .columns import NONE
from .mixtures import MixtureError
from .reading import Reading
from .statistics import shares_below

MAX_PLAIN = 8  # stimuli that are taken as the options with no column of responses to show it


def stated_alternatives(cells: Cells, reading: Reading) -> int | None:
    """The number that the user or a column gives, if any.

    Raises:
        MixtureError: If it differs between trials, whose chance levels then differ.
    """
    if reading.alternatives or "alternatives" not in cells.text:
        return reading.alternatives
    name = cells.names["alternatives"]
    without = Remedy(f"If {name} is not the number of options", columns={"alternatives": NONE})
    numbers = numbers_in(cells.text["alternatives"])
    cells.refuse("alternatives", ~numbers.isin(range(2, MAX_CHOICES + 1)), "That is no number of options.", without)
    used = [f"{value:g}" for value in np.unique(numbers)]
    if len(used) > 1:
        raise MixtureError(
            f"{cells.source}: trials offer {' or '.join(used)} options ({name}), so chance differs between them.",
            Remedy("To fit each", by=[name]),
            Remedy(f"To read only those with {used[-1]}", select={name: used[-1]}),
            without,
        )
    return int(used[0])


def refuse_unproven_options(cells: Cells, labels: Sequence[str], correct: np.ndarray) -> None:
    """With no responses, nothing shows that each of many stimuli was an option. Ask, unless the data make it plain."""
    if len(labels) <= MAX_PLAIN and all(map(_is_plain, labels)) and not _may_be_two_choice(cells, correct):
        return
    categories = likely_categories(cells.text["stimulus"])
    strengths = numbers_in(pd.Series(labels, dtype=str))
    remedies = []
    if categories:
        remedies.append(Remedy(f"If the options are {listed(categories)}", choices=categories))
    elif strengths.notna().all() and strengths.min() < 0 < strengths.max():
        signs = by_sign(numbers_in(cells.text["stimulus"]))
        remedies.append(Remedy("If the sign is what people judged", recode=cells.recoding("stimulus", signs)))
    others = [Remedy("If a trial offers two options, and d' is to be that of a forced choice", alternatives=2)]
    if len(labels) <= MAX_CHOICES:
        every = Remedy(f"If all {len(labels)} are options on every trial", alternatives=len(labels))
        others.insert(0 if len(labels) <= MAX_PLAIN else 1, every)
    raise Doubt(
        f"{cells.source}: {cells.names['stimulus']} has {len(labels):,} values ({listed(in_order(labels), 4)}), and no "
        "column of responses shows how many of them a trial offers.",
        *remedies,
        *others,
        Remedy("To use only whether each answer was correct", columns={"stimulus": NONE}),
    )


def _is_plain(label: str) -> bool:
    """A word or a small whole number, and so no picture's name or strength."""
    return bool(re.fullmatch(r"[^\W\d_]+|\d", label))


def _may_be_two_choice(cells: Cells, correct: np.ndarray) -> bool:
    """Between two options even guesses are right half the time, so a lower accuracy shows that there are more."""
    if len(cells) < ENOUGH:
        return False
    lowest = correct.mean()
    ratings = numbers_in(cells.text["confidence"]).fillna(0).to_numpy() if "confidence" in cells.text else correct * 0
    ranks = shares_below(ratings)
    for rows in (ranks <= np.quantile(ranks, 0.15), ranks >= np.quantile(ranks, 0.85)):  # the scale may be reversed
        lowest = min(lowest, correct[rows].mean() + np.sqrt(0.25 / rows.sum()))
    return bool(lowest >= 0.5)
