"""One person's choices and RTs: their noise, thresholds, biases, lapses and timing."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit

from ..numerics.newton import Bounds, Score, maximise
from .evidence import Blend, Trials
from .group import BIAS_SD, LAPSE_LOGIT, LAPSE_RT_SCATTER, LAPSE_SD, THRESHOLD, Group

Gathered = tuple[np.ndarray, np.ndarray, np.ndarray, int]
RT_DF = 5  # log RT has t-distributed scatter, so that an untrimmed outlier does little
_LOG_T = -0.9686195890547242  # the log density of that t at 0
CAUTION = {"speed": -0.5, "accuracy": 0.5}  # times the log of the thresholds' ratio


class Traits(NamedTuple):
    """A person's parameters as the search has them, or anything else in their order."""

    noise: np.ndarray  # positions on the bank's grid, by difficulty
    bias: np.ndarray
    lapse: np.ndarray  # logits, by instruction
    caution: np.ndarray  # the log of the accuracy threshold over the speed one
    timing: np.ndarray  # logs of the non-decision time, the time for a step and the scatter of log RT

    def joined(self) -> np.ndarray:
        return np.concatenate(self, axis=-1)

    def split(self, x: np.ndarray) -> "Traits":
        """Views of `x` in the shape of these."""
        return Traits(*np.split(x, np.cumsum([len(part) for part in self])[:-1], axis=-1))


class Draws(NamedTuple):
    """Runs of the network, [trial, draw]."""

    evidence: np.ndarray  # what the strategies read, with a first axis of options
    steps: np.ndarray
    choice: np.ndarray  # from 0


@dataclass(frozen=True)
class Observer:
    group: Group
    traits: Traits
    fixed_thresholds: Mapping[str, float] | None = None

    def threshold(self, instruction: str, caution: float) -> float:
        if self.fixed_thresholds and instruction in self.fixed_thresholds:
            return self.fixed_thresholds[instruction]
        return THRESHOLD * float(np.exp(CAUTION.get(instruction, 0) * caution))

    def blends(self, difficulty: int, instruction: str) -> tuple[Blend, Blend]:
        """Of noise levels, and of thresholds with slopes in `caution`."""
        grid = self.group.evidence.bank.grid
        logs, places = np.log(grid.thresholds), np.arange(len(grid.thresholds))
        here, near = np.interp(
            np.log(self.threshold(instruction, self.traits.caution[0])) + np.array([0, 1e-4]), logs, places
        )
        blend = Blend.at(np.clip(here, 0.5, len(places) - 1.5), len(places))
        slopes = blend.slopes * (near - here) / 1e-4 * CAUTION.get(instruction, 0)
        return Blend.at(self.traits.noise[difficulty], len(grid.noise)), blend._replace(slopes=slopes)

    def mean_log_rt(self, steps: np.ndarray) -> np.ndarray:
        return np.log(np.exp(self.traits.timing[0]) + np.exp(self.traits.timing[1]) * steps)

    def choice_probabilities(self, trials: Trials) -> np.ndarray:
        """Return the probability of each choice, lapses aside, [trial, option]."""
        probabilities = np.empty((len(trials), len(self.traits.bias)))
        for rows, odds, _, prior in self._weighted_runs(trials):
            probabilities[rows] = np.vecmat(prior / (odds @ np.ones(odds.shape[-1], np.float32)), odds)
        return probabilities

    def draw(self, trials: Trials, n: int, rng: np.random.Generator, given: np.ndarray | None = None) -> Draws:
        """Draw `n` runs for each trial: any, or in proportion to how often they lead to the `given` responses.

        Their evidence is the log odds of each choice, centred.
        """
        n_options = len(self.traits.bias)
        drawn_odds = np.empty((len(trials), n, n_options), np.float32)
        drawn_steps = np.empty((len(trials), n), np.int16)
        for rows, odds, steps, prior in self._weighted_runs(trials):
            trial = np.arange(len(rows))
            weights = np.broadcast_to(prior, steps.shape)
            if given is not None:
                weights = weights * odds[trial, :, given[rows]] / (odds @ np.ones(n_options, np.float32))
            picked = (trial[:, None], pick_runs(weights, n, rng))
            drawn_odds[rows] = odds[picked]
            drawn_steps[rows] = steps[picked]
        evidence = np.ascontiguousarray(np.log(drawn_odds).transpose(2, 0, 1))
        if given is None:
            choice = (evidence + rng.gumbel(size=evidence.shape)).argmax(axis=0)
        else:
            choice = np.broadcast_to(given[:, None], drawn_steps.shape)
        return Draws(evidence - evidence.mean(axis=0), drawn_steps, choice)

    def _weighted_runs(self, trials: Trials) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]]:
        """For each condition: its rows, the odds [trial, run, option], the steps, and each run's probability."""
        for difficulty, instruction, rows in trials.conditions():
            noise, threshold = self.blends(difficulty, trials.instructions[instruction])
            odds, steps = _runs(self.group, difficulty, noise.points[0], threshold.points[0], trials.image[rows])
            odds *= np.exp(self.traits.bias).astype(np.float32)
            blend = np.outer(noise.weights, threshold.weights).ravel()
            n_runs = steps.shape[1] // len(blend)
            yield rows, odds, steps, (blend.repeat(n_runs) / n_runs).astype(np.float32)


