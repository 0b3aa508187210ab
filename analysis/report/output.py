"""Writing a fit's result to a folder."""

from pathlib import Path

from ..pipeline.methods import methods
from ..pipeline.result import TABLES, Result
from .figures import AIC_FIGURES, FIGURE_NAMES, draw_figures
from .folder import Layout, render_files
from .templates import template

MAX_ROWS_SHOWN = 300
_VERSION_1 = [
    *("result.json", "report.html"),
    *(f"{name}.csv" for name in ("participants", "fits", "contrasts", "patterns", "comparison", "matching")),
    *(f"figures/{name}.{kind}" for name in ("aic", "difficulty", "instruction", "folded_x") for kind in ("svg", "png")),
]
LAYOUT = Layout("howsure-result", TABLES, FIGURE_NAMES, {1: _VERSION_1, 2: [*_VERSION_1, "conditions.csv"]})
prepare_folder = LAYOUT.prepare


def write_result(result: Result, folder: Path | str) -> Path:
    """Replace any earlier result in the folder, whole or not at all, and return the report's path."""
    return LAYOUT.write_files(Path(folder), result_files(result))


def result_files(result: Result) -> dict[str, bytes]:
    """The content of each of a result's files, by its name in the folder."""
    provenance = result.provenance | {"methods": methods(result.tables, result.provenance)}

    def report(images: dict[str, str]) -> str:
        context = {"images": images, "aic_figures": AIC_FIGURES, "max_rows": MAX_ROWS_SHOWN, "provenance": provenance}
        return template("report.html").render(vars(result) | context, result=result)

    tables = {name: getattr(result, name) for name in TABLES if getattr(result, name) is not None}
    return render_files(tables, draw_figures(result), provenance, report)
