"""Protocols: every setting of a task, from a TOML file."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

from pydantic import model_validator

from ..core.errors import InputError
from . import sections
from .settings import Settings, built_in, overlay, read_toml, validate

PROTOCOL_VERSION = 2
BUILT_IN_IMAGES = ("haxby2001", "drawn")
# Sessions that differ only in these are of one condition: wording, keys, length, and how the levels were searched for.
_INCIDENTAL: dict[str, Any] = {
    "version": True,
    "text": True,
    "keys": True,
    "counterbalance": True,
    "design": {"blocks", "practice_trials"},
    "stimulus": {"font", "text_size", "fixation_size"},
    "timing": {"double_press"},
    "thresholding": {"lowest", "highest", "max_trials", "precision", "tolerance", "break_every"},
}


class _Protocol(Settings):
    n_choices: ClassVar[int]
    level_name: ClassVar[str]  # what sets the difficulty

    version: Literal[2]
    thresholding: sections.Thresholding
    timing: sections.Timing
    feedback: sections.Feedback
    counterbalance: sections.Counterbalance

    @property
    def levels(self) -> dict[str, float]:
        """By difficulty: those of practice, and of the main blocks where nothing replaces them."""
        return getattr(self, self.level_name).model_dump()

    def shareable(self) -> dict[str, Any]:
        """The settings as they go into a journal and over LSL."""
        return self.model_dump(mode="json")

    def conditions(self) -> dict[str, Any]:
        """The settings that could change what is measured, by dotted names such as "timing.stimulus"."""
        sections = self.model_dump(mode="json", exclude=_INCIDENTAL | {"task": True})
        return {f"{section}.{name}": value for section, own in sections.items() for name, value in own.items()}

    @model_validator(mode="after")
    def _aim_above_chance(self) -> Self:
        if self.thresholding.difficult < (lowest := 1 / self.n_choices + 0.05):
            raise ValueError(f"thresholding.difficult must be {lowest:g} or more, to stand clear of chance")
        return self


class DigitProtocol(_Protocol):
    n_choices = sections.N_DIGITS
    level_name = "noise"

    task: Literal["digits"]
    design: sections.DigitDesign
    noise: sections.Noise
    stimulus: sections.Stimulus
    keys: sections.DigitKeys
    text: sections.DigitText

    @property
    def n_ratings(self) -> int:
        return len(self.keys.confidence)

    @model_validator(mode="after")
    def _tell_the_keys(self) -> Self:
        if self.counterbalance.keys and not all(name in self.text.confidence for name in ("{lowest}", "{highest}")):
            raise ValueError("with counterbalanced keys, text.confidence must hold {lowest} and {highest}")
        return self


class FaceProtocol(_Protocol):
    n_choices = 2
    level_name = "contrast"

    task: Literal["faces"]
    design: sections.FaceDesign
    contrast: sections.Contrast
    stimulus: sections.FaceStimulus
    keys: sections.FaceKeys
    text: sections.FaceText

    @property
    def n_ratings(self) -> int:
        return len(self.text.ratings)

    def with_images(self, images: str) -> Self:
        return self.model_copy(update={"stimulus": self.stimulus.model_copy(update={"images": images})})

    def shareable(self) -> dict[str, Any]:
        """A folder's path may hold somebody's name, so it is left out."""
        shared = self if self.stimulus.images in BUILT_IN_IMAGES else self.with_images("own")
        return shared.model_dump(mode="json")

    @model_validator(mode="after")
    def _tell_the_keys(self) -> Self:
        if len(self.keys.answer) != 2 * self.n_ratings:
            raise ValueError(f"keys.answer needs {2 * self.n_ratings} keys, two for each of text.ratings")
        if self.counterbalance.keys and "{keys}" not in self.text.welcome:
            raise ValueError("with counterbalanced keys, text.welcome must hold {keys}")
        if self.thresholding.highest > 0.5:
            raise ValueError("thresholding.highest must be 0.5 or less, or the picture would be clipped")
        return self


Protocol = DigitProtocol | FaceProtocol
TASKS: dict[str, type[Protocol]] = {"digits": DigitProtocol, "faces": FaceProtocol}

# What version 1 meant where it was silent.
_VERSION_1 = {
    "thresholding": {"enabled": False},
    "stimulus": {"height": 0.2},
    "text": {"main": "The main task starts now. There is no feedback."},
}


def parse_protocol(settings: dict[str, Any], source: object) -> Protocol:
    """Settings of any released version, over the task's built-in ones."""
    task, version = str(settings.get("task")), settings.get("version")
    if task not in TASKS:
        raise InputError(f'{source} names no task. Put task = "digits" or task = "faces" at its top.')
    if isinstance(version, int) and version > PROTOCOL_VERSION:
        raise InputError(f"{source} is for a newer howsure. Upgrade howsure to use it.")
    if version == 1:
        settings = (overlay(_VERSION_1, settings) if task == "digits" else settings) | {"version": 2}
    return validate(TASKS[task], task, settings, source)


def protocol_labels(conditions: Sequence[Mapping[str, Any]]) -> list[str]:
    """Name each session's protocol by the settings in which the sessions differ, such as "timing.stimulus=0.3".

    Args:
        conditions: Each session's, from `conditions`. If all are alike, each label is "".
    """
    shared = [name for name in conditions[0] if all(name in own for own in conditions)] if conditions else []
    differing = [name for name in shared if any(own[name] != conditions[0][name] for own in conditions)]
    return [" ".join(f"{name}={_plain(own[name])}" for name in differing) for own in conditions]


def _plain(value: Any) -> str:
    return "/".join(map(str, value)) if isinstance(value, list) else str(value)


def load_protocol(name: str | Path) -> Protocol:
    """The built-in protocol "digits" or "faces", or a TOML file whose settings replace the built-in ones."""
    path = built_in(str(name)) if name in TASKS else Path(name)
    if not path.is_file():
        raise InputError(f"There is no task or protocol file {name}. Give digits, faces or the path of a TOML file.")
    protocol = parse_protocol(read_toml(path), path)
    if isinstance(protocol, FaceProtocol) and protocol.stimulus.images not in BUILT_IN_IMAGES:
        return protocol.with_images(str(path.resolve().parent / Path(protocol.stimulus.images).expanduser()))
    return protocol
