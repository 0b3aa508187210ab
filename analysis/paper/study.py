"""From the download to the folder of figures, each with its source table."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import matplotlib
import pandas as pd
from matplotlib.figure import Figure

from ...core.errors import InputError
from ...core.replacing import holds_files
from ...model import Ensemble, Grid, cached_bank
from ...model.device import current_device
from ...stimuli.downloads import public_files
from ...trials.dataset import Dataset, read_dataset
from ...trials.export import csv_bytes
from ..individual.person import Variant
from ..inputs.exclusions import exclude, load_rules
from ..inputs.settings import Settings
from ..pipeline.result import Result, analyse
from ..report.figures import PATTERN_FIGURES
from ..report.figures.models import aic_figure, pattern_figure
from ..report.folder import check_folder, figure_bytes, save_folder
from ..report.output import LAYOUT, result_files
from ..report.templates import template
from ..rtnet.matching import PAPER_THRESHOLDS
from ..stats.behaviour import BY_STIMULUS, OBSERVED
from .errors import beside_observed, mixed_models, squared_errors
from .figures import digit_figure, image_figure, mixed_figure, signature_figure
from .images import image_correlations, predict_unseen
from .signatures import signatures

VERSION = 1
_ADDRESS = "https://raw.githubusercontent.com/frafiei3/human-reactions-to-noisy-MNIST-data/1baff72a65576b3c3166ddf4f47aaaa2eff963f4/"
_FILE = {"behavioral_data.csv": "f19fa98c0db433a5762cf8014d524ffd44b7ee36b80584cdcaa4f5244932f451"}
_FAMILIES = {"strategies": "by the paper's procedure", "individual": "with RTNet fitted to each person"}


@dataclass(frozen=True)
class Exhibit:
    name: str
    title: str
    figure: Figure
    source: pd.DataFrame
    shown: pd.DataFrame  # the numbers that the page puts under it


def reproduce(folder: Path, settings: Settings | None = None) -> Path:
    """Write every analysis to `folder`, and return the path of its page."""
    check_folder(folder, lambda: _earlier_files(folder))
    [path] = public_files("rafiei2024", _ADDRESS, _FILE, {"behavioral_data.csv": "behavioral%20data.csv"})
    return write_analyses(read_dataset([path]), folder, settings or Settings())


def write_analyses(dataset: Dataset, folder: Path, settings: Settings) -> Path:
    """Analyse a dataset as the paper does. Replaces any earlier analyses in `folder`, and returns its page's path."""
    settings = settings.changed(models=tuple(_FAMILIES), exclusions="shekhar2025")
    result = analyse(dataset, settings)
    files = {f"fit/{name}": content for name, content in result_files(result).items()}
    trials = exclude(dataset.trials, load_rules("shekhar2025"))[0]
    pairs = beside_observed(result.patterns)
    tables = {
        "squared_errors": squared_errors(pairs),
        "mixed_models": mixed_models(pairs),
        "contrasts": result.contrasts,
    }
    exhibits = [*_of_strategies(result, pairs, tables), *_of_rtnet(result, trials, settings)]
    for name, table in (tables | {exhibit.name: exhibit.source for exhibit in exhibits}).items():
        files[f"{name}.csv"] = csv_bytes(table)
    with matplotlib.rc_context({"pdf.fonttype": 42}):  # journals ask for fonts that can be edited
        for exhibit in exhibits:
            for kind in ("pdf", "svg", "png"):
                files[f"{exhibit.name}.{kind}"] = figure_bytes(exhibit.figure, kind, dpi=300)
    files["index.html"] = template("paper.html").render(result=result, exhibits=exhibits).encode()
    files["paper.json"] = (json.dumps({"format": "howsure-paper", "version": VERSION}) + "\n").encode()
    save_folder(folder, files, lambda: _earlier_files(folder, files))
    return folder / "index.html"


