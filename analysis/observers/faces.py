"""A simulated participant in the face/house task: signal detection, with noise in its confidence."""

import math
import random
from dataclasses import asdict, dataclass
from typing import Any

from ...trials import PlannedTrial


@dataclass(frozen=True)
class FaceObserver:
    seed: int
    n_ratings: int
    contrast_at_unit_d_prime: float = 0.05
    exponent: float = 1.5  # of d' against contrast
    confidence_noise: float = 0.4
    lapse: float = 0.02

    @property
    def truth(self) -> dict[str, Any]:
        return {"strategy": "signal detection"} | asdict(self)

    @classmethod
    def d_prime(cls, contrast: float) -> float:
        """Of the usual observer."""
        return (contrast / cls.contrast_at_unit_d_prime) ** cls.exponent

    def __call__(self, trial: PlannedTrial) -> tuple[int, float, int, float]:
        rng = random.Random(f"{self.seed} {trial.phase} {trial.trial}")
        d_prime = (trial.level / self.contrast_at_unit_d_prime) ** self.exponent
        evidence = rng.gauss(d_prime * (trial.stimulus - 1.5), 1)
        rt = (0.4 + (0.4 if trial.instruction == "speed" else 1) / (1 + abs(evidence))) * rng.lognormvariate(0, 0.15)
        if rng.random() < self.lapse:
            return rng.randint(1, 2), rt, rng.randint(1, self.n_ratings), 0
        # The criteria part the range from 0 to 2 evenly.
        rating = math.ceil((abs(evidence) + rng.gauss(0, self.confidence_noise)) * self.n_ratings / 2)
        return 1 + (evidence > 0), rt, min(max(rating, 1), self.n_ratings), 0
