"""RTNet doing the group's task: the simulated trials on which every strategy is scored."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ...core.errors import InputError
from ...model import Bank, Ensemble, Grid, cached_bank
from ...stimuli import task_digits, task_pool
from ...trials import N_DIGITS
from ..strategies import Options, Readout
from .matching import Conditions, Match
from .posterior import EvidenceMoments

MIN_HELD_OUT = 100  # images of each digit, for a normal with 44 parameters


def held_out_moments(ensemble: Ensemble, grid: Grid, task_images: np.ndarray) -> EvidenceMoments:
    """One run of every test image is simulated, so that this bank serves all designs."""
    pool = task_pool()
    fewest = np.bincount(task_digits(np.setdiff1d(pool, task_images)).labels, minlength=9)[1:].min()
    if fewest < MIN_HELD_OUT:
        raise InputError(
            f"The task leaves only {fewest} test images of one digit unused, and the posteriors need "
            f"{MIN_HELD_OUT}. Fit fewer images at a time."
        )
    bank = cached_bank(ensemble, pool, replace(grid, trials=len(pool)))
    return EvidenceMoments(bank, task_images)


def outcome_cell(condition: np.ndarray, stimulus: np.ndarray, choice: np.ndarray) -> np.ndarray:
    """Return the flat place in [condition, stimulus, error or correct]. Conditions count from 0, and digits from 1."""
    return 2 * (N_DIGITS * condition + stimulus - 1) + (choice == stimulus)


@dataclass(frozen=True)
class Sample:
    """Simulated trials, weighted so that each image and condition is as common as it was for the group."""

    condition: np.ndarray  # difficulty * number of instructions + instruction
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
        parts, mixture = [], np.zeros(bank.choice.shape[:2])
        runs = bank.choice.shape[2]
        shares = conditions.shown / conditions.shown.sum()
        for condition, (d, i) in enumerate(np.ndindex(shares.shape[:2])):
            images, threshold = np.flatnonzero(shares[d, i]), match.threshold_index[i]
            for level in np.flatnonzero(match.noise_shares[d]):
                weight = shares[d, i, images] * match.noise_shares[d, level]
                mixture[level, threshold] += weight.sum()
                parts.append(
                    (
                        np.full(runs * len(images), condition),
                        np.tile(images, runs),
                        np.tile(weight / runs, runs),
                        *(
                            array[level, threshold].take(images, axis=1).reshape(-1, *array.shape[4:])
                            for array in (bank.choice, bank.steps, bank.evidence)
                        ),
                    )
                )
        condition, image, weight, choice, steps, evidence = map(np.concatenate, zip(*parts, strict=True))
        evidence = np.ascontiguousarray(evidence.T, np.float32)
        log_posterior = moments.log_posterior(evidence, mixture, shared_covariance)
        readout = Readout(Options.split(evidence, choice), Options.split(log_posterior, choice), weight)
        stimulus = task_digits(bank.images).labels[image]
        return cls(condition, bank.images[image], stimulus, choice, steps, weight, readout)
