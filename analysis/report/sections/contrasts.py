"""The sections that compare conditions or groups: M-ratios by level, and t tests."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..figures.measures import ratio_figure
from ..fit_tables import FitTables
from ..section import Plot, Section, first_rows, register_section
from ..templates import FOLDER


def _has_m_ratios(result: FitTables) -> bool:
    return bool((result.group["measure"] == "m_ratio").any())


def _draw_ratios(result: FitTables, ax: Axes | None) -> Figure | None:
    if not _has_m_ratios(result):
        return None
    levels = {title or "All": (level.participants, level.group) for title, level in result.levels()}
    return ratio_figure(levels, ax)


def _ratios(result: FitTables) -> dict[str, Any] | None:
    if not _has_m_ratios(result) or len(list(result.levels())) == 1:
        return None
    values = {"by": " and ".join(result.factors), "rows": []}
    if result.ratios is not None:
        values |= first_rows(result.ratios, "ratios.csv")
    return values


def _contrasts(result: FitTables) -> dict[str, Any]:
    tests = result.contrasts
    tests = tests.assign(df_digits=np.where(tests["df"] % 1 == 0, 0, 1))  # Welch's degrees of freedom are not whole
    heading = "Contrast" if result.factors else "Paired contrast"
    return first_rows(tests, "contrasts.csv") | {"heading": heading, "corrected": "p_holm" in tests}


register_section(
    Section(
        name="ratios",
        template=FOLDER / "ratios.html",
        values=_ratios,
        plots={"m_ratio": Plot(_draw_ratios, "Each participant's M-ratio and the group's, at each level")},
        scope="result",
        position=20,
    )
)
register_section(
    Section(
        name="contrasts",
        template=FOLDER / "contrasts.html",
        tables=["contrasts"],
        values=_contrasts,
        scope="result",
        position=30,
    )
)
