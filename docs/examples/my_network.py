"""An observer network of your own: a linear classifier of the digits, whose noisy outputs race to a threshold.

    howsure --plugin my_network.py fit data --network linear --out results

howsure asks it for simulated trials on the pictures that people saw, checks and caches them, and fits the confidence
strategies to them as it does to RTNet's.
"""

from typing import Any

import numpy as np
from scipy.special import softmax

from howsure.model import Decisions, Grid, ObserverNetwork, Runs, observer_network, race
from howsure.stimuli import training_digits

RIDGE = 2.0  # the same as training under pixel noise of this variance
GAIN = 8.0  # from the classifier's outputs, which aim at 0 and 1, to logits
STEP_NOISE = 1.5  # the SD of the noise that is added to each logit, afresh at each step


def as_rows(images: np.ndarray) -> np.ndarray:
    """From uint8 pictures (n, 28, 28) to (n, 784), in SDs of MNIST's pixels. That is the unit of a grid's noise."""
    return (images.reshape(len(images), -1) / 255 - 0.1307) / 0.3081


def train_weights() -> np.ndarray:
    """Return the weights (784, 8) of a ridge regression from the pixels to the digit."""
    digits = training_digits()
    pixels = as_rows(digits.images[:5000])
    targets = np.eye(8)[digits.labels[:5000] - 1]
    penalty = RIDGE * len(pixels) * np.eye(pixels.shape[1])
    return GAIN * np.linalg.solve(pixels.T @ pixels + penalty, pixels.T @ targets)


def decide(seen: np.ndarray, grid: Grid, rng: np.random.Generator) -> Decisions:
    """Sum noisy samples of each trial's logits, (trials, 8), until they reach each of the grid's thresholds."""

    def take_step(running: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        logits = rng.normal(seen[running], STEP_NOISE)
        return softmax(logits, axis=1), logits

    return race(take_step, n_trials=len(seen), n_options=8, thresholds=grid.thresholds)


@observer_network("linear")
class LinearClassifier(ObserverNetwork):
    def simulate(self, images: np.ndarray, grid: Grid) -> Runs:
        """Show every picture `grid.runs(len(images))` times at each of the grid's noise levels."""
        rng = np.random.default_rng([grid.seed, *images])
        weights = train_weights()
        clean = as_rows(self.pictures(images).images) @ weights
        clean = np.tile(clean, (grid.runs(len(images)), 1))  # all the pictures, run after run
        races = []
        for noise in grid.noise:
            # Normal noise on the pixels is normal noise on the logits, so no noisy picture need be drawn.
            from_pixels = rng.multivariate_normal(np.zeros(8), weights.T @ weights, len(clean), method="cholesky")
            races.append(decide(clean + noise * from_pixels, grid, rng))
        return Runs.of_races(races, len(images))

    def describe(self) -> dict[str, Any]:
        """This goes into result.json."""
        return {"ridge": RIDGE, "gain": GAIN, "step_noise": STEP_NOISE}

    def methods(self, summed: str) -> str:
        """This goes into the report's methods paragraph."""
        return f"The observer was a linear classifier with noisy outputs, and its {summed} values were summed."

    @property
    def title(self) -> str:
        return "a linear classifier"
