"""Sensitivity and metacognition."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from ...stats.groups import MIN_GROUP
from .frame import BLUE, ORANGE, WIDTH, NotebookFigure, add_legend, figure_of, frame, panel

MAX_DRAWN = 100  # people; more would hide each other
MAX_UPRIGHT_LABELS = 5
_ROC_LABELS = {
    1: {"title": "Type 1", "xlabel": "False alarm rate", "ylabel": "Hit rate"},
    2: {
        "title": "Type 2",
        "xlabel": "Share of errors rated this high",
        "ylabel": "Share of correct trials rated this high",
    },
}
_REFERENCE_LINE: dict[str, Any] = {"linestyle": ":", "color": "black", "linewidth": 0.8}


def roc_figure(rocs: pd.DataFrame, ax: Axes | None = None) -> Figure:
    """Draw each person's ROC in grey, under their mean, with a panel for each type of ROC.

    Args:
        rocs: Rows of a result's table of that name.
        ax: Axes to draw in. They get the mean curves of both types, and no person's.
    """
    curves_by_type = {int(str(roc_type)): _curves(rows) for roc_type, rows in rocs.groupby("type")}
    if ax is not None:
        for roc_type, curves in curves_by_type.items():
            _draw_mean_roc(ax, curves, BLUE if roc_type == 1 else ORANGE, _ROC_LABELS[roc_type]["title"])
        ax.set(xlabel="False alarm rate", ylabel="Hit rate")
        ax.legend(frameon=False, loc="lower right")
        return figure_of(ax)

    figure = NotebookFigure((WIDTH, 3.9))
    spacing = 0.48  # from one panel to the next, as a share of the figure's width
    first_left = 0.565 - spacing * len(curves_by_type) / 2  # which centres them
    for position, (roc_type, curves) in enumerate(curves_by_type.items()):
        axes = panel(figure, (first_left + spacing * position, 0.14, 0.36, 0.775))
        axes.add_collection(LineCollection(list(curves[:MAX_DRAWN]), color="0.75", linewidth=0.6))
        _draw_mean_roc(axes, curves, BLUE, None)
        axes.set(**_ROC_LABELS[roc_type])
    return figure


def _curves(rows: pd.DataFrame) -> np.ndarray:
    """The ROCs of one type, as [person, point, false alarm rate or hit rate]."""
    n_points = rows["point"].max() + 1
    return rows[["false_alarm_rate", "hit_rate"]].to_numpy().reshape(-1, n_points, 2)


def _draw_mean_roc(axes: Axes, curves: np.ndarray, colour: str, label: str | None) -> None:
    false_alarm_rates, hit_rates = curves.mean(axis=0).T
    axes.plot([0, 1], [0, 1], **_REFERENCE_LINE)
    axes.plot(false_alarm_rates, hit_rates, "o-", color=colour, markersize=4, clip_on=False, label=label)
    axes.set(xlim=(0, 1), ylim=(0, 1))


def meta_d_figure(participants: pd.DataFrame, ax: Axes | None = None) -> Figure:
    """Draw each person's meta-d' against their d', from rows of a result's `participants`, in `ax` if it is given."""
    figure, axes = frame(3.6, left=0.09, bottom=0.15, top=0.97, ax=ax)
    few = len(participants) <= MAX_DRAWN
    d_prime = participants["d_prime"]
    y_label = "Meta-d\N{PRIME}"
    if few:
        axes.vlines(d_prime, participants["meta_d_low"], participants["meta_d_high"], BLUE, linewidth=0.8, alpha=0.5)
        y_label += ", with 95% interval"
    axes.plot(d_prime, participants["meta_d"], "o", color=BLUE, markersize=4 if few else 1.5, rasterized=not few)
    axes.axline((0, 0), slope=1, label="meta-d\N{PRIME} = d\N{PRIME}", **_REFERENCE_LINE)
    axes.set(xlabel="d\N{PRIME}", ylabel=y_label)
    axes.legend(frameon=False, loc="upper left")
    return figure


def ratio_figure(levels: Mapping[str, tuple[pd.DataFrame, pd.DataFrame]], ax: Axes | None = None) -> Figure:
    """Draw each person's M-ratio beside the group's, at each level of `by`.

    Args:
        levels: By its title, each level's `participants` and `group` tables.
        ax: Axes to draw in, in place of a new figure.
    """
    crowded = len(levels) > MAX_UPRIGHT_LABELS
    figure, axes = frame(3.6, left=0.09, bottom=0.27 if crowded else 0.2, top=0.97, ax=ax)
    # Only the first of each kind of mark is labelled, so that the legend has it once.
    people_label = "participants with a fit of their own"
    group_label = "the whole group, with 95% interval"
    for x, (participants, group) in enumerate(levels.values()):
        ratios = participants.loc[participants["in_group"], "m_ratio"].dropna()
        side_by_side = x + np.linspace(-0.25, 0.05, len(ratios))
        many = len(ratios) > MAX_DRAWN
        axes.plot(side_by_side, ratios, "o", color="0.6", markersize=3, label=people_label, rasterized=many)
        people_label = None
        estimates = group[(group["measure"] == "m_ratio") & (group["n"] >= MIN_GROUP)]
        for ratio, low, high in estimates[["estimate", "ci_low", "ci_high"]].to_numpy():
            axes.errorbar(x + 0.18, ratio, [[ratio - low], [high - ratio]], fmt="o", color=ORANGE, label=group_label)
            group_label = None
    axes.axhline(1, **_REFERENCE_LINE)

    style: dict[str, Any] = {"rotation": 30, "ha": "right", "fontsize": 8} if crowded else {"fontsize": 9}
    axes.set_xticks(range(len(levels)), [_tick_label(title) for title in levels], parse_math=False, **style)
    axes.set(ylabel="M-ratio", xlim=(-0.5, len(levels) - 0.5))
    add_legend(axes, n_columns=2, own_figure=ax is None)
    return figure


def _tick_label(title: str) -> str:
    """A line for each of a level's first three factors. A long line keeps its end, which tells the levels apart."""
    factors = title.split(", ")[:3]
    return "\n".join(factor[-24:] for factor in factors)
