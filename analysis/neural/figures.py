"""The counterparts of the paper's figures. Lines and bars are means over participants, with their standard errors."""

from collections.abc import Callable, Iterator, Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..report.figures.frame import BLUE, GREEN, ORANGE, PURPLE, WIDTH, panel
from .contrasts import pooled
from .decoding import smoothed
from .participant import MAP_BIN, SIGNIFICANT

Tables = Mapping[str, pd.DataFrame]
COLOURS = {"stimulus": "0.35", "decision": BLUE, "confidence": ORANGE, "accuracy": GREEN}
COLOURS |= {"balance": GREEN, "congruent": PURPLE, "low": "0.65", "high": ORANGE}
_LOBE_COLOURS = (BLUE, ORANGE, GREEN, PURPLE, "0.4", "#E69F00", "#56B4E9", "#CC79A7")
SHOWN_EFFECTS = ["chosen", "unchosen", "sum", "excess"]  # those that are on one scale
TIME = "Time from onset (s)"
MAX_LEVELS = 8  # of contrast, in the figure of behaviour
MAX_MAPS = 6  # in a row


def _panels(columns: int, height: float, rows: int = 1, **options: object) -> tuple[Figure, np.ndarray]:
    """A figure of this height in inches, and its axes [row, column]. `options` go to matplotlib's `subplots`."""
    figure = Figure((WIDTH, height), layout="constrained")
    foot = 0.12 / height  # is kept free for the mark of simulated data
    figure.get_layout_engine().set(rect=(0, foot, 1, 1 - foot))  # pyright: ignore
    panels = figure.subplots(rows, columns, squeeze=False, **options)  # pyright: ignore
    for axes in panels.flat:
        axes.spines[["top", "right"]].set_visible(False)
    return figure, panels


def _draw_course(
    axes: Axes, rows: pd.DataFrame, column: str, label: str, colour: str, style: str = "-", smooth: bool = False
) -> None:
    """A column's mean over participants at each time, in a band of one standard error."""
    by_time = rows.groupby("time")[column].agg(["mean", "sem"])
    times = by_time.index.to_numpy()
    mean = by_time["mean"].to_numpy()
    error = by_time["sem"].to_numpy()
    if smooth:
        mean = smoothed(mean, times)
    plain_label = label.capitalize().replace("$", r"\$")  # a lobe's name is the user's, and is no formula
    axes.plot(times, mean, style, color=colour, label=plain_label)
    axes.fill_between(times, mean - error, mean + error, color=colour, alpha=0.18, linewidth=0)
    axes.set(xlabel=TIME, xlim=(times[0], times[-1]))


def _draw_guides(axes: Axes, chance: float = 0.5) -> None:
    """Lines at chance and at the onset of the stimulus."""
    axes.axhline(chance, color="0.6", linewidth=0.7, zorder=0)
    axes.axvline(0, color="0.6", linewidth=0.7, zorder=0)


def _draw_bars(axes: Axes, values: pd.Series, groups: list[str], kinds: list[str], base: float = 0) -> None:
    """Groups of bars that rise from `base`, with a dot for each participant.

    `values` are indexed by group, kind and participant. Each kind has its colour, and its place within a group.
    """
    width = 0.8 / len(kinds)
    present = {(group, kind) for group, kind, _ in values.index}
    for kind_number, kind in enumerate(kinds):
        offset = (kind_number - (len(kinds) - 1) / 2) * width
        label = kind.capitalize()
        for group_number, group in enumerate(groups):
            if (group, kind) not in present:
                continue
            people = values.loc[group].loc[kind]
            x = group_number + offset
            axes.bar(
                x, people.mean() - base, 0.9 * width, base, color=COLOURS.get(kind, "0.65"), label=label, alpha=0.8
            )
            axes.errorbar(x, people.mean(), people.sem() if len(people) > 1 else None, color="black")
            axes.plot(np.full(len(people), x + width / 4), people, ".", color="black", markersize=3)
            label = None  # the legend names each kind once
    axes.set_xticks(range(len(groups)), [group.capitalize() for group in groups], parse_math=False)
    axes.axhline(base, color="0.6", linewidth=0.7)


def _low_first(levels: pd.Series) -> list[str]:
    return sorted(levels.unique(), key=lambda level: (level != "low", level))[:MAX_LEVELS]


def _behaviour(tables: Tables) -> Figure:
    """The paper's Figure 1: accuracy and RT by contrast and confidence, and response bias."""
    figure, [[accuracy, rt, bias]] = _panels(3, 3.1, width_ratios=(2, 2, 0.9))
    cells = tables["behaviour"]
    contrasts = _low_first(cells["contrast"])
    confidences = _low_first(cells["confidence"])
    for axes, column, title in ((accuracy, "accuracy", "Proportion correct"), (rt, "rt", "RT (s)")):
        _draw_bars(axes, pooled(cells, column, "contrast", "confidence"), contrasts, confidences)
        axes.set(xlabel="Contrast", ylabel=title, visible=bool(cells[column].notna().any()))
    figure.legend(*accuracy.get_legend_handles_labels(), title="Confidence", loc="outside right upper", frameon=False)

    first_choices = pooled(cells.assign(group="", kind=""), "first_choices", "group", "kind")
    _draw_bars(bias, first_choices, [""], [""], base=0.5)
    bias.set(ylabel="Choices of the first category", ylim=(0, 1), xticks=[])
    return figure


