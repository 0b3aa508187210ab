"""A plan's figures."""

import math
from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..report.figures.frame import WIDTH, panel

FIGURES = ("power", "confusion")
_MOST_COLUMNS = 4  # of panels
_ROW_HEIGHT = 2  # of the power panels, in inches
_CONFUSION_HEIGHT = 5.5  # inches


def draw_figures(tables: Mapping[str, pd.DataFrame], wanted: float) -> Iterator[tuple[str, Figure]]:
    """Each figure after its name. `wanted` is the power that was asked for, from 0 to 1."""
    yield "power", _power(tables["power"], wanted)
    if len(tables["confusion"]):
        yield "confusion", _confusion(tables["confusion"])


def _power(table: pd.DataFrame, wanted: float) -> Figure:
    """A panel for each question: power against the number of participants, with a line for each number of trials."""
    questions = table["question"].unique()
    n_columns = 3 if len(questions) in (3, 5, 6, 9) else min(len(questions), _MOST_COLUMNS)
    height = 0.6 + _ROW_HEIGHT * math.ceil(len(questions) / n_columns)
    figure = Figure((WIDTH, height))
    column_width = 0.92 / n_columns  # as a share of the figure's
    for number, question in enumerate(questions):
        row, column = divmod(number, n_columns)
        left = 0.08 + column * column_width
        bottom = (height + 0.05 - _ROW_HEIGHT * (row + 1)) / height
        axes = panel(figure, (left, bottom, 0.85 * column_width, 1.25 / height))
        _draw_power(axes, table[table["question"] == question], wanted)
        axes.set_title(question)
        axes.tick_params(labelleft=column == 0)
        if column == 0:
            axes.set_ylabel("Power")
        is_lowest_in_column = number + n_columns >= len(questions)
        if is_lowest_in_column:
            axes.set_xlabel("Participants")
    lines, labels = figure.axes[0].get_legend_handles_labels()
    figure.legend(lines, labels, loc="upper center", ncols=6, frameon=False, fontsize=9)
    return figure


def _draw_power(axes: Axes, table: pd.DataFrame, wanted: float) -> None:
    lengths = table["n_trials"].unique()
    colours = colormaps["viridis"](np.linspace(0.85, 0, len(lengths)))
    for n_trials, colour in zip(lengths, colours, strict=True):
        own = table[table["n_trials"] == n_trials]
        axes.plot(own["n_participants"], own["power"], "o-", color=colour, markersize=3, label=f"{n_trials:,} trials")
    axes.axhline(wanted, color="0.6", linewidth=0.7, linestyle="--")
    axes.set(xscale="log", ylim=(-0.05, 1.05))
    sizes = table["n_participants"].unique()
    labelled = sizes[:: 1 + len(sizes) // 6]
    axes.set_xticks(labelled, map(str, labelled))
    axes.minorticks_off()


def _confusion(table: pd.DataFrame) -> Figure:
    """A row for one person and a row for the middle sample size, and a column for each of the longest sessions."""
    models = table["best_model"].unique()
    lengths = table["n_trials"].unique()[-_MOST_COLUMNS:]
    sizes = table["n_participants"].unique()
    figure = Figure((WIDTH, _CONFUSION_HEIGHT))
    for row, size in enumerate([sizes[0], sizes[len(sizes) // 2]]):
        for column, n_trials in enumerate(lengths):
            place = (0.15 + 0.213 * column, 0.62 - 0.385 * row, 0.198, 0.198 * WIDTH / _CONFUSION_HEIGHT)
            axes = figure.add_axes(place)
            own = table[(table["n_participants"] == size) & (table["n_trials"] == n_trials)]
            shares = own.pivot(index="true_model", columns="best_model", values="share")
            _draw_shares(axes, shares.reindex(models, columns=models).to_numpy())
            axes.set_title(f"{n_trials:,} trials, n = {size}", fontsize=9)
            axes.set(xticks=[], yticks=[])
            if row == 1:
                axes.set_xticks(range(len(models)), models, rotation=90, fontsize=8)
                axes.set_xlabel("Best fit")
            if column == 0:
                axes.set_yticks(range(len(models)), models, fontsize=8)
                axes.set_ylabel("True")
    return figure


def _draw_shares(axes: Axes, shares: np.ndarray) -> None:
    """Shade shares[true model, best model], and write in the percentages from 5 up."""
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    font_size = min(8, 52 / len(shares))
    for (y, x), share in np.ndenumerate(shares):
        if share >= 0.05:
            colour = "white" if share > 0.55 else "black"
            axes.text(x, y, f"{100 * share:.0f}", ha="center", va="center", color=colour, fontsize=font_size)
