"""The sections of a protocol. The built-in TOML files explain each setting."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from .settings import Settings

N_DIGITS = 8
MAX_RATINGS = 10
DIFFICULTIES: tuple[str, ...] = ("easy", "difficult")
INSTRUCTIONS: tuple[str, ...] = ("speed", "accuracy")

PROCEED_KEY, PAUSE_KEY, STOP_KEY = "space", "p", "escape"
_NAMED_KEYS = ("left", "right", "up", "down", "comma", "period", "slash", "semicolon", "lshift", "rshift", "return")


def _key_name(key: object) -> str:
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


class Design(Settings):
    instructions: Annotated[tuple[Literal["speed", "accuracy"], ...], Field(min_length=1), AfterValidator(_distinct)]
    practice_trials: int = Field(ge=0, le=400)


class DigitDesign(Design):
    # The rarest digit has 892 test images, and the analysis needs hundreds that the task did not use.
    images_per_digit: int = Field(ge=1, le=120)
    showings: int = Field(ge=1, le=20)
    block_length: int = Field(ge=2, multiple_of=2)
    image_seed: int = Field(ge=0)

    @model_validator(mode="after")
    def _fill_whole_blocks(self) -> Self:
        if (n := self.images_per_digit * N_DIGITS * len(DIFFICULTIES)) % self.block_length:
            raise ValueError(f"block_length must divide the {n} images of one instruction")
        return self


class FaceDesign(Design):
    blocks: int = Field(ge=1, le=100)
    block_length: int = Field(ge=4, le=400, multiple_of=4)

    @model_validator(mode="after")
    def _share_the_blocks(self) -> Self:
        if self.blocks % len(self.instructions):
            raise ValueError("with two instructions, the number of blocks must be even")
        return self


class Noise(Settings):
    easy: float = Field(ge=0, le=100)
    difficult: float = Field(ge=0, le=100)

    @model_validator(mode="after")
    def _easy_is_easier(self) -> Self:
        if self.easy > self.difficult:
            raise ValueError("easy must not have more noise than difficult")
        return self


class Contrast(Settings):
    easy: float = Field(ge=0, le=0.5)
    difficult: float = Field(ge=0, le=0.5)

    @model_validator(mode="after")
    def _easy_is_easier(self) -> Self:
        if self.easy < self.difficult:
            raise ValueError("easy must not have less contrast than difficult")
        return self


class Thresholding(Settings):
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


class Timing(Settings):
    fixation: tuple[Seconds, Seconds]
    stimulus: Seconds
    feedback: Seconds
    blank: float = Field(ge=0, le=60)
    double_press: float = Field(ge=0, le=2)


class Stimulus(Settings):
    size: Degrees
    height: float | None = Field(None, gt=0, le=1)
    fixation_size: Degrees
    text_size: Degrees
    font: str


class FaceStimulus(Stimulus):
    images: str = Field(min_length=1)
    noise: float = Field(ge=0, le=0.3)


class DigitKeys(Settings):
    choice: KeyRow = Field(min_length=N_DIGITS, max_length=N_DIGITS)
    confidence: KeyRow = Field(min_length=2, max_length=MAX_RATINGS)


class FaceKeys(Settings):
    answer: KeyRow = Field(min_length=4, max_length=2 * MAX_RATINGS)


class Feedback(Settings):
    practice: bool
    thresholding: bool
    main: bool


class Counterbalance(Settings):
    keys: bool
    blocks: bool


class Text(Settings):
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


class DigitText(Text):
    confidence: str


class FaceText(Text):
    face: str
    house: str
    ratings: tuple[str, ...]
    key: str
