"""The model of ratings that follow a strategy's variable imperfectly. Both estimators use it.

Hard criteria cannot express noise in the ratings, so under them the strategy that is nearest to noise wins whenever
ratings are noisy. Here every strategy gets the same allowances. With x the score of the strategy's variable:

    P(read-out above criterion k) = Phi((x - criterion_k - shift) / noise)
    P(rating r | no lapse)        = (1 - sum of slips) * P(read-out between criteria r - 1 and r) + slip_r
    P(rating r)                   = (1 - lapsed) * P(rating r | no lapse) + lapsed * guess_r

`shift` depends on the instruction and the response. A slip is a rating given whatever the evidence, and `lapsed` is the
probability that the response itself was a lapse. Many fits are made at once, so arrays have a first axis of fits.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtr, softmax

from ..numerics.jets import density
from .scores import SCORES, nearest_bin

_SPEEDS = np.array([-0.5, 0, 0.5])  # the values that `speed_regressor` can have


class Cells(NamedTuple):
    """The kinds of trial that are rated. A cell may be a single trial.

    Attributes:
        speed: From `speed_regressor`, [cell].
        response: From 0, [cell].
        lapsed: The probability that the response was a lapse, [cell].
        n_options: The number of responses that have a shift of their own.
    """

    speed: np.ndarray
    response: np.ndarray
    lapsed: np.ndarray
    n_options: int


class RatingParameters(NamedTuple):
    """The model's parameters. Each is [fit, n], or [n] for one fit.

    Attributes:
        criteria: Ascending, on the scale of the scores.
        shifts: Of all the criteria: the factor of the speed regressor, and then one shift for each response.
        log_noise: The log SD of the read-out noise.
        slip_logits: The log odds of each rating's slip, against no slip.
        guess_logits: Their softmax is the distribution of ratings after a lapse.
    """

    criteria: np.ndarray
    shifts: np.ndarray
    log_noise: np.ndarray
    slip_logits: np.ndarray
    guess_logits: np.ndarray

    @classmethod
    def split(cls, vectors: np.ndarray, n_options: int, n_ratings: int) -> Self:
        """Name the parts of vectors [..., parameter]."""
        sizes = [n_ratings - 1, 1 + n_options, 1, n_ratings]
        return cls(*np.split(vectors, np.cumsum(sizes), axis=-1))

    def take(self, fits: int | np.ndarray) -> "RatingParameters":
        """Return the parameters of one fit, or of several."""
        return RatingParameters(*(part[fits] for part in self))

    @property
    def slips(self) -> np.ndarray:
        """The probability of slipping to each rating, [..., rating]."""
        odds = np.exp(self.slip_logits)
        return odds / (1 + odds.sum(axis=-1, keepdims=True))

    @property
    def guesses(self) -> np.ndarray:
        """The probability of each rating after a lapse, [..., rating]."""
        return softmax(self.guess_logits, axis=-1)

    def given_score(self, scores: np.ndarray, speed: np.ndarray, response: np.ndarray) -> np.ndarray:
        """Return one fit's P(rating | no lapse), [..., rating], for arrays that broadcast to the shape (...)."""
        shift = self.shifts[0] * _SPEEDS[:, None] + self.shifts[1:]  # [instruction, response]
        distance = SCORES[:, None] - self.criteria - shift[..., None, None]
        above = ndtr(distance / np.exp(self.log_noise))
        between = -np.diff(above, prepend=1, append=0)
        table = (1 - self.slips.sum()) * between + self.slips  # [instruction, response, bin, rating]
        return table[np.searchsorted(_SPEEDS, speed), response, nearest_bin(scores)]


