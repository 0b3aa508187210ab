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


def _panels(columns: int, height: float, rows: int = 1, **options: object) -> tuple[Figure, np.ndarray]:
    figure = Figure((WIDTH, height), layout="constrained")
    figure.get_layout_engine().set(rect=(0, 0.12 / height, 1, 1 - 0.12 / height))  # pyright: ignore
    panels = figure.subplots(rows, columns, squeeze=False, **options)  # pyright: ignore
    for axes in panels.flat:
        axes.spines[["top", "right"]].set_visible(False)
    return figure, panels


def _course(
    axes: Axes, rows: pd.DataFrame, value: str, label: str, colour: str, style: str = "-", smooth: bool = False
) -> None:
    by_time = rows.groupby("time")[value].agg(["mean", "sem"])
    times, (mean, error) = by_time.index.to_numpy(), by_time.to_numpy().T
    mean = smoothed(mean, times) if smooth else mean
    axes.plot(times, mean, style, color=colour, label=label.capitalize().replace("$", r"\$"))
    axes.fill_between(times, mean - error, mean + error, color=colour, alpha=0.18, linewidth=0)
    axes.set(xlabel=TIME, xlim=(times[0], times[-1]))


def _guides(axes: Axes, chance: float = 0.5) -> None:
    axes.axhline(chance, color="0.6", linewidth=0.7, zorder=0)
    axes.axvline(0, color="0.6", linewidth=0.7, zorder=0)


def _bars(axes: Axes, values: pd.Series, groups: list[str], kinds: list[str], base: float = 0) -> None:
    """Of values by group, kind and participant, with a dot for each participant."""
    width = 0.8 / len(kinds)
    for k, kind in enumerate(kinds):
        for g, group in enumerate(groups):
            if (group, kind) in {key[:2] for key in values.index}:
                own, x = values.loc[group].loc[kind], g + (k - (len(kinds) - 1) / 2) * width
                label = None if kind.capitalize() in axes.get_legend_handles_labels()[1] else kind.capitalize()
                axes.bar(
                    x, own.mean() - base, 0.9 * width, base, color=COLOURS.get(kind, "0.65"), label=label, alpha=0.8
                )
                axes.errorbar(x, own.mean(), own.sem() if len(own) > 1 else None, color="black")
                axes.plot(np.full(len(own), x + width / 4), own, ".", color="black", markersize=3)
    axes.set_xticks(range(len(groups)), [group.capitalize() for group in groups], parse_math=False)
    axes.axhline(base, color="0.6", linewidth=0.7)


def _behaviour(tables: Tables) -> Figure:
    figure, [[accuracy, rt, bias]] = _panels(3, 3.1, width_ratios=(2, 2, 0.9))
    cells = tables["behaviour"]
    levels, ratings = (
        sorted(cells[name].unique(), key=lambda x: (x != "low", x))[:8] for name in ("contrast", "confidence")
    )
    for axes, value, title in ((accuracy, "accuracy", "Proportion correct"), (rt, "rt", "RT (s)")):
        _bars(axes, pooled(cells, value, "contrast", "confidence"), levels, ratings)
        axes.set(xlabel="Contrast", ylabel=title, visible=bool(cells[value].notna().any()))
    figure.legend(*accuracy.get_legend_handles_labels(), title="Confidence", loc="outside right upper", frameon=False)
    _bars(bias, pooled(cells.assign(a="", b=""), "first_choices", "a", "b"), [""], [""], 0.5)
    bias.set(ylabel="Choices of the first category", ylim=(0, 1), xticks=[])
    return figure


def draw_decoding(axes: Axes, decoding: pd.DataFrame) -> None:
    low = decoding.groupby(["target", "time"])["auc_smoothed"].mean().min()
    for n, (target, rows) in enumerate(decoding.groupby("target", sort=False)):
        _course(axes, rows, "auc_smoothed", str(target), COLOURS[str(target)])
        share = (rows["p_corrected"] <= SIGNIFICANT).groupby(rows["time"]).mean()
        if len(share := share[share > 0]):
            height = np.full(len(share), min(low, 0.48) - 0.025 - 0.012 * n)
            colour = COLOURS[str(target)]
            axes.scatter(share.index, height, s=14, c=colour, marker="s", alpha=share.to_numpy(), linewidths=0)  # pyright: ignore
    _guides(axes)
    axes.set_ylabel("AUC")


def _decoding(tables: Tables) -> Figure:
    figure, [[course, signal]] = _panels(2, 3.4, width_ratios=(2.4, 1))
    draw_decoding(course, tables["decoding"])
    course.legend(frameon=False)
    _course(signal, tables["signal"], "mean", "", "0.35")
    _guides(signal, 0)
    signal.set_ylabel("Mean feature (baseline SDs)")
    return figure


def _shown(table: pd.DataFrame) -> list[str]:
    return [target for target in ("decision", "confidence") if target in set(table["target"])] or ["stimulus"]


def _lobes(tables: Tables) -> Figure:
    figure, [panels] = _panels(len(targets := _shown(lobes := tables["lobes"])), 3.0, sharey=True)
    for axes, target in zip(panels, targets, strict=True):
        for (lobe, rows), colour in zip(lobes[lobes["target"] == target].groupby("lobe"), _LOBE_COLOURS, strict=False):
            _course(axes, rows, "index", str(lobe), colour, smooth=True)
        _guides(axes, 0)
        axes.set_title(target.capitalize())
    panels[0].set_ylabel("Contribution index")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right upper", frameon=False)
    return figure


