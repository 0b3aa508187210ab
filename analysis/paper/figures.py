"""The figures that only the paper has."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ..report.figures.frame import BLUE, GREEN, ORANGE, WIDTH, frame, panel
from ..verdicts.models import short_name

GREY = "0.55"


def digit_figure(pairs: pd.DataFrame, models: list[str]) -> Figure:
    """For each model, confidence by digit: people's as dots with their SEM, and the model's as lines."""
    figure, axes = frame(3.4, left=0.075, bottom=0.2)
    for (pattern, rows), colour in zip(pairs.groupby("pattern"), (GREEN, ORANGE), strict=True):
        for n, model in enumerate(models):
            digits = rows[rows["model"] == model].groupby("level")
            x, label = 10 * n + np.arange(1, len(digits) + 1), "_" * n + str(pattern).removeprefix("stimulus, ")
            axes.errorbar(
                x,
                digits["observed"].mean(),
                digits["observed"].sem(),
                fmt="o",
                color=colour,
                markersize=2.5,
                linewidth=0.7,
                label=label,
            )
            axes.plot(
                x,
                digits["predicted"].mean(),
                color="black",
                linewidth=1,
                label="_" * (n + (colour == GREEN)) + "predicted",
            )
    for n, model in enumerate(models):
        axes.text(10 * n + 4.5, 1.02, short_name(model), transform=axes.get_xaxis_transform(), ha="center", fontsize=9)
    axes.set_xticks(
        [10 * n + digit for n in range(len(models)) for digit in range(1, 9)],
        list("12345678") * len(models),
        fontsize=7,
    )
    axes.set(xlabel="Digit", ylabel="Mean confidence", xlim=(0, 10 * len(models) - 1))
    figure.legend(loc="lower right", ncols=3, frameon=False, fontsize=8, borderaxespad=0)
    return figure


def mixed_figure(pairs: pd.DataFrame, fits: pd.DataFrame) -> Figure:
    """Observed against predicted confidence for each person and digit, and the mixed models' r and AIC."""
    figure, n_models = Figure((WIDTH, 4.6)), len(fits)
    for n, model in enumerate(fits["model"]):
        axes = panel(figure, (0.06 + 0.935 * n / n_models, 0.68, 0.8 / n_models, 0.8 / n_models * WIDTH / 4.6))
        axes.plot(
            *pairs.loc[pairs["model"] == model, ["predicted", "observed"]].to_numpy().T, ".", color=BLUE, markersize=1.5
        )
        axes.plot([1, 4], [1, 4], ":", color="black", linewidth=0.8)
        axes.set(
            xlim=(0.9, 4.1), ylim=(0.9, 4.1), xticks=range(1, 5), yticks=range(1, 5), ylabel="" if n else "Observed"
        )
        axes.tick_params(labelsize=8, labelleft=not n)
        axes.set_title(short_name(model), fontsize=9)
    figure.text(0.53, 0.58, "Predicted confidence", ha="center")
    left, right, rows = (
        panel(figure, (0.14, 0.11, 0.38, 0.41)),
        panel(figure, (0.6, 0.11, 0.38, 0.41)),
        -np.arange(n_models),
    )
    left.hlines(rows, fits["r_low"], fits["r_high"], "black", linewidth=1.2)
    left.plot(fits["r"], rows, "o", color=BLUE)
    left.set_yticks(rows, list(map(short_name, fits["model"])))
    right.barh(rows, fits["delta_aic"], 0.62, color=BLUE, alpha=0.75)
    left.set(xlabel="r, with 95% interval", ylim=(0.4 - n_models, 0.6))
    right.set(xlabel="AIC above the best", yticks=[], ylim=left.get_ylim())
    return figure


def signature_figure(table: pd.DataFrame) -> Figure:
    figure, axes = frame(3.8, left=0.36, bottom=0.14, top=0.98)
    for (source, rows), colour, offset in zip(
        table.groupby("source", sort=False), (GREY, BLUE), (0.19, -0.19), strict=True
    ):
        axes.barh(offset - np.arange(len(rows)), rows["cohens_d"], 0.36, color=colour, label=source)
        axes.set_yticks(-np.arange(len(rows)), list(rows["signature"].astype(str) + ". " + rows["effect"]))
    axes.set_xscale("symlog", linthresh=1)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.set_xlabel("Cohen's d over people or instances (logarithmic above 1)")
    axes.legend(frameon=False, loc="right", bbox_to_anchor=(1, 0.68), fontsize=9)
    return figure


def image_figure(table: pd.DataFrame) -> Figure:
    """Each person's r with the model in blue, and with the other people in grey; bars are means."""
    figure, axes = frame(3.5, left=0.085, bottom=0.2, top=0.97)
    names = {"accuracy": "Accuracy", "rt": "RT", "confidence": "Confidence"}
    order = [(scope, measure) for scope in table["scope"].unique() for measure in names]
    for x, (scope, measure) in enumerate(order):
        for column, colour, offset, label in (
            ("model", BLUE, -0.2, "individual RTNet"),
            ("ceiling", GREY, 0.2, "the other people"),
        ):
            r = table.loc[(table["scope"] == scope) & (table["measure"] == measure), column].dropna()
            axes.bar(x + offset, r.mean(), 0.36, color=colour, alpha=0.45, label="_" * x + label)
            axes.plot(x + offset + np.linspace(-0.12, 0.12, len(r)), r, ".", color=colour, markersize=2.5)
    axes.set_xticks(range(len(order)), [f"{names[measure]},\n{scope}" for scope, measure in order], fontsize=9)
    axes.axhline(0, color="black", linewidth=0.8)
    axes.set_ylabel("Image-by-image r")
    figure.legend(loc="lower right", ncols=2, frameon=False, fontsize=8, borderaxespad=0)
    return figure
