"""The confidence strategies of Shekhar et al. 2025.

Criteria depend only on the order of trials, so a rule may return any increasing function of the paper's
variable. Probabilities round to 1.0 and would tie, so the rules that use them return log odds.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np


@dataclass(frozen=True)
class Options:
    """A value for the chosen digit, (n,), and for the seven others, (7, n)."""

    chosen: np.ndarray
    others: np.ndarray

    @classmethod
    def split(cls, values: np.ndarray, choice: np.ndarray) -> Self:
        """From values (8, n) and the chosen labels."""
        values, at = values.copy(), (choice - 1, np.arange(len(choice)))
        chosen = values[at]
        values[at] = values[-1]
        return cls(chosen, values[:-1])

    @cached_property
    def rival(self) -> np.ndarray:
        """The best of the others. In posteriors or logits, it can beat the chosen digit."""
        return self.others.max(axis=0)

    @cached_property
    def shares(self) -> np.ndarray:
        """exp(others), relative to the rival's."""
        return np.exp(self.others - self.rival)

    @cached_property
    def log_odds(self) -> np.ndarray:
        """Of the chosen digit, with the values taken as unnormalised log probabilities."""
        return self.chosen - self.rival - np.log(self.shares.sum(axis=0))


@dataclass(frozen=True)
class Readout:
    """What a strategy may look at, for n trials."""

    evidence: Options
    log_posterior: Options  # up to a constant for each trial
    weight: np.ndarray
    bias: Options | None = None  # what a person's response biases add to the evidence, in an individual fit

    def in_sds(self, values: np.ndarray) -> np.ndarray:
        """The values divided by their SD over trials."""
        deviations = values - np.average(values, weights=self.weight)
        return values / np.sqrt(np.average(deviations**2, weights=self.weight))


Rule = Callable[[Readout], np.ndarray]
STRATEGIES: dict[str, Rule] = {}


def strategy(*names: str) -> Callable[[Rule], Rule]:
    """Register a rule. Names that share a rule are one model, and are shown as tied."""

    def register(rule: Rule) -> Rule:
        STRATEGIES.update(dict.fromkeys(names, rule))
        return rule

    return register


@strategy("Top2Diff")
def top_two_difference(readout: Readout) -> np.ndarray:
    return readout.in_sds(readout.evidence.chosen - readout.evidence.rival)


@strategy("PE")
def positive_evidence(readout: Readout) -> np.ndarray:
    return readout.in_sds(readout.evidence.chosen)


@strategy("Softmax")
def softmax(readout: Readout) -> np.ndarray:
    return readout.evidence.log_odds


# ProbAvgRes is p - (1 - p) / 7, which rises with BCH's p.
@strategy("BCH", "ProbAvgRes")
def posterior_of_choice(readout: Readout) -> np.ndarray:
    return readout.log_posterior.log_odds


@strategy("ProbTop2Diff")
def top_two_posteriors(readout: Readout) -> np.ndarray:
    """log((1 + d) / (1 - d)), where d is the chosen digit's posterior minus its rival's."""
    p = readout.log_posterior
    (lead, excess), rest = _exp(p.chosen - p.rival), p.shares.sum(axis=0)
    return np.log((2 * lead + (rest - 1)) / (rest + 1)) + excess


@strategy("Entropy")
def negative_entropy(readout: Readout) -> np.ndarray:
    """Minus the log of the posterior's entropy."""
    p = readout.log_posterior
    rest = p.shares.sum(axis=0)
    among_others = np.log(rest) - np.einsum("kn,kn->n", p.shares, p.others - p.rival) / rest
    # Grouping the options: the entropy of "chosen or not", plus that among the others if not.
    odds, excess = _exp(p.log_odds)
    return excess - np.log((odds * np.log1p(1 / odds) + np.log1p(odds) + among_others) / (1 + odds))


def _exp(log_odds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The odds, held short of overflow, and the log of what that held back."""
    return np.exp(log_odds.astype(np.float64).clip(-600, 600)), (log_odds - 600).clip(0)
