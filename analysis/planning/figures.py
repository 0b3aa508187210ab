"""A plan's figures."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.figure import Figure

from ..report.figures.frame import WIDTH, panel

FIGURES = ("power", "confusion")
_ACROSS = 4


def draw_figures(tables: Mapping[str, pd.DataFrame], wanted: float) -> Iterator[tuple[str, Figure]]:
    yield "power", _power(tables["power"], wanted)
    if len(tables["confusion"]):
        yield "confusion", _confusion(tables["confusion"])


def _power(table: pd.DataFrame, wanted: float) -> Figure:
    questions, counts, sizes = (table[name].unique() for name in ("question", "n_trials", "n_participants"))
    across = 3 if len(questions) in (3, 5, 6, 9) else min(len(questions), _ACROSS)
    n_rows = -(-len(questions) // across)
    figure, pitch = Figure((WIDTH, height := 0.6 + 2 * n_rows)), 0.92 / across
    for n, question in enumerate(questions):
        row, column = divmod(n, across)
        axes = panel(
            figure, (0.08 + column * pitch, (height - 0.1 - 2 * (row + 1) + 0.15) / height, 0.85 * pitch, 1.25 / height)
        )
        for count, colour in zip(counts, colormaps["viridis"](np.linspace(0.85, 0, len(counts))), strict=True):
            own = table[(table["question"] == question) & (table["n_trials"] == count)]
            axes.plot(own["n_participants"], own["power"], "o-", color=colour, markersize=3, label=f"{count:,} trials")
        axes.axhline(wanted, color="0.6", linewidth=0.7, linestyle="--")
        axes.set(xscale="log", ylim=(-0.05, 1.05), title=question, ylabel="Power" * (column == 0))
        axes.set_xticks(sizes[:: 1 + len(sizes) // 6], map(str, sizes[:: 1 + len(sizes) // 6]))
        axes.set_xlabel("Participants" * (n + across >= len(questions)))
        axes.minorticks_off()
        axes.tick_params(labelleft=column == 0)
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="upper center", ncols=6, frameon=False, fontsize=9)
    return figure


def _confusion(table: pd.DataFrame) -> Figure:
    """For one person, and for the middle sample size."""
    counts, sizes, models = (table[name].unique() for name in ("n_trials", "n_participants", "best_model"))
    counts, sizes = counts[-_ACROSS:], (sizes[0], sizes[len(sizes) // 2])
    figure = Figure((WIDTH, 5.5))
    for (row, column), _ in np.ndenumerate(np.empty((2, len(counts)))):
        axes = figure.add_axes((0.15 + 0.213 * column, 0.62 - 0.385 * row, 0.198, 0.198 * WIDTH / 5.5))
        own = table[(table["n_participants"] == sizes[row]) & (table["n_trials"] == counts[column])]
        shares = (
            own.pivot(index="true_model", columns="best_model", values="share")
            .reindex(models, columns=models)
            .to_numpy()
        )
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
        for (y, x), share in np.ndenumerate(shares):
            if share >= 0.05:
                colour, size = "white" if share > 0.55 else "black", min(8, 52 / len(models))
                axes.text(x, y, f"{100 * share:.0f}", ha="center", va="center", color=colour, fontsize=size)
        axes.set_title(f"{counts[column]:,} trials, n = {sizes[row]}", fontsize=9)
        axes.set_xticks(range(len(models)) if row else [], models if row else [], rotation=90, fontsize=8)
        axes.set_yticks([] if column else range(len(models)), [] if column else models, fontsize=8)
        axes.set(xlabel="Best fit" * row, ylabel="True" * (column == 0))
    return figure
