"""Stimuli that are finer than the options, such as pictures or signed strengths, as their categories."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ...core.labels import code, in_order, listed, numbers_in, relabel, words_of
from ...core.limits import MAX_CHOICES
from .cells import Account, Cells
from .statistics import CLEAR_Z, trend_by_person

_MOST = 0.9  # of the trials


def with_categories(cells: Cells, declared: Sequence[str] | None, account: Account) -> Cells:
    """Replace each stimulus by its category, where its name or its sign gives that for certain."""
    if "stimulus" not in cells.text:
        return cells
    options = [code(label) for label in declared or ()] or _common_responses(cells)
    stimuli = cells.codes("stimulus")
    if len(options) < 2 or stimuli.isin(options).mean() > _MOST:
        return cells
    name = cells.names["stimulus"]
    if not stimuli.isin(options).any():
        categories = named_categories(cells.text["stimulus"], options)
        if (categories != "").mean() > _MOST:
            account.notes.append(f"each name in {name} holds its category: {listed(options)}")
            return cells.with_role("stimulus", categories.mask(categories == "", stimuli))
    if not declared and len(options) == 2 and _sign_decides(cells, stimuli, options):
        account.notes.append(f"the sign of {name} is its category")
        signs = by_sign(numbers_in(stimuli))
        cells = cells.with_role("stimulus", signs)
        return account.drop(cells, [(f"whose {name} is 0, which has no correct answer", signs == "")])
    return cells


def by_sign(values: pd.Series, negative: str = "-1", positive: str = "1") -> pd.Series:
    """One label for the values below 0, another for those above, and "" for 0."""
    return pd.Series("", values.index).mask(values < 0, negative).mask(values > 0, positive)


def _common_responses(cells: Cells) -> list[str]:
    if "response" not in cells.text:
        return []
    shares = cells.codes("response").value_counts(normalize=True)
    n_common = int(np.searchsorted(shares.cumsum(), _MOST)) + 1
    return in_order(shares.index[: max(2, n_common)]) if n_common <= MAX_CHOICES else []


def _stems(label: str) -> list[str]:
    """A label's words without a plural s, so that `faces/face_01.png` says `face` twice."""
    return [word.removesuffix("s") or word for word in words_of(label)]


def named_categories(stimuli: pd.Series, categories: Sequence[str]) -> pd.Series:
    """The category whose name is a word of each stimulus, or "" unless there is just one."""
    by_stem = {category.removesuffix("s"): category for category in categories}

    def category_of(label: str) -> str:
        found = {by_stem[stem] for stem in _stems(label) if stem in by_stem}
        return found.pop() if len(found) == 1 else ""

    return relabel(stimuli, category_of)


def likely_categories(stimuli: pd.Series) -> list[str]:
    """The words that sort the stimuli's names into fewer categories, such as face and house, or none."""
    labels = stimuli.unique()
    n_labels_with = Counter(stem for label in labels for stem in set(_stems(label)))
    first_telling = set()
    for label in labels:
        telling = [stem for stem in _stems(label) if 1 < n_labels_with[stem] < len(labels)]
        first_telling.add(telling[0] if telling else "")
    categories = sorted(first_telling)
    if "" in categories or not 2 <= len(categories) <= MAX_CHOICES:
        return []
    return categories if (named_categories(stimuli, categories) != "").all() else []


def _sign_decides(cells: Cells, stimuli: pd.Series, responses: Sequence[str]) -> bool:
    """Whether the stimuli are strengths on both sides of 0, and the two responses follow their sign."""
    strengths = numbers_in(stimuli)
    if "correct" in cells.text or strengths.isna().any() or strengths[strengths != 0].nunique() <= 2:
        return False
    given = cells.codes("response")
    rows = (given.isin(responses) & (strengths != 0)).to_numpy()
    signs = np.sign(strengths.to_numpy())
    z, _ = trend_by_person(signs[rows], (given == responses[0]).to_numpy()[rows], cells.person[rows])
    return abs(z) > CLEAR_Z
