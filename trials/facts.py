"""What the readers of a session need to know of its task. They ask this, and never the task's name."""

from typing import Annotated, Literal

from pydantic import Field

from ..core.limits import MAX_CHOICES
from .settings import SettingsSection

Label = Annotated[str, Field(min_length=1, max_length=100)]
Sentence = Annotated[str, Field(min_length=1, max_length=1000)]


class TaskFacts(SettingsSection):
    """Plain data about a task. A plug-in's journals carry them, so they can be read without the plug-in.

    Attributes:
        title: The task's name on the live page, such as "Digit task".
        choices: A label for each answer. Trials number them from 1, in this order.
        shown: What a trial shows, to follow the words "Each trial showed" in a methods paragraph.
        description: The stimulus and the answer in one sentence, for the readme of an export.
        level_name: What thresholding varies, such as "contrast". The protocol has a section of this name.
        higher_is_easier: True for a level such as contrast, and False for one such as noise.
        rates_separately: Whether the rating has a prompt and an RT of its own, after the choice.
        pictures: "mnist" for the digits that the shipped RTNet can see, "stored" for a set of which each session
            keeps a copy, and "generated" for pictures that are drawn anew on each trial.
        trial_types: Each stimulus's name in a BIDS export, where that is not its label.
        level_column: The level's column in a Confidence Database export, where that is not `level_name`.
    """

    title: Label
    choices: tuple[Label, ...] = Field(min_length=2, max_length=MAX_CHOICES)
    shown: Sentence
    description: Sentence
    level_name: str = Field(pattern=r"^[a-z][a-z0-9_]{0,31}$")
    higher_is_easier: bool
    rates_separately: bool = True
    pictures: Literal["mnist", "stored", "generated"] = "generated"
    trial_types: tuple[Label, ...] = ()
    level_column: Label | None = None

    @property
    def shows_mnist(self) -> bool:
        """Whether the shipped RTNet can be shown the same pictures as the participant."""
        return self.pictures == "mnist"
