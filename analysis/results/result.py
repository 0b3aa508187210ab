"""The result of a fit, as its user holds it."""

import json
from pathlib import Path

from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ...core.labels import listed
from ..report.fit_tables import FitTables
from ..report.output import write_result
from ..report.section import sections_by_plot
from ..report.sections.overview import sample_sentence
from ..report.templates import template
from .plotting import draw

PREVIEW_ROWS = 12
PREVIEW_COLUMNS = 14


class Result(FitTables):
    """Everything that a fit found. `howsure.fit` and `howsure.load` give one.

    Each table is a DataFrame under the name of its file, such as `participants`, `group`, `comparison` and `verdicts`,
    and is None if it does not apply. `tables` has all that apply. `verdict` has the main results in words, and
    `provenance` has the settings, the inputs' hashes and a paragraph of `methods`.

    Two results are equal if their tables and their provenance are.
    """

    def plot(
        self,
        kind: str,
        participant: str | int | None = None,
        *,
        family: str | None = None,
        level: str | None = None,
        ax: Axes | None = None,
    ) -> Figure:
        """Draw one of the report's figures, or the fit of the models to one person.

        Args:
            kind: "fit" for the observed ratings beside what each model expects; "aic" or "ratings" for the models'
                scores and predictions; "difficulty", "instruction" or "folded_x" for mean confidence; "m_ratio",
                "meta_d" or "roc" for the measures; or any kind that a lab's own section adds.
            participant: An ID, to show only that person. Without it the figure is of the group.
            family: The family whose models are shown. Without it, the first that has the figure.
            level: With `by`, the level to show, by its label ("placebo") or its title ("drug placebo"). Without it,
                each level has a panel.
            ax: Axes of your own to draw in. Use these to get a window with `matplotlib.pyplot.show`.

        Returns:
            The figure. A notebook shows it, and `figure.savefig("name.pdf")` saves it.

        Raises:
            InputError: If there is no such figure in this result. The message lists what there is.
        """
        return draw(self, kind, participant, family, level, ax)

    def save(self, folder: Path | str) -> Path:
        """Write the tables, the figures and the report, as `howsure fit` does, and return the report's path.

        Any earlier result in the folder is replaced, and other files there are left alone.
        """
        return write_result(self, folder)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Result):
            return NotImplemented
        theirs = other.tables
        if self.tables.keys() != theirs.keys():
            return False
        # As JSON, a NaN equals a NaN.
        same_provenance = json.dumps(self.provenance, sort_keys=True) == json.dumps(other.provenance, sort_keys=True)
        return same_provenance and all(table.equals(theirs[name]) for name, table in self.tables.items())

    def __repr__(self) -> str:
        simulated = ", of simulated data" if self.provenance["simulated"] else ""
        lines = [f"howsure.Result{simulated}: {sample_sentence(self)}"]
        if self.factors:
            lines.append(f"by: {', '.join(self.factors)}")
        if self.comparison is not None:
            lines.append(f"models: {listed(self.comparison['model'].unique().tolist(), 4)}")
        lines.append(f"tables: {', '.join(self.tables)}")
        return "\n  ".join(lines)

    def _repr_html_(self) -> str:
        """What a notebook shows: the answers, and the start of each table."""
        previews = []
        for name, table in self.tables.items():
            escaped = table.to_html(
                escape=True,
                index=False,
                na_rep="",
                float_format="{:.3f}".format,
                max_rows=PREVIEW_ROWS,
                max_cols=PREVIEW_COLUMNS,
            )
            size = "1 row" if len(table) == 1 else f"{len(table):,} rows"
            previews.append({"name": name, "size": size, "html": Markup(escaped)})
        return template("notebook.html").render(
            simulated=self.provenance["simulated"],
            sample=sample_sentence(self),
            answers=self.verdict.splitlines(),
            previews=previews,
            notes=self.provenance["notes"],
            kinds=", ".join(sections_by_plot()),
        )
