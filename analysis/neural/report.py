"""A decoding's folder, and the words and numbers of its page."""

from pathlib import Path
from typing import Any

import pandas as pd

from ..report.folder import Layout
from ..report.templates import number, template
from .figures import FIGURES, draw_figures
from .result import FORMAT, TABLES, Decoded

LAYOUT = Layout(FORMAT, TABLES, tuple(FIGURES))


def write_decoded(result: Decoded, folder: Path | str) -> Path:
    """Write a result's tables, figures, report and `result.json`.

    Args:
        result: From `decode`.
        folder: Where to write. An earlier result in it is replaced.

    Returns:
        The path of the report.
    """
    # Programs may count on this file, so data with no choices get its header.
    empty = {"choice_probability": pd.DataFrame(columns=["participant", "behaviour", "rule", "cp"])}
    figures = draw_figures(result.tables)
    return LAYOUT.write(
        Path(folder), empty | result.tables, figures, result.provenance, lambda images: _page(result, images)
    )


def _page(result: Decoded, images: dict[str, str]) -> str:
    """The report's HTML. `images` has the source of each figure, by its name."""
    provenance = result.provenance
    return template("decoding.html").render(
        images=images,
        simulated=provenance["simulated"],
        sample=_sample(result.tables["participants"], provenance["categories"]),
        verdict=result.verdict,
        tests=_tests(result.tables["contrasts"]),
        permuted=provenance["settings"]["permutations"] > 0,
        targets=result.summary().to_dict("records"),
        left_out=result.left_out,
        notes=provenance["notes"],
        methods=_methods(provenance),
    )


def _sample(participants: pd.DataFrame, categories: tuple[str, str]) -> str:
    people = "1 participant" if len(participants) == 1 else f"{len(participants)} participants"
    n_trials = participants["n_trials"].sum()
    n_channels = participants["n_channels"].sum()
    return (
        f"{people}, with {n_trials:,} trials and {n_channels:,} channels. "
        f"The first category is “{categories[0]}”, and the second “{categories[1]}”."
    )


def _tests(contrasts: pd.DataFrame) -> dict[str, list[dict[str, str]]]:
    """The rows of `contrasts.csv` as text, for each analysis."""
    tests = {}
    for row in contrasts.to_dict("records"):
        statistic = row["statistic"]
        if statistic == "F":
            statistic += f"({number(row['df'], 0)}, {number(row['df_error'], 0)})"
        elif statistic == "t":
            statistic += f"({number(row['df'], 0)})"
        shown = {
            "contrast": row["contrast"],
            "difference": number(row["difference"], 3),
            "statistic": f"{statistic} = {number(row['value'], 2)}",
            "p": "< 0.001" if row["p"] < 0.001 else number(row["p"], 3),
        }
        tests.setdefault(row["analysis"], []).append(shown)
    return tests


def _methods(provenance: dict[str, Any]) -> str:
    """A paragraph for a paper's methods, from what `result.json` records."""
    settings = provenance["settings"]
    constants = provenance["constants"]
    if settings["bands"]:
        bands = ", ".join(f"{low:g}-{high:g}" for low, high in settings["bands"])
        signal = f"log power at {bands} Hz, from Morlet wavelets"
    else:
        low, high = constants["voltage_band"]
        signal = f"voltage at {low:g}-{high:g} Hz"
    if isinstance(settings["folds"], str):
        folds = f"leaving out each {settings['folds']} in turn"
    else:
        folds = f"in {settings['folds']} stratified folds of consecutive trials"

    sentences = [
        "We followed Peters et al. (2017), Nature Human Behaviour 1, 0139, "
        f"using howsure {provenance['software']['howsure']}.",
        f"Features were each electrode's {signal}, in {1000 * constants['step']:g} ms steps and relative to the "
        f"baseline of the {constants['baseline_trials']} nearest trials.",
        f"Linear SVMs (C = {settings['cost']:g} over the number of standardised features) were scored by ROC area, "
        f"{folds}.",
    ]
    if settings["permutations"]:
        sentences.append(
            f"Areas were smoothed over {1000 * constants['smoothed_over']:g} ms and tested against the highest over "
            f"time in each of {settings['permutations']:,} permutations."
        )
    return " ".join(sentences)
