"""Protocols: every setting of a task, from a TOML file."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from .errors import InputError

N_CHOICES = 8
N_RATINGS = 4
N_IMAGES = 10_000  # in the MNIST test set
DIFFICULTIES: tuple[str, ...] = ("easy", "difficult")
INSTRUCTIONS: tuple[str, ...] = ("speed", "accuracy")

_DIGITS_PROTOCOL = Path(__file__).with_name("digits.toml")
Seconds = Annotated[float, Field(gt=0, le=60)]


class _Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Design(_Settings):
    # The rarest digit has 892 test images, and the analysis needs hundreds that the task did not use.
    images_per_digit: int = Field(ge=1, le=120)
    showings: int = Field(ge=1, le=20)
    block_length: int = Field(ge=2, multiple_of=2)
    practice_trials: int = Field(ge=0, le=400)
    image_seed: int = Field(ge=0)

    @property
    def images_per_instruction(self) -> int:
        return self.images_per_digit * N_CHOICES * len(DIFFICULTIES)

    @model_validator(mode="after")
    def _fill_whole_blocks(self) -> Self:
        if self.images_per_instruction % self.block_length:
            raise ValueError(f"block_length must divide the {self.images_per_instruction} images of one instruction")
        return self


class Noise(_Settings):
    easy: float = Field(ge=0, le=100)
    difficult: float = Field(ge=0, le=100)

    @model_validator(mode="after")
    def _easy_is_easier(self) -> Self:
        if self.easy > self.difficult:
            raise ValueError("easy must not have more noise than difficult")
        return self


class Timing(_Settings):
    fixation: tuple[Seconds, Seconds]
    stimulus: Seconds
    feedback: Seconds


class Stimulus(_Settings):
    height: float = Field(gt=0, le=1)


class Text(_Settings):
    welcome: str
    practice: str
    main: str
    rest: str
    block: str
    speed: str
    accuracy: str
    proceed: str
    choice: str
    confidence: str
    correct: str
    wrong: str
    goodbye: str


class Protocol(_Settings):
    version: Literal[1]
    task: Literal["digits"]
    design: Design
    noise: Noise
    timing: Timing
    stimulus: Stimulus
    text: Text


def load_protocol(name: str | Path) -> Protocol:
    """The built-in protocol "digits", or a TOML file whose settings replace the built-in ones."""
    path = _DIGITS_PROTOCOL if name == "digits" else Path(name)
    if not path.is_file():
        raise InputError(f"There is no task or protocol file {name}. Give `digits` or the path of a TOML file.")
    try:
        settings = _read_toml(path)
        for section, defaults in _read_toml(_DIGITS_PROTOCOL).items():
            if isinstance(defaults, dict) and isinstance(given := settings.get(section, {}), dict):
                settings[section] = defaults | given
        return Protocol.model_validate(settings)
    except ValidationError as error:
        raise InputError(
            f"{path}: {_first_problem(error)}. Correct the file; {_DIGITS_PROTOCOL} is an example."
        ) from None
    except ValueError as error:
        raise InputError(f"{path} is not valid TOML: {error}. Correct it, and save it as UTF-8.") from None


def _first_problem(error: ValidationError) -> str:
    problem = error.errors()[0]
    where = ".".join(map(str, problem["loc"]))
    reason = "there is no such setting" if problem["type"] == "extra_forbidden" else problem["msg"]
    return f"{where}: {reason}".removeprefix(": ").replace("Value error, ", "")


def _read_toml(path: Path) -> dict[str, Any]:
    return tomllib.loads(path.read_text(encoding="utf-8-sig"))
