"""A fit's report: every registered section in its place, with its figures."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from markupsafe import Markup
from matplotlib.figure import Figure

from ..families import FAMILIES
from .fit_tables import FitTables
from .section import SECTIONS, Section
from .templates import section_template, template

MAX_LEVELS_DRAWN = 8  # later levels of `by` have their tables, and no figures


@dataclass(frozen=True)
class _Appearance:
    """One appearance of a section: for the whole result, for one level of `by`, or for one family within a level."""

    section: Section
    tables: FitTables
    values: Mapping[str, Any]
    suffix: str  # follows a plot's kind in the names of its files, as in aic_sdt_2
    has_figures: bool

    def html(self, images: Mapping[str, str]) -> Markup:
        """Fill in the section's template. `images` has the source of each figure that was drawn, by its name."""
        drawn = [kind for kind in self.section.plots if kind + self.suffix in images]

        def figure(kind: str) -> Markup:
            description = self.section.plots[kind].description
            if kind not in drawn:
                return Markup()
            return Markup('<img src="{}" alt="{}">').format(images[kind + self.suffix], description)

        return Markup(section_template(self.section.template).render(self.values, figure=figure, drawn=drawn))


class Report:
    """The page for one result. Its figures are drawn first, and the page is then made from their files."""

    def __init__(self, result: FitTables) -> None:
        self._result = result
        self._blocks = list(_blocks(result))

    def figures(self) -> Iterator[tuple[str, Figure]]:
        """Draw each figure that the result has data for, and yield it with the name of its files."""
        appearances = [appearance for _, block in self._blocks for appearance in block if appearance.has_figures]
        for appearance in appearances:
            for kind, plot in appearance.section.plots.items():
                figure = plot.draw(appearance.tables, None) if plot.in_report else None
                if figure is not None:
                    yield kind + appearance.suffix, figure

    def html(self, images: Mapping[str, str]) -> str:
        """Return the page. `images` has the source of an <img> for each name that `figures` gave."""
        blocks = [(title, [appearance.html(images) for appearance in block]) for title, block in self._blocks]
        return template("report.html").render(simulated=self._result.provenance["simulated"], blocks=blocks)


def family_suffix(family: str) -> str:
    """What follows a plot's kind in the name of a family's figure."""
    if family in FAMILIES and not FAMILIES[family].names_its_figures:
        return ""
    return "_" + re.sub(r"[^\w-]", "_", family.lower())


def _blocks(result: FitTables) -> Iterator[tuple[str, list[_Appearance]]]:
    """The page from top to bottom. Neighbouring sections of a level stand together under its title."""
    sections = sorted(SECTIONS.values(), key=lambda section: section.position)
    for of_whole_result, group in groupby(sections, lambda section: section.scope == "result"):
        neighbours = list(group)
        levels = [("", result)] if of_whole_result else result.levels()
        for number, (title, level) in enumerate(levels, start=1):
            suffix = f"_{number}" if title else ""
            block = []
            for section in neighbours:
                block += _appearances(section, level, suffix, has_figures=number <= MAX_LEVELS_DRAWN)
            yield title, block


def _appearances(section: Section, level: FitTables, suffix: str, has_figures: bool) -> Iterator[_Appearance]:
    parts = {suffix: level}
    if section.scope == "family":
        parts = {family_suffix(family) + suffix: level.of_family(family) for family in level.families}
    for own_suffix, tables in parts.items():
        values = section.values(tables) if section.has_its_tables(tables) else None
        if values is not None:
            yield _Appearance(section, tables, values, own_suffix, has_figures)
