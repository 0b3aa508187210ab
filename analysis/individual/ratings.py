"""A person's ratings given their choices, under each confidence strategy."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit, ndtr, ndtri

from ..sdt.jets import density
from ..sdt.newton import Bounds, Score, maximise
from ..strategies.posterior import normal_log_densities
from ..strategies.rules import Options, Readout, Rule
from .choices import CAUTION, Draws, Observer
from .evidence import Trials

SLIP = 0.03  # the probability of a random rating after a choice that was no lapse
GUESS_PRIOR = 5  # trials
N_DRAWS = 48  # for each trial
CRITERION_SD = 3.0  # of the weak priors
SHIFT_SD = 0.5
RESPONSE_SD = 0.3
NOISE_SD = 1.0  # of the log of the read-out noise, around 0
_QUANTILES = ndtr(_SCORES := np.linspace(-3.5, 3.5, 141))


@dataclass(frozen=True)
class Decisions:
    """A person's simulated decisions on some trials: free ones, and ones that end in the response that they gave."""

    observer: Observer
    trials: Trials
    free: Draws
    given: Draws
    choice: np.ndarray  # of the free ones, from 0
    accuracy: np.ndarray  # lapses aside
    chosen: np.ndarray  # each response's probability
    lapsed: np.ndarray  # the probability that it was a lapse
    lapse: np.ndarray  # the same before the response is known

    @classmethod
    def of(cls, observer: Observer, trials: Trials, seed: int) -> Self:
        rng, n = np.random.default_rng(seed), len(observer.traits.bias)
        free, given = observer.draw(trials, N_DRAWS, rng), observer.draw(trials, N_DRAWS, rng, trials.response)
        lapse, shown = expit(observer.traits.lapse)[trials.instruction], observer.group.evidence.bank.labels
        decided, accuracy = free.probabilities[np.arange(len(trials)), [trials.response, shown[trials.image] - 1]]
        chosen = (1 - lapse) * decided + lapse / n
        return cls(observer, trials, free, given, free.choose(rng), accuracy, chosen, lapse / n / chosen, lapse)

    def readout(self, totals: bool) -> Readout:
        """Of both kinds of decision in turn."""
        group, bias = self.observer.group, self.observer.traits.bias.astype(np.float32)[:, None]
        evidence = np.concatenate([draws.evidence.reshape(len(bias), -1) for draws in (self.free, self.given)], axis=1)
        if totals:
            steps = np.concatenate([self.free.steps, self.given.steps], axis=None)
            evidence, unbiased = group.totals(evidence, steps), group.totals(evidence - bias, steps)
            bias = evidence - unbiased
        choice = np.r_[self.choice.ravel(), self.trials.response.repeat(N_DRAWS)] + 1
        shown = group.evidence.bank.labels[self.trials.image].repeat(N_DRAWS) - 1
        log_posterior = normal_log_densities(evidence, *_moments(evidence[:, : len(shown)], shown))
        parts = evidence, log_posterior, np.broadcast_to(bias, evidence.shape)
        options = [Options.split(values, choice) for values in parts]
        return Readout(options[0], options[1], np.repeat([1.0, 0.0], len(shown)), options[2])


def normal_scores(readout: Readout, rule: Rule) -> np.ndarray:
    """The rule's variable as normal scores, [free or given, trial, draw]. So only its order matters."""
    values = np.asarray(rule(readout), float).reshape(2, -1, N_DRAWS)
    usual = np.sort(values[0], axis=None)
    return np.interp(values, usual[(_QUANTILES * len(usual)).astype(int)], _SCORES).astype(np.float32)


