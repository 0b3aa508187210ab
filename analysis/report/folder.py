"""A command's folder of results: tables, figures, `result.json` and the report. Other files in it are never touched."""

import base64
import errno
import json
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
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
from .figures.frame import figure_bytes, mark_simulated

RESCUE_FOLDER = "newer-result"  # inside the folder, for a result that could not take the earlier one's place
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_KINDS_OF_FILE = r"result\.json|report\.html|[^/]+\.csv|figures/[^/]+\.(svg|png)"  # a result has no others


def stored_provenance(folder: Path) -> dict[str, Any]:
    """What a folder's `result.json` holds. It is empty if there is none that can be read."""
    try:
        provenance = json.loads((folder / "result.json").read_bytes())
    except (OSError, ValueError):
        return {}
    return provenance if isinstance(provenance, dict) else {}


@dataclass(frozen=True)
class Layout:
    """The files that one command may write.

    Attributes:
        format: What its `result.json` says under "format".
        tables: The names of its usual tables, without ".csv".
        figures: The names of its usual figures, without a suffix.
        unlisted: By version, the files of early versions whose `result.json` does not list them.
    """

    format: str
    tables: Sequence[str]
    figures: Sequence[str]
    unlisted: Mapping[int, Sequence[str]] = field(default_factory=dict)

    def figure_names(self) -> Sequence[str]:
        """The names of the figures that the command may draw. Each may be followed by the number of a level."""
        return self.figures

    def prepare(self, folder: Path) -> list[str]:
        """Make sure, before any long work, that results can go here without harm. Returns an earlier result's files."""
        return check_folder(folder, lambda: self.earlier_files(folder))

    def earlier_files(self, folder: Path, new_files: Collection[str] = ()) -> list[str]:
        """Return the names of the files of this command's earlier result in a folder.

        They are those that its `result.json` lists, so a plug-in's are among them even when it is not loaded.

        Args:
            folder: It need not exist.
            new_files: The names of the files that are about to be written, if those are known.

        Raises:
            InputError: If some other file there has a name that this command writes.
        """
        present = sorted(path.relative_to(folder).as_posix() for path in (*folder.glob("*"), *folder.glob("figures/*")))
        listed = self._listed_files(folder)
        earlier = [name for name in present if name in listed and re.fullmatch(_KINDS_OF_FILE, name)]

        tables = "|".join(map(re.escape, self.tables))
        figures = "|".join(map(re.escape, self.figure_names()))
        usual_name = rf"result\.json|report\.html|({tables})\.csv|figures/({figures})(_\d)?\.(svg|png)"
        # Windows and macOS take two names that differ in case for one file.
        new_names = {name.lower() for name in new_files}
        in_the_way = []
        for name in present:
            would_be_written = name.lower() in new_names or re.fullmatch(usual_name, name.lower())
            if would_be_written and name not in earlier:
                in_the_way.append(name)
        if (folder / "figures").is_file():
            in_the_way.append("figures")
        if in_the_way:
            raise InputError(
                f"{folder / in_the_way[0]} is not howsure's, or is another command's, and would be replaced. "
                "Choose another folder for the results."
            )
        return earlier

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
        save_folder(folder, files, lambda: self.earlier_files(folder, files.keys()))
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
            mark_simulated(figure)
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


def check_folder(folder: Path, find_earlier: Callable[[], list[str]]) -> list[str]:
    """Refuse a folder in which `save_folder` would fail. Returns what `find_earlier` gives, if the folder exists."""
    try:
        check_writable(folder)
    except OSError as error:
        raise InputError(f"Cannot write to the folder {folder}: {error.strerror}. Choose another.") from None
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
                    "close it and run this again. Or choose another folder for the results."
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
            problem += f" The next run that writes to {folder} will put it in order."
        elif folder.exists():
            problem += " No earlier file was replaced."
        if error.errno in _NO_ROOM:
            raise InputError(f"{problem} Free some space, or choose a folder on another disk.") from None
        problem += " If that file is open in Excel or another program, close it before the next run."
    rescue = unused_path(folder / RESCUE_FOLDER)
    try:
        replace_files(rescue, files, list)
    except OSError:
        raise InputError(f"{problem} The new result could not be saved.") from None
    raise InputError(f"{problem} The new result is in {rescue}.")
