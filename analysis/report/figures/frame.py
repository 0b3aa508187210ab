"""What all figures share."""

import io

from matplotlib.axes import Axes
from matplotlib.figure import Figure

BLUE, ORANGE, GREEN, PURPLE = "#0072B2", "#D55E00", "#009E73", "#7B3294"  # safe for colour-blind readers
WIDTH = 8.4


def frame(height: float, left: float, bottom: float, top: float = 0.92) -> tuple[Figure, Axes]:
    figure = Figure((WIDTH, height))
    return figure, panel(figure, (left, bottom, 0.985 - left, top - bottom))


def panel(figure: Figure, box: tuple[float, float, float, float]) -> Axes:
    axes = figure.add_axes(box)
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def as_svg(figure: Figure) -> str:
    """To go inside a page."""
    figure.savefig(text := io.StringIO(), format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    return text.getvalue()[text.getvalue().index("<svg") :]
