"""The face/house task. Plans and simulated patients share its observer, which so lives in `analysis.observers`."""

# pyright: reportIncompatibleVariableOverride=false

import numpy as np

from ..stimuli import HAXBY, ImageSet
from ..trials import FaceProtocol, PlannedTrial, Protocol
from .schedule import Images
from .tasks import KeyMap, Meaning, Task, fill, register_task

FACE = 1
HOUSE = 2
_GAP = " " * 6  # between two keys' legends


class FaceTask(Task):
    protocol_type = FaceProtocol
    protocol: FaceProtocol
    images: ImageSet

    @classmethod
    def prepare_images(cls, protocol: Protocol) -> ImageSet:
        assert isinstance(protocol, FaceProtocol)
        try:
            return ImageSet.prepare(protocol.stimulus.images)
        except OSError as error:
            if protocol.stimulus.images != HAXBY:
                raise
            raise OSError(f'{error} For a dry run, a protocol can set stimulus.images = "drawn".') from None

    def image_numbers(self) -> Images:
        categories = self.images.categories
        return {category: (np.flatnonzero(categories == category) + 1).tolist() for category in (FACE, HOUSE)}

    def pixels(self, trial: PlannedTrial) -> np.ndarray:
        return self.images.noisy(trial.image, trial.level, trial.noise_level, trial.noise_seed)

    def stimulus_name(self, stimulus: int) -> str:
        return self.protocol.text.face if stimulus == FACE else self.protocol.text.house

    def key_map(self) -> KeyMap:
        """One row of keys runs from the surest face to the surest house, or for half the participants back."""
        ratings = range(1, self.protocol.n_ratings + 1)
        answers = [(FACE, rating) for rating in reversed(ratings)] + [(HOUSE, rating) for rating in ratings]
        if self.group.keys_reversed:
            answers.reverse()
        keys = dict(zip(self.protocol.keys.answer, answers, strict=True))
        meanings = {key: Meaning(category, rating) for key, (category, rating) in keys.items()}
        return KeyMap(choice=meanings, confidence={}, words={"keys": self._legend(keys)})

    def _legend(self, keys: dict[str, tuple[int, int]]) -> str:
        """What each key means, from its category and its rating. A line may break only between the categories."""
        text = self.protocol.text
        entries = []
        for key, (category, rating) in keys.items():
            words = {"key": key.upper(), "category": self.stimulus_name(category), "rating": text.ratings[rating - 1]}
            entries.append(fill(text.key, words))
        middle = self.protocol.n_ratings
        halves = [_GAP.join(entries[:middle]), _GAP.join(entries[middle:])]
        return _GAP.join(half.replace(" ", "\N{NO-BREAK SPACE}") for half in halves)


register_task("faces", FaceTask)
