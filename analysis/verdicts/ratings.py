"""Whether the ratings follow the evidence at all. No model of confidence is named unless they do.

Ratings that follow the evidence are higher on correct trials. So are ratings that only follow the response time, the
condition, the key or the last rating. This test therefore compares trials that are alike in all of those.
"""

import numpy as np
import pandas as pd
from scipy.special import ndtri

RT_STRATUM = 10  # trials with neighbouring response times, which count as equally quick
MIN_Z = 2.5
MIN_CORRELATION = 0.02  # a smaller one can be left over from the response times within a stratum
REVERSED_CORRELATION = -0.05


def reason_ratings_say_nothing(trials: pd.DataFrame, level: np.ndarray) -> str:
    """Return why these ratings cannot tell how confidence is computed, or "" if they can.

    Args:
        trials: Each person's in the order of the session, where that is known.
        level: Each trial's level of difficulty, as a number.
    """
    correlation, z = accuracy_effect(trials, level)
    if z >= MIN_Z and correlation >= MIN_CORRELATION:
        return ""
    if z <= -MIN_Z and correlation <= REVERSED_CORRELATION:
        return "ratings are lower on correct trials than on errors, as if the scale were reversed"
    if "rt" in trials and not reason_ratings_say_nothing(trials.drop(columns="rt"), level):
        return (
            "the ratings may only follow the response time: they are higher on correct trials, but these data do "
            "not show that among equally quick trials"
        )
    return "these data do not show higher ratings on correct trials than on errors of the same difficulty"


def accuracy_effect(trials: pd.DataFrame, level: np.ndarray) -> tuple[float, float]:
    """Return the partial correlation of rating and accuracy over all trials, and its z value.

    The arguments are those of `reason_ratings_say_nothing`. With p the product of a trial's two residuals,
    z = sum(p) / sqrt(sum(p^2)), which does not take the people to have equal variances.
    """
    person = trials["participant"].factorize()[0]
    rating = trials["confidence"].to_numpy(float)
    last_rating = pd.Series(rating).groupby(person).shift().to_numpy()
    last_rating = np.where(np.isnan(last_rating), _means(rating, person), last_rating)
    instruction = trials["instruction"].factorize()[0] if "instruction" in trials else np.zeros_like(person)
    stratum = _crossed(person, level, instruction)
    slowness = np.zeros(len(trials))
    if "rt" in trials:
        times = pd.Series(trials["rt"].to_numpy(float))
        rank = times.groupby(stratum).rank(method="first", na_option="bottom").to_numpy(int) - 1
        slowness = ndtri((rank + 0.5) / np.bincount(stratum)[stratum]) * times.notna().to_numpy()
        # With no response time, trials are ranked in their order. That only makes the strata smaller.
        stratum = _crossed(stratum, rank // RT_STRATUM)
    key = _crossed(person, trials["response"].factorize()[0])
    n_rounds = 4 if trials["response"].notna().all() else 0  # a missing response would give away an error

    def residuals(values: np.ndarray) -> np.ndarray:
        """Removing one set of means disturbs the other a little, so both are removed several times."""
        values = values - _means(values, stratum)
        for _ in range(n_rounds):
            values = values - _means(values, key)
            values = values - _means(values, stratum)
        return values

    # What is left of the response time within a stratum still counts, most of all among the slowest trials.
    covariates = np.column_stack([residuals(last_rating), residuals(slowness)])
    outcomes = np.column_stack([residuals(rating), residuals(trials["correct"].to_numpy(float))])
    coefficients = np.linalg.lstsq(covariates.T @ covariates, covariates.T @ outcomes)[0]
    rating_left, correct_left = (outcomes - covariates @ coefficients).T
    products = rating_left * correct_left
    correlation = products.sum() / max(np.sqrt((rating_left @ rating_left) * (correct_left @ correct_left)), 1e-12)
    z = products.sum() / max(np.sqrt(products @ products), 1e-12)
    return float(correlation), float(z)


def _crossed(first: np.ndarray, *others: np.ndarray) -> np.ndarray:
    """Number the combinations of several whole-number codes."""
    for codes in others:
        first = pd.factorize(first * (np.ptp(codes) + 1) + codes - codes.min())[0]
    return first


def _means(values: np.ndarray, group: np.ndarray) -> np.ndarray:
    """For each value, the mean of its group."""
    return (np.bincount(group, values) / np.bincount(group))[group]
