"""Fitting `WeightModel` to a whole group at once, by Fisher scoring.

The search keeps to the parameters' bounds. Estimates at a bound are biased, though: a person with no rating noise can
only be found to have some. So a last step is taken without bounds, on the model made linear at the best point. Such a
one-step estimate is about normal and unbiased wherever the truth lies (Le Cam 1956; Neyman 1959).
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from .weight_model import GroupParameters, WeightModel, WeightPrediction


class _Setting(NamedTuple):
    """How one shared parameter is searched for."""

    start: float
    lowest: float
    highest: float
    longest_step: float
    prior_sd: float
    prior_mean: float = 0


# One person's trials hardly tell the habits from rating noise, so each has a normal prior, which is ours. What the data
# leave open of it widens the weight's interval.
_SETTINGS = {
    "sum_ratio": _Setting(start=0.3, lowest=-20, highest=20, longest_step=1, prior_sd=100),
    # Evidence can be added after the choice and not taken away, so this prior lies mostly above 0.
    "later_evidence": _Setting(start=0, lowest=-0.3, highest=5, longest_step=0.5, prior_sd=0.25, prior_mean=0.15),
    # The floor under the lapses keeps one stray rating from ruling the fit. The last step goes through it.
    "rating_lapse": _Setting(start=0.05, lowest=0.02, highest=0.9, longest_step=0.25, prior_sd=0.3),
    "key_slip": _Setting(start=0.002, lowest=0.001, highest=0.2, longest_step=0.03, prior_sd=0.02),
    "uneven_noise": _Setting(start=0, lowest=-1.5, highest=1.5, longest_step=0.5, prior_sd=0.2),
    # Probabilities are linear in this, so it is left to the last step. In the search it could make them negative.
    "even_lapse": _Setting(start=0, lowest=0, highest=0, longest_step=0, prior_sd=0.2),
}
START, LOWEST, HIGHEST, LONGEST_STEP, PRIOR_SD, PRIOR_MEAN = np.transpose(
    [_SETTINGS[name] for name in GroupParameters._fields]
)
MAX_RHO = 0.95  # nearer to 1, the model is far from linear in rho
MAX_D = 8
MAX_C = 5
MAX_RATING_CRITERION = 10  # of a response's first criterion, and of the log of each step to the next
# The model made linear overstates how plainly scaling by d shows, as the fit bends to take some of it up. Simulated
# noisy observers of the posterior give about this share of the predicted z, with 2 or 3 levels and 2 or 4 ratings.
SCALING_SEEN = 0.6
MAX_ROUNDS = 30
TOLERANCE = 0.002  # log units that a round must gain, for each person
RIDGE = 1e-3  # information that every own parameter is given, so that an unused level or rating leaves a solution
HELD = 1e12  # information that keeps a parameter where it is
TINY = 1e-9  # the least probability of a cell


@dataclass(frozen=True)
class WeightFit:
    """The estimates after the last step, and what their errors are made from.

    Attributes:
        estimates: Those of `GroupParameters`, and then the people's mean rho.
        covariance: Of the estimates, from the sampling of trials and from the priors.
        influence: How far each person's trials pull `sum_ratio` from its estimate, [person].
        influence_variance: The variance that the sampling of trials alone would give each pull, [person].
        scaling_z: The score test of whether the evidence is scaled up at the easier levels before it is rated.
        posterior_z: The `scaling_z` to be expected of people who scale it by d', as the posterior odds do.
    """

    estimates: np.ndarray
    covariance: np.ndarray
    influence: np.ndarray
    influence_variance: np.ndarray
    scaling_z: float
    posterior_z: float


class _Regression(NamedTuple):
    """The residuals regressed on the derivatives, once each person's own parameters are solved for."""

    score: np.ndarray  # of the shared parameters, [person, shared]
    information: np.ndarray  # [person, shared, shared]
    own_step: np.ndarray  # if the shared parameters stay, [person, own]
    own_by_shared: np.ndarray  # how the own parameters follow the shared ones, [person, own, shared]
    own_covariance: np.ndarray  # if the shared parameters are known, [person, own, own]


def describe_priors() -> dict[str, dict[str, float]]:
    """Return the mean and the SD of each shared parameter's normal prior, by the parameter's name."""
    return {name: {"mean": setting.prior_mean, "sd": setting.prior_sd} for name, setting in _SETTINGS.items()}


