"""Ratings that follow a strategy's variable imperfectly. Both RTNet estimators fit this model.

Hard criteria cannot express noise in the ratings, so under them the strategy that is nearest to noise wins whenever
ratings are noisy. Here every strategy gets the same allowances. With x the score of the strategy's variable:

    P(read-out above criterion k) = Phi((x - criterion_k - shift) / noise)
    P(rating r | no lapse)        = (1 - sum of slips) * P(read-out between criteria r - 1 and r) + slip_r
    P(rating r)                   = (1 - lapsed) * P(rating r | no lapse) + lapsed * guess_r

`shift` depends on the instruction and the response. A slip is a rating given whatever the evidence, and `lapsed` is the
probability that the response itself was a lapse. Many fits are made at once, so arrays have a first axis of fits.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtr, ndtri, softmax

from ..numerics.jets import density
from ..numerics.newton import Bounds, Score, maximise
from .scores import SCORES, nearest_bin

MIN_NOISE = 0.1  # any less would show the edges of the scores' bins
# The weak normal priors
CRITERION_SD = 3.0
SPEED_SHIFT_SD = 0.5
RESPONSE_SHIFT_SD = 0.3
LOG_NOISE_SD = 1.0
USUAL_SLIPS = 0.03  # of trials, over all ratings together
SLIP_LOGIT_SD = 2.0
GUESS_LOGIT_SD = 1.0
_SPEEDS = np.array([-0.5, 0, 0.5])
_TOLERANCE = 0.05  # log units still to gain


def describe_noisy_ratings() -> dict[str, float]:
    """The priors and limits, for `result.json`."""
    return {
        "min_noise": MIN_NOISE,
        "criterion_sd": CRITERION_SD,
        "speed_shift_sd": SPEED_SHIFT_SD,
        "response_shift_sd": RESPONSE_SHIFT_SD,
        "log_noise_sd": LOG_NOISE_SD,
        "usual_slips": USUAL_SLIPS,
        "slip_logit_sd": SLIP_LOGIT_SD,
        "guess_logit_sd": GUESS_LOGIT_SD,
    }


def speed_regressor(instructions: np.ndarray) -> np.ndarray:
    """Return 1/2 for each speed instruction, -1/2 for each accuracy one, and otherwise 0."""
    return 0.5 * (instructions == "speed") - 0.5 * (instructions == "accuracy")


class Cells(NamedTuple):
    """The kinds of trial that are rated. A cell may be a single trial."""

    speed: np.ndarray  # [cell], from `speed_regressor`
    response: np.ndarray  # [cell], from 0
    lapsed: np.ndarray  # [cell], the probability that the response was a lapse
    n_options: int


class Parameters(NamedTuple):
    """Each is [fit, n], or [n] for one fit."""

    criteria: np.ndarray
    shifts: np.ndarray  # under the speed instruction, and then after each response
    log_noise: np.ndarray
    slip_logits: np.ndarray  # of each rating's slip, against no slip
    guess_logits: np.ndarray

    @classmethod
    def split(cls, vectors: np.ndarray, n_options: int, n_ratings: int) -> Self:
        sizes = [n_ratings - 1, 1 + n_options, 1, n_ratings]
        return cls(*np.split(vectors, np.cumsum(sizes), axis=-1))

    def take(self, fits: int | np.ndarray) -> "Parameters":
        return Parameters(*(part[fits] for part in self))

    @property
    def slips(self) -> np.ndarray:
        odds = np.exp(self.slip_logits)
        return odds / (1 + odds.sum(axis=-1, keepdims=True))

    @property
    def guesses(self) -> np.ndarray:
        return softmax(self.guess_logits, axis=-1)

    def given_score(self, scores: np.ndarray, speed: np.ndarray, response: np.ndarray) -> np.ndarray:
        """Return one fit's P(rating | no lapse), [..., rating], for arrays that broadcast to the shape (...)."""
        shift = self.shifts[0] * _SPEEDS[:, None] + self.shifts[1:]
        distance = SCORES[:, None] - self.criteria - shift[..., None, None]
        above = ndtr(distance / np.exp(self.log_noise))
        read_out = -np.diff(above, prepend=1, append=0)
        table = (1 - self.slips.sum()) * read_out + self.slips  # [instruction, response, bin, rating]
        return table[np.searchsorted(_SPEEDS, speed), response, nearest_bin(scores)]


@dataclass(frozen=True)
class RatingFits:
    parameters: Parameters
    errors: Parameters  # standard errors
    probabilities: np.ndarray  # of each rating, [fit, cell, rating]
    log_posterior: np.ndarray  # what the search maximised


