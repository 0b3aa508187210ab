"""What a verdict needs, worked out for any family from the likelihoods of single trials."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.special import logsumexp

from ..inputs.counts import ONE_LEVEL
from .fits import SMALLEST_PROBABILITY, FamilyFits, ModelFit, Outcomes, Refits, condition_name
from .sample import Sample

SLIPS = (0.0, 0.05, 0.12, 0.25, 0.45)  # shares of ratings that ignore the evidence, and follow the person's habits


def by_person(values: np.ndarray, sample: Sample, padding: float) -> np.ndarray:
    """Lay out the values [trial] of a sample's fitted trials as [person, trial], with padding after each one's last."""
    n_trials = np.bincount(sample.cells[0][~sample.held], minlength=len(sample.people))
    is_trial = np.arange(n_trials.max()) < n_trials[:, None]
    table = np.full(is_trial.shape, padding)
    table[is_trial] = values[~sample.held]
    return table


def trial_counts(sample: Sample) -> np.ndarray:
    """Return the counts of a model whose cells are single trials: [person, trial], 1 for a trial and 0 for padding."""
    return by_person(np.ones(len(sample.trials), int), sample, 0)


def fit_of_trials(
    model: str, parameters: dict[str, np.ndarray], n_parameters: np.ndarray, log_likelihoods: np.ndarray, sample: Sample
) -> ModelFit:
    """Make a batch of fits whose cells are single trials.

    Args:
        model: Its name.
        parameters: The estimates by name, each [person].
        n_parameters: How many were free, [person].
        log_likelihoods: Of every trial of the sample, [trial].
        sample: What was fitted.
    """
    table = by_person(log_likelihoods, sample, 0.0)
    n_trials = sample.counts.sum(axis=(1, 2, 3, 4))
    likelihoods = np.exp(table).clip(SMALLEST_PROBABILITY)
    return ModelFit(model, parameters, table.sum(axis=1), n_parameters, n_trials, likelihoods, np.empty(0))


def refits_with_slips(fits: FamilyFits, if_rated: Mapping[str, np.ndarray], sample: Sample) -> Refits:
    """Give each person, under each model, the share s of `SLIPS` that suits them best. Other parameters stay.

    A trial's likelihood is then (1 - s) L(its rating) + s h(its rating) sum_k L(k). L(k) is the model's likelihood of
    the trial had it been rated k, and h is the share of the person's trials that have a rating.

    Args:
        fits: The usual fits.
        if_rated: For each model, log L as [trial, rating].
        sample: What was fitted.
    """
    person = sample.cells[0]
    rating = sample.cells[-1]
    ratings_given = sample.counts.sum(axis=(1, 2, 3))
    habit = (ratings_given / ratings_given.sum(axis=1, keepdims=True))[person, rating]
    every_trial = np.arange(len(rating))

    refits = {}
    for model, fit in fits.fits.items():
        of_the_rest = np.asarray(logsumexp(if_rated[model], axis=1))
        of_the_rating = np.exp(if_rated[model][every_trial, rating] - of_the_rest)
        mixed = np.array([(1 - slip) * of_the_rating + slip * habit for slip in SLIPS])
        with_slips = of_the_rest + np.log(mixed.clip(SMALLEST_PROBABILITY))  # [slip, trial]
        totals = np.array([by_person(row, sample, 0.0).sum(axis=1) for row in with_slips])
        best_slip = totals.argmax(axis=0)
        best = with_slips[best_slip[person], every_trial]
        refits[model] = fit_of_trials(model, {}, fit.n_parameters, best, sample)
    return Refits(trial_counts(sample), refits, refits, dict.fromkeys(refits, "slips for each person"))


def outcomes_of_trials(if_rated: Mapping[str, np.ndarray], sample: Sample) -> Outcomes:
    """Count the ratings by level and outcome, beside what each model expects of them given the rest of each trial.

    Args:
        if_rated: For each model, the log-likelihood of each trial had it been given each rating, [trial, rating].
        sample: What was fitted.
    """
    person, level, stimulus, response, rating = (index[~sample.held] for index in sample.cells)
    correct = (stimulus == response).astype(int)

    def tabulated(shares: np.ndarray) -> np.ndarray:
        table = np.zeros((*sample.shape[:2], 2, sample.n_ratings), shares.dtype)
        np.add.at(table, (person, level, correct), shares)
        return table

    expected = {}
    for model, log_likelihoods in if_rated.items():
        fitted = log_likelihoods[~sample.held]
        expected[model] = tabulated(np.exp(fitted - logsumexp(fitted, axis=1, keepdims=True)))
    observed = tabulated(np.eye(sample.n_ratings, dtype=int)[rating])
    return Outcomes([condition_name([name]) for name in sample.level_names], observed, expected)


def prediction_table(family: str, outcomes: Outcomes) -> pd.DataFrame:
    """Return rows of `predictions.csv`: in each condition, people's mean share of trials by outcome and rating."""
    n_trials = outcomes.observed.sum(axis=(2, 3), keepdims=True)
    n_people = (n_trials > 0).sum(axis=0).clip(1)

    def mean_shares(counts: np.ndarray) -> np.ndarray:
        return ((counts / n_trials.clip(1)).sum(axis=0) / n_people).ravel()

    axes = {
        "difficulty": [name or ONE_LEVEL for name in outcomes.conditions],
        "correct": [False, True],
        "rating": range(1, outcomes.observed.shape[-1] + 1),
    }
    cells = pd.MultiIndex.from_product(list(axes.values()), names=list(axes)).to_frame(index=False)
    cells["observed"] = mean_shares(outcomes.observed)
    tables = [cells.assign(model=model, predicted=mean_shares(counts)) for model, counts in outcomes.expected.items()]
    table = pd.concat(tables, ignore_index=True).assign(family=family)
    return table[["model", "family", *axes, "observed", "predicted"]]
