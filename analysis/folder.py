"""A command's folder of results: tables, figures, `result.json` and the report. Other files in it are never touched."""

import base64
import io
import json
import re
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib import rc_context
from matplotlib.figure import Figure
from tqdm import tqdm

from ..trials import InputError
from ..trials.export import as_text


def software(*others: str) -> dict[str, str]:
    return {name: metadata.version(name) for name in ("howsure", "numpy", "pandas", "scipy", *others)}


@dataclass(frozen=True)
class Layout:
    format: str
    tables: Sequence[str]
    figures: Sequence[str]
    unlisted: Mapping[int, Sequence[str]] = field(default_factory=dict)  # the files of versions that do not list them

    def prepare(self, folder: Path) -> list[str]:
        """Make sure, before any long work, that results can go here without harm. Returns an earlier result's files."""
        try:
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
        except OSError as error:
            raise InputError(
                f"Cannot write to the folder {folder}: {error.strerror}. Choose another with --out."
            ) from None
        tables, figures = "|".join(self.tables), "|".join(self.figures)
        written = rf"result\.json|report\.html|({tables})\.csv|figures/({figures})(_\d)?\.(svg|png)"
        names = (path.relative_to(folder).as_posix() for path in (*folder.iterdir(), *folder.glob("figures/*")))
        # Windows and macOS take two names that differ in case for one file.
        present, ours = sorted(name for name in names if re.fullmatch(written, name.lower())), self._earlier(folder)
        if taken := [name for name in present if name not in ours]:
            raise InputError(
                f"{folder / taken[0]} is not howsure's, or is another command's, and would be replaced. "
                "Choose another folder with --out."
            )
        return present

    def _earlier(self, folder: Path) -> Sequence[str]:
        try:
            earlier = json.loads((folder / "result.json").read_bytes())
            files = earlier.get("files") or self.unlisted[earlier["version"]]
            return files if earlier["format"] == self.format else []
        except (OSError, ValueError, KeyError, AttributeError, TypeError):
            return []

    def write(
        self,
        folder: Path,
        tables: Mapping[str, pd.DataFrame],
        figures: Iterable[tuple[str, Figure]],
        provenance: dict[str, Any],
        report: Callable[[dict[str, str]], str],
    ) -> Path:
        """Replace any earlier result. `report` gets each figure as an image's source. Returns the report's path."""
        earlier, files, images, simulated = self.prepare(folder), {}, {}, provenance["simulated"]
        for name, table in tables.items():
            files[f"{name}.csv"] = as_text(table).assign(simulated=simulated).to_csv(index=False).encode()
        for name, figure in tqdm(figures, "Figures", unit="", delay=3, leave=False, disable=None):
            if simulated:
                figure.text(0.005, 0.015, "SIMULATED DATA", color="#D55E00", fontsize=8, fontweight="bold")
            figure.savefig(png := io.BytesIO(), format="png", dpi=200, pil_kwargs={"compress_level": 3})
            figure.set_layout_engine("none")  # once is enough
            with rc_context({"svg.hashsalt": name}):  # or its IDs would be random
                figure.savefig(svg := io.BytesIO(), format="svg", dpi=200, metadata={"Date": None})
            files |= {f"figures/{name}.png": png.getvalue(), f"figures/{name}.svg": svg.getvalue()}
            images[name] = "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
        files["report.html"] = report(images).encode()
        (folder / "figures").mkdir(exist_ok=True)
        for name in set(earlier) - {"result.json"}:
            (folder / name).unlink()
        provenance = provenance | {"files": ["result.json", *files]}
        (folder / "result.json").write_text(json.dumps(provenance, indent=2, default=str) + "\n", "utf-8")
        for name, content in files.items():
            (folder / name).write_bytes(content)
        return folder / "report.html"