def fit_weight_model(counts: np.ndarray, d_primes: np.ndarray) -> WeightFit:
    """Maximise the group's posterior, and then take the last step.

    Args:
        counts: [person, level, stimulus, response, rating], unpadded.
        d_primes: Where each d starts, [person, level].
    """
    model, own = _start(counts, d_primes)
    observed = counts.reshape(len(counts), -1)
    n_shown = np.broadcast_to(counts.sum(axis=(3, 4), keepdims=True), counts.shape).reshape(observed.shape)
    lowest, highest = _own_bounds(counts.shape[1], counts.shape[-1])
    shared = START
    prediction = model.predict(own, GroupParameters(*shared))
    value = _log_posterior(observed, prediction, shared)
    for _ in range(MAX_ROUNDS):
        own_step, shared_step = _bounded_step(observed, n_shown, prediction, own, shared, (lowest, highest))
        gain = 0.0
        for length in (1, 0.4, 0.1, 0.02):
            new_own = (own + length * own_step).clip(lowest, highest)
            new_shared = (shared + length * shared_step).clip(LOWEST, HIGHEST)
            new_prediction = model.predict(new_own, GroupParameters(*new_shared))
            gain = _log_posterior(observed, new_prediction, new_shared) - value
            if gain > 0:
                own = new_own
                shared = new_shared
                prediction = new_prediction
                value += gain
                break
        if gain < TOLERANCE * len(counts):
            break
    return _last_step(observed, n_shown, prediction, own, shared)


def _start(counts: np.ndarray, d_primes: np.ndarray) -> tuple[WeightModel, np.ndarray]:
    """The model for these people, and own parameters that give about their shares of responses and ratings."""
    n_people = len(counts)
    ratings = counts.sum(axis=(1, 2)) + 0.25
    usual_ratings = ratings / ratings.sum(axis=-1, keepdims=True)
    usual_d = np.average(d_primes, axis=1, weights=counts.sum(axis=(2, 3, 4)))
    responses = counts.sum(axis=(1, 4)) + 0.5  # [person, stimulus, response]
    c = -ndtri(responses[..., 1] / responses.sum(axis=-1)).mean(axis=1)  # -(z(H) + z(F)) / 2
    rho = np.full(n_people, 0.6)
    # The evidence for the response made has a mean of about 0.7 + d / 4.
    middle = rho * (0.7 + usual_d / 4)
    criteria = middle[:, None, None] + ndtri(usual_ratings.cumsum(axis=-1)[..., :-1])
    steps = np.concatenate([criteria[..., :1], np.log(np.diff(criteria))], axis=-1)
    own = np.column_stack([d_primes, c, steps.reshape(n_people, -1), rho])
    return WeightModel(usual_ratings, usual_d, counts.shape[1]), own


def _own_bounds(n_levels: int, n_ratings: int) -> tuple[np.ndarray, np.ndarray]:
    """A d may be negative, so that a level at chance is not at a bound. So may rho, for a reversed scale."""
    sensitivities = np.full(n_levels, MAX_D)
    rating_criteria = np.full(2 * (n_ratings - 1), MAX_RATING_CRITERION)
    highest = np.concatenate([sensitivities, [MAX_C], rating_criteria, [MAX_RHO]])
    return -highest, highest


def _log_posterior(observed: np.ndarray, prediction: WeightPrediction, shared: np.ndarray) -> float:
    """Σ count * ln(probability), plus the log of the shared parameters' normal priors."""
    log_likelihood = np.sum(observed * np.log(prediction.probabilities.clip(TINY)))
    return float(log_likelihood - np.sum(((shared - PRIOR_MEAN) / PRIOR_SD) ** 2) / 2)


def _regress(
    observed: np.ndarray,
    n_shown: np.ndarray,
    prediction: WeightPrediction,
    by_shared: np.ndarray,
    held: np.ndarray | bool = False,
) -> _Regression:
    """With J the derivatives of the probabilities p, the score is J'(observed / p) and the information J'(n / p)J."""
    p = prediction.probabilities.clip(TINY)
    n_own = prediction.by_own.shape[-1]
    derivatives = np.concatenate([prediction.by_own, by_shared], axis=-1)
    score = np.vecmat(observed / p, derivatives)
    information = derivatives.mT @ (derivatives * (n_shown / p)[..., None])
    added = np.broadcast_to(np.where(held, HELD, RIDGE), (len(p), n_own))
    own_covariance = np.linalg.inv(information[:, :n_own, :n_own] + added[..., None] * np.eye(n_own))
    mixed = information[:, :n_own, n_own:]
    own_step = np.matvec(own_covariance, score[:, :n_own])
    own_by_shared = -own_covariance @ mixed
    return _Regression(
        score=score[:, n_own:] - np.vecmat(own_step, mixed),
        information=information[:, n_own:, n_own:] + mixed.mT @ own_by_shared,
        own_step=own_step,
        own_by_shared=own_by_shared,
        own_covariance=own_covariance,
    )


