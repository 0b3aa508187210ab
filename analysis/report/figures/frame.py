"""What all figures share: their width, their colours, and how they become files."""

import io
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

# People who are colour-blind can tell these apart.
BLUE = "#0072B2"
ORANGE = "#D55E00"
GREEN = "#009E73"
PURPLE = "#7B3294"
WIDTH = 8.4  # inches
RIGHT = 0.985  # where the axes end, as a share of the width
SIMULATED = "SIMULATED DATA"


class NotebookFigure(Figure):
    """A figure that a notebook shows although pyplot has not made it. pyplot would keep every figure in memory."""

    def _repr_png_(self) -> bytes:
        return figure_bytes(self, "png", dpi=110)


def frame(
    height: float = 3.4, left: float = 0.09, bottom: float = 0.16, top: float = 0.92, ax: Axes | None = None
) -> tuple[Figure, Axes]:
    """Return a new figure as wide as the report, and its one pair of axes.

    The margins are given, and not found by a layout engine, which would double the time that drawing takes.

    Args:
        height: The figure's, in inches.
        left: Where the axes start, as a share of the figure's width.
        bottom: Where they start, as a share of its height.
        top: Where they end, as a share of its height.
        ax: A user's own axes. If they are given, they and their figure are returned as they are.
    """
    if ax is not None:
        return figure_of(ax), ax
    figure = NotebookFigure((WIDTH, height))
    return figure, panel(figure, (left, bottom, RIGHT - left, top - bottom))


def panel(figure: Figure, box: tuple[float, float, float, float]) -> Axes:
    """Add axes at (left, bottom, width, height), in shares of the figure's size, and return them."""
    axes = figure.add_axes(box)
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def figure_of(axes: Axes) -> Figure:
    """The whole figure that holds these axes, even if they are in a subfigure."""
    figure = axes.figure.figure
    assert isinstance(figure, Figure)
    return figure


def add_legend(axes: Axes, n_columns: int, own_figure: bool) -> None:
    """Put the legend in the lower right corner of a figure of ours. In a user's figure it stays within the axes."""
    if own_figure:
        axes.figure.legend(loc="lower right", ncols=n_columns, frameon=False, fontsize=8, borderaxespad=0)
    else:
        axes.legend(ncols=n_columns, fontsize=8)


def mark_simulated(figure: Figure) -> None:
    """Say once, in the figure's lower left corner, that its data are not people's."""
    if not any(text.get_text() == SIMULATED for text in figure.texts):
        figure.text(0.005, 0.015, SIMULATED, color=ORANGE, fontsize=8, fontweight="bold")


def figure_bytes(figure: Figure, kind: str, **options: Any) -> bytes:
    """A figure as the content of a "png", "svg" or "pdf" file. The options are those of `Figure.savefig`."""
    content = io.BytesIO()
    figure.savefig(content, format=kind, **options)
    return content.getvalue()


def as_svg(figure: Figure) -> str:
    """A figure as an <svg> element, to go inside a page."""
    no_metadata = dict.fromkeys(("Date", "Creator", "Format", "Type"))
    document = figure_bytes(figure, "svg", metadata=no_metadata).decode()
    return document[document.index("<svg") :]
