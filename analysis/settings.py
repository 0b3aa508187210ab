"""What a user can choose about a fit."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from ..model import SUMMED, Grid
from ..trials import INSTRUCTIONS, InputError
from .exclusions import RULE_SETS
from .strategies import STRATEGIES

LAPSE = 0.05


def strategy_named(name: str) -> str:
    for known in STRATEGIES:
        if known.casefold() == name.strip().casefold():
            return known
    raise InputError(f"There is no strategy {name!r}. The strategies are: {', '.join(STRATEGIES)}.")


def expand_models(names: Iterable[str]) -> tuple[str, ...]:
    """Strategies by name, where "strategies" is all of them and "none" is none."""
    sets = {"strategies": list(STRATEGIES), "none": []}
    expanded = (sets[key] if (key := name.strip().casefold()) in sets else [strategy_named(name)] for name in names)
    return tuple(dict.fromkeys(name for group in expanded for name in group))


@dataclass(frozen=True)
class Settings:
    models: tuple[str, ...] | None = None  # None fits what suits the task
    exclusions: str | None = None  # the name of a set of rules
    lapse: float = LAPSE  # the probability of a choice and a rating made at random
    thresholds: dict[str, float] | None = None  # by instruction, in place of matched ones
    evidence: str = Grid.summed  # what is summed for confidence
    ensemble: Path | None = None  # in place of the shipped one
    seed: int = 0  # of the evidence bank and the bootstrap

    def __post_init__(self) -> None:
        if self.models is not None:
            object.__setattr__(self, "models", expand_models(self.models))
        if self.exclusions not in (None, *RULE_SETS):
            raise InputError(f"There are no exclusions {self.exclusions!r}. Choose from: {', '.join(RULE_SETS)}.")
        if self.evidence not in SUMMED:
            raise InputError(f"There is no evidence {self.evidence!r}. Choose from: {', '.join(SUMMED)}.")
        if not 1e-6 <= self.lapse <= 0.5:
            raise InputError(f"The lapse probability is {self.lapse:g}. Give one from 0.000001 to 0.5.")
        if fixed := self.thresholds:
            on_grid = set(fixed) == set(INSTRUCTIONS) and set(fixed.values()) <= set(Grid.thresholds)
            if not on_grid or fixed["speed"] > fixed["accuracy"]:
                raise InputError(
                    "Give a threshold for speed and one for accuracy that is no lower, each one of: "
                    f"{', '.join(map(str, Grid.thresholds))}."
                )

    def models_for(self, task: str) -> tuple[str, ...]:
        if task == "digits":
            return tuple(STRATEGIES) if self.models is None else self.models
        if self.models:
            raise InputError("The strategies are for the digit task, and these trials are not. Leave out --models.")
        return ()
