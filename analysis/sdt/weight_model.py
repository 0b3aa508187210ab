"""The model behind a group's weight: TwoChannel, widened by the habits that could pass for another weight.

Evidence v is mirrored so that more favours the response made. It has a mean of μ = ±d/2 and an SD of 1. The rated
variable has an SD of 1 too, correlates with v by rho, and has a mean of

    rho * (1 + later_evidence) * (μ + sum_ratio * d / 2).

`sum_ratio` is (1 - weight) / (1 + weight): how much the sum of the two channels counts beside their difference. Unlike
in TwoChannel, it sets no floor to the noise, so it is told only by how ratings change with d.

Tables are [person, level, stimulus, response, rating].
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from ..numerics.jets import density
from .model import SIGN
from .tails import bivariate_normal

MIN_USUAL_D = 0.5  # below this, a person's d' is too uncertain to divide by
RESPONSE = SIGN.reshape(2, 1)
AGREEMENT = SIGN.reshape(2, 1, 1) * RESPONSE  # [stimulus, response, 1]: 1 for a correct response and -1 for an error


class GroupParameters(NamedTuple):
    """The parameters that the whole group shares."""

    sum_ratio: float
    later_evidence: float  # gathered between choice and rating, as a share of that before the choice
    rating_lapse: float  # the share of ratings that are drawn from the person's usual ones, whatever the evidence
    key_slip: float  # the share of choices that go to the wrong key, and keep their rating
    uneven_noise: float  # how fast the log of the noise's SD rises toward the surer criteria, as if it were lognormal
    even_lapse: float  # the share of ratings that are lapses to any rating alike, and not to the usual ones


class WeightPrediction(NamedTuple):
    """Probabilities of response and rating as [person, cell], and their derivatives as [person, cell, parameter]."""

    probabilities: np.ndarray
    by_own: np.ndarray
    by_shared: np.ndarray
    by_scaling: np.ndarray  # [person, cell]: if the evidence were scaled by d. That is tested, and never fitted


@dataclass(frozen=True)
class WeightModel:
    """Each person's own parameters are: a d for each level, c, the rating criteria of each response, and rho.

    A response's criteria are given as the first, and then the log of each step to the next.

    Attributes:
        usual_ratings: Each person's shares of the ratings, [person, response, rating].
        usual_d: Each person's mean d', [person]. Measuring d from it keeps the criteria still as `sum_ratio` moves.
        n_levels: The number of difficulty levels.
    """

    usual_ratings: np.ndarray
    usual_d: np.ndarray
    n_levels: int

    def predict(self, own: np.ndarray, shared: GroupParameters) -> WeightPrediction:
        """Predict every cell from own[person, parameter] and the group's parameters."""
        n_people = len(own)
        d = own[:, : self.n_levels].reshape(n_people, -1, 1, 1, 1)
        c = own[:, self.n_levels].reshape(n_people, 1, 1, 1, 1)
        criteria, criteria_by_steps = _criteria(own[:, self.n_levels + 1 : -1].reshape(n_people, 1, 1, 2, -1))

        # Each criterion has its own rho: its noise is the person's, divided by `scale`. `place` is the criterion's
        # usual z score among the ratings, measured from the middle one.
        own_rho = own[:, -1].reshape(n_people, 1, 1, 1, 1)
        place = ndtri(self.usual_ratings.cumsum(axis=-1)[:, None, None, :, :-1])
        place = place - place.mean(axis=-1, keepdims=True)
        scale = np.exp(-shared.uneven_noise * place)
        length = np.sqrt(1 - own_rho**2 + (own_rho * scale) ** 2)
        rho = own_rho * scale / length
        rho_by_own = scale / length**3
        rho_by_uneven = -place * rho * (1 - rho**2)

        usual_d = self.usual_d.reshape(n_people, 1, 1, 1, 1)
        strength = (d - usual_d) / 2
        signal = AGREEMENT * d / 2 + shared.sum_ratio * strength
        slope = rho * (1 + shared.later_evidence)
        a = AGREEMENT * d / 2 - RESPONSE * c

        # P(response) = Φ(a), and P(response, rating above a criterion) = Φ₂(a, slope * signal - criterion; rho).
        chosen = ndtr(a)
        above, (above_by_a, above_by_mean, above_by_rho) = bivariate_normal(a, slope * signal - criteria, rho)
        rated = _cells(chosen, above)
        usual = self.usual_ratings[:, None, None]
        even = 1 / usual.shape[-1]
        lapsed = shared.rating_lapse * usual + shared.even_lapse * (even - usual)
        meant = (1 - shared.rating_lapse) * rated + chosen * lapsed

        def with_slips(cells: np.ndarray) -> np.ndarray:
            return (1 - shared.key_slip) * cells + shared.key_slip * cells[..., ::-1, :]

        def change(of_above: np.ndarray, of_chosen: np.ndarray | float = 0.0) -> np.ndarray:
            """The change in each cell that follows from changes in `above` and `chosen`."""
            of_rated = _cells(of_chosen, of_above)
            return with_slips((1 - shared.rating_lapse) * of_rated + of_chosen * lapsed)

        mean_by_d = slope * (AGREEMENT + shared.sum_ratio) / 2
        by_d = change(above_by_a * AGREEMENT / 2 + above_by_mean * mean_by_d, density(a) * AGREEMENT / 2)
        by_levels = by_d * np.eye(self.n_levels).reshape(self.n_levels, 1, -1, 1, 1, 1)
        by_c = change(-above_by_a * RESPONSE, -density(a) * RESPONSE)
        by_criteria = change(-above_by_mean * criteria_by_steps)
        total_by_rho = above_by_rho + above_by_mean * (1 + shared.later_evidence) * signal
        by_rho = change(total_by_rho * rho_by_own)
        by_shared = [
            change(above_by_mean * slope * strength),
            change(above_by_mean * rho * signal),
            with_slips(chosen * usual - rated),
            meant[..., ::-1, :] - meant,
            change(total_by_rho * rho_by_uneven),
            with_slips(chosen * (even - usual)),
        ]
        # Scaling the evidence up drowns the noise, and draws the criteria together in SDs of the rated variable.
        from_middle = criteria - criteria.mean(axis=-1, keepdims=True)
        evidence_by_rho = above_by_rho + above_by_mean * (1 + shared.later_evidence) * AGREEMENT * d / 2
        above_by_log_scale = evidence_by_rho * rho * (1 - rho**2) + above_by_mean * rho**2 * from_middle
        # The posterior odds scale it by d, so that the scale's log rises by about (d - usual d) / usual d.
        log_scale = 2 * strength / usual_d.clip(MIN_USUAL_D)
        return WeightPrediction(
            probabilities=with_slips(meant).reshape(n_people, -1),
            by_own=_as_columns([*by_levels, by_c, *by_criteria, by_rho]),
            by_shared=_as_columns(by_shared),
            by_scaling=change(above_by_log_scale * log_scale).reshape(n_people, -1),
        )


def _criteria(steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The criteria, [person, 1, 1, response, criterion], and their derivatives, with the parameters as a first axis."""
    n_criteria = steps.shape[-1]
    sizes = np.concatenate([steps[..., :1], np.exp(steps[..., 1:])], axis=-1)
    size_by_step = np.concatenate([np.ones_like(steps[..., :1]), sizes[..., 1:]], axis=-1)
    own_step = np.eye(2 * n_criteria).reshape(-1, 1, 1, 1, 2, n_criteria)
    return sizes.cumsum(axis=-1), (own_step * size_by_step).cumsum(axis=-1)


def _cells(chosen: np.ndarray | float, above: np.ndarray) -> np.ndarray:
    """A rating's probability is that of passing the criterion below it, minus that of passing the one above."""
    cells = np.zeros((*above.shape[:-1], above.shape[-1] + 1))
    cells[..., :1] = chosen
    cells[..., 1:] = above
    cells[..., :-1] -= above
    return cells


def _as_columns(tables: list[np.ndarray]) -> np.ndarray:
    return np.stack([table.reshape(len(table), -1) for table in tables], axis=-1)
