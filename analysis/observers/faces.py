"""A simulated participant in the face/house task: signal detection, with noise in its confidence."""

import math
import random
from dataclasses import asdict, dataclass
from typing import Any

from ...trials import PlannedTrial


@dataclass(frozen=True)
class FaceObserver:
    """Its evidence is normal with an SD of 1, and with a mean of -d'/2 for a face and +d'/2 for a house.

    Attributes:
        seed: Of its answers.
        n_ratings: The points on its scale.
        contrast_at_unit_d_prime: With `exponent`, d' = (contrast / contrast_at_unit_d_prime) ** exponent.
        confidence_noise: The SD of what is added to the size of the evidence before it is rated.
        lapse: The probability of a choice and a rating made at random.
    """

    seed: int
    n_ratings: int
    contrast_at_unit_d_prime: float = 0.05
    exponent: float = 1.5
    confidence_noise: float = 0.4
    lapse: float = 0.02

    @property
    def truth(self) -> dict[str, Any]:
        """Its parameters, for the journal's header."""
        return {"strategy": "signal detection"} | asdict(self)

    @classmethod
    def d_prime(cls, contrast: float) -> float:
        """The usual observer's d' at an RMS contrast."""
        return (contrast / cls.contrast_at_unit_d_prime) ** cls.exponent

    def __call__(self, trial: PlannedTrial) -> tuple[int, float, int, float]:
        """A trial's response, its RT in seconds, its rating, and 0, as the rating has no RT of its own."""
        rng = random.Random(f"{self.seed} {trial.phase} {trial.trial}")
        d_prime = (trial.level / self.contrast_at_unit_d_prime) ** self.exponent
        evidence = rng.gauss(d_prime * (trial.stimulus - 1.5), 1)
        longest_decision = 0.4 if trial.instruction == "speed" else 1  # seconds, with no evidence either way
        rt = (0.4 + longest_decision / (1 + abs(evidence))) * rng.lognormvariate(0, 0.15)
        if rng.random() < self.lapse:
            return rng.randint(1, 2), rt, rng.randint(1, self.n_ratings), 0
        response = 2 if evidence > 0 else 1
        confidence = abs(evidence) + rng.gauss(0, self.confidence_noise)
        rating = math.ceil(confidence * self.n_ratings / 2)  # the criteria part the range from 0 to 2 evenly
        return response, rt, min(max(rating, 1), self.n_ratings), 0
