"""What differs between the two tasks: the pictures, the keys and what the texts say of them."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..stimuli import ImageSet, noisy_digit
from ..trials import DigitProtocol, FaceProtocol, Group, PlannedTrial, Protocol
from .schedule import plan_digits, plan_faces, spare_digits, thresholding_trials

_GAP = " " * 6


class Meaning(NamedTuple):
    """What a key says."""

    response: int | None = None
    confidence: int | None = None


class Task(ABC):
    """A protocol as one participant gets it."""

    protocol: Protocol
    choice_keys: dict[str, Meaning]
    confidence_keys: dict[str, Meaning]  # none where the choice key gives the rating too
    _words: dict[str, str]  # for the placeholders in texts

    def text(self, name: str, **words: object) -> str:
        known = self._words | {key: str(word) for key, word in words.items()}
        return _fill(getattr(self.protocol.text, name), known)

    def feedback(self, stimulus: int, correct: bool) -> str:
        return self.text("correct" if correct else "wrong", digit=stimulus, category=self._name(stimulus))

    def _name(self, stimulus: int) -> str:
        return str(stimulus)

    def at_level(self, trial: PlannedTrial, difficulty: str, level: float) -> PlannedTrial:
        field = "noise_level" if trial.contrast is None else "contrast"
        return trial.model_copy(update={"difficulty": difficulty, field: level})

    @abstractmethod
    def plan(self, seed: int) -> list[PlannedTrial]: ...

    @abstractmethod
    def thresholding(self, seed: int) -> Iterator[PlannedTrial]: ...

    @abstractmethod
    def pixels(self, trial: PlannedTrial) -> np.ndarray: ...


class DigitTask(Task):
    def __init__(self, protocol: DigitProtocol, group: Group) -> None:
        self.protocol = self._protocol = protocol
        self._group, choices = group, protocol.keys.choice
        ratings = protocol.keys.confidence[:: -1 if group.keys_reversed else 1]
        self.choice_keys = {key: Meaning(response=n) for n, key in enumerate(choices, 1)}
        self.confidence_keys = {key: Meaning(confidence=n) for n, key in enumerate(ratings, 1)}
        ends = {"first": choices[0], "last": choices[-1], "lowest": ratings[0], "highest": ratings[-1]}
        self._words = {name: key.upper() for name, key in ends.items()}

    def plan(self, seed: int) -> list[PlannedTrial]:
        return plan_digits(self._protocol, seed, self._group.first_instruction)

    def thresholding(self, seed: int) -> Iterator[PlannedTrial]:
        return thresholding_trials(self._protocol, spare_digits(self._protocol), seed)

    def pixels(self, trial: PlannedTrial) -> np.ndarray:
        return noisy_digit(trial.image, trial.noise_level, trial.noise_seed)


class FaceTask(Task):
    def __init__(self, protocol: FaceProtocol, group: Group, images: ImageSet) -> None:
        self.protocol = self._protocol = protocol
        self._group, self._images = group, images
        self._numbers = {category: (np.flatnonzero(images.categories == category) + 1).tolist() for category in (1, 2)}
        ratings, text = range(1, protocol.n_ratings + 1), protocol.text
        answers = [(1, rating) for rating in reversed(ratings)] + [(2, rating) for rating in ratings]
        keys = dict(zip(protocol.keys.answer, answers[:: -1 if group.keys_reversed else 1], strict=True))
        self.choice_keys, self.confidence_keys = {key: Meaning(*answer) for key, answer in keys.items()}, {}
        legend = [
            _fill(text.key, {"key": key.upper(), "category": self._name(category), "rating": text.ratings[rating - 1]})
            for key, (category, rating) in keys.items()
        ]
        # A line may break only between the two categories.
        halves = (_GAP.join(half) for half in (legend[: len(ratings)], legend[len(ratings) :]))
        self._words = {"keys": _GAP.join(half.replace(" ", "\N{NO-BREAK SPACE}") for half in halves)}

    def _name(self, stimulus: int) -> str:
        return (self._protocol.text.face, self._protocol.text.house)[stimulus - 1]

    def plan(self, seed: int) -> list[PlannedTrial]:
        return plan_faces(self._protocol, self._numbers, seed, self._group.first_instruction)

    def thresholding(self, seed: int) -> Iterator[PlannedTrial]:
        return thresholding_trials(self._protocol, self._numbers, seed)

    def pixels(self, trial: PlannedTrial) -> np.ndarray:
        return self._images.noisy(trial.image, trial.level, trial.noise_level, trial.noise_seed)


def _fill(text: str, words: dict[str, str]) -> str:
    """Unlike str.format, this leaves every other brace as it is."""
    return re.sub(r"\{(\w+)\}", lambda placeholder: words.get(placeholder[1], placeholder[0]), text)
