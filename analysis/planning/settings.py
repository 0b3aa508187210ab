"""What a user can choose about a plan, and what a pilot adds."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import pandas as pd

from ...core.errors import InputError
from ...trials.sources import describe_file
from ..inputs.counts import MIN_TRIALS
from ..stats.comparison import MIN_PEOPLE

MAX_TRIALS, MAX_SIZE, MAX_PEOPLE, MAX_VALUES = 20_000, 1000, 10_000, 12


@dataclass(frozen=True)
class PlanSettings:
    trials: tuple[int, ...] = ()  # of each participant; by default a quarter, half, once and twice the protocol's
    participants: tuple[int, ...] = (10, 20, 40, 80)
    people: int = 200  # simulated under each model, at each number of trials
    power: float = 0.8
    models: tuple[str, ...] | None = None  # by default the seven strategies, or the ten rating models
    winner: str | None = None  # the model that the recommendation is for; by default Top2Diff, or the M-ratio test
    difference: float = 0.2  # in M-ratio, between two conditions or groups
    between: bool = False  # different people in each
    m_ratio: float = 0.8  # of the first, without a pilot
    m_ratio_sd: float = 0.25  # between people, of its log
    pilot: Path | None = None  # a folder that `howsure fit` wrote
    seed: int = 0

    def __post_init__(self) -> None:
        checks = {
            f"Give up to {MAX_VALUES} numbers of trials, from {MIN_TRIALS} to {MAX_TRIALS:,}.": len(self.trials)
            <= MAX_VALUES
            and all(MIN_TRIALS <= n <= MAX_TRIALS for n in self.trials),
            f"Give up to {MAX_VALUES} numbers of participants, from {MIN_PEOPLE} to {MAX_SIZE:,}.": 0
            < len(self.participants)
            <= MAX_VALUES
            and all(MIN_PEOPLE <= n <= MAX_SIZE for n in self.participants),
            f"Give 20 to {MAX_PEOPLE:,} simulated people.": 20 <= self.people <= MAX_PEOPLE,
            "Give a power from 0.5 to 0.99.": 0.5 <= self.power <= 0.99,
            "Give an M-ratio from 0.1 to 2, a difference of up to 1, and an SD of up to 0.5.": 0.1 <= self.m_ratio <= 2
            and abs(self.difference) <= 1
            and 0 <= self.m_ratio_sd <= 0.5,
        }
        for remedy, sound in checks.items():
            if not sound:
                raise InputError(remedy)


@dataclass(frozen=True)
class Pilot:
    folder: Path
    provenance: dict[str, Any]

    @classmethod
    def open(cls, folder: Path) -> Self:
        try:
            provenance = json.loads((folder / "result.json").read_bytes())
            if provenance["format"] == "howsure-result" and not provenance["settings"].get("by"):
                return cls(folder, provenance)
        except (OSError, ValueError, KeyError, TypeError, AttributeError):
            pass
        raise InputError(f"{folder} is not the result of a pilot. Make one with `howsure fit`, without --by.")

    @property
    def inputs(self) -> list[dict[str, str]]:
        return [describe_file(self.folder / name) for name in ("result.json", "fits.csv")]

    def table(self, name: str) -> pd.DataFrame:
        return pd.read_csv(self.folder / f"{name}.csv", dtype={"participant": str})

    def fits(self, model: str) -> pd.DataFrame:
        """Each fitted person's parameters."""
        fits = self.table("fits")
        if (rows := fits[(fits["model"] == model) & fits["aic"].notna()]).empty:
            raise InputError(f"{self.folder} has no fit of {model}. Fit the pilot with it, or plan for other --models.")
        return rows
