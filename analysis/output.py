"""Writing a result to a folder: tables, figures, `result.json` and the report."""

import base64
import json
import tempfile
from pathlib import Path

from ..trials import InputError
from ..trials.export import as_text
from .figures import FIGURE_NAMES, draw_figures
from .result import Result
from .templates import template

TABLES = ("participants", "fits", "contrasts", "patterns", "conditions", "comparison", "matching")
_FILES = (
    "result.json",
    "report.html",
    *(f"{name}.csv" for name in TABLES),
    *(f"figures/{name}.{kind}" for name in FIGURE_NAMES for kind in ("svg", "png")),
)


def prepare_folder(folder: Path) -> None:
    """Make sure, before any long work, that results can go here without harm to anything else."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"Cannot write to the folder {folder}: {error.strerror}. Choose another with --out.") from None
    marker = folder / "result.json"
    earlier = marker.read_bytes() if marker.is_file() else b""
    # Version 1 had no conditions.csv, so one that lies beside such a result is the user's.
    ours = set(_FILES) - ({"conditions.csv"} if b'"version": 1,' in earlier else set())
    ours = ours if b'"howsure-result"' in earlier else set()
    if taken := [name for name in _FILES if name not in ours and (folder / name).exists()]:
        raise InputError(
            f"{folder / taken[0]} is not howsure's and would be replaced. Choose another folder with --out."
        )


def write_result(result: Result, folder: Path | str) -> Path:
    """Replace any earlier result in the folder, and return the report's path."""
    prepare_folder(folder := Path(folder))
    (folder / "figures").mkdir(exist_ok=True)
    (folder / "result.json").write_text(json.dumps(result.provenance, indent=2, default=str) + "\n", "utf-8")
    for name in _FILES[1:]:
        (folder / name).unlink(missing_ok=True)
    for name in TABLES:
        if (table := getattr(result, name)) is not None:
            table = as_text(table).assign(simulated=result.provenance["simulated"])
            table.to_csv(folder / f"{name}.csv", index=False)
    images = {}
    for name, figure in draw_figures(result):
        figure.savefig(folder / "figures" / f"{name}.png", dpi=200)
        figure.savefig(svg := folder / "figures" / f"{name}.svg", metadata={"Date": None})
        images[name] = "data:image/svg+xml;base64," + base64.b64encode(svg.read_bytes()).decode()
    (report := folder / "report.html").write_text(_report(result, images), "utf-8")
    return report


def _report(result: Result, images: dict[str, str]) -> str:
    included = result.participants[result.participants["included"]]
    return template("report.html").render(
        **vars(result),
        images=images,
        n_included=len(included),
        n_trials=included["n_trials"].sum(),
        unfitted=result.unfitted,
        verdict=result.verdict,
    )
