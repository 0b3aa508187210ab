"""A bank's runs as strengths of evidence, at any noise level and threshold between those of its grid."""

from typing import NamedTuple, Self

import numpy as np

from ...model import Bank

FLOOR = 0.01  # added to a mean softmax output before its log, so that no option is ruled out
BLEND_SIZE = 3  # neighbouring points of a grid


def log_strengths(bank: Bank, noise: int, threshold: int) -> np.ndarray:
    """Return each run's strength of evidence for each option, [image, run, option], centred over the options.

    It is log(summed softmax / steps + FLOOR), or summed logits / steps, which are on a log scale already.

    Args:
        bank: The network's runs.
        noise: An index among its noise levels.
        threshold: An index among its thresholds.
    """
    strengths = bank.evidence[noise, threshold].astype(np.float32) / bank.steps[noise, threshold][..., None]
    if bank.grid.summed == "softmax":
        strengths = np.log(strengths + FLOOR)
    centred = strengths - strengths.mean(axis=-1, keepdims=True)
    return np.ascontiguousarray(centred.swapaxes(0, 1))


def position_limits(grid_size: int) -> tuple[float, float]:
    """Return the lowest and highest position on a grid, counted from 0, that has a `Blend`."""
    return 0.5, grid_size - 1.5


class Blend(NamedTuple):
    """A position between the points of a grid, as a mixture of its three nearest points.

    The weights are a quadratic B-spline's, so that a likelihood is smooth in the position.

    Attributes:
        points: Their indices.
        weights: Their shares, which sum to 1.
        gradient: The derivative of each weight in the position.
    """

    points: np.ndarray
    weights: np.ndarray
    gradient: np.ndarray

    @classmethod
    def at(cls, position: float, grid_size: int) -> Self:
        """Return the blend for a position within `position_limits`."""
        centre = min(max(round(position), 1), grid_size - 2)
        x = position - centre
        return cls(
            points=np.arange(centre - 1, centre + 2),
            weights=np.array([(0.5 - x) ** 2 / 2, 0.75 - x * x, (0.5 + x) ** 2 / 2]),
            gradient=np.array([x - 0.5, -2 * x, x + 0.5]),
        )