def _maps(tables: Tables) -> Figure | None:
    if (placed := tables["contributions"].dropna(subset=["x", "y"])).empty:
        return None
    # Seen from the side, unless the electrodes lie flatter that way.
    side = placed["z"].notna().all() and placed["z"].std() > 0.75 * placed["x"].std()
    across, up = ("y", "z") if side else ("x", "y")
    targets, times = _shown(placed), placed["time"].unique()[:6]
    figure, panels = _panels(len(times), 0.9 + 0.95 * len(targets), len(targets), sharex=True, sharey=True)
    for (row, column), axes in np.ndenumerate(panels):
        own = placed[(placed["target"] == targets[row]) & (placed["time"] == times[column])].sort_values("index")
        axes.scatter(
            own[across], own[up], 16, own["index"], cmap="RdBu_r", vmin=-1.5, vmax=1.5, edgecolors="0.5", linewidths=0.2
        )
        axes.set(aspect="equal", title=f"{times[column]:g}-{times[column] + MAP_BIN:.2g} s" * (row == 0))
        axes.set(xlabel=f"{across} (mm)", ylabel=f"{targets[row].capitalize()}\n{up} (mm)")
        axes.label_outer()
    figure.colorbar(panels[0, 0].collections[0], ax=panels, label="Contribution index", shrink=0.8)
    return figure


def draw_rules(axes: Axes, courses: pd.DataFrame, behaviour: str) -> None:
    for rule, rows in courses[courses["behaviour"] == behaviour].groupby("rule"):
        _course(axes, rows, "cp", str(rule), COLOURS[str(rule)], smooth=True)
    _guides(axes)
    axes.set(title=behaviour.capitalize(), ylabel="Choice probability")


def _choice_probability(tables: Tables) -> Figure:
    behaviours = list(tables["choice_probability"]["behaviour"].unique())
    figure, [[*courses, bars]] = _panels(len(behaviours) + 1, 3.1)
    courses[-1].sharey(courses[0])
    for axes, behaviour in zip(courses, behaviours, strict=True):
        draw_rules(axes, tables["choice_probability_time"], behaviour)
    means = tables["choice_probability"].set_index(["behaviour", "rule", "participant"])["cp"].sort_index()
    _bars(bars, means, behaviours, ["balance", "congruent"], 0.5)
    bars.set_title("Mean after onset")
    figure.legend(*courses[0].get_legend_handles_labels(), loc="outside upper center", ncols=2, frameon=False)
    return figure


def _rules(tables: Tables) -> Figure:
    figure, [[effects, observers]] = _panels(2, 3.1, width_ratios=(1.4, 1))
    values = tables["rules"].assign(kind="").set_index(["evidence", "kind", "participant"])["effect"].sort_index()
    _bars(effects, values, SHOWN_EFFECTS, [""])
    effects.set(ylabel="High minus low confidence (SDs)", title="Evidence")
    for name, rule in (("ideal", "balance"), ("heuristic", "congruent")):
        _course(observers, tables["observers"], name, name, COLOURS[rule], smooth=True)
    _guides(observers)
    observers.set(ylabel="Choice probability for confidence", title="Bayesian observers")
    observers.legend(frameon=False)
    return figure


def _forward(tables: Tables) -> Figure:
    figure, [[noise, *panels]] = _panels(3, 3.0)
    alpha = tables["forward"].fillna({"alpha": np.inf}).groupby("time")["alpha"].median()
    noise.semilogy(alpha.index, alpha.where(np.isfinite(alpha)), color="0.35")
    noise.set(xlabel=TIME, ylabel="Median SD", title="Decoding noise", xlim=alpha.index[[0, -1]], ylim=(0.1, 100))
    panels[1].sharey(panels[0])
    for axes, name in zip(panels, ("accuracy", "confidence"), strict=True):
        _course(axes, tables["forward"], name, "observed", COLOURS[name])
        _course(axes, tables["forward"], f"{name}_ceiling", "ceiling", "black", "--")
        _guides(axes)
        axes.set(title=name.capitalize(), ylabel="AUC")
        axes.legend(frameon=False, fontsize=8)
    return figure


def _generalisation(tables: Tables) -> Figure:
    figure, [panels] = _panels(2, 3.4)
    for axes, name in zip(panels, ("decision", "confidence"), strict=True):
        areas = tables["generalisation"].pivot_table(name, "train_time", "test_time")
        reach = max(abs(areas.to_numpy() - 0.5).max(), 0.05)
        mesh = axes.pcolormesh(
            areas.columns, areas.index, areas, cmap="RdBu_r", vmin=0.5 - reach, vmax=0.5 + reach, rasterized=True
        )
        axes.set(xlabel="Tested at (s)", ylabel="Trained on Decision at (s)", title=name.capitalize(), aspect="equal")
        figure.colorbar(mesh, label="AUC", shrink=0.85)
    return figure


def live_figure(tables: Tables) -> Figure:
    courses = tables.get("choice_probability_time")
    behaviours = [] if courses is None else list(courses["behaviour"].unique())
    figure = Figure((1.5 * WIDTH, 3.2))
    boxes = [(0.05 + n / 3, 0.16, 0.27, 0.75) for n in range(1 + len(behaviours))]
    first, *others = (panel(figure, box) for box in boxes)
    draw_decoding(first, tables["decoding"])
    for axes, behaviour in zip(others, behaviours, strict=True):
        draw_rules(axes, tables["choice_probability_time"], behaviour)
    for axes in (first, *others):
        axes.legend(loc="upper right", frameon=False)
    first.set_title("Decoding")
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
    for name, (needed, draw) in FIGURES.items():
        if needed in tables and (figure := draw(tables)):
            yield name, figure
