"""Figures, each drawn from one of a result's tables."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..trials import DIFFICULTIES, Trial
from .behaviour import OBSERVED
from .result import Result

BLUE, ORANGE, GREEN, PURPLE = "#0072B2", "#D55E00", "#009E73", "#7B3294"  # safe for colour-blind readers

# For each figure, the patterns that it shows and their colours.
PATTERN_FIGURES = {
    "difficulty": {"difficulty": BLUE},
    "instruction": {"instruction": PURPLE},
    "folded_x": {"correct trials": GREEN, "errors": ORANGE},
}
FIGURE_NAMES = ("aic", *PATTERN_FIGURES)
_LEVEL_ORDER = ("difficult", "easy", "speed", "accuracy")


def draw_figures(result: Result) -> Iterator[tuple[str, Figure]]:
    """Each figure that the result has data for, by name."""
    models = []
    if result.comparison is not None:
        models = list(result.comparison["model"])
        yield "aic", _marked(aic_figure(result.comparison), result)
    for name, colours in PATTERN_FIGURES.items():
        rows = result.patterns[result.patterns["pattern"].isin(colours)]
        if rows["level"].nunique() > 1:
            yield name, _marked(pattern_figure(rows, [OBSERVED, *models], colours), result)


def aic_figure(comparison: pd.DataFrame) -> Figure:
    figure, axes = _frame(3.0, left=0.15, bottom=0.16)
    rows = np.arange(len(comparison))
    axes.barh(rows, comparison["delta_aic"], 0.62, color=BLUE, alpha=0.75)
    axes.hlines(rows, comparison["ci_low"], comparison["ci_high"], color="black", linewidth=1.2)
    axes.axvline(0, color="black", linewidth=0.8)
    axes.set_yticks(rows, list(comparison["model"]))
    axes.invert_yaxis()
    axes.set_xlabel(f"Mean AIC above {comparison['model'].iloc[0]}, with 95% interval")
    return figure


def pattern_figure(rows: pd.DataFrame, sources: list[str], colours: dict[str, str]) -> Figure:
    """Side by side for each source, mean confidence at each level, with its SEM over participants."""
    figure, axes = _frame(3.3, left=0.095, bottom=0.2)
    levels = sorted(rows["level"].unique(), key=_level_rank)
    offsets = np.linspace(-0.25, 0.25, len(levels))
    summary = rows.groupby(["pattern", "source", "level"])["confidence"].agg(["mean", "sem"])
    summary = summary.reindex(pd.MultiIndex.from_product([list(colours), sources, levels]))
    means, errors = summary.to_numpy(float).T.reshape(2, len(colours), len(sources), len(levels))
    x = np.arange(len(sources))[:, None] + offsets
    for (pattern, colour), mean, error in zip(colours.items(), means, errors, strict=True):
        axes.hlines(mean[0], -0.5, len(sources) - 0.5, colour, "dotted", linewidth=0.8)
        axes.vlines(x.ravel(), (mean - error).ravel(), (mean + error).ravel(), colour, linewidth=1)
        axes.plot(x.T, mean.T, "o-", color=colour, markersize=4)[0].set_label(pattern)
    axes.axvspan(-0.5, 0.5, color="0.94", zorder=0)
    axes.set_xlim(-0.5, len(sources) - 0.5)
    axes.set_xticks(
        x.ravel(), levels * len(sources), fontsize=8, rotation=45, ha="right", rotation_mode="anchor", parse_math=False
    )
    for position, source in enumerate(sources):
        axes.text(position, 1.02, source, transform=axes.get_xaxis_transform(), ha="center", fontsize=9)
    axes.set_ylabel("Mean confidence")
    if len(colours) > 1:
        figure.legend(loc="lower right", ncols=2, frameon=False, fontsize=8, borderaxespad=0)
    return figure


def staircase_figure(run: Sequence[Trial], level_name: str) -> Figure:
    """The level of each thresholding trial, and the two estimates as they stood after it."""
    figure, axes = _frame(3.0, left=0.08, bottom=0.16)
    number, shown = np.arange(1, len(run) + 1), np.array([trial.level for trial in run])
    correct = np.array([trial.correct for trial in run])
    axes.plot(number[correct], shown[correct], ".", color="0.55", label="correct")
    axes.plot(number[~correct], shown[~correct], "x", color="black", markersize=4, label="wrong")
    for difficulty, colour in zip(DIFFICULTIES, (BLUE, ORANGE), strict=True):
        estimates = [trial.estimate.levels[difficulty] if trial.estimate else np.nan for trial in run]
        axes.plot(number, estimates, color=colour, label=difficulty)
    axes.set(xlabel="Thresholding trial", ylabel=level_name.capitalize(), xlim=(0, max(1.03 * len(run), 22)))
    axes.set_ylim(bottom=0)
    axes.locator_params("x", integer=True)
    figure.legend(loc="upper right", ncols=4, frameon=False, borderaxespad=0)
    return figure


def _level_rank(level: str) -> tuple[float, str]:
    if level in _LEVEL_ORDER:
        return _LEVEL_ORDER.index(level), level
    return np.nan_to_num(pd.to_numeric(level, errors="coerce")), level


def _frame(height: float, left: float, bottom: float) -> tuple[Figure, Axes]:
    figure = Figure((8.4, height))
    axes = figure.add_axes((left, bottom, 0.985 - left, 0.92 - bottom))
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes


def _marked(figure: Figure, result: Result) -> Figure:
    if result.provenance["simulated"]:
        figure.text(0.005, 0.015, "SIMULATED DATA", color=ORANGE, fontsize=8, fontweight="bold")
    return figure
