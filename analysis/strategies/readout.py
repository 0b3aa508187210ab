"""What a confidence strategy may look at."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

# The parts of a read-out that a strategy can need. Only the individual fits know a person's biases.
PARTS = ("evidence", "log_posterior", "bias")
PARTS_WITHOUT_BIAS = ("evidence", "log_posterior")


@dataclass(frozen=True)
class Options:
    """One value for each option on each of n trials, with the chosen option set apart.

    Attributes:
        chosen: The chosen option's value, (n,).
        others: The values of the other options in no particular order, (options - 1, n).
    """

    chosen: np.ndarray
    others: np.ndarray

    @classmethod
    def split(cls, values: np.ndarray, choice: np.ndarray) -> Self:
        """Set the chosen options apart, given values (options, n) and each trial's choice (n,), counted from 1."""
        values = values.copy()
        of_choice = (choice - 1, np.arange(len(choice)))
        chosen = values[of_choice]
        # The last option takes the chosen one's place, so the rows before the last hold all the others.
        values[of_choice] = values[-1]
        return cls(chosen, values[:-1])

    @cached_property
    def rival(self) -> np.ndarray:
        """The best of the others, (n,). In posteriors or logits, it can beat the chosen option."""
        return self.others.max(axis=0)

    @cached_property
    def shares(self) -> np.ndarray:
        """exp(others - rival), (options - 1, n). Subtracting the rival prevents an overflow."""
        return np.exp(self.others - self.rival)

    @cached_property
    def log_odds(self) -> np.ndarray:
        """chosen - log(sum of exp(others)), (n,): the choice's log odds, if the values are log probabilities."""
        return self.chosen - self.rival - np.log(self.shares.sum(axis=0))


@dataclass(frozen=True)
class Readout:
    """What a strategy may look at, on n simulated trials.

    Attributes:
        evidence: The evidence for each option when the choice was made.
        log_posterior: The log probability that each option was shown, up to a constant for each trial.
        weight: How common each trial is, (n,).
        bias: What a person's response biases add to the evidence. Only the individual fits have it.
    """

    evidence: Options
    log_posterior: Options
    weight: np.ndarray
    bias: Options | None = None

    def in_sds(self, values: np.ndarray) -> np.ndarray:
        """Return values (n,) divided by their weighted SD over the trials."""
        deviations = values - np.average(values, weights=self.weight)
        return values / np.sqrt(np.average(deviations**2, weights=self.weight))
