"""The section that shows how mean confidence follows difficulty and instruction, in the data and in the models."""

from functools import partial
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ....core.limits import MAX_LEVELS
from ...stats.behaviour import OBSERVED
from ..figures.models import PATTERN_FIGURES, pattern_figure
from ..fit_tables import FitTables
from ..section import Plot, Section, register_section
from ..templates import FOLDER

TITLES = {
    "difficulty": "Difficulty",
    "instruction": "Instruction",
    "folded_x": "The folded X: difficulty, for correct trials and errors",
}


def _patterns(result: FitTables) -> dict[str, Any]:
    return {"titles": TITLES, "several_people": result.participants["included"].sum() > 1}


def _draw(kind: str, result: FitTables, ax: Axes | None) -> Figure | None:
    colours = PATTERN_FIGURES[kind]
    rows = result.patterns[result.patterns["pattern"].isin(colours)]
    levels = rows.loc[rows["source"] == OBSERVED, "level"].unique()
    if not 1 < len(levels) <= MAX_LEVELS:
        return None
    rows = rows[rows["level"].isin(levels)]
    return pattern_figure(rows, [OBSERVED, *_models_shown(result, set(rows["source"]))], colours, ax)


def _models_shown(result: FitTables, sources: set[str]) -> list[str]:
    """The models, from best to worst, of the first family that is among the sources of a pattern."""
    if result.comparison is None:
        return []
    predicting = result.comparison[result.comparison["model"].isin(sources)]
    if predicting.empty:
        return []
    first_family = predicting["family"].iloc[0]
    return predicting.loc[predicting["family"] == first_family, "model"].tolist()


register_section(
    Section(
        name="patterns",
        template=FOLDER / "patterns.html",
        tables=["patterns"],
        values=_patterns,
        plots={
            kind: Plot(
                partial(_draw, kind), f"Mean confidence, observed and under each model. {title}", for_one_person=True
            )
            for kind, title in TITLES.items()
        },
        position=50,
    )
)