def fit_noisy_ratings(
    distributions: np.ndarray, counts: np.ndarray, cells: Cells, start: Parameters | None = None
) -> RatingFits:
    """Fit ratings by maximum likelihood with weak priors: several strategies to one person, or one to several people.

    Args:
        distributions: Of the strategy's scores, [fit or 1, cell, bin]. Each sums to 1.
        counts: Of the ratings, [fit or 1, cell, rating]. A cell with none is only predicted.
        start: Those of similar fits, which shorten the search.
    """
    likelihood = _Likelihood(distributions, counts, cells)
    n_fits = max(len(distributions), len(counts))
    n_ratings = counts.shape[-1]
    n_criteria = n_ratings - 1
    used = counts.sum(axis=1) + 0.5
    shares = used / used.sum(axis=1, keepdims=True)

    def joined(*parts: float | np.ndarray) -> np.ndarray:
        """The criteria, the speed shift, the responses' shifts, the noise, the slips and the guesses: [fit, n]."""
        sizes = (n_criteria, 1, cells.n_options, 1, n_ratings, n_ratings)
        return np.hstack([np.broadcast_to(part, (n_fits, size)) for part, size in zip(parts, sizes, strict=True)])

    prior_mean = joined(0, 0, 0, 0, np.log(USUAL_SLIPS / n_ratings), np.log(shares))
    prior_sd = joined(CRITERION_SD, SPEED_SHIFT_SD, RESPONSE_SHIFT_SD, LOG_NOISE_SD, SLIP_LOGIT_SD, GUESS_LOGIT_SD)[0]
    # The search moves the first criterion and the steps between the criteria, which keeps them in order.
    cumulate = np.eye(len(prior_sd))
    cumulate[:n_criteria, :n_criteria] = np.tri(n_criteria)

    def score(points: np.ndarray, fits: np.ndarray) -> Score:
        vectors = points @ cumulate.T
        value, gradient, information = likelihood.score(vectors, fits)
        z = (vectors - prior_mean[fits]) / prior_sd
        value -= (z**2).sum(axis=1) / 2
        gradient -= z / prior_sd
        information += np.diag(prior_sd**-2)
        return Score(points, value, gradient @ cumulate, -cumulate.T @ information @ cumulate)

    if start is None:
        first = prior_mean.copy()
        first[:, :n_criteria] = np.sqrt(2) * ndtri(shares.cumsum(axis=1)[:, :-1])
    else:
        first = np.hstack(start)
    first[:, :n_criteria] = np.diff(first[:, :n_criteria], prepend=0)
    lower = joined(np.r_[-30, np.full(n_criteria - 1, 1e-4)], -10, -10, np.log(MIN_NOISE), -12, -12)
    limits = Bounds(lower, joined(30, 10, 10, 3, 5, 12), repels=lower > 0)
    best, _ = maximise(score, score(first, np.arange(n_fits)), limits, 60, _TOLERANCE)

    vectors = best.x @ cumulate.T
    covariances = cumulate @ np.linalg.inv(-best.hessian) @ cumulate.T
    errors = np.sqrt(covariances.diagonal(axis1=1, axis2=2))
    return RatingFits(
        Parameters.split(vectors, cells.n_options, n_ratings),
        Parameters.split(errors, cells.n_options, n_ratings),
        likelihood.probabilities(vectors),
        best.value,
    )


