"""A bank's trials as strengths of evidence, at any noise level and threshold between those of its grid."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from ...core.labels import positions
from ...model import Bank
from ..inputs.counts import ONE_LEVEL, sorted_levels

FLOOR = 0.01  # added to a mean softmax output before its log, so that no option is ruled out


class Blend(NamedTuple):
    """Neighbouring points of a grid, their weights, and the weights' slopes."""

    points: np.ndarray
    weights: np.ndarray
    slopes: np.ndarray

    @classmethod
    def at(cls, position: float, size: int) -> Self:
        """A quadratic B-spline, so the likelihood is smooth. Positions run from 0.5 to `size` - 1.5."""
        centre = min(max(round(position), 1), size - 2)
        x = position - centre
        weights = np.array([(0.5 - x) ** 2 / 2, 0.75 - x * x, (0.5 + x) ** 2 / 2])
        return cls(np.arange(centre - 1, centre + 2), weights, np.array([x - 0.5, -2 * x, x + 0.5]))


class Evidence:
    def __init__(self, bank: Bank) -> None:
        self.bank, self.n_options = bank, bank.evidence.shape[-1]

    def strengths(self, noise: int, threshold: int) -> np.ndarray:
        """[image, run, option], on a log scale and centred."""
        mean = self.bank.evidence[noise, threshold].astype(np.float32) / self.bank.steps[noise, threshold][..., None]
        strengths = np.log(mean + FLOOR) if self.bank.grid.summed == "softmax" else mean
        return np.ascontiguousarray((strengths - strengths.mean(axis=-1, keepdims=True)).swapaxes(0, 1))


@dataclass(frozen=True)
class Trials:
    """Codes count from 0, and `image` is a place in the bank."""

    difficulties: list[str]
    instructions: list[str]
    difficulty: np.ndarray
    instruction: np.ndarray
    image: np.ndarray
    response: np.ndarray
    rating: np.ndarray
    log_rt: np.ndarray  # NaN where there is none

    @classmethod
    def of(cls, table: pd.DataFrame, bank: Bank, like: "Trials | None" = None) -> Self:
        """With the levels of `like`, or else the table's."""
        columns = [table.get(role, pd.Series(ONE_LEVEL, table.index)) for role in ("difficulty", "instruction")]
        levels = [like.difficulties, like.instructions] if like else [sorted_levels(column) for column in columns]
        rt = table["rt"].to_numpy(float) if "rt" in table else np.full(len(table), np.nan)
        return cls(
            difficulties=levels[0],
            instructions=levels[1],
            difficulty=positions(columns[0], levels[0]),
            instruction=positions(columns[1], levels[1]),
            image=np.searchsorted(bank.images, table["image"]),
            response=table["response"].to_numpy(int) - 1,
            rating=table["confidence"].to_numpy(int) - 1,
            log_rt=np.log(np.where(rt > 0, rt, np.nan)),
        )

    def __len__(self) -> int:
        return len(self.image)

    def take(self, rows: np.ndarray) -> "Trials":
        return replace(self, **{name: part[rows] for name, part in vars(self).items() if not isinstance(part, list)})

    def conditions(self) -> list[tuple[int, int, np.ndarray]]:
        """Each difficulty and instruction that occurs, with its rows."""
        codes = self.difficulty * len(self.instructions) + self.instruction
        return [
            (*divmod(int(code), len(self.instructions)), np.flatnonzero(codes == code)) for code in np.unique(codes)
        ]