def _draw_decoding(axes: Axes, decoding: pd.DataFrame) -> None:
    """Each target's AUC over time. The marks below are the darker, the more participants are above chance."""
    lowest_auc = decoding.groupby(["target", "time"])["auc_smoothed"].mean().min()
    for line, (target, rows) in enumerate(decoding.groupby("target", sort=False)):
        colour = COLOURS[str(target)]
        _draw_course(axes, rows, "auc_smoothed", str(target), colour)
        share = (rows["p_corrected"] <= SIGNIFICANT).groupby(rows["time"]).mean()
        share = share[share > 0]
        if len(share):
            height = np.full(len(share), min(lowest_auc, 0.48) - 0.025 - 0.012 * line)
            axes.scatter(share.index, height, s=14, c=colour, marker="s", alpha=share.to_numpy(), linewidths=0)  # pyright: ignore
    _draw_guides(axes)
    axes.set_ylabel("AUC")


def _decoding(tables: Tables) -> Figure:
    """The paper's Figure 2, beside the mean signal."""
    figure, [[course, signal]] = _panels(2, 3.4, width_ratios=(2.4, 1))
    _draw_decoding(course, tables["decoding"])
    course.legend(frameon=False)
    _draw_course(signal, tables["signal"], "mean", "", "0.35")
    _draw_guides(signal, 0)
    signal.set_ylabel("Mean feature (baseline SDs)")
    return figure


def _shown_targets(table: pd.DataFrame) -> list[str]:
    """Decision and confidence, as in the paper, or the stimulus if neither was decoded."""
    return [target for target in ("decision", "confidence") if target in set(table["target"])] or ["stimulus"]


def _lobes(tables: Tables) -> Figure:
    """Each lobe's contribution index over time."""
    lobes = tables["lobes"]
    targets = _shown_targets(lobes)
    figure, [panels] = _panels(len(targets), 3.0, sharey=True)
    for axes, target in zip(panels, targets, strict=True):
        by_lobe = lobes[lobes["target"] == target].groupby("lobe")
        for (lobe, rows), colour in zip(by_lobe, _LOBE_COLOURS, strict=False):
            _draw_course(axes, rows, "index", str(lobe), colour, smooth=True)
        _draw_guides(axes, 0)
        axes.set_title(target.capitalize())
    panels[0].set_ylabel("Contribution index")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right upper", frameon=False)
    return figure


def _maps(tables: Tables) -> Figure | None:
    """Each electrode's contribution index at its place, for each target and stretch of time."""
    placed = tables["contributions"].dropna(subset=["x", "y"])
    if placed.empty:
        return None
    # Seen from the side, unless the electrodes lie flatter that way.
    from_side = placed["z"].notna().all() and placed["z"].std() > 0.75 * placed["x"].std()
    across = "y" if from_side else "x"
    up = "z" if from_side else "y"
    targets = _shown_targets(placed)
    times = placed["time"].unique()[:MAX_MAPS]
    figure, panels = _panels(len(times), 0.9 + 0.95 * len(targets), len(targets), sharex=True, sharey=True)
    style = {"cmap": "RdBu_r", "vmin": -1.5, "vmax": 1.5, "edgecolors": "0.5", "linewidths": 0.2}
    for (row, column), axes in np.ndenumerate(panels):
        target = targets[row]
        start = times[column]
        electrodes = placed[(placed["target"] == target) & (placed["time"] == start)].sort_values("index")
        axes.scatter(electrodes[across], electrodes[up], 16, electrodes["index"], **style)
        axes.set(aspect="equal", xlabel=f"{across} (mm)", ylabel=f"{target.capitalize()}\n{up} (mm)")
        if row == 0:
            axes.set_title(f"{start:g}-{start + MAP_BIN:.2g} s")
        axes.label_outer()
    figure.colorbar(panels[0, 0].collections[0], ax=panels, label="Contribution index", shrink=0.8)
    return figure


def _draw_rules(axes: Axes, courses: pd.DataFrame, behaviour: str) -> None:
    """Each rule's choice probability for one behaviour, over time."""
    for rule, rows in courses[courses["behaviour"] == behaviour].groupby("rule"):
        _draw_course(axes, rows, "cp", str(rule), COLOURS[str(rule)], smooth=True)
    _draw_guides(axes)
    axes.set(title=behaviour.capitalize(), ylabel="Choice probability")


