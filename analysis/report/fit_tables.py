"""A fit's tables and provenance as one object, which can give any part of itself: a level, a family or a person."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Self

import pandas as pd

from ..pipeline.headline import headline, is_two_choice, n_difficulties, unfitted
from ..pipeline.levels import ALWAYS_PRESENT, factor_labels, tables_by_level

# Any other table may have a column `family` or `model` that is the user's own, from `by`.
_WITH_FAMILY = ("comparison", "fits", "predictions", "ratings")
_WITH_MODEL = ("parameters", "robustness")


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class FitTables:
    """The tables of a fit, or of a part of one. docs/fitting.md lists their columns. One that does not apply is None.

    Attributes:
        participants: Each person's accuracy, d', meta-d' and M-ratio, and whether they are in the group's sample.
        fits: Each model's scores and parameters for each person.
        contrasts: The t tests.
        patterns: Each person's mean confidence by condition, observed and under each model.
        conditions: Each person's accuracy, RT and confidence in each condition.
        measures: Every measure of metacognition for each person.
        group: Each measure's estimate for the group, with its interval.
        rocs: The points of each person's ROCs.
        verdicts: The answer to each question, and its grounds.
        comparison: Each model's scores within its family, with the best first.
        matching: The network's noise and threshold in each condition, by the paper's procedure.
        predictions: The group's observed and predicted shares of trials, by outcome and rating.
        ratings: Each person's observed and expected numbers of trials, by outcome and rating.
        parameters: The individual fits' parameters, with intervals.
        shared: What the individual fits have in common.
        robustness: The individual fits' comparison under other settings.
        ratios: The ratios between the M-ratios of the levels of `by`.
        exclusions: Who and what the exclusion rules left out.
        other_tables: Any that a plug-in adds, by name.
        provenance: What `result.json` holds: the inputs, the settings, the priors and the versions of the software.
    """

    participants: pd.DataFrame
    fits: pd.DataFrame
    contrasts: pd.DataFrame
    patterns: pd.DataFrame
    conditions: pd.DataFrame
    measures: pd.DataFrame
    group: pd.DataFrame
    rocs: pd.DataFrame
    verdicts: pd.DataFrame
    comparison: pd.DataFrame | None = None
    matching: pd.DataFrame | None = None
    predictions: pd.DataFrame | None = None
    ratings: pd.DataFrame | None = None
    parameters: pd.DataFrame | None = None
    shared: pd.DataFrame | None = None
    robustness: pd.DataFrame | None = None
    ratios: pd.DataFrame | None = None
    exclusions: pd.DataFrame | None = None
    other_tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    provenance: dict[str, Any]

    @classmethod
    def of(cls, tables: Mapping[str, pd.DataFrame], provenance: dict[str, Any]) -> Self:
        """Make one from tables by name, which may include a plug-in's own."""
        usual = {name: table for name, table in tables.items() if name in TABLES}
        others = {name: table for name, table in tables.items() if name not in TABLES}
        return cls(**usual, other_tables=others, provenance=provenance)

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """Every table that applies, by name."""
        usual = {name: getattr(self, name) for name in TABLES}
        return {name: table for name, table in usual.items() if table is not None} | dict(self.other_tables)

    @property
    def verdict(self) -> str:
        """The main results in words, with a line for each question and each level of `by`."""
        return headline(self.tables, self.provenance)

    @property
    def unfitted(self) -> dict[str, str]:
        """The reason for each participant whose data cannot support a fit."""
        return unfitted(self.tables, self.provenance)

    @property
    def factors(self) -> list[str]:
        """The columns whose levels were analysed apart: those of `by`, and any visit, protocol or task that varies."""
        return list(self.provenance["settings"]["by"])

    @property
    def level_labels(self) -> list[tuple[str, ...]]:
        """For each level, in the order of `levels`, its label in each of the `factors`."""
        return list(dict.fromkeys(map(tuple, factor_labels(self.participants, self.factors).tolist())))

    @property
    def families(self) -> list[str]:
        """The names of the families whose models were compared."""
        return [] if self.comparison is None else self.comparison["family"].unique().tolist()

    @property
    def n_levels(self) -> int:
        """The most levels of difficulty that a participant had."""
        return n_difficulties(self.tables)

    @property
    def two_choice(self) -> bool:
        """Whether the task had two choices, so that there can be a meta-d'."""
        return is_two_choice(self.tables, self.provenance)

    def levels(self) -> Iterator[tuple[str, Self]]:
        """Yield each level of `by` with its title, as in "drug placebo". Without `by`, the whole, with no title."""
        for title, tables in tables_by_level(self.tables, self.factors):
            yield title, self.of(tables, self.provenance)

    def of_family(self, family: str) -> Self:
        """Return the same without the models of the other families."""
        tables = self.tables
        models = self.fits.loc[self.fits["family"] == family, "model"].unique().tolist()
        for name, table in self.tables.items():
            if name in _WITH_FAMILY:
                tables[name] = table[table["family"] == family]
            elif name in _WITH_MODEL:
                tables[name] = table[table["model"].isin(models)]
        return self._with(tables)

    def of_participant(self, participant: str) -> Self:
        """Return the same without the other people's rows. The tables of the group stay whole."""
        tables = self.tables
        for name, table in self.tables.items():
            if "participant" in table:
                tables[name] = table[table["participant"] == participant]
        return self._with(tables)

    def _with(self, tables: Mapping[str, pd.DataFrame]) -> Self:
        """An optional table that has lost all its rows does not apply."""
        applying = {name: table for name, table in tables.items() if len(table) or name in ALWAYS_PRESENT}
        return self.of(applying, self.provenance)


TABLES = tuple(each.name for each in fields(FitTables) if each.name not in ("other_tables", "provenance"))
