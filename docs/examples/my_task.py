"""A task of one's own: is a grating tilted to the left or to the right?

howsure --plugin my_task.py run gratings --participant p1
"""

import math
import random

import numpy as np

from howsure.experiment import SimulatedAnswer, Task, register_task
from howsure.trials import BlockDesign, LevelPair, PlannedTrial, ProtocolInTurn, SettingsSection, TaskFacts

SIDE = 256  # of the picture, in pixels
DIRECTION = {1: -1, 2: +1}  # of each stimulus's tilt: left is anticlockwise

# The defaults, which `howsure template gratings` writes out. What is not here, such as the timing, has usual values.
TEMPLATE = """
[tilt]  # degrees from the vertical, in practice and wherever thresholding is not enabled
easy = 4.0
difficult = 2.0

[grating]
cycles = 8  # across the picture
contrast = 0.3
noise = 0.15  # the SD of each pixel, as a share of the mean luminance

[thresholding]
lowest = 0.1  # the range of tilts that it may use
highest = 30.0

[keys]
choice = ["left", "right"]

[text]
welcome = "Say which way the top of the stripes leans, with {first} or {last}. Then say how sure you are."
choice = "{first} or {last}?"
"""


class Grating(SettingsSection):
    cycles: float
    contrast: float
    noise: float


class GratingProtocol(ProtocolInTurn):
    """The settings. A `ProtocolInTurn` takes a key for the choice, and then a key for the rating."""

    facts = TaskFacts(
        title="Grating task",
        choices=("left", "right"),
        shown="a grating in noise, tilted to the left or to the right",
        description="A grating tilted to the left (1) or to the right (2), a choice, then a confidence rating",
        level_name="tilt",  # thresholding varies this,
        higher_is_easier=True,  # and raises it to make the task easier
    )
    template = TEMPLATE

    design: BlockDesign  # each block has both stimuli equally often at both levels
    tilt: LevelPair
    grating: Grating


class GratingTask(Task):
    protocol_type = GratingProtocol
    protocol: GratingProtocol

    def pixels(self, trial: PlannedTrial) -> np.ndarray:
        """Stripes and noise under a Gaussian window, as luminance from 0 to 255."""
        grating = self.protocol.grating
        angle = math.radians(DIRECTION[trial.stimulus] * trial.level)
        down, right = np.mgrid[-0.5 : 0.5 : SIDE * 1j, -0.5 : 0.5 : SIDE * 1j]
        across_stripes = right * math.cos(angle) + down * math.sin(angle)
        stripes = grating.contrast * np.sin(2 * np.pi * grating.cycles * across_stripes)
        noise = np.random.default_rng(trial.noise_seed).normal(0, grating.noise, stripes.shape)
        window = np.exp(-(right**2 + down**2) / (2 * 0.15**2))
        luminance = 128 * (1 + window * (stripes + noise))
        return luminance.round().clip(0, 255).astype(np.uint8)

    def simulated_answer(self, trial: PlannedTrial, rng: random.Random) -> SimulatedAnswer:
        """An observer who sees the tilt with an SD of 2 degrees, and gains one rating with each 1.5 degrees."""
        seen_tilt = rng.gauss(DIRECTION[trial.stimulus] * trial.level, 2)
        rating = min(1 + int(abs(seen_tilt) / 1.5), self.protocol.n_ratings)
        return SimulatedAnswer(
            response=1 if seen_tilt < 0 else 2,
            rt=rng.uniform(0.4, 0.9),
            confidence=rating,
            confidence_rt=rng.uniform(0.3, 0.6),
        )


register_task("gratings", GratingTask)
