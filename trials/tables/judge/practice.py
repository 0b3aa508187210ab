"""Rows that some column calls practice."""

import re

import pandas as pd

from ....core.advice import Doubt, Remedy
from ....core.labels import code, key, listed, truth, words_of
from ..cells import Cells
from ..columns import NONE
from ..reading import Reading

MAX_SHARE = 0.4  # of a person's rows. More may be a group or a condition, as in a study of learning
_MAX_LABELS = 50  # a column with more holds items or messages, among which the word may just occur
_PHASE_COLUMNS = ("phase", "block", "blocktype", "trialtype", "stage", "part")
_STARTS_AS_PRACTICE = r"(?i)prac|train|warm.?up"
_PLAIN_WORDS = {"practice", "practise", "prac", "pract", "warmup", "übung", "uebung"}
_LOOSE_WORDS = {"training", "train", "tutorial", "demo", "example", "familiarisation", "familiarization"}
_DENIALS = {"no", "non", "not", "post", "after", "end"}


def practice_rows(cells: Cells, reading: Reading) -> pd.Series:
    """Find the rows of practice.

    Raises:
        Doubt: If a column's word for practice may as well name a condition.
    """
    rows = pd.Series(False, cells.text.index)
    if reading.does_without("practice"):
        return rows
    settled = {key(name) for name in (*reading.select, *reading.drop, *reading.by)}
    for name, column in cells.whole.items():
        name = str(name)
        if key(name) in _PHASE_COLUMNS:
            rows |= column.str.match(r"(?i)practi[cs]e|training|warm.?up")
        if name.endswith(".thisN") and re.search(_STARTS_AS_PRACTICE, name):  # a loop of PsychoPy's Builder
            rows |= column.str.fullmatch(r"[\d.,]+")
        elif key(name) not in settled and _may_hold_labels(cells, name):
            rows |= _labelled(cells, name, rows)
    if "practice" in cells.text:
        rows |= _flagged(cells, reading)
    return rows


def _may_hold_labels(cells: Cells, name: str) -> bool:
    """A stimulus called `train` is a picture, so of the columns with a role only these are searched."""
    return name in cells.unused or name in (cells.names.get(role) for role in ("task", "phase", "difficulty"))


def _flagged(cells: Cells, reading: Reading) -> pd.Series:
    """By the column whose role is to mark practice."""
    column = cells.text["practice"]
    flagged = (truth(column) == 1) | column.str.match(_STARTS_AS_PRACTICE)
    if "practice" not in reading.columns and _largest_share(cells, flagged) > MAX_SHARE:
        cells.refuse(
            "practice",
            flagged,
            "So many of a person's rows may not be practice, but a group or a condition.",
            Remedy("To keep them", columns={"practice": NONE}),
            Remedy("To drop them", columns={"practice": cells.names["practice"]}),
        )
    return flagged


def _labelled(cells: Cells, name: str, known: pd.Series) -> pd.Series:
    """The rows, beyond those `known`, in which one column has a label such as `dots_practice`."""
    column = cells.whole[name]
    none = pd.Series(False, column.index)
    if column.head(20 * _MAX_LABELS).nunique() > _MAX_LABELS:
        return none
    labels = column.dropna().unique()
    plain = [label for label in labels[:_MAX_LABELS] if _says(label, _PLAIN_WORDS)]
    found = plain or [label for label in labels[:_MAX_LABELS] if _says(label, _LOOSE_WORDS)]
    rows = column.isin(found) & ~known
    if not rows.any() or column.isin(found).all():  # a label of every row, as in the experiment's name, tells nothing
        return none
    shares = rows.groupby(cells.person).mean()
    if not plain and shares.isin([0, 1]).all():  # a group of people
        return none
    if shares.max() <= MAX_SHARE and (plain or _come_first(cells, rows)):
        return rows
    codes = list(dict.fromkeys(map(code, found)))
    raise Doubt(
        f"{cells.source}: {name} is {listed(codes)} in {rows.sum():,} rows, which may be practice or a condition.",
        Remedy("To drop them", drop={name: codes}),
        Remedy("To keep them, and any other rows that are called practice", columns={"practice": NONE}),
    )


def _says(label: str, words: set[str]) -> bool:
    own = set(words_of(re.sub(r"(?i)warm.up", "warmup", label[:200])))
    return bool(own & words) and not own & _DENIALS


def _come_first(cells: Cells, rows: pd.Series) -> bool:
    """Whether these rows lie within the first half of each person's rows in each file."""
    own = rows.groupby([cells.places["file"], cells.person])
    return bool((own.cumcount() < own.transform("size") / 2)[rows].all())


def _largest_share(cells: Cells, rows: pd.Series) -> float:
    return rows.groupby(cells.person).mean().max()
