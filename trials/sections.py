"""The sections that protocols share. The templates, such as common.toml, explain each setting."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from .settings import SettingsSection

N_DIGITS = 8
MAX_RATINGS = 10
DIFFICULTIES: tuple[str, ...] = ("easy", "difficult")
INSTRUCTIONS: tuple[str, ...] = ("speed", "accuracy")

PROCEED_KEY = "space"
PAUSE_KEY = "p"
STOP_KEY = "escape"
_NAMED_KEYS = ("left", "right", "up", "down", "comma", "period", "slash", "semicolon", "lshift", "rshift", "return")


def _key_name(key: object) -> str:
    """A key as PsychoPy names it. A digit stands for the one on the number pad too."""
    name = str(key).strip().lower().removeprefix("num_")
    if name in (PROCEED_KEY, PAUSE_KEY, STOP_KEY):
        raise ValueError(f"{name} is taken, as {PROCEED_KEY} goes on, {PAUSE_KEY} pauses and {STOP_KEY} stops")
    if not re.fullmatch("[a-z0-9]", name) and name not in _NAMED_KEYS:
        raise ValueError(f"a key is a digit, a letter or one of {', '.join(_NAMED_KEYS)}, and not {key!r}")
    return name


def _distinct(items: tuple[str, ...]) -> tuple[str, ...]:
    if len(set(items)) < len(items):
        raise ValueError("each may appear only once")
    return items


Seconds = Annotated[float, Field(gt=0, le=60)]
Degrees = Annotated[float, Field(gt=0, le=60)]
Proportion = Annotated[float, Field(gt=0, lt=1)]
KeyRow = Annotated[tuple[Annotated[str, BeforeValidator(_key_name)], ...], AfterValidator(_distinct)]


class SessionDesign(SettingsSection):
    """What every task's [design] has."""

    instructions: Annotated[tuple[Literal["speed", "accuracy"], ...], Field(min_length=1), AfterValidator(_distinct)]
    practice_trials: int = Field(ge=0, le=400)
    block_length: int = Field(ge=1)

    @property
    def n_trials(self) -> int:
        """The number of trials in the main blocks."""
        raise NotImplementedError


class BlockDesign(SessionDesign):
    """Blocks of one length, which take turns at the instructions."""

    blocks: int = Field(ge=1, le=100)
    block_length: int = Field(ge=4, le=400)

    @property
    def n_trials(self) -> int:
        return self.blocks * self.block_length

    @model_validator(mode="after")
    def _share_the_blocks(self) -> Self:
        if self.blocks % len(self.instructions):
            raise ValueError("with two instructions, the number of blocks must be even")
        return self


class LevelPair(SettingsSection):
    """The two levels of whatever sets the difficulty, in its own unit."""

    easy: float = Field(ge=0, le=100)
    difficult: float = Field(ge=0, le=100)


class Thresholding(SettingsSection):
    """`easy` and `difficult` are the accuracies to aim for. `lowest` and `highest` are levels."""

    enabled: bool
    easy: Proportion
    difficult: Proportion
    lowest: float = Field(ge=1e-4)
    highest: float = Field(le=100)
    max_trials: int = Field(ge=10, le=1000)
    precision: Proportion
    tolerance: Proportion
    break_every: int = Field(ge=10)

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if not self.difficult < self.easy <= 0.95:
            raise ValueError("easy must be above difficult, and 0.95 at most")
        if self.highest < 2 * self.lowest:
            raise ValueError("highest must be at least twice lowest")
        if self.precision > self.tolerance:
            raise ValueError("precision must not be above tolerance")
        return self


class TrialTiming(SettingsSection):
    """All in seconds."""

    fixation: tuple[Seconds, Seconds]
    stimulus: Seconds
    feedback: Seconds
    blank: float = Field(ge=0, le=60)
    double_press: float = Field(ge=0, le=2)


class Stimulus(SettingsSection):
    """Sizes on the screen, in degrees of visual angle. `height` is a share of the screen's, in place of `size`."""

    size: Degrees
    height: float | None = Field(None, gt=0, le=1)
    fixation_size: Degrees
    text_size: Degrees
    font: str


class KeysInTurn(SettingsSection):
    """A key for each choice, and then a key for each rating from the lowest to the highest."""

    choice: KeyRow
    confidence: KeyRow = Field(min_length=2, max_length=MAX_RATINGS)


class Feedback(SettingsSection):
    """Whether each phase tells the participant if they were right."""

    practice: bool
    thresholding: bool
    main: bool


class Counterbalance(SettingsSection):
    """What differs between the participants of a data folder."""

    keys: bool
    blocks: bool


class Text(SettingsSection):
    """Everything that the participant reads."""

    welcome: str
    practice: str
    thresholding: str
    main: str
    rest: str
    block: str
    speed: str
    accuracy: str
    proceed: str
    choice: str
    correct: str
    wrong: str
    paused: str
    stop: str
    recorder: str
    experimenter: str
    goodbye: str


class TextInTurn(Text):
    """With a prompt for the rating, which follows the choice."""

    confidence: str
