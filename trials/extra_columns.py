"""The columns of a table that have no role, such as a drug or an age. `read_trials` hands them back."""

import re

import numpy as np
import pandas as pd

from .tables import ROLES
from .tables.cells import BLANKS
from .tables.format_frame import column_text, frame_columns

PREFIX = "original_"  # for a column whose own name would pass for a role's
# A zero in front, as in 007, marks a label. So do more digits than a float can hold.
_NUMBER = re.compile(r"[-+]?((0|[1-9][0-9]{0,14})(\.[0-9]*)?|\.[0-9]+)(e[-+]?[0-9]+)?")
_TRUTH = {"true": True, "false": False}


def with_extra_columns(trials: pd.DataFrame, extra: pd.DataFrame, frame: pd.DataFrame | None) -> pd.DataFrame:
    """Return the trials with the other columns after their own.

    Args:
        trials: A row for each trial, with columns named by role.
        extra: The same rows of the other columns, as text.
        frame: The DataFrame that they were read from, whose dtypes they get back. None for files.
    """
    originals = {} if frame is None else dict(frame_columns(frame))
    columns = {}
    for label, text in extra.items():
        name = str(label)
        values = _as_in_frame(text, originals[name]) if name in originals else _as_values(text)
        if name in trials or name in ROLES:
            name = PREFIX + name
        columns[name] = values
    return pd.concat([trials, pd.DataFrame(columns, trials.index)], axis=1)


def _as_in_frame(text: pd.Series, original: pd.Series) -> pd.Series:
    """Look each cell up among the frame's values. Positions would not do, as the reader may have joined two rows."""
    spellings = column_text(original).drop_duplicates()
    values = original.iloc[spellings.index].set_axis(pd.Index(spellings))
    return values.reindex(text).set_axis(text.index)


def _as_values(text: pd.Series) -> pd.Series:
    """A file's column as numbers or truth values, if all its cells are such, and otherwise as text."""
    places, distinct = text.fillna("").factorize()  # most columns hold few values, and each is looked at once
    cells = [str(cell).lower() for cell in distinct.tolist()]
    if all(cell in _TRUTH for cell in cells):
        values = np.array([_TRUTH[cell] for cell in cells])
    elif all(cell in BLANKS or _NUMBER.fullmatch(cell) for cell in cells):
        values = pd.to_numeric(np.array([np.nan if cell in BLANKS else cell for cell in cells], object))
    else:
        return text.mask(text == "")
    return pd.Series(values[places], text.index)