def _bounded_step(
    observed: np.ndarray,
    n_shown: np.ndarray,
    prediction: WeightPrediction,
    own: np.ndarray,
    shared: np.ndarray,
    own_bounds: tuple[np.ndarray, np.ndarray],
) -> tuple[np.ndarray, np.ndarray]:
    """One step of Fisher scoring, in which a parameter that presses against its bound stays there."""
    own_score = np.vecmat(observed / prediction.probabilities.clip(TINY), prediction.by_own)
    own_lowest, own_highest = own_bounds
    held = np.where(own_score > 0, own >= own_highest, own <= own_lowest)
    regression = _regress(observed, n_shown, prediction, prediction.by_shared, held)
    score = regression.score.sum(axis=0) - (shared - PRIOR_MEAN) / PRIOR_SD**2
    information = regression.information.sum(axis=0) + np.diag(PRIOR_SD**-2)

    least = np.maximum(LOWEST - shared, -LONGEST_STEP)
    most = np.minimum(HIGHEST - shared, LONGEST_STEP)
    step = _step_within(score, information, least, most)
    own_step = regression.own_step + regression.own_by_shared @ step
    return own_step.clip(-1, 1), step


def _step_within(score: np.ndarray, information: np.ndarray, least: np.ndarray, most: np.ndarray) -> np.ndarray:
    """Go toward the solution of information @ step = score. A parameter that meets its limit stays there."""
    step = np.zeros(len(score))
    free = np.arange(len(score))
    while len(free):
        wanted = np.linalg.solve(information[np.ix_(free, free)], (score - information @ step)[free])
        room = np.where(wanted > 0, most[free], least[free]) - step[free]
        allowed = np.abs(room) / np.abs(wanted).clip(TINY)
        step[free] += wanted * min(allowed.min(), 1)
        if allowed.min() >= 1:
            break
        free = np.delete(free, allowed.argmin())
    return step


def _last_step(
    observed: np.ndarray, n_shown: np.ndarray, prediction: WeightPrediction, own: np.ndarray, shared: np.ndarray
) -> WeightFit:
    """One step of Fisher scoring with no bounds: step = information⁻¹ score, with the priors in both."""
    with_scaling = np.concatenate([prediction.by_shared, prediction.by_scaling[..., None]], axis=-1)
    regression = _regress(observed, n_shown, prediction, with_scaling)
    scores = regression.score[:, :-1]
    informations = regression.information[:, :-1, :-1]
    covariance = np.linalg.inv(informations.sum(axis=0) + np.diag(PRIOR_SD**-2))
    step = covariance @ (scores.sum(axis=0) - (shared - PRIOR_MEAN) / PRIOR_SD**2)

    # The mean rho follows the shared parameters, and has an error of its own besides.
    rho_by_shared = regression.own_by_shared[:, -1, :-1].mean(axis=0)
    mean_rho = np.mean(own[:, -1] + regression.own_step[:, -1]) + rho_by_shared @ step
    by_shared = np.vstack([np.eye(len(shared)), rho_by_shared])
    whole_covariance = by_shared @ covariance @ by_shared.T
    whole_covariance[-1, -1] += regression.own_covariance[:, -1, -1].mean() / len(own)

    # The score for scaling, less the part of it that the fitted parameters account for.
    mixed = regression.information[:, -1, :-1].sum(axis=0)
    scaling_score = regression.score[:, -1].sum() - mixed @ step
    scaling_variance = regression.information[:, -1, -1].sum() - mixed @ covariance @ mixed

    scaling_sd = float(np.sqrt(max(scaling_variance, RIDGE)))

    to_ratio = covariance[0]
    return WeightFit(
        estimates=np.append(shared + step, mean_rho),
        covariance=whole_covariance,
        influence=(scores - informations @ step) @ to_ratio,
        influence_variance=informations @ to_ratio @ to_ratio,
        scaling_z=float(scaling_score / scaling_sd),
        posterior_z=SCALING_SEEN * scaling_sd,
    )
