"""Sensitivity and metacognition."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from ...stats.groups import MIN_GROUP
from .frame import BLUE, ORANGE, WIDTH, frame, panel

MAX_DRAWN = 100  # people; more would hide each other
_RATES = {
    1: ("Type 1", "False alarm rate", "Hit rate"),
    2: ("Type 2", "Share of errors rated this high", "Share of correct trials rated this high"),
}


def roc_figure(rocs: pd.DataFrame) -> Figure:
    """Each person's curves in grey, under their mean."""
    figure, kinds = Figure((WIDTH, 3.9)), rocs.groupby("type")
    for n, (kind, rows) in enumerate(kinds):
        axes = panel(figure, (0.565 + 0.48 * n - 0.24 * len(kinds), 0.14, 0.36, 0.775))
        points = rows[["false_alarm_rate", "hit_rate"]].to_numpy().reshape(-1, rows["point"].max() + 1, 2)
        axes.add_collection(LineCollection(list(points[:MAX_DRAWN]), color="0.75", linewidth=0.6))
        axes.plot([0, 1], [0, 1], ":", color="black", linewidth=0.8)
        axes.plot(*points.mean(axis=0).T, "o-", color=BLUE, markersize=4, clip_on=False)
        title, x, y = _RATES[int(str(kind))]
        axes.set(title=title, xlabel=x, ylabel=y, xlim=(0, 1), ylim=(0, 1))
    return figure


def meta_d_figure(participants: pd.DataFrame) -> Figure:
    figure, axes = frame(3.6, left=0.09, bottom=0.15, top=0.97)
    few = len(participants) <= MAX_DRAWN
    d, meta, low, high = participants[["d_prime", "meta_d", "meta_d_low", "meta_d_high"]].to_numpy().T
    if few:
        axes.vlines(d, low, high, BLUE, linewidth=0.8, alpha=0.5)
    axes.plot(d, meta, "o", color=BLUE, markersize=4 if few else 1.5, rasterized=not few)
    axes.axline((0, 0), slope=1, linestyle=":", color="black", linewidth=0.8, label="meta-d\N{PRIME} = d\N{PRIME}")
    axes.set(xlabel="d\N{PRIME}", ylabel="Meta-d\N{PRIME}" + ", with 95% interval" * few)
    axes.legend(frameon=False, loc="upper left")
    return figure


def ratio_figure(levels: Mapping[str, tuple[pd.DataFrame, pd.DataFrame]]) -> Figure:
    """For each level's participants and group tables: each person's M-ratio, and the group's."""
    crowded = len(levels) > 5
    figure, axes = frame(3.6, left=0.09, bottom=0.27 if crowded else 0.2, top=0.97)
    for x, (participants, group) in enumerate(levels.values()):
        ratios = participants.loc[participants["in_group"], "m_ratio"].dropna()
        spread = x + np.linspace(-0.25, 0.05, len(ratios))
        axes.plot(
            spread,
            ratios,
            "o",
            color="0.6",
            markersize=3,
            label="participants with a fit of their own" if x == 0 else None,
            rasterized=len(ratios) > MAX_DRAWN,
        )
        rows = group[(group["measure"] == "m_ratio") & (group["n"] >= MIN_GROUP)]
        for ratio, low, high in rows[["estimate", "ci_low", "ci_high"]].to_numpy():
            label = None if axes.containers else "the whole group, with 95% interval"
            axes.errorbar(x + 0.18, ratio, [[ratio - low], [high - ratio]], fmt="o", color=ORANGE, label=label)
    axes.axhline(1, linestyle=":", color="black", linewidth=0.8)
    slant: dict[str, Any] = {"rotation": 30, "ha": "right", "fontsize": 8} if crowded else {"fontsize": 9}
    names = ["\n".join(part[-24:] for part in title.split(", ")[:3]) for title in levels]
    axes.set_xticks(range(len(levels)), names, parse_math=False, **slant)
    axes.set(ylabel="M-ratio", xlim=(-0.5, len(levels) - 0.5))
    figure.legend(loc="lower right", ncols=2, frameon=False, fontsize=8, borderaxespad=0)
    return figure
