"""Whose trials the rows are, where no column says it plainly."""

import os
import re
import unicodedata
from dataclasses import replace

import pandas as pd

from ...core.advice import Doubt, Remedy
from ...core.labels import key, relabel
from .cells import Cells
from .columns import NONE
from .reading import Reading

FOLDER = "folder"  # as the participant's column, it makes each folder one person
FILE_NAME = "(the file's name)"
MAX_TRIALS_OF_ONE = 10_000  # in a file that does not say whose they are
_NAMES_PEOPLE = r"subj|partic|observ|person|patient|^(id|[ps]id|ppt?|name|initials)$"
_NOT_PEOPLE = r"block|run|sess|phase|trial|cond|task|this|date|rate|version|exp|stage|part$|day"


def named_after_file(cells: Cells, subject: str | None, reading: Reading) -> Cells:
    """A file with no column for the participant is named after them, or has their BIDS label as its `subject`."""
    path = cells.paths[0]
    is_frame = cells.row_labels is not None
    one_person = "If all its rows are one person's" if is_frame else "If each file is one person"
    if not subject and "participant" not in reading.columns:
        suspects = [name for name in cells.unused if _names_people(cells.whole[name])]
        suspects.sort(key=lambda name: not re.search(_NAMES_PEOPLE, key(name)))
        if suspects or len(cells) > MAX_TRIALS_OF_ONE:
            raise Doubt(
                f"{path} has no column 'participant', and may hold several people.",
                *(Remedy(f"If {name} tells them apart", columns={"participant": name}) for name in suspects[:3]),
                Remedy(one_person, columns={"participant": NONE}),
            )
    if is_frame:
        return cells.with_role("participant", pd.Series("1", cells.text.index, dtype=str), "(none, so all are 1)")
    name = pd.Series(subject or path.stem, cells.text.index, dtype=str)
    return cells.with_role("participant", name, FILE_NAME)


def _names_people(column: pd.Series) -> bool:
    """By its name, or because each of its values has one long stretch of rows."""
    name = key(str(column.name))
    n_values = column.nunique()
    if re.search(_NAMES_PEOPLE, name):
        return 1 < n_values < len(column) / 2
    n_stretches = (column != column.shift()).sum()
    return n_values > 1 and n_stretches <= min(2 * n_values, len(column) / 20) and not re.search(_NOT_PEOPLE, name)


def with_people_by_folder(cells: Cells, reading: Reading) -> Cells:
    """Files of one name in several folders may be one person's sessions, or each person's `data.txt`."""
    if cells.names["participant"] != FILE_NAME or len(cells.paths) == 1:
        return cells
    if key(reading.columns.get("participant", "")) == FOLDER:
        folders = [path.absolute().parent for path in cells.paths]
        top = os.path.commonpath(folders)
        names = [folder.relative_to(top).as_posix() for folder in folders]
        people = cells.places["file"].map(dict(enumerate(names))).astype(str)
        return cells.with_role("participant", people, "(the folder's name)")
    names = pd.Series([path.name for path in cells.paths if not path.name.startswith("sub-")])
    if "participant" in reading.columns or not names.duplicated().any():
        return cells
    shared = names[names.duplicated()].iloc[0]
    remedies = [
        Remedy("If each folder is one person", columns={"participant": FOLDER}),
        Remedy("If files of one name are one person", columns={"participant": NONE}),
    ]
    if names.nunique() > len({path.parent for path in cells.paths}):  # people outnumber sessions, as a rule
        remedies.reverse()
    raise Doubt(f"The files have no column 'participant', and several folders have one called {shared}.", *remedies)


def with_clean_ids(cells: Cells) -> Cells:
    """IDs stay text, but for the ".0" that a column of floats gives to all."""
    column = cells.text["participant"]
    cells.refuse("participant", column.isna(), "Fill it in, or delete the row.")
    if all(re.fullmatch(r"\d+[.,]0+", name) for name in column.unique()):
        names = relabel(column, lambda name: re.split("[.,]", name)[0])
    else:
        names = relabel(column, lambda name: unicodedata.normalize("NFC", name))
    return replace(cells, text=cells.text.assign(participant=names))
