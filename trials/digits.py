"""The protocol of the eight-digit task (Rafiei, Shekhar & Rahnev 2024). digits.toml explains each setting."""

# pyright: reportIncompatibleVariableOverride=false

from typing import Any, ClassVar, Self

from pydantic import Field, model_validator

from .facts import TaskFacts
from .protocol import ProtocolInTurn, register_protocol
from .sections import DIFFICULTIES, N_DIGITS, LevelPair, SessionDesign
from .settings import built_in

_LABELS = tuple(str(digit) for digit in range(1, N_DIGITS + 1))


class DigitDesign(SessionDesign):
    """Each image belongs to one difficulty and one instruction, and is shown `showings` times."""

    # The rarest digit has 892 test images, and the analysis needs hundreds that the task did not use.
    images_per_digit: int = Field(ge=1, le=120)
    showings: int = Field(ge=1, le=20)
    block_length: int = Field(ge=2, multiple_of=2)
    image_seed: int = Field(ge=0)

    @property
    def images_per_instruction(self) -> int:
        return self.images_per_digit * N_DIGITS * len(DIFFICULTIES)

    @property
    def n_trials(self) -> int:
        return self.images_per_instruction * len(self.instructions) * self.showings

    @model_validator(mode="after")
    def _fill_whole_blocks(self) -> Self:
        if self.images_per_instruction % self.block_length:
            raise ValueError(f"block_length must divide the {self.images_per_instruction} images of one instruction")
        return self


class DigitProtocol(ProtocolInTurn):
    facts = TaskFacts(
        title="Digit task",
        choices=_LABELS,
        shown="a handwritten digit from 1 to 8 in pixel noise",
        description=(
            "A handwritten digit from 1 to 8 (MNIST) in pixel noise, an eight-way choice, then a confidence rating"
        ),
        level_name="noise",
        higher_is_easier=False,
        pictures="mnist",
        trial_types=tuple(f"digit_{label}" for label in _LABELS),
        level_column="Noise_level",
    )
    template = built_in("digits").read_text("utf-8")
    version_1_defaults: ClassVar[dict[str, Any]] = {
        "thresholding": {"enabled": False},
        "stimulus": {"height": 0.2},
        "text": {"main": "The main task starts now. There is no feedback."},
    }

    design: DigitDesign
    noise: LevelPair

    def trial_fields(self, level: float) -> dict[str, float]:
        return {"noise_level": level}


register_protocol("digits", DigitProtocol, built_in=True)
