"""The plug-in for a section of a fit's report: the tables that it needs, its figures and its template."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, get_args

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ...core.errors import InputError
from ...core.plugins import Registry
from .fit_tables import FitTables

Scope = Literal["result", "level", "family"]
MAX_ROWS_SHOWN = 300


@dataclass(frozen=True)
class Plot:
    """One kind of figure. The report shows it, the folder keeps it as SVG and PNG, and `Result.plot` draws it.

    Attributes:
        draw: It is given the tables, and a user's axes or None. It passes those on to `frame(ax=ax)`, draws, and
            returns the figure. If the tables have nothing to show, it returns None.
        description: What the figure shows, for those who cannot see it.
        for_one_person: Whether it reads only tables that have a `participant` column, so that it can show one person.
        in_report: False for a figure that only `Result.plot` draws.
    """

    draw: Callable[[FitTables, Axes | None], Figure | None]
    description: str
    for_one_person: bool = False
    in_report: bool = True


@dataclass(frozen=True, kw_only=True)
class Section:
    """A part of the report.

    Attributes:
        name: Names it in the registry. A later section of the same name takes its place.
        template: Jinja text, or the path of a file of it. Whatever is put into it is escaped. It is given the `values`,
            and `figure("kind")`, which places one of the section's plots if that was drawn. The filters `number`,
            `interval`, `percent` and `p_value` format numbers.
        tables: The names of the tables that it needs. It is left out wherever one of them is absent or empty.
        values: Works out, from the tables, everything that the template shows. If it returns None, the section is
            left out.
        plots: Its figures, by the kind that `Result.plot` takes and that names their files.
        scope: It appears once for the whole "result", once for each "level" of `by`, or within each level once for
            each "family" of models. Its functions are given only that part of the tables.
        position: Its place among the others. The built-in ones run from 10, the overview, to 110, the method. The
            default follows the table of participants.
    """

    name: str
    template: str | Path
    tables: Sequence[str] = ()
    values: Callable[[FitTables], Mapping[str, Any] | None] = lambda _: {}
    plots: Mapping[str, Plot] = field(default_factory=dict)
    scope: Scope = "level"
    position: float = 95

    def has_its_tables(self, result: FitTables) -> bool:
        """Whether every table that the section needs is there, with at least one row."""
        names = [self.tables] if isinstance(self.tables, str) else self.tables
        present = result.tables
        return all(name in present and len(present[name]) for name in names)


SECTIONS = Registry[Section]("report section")


def register_section(section: Section) -> Section:
    """Add a section to every later report of a fit, and return it.

    Raises:
        InputError: If its scope is unknown, or a plot's kind cannot name a file or is another section's.
    """
    if section.scope not in get_args(Scope):
        raise InputError(f"There is no scope {section.scope!r}. Choose from: {', '.join(get_args(Scope))}.")
    owners = sections_by_plot()
    for kind in section.plots:
        if not re.fullmatch(r"[a-z][a-z0-9_]*", kind):
            raise InputError(f"{kind!r} cannot name a plot. Start with a letter, and use only a-z, 0-9 and _.")
        if kind in owners and owners[kind].name != section.name:
            raise InputError(f"The section {owners[kind].name} has a plot {kind} already. Choose another name.")
    return SECTIONS.add(section.name, section)


def sections_by_plot() -> dict[str, Section]:
    """Every kind of plot, with the section that it belongs to."""
    return {kind: section for section in SECTIONS.values() for kind in section.plots}


def first_rows(table: pd.DataFrame, file: str) -> dict[str, Any]:
    """The values that a template needs to show a table that may be long.

    Args:
        table: The rows to show.
        file: The name of the file that has them all.

    Returns:
        Under "rows", up to `MAX_ROWS_SHOWN` rows as dicts. Under "more", a sentence if there are others, or else "".
    """
    more = ""
    if len(table) > MAX_ROWS_SHOWN:
        more = f"These are the first {MAX_ROWS_SHOWN} of {len(table):,} rows. {file} has them all."
    return {"rows": table.head(MAX_ROWS_SHOWN).to_dict("records"), "more": more}
