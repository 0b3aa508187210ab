"""What each confidence strategy makes of a person's decisions. `strategies.noisy_ratings` fits the ratings to that."""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
from scipy.special import expit

from ...model import Bank
from ..rtnet.noisy_ratings import Cells, speed_regressor
from ..rtnet.posterior import normal_log_densities
from ..rtnet.scores import histograms
from ..strategies import Options, Readout
from .choices import Draws, Observer
from .evidence import Trials
from .totals import draw_totals

N_DRAWS = 48  # for each trial
PRIOR_DRAWS = 2  # random ones, added so that no response is impossible


@dataclass(frozen=True)
class Decisions:
    """A person's simulated decisions on some trials: free ones, and ones that end in the response that they gave."""

    observer: Observer
    trials: Trials
    totals: bool  # whether the draws hold the summed evidence, and not the log strengths
    free: Draws
    given: Draws
    accuracy: np.ndarray  # lapses aside
    chosen: np.ndarray  # each response's probability
    lapsed: np.ndarray  # the probability that it was a lapse
    lapse: np.ndarray  # the same before the response is known

    @classmethod
    def of(cls, observer: Observer, trials: Trials, totals: Bank | None, seed: int) -> Self:
        """The strategies read the summed evidence of the bank `totals`, or without one the log strengths."""
        rng = np.random.default_rng(seed)
        draw = partial(draw_totals, totals) if totals else Observer.draw
        free = draw(observer, trials, N_DRAWS, rng)
        given = draw(observer, trials, N_DRAWS, rng, trials.response)
        probabilities = observer.choice_probabilities(trials)
        trial = np.arange(len(trials))
        accuracy = probabilities[trial, observer.group.evidence.bank.labels[trials.image] - 1]
        lapse = expit(observer.traits.lapse)[trials.instruction]
        guessed = lapse / probabilities.shape[1]
        chosen = (1 - lapse) * probabilities[trial, trials.response] + guessed
        lapsed = guessed / chosen
        if totals:  # the network's own choices are sharper than the fitted ones, which makes a lapse easier to tell
            n_matching = (free.choice == trials.response[:, None]).sum(axis=1)
            decided = (n_matching + PRIOR_DRAWS / probabilities.shape[1]) / (N_DRAWS + PRIOR_DRAWS)
            lapsed = guessed / (guessed + (1 - lapse) * decided)
        return cls(observer, trials, totals is not None, free, given, accuracy, chosen, lapsed, lapse)

    def readout(self, shared_covariance: bool = False) -> Readout:
        """What the strategies read on the free draws, and then on the given ones."""
        n_options = len(self.observer.traits.bias)
        evidence = np.concatenate([self.free.evidence, self.given.evidence], axis=1).reshape(n_options, -1)
        choice = np.concatenate([self.free.choice, self.given.choice], axis=None) + 1
        shown = self.observer.group.evidence.bank.labels[self.trials.image].repeat(N_DRAWS) - 1
        means, covariances = _moments(evidence[:, : len(shown)], shown)
        log_posterior = normal_log_densities(evidence, means, covariances, shared_covariance)
        # The biases are added to the log strengths. The totals have none.
        bias = np.zeros(n_options) if self.totals else self.observer.traits.bias
        bias = np.broadcast_to(bias.astype(np.float32)[:, None], evidence.shape)
        return Readout(
            evidence=Options.split(evidence, choice),
            log_posterior=Options.split(log_posterior, choice),
            weight=np.repeat([1.0, 0.0], len(shown)),
            bias=Options.split(bias, choice),
        )

    def cells(self) -> Cells:
        """The trials as the rating model takes them. Each is a cell of its own."""
        speed = speed_regressor(np.array(self.trials.instructions)[self.trials.instruction])
        return Cells(speed, self.trials.response, self.lapsed, len(self.observer.traits.bias))


def trial_distributions(scores: np.ndarray) -> np.ndarray:
    """From the scores [trial, draw] to each trial's histogram, [trial, bin]."""
    trial = np.arange(len(scores)).repeat(N_DRAWS)
    return histograms(scores.ravel(), trial, 1 / N_DRAWS, len(scores))


def _moments(evidence: np.ndarray, shown: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each stimulus. One that was never shown has those of all."""
    parts = [evidence[:, shown == k] if k in shown else evidence for k in range(len(evidence))]
    return np.array([part.mean(axis=1) for part in parts]), np.array([np.cov(part) for part in parts])
