"""Fitting the model of noisy ratings, which `rating_likelihood` states, under weak normal priors."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from ..numerics.newton import Bounds, Score, maximise
from .rating_likelihood import Cells, RatingLikelihood, RatingParameters

MIN_NOISE = 0.1  # any less would show the edges of the scores' bins
# The weak normal priors
CRITERION_SD = 3.0
SPEED_SHIFT_SD = 0.5
RESPONSE_SHIFT_SD = 0.3
LOG_NOISE_SD = 1.0
USUAL_SLIPS = 0.03  # of trials, over all ratings together
SLIP_LOGIT_SD = 2.0
GUESS_LOGIT_SD = 1.0
_MAX_ROUNDS = 60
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


@dataclass(frozen=True)
class RatingFits:
    """Several fits of the model.

    Attributes:
        parameters: The estimates.
        errors: Their standard errors.
        probabilities: Of each rating, [fit, cell, rating].
        log_posterior: What the search maximised, [fit].
    """

    parameters: RatingParameters
    errors: RatingParameters
    probabilities: np.ndarray
    log_posterior: np.ndarray


def fit_noisy_ratings(
    distributions: np.ndarray, counts: np.ndarray, cells: Cells, start: RatingParameters | None = None
) -> RatingFits:
    """Fit several strategies to one person's ratings, or one strategy to several people's.

    It maximises the log-likelihood - sum over parameters of ((value - prior mean) / prior SD)^2 / 2.

    Args:
        distributions: Of the strategy's scores, [fit or 1, cell, bin]. Each sums to 1.
        counts: Of the ratings, [fit or 1, cell, rating]. A cell with none is only predicted.
        cells: What sets each cell apart.
        start: The parameters of similar fits, which shorten the search.
    """
    likelihood = RatingLikelihood(distributions, counts, cells)
    n_fits = max(len(distributions), len(counts))
    n_ratings = counts.shape[-1]
    n_criteria = n_ratings - 1
    padded = counts.sum(axis=1) + 0.5
    rating_shares = padded / padded.sum(axis=1, keepdims=True)
    sizes = {
        "criteria": n_criteria,
        "speed_shift": 1,
        "response_shifts": cells.n_options,
        "log_noise": 1,
        "slips": n_ratings,
        "guesses": n_ratings,
    }

    def vectors_of(**values: float | np.ndarray) -> np.ndarray:
        """[fit, parameter], from the values for each kind of parameter. A kind that is left out is 0."""
        return np.hstack([np.broadcast_to(values.get(kind, 0), (n_fits, size)) for kind, size in sizes.items()])

    prior_mean = vectors_of(slips=np.log(USUAL_SLIPS / n_ratings), guesses=np.log(rating_shares))
    prior_sd = vectors_of(
        criteria=CRITERION_SD,
        speed_shift=SPEED_SHIFT_SD,
        response_shifts=RESPONSE_SHIFT_SD,
        log_noise=LOG_NOISE_SD,
        slips=SLIP_LOGIT_SD,
        guesses=GUESS_LOGIT_SD,
    )[0]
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
        # With scores and noise that both have an SD of 1, these criteria give the observed shares.
        first = prior_mean.copy()
        first[:, :n_criteria] = np.sqrt(2) * ndtri(rating_shares.cumsum(axis=1)[:, :-1])
    else:
        first = np.hstack(start)
    first[:, :n_criteria] = np.diff(first[:, :n_criteria], prepend=0)
    lower = vectors_of(
        criteria=np.r_[-30, np.full(n_criteria - 1, 1e-4)],
        speed_shift=-10,
        response_shifts=-10,
        log_noise=np.log(MIN_NOISE),
        slips=-12,
        guesses=-12,
    )
    upper = vectors_of(criteria=30, speed_shift=10, response_shifts=10, log_noise=3, slips=5, guesses=12)
    bounds = Bounds(lower, upper, repels=lower > 0)
    best, _ = maximise(score, score(first, np.arange(n_fits)), bounds, _MAX_ROUNDS, _TOLERANCE)

    vectors = best.x @ cumulate.T
    covariances = cumulate @ np.linalg.inv(-best.hessian) @ cumulate.T
    errors = np.sqrt(covariances.diagonal(axis1=1, axis2=2))
    return RatingFits(
        RatingParameters.split(vectors, cells.n_options, n_ratings),
        RatingParameters.split(errors, cells.n_options, n_ratings),
        likelihood.probabilities(vectors),
        best.value,
    )


def fit_with_few_and_many_slips(distributions: np.ndarray, counts: np.ndarray, cells: Cells) -> RatingFits:
    """Like `fit_noisy_ratings`, but the better of two starts. Much noise and many slips can each be a local optimum."""
    few = fit_noisy_ratings(distributions, counts, cells)
    start = few.parameters._replace(
        log_noise=np.minimum(few.parameters.log_noise, np.log(0.3)),
        slip_logits=np.log(few.parameters.guesses / 2),  # a third of the trials
    )
    many = fit_noisy_ratings(distributions, counts, cells, start)
    many_is_better = many.log_posterior > few.log_posterior

    def better(with_few: np.ndarray, with_many: np.ndarray) -> np.ndarray:
        chosen = with_few.copy()
        chosen[many_is_better] = with_many[many_is_better]
        return chosen

    return RatingFits(
        RatingParameters(*map(better, few.parameters, many.parameters)),
        RatingParameters(*map(better, few.errors, many.errors)),
        better(few.probabilities, many.probabilities),
        better(few.log_posterior, many.log_posterior),
    )
