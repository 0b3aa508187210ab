"""A command's folder of results: tables, figures, `result.json` and the report. Other files in it are never touched."""

import base64
import errno
import io
import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib import rc_context
from matplotlib.figure import Figure
from tqdm import tqdm

from ...core.errors import InputError
from ...core.replacing import WORKSPACE, replace_files, settled
from ...core.writing import check_writable, rename, unused_path
from ...trials.export import csv_bytes

RESCUE_FOLDER = "newer-result"  # inside the folder, for a result that could not take the earlier one's place
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def stored_provenance(folder: Path) -> dict[str, Any]:
    """What a folder's `result.json` holds. It is empty if there is none that can be read."""
    try:
        provenance = json.loads((folder / "result.json").read_bytes())
    except (OSError, ValueError):
        return {}
    return provenance if isinstance(provenance, dict) else {}


@dataclass(frozen=True)
class Layout:
    """The files that one command may write."""

    format: str
    tables: Sequence[str]
    figures: Sequence[str]
    unlisted: Mapping[int, Sequence[str]] = field(default_factory=dict)  # the files of versions that do not list them

    def prepare(self, folder: Path) -> list[str]:
        """Make sure, before any long work, that results can go here without harm. Returns an earlier result's files."""
        return check_folder(folder, lambda: self.earlier_files(folder))

    def earlier_files(self, folder: Path) -> list[str]:
        """The names of the files of this command's earlier result in a folder.

        Raises:
            InputError: If some other file there has a name that this command writes.
        """
        tables = "|".join(self.tables)
        figures = "|".join(self.figures)
        written = rf"result\.json|report\.html|({tables})\.csv|figures/({figures})(_\d)?\.(svg|png)"
        names = [path.relative_to(folder).as_posix() for path in (*folder.glob("*"), *folder.glob("figures/*"))]
        # Windows and macOS take two names that differ in case for one file.
        present = sorted(name for name in names if re.fullmatch(written, name.lower()))
        listed = self._listed_files(folder)
        taken = [name for name in present if name not in listed]
        if (folder / "figures").is_file():
            taken.append("figures")
        if taken:
            raise InputError(
                f"{folder / taken[0]} is not howsure's, or is another command's, and would be replaced. "
                "Choose another folder with --out."
            )
        return present

    def _listed_files(self, folder: Path) -> Sequence[str]:
        earlier = stored_provenance(folder)
        if earlier.get("format") != self.format:
            return []
        try:
            return list(earlier.get("files") or self.unlisted[earlier["version"]])
        except (KeyError, TypeError):
            return []

    def write(
        self,
        folder: Path,
        tables: Mapping[str, pd.DataFrame],
        figures: Iterable[tuple[str, Figure]],
        provenance: dict[str, Any],
        report: Callable[[dict[str, str]], str],
    ) -> Path:
        """Replace any earlier result, and return the report's path. For the other arguments, see `render_files`."""
        return self.write_files(folder, render_files(tables, figures, provenance, report))

    def write_files(self, folder: Path, files: Mapping[str, bytes]) -> Path:
        """Replace any earlier result with the files that `render_files` gave, and return the report's path."""
        save_folder(folder, files, lambda: self.earlier_files(folder))
        return folder / "report.html"


def render_files(
    tables: Mapping[str, pd.DataFrame],
    figures: Iterable[tuple[str, Figure]],
    provenance: dict[str, Any],
    report: Callable[[dict[str, str]], str],
) -> dict[str, bytes]:
    """Make a result's files in memory.

    Args:
        tables: Each by its file's name, without ".csv".
        figures: Each with its files' name, without a suffix.
        provenance: What `result.json` is to hold. It must say whether the data are `simulated`.
        report: Makes the page. It is given each figure, by name, as the source of an image.

    Returns:
        Each file's content by its name in the folder, with `result.json` last.
    """
    simulated = provenance["simulated"]
    files = {f"{name}.csv": csv_bytes(table.assign(simulated=simulated)) for name, table in tables.items()}
    images = {}
    for name, figure in tqdm(figures, "Figures", unit="", delay=3, leave=False, disable=None):
        if simulated:
            figure.text(0.005, 0.015, "SIMULATED DATA", color="#D55E00", fontsize=8, fontweight="bold")
        files[f"figures/{name}.png"] = figure_bytes(figure, "png", dpi=200, pil_kwargs={"compress_level": 3})
        figure.set_layout_engine("none")  # once is enough
        with rc_context({"svg.hashsalt": name}):  # or its IDs would be random
            svg = figure_bytes(figure, "svg", dpi=200, metadata={"Date": None})
        files[f"figures/{name}.svg"] = svg
        images[name] = "data:image/svg+xml;base64," + base64.b64encode(svg).decode()
    files["report.html"] = report(images).encode()
    provenance = provenance | {"files": ["result.json", *files]}
    files["result.json"] = (json.dumps(provenance, indent=2, default=str) + "\n").encode()
    return files


def figure_bytes(figure: Figure, kind: str, **options: Any) -> bytes:
    """A figure as the content of a "png", "svg" or "pdf" file. The options are those of `Figure.savefig`."""
    content = io.BytesIO()
    figure.savefig(content, format=kind, **options)
    return content.getvalue()


def check_folder(folder: Path, find_earlier: Callable[[], list[str]]) -> list[str]:
    """Refuse a folder in which `save_folder` would fail. Returns what `find_earlier` gives, if the folder exists."""
    try:
        check_writable(folder)
    except OSError as error:
        raise InputError(f"Cannot write to the folder {folder}: {error.strerror}. Choose another with --out.") from None
    if not folder.exists():
        return []
    with settled(folder):
        earlier = find_earlier()
        for name in earlier:
            try:
                rename(folder / name, folder / name)  # changes nothing, but Windows refuses it for an open file
            except OSError as error:
                raise InputError(
                    f"Cannot replace {folder / name}: {error.strerror}. If it is open in Excel or another program, "
                    "close it and run this again. Or choose another folder with --out."
                ) from None
    return earlier


def save_folder(folder: Path, files: Mapping[str, bytes], find_earlier: Callable[[], list[str]]) -> None:
    """Replace a folder's earlier result, as `replace_files` does. If that fails, try to keep the new one beside it.

    Raises:
        InputError: If the new result is not in its place. The message says why, and where each result is.
    """
    try:
        replace_files(folder, files, find_earlier)
        return
    except InputError as error:
        problem = str(error)
    except OSError as error:
        problem = f"Cannot write {error.filename or folder}: {error.strerror}."
        if (folder / WORKSPACE).exists():
            problem += f" The next run with this --out will put {folder} in order."
        elif folder.exists():
            problem += " No earlier file was replaced."
        if error.errno in _NO_ROOM:
            raise InputError(f"{problem} Free some space, or choose another disk with --out.") from None
        problem += " If that file is open in Excel or another program, close it before the next run."
    rescue = unused_path(folder / RESCUE_FOLDER)
    try:
        replace_files(rescue, files, list)
    except OSError:
        raise InputError(f"{problem} The new result could not be saved.") from None
    raise InputError(f"{problem} The new result is in {rescue}.")
