"""A stimulus's strength as the level of difficulty. Pooled over strengths, metacognition looks better than it is."""

from dataclasses import replace

import numpy as np
import pandas as pd

from .cells import Cells, number
from .columns import key
from .reading import Reading

STRENGTH_NAMES = ("contrast", "coherence", "coh", "soa", "snr", "strength", "stimulusstrength", "intensity")


def with_strength(cells: Cells, stimulus: pd.Series, reading: Reading) -> Cells:
    """Where no column is the difficulty, take one that is named as a strength and that varies within people."""
    if "difficulty" in cells.text or "difficulty" in reading.columns:
        return cells
    for name in map(str, cells.whole):
        column = cells.whole[name]
        if key(name) in STRENGTH_NAMES and name not in cells.names.values():
            varies = column.groupby(cells.text["participant"]).nunique().median() > 1
            if varies and _suits_every_stimulus(_numbers(column).abs(), stimulus):
                text = cells.text.assign(difficulty=column)
                return replace(cells, text=text, names=cells.names | {"difficulty": name})
    return cells


def _suits_every_stimulus(strengths: pd.Series, stimulus: pd.Series) -> bool:
    """That is not so in detection, where the absent stimulus has a strength of 0 and the present one has not."""
    ranges = strengths.groupby(stimulus).agg(["min", "max"])
    return bool(strengths.notna().all() and ranges["min"].max() < ranges["max"].min())


def is_signed(levels: pd.Series, stimulus: pd.Series) -> bool:
    """Whether the levels are negative for one stimulus and positive for the other, as a signed coherence is."""
    values = _numbers(levels)
    if values.isna().any() or not values.min() < 0 < values.max():
        return False
    negative = set(stimulus[values < 0].unique())
    positive = set(stimulus[values > 0].unique())
    return not negative & positive


def _numbers(column: pd.Series) -> pd.Series:
    """NaN for a blank or for text."""
    at, distinct = column.factorize()
    return pd.Series(np.array([*map(number, distinct), np.nan])[at], column.index)
