"""The course of thresholding."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from ....trials import DIFFICULTIES, Trial
from .frame import BLUE, ORANGE, frame

_MIN_TRIALS_SHOWN = 22  # so that the axis does not change with each of the first trials


def staircase_figure(run: Sequence[Trial], level_name: str) -> Figure:
    """Draw the level of each thresholding trial, and the two estimates as they stood after it.

    Args:
        run: The trials of one run of thresholding, in order.
        level_name: What thresholding varies, such as "noise".
    """
    figure, axes = frame(3.0, left=0.08, bottom=0.16)
    trial_number = np.arange(1, len(run) + 1)
    level = np.array([trial.level for trial in run])
    correct = np.array([trial.correct for trial in run])
    axes.plot(trial_number[correct], level[correct], ".", color="0.55", label="correct")
    axes.plot(trial_number[~correct], level[~correct], "x", color="black", markersize=4, label="wrong")
    for difficulty, colour in zip(DIFFICULTIES, (BLUE, ORANGE), strict=True):
        estimates = [trial.estimate.levels[difficulty] if trial.estimate else np.nan for trial in run]
        axes.plot(trial_number, estimates, color=colour, label=difficulty)
    axes.set(xlabel="Thresholding trial", ylabel=level_name.capitalize())
    axes.set_xlim(0, max(1.03 * len(run), _MIN_TRIALS_SHOWN))
    axes.set_ylim(bottom=0)
    axes.locator_params("x", integer=True)
    figure.legend(loc="upper right", ncols=4, frameon=False, borderaxespad=0)
    return figure