def _moments(evidence: np.ndarray, shown: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each stimulus. One that was never shown has those of all."""
    parts = [evidence[:, shown == k] if k in shown else evidence for k in range(len(evidence))]
    return np.array([part.mean(axis=1) for part in parts]), np.array([np.cov(part) for part in parts])


@dataclass(frozen=True)
class RatingFit:
    criteria: np.ndarray
    shifts: np.ndarray  # of all criteria: under the speed instruction, and then after each response
    log_noise: float
    errors: np.ndarray  # of all those in turn; NaN for one that is held
    guesses: np.ndarray  # each rating's probability after a lapse

    def above(self, scores: np.ndarray, hurry: np.ndarray, choice: np.ndarray) -> np.ndarray:
        """Each draw's probability of a rating above each criterion, [criterion, trial, draw]."""
        moved = scores - (self.shifts[0] * hurry[:, None] + self.shifts[1:][choice]).astype(np.float32)
        above = ndtr((moved - self.criteria[:, None, None].astype(np.float32)) * np.float32(np.exp(-self.log_noise)))
        slipped = np.linspace(1, 0, len(above) + 2, dtype=np.float32)[1:-1, None, None]
        return (1 - SLIP) * above + SLIP * slipped

    def probabilities(self, scores: np.ndarray, trials: Trials, lapsed: np.ndarray) -> np.ndarray:
        """Of each trial's rating, from the scores of draws that end in its response."""
        above = self.above(scores, hurried(trials), trials.response[:, None]).mean(axis=2, dtype=float)
        cells = -np.diff(above, axis=0, prepend=1, append=0)
        return (1 - lapsed) * cells[trials.rating, np.arange(len(trials))].clip(0) + lapsed * self.guesses[
            trials.rating
        ]


def hurried(trials: Trials) -> np.ndarray:
    """1/2 under the speed instruction and -1/2 under the accuracy one."""
    return -np.array([CAUTION.get(name, 0) for name in trials.instructions])[trials.instruction]


def fit_ratings(scores: np.ndarray, trials: Trials, lapsed: np.ndarray, n_ratings: int, n_options: int) -> RatingFit:
    """From the scores of the draws that end in each trial's response."""
    k, rows, rating = n_ratings - 1, np.arange(len(trials)), trials.rating
    # Lapses are rated as the trials that look like lapses were, or failing those, as all were.
    used = np.bincount(rating, minlength=n_ratings) + 0.5
    guesses = np.bincount(rating, lapsed, n_ratings) + GUESS_PRIOR * used / used.sum()
    guesses /= guesses.sum()
    rated, unrelated = (1 - SLIP) * (1 - lapsed), lapsed * guesses[rating] + SLIP * (1 - lapsed) / n_ratings
    both = len(np.unique(trials.instruction)) > 1
    causes = np.column_stack([hurried(trials) * both, np.eye(n_options)[trials.response] - 1 / n_options])
    precision = np.r_[np.full(k, CRITERION_SD), SHIFT_SD, np.full(n_options, RESPONSE_SD), NOISE_SD] ** -2.0
    cumulate = np.eye(len(precision))
    cumulate[:k, :k] = np.tri(k)  # the search moves the first criterion and the steps between them

    def score(point: np.ndarray, _: object = None) -> Score:
        x = cumulate @ point[0]
        noise, edges = np.exp(x[-1]), np.r_[-1e3, x[:k], 1e3][[rating, rating + 1]] + causes @ x[k:-1]
        z = ((scores - edges[..., None].astype(np.float32)) / np.float32(noise)).clip(-12, 12)
        at = density(z)
        tails, by_edge, by_noise = (part.mean(axis=2, dtype=float) for part in (ndtr(z), at / -noise, -at * z))
        p = rated * (tails[0] - tails[1]) + unrelated
        by_criterion = np.zeros((len(rows), k + 2))  # with the two outer edges
        by_criterion[rows, rating], by_criterion[rows, rating + 1] = by_edge[0], -by_edge[1]
        slopes = [by_criterion[:, 1:-1], causes * (by_edge[0] - by_edge[1])[:, None], by_noise[0] - by_noise[1]]
        slopes = np.column_stack(slopes) * (rated / p)[:, None]
        gradient, hessian = slopes.sum(axis=0) - precision * x, -slopes.T @ slopes - np.diag(precision)
        parts = np.log(p).sum() - precision @ x**2 / 2, gradient @ cumulate, cumulate.T @ hessian @ cumulate
        return Score(point, *(np.array(part)[None] for part in parts))

    shares = used.cumsum()
    start = np.r_[np.diff(np.sqrt(2) * ndtri(shares[:-1] / shares[-1]), prepend=0), np.zeros(n_options + 2)][None]
    lower = np.r_[-30, np.full(k - 1, 1e-4), np.full(n_options + 1, -10), -2.5]
    limits = Bounds(lower[None], np.r_[np.full(len(lower) - 1, 30), 3][None], (lower > 0)[None])
    best = maximise(score, score(start), limits, 60, 0.005)[0]
    x, errors = cumulate @ best.x[0], np.sqrt((cumulate @ np.linalg.inv(-best.hessian[0]) @ cumulate.T).diagonal())
    errors[k] = errors[k] if both else np.nan
    return RatingFit(x[:k], x[k:-1], x[-1], errors, guesses)
