"""What the rating models predict, beside the data."""

import numpy as np
import pandas as pd

from ..families.fits import FamilyFits, Outcomes, condition_name
from .channels import by_outcome


def rating_shares(fits: FamilyFits, level_names: list[str]) -> pd.DataFrame:
    """Tabulate the share of each level's trials that has each outcome and rating, as a mean over people.

    Args:
        fits: One family's.
        level_names: The name of each level of difficulty.

    Returns:
        A row for each `model`, `difficulty`, `correct` and `rating`, with the `observed` and the `predicted` share.
    """
    n_trials = fits.counts.sum(axis=(2, 3, 4))  # [person, level]
    n_people = (n_trials > 0).sum(axis=0)  # who had each level

    def mean_shares(outcomes: np.ndarray) -> np.ndarray:
        own_shares = outcomes / n_trials.clip(1)[..., None, None]
        return (own_shares.sum(axis=0) / n_people.clip(1)[:, None, None]).ravel()

    ratings = range(1, fits.counts.shape[-1] + 1)
    axes = ["difficulty", "correct", "rating"]
    cells = pd.MultiIndex.from_product([level_names, [False, True], ratings], names=axes).to_frame(index=False)
    observed = mean_shares(_observed_outcomes(fits))
    tables = []
    for model in fits.fits:
        predicted = mean_shares(_expected_outcomes(fits, model))
        tables.append(cells.assign(model=model, family=fits.name, observed=observed, predicted=predicted))
    return pd.concat(tables, ignore_index=True)[["model", "family", *axes, "observed", "predicted"]]


def mean_ratings(fits: FamilyFits, people: np.ndarray, levels: np.ndarray) -> pd.DataFrame:
    """Tabulate the mean rating that each fit predicts, for errors and correct trials at each level.

    Args:
        fits: One family's.
        people: Their names, [person].
        levels: Each one's labels of the levels of difficulty, [person, level].

    Returns:
        A row for each `participant`, `difficulty`, `correct` and `source` (the model). `confidence` is the mean rating,
        counted from 1, and `weight` is the expected number of trials behind it.
    """
    ratings = np.arange(1, fits.counts.shape[-1] + 1)
    tables = []
    for model in fits.fits:
        expected = _expected_outcomes(fits, model)
        n_trials = expected.sum(axis=-1)
        rating_sums = expected @ ratings
        occurring = np.nonzero(n_trials)
        person, level, outcome = occurring
        columns = {
            "participant": people[person],
            "difficulty": levels[person, level],
            "correct": outcome == 1,
            "confidence": rating_sums[occurring] / n_trials[occurring],
            "weight": n_trials[occurring],
            "source": model,
        }
        tables.append(pd.DataFrame(columns))
    return pd.concat(tables, ignore_index=True)


def rating_outcomes(fits: FamilyFits, level_names: list[str]) -> Outcomes:
    """Count the ratings by level and outcome, and spread the same numbers of trials as each model would.

    Args:
        fits: One family's.
        level_names: The name of each level of difficulty.
    """
    observed = _observed_outcomes(fits)
    n_trials = observed.sum(axis=-1, keepdims=True)
    expected = {}
    for model in fits.fits:
        cells = _expected_outcomes(fits, model)
        expected[model] = n_trials * cells / cells.sum(axis=-1, keepdims=True).clip(1e-300)
    return Outcomes([condition_name([name]) for name in level_names], observed, expected)


def _observed_outcomes(fits: FamilyFits) -> np.ndarray:
    """The fitted trials, [person, level, error or correct, rating]."""
    return by_outcome(fits.counts)[..., 0, :]


def _expected_outcomes(fits: FamilyFits, model: str) -> np.ndarray:
    """The same, as the model would spread the trials that each stimulus had."""
    n_shown = fits.counts.sum(axis=(3, 4), keepdims=True)
    return by_outcome(fits.fits[model].probabilities * n_shown)[..., 0, :]