def pick_runs(weights: np.ndarray, n: int, rng: np.random.Generator) -> np.ndarray:
    """Pick `n` runs for each trial, in proportion to weights [trial, run]. Returns their places, [trial, draw]."""
    trial = np.arange(len(weights))[:, None]
    cumulative = weights.cumsum(axis=1, dtype=float)
    even = (np.arange(n) + rng.uniform(0.001, 0.999, trial.shape)) / n  # evenly spaced, for less noise
    # Each trial's shares are moved to an interval of their own, so that one search serves all trials.
    places = np.searchsorted((cumulative / cumulative[:, -1:] + trial).ravel(), even + trial)
    return places - weights.shape[1] * trial


def _runs(
    group: Group, difficulty: int, noise: int, threshold: int, images: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The odds and steps of these images at three noise levels and three thresholds, [trial, run]."""
    cells = [(int(noise) + n, int(threshold) + t) for n in range(3) for t in range(3)]
    odds = np.concatenate([group.odds(*cell)[images] for cell in cells], axis=1)
    odds *= group.lifts[difficulty, images, None]
    return odds, np.concatenate([group.evidence.bank.steps[cell].T[images] for cell in cells], axis=1)


@dataclass(frozen=True)
class ChoiceFit:
    observer: Observer
    errors: Traits  # standard errors; NaN for a parameter that is held
    log_likelihood: float  # of choices and log RTs

    @classmethod
    def of(cls, group: Group, trials: Trials, fixed_thresholds: Mapping[str, float] | None = None) -> Self:
        """Maximum likelihood, with weak normal priors that keep a rare response or an absent lapse finite."""
        timed, size = np.isfinite(trials.log_rt), len(group.evidence.bank.grid.noise)
        usual = float(np.median(trials.log_rt[timed])) if timed.any() else 0.0
        n, levels, orders = len(group.bias), np.arange(len(group.noise)), np.arange(len(trials.instructions))
        centre = Traits(
            group.noise,
            group.bias,
            np.full(len(orders), LAPSE_LOGIT),
            np.array([0.5]),
            np.array([usual - 0.5, usual - 2.6, -1.9]),
        )
        sd = Traits(
            np.full(len(levels), size / 4),
            np.full(n, BIAS_SD),
            np.full(len(orders), LAPSE_SD),
            np.array([0.5]),
            np.ones(3),
        ).joined()
        cautious = timed.any() and len(np.unique(trials.instruction)) > 1 and not fixed_thresholds
        shown = np.isin(levels, trials.difficulty), np.isin(orders, trials.instruction)
        free = Traits(shown[0], np.ones(n, bool), shown[1], np.array([cautious]), np.full(3, timed.any())).joined()
        x = centre.joined()
        lower, upper = centre.split(x - 8 * sd), centre.split(x + 8 * sd)
        lower.noise[:], upper.noise[:], lower.caution[:], upper.caution[:] = 0.5, size - 1.5, -1.2, 1.2
        limits = Bounds(
            np.where(free, lower.joined(), x)[None],
            np.where(free, upper.joined(), x)[None],
            np.zeros((1, len(x)), bool),
        )
        likelihood = _Likelihood(group, trials, usual)

        def score(point: np.ndarray, _: object = None) -> Score:
            value, slopes = likelihood(Observer(group, centre.split(point[0]), fixed_thresholds))
            z = (point[0] - x) / sd
            # The slopes' outer products stand in for the curvature.
            parts = value - z @ z / 2, slopes.sum(axis=0) - z / sd, -slopes.T @ slopes - np.diag(sd**-2.0)
            return Score(point, *(np.array(part)[None] for part in parts))

        best = maximise(score, score(x[None].copy()), limits, 60, 0.02)[0]
        errors = np.full(len(x), np.nan)
        covariance = np.linalg.inv(-best.hessian[0][np.ix_(free, free)])
        # Only differences between biases matter, so they are centred.
        centring, is_bias = np.eye(len(x)), centre.split(np.arange(len(x))).bias
        centring[np.ix_(is_bias, is_bias)] -= 1 / n
        errors[free] = np.sqrt((centring[np.ix_(free, free)] @ covariance @ centring[np.ix_(free, free)]).diagonal())
        value = best.value[0] + (((best.x[0] - x) / sd) ** 2).sum() / 2
        return cls(
            Observer(group, centre.split(centring @ best.x[0]), fixed_thresholds), centre.split(errors), float(value)
        )


class _Likelihood:
    """Of each trial's choice and log RT, with its slopes."""

    def __init__(self, group: Group, trials: Trials, usual: float) -> None:
        self._group, self._trials, self._conditions = group, trials, trials.conditions()
        self._log_rt = trials.log_rt - group.key_times[trials.response]
        self._lapsed = _t_density(self._log_rt - usual, LAPSE_RT_SCATTER)[0] / len(group.bias)
        self._last: dict[int, tuple[tuple[int, int], Gathered]] = {}

    def _gathered(self, condition: int, noise: int, threshold: int) -> Gathered:
        """The runs' odds, those of the response, and each run's place in a table of [trial, steps], with its width."""
        if condition not in self._last or self._last[condition][0] != (noise, threshold):
            difficulty, _, rows = self._conditions[condition]
            odds, steps = _runs(self._group, difficulty, noise, threshold, self._trials.image[rows])
            width, at = int(steps.max()) + 1, np.arange(len(rows))
            gathered = odds, odds[at, :, self._trials.response[rows]], steps + width * at[:, None], width
            self._last[condition] = (noise, threshold), gathered
        return self._last[condition][1]

    def __call__(self, observer: Observer) -> tuple[float, np.ndarray]:
        traits, trials, total = observer.traits, self._trials, 0.0
        lift, times = np.exp(traits.bias).astype(np.float32), np.exp(traits.timing)
        slopes = np.zeros((len(trials), len(traits.joined())))
        by = traits.split(slopes)
        for condition, (difficulty, instruction, rows) in enumerate(self._conditions):
            noise, threshold = observer.blends(difficulty, trials.instructions[instruction])
            odds, own, cell, width = self._gathered(condition, noise.points[0], threshold.points[0])
            response, n_runs = trials.response[rows], own.shape[1] // 9
            weights = (np.outer(noise.weights, threshold.weights).ravel() / n_runs).repeat(n_runs).astype(np.float32)
            means = times[0] + times[1] * np.arange(width)
            density, by_mean, by_scatter = _t_density(self._log_rt[rows, None] - np.log(means), times[2])
            p = own * lift[response, None] / (totals := odds @ lift)
            joint = p * density.astype(np.float32).ravel()[cell]
            corners = joint.reshape(len(rows), 3, 3, n_runs).mean(axis=3).astype(float)
            decided, lapse = corners @ threshold.weights @ noise.weights, expit(traits.lapse[instruction])
            like = (1 - lapse) * decided + lapse * self._lapsed[rows]
            total += np.log(like).sum()

            share = (1 - lapse) / like
            by.noise[rows, difficulty] = share * (corners @ threshold.weights @ noise.slopes)
            by.caution[rows, 0] = share * (corners @ threshold.slopes @ noise.weights)
            by.bias[rows] = -share[:, None] * ((joint * weights / totals)[:, None] @ odds)[:, 0] * lift
            by.bias[rows, response] += share * decided
            by.lapse[rows, instruction] = share * lapse * (self._lapsed[rows] - decided)
            by_steps = np.bincount(cell.ravel(), (p * weights).ravel(), density.size).reshape(density.shape) * density
            early = (by_steps * by_mean) @ (times[0] / means)
            timing = [early, (by_steps * by_mean).sum(axis=1) - early, (by_steps * by_scatter).sum(axis=1)]
            by.timing[rows] = share[:, None] * np.transpose(timing)
        return total, slopes


def _t_density(residual: np.ndarray, scale: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """With its log's slopes in the centre and in the log scale. A missing RT has a density of 1."""
    known, z = np.isfinite(residual), np.nan_to_num(residual) / scale
    pull = (RT_DF + 1) * z / (RT_DF + z * z)
    density = np.exp(_LOG_T) / scale * (1 + z * z / RT_DF) ** (-(RT_DF + 1) // 2)
    return np.where(known, density, 1), pull / scale, (pull * z - 1) * known
