"""The eight-digit task. Its simulated observer is RTNet, and so lives in `analysis.observers`."""

# pyright: reportIncompatibleVariableOverride=false

from collections.abc import Iterator

import numpy as np

from ..stimuli import noisy_digit
from ..trials import DigitProtocol, PlannedTrial
from .schedule import plan_digits, spare_digits, thresholding_trials
from .tasks import Task, register_task


class DigitTask(Task):
    protocol_type = DigitProtocol
    coarse_side = 28
    protocol: DigitProtocol

    def plan(self, seed: int) -> list[PlannedTrial]:
        return plan_digits(self.protocol, seed, self.group.first_instruction)

    def thresholding(self, seed: int) -> Iterator[PlannedTrial]:
        return thresholding_trials(self.protocol, spare_digits(self.protocol), seed)

    def pixels(self, trial: PlannedTrial) -> np.ndarray:
        return noisy_digit(trial.image, trial.noise_level, trial.noise_seed)


register_task("digits", DigitTask)
