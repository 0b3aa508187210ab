"""How often each rating was given, beside what the models predict.

Along the x axis each condition has a block. Errors lie left of its middle and correct trials right of it, and the
rating grows outward on both sides.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure

from ....core.labels import positions
from ...verdicts.models import short_name
from .frame import GREEN, ORANGE, add_legend, frame

_INSET = 0.4  # rating 1 lies 1 - _INSET from its block's middle
_HALF_BAR = 0.42
_MAX_TICKS = 60


def rating_figure(shares: pd.DataFrame, ax: Axes | None = None) -> Figure:
    """Draw a row for each model and a block for each difficulty: observed shares as bars, and predicted ones as dots.

    Args:
        shares: One family's rows of a result's `predictions`, with the models in the order in which to draw them.
        ax: Axes to draw in, in place of a new figure.
    """
    was_shown = shares.groupby("difficulty")["observed"].transform("sum") > 0
    shares = shares[was_shown]
    models = list(shares["model"].unique())
    levels = list(shares["difficulty"].unique())
    n_ratings = shares["rating"].max()
    height = 1.0 + 0.72 * len(models)
    figure, axes = frame(height, left=0.14, bottom=0.62 / height, top=1 - 0.38 / height, ax=ax)

    x = _x_of(positions(shares["difficulty"], levels), shares["correct"], shares["rating"], n_ratings)
    baseline = -positions(shares["model"], models)
    # Each level has a scale of its own, as an easy one puts most of its trials in one bar.
    taller = shares[["observed", "predicted"]].max(axis=1)
    tallest = taller.groupby(shares["difficulty"]).transform("max").to_numpy()
    observed = baseline + 0.85 * shares["observed"].to_numpy() / tallest
    predicted = baseline + 0.85 * shares["predicted"].to_numpy() / tallest
    _draw_bars(axes, x, baseline, observed, shares["correct"].to_numpy(bool))
    axes.plot(x, predicted, "o", color="black", markersize=2.5 if len(levels) > 2 else 4, label="predicted")

    _label_blocks(axes, levels, n_ratings)
    axes.set_yticks(0.4 - np.arange(len(models)), [short_name(model) for model in models])
    axes.set_ylim(0.95 - len(models), 0.95)
    axes.spines["left"].set_visible(False)
    axes.tick_params("y", length=0)
    add_legend(axes, n_columns=3, own_figure=ax is None)
    return figure


def fit_figure(counts: pd.DataFrame, aic_above_best: Mapping[str, float], ax: Axes | None = None) -> Figure:
    """Draw the number of trials with each rating as bars, and what each model expects as a line.

    Args:
        counts: A row for each `condition`, value of `correct` and `rating`, in that order, with the `observed` number
            of trials and a column for each model.
        aic_above_best: For each model, with the best first.
        ax: Axes to draw in, in place of a new figure.
    """
    figure, axes = frame(4.2, left=0.08, bottom=0.13, top=0.86, ax=ax)
    conditions = list(counts["condition"].unique())
    n_ratings = counts["rating"].max()
    x = _x_of(positions(counts["condition"], conditions), counts["correct"], counts["rating"], n_ratings)
    _draw_bars(axes, x, np.zeros(len(x)), counts["observed"].to_numpy(float), counts["correct"].to_numpy(bool))

    # A NaN after each run of ratings breaks the line between errors and correct trials, and between conditions.
    breaks = np.arange(n_ratings, len(x), n_ratings)
    colours = colormaps["tab10"]
    for rank, (model, delta_aic) in enumerate(aic_above_best.items()):
        is_best = rank == 0
        axes.plot(
            np.insert(x, breaks, np.nan),
            np.insert(counts[model].to_numpy(float), breaks, np.nan),
            "o-",
            color="black" if is_best else colours((rank - 1) % colours.N),
            linewidth=1.4 if is_best else 0.7,
            markersize=3.5 if is_best else 2,
            zorder=3 if is_best else 2,
            label=f"{short_name(model)} (best AIC)" if is_best else f"{short_name(model)} (+{delta_aic:.1f})",
        )
    _label_blocks(axes, conditions, n_ratings)
    axes.autoscale_view(scalex=False)
    axes.set_ylim(bottom=0)
    axes.set_ylabel("Trials")
    if ax is None:
        axes.set_position((0.08, 0.13, 0.7, 0.73))  # leaves room for the legend
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=8)
    else:
        axes.legend(loc="upper left", frameon=False, fontsize=7, ncols=1 + len(aic_above_best) // 5)
    return figure


def _block_width(n_ratings: int) -> int:
    """Room for the errors' bars, the correct trials' bars, and a gap."""
    return 2 * n_ratings + 2


def _x_of(block: np.ndarray, correct: pd.Series, rating: pd.Series, n_ratings: int) -> np.ndarray:
    """Where each row's bar stands, from the number of its block (from 0), its outcome and its rating (from 1)."""
    side = np.where(correct.to_numpy(bool), 1, -1)
    return block * _block_width(n_ratings) + side * (rating.to_numpy() - _INSET)


def _draw_bars(axes: Axes, x: np.ndarray, bottom: np.ndarray, top: np.ndarray, correct: np.ndarray) -> None:
    """Each argument has a value for each bar. Collections are drawn much faster than `Axes.bar`'s many patches."""
    left = x - _HALF_BAR
    right = x + _HALF_BAR
    corners = np.array([[left, bottom], [left, top], [right, top], [right, bottom]])  # [corner, x or y, bar]
    bars = corners.transpose(2, 0, 1)
    axes.add_collection(PolyCollection(list(bars[~correct]), facecolor=ORANGE, alpha=0.5, label="errors"))
    axes.add_collection(PolyCollection(list(bars[correct]), facecolor=GREEN, alpha=0.5, label="correct trials"))


def _label_blocks(axes: Axes, names: Sequence[str], n_ratings: int) -> None:
    """Number the ratings under each block, and name the blocks above the axes if there are several."""
    middles = [block * _block_width(n_ratings) for block in range(len(names))]
    has_room = 2 * n_ratings * len(names) <= _MAX_TICKS
    numbered = range(1, n_ratings + 1) if has_room else [n_ratings]
    places = []
    labels = []
    for middle in middles:
        for side in (-1, 1):
            places += [middle + side * (rating - _INSET) for rating in numbered]
            labels += [str(rating) for rating in numbered]
    axes.set_xticks(places, labels, fontsize=8)
    axes.set(xlabel="Rating", xlim=(-n_ratings - 0.5, middles[-1] + n_ratings + 0.5))
    if len(names) > 1:
        above = axes.get_xaxis_transform()
        for middle, name in zip(middles, names, strict=True):
            axes.text(middle, 1.01, name[:20], transform=above, ha="center", va="bottom", fontsize=9, parse_math=False)
