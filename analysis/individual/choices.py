"""The model of one person's choices and RTs.

A trial is one of the network's runs on its image, at the person's noise level for the difficulty and their threshold
for the instruction. In that run, each option's logit is an element of the vector

    logits = strengths @ mixing + mean_log_choice_probability @ image_weights + stimulus @ confusion + bias

- `strengths` are the run's centred log strengths of evidence for the options (see `evidence.log_strengths`).
- `mean_log_choice_probability` says how the network sees this image as a rule: it is the centred log of each choice's
  probability, averaged over all the image's runs at this difficulty.
- `stimulus` is 1 for the option that is shown and 0 for the others, minus its mean over the images.
- `mixing`, `image_weights` (one for each difficulty) and `confusion` are the group's matrices, [option, option].
- `bias` is the person's own.

Then, with t a draw from Student's t distribution:

    P(choice | run) = softmax(logits)
    log RT          = log(non_decision_time + step_time * steps) + the group's time for the key + rt_scatter * t
    threshold       = THRESHOLD * exp(-speed_regressor(instruction) * log_threshold_ratio)

A trial's likelihood is the mean over the runs. With the probability `lapse`, the choice is made at random instead.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..rtnet.coding import CodedTrials, speed_regressor
from .evidence import Blend, position_limits
from .group import THRESHOLD, GroupFit

RT_DF = 5  # log RT has t-distributed scatter, so that an untrimmed outlier does little
LAPSE_RT_SCATTER = 0.5  # of log RT, around the person's median
_LOG_THRESHOLD_STEP = 1e-4  # for a finite difference


class ChoiceParameters(NamedTuple):
    """A person's parameters on the scale of the search, or anything else in their order.

    Attributes:
        noise: The position on the bank's grid of noise levels, [difficulty].
        bias: What is added to each option's logit, [option].
        lapse: The logit of the probability of a random choice, [instruction].
        log_threshold_ratio: log(accuracy threshold / speed threshold), [1].
        timing: The logs of the non-decision time and the step time, both in seconds, and of the scatter of log RT.
    """

    noise: np.ndarray
    bias: np.ndarray
    lapse: np.ndarray
    log_threshold_ratio: np.ndarray
    timing: np.ndarray

    def joined(self) -> np.ndarray:
        """Return them as one vector."""
        return np.concatenate(self, axis=-1)

    def split(self, vector: np.ndarray) -> "ChoiceParameters":
        """Return views of a vector, or of an array [..., parameter], in parts of the same sizes as these."""
        ends = np.cumsum([len(part) for part in self])
        return ChoiceParameters(*np.split(vector, ends[:-1], axis=-1))


class Draws(NamedTuple):
    """Some runs of the network for each trial.

    Attributes:
        evidence: What the strategies read, [option, trial, draw].
        steps: [trial, draw].
        choice: From 0, [trial, draw].
    """

    evidence: np.ndarray
    steps: np.ndarray
    choice: np.ndarray


@dataclass(frozen=True)
class ChoiceModel:
    """One person.

    Attributes:
        group: The parameters that they share with the others, and the network's runs.
        parameters: Their own.
        fixed_thresholds: By instruction, thresholds that the user gave in place of fitted ones.
    """

    group: GroupFit
    parameters: ChoiceParameters
    fixed_thresholds: Mapping[str, float] | None = None

    def threshold(self, instruction: str, log_ratio: float | None = None, geometric_mean: float = THRESHOLD) -> float:
        """Return the threshold under an instruction, at the person's `log_threshold_ratio` or at the one given."""
        if self.fixed_thresholds and instruction in self.fixed_thresholds:
            return self.fixed_thresholds[instruction]
        if log_ratio is None:
            log_ratio = float(self.parameters.log_threshold_ratio[0])
        return geometric_mean * float(np.exp(-speed_regressor(instruction) * log_ratio))

    def noise_blend(self, difficulty: int) -> Blend:
        """Return the bank's noise levels that make up the person's, for the difficulty with this index."""
        return Blend.at(self.parameters.noise[difficulty], len(self.group.bank.grid.noise))

    def threshold_blend(self, instruction: str) -> Blend:
        """Return the bank's thresholds that make up the person's. The gradient is in `log_threshold_ratio`."""
        grid = self.group.bank.grid.thresholds
        log_threshold = np.log(self.threshold(instruction))
        position, nearby = np.interp(
            [log_threshold, log_threshold + _LOG_THRESHOLD_STEP], np.log(grid), np.arange(len(grid))
        )
        blend = Blend.at(np.clip(position, *position_limits(len(grid))), len(grid))
        by_log_threshold = blend.gradient * (nearby - position) / _LOG_THRESHOLD_STEP
        return blend._replace(gradient=by_log_threshold * -speed_regressor(instruction))

    def mean_log_rt(self, steps: np.ndarray) -> np.ndarray:
        """Return log(non-decision time + step time * steps), in the shape of `steps`. The key's time is left out."""
        non_decision_time, step_time, _ = np.exp(self.parameters.timing)
        return np.log(non_decision_time + step_time * steps)

    def choice_probabilities(self, trials: CodedTrials) -> np.ndarray:
        """Return the probability of each choice, lapses aside, [trial, option]."""
        probabilities = np.empty((len(trials), self.group.bank.n_options))
        for rows, odds, _, run_weights in self._runs_by_condition(trials):
            probabilities[rows] = np.vecmat(run_weights / _sum_over_options(odds), odds)
        return probabilities

    def draw(
        self, trials: CodedTrials, n_draws: int, rng: np.random.Generator, given: np.ndarray | None = None
    ) -> Draws:
        """Draw runs for each trial. Their evidence is the logits, centred over the options.

        Args:
            trials: Their images and conditions are used.
            n_draws: The number for each trial.
            rng: The source of random numbers.
            given: A response for each trial, from 0. Runs are then drawn in proportion to how often they lead to it.
        """
        drawn_odds = np.empty((len(trials), n_draws, self.group.bank.n_options), np.float32)
        drawn_steps = np.empty((len(trials), n_draws), np.int16)
        for rows, odds, steps, run_weights in self._runs_by_condition(trials):
            trial = np.arange(len(rows))
            weights = np.broadcast_to(run_weights, steps.shape)
            if given is not None:
                weights = weights * odds[trial, :, given[rows]] / _sum_over_options(odds)
            picked = (trial[:, None], pick_runs(weights, n_draws, rng))
            drawn_odds[rows] = odds[picked]
            drawn_steps[rows] = steps[picked]
        logits = np.ascontiguousarray(np.log(drawn_odds).transpose(2, 0, 1))
        if given is None:
            choice = (logits + rng.gumbel(size=logits.shape)).argmax(axis=0)  # this is a draw from softmax(logits)
        else:
            choice = np.broadcast_to(given[:, None], drawn_steps.shape)
        return Draws(logits - logits.mean(axis=0), drawn_steps, choice)

    def _runs_by_condition(
        self, trials: CodedTrials
    ) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]]:
        """For each condition: its rows, exp(logits) [trial, run, option], the steps, and each run's probability."""
        for difficulty, instruction, rows in trials.by_condition():
            noise = self.noise_blend(difficulty)
            threshold = self.threshold_blend(trials.levels.instructions[instruction])
            odds, steps = self.group.runs(difficulty, noise, threshold, trials.image[rows])
            odds *= np.exp(self.parameters.bias).astype(np.float32)
            yield rows, odds, steps, run_probabilities(noise, threshold, self.group.bank.n_runs)