def _choice_probability(tables: Tables) -> Figure:
    """The paper's Figure 3."""
    behaviours = list(tables["choice_probability"]["behaviour"].unique())
    figure, [[*courses, bars]] = _panels(len(behaviours) + 1, 3.1)
    courses[-1].sharey(courses[0])
    for axes, behaviour in zip(courses, behaviours, strict=True):
        _draw_rules(axes, tables["choice_probability_time"], behaviour)
    means = tables["choice_probability"].set_index(["behaviour", "rule", "participant"])["cp"].sort_index()
    _draw_bars(bars, means, behaviours, ["balance", "congruent"], base=0.5)
    bars.set_title("Mean after onset")
    figure.legend(*courses[0].get_legend_handles_labels(), loc="outside upper center", ncols=2, frameon=False)
    return figure


def _rules(tables: Tables) -> Figure:
    """The effects on which the verdict rests, beside the paper's two Bayesian observers."""
    figure, [[effects, observers]] = _panels(2, 3.1, width_ratios=(1.4, 1))
    values = tables["rules"].assign(kind="").set_index(["evidence", "kind", "participant"])["effect"].sort_index()
    _draw_bars(effects, values, SHOWN_EFFECTS, [""])
    effects.set(ylabel="High minus low confidence (SDs)", title="Evidence")
    for observer, rule in (("ideal", "balance"), ("heuristic", "congruent")):
        _draw_course(observers, tables["observers"], observer, observer, COLOURS[rule], smooth=True)
    _draw_guides(observers)
    observers.set(ylabel="Choice probability for confidence", title="Bayesian observers")
    observers.legend(frameon=False)
    return figure


def _forward(tables: Tables) -> Figure:
    """The paper's Figure 4: the decoding noise, and the ceilings that it sets."""
    figure, [[noise, *panels]] = _panels(3, 3.0)
    # A decoder at chance has endless noise. Leaving it out would pull the median down.
    alpha = tables["forward"].fillna({"alpha": np.inf}).groupby("time")["alpha"].median()
    noise.semilogy(alpha.index, alpha.where(np.isfinite(alpha)), color="0.35")
    noise.set(xlabel=TIME, ylabel="Median SD", title="Decoding noise", xlim=alpha.index[[0, -1]], ylim=(0.1, 100))
    panels[1].sharey(panels[0])
    for axes, name in zip(panels, ("accuracy", "confidence"), strict=True):
        _draw_course(axes, tables["forward"], name, "observed", COLOURS[name])
        _draw_course(axes, tables["forward"], f"{name}_ceiling", "ceiling", "black", "--")
        _draw_guides(axes)
        axes.set(title=name.capitalize(), ylabel="AUC")
        axes.legend(frameon=False, fontsize=8)
    return figure


def _generalisation(tables: Tables) -> Figure:
    """The AUC of the Decision decoder of each time, at each other time."""
    figure, [panels] = _panels(2, 3.4)
    for axes, target in zip(panels, ("decision", "confidence"), strict=True):
        auc = tables["generalisation"].pivot_table(target, "train_time", "test_time")
        reach = max(abs(auc.to_numpy() - 0.5).max(), 0.05)  # of the colours, on each side of chance
        mesh = axes.pcolormesh(
            auc.columns, auc.index, auc, cmap="RdBu_r", vmin=0.5 - reach, vmax=0.5 + reach, rasterized=True
        )
        axes.set(xlabel="Tested at (s)", ylabel="Trained on Decision at (s)", title=target.capitalize(), aspect="equal")
        figure.colorbar(mesh, label="AUC", shrink=0.85)
    return figure


def live_figure(tables: Tables) -> Figure:
    """Draw the live page's curves from one participant's `core_tables`: the AUCs, then the choice probabilities."""
    behaviours = []
    if "choice_probability_time" in tables:
        behaviours = list(tables["choice_probability_time"]["behaviour"].unique())
    figure = Figure((1.5 * WIDTH, 3.2))
    panels = [panel(figure, (0.05 + place / 3, 0.16, 0.27, 0.75)) for place in range(1 + len(behaviours))]
    _draw_decoding(panels[0], tables["decoding"])
    panels[0].set_title("Decoding")
    for axes, behaviour in zip(panels[1:], behaviours, strict=True):
        _draw_rules(axes, tables["choice_probability_time"], behaviour)
    for axes in panels:
        axes.legend(loc="upper right", frameon=False)
    return figure


# Each figure, and the table without which there is none.
FIGURES: dict[str, tuple[str, Callable[[Tables], Figure | None]]] = {
    "behaviour": ("behaviour", _behaviour),
    "decoding": ("decoding", _decoding),
    "electrodes": ("contributions", _maps),
    "lobes": ("lobes", _lobes),
    "choice_probability": ("choice_probability", _choice_probability),
    "rules": ("rules", _rules),
    "forward": ("forward", _forward),
    "generalisation": ("generalisation", _generalisation),
}


def draw_figures(tables: Tables) -> Iterator[tuple[str, Figure]]:
    """Yield the name and the figure of each of `FIGURES` that a result's tables allow."""
    for name, (needed, draw) in FIGURES.items():
        figure = draw(tables) if needed in tables else None
        if figure:
            yield name, figure
