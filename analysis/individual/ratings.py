"""Fitting each confidence strategy to one person's ratings, given their responses."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ..rtnet.noisy_ratings import RatingFits, fit_noisy_ratings, fit_with_few_and_many_slips
from ..rtnet.rating_likelihood import RatingParameters
from ..rtnet.scores import histograms, normal_scores, standard_scores
from ..strategies import Strategy
from .decisions import N_DRAWS, SimulatedDecisions

# The forms in which each strategy is fitted. The first, with noise on the normal scores, is the one that is reported.
FORMS = ("", "noise on the variable's own scale", "noise on the variable's own scale, one covariance for all stimuli")


@dataclass(frozen=True)
class StrategyFit:
    """One strategy's fit of one person's ratings.

    Attributes:
        parameters: The estimates.
        errors: Their standard errors, which are NaN for a parameter that the trials say nothing about.
        probabilities: P(rating | response), [trial, rating].
        p_rating: The same for the rating that was given, in each of the `FORMS`, [form, trial].
        mean_ratings: Those expected before the response is known, [trial, error or correct], if they were asked for.
    """

    parameters: RatingParameters
    errors: RatingParameters
    probabilities: np.ndarray
    p_rating: np.ndarray
    mean_ratings: np.ndarray | None


def fit_ratings(
    decisions: SimulatedDecisions, fitted: np.ndarray, strategies: Sequence[Strategy], n_ratings: int, predict: bool
) -> list[StrategyFit]:
    """Return a fit for each strategy, in each of the `FORMS`.

    Args:
        decisions: The person's, on all their trials.
        fitted: Whether each trial is learned from. The others are only scored.
        strategies: Distinct ones.
        n_ratings: The number of points on the scale.
        predict: Whether to work out the mean ratings, which only a reported fit needs.
    """
    trials = decisions.trials
    cells = decisions.cells
    counts = np.eye(n_ratings)[trials.rating]
    counts[~fitted] = 0
    counts = counts[None]  # one table serves all the strategies

    # Each form starts from the one before it.
    variables = np.array([decisions.confidence_variable(strategy) for strategy in strategies])
    usual = fit_with_few_and_many_slips(_distributions(variables, normal_scores), counts, cells)
    own_scale = fit_noisy_ratings(_distributions(variables, standard_scores), counts, cells, usual.parameters)
    one_covariance = _with_one_covariance(decisions, strategies, variables, counts, own_scale)
    by_form = np.stack([usual.probabilities, own_scale.probabilities, one_covariance], axis=1)
    p_rating = by_form[:, :, np.arange(len(trials)), trials.rating]

    if len(np.unique(cells.speed[fitted])) == 1:
        usual.errors.shifts[:, 0] = np.nan  # one instruction says nothing about the speed shift
    fits = []
    for index, (free, _) in enumerate(variables):
        parameters = usual.parameters.take(index)
        means = _mean_ratings(decisions, parameters, normal_scores(free, free)) if predict else None
        errors = usual.errors.take(index)
        fits.append(StrategyFit(parameters, errors, usual.probabilities[index], p_rating[index], means))
    return fits


def _distributions(variables: np.ndarray, to_scores: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> np.ndarray:
    """From variables [strategy, free or given, trial, draw] to the given draws' scores, [strategy, trial, bin].

    The free draws set the scale of the scores.
    """
    n_trials = variables.shape[2]
    trial_of_draw = np.arange(n_trials).repeat(N_DRAWS)
    distributions = []
    for free, given in variables:
        scores = to_scores(given, free)
        distributions.append(histograms(scores.ravel(), trial_of_draw, 1 / N_DRAWS, n_trials))
    return np.array(distributions)


def _with_one_covariance(
    decisions: SimulatedDecisions,
    strategies: Sequence[Strategy],
    variables: np.ndarray,
    counts: np.ndarray,
    own_scale: RatingFits,
) -> np.ndarray:
    """P(rating) in the last form, [strategy, trial, rating]. A strategy that reads no posterior keeps its fit."""
    probabilities = own_scale.probabilities.copy()
    others = np.array([decisions.confidence_variable(strategy, shared_covariance=True) for strategy in strategies])
    changed = np.flatnonzero((others != variables).any(axis=(1, 2, 3)))
    if len(changed):
        distributions = _distributions(others[changed], standard_scores)
        start = own_scale.parameters.take(changed)
        probabilities[changed] = fit_noisy_ratings(distributions, counts, decisions.cells, start).probabilities
    return probabilities


def _mean_ratings(decisions: SimulatedDecisions, parameters: RatingParameters, scores: np.ndarray) -> np.ndarray:
    """Return the mean rating of [trial, error or correct], from the scores [trial, draw] of the free decisions."""
    ratings = np.arange(1, len(parameters.guesses) + 1)
    choice = decisions.free.choice
    of_draws = parameters.given_score(scores, decisions.cells.speed[:, None], choice) @ ratings
    after_lapse = parameters.guesses @ ratings

    def of_outcome(has_it: np.ndarray, p_without_lapse: np.ndarray, p_after_lapse: float) -> np.ndarray:
        """For errors or for correct trials, given the draws that have that outcome and its probabilities."""
        n_draws = has_it.sum(axis=1)
        of_trials = (of_draws * has_it).sum(axis=1) / n_draws.clip(1)
        # A trial with no draw of an outcome takes the person's mean for it.
        persons_mean = of_draws[has_it].mean() if has_it.any() else of_draws.mean()
        without_lapse = np.where(n_draws > 0, of_trials, persons_mean)
        by_lapse = decisions.p_lapse * p_after_lapse
        lapsed = by_lapse / (by_lapse + (1 - decisions.p_lapse) * p_without_lapse)
        return (1 - lapsed) * without_lapse + lapsed * after_lapse

    correct = choice == decisions.stimulus[:, None]
    chance = 1 / decisions.cells.n_options
    of_errors = of_outcome(~correct, 1 - decisions.accuracy, 1 - chance)
    of_correct = of_outcome(correct, decisions.accuracy, chance)
    return np.column_stack([of_errors, of_correct])
