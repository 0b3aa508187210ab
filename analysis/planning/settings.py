"""What a user can choose about a plan."""

from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import BeforeValidator, Field, field_validator

from ...core.advice import option
from ...core.errors import InputError
from ...core.settings import Names, ValidatedSettings
from ..inputs.counts import MIN_TRIALS
from ..stats.comparison import MIN_PEOPLE

MAX_TRIALS = 20_000  # of one participant
MAX_PARTICIPANTS = 1000
MAX_VALUES = 12  # numbers of trials, or of participants, in one plan
M_RATIO_SETTINGS = ("difference", "between", "m_ratio", "m_ratio_sd")


def _as_numbers(given: Any) -> Any:
    """One number, or a string of them with commas, stands for a list."""
    if isinstance(given, str):
        return given.split(",") if given else ()
    return (given,) if isinstance(given, Integral) else given


Numbers = Annotated[tuple[int, ...], BeforeValidator(_as_numbers)]


class PlanSettings(ValidatedSettings):
    """The choices behind a plan. Each is an option of `howsure plan` too.

    Args:
        trials: The numbers of trials to try, for each participant. By default they are a quarter, half, once and twice
            the protocol's.
        participants: The sample sizes to try.
        people: How many are simulated under each model, at each number of trials.
        power: What the recommended design must reach.
        models: Those to compare. By default they are all the strategies, or all the rating models.
        winner: The true model that the recommendation is for. By default it is for the first strategy, or with two
            choices for the test of the M-ratio.
        difference: In M-ratio, between two conditions or groups.
        between: Whether the two conditions have different people.
        m_ratio: The first condition's median, without a pilot.
        m_ratio_sd: The SD of its log between people, without a pilot.
        pilot: The folder of a fit's result, from which the people are drawn.
        seed: Of the simulated people.

    Raises:
        InputError: If a keyword is unknown, or a value cannot be used.
    """

    trials: Numbers = ()
    participants: Numbers = (10, 20, 40, 80)
    people: int = Field(default=200, ge=20, le=10_000)
    power: float = Field(default=0.8, ge=0.5, le=0.99)
    models: Names | None = None
    winner: str | None = None
    difference: float = Field(default=0.2, ge=-1, le=1)
    between: bool = False
    m_ratio: float = Field(default=0.8, ge=0.1, le=2)
    m_ratio_sd: float = Field(default=0.25, ge=0, le=0.5)
    pilot: Path | None = None
    seed: int = Field(default=0, ge=0)

    if TYPE_CHECKING:  # a string or a list may be given for a field that is a tuple

        def __init__(self, **given: Any) -> None: ...

    @field_validator("trials")
    @classmethod
    def _trials_can_be_fitted(cls, numbers: tuple[int, ...]) -> tuple[int, ...]:
        if numbers:
            _check_numbers("trials", numbers, MIN_TRIALS, MAX_TRIALS)
        return numbers

    @field_validator("participants")
    @classmethod
    def _samples_can_be_judged(cls, numbers: tuple[int, ...]) -> tuple[int, ...]:
        _check_numbers("participants", numbers, MIN_PEOPLE, MAX_PARTICIPANTS)
        return numbers


def _check_numbers(name: str, numbers: tuple[int, ...], lowest: int, highest: int) -> None:
    if not 1 <= len(numbers) <= MAX_VALUES or min(numbers) < lowest or max(numbers) > highest:
        raise InputError(
            f"{option(name)} cannot be {list(numbers)}. "
            f"Give up to {MAX_VALUES} numbers of {name}, from {lowest} to {highest:,}."
        )
