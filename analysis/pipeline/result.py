"""A fit's tables and provenance, as one object."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from typing import Any

import pandas as pd

from ...trials.dataset import Dataset
from ..inputs.settings import Settings
from .headline import answers, headline, is_two_choice, n_difficulties, unfitted
from .levels import tables_by_level
from .run import run_pipeline


@dataclass(frozen=True)
class Result:
    """A table that does not apply is None."""

    participants: pd.DataFrame
    fits: pd.DataFrame
    contrasts: pd.DataFrame
    patterns: pd.DataFrame
    conditions: pd.DataFrame
    measures: pd.DataFrame
    group: pd.DataFrame
    rocs: pd.DataFrame
    verdicts: pd.DataFrame
    provenance: dict[str, Any]
    comparison: pd.DataFrame | None = None
    matching: pd.DataFrame | None = None
    predictions: pd.DataFrame | None = None
    parameters: pd.DataFrame | None = None
    shared: pd.DataFrame | None = None
    robustness: pd.DataFrame | None = None
    ratios: pd.DataFrame | None = None
    exclusions: pd.DataFrame | None = None

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        return {name: getattr(self, name) for name in TABLES if getattr(self, name) is not None}

    def levels(self) -> Iterator[tuple[str, "Result"]]:
        """Each level of `by` as a result of its own, with its title. Without `by`, this result with no title."""
        for title, tables in tables_by_level(self.tables, self.provenance["settings"]["by"]):
            yield title, replace(self, **(dict.fromkeys(TABLES) | tables))

    @property
    def unfitted(self) -> dict[str, str]:
        """The reason for each participant whose data cannot support a fit."""
        return unfitted(self.tables, self.provenance)

    @property
    def verdict(self) -> str:
        """The main results in words, with a line for each question and each level of `by`."""
        return headline(self.tables, self.provenance)

    def answers(self) -> list[str]:
        """One level's measures and sample, and then its verdicts."""
        return answers(self.tables, self.provenance)

    @property
    def n_levels(self) -> int:
        """The most levels of difficulty that a participant had."""
        return n_difficulties(self.tables)

    @property
    def two_choice(self) -> bool:
        return is_two_choice(self.tables, self.provenance)


TABLES = tuple(field.name for field in fields(Result) if field.name != "provenance")


def analyse(dataset: Dataset, settings: Settings | None = None) -> Result:
    """Apply the exclusions, describe the behaviour and fit the models."""
    tables, provenance = run_pipeline(dataset, settings or Settings())
    return Result(**tables, provenance=provenance)
