"""A table of trials as arrays of codes. Both estimators start from these."""

from dataclasses import dataclass, replace
from itertools import product
from typing import Self

import numpy as np
import pandas as pd

from ...core.labels import positions
from ..inputs.counts import ONE_LEVEL, sorted_levels


@dataclass(frozen=True)
class ConditionLevels:
    """The levels of a design. A condition is a difficulty with an instruction.

    A table that lacks one of those columns has the single level `ONE_LEVEL` in its place.
    """

    difficulties: list[str]
    instructions: list[str]

    @classmethod
    def in_table(cls, table: pd.DataFrame) -> Self:
        """The levels that occur in a table of trials: numbers by size, and then text."""
        return cls(sorted_levels(_column(table, "difficulty")), sorted_levels(_column(table, "instruction")))

    @property
    def names(self) -> list[tuple[str, str]]:
        """Each condition's difficulty and instruction, in the order of the conditions' codes."""
        return list(product(self.difficulties, self.instructions))

    def codes(self, table: pd.DataFrame) -> np.ndarray:
        """Return each trial's condition, from 0: its difficulty * the number of instructions + its instruction."""
        difficulty = positions(_column(table, "difficulty"), self.difficulties)
        instruction = positions(_column(table, "instruction"), self.instructions)
        return difficulty * len(self.instructions) + instruction


@dataclass(frozen=True)
class CodedTrials:
    """Trials as codes that count from 0. Every array is [trial].

    Attributes:
        levels: What the codes of the conditions stand for.
        condition: The difficulty with the instruction.
        image: The image's index in the bank.
        response: The option that was chosen.
        rating: The confidence rating.
        log_rt: The log of the RT in seconds, or NaN where there is none.
    """

    levels: ConditionLevels
    condition: np.ndarray
    image: np.ndarray
    response: np.ndarray
    rating: np.ndarray
    log_rt: np.ndarray

    @classmethod
    def of(cls, table: pd.DataFrame, images: np.ndarray, levels: ConditionLevels | None = None) -> Self:
        """Code a table of trials.

        Args:
            table: With the columns image, response and confidence, and perhaps difficulty, instruction and rt.
            images: The numbers of the bank's images, ascending.
            levels: Those of an earlier fit, in place of the table's own.
        """
        levels = levels or ConditionLevels.in_table(table)
        rt = table["rt"].to_numpy(float) if "rt" in table else np.full(len(table), np.nan)
        return cls(
            levels=levels,
            condition=levels.codes(table),
            image=np.searchsorted(images, table["image"]),
            response=table["response"].to_numpy(int) - 1,
            rating=table["confidence"].to_numpy(int) - 1,
            log_rt=np.log(np.where(rt > 0, rt, np.nan)),
        )

    def __len__(self) -> int:
        return len(self.image)

    @property
    def difficulty(self) -> np.ndarray:
        """Each trial's index in `levels.difficulties`."""
        return self.condition // len(self.levels.instructions)

    @property
    def instruction(self) -> np.ndarray:
        """Each trial's index in `levels.instructions`."""
        return self.condition % len(self.levels.instructions)

    def take(self, rows: np.ndarray) -> Self:
        """Return the trials that these indices, or this mask, pick out. The levels stay the same."""
        arrays = {name: values[rows] for name, values in vars(self).items() if name != "levels"}
        return replace(self, **arrays)

    def by_condition(self) -> list[tuple[int, int, np.ndarray]]:
        """Return the index of the difficulty, that of the instruction and the rows, for each condition that occurs."""
        found = []
        for condition in np.unique(self.condition).tolist():
            difficulty, instruction = divmod(condition, len(self.levels.instructions))
            found.append((difficulty, instruction, np.flatnonzero(self.condition == condition)))
        return found


def speed_regressor(instructions: np.ndarray | str) -> np.ndarray:
    """Return 1/2 for each speed instruction, -1/2 for each accuracy one, and otherwise 0."""
    instructions = np.asarray(instructions)
    return 0.5 * (instructions == "speed") - 0.5 * (instructions == "accuracy")


def _column(table: pd.DataFrame, role: str) -> pd.Series:
    return table[role] if role in table else pd.Series(ONE_LEVEL, table.index)
