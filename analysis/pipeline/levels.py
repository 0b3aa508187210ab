"""Putting the tables of the levels of `by` together, and taking them apart again."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from ..families import Tables
from ..inputs.design import Level
from ..stats.groups import between_levels, between_ratios
from .cohort import Cohort

# Every result has these, even if they have no rows.
ALWAYS_PRESENT = (
    *("participants", "fits", "contrasts", "patterns", "conditions"),
    *("measures", "group", "rocs", "verdicts"),
)
_ACROSS_LEVELS = ("contrasts", "ratios", "exclusions")


def stack_levels(cohorts: Mapping[Level, Cohort], one_scale: bool) -> dict[str, pd.DataFrame]:
    """Return the levels' tables one under another, with the tests between the levels.

    Args:
        cohorts: Each level's result.
        one_scale: Whether every level's ratings are in the same units. Mean confidence is compared only if so.
    """
    parts: dict[str, dict[Level, pd.DataFrame]] = {}
    for level, cohort in cohorts.items():
        for name, table in cohort.tables.items():
            parts.setdefault(name, {})[level] = table
    values = {level: cohort.values for level, cohort in cohorts.items()}
    if not one_scale:
        values = {level: table.drop(columns="mean_confidence", errors="ignore") for level, table in values.items()}

    tables = {"contrasts": _all_contrasts(between_levels(values), parts.pop("contrasts"))}
    for name, of_levels in parts.items():
        tables[name] = _labelled(of_levels)
    ratios = between_ratios(values)
    if len(ratios):
        tables["ratios"] = ratios
    return tables


def tables_by_level(tables: Tables, factors: Sequence[str]) -> Iterator[tuple[str, dict[str, pd.DataFrame]]]:
    """Yield each level's title and its rows of the tables. With no factors, that is "" and the tables as they are.

    Args:
        tables: A whole result's. Those that compare levels are passed on whole.
        factors: The result's `by`.
    """
    if not factors:
        yield "", dict(tables)
        return
    labels = {}
    for name, table in tables.items():
        if name not in _ACROSS_LEVELS:
            labels[name] = factor_labels(table, factors)
    for level_labels in dict.fromkeys(map(tuple, labels["participants"].tolist())):
        own = dict(tables)
        for name, row_labels in labels.items():
            own[name] = tables[name][(row_labels == level_labels).all(axis=1)].reset_index(drop=True)
            if own[name].empty and name not in ALWAYS_PRESENT:
                del own[name]
        yield Level(tuple(factors), level_labels).title, own


def _all_contrasts(between: pd.DataFrame, within: Mapping[Level, pd.DataFrame]) -> pd.DataFrame:
    """The tests between levels, and then those within each."""
    tests = [between] if len(between) else []
    for level, table in within.items():
        if len(table):
            tests.append(table.assign(contrast=table["contrast"] + f", at {level.title}"))
    return pd.concat(tests or [between], ignore_index=True)


def _labelled(parts: Mapping[Level, pd.DataFrame]) -> pd.DataFrame:
    """One table, with a column for each factor. That is named by_NAME where the table has a NAME of its own."""
    table = pd.concat(parts.values(), ignore_index=True)
    first_place = 1 if "participant" in table else 0
    factors = next(iter(parts)).factors
    for number, factor in enumerate(factors):
        labels = [level.labels[number] for level, part in parts.items() for _ in range(len(part))]
        column = f"by_{factor}" if factor in (*table, "simulated") else factor
        table.insert(first_place + number, column, labels)
    return table


def factor_labels(table: pd.DataFrame, factors: Sequence[str]) -> np.ndarray:
    """Return the level of each row of a stacked table, as its labels: [row, factor]."""
    columns = [f"by_{factor}" if f"by_{factor}" in table else factor for factor in factors]
    return table[columns].to_numpy(object)
