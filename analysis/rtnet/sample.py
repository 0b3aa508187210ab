"""The network doing the group's task: the simulated trials on which every strategy is scored."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ...core.errors import InputError
from ...model import Bank, Grid, ObserverNetwork, cached_bank
from ...stimuli import task_digits, task_pool
from ...trials import N_DIGITS
from ..strategies import Options, Readout
from .matching import Conditions, Match
from .posterior import EvidenceMoments

MIN_HELD_OUT = 100  # images of each digit, for a normal with 44 parameters


def held_out_moments(network: ObserverNetwork, grid: Grid, task_images: np.ndarray) -> EvidenceMoments:
    """Return the moments of the network's evidence on the MNIST test images that are not among `task_images`.

    One run of every test image is simulated, so that the same cached bank serves all designs.
    """
    pool = task_pool()
    unused_labels = task_digits(np.setdiff1d(pool, task_images)).labels
    fewest = np.bincount(unused_labels, minlength=N_DIGITS + 1)[1:].min()
    if fewest < MIN_HELD_OUT:
        raise InputError(
            f"The task leaves only {fewest} test images of one digit unused, and the posteriors need "
            f"{MIN_HELD_OUT}. Fit fewer images at a time."
        )
    bank = cached_bank(network, pool, replace(grid, trials=len(pool)))
    return EvidenceMoments(bank, task_images)


def outcome_cell(condition: np.ndarray, stimulus: np.ndarray, choice: np.ndarray) -> np.ndarray:
    """Return the flat place in [condition, stimulus, error or correct]. Conditions count from 0, and digits from 1."""
    return 2 * (N_DIGITS * condition + stimulus - 1) + (choice == stimulus)


@dataclass(frozen=True)
class SimulatedTrials:
    """A bank's trials, weighted so that each image and condition is as common as it was for the group.

    Attributes:
        condition: The code of the condition, from 0. This and the other arrays are [trial].
        image: The image's number.
        stimulus: The digit that it shows.
        choice: The digit that the network chose.
        steps: The number of steps that it took.
        weight: The trial's share of all. The weights sum to 1.
        readout: What the strategies may look at.
    """

    condition: np.ndarray
    image: np.ndarray
    stimulus: np.ndarray
    choice: np.ndarray
    steps: np.ndarray
    weight: np.ndarray
    readout: Readout

    @property
    def cell(self) -> np.ndarray:
        """Each trial's place in [condition, stimulus, error or correct]."""
        return outcome_cell(self.condition, self.stimulus, self.choice)

    @classmethod
    def draw(
        cls, bank: Bank, moments: EvidenceMoments, conditions: Conditions, match: Match, shared_covariance: bool = False
    ) -> Self:
        """Take every run of each condition's images, at the condition's matched noise and threshold.

        Args:
            bank: The network's runs on the task's images.
            moments: Those of its evidence on other images, which give the posteriors.
            conditions: What the group was shown.
            match: The noise and threshold for each condition.
            shared_covariance: Whether the posteriors use one covariance for all digits.
        """
        shares = conditions.shown / conditions.shown.sum()
        mixture = np.zeros(bank.choice.shape[:2])  # the share of trials at each [noise, threshold]
        parts = []
        for condition, (difficulty, instruction) in enumerate(np.ndindex(shares.shape[:2])):
            images = np.flatnonzero(shares[difficulty, instruction])
            threshold = match.threshold_index[instruction]
            for level in np.flatnonzero(match.noise_shares[difficulty]):
                image_weight = shares[difficulty, instruction, images] * match.noise_shares[difficulty, level]
                mixture[level, threshold] += image_weight.sum()
                parts.append(
                    {
                        "condition": np.full(bank.n_runs * len(images), condition),
                        "image": np.tile(images, bank.n_runs),
                        "weight": np.tile(image_weight / bank.n_runs, bank.n_runs),
                        "choice": bank.choice[level, threshold].take(images, axis=1).ravel(),
                        "steps": bank.steps[level, threshold].take(images, axis=1).ravel(),
                        "evidence": bank.evidence[level, threshold].take(images, axis=1).reshape(-1, bank.n_options),
                    }
                )
        joined = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

        choice = joined["choice"]
        evidence = np.ascontiguousarray(joined["evidence"].T, np.float32)
        log_posterior = moments.log_posterior(evidence, mixture, shared_covariance)
        return cls(
            condition=joined["condition"],
            image=bank.images[joined["image"]],
            stimulus=bank.labels[joined["image"]],
            choice=choice,
            steps=joined["steps"],
            weight=joined["weight"],
            readout=Readout(Options.split(evidence, choice), Options.split(log_posterior, choice), joined["weight"]),
        )
