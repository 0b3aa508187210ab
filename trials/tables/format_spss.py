"""SPSS and Stata files, whose values are numbers that may have labels."""

import io
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from ...core.labels import key, listed
from .sheet import Sheet, cell_text, refuse_size, refusing_damage, role_keys, sheet_from_columns


def read_spss_or_stata(path: Path, content: bytes) -> Sheet:
    """The file's one table. Values that it declares missing are blank."""
    import pyreadstat  # slow to import

    read: Any = pyreadstat.read_dta if path.suffix.lower() == ".dta" else pyreadstat.read_sav
    with refusing_damage(path):
        _, about = read(io.BytesIO(content), metadataonly=True)
        refuse_size(path, about.number_rows or 0, about.number_columns)
        table, about = read(io.BytesIO(content))

    notes = []
    labels = _labels_to_show(table, about.variable_value_labels)
    for name, by_value in about.variable_value_labels.items():
        if name in labels:
            table[name] = table[name].map(by_value)
        else:
            notes.append(numbers_note(name, by_value))
    return sheet_from_columns({name: table[name].tolist() for name in table}, notes)


def is_rating_name(name: str) -> bool:
    """Whether a column's name says that it holds ratings, whose order would be lost with their numbers."""
    return key(name) in role_keys("confidence") or bool(re.search(r"conf(?!l|ig|ir)|rating|certain", key(name)))


def numbers_note(name: str, labels: Mapping[Any, str]) -> str:
    """Shows what a column's numbers stand for, so that a reversed scale or a code for a miss can be seen."""
    legend = [f"{cell_text(value)}={label}" for value, label in labels.items()]
    return f"{name} is read as numbers: {listed(legend)}"


def _labels_to_show(table: pd.DataFrame, labels: Mapping[str, Mapping[Any, str]]) -> set[str]:
    """The columns that are read by label: those with a label of its own for every value, except for ratings."""
    labelled = set()
    for name, by_value in labels.items():
        all_labelled = table[name].dropna().isin(list(by_value)).all()
        all_distinct = len(set(by_value.values())) == len(by_value)
        if all_labelled and all_distinct and not is_rating_name(name):
            labelled.add(name)
    # Stimuli and responses are compared, so one cannot have labels while the other has numbers.
    compared_keys = role_keys("stimulus", "response")
    compared = {name for name in table.select_dtypes("number") if key(str(name)) in compared_keys}
    if compared <= labelled:
        return labelled
    return labelled - compared