def run_probabilities(noise: Blend, threshold: Blend, n_runs: int) -> np.ndarray:
    """Return the probability of each of the runs that `GroupFit.runs` gathers, [run], given the bank's `n_runs`."""
    of_pairs = np.outer(noise.weights, threshold.weights).ravel()
    return (of_pairs / n_runs).repeat(n_runs).astype(np.float32)


def pick_runs(weights: np.ndarray, n_draws: int, rng: np.random.Generator) -> np.ndarray:
    """Pick runs for each trial, in proportion to weights [trial, run]. Returns their indices, [trial, draw]."""
    n_trials, n_runs = weights.shape
    trial = np.arange(n_trials)[:, None]
    cumulative = weights.cumsum(axis=1, dtype=float)
    shares = cumulative / cumulative[:, -1:]
    quantiles = (np.arange(n_draws) + rng.uniform(0.001, 0.999, trial.shape)) / n_draws  # evenly spaced, for less noise
    # Each trial's shares are moved to an interval of their own, so that one search serves all trials.
    places = np.searchsorted((shares + trial).ravel(), quantiles + trial)
    return places - n_runs * trial


def _sum_over_options(odds: np.ndarray) -> np.ndarray:
    # Over a short last axis, a matrix product is several times quicker than sum().
    return odds @ np.ones(odds.shape[-1], np.float32)
