"""The figures that only the paper has."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ..report.figures.frame import BLUE, GREEN, ORANGE, WIDTH, frame, panel
from ..verdicts.models import short_name

GREY = "0.55"
DIGITS = np.arange(1, 9)
_MODEL_WIDTH = 10  # on the axis of digits: each model has its eight, and a gap
_MEASURE_TITLES = {"accuracy": "Accuracy", "rt": "RT", "confidence": "Confidence"}


def digit_figure(pairs: pd.DataFrame, models: list[str]) -> Figure:
    """Draw confidence by digit for each model: people's as dots with their standard errors, and the model's as lines.

    Args:
        pairs: The rows of `beside_observed` for the two patterns by stimulus.
        models: Their names, from left to right.
    """
    figure, axes = frame(3.4, left=0.075, bottom=0.2)
    legend = {}
    for (pattern, rows), colour in zip(pairs.groupby("pattern"), (GREEN, ORANGE), strict=True):
        outcome = str(pattern).removeprefix("stimulus, ")
        for place, model in enumerate(models):
            by_digit = rows[rows["model"] == model].groupby("level")
            x = _MODEL_WIDTH * place + DIGITS[: len(by_digit)]
            observed = by_digit["observed"]
            dots = axes.errorbar(
                x, observed.mean(), observed.sem(), fmt="o", color=colour, markersize=2.5, linewidth=0.7
            )
            [line] = axes.plot(x, by_digit["predicted"].mean(), color="black", linewidth=1)
            legend["predicted"] = line
            legend[outcome] = dots

    ticks = []
    for place, model in enumerate(models):
        x = _MODEL_WIDTH * place + DIGITS
        ticks.extend(x)
        axes.text(x.mean(), 1.02, short_name(model), transform=axes.get_xaxis_transform(), ha="center", fontsize=9)
    axes.set_xticks(ticks, [str(tick % _MODEL_WIDTH) for tick in ticks], fontsize=7)
    axes.set(xlabel="Digit", ylabel="Mean confidence", xlim=(0, _MODEL_WIDTH * len(models) - 1))
    figure.legend(
        legend.values(), legend.keys(), loc="lower right", ncols=3, frameon=False, fontsize=8, borderaxespad=0
    )
    return figure


def mixed_figure(pairs: pd.DataFrame, fits: pd.DataFrame) -> Figure:
    """Draw observed against predicted confidence for each person and digit, above the mixed models' r and AIC.

    Args:
        pairs: The rows of `beside_observed` for one pattern by stimulus.
        fits: The rows of `mixed_models` for that pattern and one family.
    """
    height = 4.6  # inches
    figure = Figure((WIDTH, height))
    n_models = len(fits)
    side = 0.8 / n_models  # of each square panel, as a share of the figure's width
    for place, model in enumerate(fits["model"]):
        axes = panel(figure, (0.06 + 0.935 * place / n_models, 0.68, side, side * WIDTH / height))
        points = pairs[pairs["model"] == model]
        axes.plot(points["predicted"], points["observed"], ".", color=BLUE, markersize=1.5)
        axes.plot([1, 4], [1, 4], ":", color="black", linewidth=0.8)
        axes.set(xlim=(0.9, 4.1), ylim=(0.9, 4.1), xticks=range(1, 5), yticks=range(1, 5))
        axes.tick_params(labelsize=8, labelleft=place == 0)
        axes.set_title(short_name(model), fontsize=9)
        if place == 0:
            axes.set_ylabel("Observed")
    figure.text(0.53, 0.58, "Predicted confidence", ha="center")

    y = -np.arange(n_models)  # the best model is at the top
    correlations = panel(figure, (0.14, 0.11, 0.38, 0.41))
    correlations.hlines(y, fits["r_low"], fits["r_high"], "black", linewidth=1.2)
    correlations.plot(fits["r"], y, "o", color=BLUE)
    correlations.set_yticks(y, [short_name(model) for model in fits["model"]])
    correlations.set(xlabel="r, with 95% interval", ylim=(0.4 - n_models, 0.6))
    aic = panel(figure, (0.6, 0.11, 0.38, 0.41))
    aic.barh(y, fits["delta_aic"], 0.62, color=BLUE, alpha=0.75)
    aic.set(xlabel="AIC above the best", yticks=[], ylim=correlations.get_ylim())
    return figure


def signature_figure(table: pd.DataFrame) -> Figure:
    """Draw the size of each effect in the table of `signatures`, for people and for the network."""
    figure, axes = frame(3.8, left=0.36, bottom=0.14, top=0.98)
    sources = table.groupby("source", sort=False)
    for (source, rows), colour, offset in zip(sources, (GREY, BLUE), (0.19, -0.19), strict=True):
        y = -np.arange(len(rows))
        axes.barh(y + offset, rows["cohens_d"], 0.36, color=colour, label=source)
        axes.set_yticks(y, list(rows["signature"].astype(str) + ". " + rows["effect"]))
    axes.set_xscale("symlog", linthresh=1)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.set_xlabel("Cohen's d over people or instances (logarithmic above 1)")
    axes.legend(frameon=False, loc="right", bbox_to_anchor=(1, 0.68), fontsize=9)
    return figure


def image_figure(table: pd.DataFrame) -> Figure:
    """Draw the table of `image_correlations`: a dot for each person's r, and bars for the means."""
    figure, axes = frame(3.5, left=0.085, bottom=0.2, top=0.97)
    groups = [(scope, measure) for scope in table["scope"].unique() for measure in _MEASURE_TITLES]
    bars = [("model", BLUE, -0.2, "individual RTNet"), ("ceiling", GREY, 0.2, "the other people")]
    for x, (scope, measure) in enumerate(groups):
        people = table[(table["scope"] == scope) & (table["measure"] == measure)]
        for column, colour, offset, label in bars:
            r = people[column].dropna()
            axes.bar(x + offset, r.mean(), 0.36, color=colour, alpha=0.45, label=label if x == 0 else None)
            axes.plot(x + offset + np.linspace(-0.12, 0.12, len(r)), r, ".", color=colour, markersize=2.5)
    labels = [f"{_MEASURE_TITLES[measure]},\n{scope}" for scope, measure in groups]
    axes.set_xticks(range(len(groups)), labels, fontsize=9)
    axes.axhline(0, color="black", linewidth=0.8)
    axes.set_ylabel("Image-by-image r")
    figure.legend(loc="lower right", ncols=2, frameon=False, fontsize=8, borderaxespad=0)
    return figure
