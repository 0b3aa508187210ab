"""Writing a result to a folder: tables, figures, `result.json` and the report."""

import base64
import json
import tempfile
from pathlib import Path

import jinja2
import pandas as pd

from ..trials import InputError
from .figures import FIGURE_NAMES, draw_figures
from .result import Result
from .strategies.comparison import verdict

TABLES = ("participants", "fits", "contrasts", "patterns", "comparison", "matching")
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
    ours = marker.is_file() and b'"howsure-result"' in marker.read_bytes()
    if not ours and (taken := [name for name in _FILES if (folder / name).exists()]):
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
            table = _as_text(table).assign(simulated=result.provenance["simulated"])
            table.to_csv(folder / f"{name}.csv", index=False)
    images = {}
    for name, figure in draw_figures(result):
        figure.savefig(folder / "figures" / f"{name}.png", dpi=200)
        figure.savefig(svg := folder / "figures" / f"{name}.svg", metadata={"Date": None})
        images[name] = "data:image/svg+xml;base64," + base64.b64encode(svg.read_bytes()).decode()
    (report := folder / "report.html").write_text(_report(result, images), "utf-8")
    return report


def _as_text(table: pd.DataFrame) -> pd.DataFrame:
    """A leading apostrophe stops a spreadsheet from running a user's label as a formula."""
    labels = [name for name in ("participant", "difficulty", "level") if name in table]
    formula = r"^(?![+-]?[\d.]+$)([=+\-@\t\r])"
    return table.assign(**{name: table[name].astype(str).str.replace(formula, r"'\1", regex=True) for name in labels})


def _report(result: Result, images: dict[str, str]) -> str:
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    environment.filters["number"] = lambda value, digits: "" if pd.isna(value) else f"{value:z,.{digits}f}"
    template = environment.from_string(Path(__file__).with_name("report.html").read_text("utf-8"))
    included = result.participants[result.participants["included"]]
    return template.render(
        **vars(result),
        images=images,
        n_included=len(included),
        n_trials=included["n_trials"].sum(),
        unfitted=result.unfitted,
        verdict=verdict(result.comparison),
    )