def fit_with_few_and_many_slips(distributions: np.ndarray, counts: np.ndarray, cells: Cells) -> RatingFits:
    """Like `fit_noisy_ratings` from two starts. Much noise and many slips can each be a local optimum."""
    few = fit_noisy_ratings(distributions, counts, cells)
    start = few.parameters._replace(
        log_noise=np.minimum(few.parameters.log_noise, np.log(0.3)),
        slip_logits=np.log(few.parameters.guesses / 2),  # a third of the trials
    )
    many = fit_noisy_ratings(distributions, counts, cells, start)
    better = many.log_posterior > few.log_posterior

    def best(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return np.where(better, second.T, first.T).T

    return RatingFits(
        Parameters(*map(best, few.parameters, many.parameters)),
        Parameters(*map(best, few.errors, many.errors)),
        best(few.probabilities, many.probabilities),
        best(few.log_posterior, many.log_posterior),
    )


class _Likelihood:
    """The log-likelihood of the ratings, with its gradient and Fisher's information.

    Cells with one instruction and response share their criteria, and form a group. Groups are padded with empty cells
    to one length, so that all are multiplied at once. A group's own parameters are its criteria with their shift, the
    noise, the slips and the guesses.
    """

    def __init__(self, distributions: np.ndarray, counts: np.ndarray, cells: Cells) -> None:
        self._n_options = cells.n_options
        self._n_ratings = counts.shape[-1]
        groups, self._group = np.unique(np.column_stack([cells.speed, cells.response]), axis=0, return_inverse=True)
        members = self._group[:, None] == np.arange(len(groups))
        self._place = members.cumsum(axis=0)[members] - 1  # of each cell in its group
        self._counts = self._by_group(counts)
        self._distributions = self._by_group(distributions)
        self._lapsed = self._by_group(cells.lapsed[None, :, None])

        # How much each of the shifts moves each group's criteria. With one instruction, its shift is left at 0.
        speed = groups[:, 0] if np.ptp(groups[:, 0]) else np.zeros(len(groups))
        self._shift_design = np.column_stack([speed, np.eye(cells.n_options)[groups[:, 1].astype(int)]])
        n_criteria = self._n_ratings - 1
        n_shifts = 1 + cells.n_options
        without_shifts = np.insert(np.eye(3 * self._n_ratings), [n_criteria] * n_shifts, 0, axis=1)
        self._own_from_all = np.tile(without_shifts, (len(groups), 1, 1))
        self._own_from_all[:, :n_criteria, n_criteria : n_criteria + n_shifts] = self._shift_design[:, None]

    def _by_group(self, values: np.ndarray) -> np.ndarray:
        """From [fit, cell, n] to [fit, group, n, place]."""
        shape = (len(values), self._group.max() + 1, values.shape[-1], self._place.max() + 1)
        grouped = np.zeros(shape, np.float32)
        grouped[:, self._group, :, self._place] = values.swapaxes(0, 1)
        return grouped

    def probabilities(self, vectors: np.ndarray) -> np.ndarray:
        """Return P(rating), [fit, cell, rating], for the parameters of all the fits."""
        probabilities, _ = self._with_slopes(vectors, self._distributions)
        return probabilities[:, self._group, :, self._place].swapaxes(0, 1).astype(float)

    def score(self, vectors: np.ndarray, fits: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For parameters [fit, n] of some of the fits, whose places are `fits`."""
        counts = self._counts[fits] if len(self._counts) > 1 else self._counts
        distributions = self._distributions[fits] if len(self._distributions) > 1 else self._distributions
        probabilities, slopes = self._with_slopes(vectors, distributions)
        value = (counts * np.log(probabilities)).sum(axis=(1, 2, 3), dtype=float)
        slopes = slopes.reshape(*slopes.shape[:3], -1)  # [fit, group, own parameter, rating and place]
        observed = (counts / probabilities).reshape(*slopes.shape[:2], -1, 1)
        expected = (counts.sum(axis=2, keepdims=True) / probabilities).reshape(*slopes.shape[:2], 1, -1)
        gradient = self._own_from_all.mT @ (slopes @ observed)
        information = self._own_from_all.mT @ ((slopes * expected) @ slopes.mT) @ self._own_from_all
        return value, gradient.sum(axis=(1, 3)), information.sum(axis=1)

    def _with_slopes(self, vectors: np.ndarray, distributions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return P(rating), [fit, group, rating, place], and its slopes, with the own parameters as third axis."""
        n_ratings = self._n_ratings
        parameters = Parameters.split(vectors.astype(np.float32), self._n_options, n_ratings)
        criteria = parameters.criteria[:, None] + (parameters.shifts @ self._shift_design.T)[..., None]
        noise = np.exp(parameters.log_noise)[..., None, None]
        z = ((SCORES - criteria[..., None]) / noise).clip(-9, 9).astype(np.float32)
        at_z = density(z)
        kernels = np.concatenate([ndtr(z), -at_z / noise, -at_z * z], axis=2)
        above, by_criterion, by_noise = np.split(kernels @ distributions, 3, axis=2)

        # A rating's probability is the share above its lower criterion, minus the share above its upper one.
        between = np.diff(np.eye(n_ratings, dtype=np.float32), axis=1)
        read_out = between @ above
        read_out[:, :, 0] += 1
        slips = parameters.slips[:, None, :, None]
        guesses = parameters.guesses[:, None, :, None]
        no_slip = 1 - slips.sum(axis=2, keepdims=True)
        decided = no_slip * read_out.clip(0) + slips
        probabilities = (1 - self._lapsed) * decided + self._lapsed * guesses

        each_rating = np.eye(n_ratings, dtype=np.float32)[..., None]
        rated = (no_slip * (1 - self._lapsed))[:, :, None]
        slopes = [
            (rated * by_criterion[:, :, :, None]) * between.T[..., None],
            rated * (between @ by_noise)[:, :, None],
            ((1 - self._lapsed) * slips)[:, :, :, None] * (each_rating - decided[:, :, None]),
            (self._lapsed * guesses)[:, :, :, None] * (each_rating - guesses[:, :, None]),
        ]
        return probabilities, np.concatenate(slopes, axis=2)
