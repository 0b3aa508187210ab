"""Writing a result to a folder: tables, figures, `result.json` and the report."""

import base64
import io
import json
import re
import tempfile
from pathlib import Path

from tqdm import tqdm

from ..trials import InputError
from ..trials.export import as_text
from .figures import AIC_FIGURES, FIGURE_NAMES, draw_figures
from .result import TABLES, Result
from .templates import template

MAX_ROWS_SHOWN = 300
_WRITTEN = re.compile(
    rf"result\.json|report\.html|({'|'.join(TABLES)})\.csv|figures/({'|'.join(FIGURE_NAMES)})(_\d)?\.(svg|png)"
)
# Results before version 3 do not list their files.
_VERSION_1 = [
    *("result.json", "report.html"),
    *(f"{name}.csv" for name in ("participants", "fits", "contrasts", "patterns", "comparison", "matching")),
    *(f"figures/{name}.{kind}" for name in ("aic", "difficulty", "instruction", "folded_x") for kind in ("svg", "png")),
]


def prepare_folder(folder: Path) -> list[str]:
    """Make sure, before any long work, that results can go here without harm. Returns an earlier result's files."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"Cannot write to the folder {folder}: {error.strerror}. Choose another with --out.") from None
    names = (path.relative_to(folder).as_posix() for path in (*folder.iterdir(), *folder.glob("figures/*")))
    # Windows and macOS take two names that differ in case for one file.
    present, ours = sorted(name for name in names if _WRITTEN.fullmatch(name.lower())), _earlier_files(folder)
    if taken := [name for name in present if name not in ours]:
        raise InputError(
            f"{folder / taken[0]} is not howsure's and would be replaced. Choose another folder with --out."
        )
    return present


def _earlier_files(folder: Path) -> list[str]:
    try:
        earlier = json.loads((folder / "result.json").read_bytes())
        files = earlier.get("files") or _VERSION_1 + ["conditions.csv"] * (earlier["version"] == 2)
        return files if earlier["format"] == "howsure-result" else []
    except (OSError, ValueError, KeyError, AttributeError):
        return []


def write_result(result: Result, folder: Path | str) -> Path:
    """Replace any earlier result in the folder, and return the report's path."""
    earlier, files, images = prepare_folder(folder := Path(folder)), {}, {}
    for name in TABLES:
        if (table := getattr(result, name)) is not None:
            table = as_text(table).assign(simulated=result.provenance["simulated"])
            files[f"{name}.csv"] = table.to_csv(index=False).encode()
    for name, figure in tqdm(draw_figures(result), "Figures", unit="", delay=3, leave=False, disable=None):
        figure.savefig(png := io.BytesIO(), format="png", dpi=200, pil_kwargs={"compress_level": 3})
        figure.savefig(svg := io.BytesIO(), format="svg", dpi=200, metadata={"Date": None})
        files |= {f"figures/{name}.png": png.getvalue(), f"figures/{name}.svg": svg.getvalue()}
        images[name] = "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
    context = {"images": images, "aic_figures": AIC_FIGURES, "max_rows": MAX_ROWS_SHOWN}
    files["report.html"] = template("report.html").render(result=result, **vars(result), **context).encode()
    (folder / "figures").mkdir(exist_ok=True)
    for name in set(earlier) - {"result.json"}:
        (folder / name).unlink()
    provenance = result.provenance | {"files": ["result.json", *files]}
    (folder / "result.json").write_text(json.dumps(provenance, indent=2, default=str) + "\n", "utf-8")
    for name, content in files.items():
        (folder / name).write_bytes(content)
    return folder / "report.html"
