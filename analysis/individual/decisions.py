"""A person's simulated decisions on each of their trials, and what the confidence strategies may read of them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import expit

from ...model import Bank
from ..rtnet.coding import CodedTrials, speed_regressor
from ..rtnet.posterior import normal_log_densities
from ..rtnet.rating_likelihood import Cells
from ..strategies import Options, Readout, Strategy
from .choices import ChoiceModel, Draws
from .totals import draw_totals

N_DRAWS = 48  # for each trial
PRIOR_DRAWS = 2  # random ones, added so that no response is impossible


@dataclass(frozen=True)
class SimulatedDecisions:
    """Decisions of two kinds for each trial: free ones, and ones that end in the response that the person gave.

    Attributes:
        model: The person.
        trials: The trials.
        reads_totals: Whether the draws' evidence is the network's summed totals, and not the model's logits.
        free: N_DRAWS decisions for each trial, whatever their choice.
        given: As many that end in the person's response.
        accuracy: P(correct | no lapse), [trial].
        p_response: The probability of the person's response, [trial].
        p_lapse: The probability of a lapse, before the response is known, [trial].
        p_lapse_given_response: The same once it is known, [trial].
    """

    model: ChoiceModel
    trials: CodedTrials
    reads_totals: bool
    free: Draws
    given: Draws
    accuracy: np.ndarray
    p_response: np.ndarray
    p_lapse: np.ndarray
    p_lapse_given_response: np.ndarray

    @classmethod
    def of(cls, model: ChoiceModel, trials: CodedTrials, totals: Bank | None, seed: int) -> Self:
        """Simulate them. The strategies read the summed evidence of the bank `totals`, or without one the logits."""
        rng = np.random.default_rng(seed)
        if totals:
            free = draw_totals(totals, model, trials, N_DRAWS, rng)
            given = draw_totals(totals, model, trials, N_DRAWS, rng, trials.response)
        else:
            free = model.draw(trials, N_DRAWS, rng)
            given = model.draw(trials, N_DRAWS, rng, trials.response)

        bank = model.group.bank
        probabilities = model.choice_probabilities(trials)
        trial = np.arange(len(trials))
        accuracy = probabilities[trial, bank.labels[trials.image] - 1]
        p_lapse = expit(model.parameters.lapse)[trials.instruction]
        p_guessed = p_lapse / bank.n_options  # a lapse, which also hits on this response
        p_response = (1 - p_lapse) * probabilities[trial, trials.response] + p_guessed
        lapsed = p_guessed / p_response
        if totals:  # the network's own choices are sharper than the fitted ones, which makes a lapse easier to tell
            n_matching = (free.choice == trials.response[:, None]).sum(axis=1)
            p_decided = (n_matching + PRIOR_DRAWS / bank.n_options) / (N_DRAWS + PRIOR_DRAWS)
            lapsed = p_guessed / (p_guessed + (1 - p_lapse) * p_decided)
        return cls(model, trials, totals is not None, free, given, accuracy, p_response, p_lapse, lapsed)

    @property
    def stimulus(self) -> np.ndarray:
        """The option that each trial showed, from 0."""
        return self.model.group.bank.labels[self.trials.image] - 1

    @cached_property
    def cells(self) -> Cells:
        """The trials as the model of ratings takes them. Each is a cell of its own."""
        instructions = np.array(self.trials.levels.instructions)[self.trials.instruction]
        n_options = self.model.group.bank.n_options
        return Cells(speed_regressor(instructions), self.trials.response, self.p_lapse_given_response, n_options)

    def confidence_variable(self, strategy: Strategy, shared_covariance: bool = False) -> np.ndarray:
        """Return a strategy's variable, [free or given, trial, draw].

        Args:
            strategy: The strategy.
            shared_covariance: Whether the posteriors that it reads use one covariance for all stimuli.
        """
        readout = self._readout_with_shared_covariance if shared_covariance else self._readout
        return np.asarray(strategy(readout), float).reshape(2, len(self.trials), N_DRAWS)

    @cached_property
    def _evidence(self) -> np.ndarray:
        """[option, draw]: all the free draws, and then all the given ones."""
        both = np.concatenate([self.free.evidence, self.given.evidence], axis=1)
        return both.reshape(len(both), -1)

    @cached_property
    def _choice(self) -> np.ndarray:
        """From 1, for the same draws."""
        return np.concatenate([self.free.choice, self.given.choice], axis=None) + 1

    @cached_property
    def _moments(self) -> tuple[np.ndarray, np.ndarray]:
        """The free draws' mean and covariance for each stimulus. One that was never shown has those of all."""
        stimulus_of_draw = self.stimulus.repeat(N_DRAWS)
        free = self._evidence[:, : len(stimulus_of_draw)]
        means = []
        covariances = []
        for stimulus in range(len(free)):
            shows_it = stimulus_of_draw == stimulus
            evidence = free[:, shows_it] if shows_it.any() else free
            means.append(evidence.mean(axis=1))
            covariances.append(np.cov(evidence))
        return np.array(means), np.array(covariances)

    def _log_posterior(self, shared_covariance: bool) -> Options:
        return Options.split(normal_log_densities(self._evidence, *self._moments, shared_covariance), self._choice)

    @cached_property
    def _readout(self) -> Readout:
        # The biases are a part of the logits. The totals have none.
        bias = self.model.parameters.bias.astype(np.float32)
        if self.reads_totals:
            bias = np.zeros_like(bias)
        return Readout(
            evidence=Options.split(self._evidence, self._choice),
            log_posterior=self._log_posterior(shared_covariance=False),
            weight=np.repeat([1.0, 0.0], len(self.trials) * N_DRAWS),  # only the free draws are a fair sample
            bias=Options.split(np.broadcast_to(bias[:, None], self._evidence.shape), self._choice),
        )

    @cached_property
    def _readout_with_shared_covariance(self) -> Readout:
        return replace(self._readout, log_posterior=self._log_posterior(shared_covariance=True))