def _earlier_files(folder: Path, new_names: Iterable[str] = ()) -> list[str]:
    """The files of an earlier fit in the folder, and those that have these names. Refuses a folder that is not ours."""
    marker = folder / "paper.json"
    is_ours = marker.is_file() and b"howsure-paper" in marker.read_bytes()
    if not is_ours and holds_files(folder):
        raise InputError(f"{folder} holds files that may be yours. Give a new folder to --out.")
    of_the_fit = {f"fit/{name}" for name in LAYOUT.earlier_files(folder / "fit")}
    return sorted(of_the_fit | {name for name in new_names if (folder / name).is_file()})


def _of_strategies(result: Result, pairs: pd.DataFrame, tables: dict[str, pd.DataFrame]) -> Iterator[Exhibit]:
    assert result.comparison is not None
    for family, how in _FAMILIES.items():
        scores, own = result.comparison[result.comparison["family"] == family], pairs[pairs["family"] == family]
        errors, mixed = (tables[name][tables[name]["family"] == family] for name in ("squared_errors", "mixed_models"))
        models, end = list(scores["model"]), "_individual" * (family == "individual")
        shown = scores[["model", "delta_aic", "ci_low", "ci_high", "n_best"]]
        yield Exhibit(f"fig2_aic{end}", f"Figure 2: AIC, {how}", aic_figure(scores), scores, shown)
        tests = dict(list(errors.groupby("analysis")[["model", "sse", "t", "p"]]))
        for letter, (name, colours) in zip("abc", PATTERN_FIGURES.items(), strict=True):
            rows = result.patterns[
                result.patterns["pattern"].isin(colours) & result.patterns["source"].isin([OBSERVED, *models])
            ]
            title = f"Figure 3{letter.upper()}: {name.replace('_x', ' X')}, {how}"
            yield Exhibit(
                f"fig3{letter}_{name}{end}",
                title,
                pattern_figure(rows, [OBSERVED, *models], colours),
                rows,
                tests[name],
            )
        digits = own[own["pattern"].isin(BY_STIMULUS)]
        yield Exhibit(
            f"fig4_digits{end}",
            f"Figure 4: confidence by digit, {how}",
            digit_figure(digits, models),
            digits,
            tests["digits"],
        )
        for number, (kind, fits) in enumerate(mixed.groupby("trials"), 5):
            rows = digits[digits["pattern"] == f"stimulus, {kind}"]
            source = rows.merge(fits[["model", "r", "r_low", "r_high", "delta_aic"]], on="model")
            name, title = f"fig{number}_{str(kind).split()[0]}{end}", f"Figure {number}: mixed models of {kind}, {how}"
            yield Exhibit(
                name, title, mixed_figure(rows, fits), source, fits[["model", "slope", "r", "z", "p", "delta_aic"]]
            )


def _of_rtnet(result: Result, trials: pd.DataFrame, settings: Settings) -> Iterator[Exhibit]:
    from ...model.experiment import ExperimentDesign, simulate_experiment  # loads torch

    assert result.matching is not None
    assert result.shared is not None
    assert result.comparison is not None
    ensemble, images = Ensemble.load(settings.ensemble), trials["image"].unique()
    noise = dict(zip(result.matching["difficulty"], result.matching["noise"], strict=True))
    thresholds = settings.thresholds or {name: PAPER_THRESHOLDS[name] for name in ("speed", "accuracy")}
    design = ExperimentDesign(images=sorted(images.tolist()), noise=noise, thresholds=thresholds, seed=settings.seed)
    table = signatures(trials, simulate_experiment(ensemble, design, current_device()))
    yield Exhibit("signatures", "The six signatures of Rafiei et al.", signature_figure(table), table, table)

    bank = cached_bank(ensemble, images, Grid(seed=settings.seed, summed=settings.evidence))
    best = result.comparison.loc[result.comparison["family"] == "individual", "model"].iloc[0]
    variant = Variant(settings.thresholds, seed=settings.seed)
    variant = variant.plain() if result.shared["readout"][0] == "plain" else variant
    table = image_correlations(trials, predict_unseen(bank, trials, best, 4, variant))
    means = table.groupby(["scope", "measure"], sort=False)[["model", "ceiling"]].mean().reset_index()
    title = f"Image-by-image correlations, under {best}"
    yield Exhibit(
        "images", title, image_figure(table), table, means.assign(share_of_ceiling=means["model"] / means["ceiling"])
    )
