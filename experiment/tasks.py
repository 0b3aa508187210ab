"""The task plug-in: a subclass of `Task` and one call of `register_task`. docs/examples/my_task.py is one."""

import inspect
import random
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import ClassVar, NamedTuple

import numpy as np

from ..core.errors import InputError
from ..core.plugins import Registry
from ..stimuli import ImageSet
from ..trials import Group, PlannedTrial, Protocol, ProtocolInTurn
from ..trials.protocol import register_protocol
from .schedule import Images, plan_blocks, thresholding_trials


class Meaning(NamedTuple):
    """What a key says. Choices and ratings count from 1."""

    response: int | None = None
    confidence: int | None = None


class KeyMap(NamedTuple):
    """A participant's keys.

    Attributes:
        choice: The meaning of each key that answers the first prompt.
        confidence: The same for the second prompt. It is empty where the first key gives the rating too.
        words: What each placeholder in the protocol's texts stands for, such as {"first": "1"}.
    """

    choice: dict[str, Meaning]
    confidence: dict[str, Meaning]
    words: dict[str, str]


class SimulatedAnswer(NamedTuple):
    """What a simulated observer does on one trial. Choices and ratings count from 1, and times are in seconds."""

    response: int
    rt: float
    confidence: int
    confidence_rt: float


class Task(ABC):
    """A protocol as one participant gets it.

    A subclass names its `protocol_type` and draws its `pixels`. The other methods have defaults to override.

    Args:
        protocol: An instance of `protocol_type`.
        group: The participant's cell of the counterbalanced design.
        images: What `prepare_images` gave when the session began.

    Attributes:
        protocol_type: The task's settings, their template, and what thresholding varies and in which direction.
        coarse_side: The side of a picture whose pixels are to show as sharp squares. None smooths the picture.
    """

    protocol_type: ClassVar[type[Protocol]]
    coarse_side: ClassVar[int | None] = None

    def __init__(self, protocol: Protocol, group: Group, images: ImageSet | None = None) -> None:
        self.protocol = protocol
        self.group = group
        self.images = images
        keys = self.key_map()
        self.choice_keys = keys.choice
        self.confidence_keys = keys.confidence
        self._words = keys.words

    @abstractmethod
    def pixels(self, trial: PlannedTrial) -> np.ndarray:
        """The trial's picture: luminance as uint8 [row, column], square, with row 0 at the top and 128 as the screen.

        Take all randomness from `trial.noise_seed`, so that the picture can be rebuilt from the journal.
        """

    @classmethod
    def prepare_images(cls, protocol: Protocol) -> ImageSet | None:
        """Pictures of which a session must keep its own copy, if there are any. OSError if they cannot be had."""
        return None

    def image_numbers(self) -> Images:
        """The numbers of each stimulus's pictures. By default each has one, with the stimulus's own number."""
        return {stimulus: [stimulus] for stimulus in range(1, self.protocol.n_choices + 1)}

    def plan(self, seed: int) -> list[PlannedTrial]:
        """Practice and then the main blocks, at the protocol's levels. A seed must always give the same trials."""
        return plan_blocks(self.protocol, self.image_numbers(), seed, self.group.first_instruction)

    def thresholding(self, seed: int) -> Iterator[PlannedTrial]:
        """An endless supply of trials, to which the staircase gives their levels."""
        return thresholding_trials(self.protocol, self.image_numbers(), seed)

    def key_map(self) -> KeyMap:
        """By default a key gives the choice and then another the rating, whose order may be counterbalanced."""
        if not isinstance(self.protocol, ProtocolInTurn):
            raise NotImplementedError(f"{type(self).__name__} needs a key_map, as its protocol is no ProtocolInTurn")
        choices = self.protocol.keys.choice
        ratings = self.protocol.keys.confidence
        if self.group.keys_reversed:
            ratings = ratings[::-1]
        ends = {"first": choices[0], "last": choices[-1], "lowest": ratings[0], "highest": ratings[-1]}
        return KeyMap(
            choice={key: Meaning(response=number) for number, key in enumerate(choices, 1)},
            confidence={key: Meaning(confidence=number) for number, key in enumerate(ratings, 1)},
            words={name: key.upper() for name, key in ends.items()},
        )

    def simulated_answer(self, trial: PlannedTrial, rng: random.Random) -> SimulatedAnswer:
        """How the task's simulated observer answers a trial. Take all randomness from `rng`."""
        raise NotImplementedError

    @property
    def simulates_answers(self) -> bool:
        return type(self).simulated_answer is not Task.simulated_answer

    def stimulus_name(self, stimulus: int) -> str:
        """What the participant's texts call a stimulus."""
        return self.protocol.facts.choices[stimulus - 1]

    def text(self, name: str, **words: object) -> str:
        """One of the protocol's texts, with the keys and these words in its placeholders."""
        known = self._words | {placeholder: str(word) for placeholder, word in words.items()}
        return fill(getattr(self.protocol.text, name), known)

    def feedback(self, stimulus: int, correct: bool) -> str:
        """The text that follows an answer to this stimulus."""
        return self.text("correct" if correct else "wrong", digit=stimulus, category=self.stimulus_name(stimulus))

    def at_level(self, trial: PlannedTrial, difficulty: str, level: float) -> PlannedTrial:
        """The same trial at another difficulty and level."""
        return trial.model_copy(update={"difficulty": difficulty, **self.protocol.trial_fields(level)})


TASKS = Registry[type[Task]]("task")


def register_task(name: str, task_type: type[Task]) -> None:
    """Add a task, which `run`, `check`, `template`, `demo` and `plan` then take by this name."""
    if not hasattr(task_type, "protocol_type") or inspect.isabstract(task_type):
        raise InputError(f"{task_type.__name__} is no whole task. Give it a `protocol_type` and a method `pixels`.")
    register_protocol(name, task_type.protocol_type)
    TASKS.add(name, task_type)


def fill(text: str, words: dict[str, str]) -> str:
    """Put words in a text's {placeholders}. Unlike str.format, this leaves every other brace as it is."""
    return re.sub(r"\{(\w+)\}", lambda placeholder: words.get(placeholder[1], placeholder[0]), text)
