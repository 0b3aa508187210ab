"""How well a model fits in itself: against ratings that ignore the evidence, and against the best possible.

All three are scored on one table: the ratings in each condition, for errors and for correct trials. The baseline gives
a person the same ratings in every row of it, and the best possible model gives each row its own.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import xlogy

from ..families.fits import ModelFit, Outcomes

CLEAR_MISS = 3.0  # standard errors


def baseline_fit(outcomes: Outcomes) -> ModelFit:
    """Each person's own shares of the ratings, whatever the trial."""
    observed = outcomes.observed
    shares = observed.sum(axis=(1, 2), keepdims=True)
    return _scored(observed, np.broadcast_to(shares, observed.shape), _n_free(shares))


def model_fit(outcomes: Outcomes, model: str) -> ModelFit:
    """A model as it was fitted. It is charged for its criteria, and for one parameter more than the baseline."""
    shares = outcomes.observed.sum(axis=(1, 2), keepdims=True)
    return _scored(outcomes.observed, outcomes.expected[model], _n_free(shares) + 1)


def best_possible_fit(outcomes: Outcomes) -> ModelFit:
    """Each person's own shares of the ratings in each condition, for errors and for correct trials apart."""
    return _scored(outcomes.observed, outcomes.observed, _n_free(outcomes.observed))


def true_score(fit: ModelFit) -> np.ndarray:
    """Each person's log-likelihood, less the half point for each parameter that fitting gains by chance."""
    return fit.log_likelihood - fit.n_parameters / 2


def gains_and_gaps(outcomes: Outcomes, baseline: ModelFit, models: Sequence[ModelFit]) -> tuple[np.ndarray, np.ndarray]:
    """Measure how far each model, and the best possible one, lie above the baseline.

    Args:
        outcomes: The observed ratings.
        baseline: From `baseline_fit`.
        models: Each from `model_fit`.

    Returns:
        The gains and the gaps that `gap_closed` takes: differences of `true_score` in nats, each [person, model].
    """
    floor = true_score(baseline)
    gains = np.column_stack([true_score(fit) - floor for fit in models])
    gap = true_score(best_possible_fit(outcomes)) - floor
    return gains, np.column_stack([gap] * len(models))


def gap_closed(gain: np.ndarray, gap: np.ndarray) -> np.ndarray:
    """Return the share of the gap that a model closes, at most 1, or NaN where there is no gap.

    Args:
        gain: The model's `true_score` minus the baseline's, with a first axis of people.
        gap: The same for the best possible fit.
    """
    total = gap.sum(axis=0)
    return np.minimum(gain.sum(axis=0) / np.where(total > 0, total, np.nan), 1)


def largest_miss(outcomes: Outcomes, model: str) -> str:
    """Describe the rating whose count over all people is furthest from the model's, or return "" if none is far."""
    observed = outcomes.observed.sum(axis=0)
    expected = outcomes.expected[model].sum(axis=0)
    n_trials = observed.sum(axis=-1, keepdims=True).clip(1)
    binomial_variance = expected * (1 - expected / n_trials)
    distance = np.abs(observed - expected) / np.sqrt(binomial_variance.clip(1))
    if distance.max() < CLEAR_MISS:
        return ""
    condition, correct, rating = np.unravel_index(distance.argmax(), distance.shape)
    cell = (condition, correct, rating)
    trials = "correct trials" if correct else "errors"
    name = outcomes.conditions[condition]
    if name:
        trials += f" (difficulty {name})" if name[0].isdigit() else f" ({name})"
    predicted_share = (expected / n_trials)[cell]
    observed_share = (observed / n_trials)[cell]
    which = f"rating {rating + 1} of {observed.shape[-1]}"
    return f"{which} on {trials}: {predicted_share:.0%} predicted and {observed_share:.0%} observed"


def _n_free(counts: np.ndarray) -> np.ndarray:
    """For each person, the shares that are free in the rows of counts[person, ..., rating]."""
    return (np.count_nonzero(counts, axis=-1) - 1).clip(0).sum(axis=(1, 2))


def _scored(observed: np.ndarray, expected: np.ndarray, n_parameters: np.ndarray) -> ModelFit:
    """Score the observed counts by the shares of each rating in `expected`, which has their shape."""
    probabilities = (expected / expected.sum(axis=-1, keepdims=True).clip(1e-300)).clip(1e-300)
    log_likelihood = xlogy(observed, probabilities).sum(axis=(1, 2, 3))
    return ModelFit("", {}, log_likelihood, n_parameters, observed.sum(axis=(1, 2, 3)), probabilities, np.empty(0))
