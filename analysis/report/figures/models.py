"""Models beside each other, and their mean confidence beside the data's."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ....core.labels import listed
from ...verdicts.models import short_name
from .frame import BLUE, GREEN, ORANGE, PURPLE, add_legend, frame

# For each figure of patterns, those that it shows and their colours.
PATTERN_FIGURES = {
    "difficulty": {"difficulty": BLUE},
    "instruction": {"instruction": PURPLE},
    "folded_x": {"correct trials": GREEN, "errors": ORANGE},
}
_LEVEL_ORDER = ("difficult", "easy", "speed", "accuracy")
_MAX_TICKS = 32


def aic_figure(comparison: pd.DataFrame, ax: Axes | None = None) -> Figure:
    """Draw each model's mean AIC above the best one's, with its interval.

    Args:
        comparison: One family's rows of a result's table of that name, with the best model first.
        ax: Axes to draw in, in place of a new figure.
    """
    figure, axes = frame(3.0, left=0.15, bottom=0.16, ax=ax)
    rows = np.arange(len(comparison))
    axes.barh(rows, comparison["delta_aic"], 0.62, color=BLUE, alpha=0.75)
    axes.hlines(rows, comparison["ci_low"], comparison["ci_high"], color="black", linewidth=1.2)
    axes.axvline(0, color="black", linewidth=0.8)
    names = [short_name(model) for model in comparison["model"]]
    axes.set_yticks(rows, names)
    axes.invert_yaxis()
    axes.set_xlabel(f"Mean AIC above {names[0]}, with 95% interval")
    return figure


def pattern_figure(rows: pd.DataFrame, sources: list[str], colours: dict[str, str], ax: Axes | None = None) -> Figure:
    """Draw mean confidence at each level, with its standard error over people, for each source side by side.

    Args:
        rows: Rows of a result's `patterns`.
        sources: The observed data's name, and then those of the models.
        colours: The colour of each pattern that is to be drawn.
        ax: Axes to draw in, in place of a new figure.
    """
    figure, axes = frame(3.3, left=0.095, bottom=0.2, ax=ax)
    levels = sorted(rows["level"].unique(), key=_level_rank)
    summary = rows.groupby(["pattern", "source", "level"])["confidence"].agg(["mean", "sem"])
    summary = summary.reindex(pd.MultiIndex.from_product([list(colours), sources, levels]))
    shape = (len(colours), len(sources), len(levels))
    means = summary["mean"].to_numpy(float).reshape(shape)
    errors = summary["sem"].to_numpy(float).reshape(shape)

    half_width = 0.25 if len(levels) == 2 else 0.35
    x = np.arange(len(sources))[:, None] + half_width * np.linspace(-1, 1, len(levels))  # [source, level]
    has_room = x.size <= _MAX_TICKS
    for (pattern, colour), mean, error in zip(colours.items(), means, errors, strict=True):
        observed = mean[0]
        axes.hlines(observed, -0.5, len(sources) - 0.5, colour, "dotted", linewidth=0.8)
        axes.vlines(x.ravel(), (mean - error).ravel(), (mean + error).ravel(), colour, linewidth=1)
        lines = axes.plot(x.T, mean.T, "o-", color=colour, markersize=4 if has_room else 2.5)
        lines[0].set_label(pattern)
    axes.axvspan(-0.5, 0.5, color="0.94", zorder=0)  # sets the observed data apart
    axes.set_xlim(-0.5, len(sources) - 0.5)

    if has_room:
        labels = [level[:12] for _ in sources for level in levels]
        axes.set_xticks(
            x.ravel(), labels, fontsize=8, rotation=45, ha="right", rotation_mode="anchor", parse_math=False
        )
    else:
        axes.set_xticks([])
        axes.set_xlabel(f"From left to right in each: {listed(levels)}", fontsize=9, parse_math=False)
    font_size = min(9, 85 / len(sources))
    for position, source in enumerate(sources):
        axes.text(
            position, 1.02, short_name(source), transform=axes.get_xaxis_transform(), ha="center", fontsize=font_size
        )
    axes.set_ylabel("Mean confidence")
    if len(colours) > 1:
        add_legend(axes, n_columns=2, own_figure=ax is None)
    return figure


def _level_rank(level: str) -> tuple[float, str]:
    """Sorts our own levels in their usual order, numbers by size, and other text by its spelling."""
    if level in _LEVEL_ORDER:
        return _LEVEL_ORDER.index(level), level
    return np.nan_to_num(pd.to_numeric(level, errors="coerce")), level
