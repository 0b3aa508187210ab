"""Models beside each other, and beside the data."""

import numpy as np
import pandas as pd
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure

from ....core.labels import listed, positions
from ...verdicts.models import short_name
from .frame import BLUE, GREEN, ORANGE, frame

_LEVEL_ORDER = ("difficult", "easy", "speed", "accuracy")
_MAX_TICKS = 32


def aic_figure(comparison: pd.DataFrame) -> Figure:
    figure, axes = frame(3.0, left=0.15, bottom=0.16)
    rows = np.arange(len(comparison))
    axes.barh(rows, comparison["delta_aic"], 0.62, color=BLUE, alpha=0.75)
    axes.hlines(rows, comparison["ci_low"], comparison["ci_high"], color="black", linewidth=1.2)
    axes.axvline(0, color="black", linewidth=0.8)
    names = list(map(short_name, comparison["model"]))
    axes.set_yticks(rows, names)
    axes.invert_yaxis()
    axes.set_xlabel(f"Mean AIC above {names[0]}, with 95% interval")
    return figure


def pattern_figure(rows: pd.DataFrame, sources: list[str], colours: dict[str, str]) -> Figure:
    """Side by side for each source, mean confidence at each level, with its SEM over participants."""
    figure, axes = frame(3.3, left=0.095, bottom=0.2)
    levels = sorted(rows["level"].unique(), key=_level_rank)
    offsets = np.linspace(-1, 1, len(levels)) * (0.25 if len(levels) == 2 else 0.35)
    summary = rows.groupby(["pattern", "source", "level"])["confidence"].agg(["mean", "sem"])
    summary = summary.reindex(pd.MultiIndex.from_product([list(colours), sources, levels]))
    means, errors = summary.to_numpy(float).T.reshape(2, len(colours), len(sources), len(levels))
    x = np.arange(len(sources))[:, None] + offsets
    for (pattern, colour), mean, error in zip(colours.items(), means, errors, strict=True):
        axes.hlines(mean[0], -0.5, len(sources) - 0.5, colour, "dotted", linewidth=0.8)
        axes.vlines(x.ravel(), (mean - error).ravel(), (mean + error).ravel(), colour, linewidth=1)
        axes.plot(x.T, mean.T, "o-", color=colour, markersize=4 if x.size <= _MAX_TICKS else 2.5)[0].set_label(pattern)
    axes.axvspan(-0.5, 0.5, color="0.94", zorder=0)
    axes.set_xlim(-0.5, len(sources) - 0.5)
    if x.size <= _MAX_TICKS:
        labels = [level[:12] for level in levels] * len(sources)
        axes.set_xticks(
            x.ravel(), labels, fontsize=8, rotation=45, ha="right", rotation_mode="anchor", parse_math=False
        )
    else:
        axes.set_xticks([])
        axes.set_xlabel(f"From left to right in each: {listed(levels)}", fontsize=9, parse_math=False)
    for position, source in enumerate(sources):
        name = short_name(source)
        size = min(9, 85 / len(sources))
        axes.text(position, 1.02, name, transform=axes.get_xaxis_transform(), ha="center", fontsize=size)
    axes.set_ylabel("Mean confidence")
    if len(colours) > 1:
        figure.legend(loc="lower right", ncols=2, frameon=False, fontsize=8, borderaxespad=0)
    return figure


def rating_figure(shares: pd.DataFrame) -> Figure:
    """A row for each model and a column for each difficulty: observed shares as bars, and predicted ones as dots."""
    shares = shares[shares.groupby("difficulty")["observed"].transform("sum") > 0]
    models, levels, k = list(shares["model"].unique()), list(shares["difficulty"].unique()), shares["rating"].max()
    height = 1.0 + 0.72 * len(models)
    figure, axes = frame(height, left=0.14, bottom=0.62 / height, top=1 - 0.38 / height)
    # Each level has a scale of its own, as an easy one puts most of its trials in one bar.
    tallest = shares[["observed", "predicted"]].max(axis=1).groupby(shares["difficulty"]).transform("max").to_numpy()
    centre, correct = (2 * k + 2) * positions(shares["difficulty"], levels), shares["correct"].to_numpy(bool)
    x, base = (
        centre + np.where(correct, 1, -1) * (shares["rating"].to_numpy() - 0.4),
        -positions(shares["model"], models),
    )
    observed, predicted = (base + 0.85 * shares[name].to_numpy() / tallest for name in ("observed", "predicted"))
    corners = np.array([[x - 0.42, base], [x - 0.42, observed], [x + 0.42, observed], [x + 0.42, base]]).transpose(
        2, 0, 1
    )
    for rows, colour, label in ((~correct, ORANGE, "errors"), (correct, GREEN, "correct trials")):
        axes.add_collection(PolyCollection(list(corners[rows]), facecolor=colour, alpha=0.5, label=label))
    axes.plot(x, predicted, "o", color="black", markersize=2.5 if len(levels) > 2 else 4, label="predicted")
    axes.set_yticks(0.4 - np.arange(len(models)), [short_name(model) for model in models])
    ticks = [
        (n * (2 * k + 2) + side * (rating - 0.4), str(rating))
        for n in range(len(levels))
        for side in (-1, 1)
        for rating in range(1, k + 1)
    ]
    axes.set_xticks(*zip(*(tick for tick in ticks if len(ticks) <= 60 or tick[1] == str(k)), strict=True), fontsize=8)
    for n, level in enumerate(levels if len(levels) > 1 else ()):
        axes.text(n * (2 * k + 2), 1.0, level[:20], ha="center", va="bottom", fontsize=9, parse_math=False)
    axes.set(xlabel="Rating", xlim=(-k - 0.5, centre.max() + k + 0.5), ylim=(0.95 - len(models), 0.95))
    axes.spines["left"].set_visible(False)
    axes.tick_params("y", length=0)
    figure.legend(loc="lower right", ncols=3, frameon=False, fontsize=8, borderaxespad=0)
    return figure


def _level_rank(level: str) -> tuple[float, str]:
    if level in _LEVEL_ORDER:
        return _LEVEL_ORDER.index(level), level
    return np.nan_to_num(pd.to_numeric(level, errors="coerce")), level
