"""Writing a fit's result to a folder."""

from collections.abc import Sequence
from pathlib import Path

from ..families import FAMILIES
from .fit_tables import TABLES, FitTables
from .folder import Layout, render_files
from .page import Report, family_suffix
from .section import sections_by_plot

FORMAT = "howsure-result"
# The first two versions do not list their files.
_FILES_OF_VERSION_1 = [
    *("result.json", "report.html"),
    *(f"{name}.csv" for name in ("participants", "fits", "contrasts", "patterns", "comparison", "matching")),
    *(f"figures/{name}.{kind}" for name in ("aic", "difficulty", "instruction", "folded_x") for kind in ("svg", "png")),
]
_FILES_OF_VERSION_2 = [*_FILES_OF_VERSION_1, "conditions.csv"]


class _FitLayout(Layout):
    """A fit's figures depend on the sections and families that are registered at the time."""

    def figure_names(self) -> Sequence[str]:
        names = []
        for kind, section in sections_by_plot().items():
            if not section.plots[kind].in_report:
                continue
            if section.scope == "family":
                names += [kind + family_suffix(family) for family in FAMILIES]
            else:
                names.append(kind)
        return names


LAYOUT = _FitLayout(FORMAT, TABLES, (), {1: _FILES_OF_VERSION_1, 2: _FILES_OF_VERSION_2})
prepare_folder = LAYOUT.prepare


def write_result(result: FitTables, folder: Path | str) -> Path:
    """Write a result's tables, figures and report, and return the report's path.

    Any earlier result in the folder is replaced, whole or not at all. Other files there are left alone.

    Raises:
        InputError: If the folder cannot be written, or a file of the user's own is in the way.
    """
    return LAYOUT.write_files(Path(folder), result_files(result))


def result_files(result: FitTables) -> dict[str, bytes]:
    """The content of each of a result's files, by its name in the folder."""
    # CSV cannot say that the ID 007 is text, so result.json does.
    dtypes = {name: table.dtypes.astype(str).to_dict() for name, table in result.tables.items()}
    report = Report(result)
    return render_files(result.tables, report.figures(), result.provenance | {"dtypes": dtypes}, report.html)
