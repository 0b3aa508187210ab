"""From the download to the folder of figures, each with its source table."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import matplotlib

from ...core.advice import option
from ...core.errors import InputError
from ...core.replacing import holds_files
from ...model import Ensemble, load_network, on_device
from ...model.device import current_device
from ...model.gpu import device_named
from ...stimuli.downloads import public_files
from ...trials.dataset import Dataset, read_dataset
from ...trials.export import csv_bytes
from ..inputs.exclusions import exclude, load_rules
from ..inputs.settings import Settings
from ..report.figures.frame import figure_bytes
from ..report.folder import check_folder, save_folder
from ..report.output import LAYOUT, result_files
from ..report.templates import number, template
from ..results import analyse
from .errors import ANALYSES, beside_observed, mixed_models, squared_errors
from .exhibits import ESTIMATORS, Exhibit, image_exhibit, signature_exhibit, signature_thresholds, strategy_exhibits
from .images import N_FOLDS

FORMAT = "howsure-paper"
VERSION = 2
EXCLUSIONS = "shekhar2025"
FIGURE_FORMATS = ("pdf", "svg", "png")
_ADDRESS = "https://raw.githubusercontent.com/frafiei3/human-reactions-to-noisy-MNIST-data/1baff72a65576b3c3166ddf4f47aaaa2eff963f4/"
_FILE = {"behavioral_data.csv": "f19fa98c0db433a5762cf8014d524ffd44b7ee36b80584cdcaa4f5244932f451"}


def reproduce(folder: Path, settings: Settings | None = None, device: str | None = None) -> Path:
    """Download the paper's data, and write every analysis of them.

    Args:
        folder: A new folder, or one that holds earlier analyses, which are replaced.
        settings: Those of the fits. The models and the exclusions are always the paper's.
        device: Where the networks run, such as "cpu" or "cuda". None leaves that as it is.

    Returns:
        The path of the page that shows them all.
    """
    device = device or current_device()
    device_named(device)  # a missing GPU is reported now, and not after the fits
    check_folder(folder, lambda: _earlier_files(folder))
    [path] = public_files("rafiei2024", _ADDRESS, _FILE, {"behavioral_data.csv": "behavioral%20data.csv"})
    with on_device(device):
        return write_analyses(read_dataset([path]), folder, settings or Settings())


def write_analyses(dataset: Dataset, folder: Path, settings: Settings) -> Path:
    """Analyse any trials of the digit task as the paper does. The rest is as for `reproduce`."""
    if not isinstance(load_network(settings.network, settings.ensemble), Ensemble):
        raise InputError(f"The paper's analyses need RTNet's own instances. Leave out {option('network')}.")
    settings = settings.changed(models=tuple(ESTIMATORS), exclusions=EXCLUSIONS)
    result = analyse(dataset, settings)
    files = {f"fit/{name}": content for name, content in result_files(result).items()}

    trials = exclude(dataset.trials, load_rules(EXCLUSIONS))[0]
    pairs = beside_observed(result.patterns)
    errors = squared_errors(pairs)
    mixed = mixed_models(pairs)
    files["squared_errors.csv"] = csv_bytes(errors)
    files["mixed_models.csv"] = csv_bytes(mixed)
    files["contrasts.csv"] = csv_bytes(result.contrasts)

    exhibits = [
        *strategy_exhibits(result, pairs, errors, mixed),
        signature_exhibit(result, trials, settings),
        image_exhibit(result, trials, settings),
    ]
    with matplotlib.rc_context({"pdf.fonttype": 42}):  # journals ask for fonts that can be edited
        for exhibit in exhibits:
            files[f"{exhibit.name}.csv"] = csv_bytes(exhibit.source)
            for kind in FIGURE_FORMATS:
                files[f"{exhibit.name}.{kind}"] = figure_bytes(exhibit.figure, kind, dpi=300)
    files["index.html"] = _page(result.verdict, exhibits).encode()
    files["paper.json"] = (json.dumps(_provenance(settings), indent=2) + "\n").encode()
    save_folder(folder, files, lambda: _earlier_files(folder, files))
    return folder / "index.html"


def _provenance(settings: Settings) -> dict[str, Any]:
    """What these analyses add to the fit, whose own `result.json` has the inputs, the settings and the software."""
    return {
        "format": FORMAT,
        "version": VERSION,
        "fit": "fit/result.json",
        "squared_errors": ANALYSES,
        "signatures": {"thresholds": signature_thresholds(settings), "seed": settings.seed},
        "images": {"folds": N_FOLDS},
    }


def _page(verdict: str, exhibits: list[Exhibit]) -> str:
    sections = []
    for exhibit in exhibits:
        rows = [[_cell(value) for value in row] for row in exhibit.shown.itertuples(index=False)]
        sections.append({"name": exhibit.name, "title": exhibit.title, "columns": list(exhibit.shown), "rows": rows})
    return template("paper.html").render(verdict=verdict, sections=sections, formats=[*FIGURE_FORMATS, "csv"])


def _cell(value: object) -> tuple[str, bool]:
    """A value as the page shows it, and whether it is words, which are aligned to the left."""
    text = number(value, 3) if isinstance(value, float) else str(value)
    return text, isinstance(value, str)


def _earlier_files(folder: Path, new_names: Iterable[str] = ()) -> list[str]:
    """The files of an earlier fit in the folder, and those that have these names. Refuses a folder that is not ours."""
    marker = folder / "paper.json"
    is_ours = marker.is_file() and FORMAT.encode() in marker.read_bytes()
    if not is_ours and holds_files(folder):
        raise InputError(f"{folder} holds files that may be yours. Give a new folder to {option('out')}.")
    of_the_fit = {f"fit/{name}" for name in LAYOUT.earlier_files(folder / "fit")}
    return sorted(of_the_fit | {name for name in new_names if (folder / name).is_file()})