class RatingLikelihood:
    """The log-likelihood of the ratings, with its gradient and Fisher's information.

    Cells with one instruction and response share their criteria, and form a group. Groups are padded with empty cells
    to one length, so that all are multiplied at once. A group's own parameters are its criteria with their shift, the
    noise, the slips and the guesses.

    Args:
        distributions: Of the strategy's scores, [fit or 1, cell, bin].
        counts: Of the ratings, [fit or 1, cell, rating].
        cells: What sets each cell apart.
    """

    def __init__(self, distributions: np.ndarray, counts: np.ndarray, cells: Cells) -> None:
        self._n_options = cells.n_options
        self._n_ratings = counts.shape[-1]
        groups, self._group = np.unique(np.column_stack([cells.speed, cells.response]), axis=0, return_inverse=True)
        is_member = self._group[:, None] == np.arange(len(groups))
        self._place = is_member.cumsum(axis=0)[is_member] - 1  # of each cell in its group
        self._counts = self._by_group(counts)
        self._distributions = self._by_group(distributions)
        self._lapsed = self._by_group(cells.lapsed[None, :, None])

        # How much each of the shifts moves each group's criteria. With one instruction, its shift is left at 0.
        speed, response = groups.T
        if not np.ptp(speed):
            speed = np.zeros(len(groups))
        self._shift_design = np.column_stack([speed, np.eye(cells.n_options)[response.astype(int)]])

        # The derivative of each group's own parameters in all the parameters, [group, own parameter, parameter].
        n_criteria = self._n_ratings - 1
        n_shifts = 1 + cells.n_options
        n_own_parameters = 3 * self._n_ratings
        without_shifts = np.insert(np.eye(n_own_parameters), np.full(n_shifts, n_criteria), 0, axis=1)
        self._own_from_all = np.tile(without_shifts, (len(groups), 1, 1))
        self._own_from_all[:, :n_criteria, n_criteria : n_criteria + n_shifts] = self._shift_design[:, None]

    def probabilities(self, vectors: np.ndarray) -> np.ndarray:
        """Return P(rating), [fit, cell, rating], for the parameters [fit, parameter] of all the fits."""
        probabilities, _ = self._with_gradient(vectors, self._distributions)
        return probabilities[:, self._group, :, self._place].swapaxes(0, 1).astype(float)

    def score(self, vectors: np.ndarray, fits: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Evaluate some of the fits, whose indices are `fits`, at the parameters `vectors`, [fit, parameter].

        With p a rating's probability in a cell, dp its gradient and n the cell's trials, each is a sum over both.

        Returns:
            The log-likelihood, count * log p, [fit]. Its gradient, count * dp / p, [fit, parameter]. Fisher's
            information, n * dp dp' / p, [fit, parameter, parameter].
        """
        counts = self._counts[fits] if len(self._counts) > 1 else self._counts
        distributions = self._distributions[fits] if len(self._distributions) > 1 else self._distributions
        probabilities, dp = self._with_gradient(vectors, distributions)
        log_likelihood = (counts * np.log(probabilities)).sum(axis=(1, 2, 3), dtype=float)

        dp = dp.reshape(*dp.shape[:3], -1)  # [fit, group, own parameter, rating and place]
        count_over_p = (counts / probabilities).reshape(*dp.shape[:2], -1, 1)
        n_over_p = (counts.sum(axis=2, keepdims=True) / probabilities).reshape(*dp.shape[:2], 1, -1)
        gradient = self._own_from_all.mT @ (dp @ count_over_p)
        information = self._own_from_all.mT @ ((dp * n_over_p) @ dp.mT) @ self._own_from_all
        return log_likelihood, gradient.sum(axis=(1, 3)), information.sum(axis=1)

    def _by_group(self, values: np.ndarray) -> np.ndarray:
        """From [fit, cell, n] to [fit, group, n, place]."""
        shape = (len(values), self._group.max() + 1, values.shape[-1], self._place.max() + 1)
        grouped = np.zeros(shape, np.float32)
        grouped[:, self._group, :, self._place] = values.swapaxes(0, 1)
        return grouped

    def _with_gradient(self, vectors: np.ndarray, distributions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return P(rating), [fit, group, rating, place], and its gradient, with the own parameters as third axis."""
        parameters = RatingParameters.split(vectors.astype(np.float32), self._n_options, self._n_ratings)
        criteria = parameters.criteria[:, None] + (parameters.shifts @ self._shift_design.T)[..., None]
        noise = np.exp(parameters.log_noise)[..., None, None]
        z = ((SCORES - criteria[..., None]) / noise).clip(-9, 9).astype(np.float32)
        # Phi(z), and its derivatives in the criterion and in the log noise, each averaged over a cell's scores.
        density_at_z = density(z)
        by_score = np.concatenate([ndtr(z), -density_at_z / noise, -density_at_z * z], axis=2)
        above, above_by_criterion, above_by_noise = np.split(by_score @ distributions, 3, axis=2)

        # A rating's probability is the share above its lower criterion, minus the share above its upper one.
        differencing = np.diff(np.eye(self._n_ratings, dtype=np.float32), axis=1)  # [rating, criterion]
        between = differencing @ above
        between[:, :, 0] += 1  # every read-out lies above the bottom of the scale
        slips = parameters.slips[:, None, :, None]
        guesses = parameters.guesses[:, None, :, None]
        no_slip = 1 - slips.sum(axis=2, keepdims=True)
        without_lapse = no_slip * between.clip(0) + slips
        probabilities = (1 - self._lapsed) * without_lapse + self._lapsed * guesses

        each_rating = np.eye(self._n_ratings, dtype=np.float32)[..., None]
        from_evidence = (no_slip * (1 - self._lapsed))[:, :, None]
        by_criteria = (from_evidence * above_by_criterion[:, :, :, None]) * differencing.T[..., None]
        by_noise = from_evidence * (differencing @ above_by_noise)[:, :, None]
        by_slips = ((1 - self._lapsed) * slips)[:, :, :, None] * (each_rating - without_lapse[:, :, None])
        by_guesses = (self._lapsed * guesses)[:, :, :, None] * (each_rating - guesses[:, :, None])
        return probabilities, np.concatenate([by_criteria, by_noise, by_slips, by_guesses], axis=2)
