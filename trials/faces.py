"""The protocol of the face/house task (Peters et al. 2017). faces.toml explains each setting."""

# pyright: reportIncompatibleVariableOverride=false

from pathlib import Path
from typing import Any, Self

from pydantic import Field, model_validator

from .facts import TaskFacts
from .protocol import Protocol, register_protocol
from .sections import MAX_RATINGS, BlockDesign, KeyRow, LevelPair, Stimulus, Text
from .settings import SettingsSection, built_in

FACE_HOUSE = ("face", "house")
MAX_CONTRAST = 0.5
_BUILT_IN_IMAGES = ("haxby2001", "drawn")


class ContrastPair(LevelPair):
    """RMS contrasts."""

    easy: float = Field(ge=0, le=MAX_CONTRAST)
    difficult: float = Field(ge=0, le=MAX_CONTRAST)


class FaceStimulus(Stimulus):
    images: str = Field(min_length=1)
    noise: float = Field(ge=0, le=0.3)


class FaceKeys(SettingsSection):
    """One row of keys, from the surest face to the surest house."""

    answer: KeyRow = Field(min_length=4, max_length=2 * MAX_RATINGS)


class FaceText(Text):
    face: str
    house: str
    ratings: tuple[str, ...]
    key: str


class FaceProtocol(Protocol):
    facts = TaskFacts(
        title="Face/house task",
        choices=FACE_HOUSE,
        shown="a face or a house in noise",
        description=(
            "A face (1) or a house (2) in noise. One key press gives the category and the confidence rating together"
        ),
        level_name="contrast",
        higher_is_easier=True,
        rates_separately=False,
        pictures="stored",
    )
    template = built_in("faces").read_text("utf-8")

    design: BlockDesign
    contrast: ContrastPair
    stimulus: FaceStimulus
    keys: FaceKeys
    text: FaceText

    @property
    def n_ratings(self) -> int:
        return len(self.text.ratings)

    def trial_fields(self, level: float) -> dict[str, float]:
        return {"contrast": level, "noise_level": self.stimulus.noise}

    @property
    def image_set(self) -> str:
        """A folder's path may hold somebody's name, so a lab's pictures are only called "own"."""
        return self.stimulus.images if self.stimulus.images in _BUILT_IN_IMAGES else "own"

    def with_images(self, images: str) -> Self:
        """The same protocol with another value of `stimulus.images`."""
        stimulus = self.stimulus.model_copy(update={"images": images})
        return self.model_copy(update={"stimulus": stimulus})

    def with_stand_in_pictures(self) -> Self:
        return self.with_images("drawn")

    def with_paths_from(self, folder: Path) -> Self:
        if self.stimulus.images in _BUILT_IN_IMAGES:
            return self
        return self.with_images(str(folder / Path(self.stimulus.images).expanduser()))

    def shareable(self) -> dict[str, Any]:
        settings = super().shareable()
        settings["stimulus"]["images"] = self.image_set
        return settings

    @model_validator(mode="after")
    def _tell_the_keys(self) -> Self:
        if len(self.keys.answer) != 2 * self.n_ratings:
            raise ValueError(f"keys.answer needs {2 * self.n_ratings} keys, two for each of text.ratings")
        if self.counterbalance.keys and "{keys}" not in self.text.welcome:
            raise ValueError("with counterbalanced keys, text.welcome must hold {keys}")
        return self

    @model_validator(mode="after")
    def _never_clip(self) -> Self:
        if self.thresholding.highest > MAX_CONTRAST:
            raise ValueError(f"thresholding.highest must be {MAX_CONTRAST:g} or less, or the picture would be clipped")
        return self


register_protocol("faces", FaceProtocol, built_in=True)
