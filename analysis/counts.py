"""A person's trials as a table of counts, and whether it can support a fit."""

import numpy as np
import pandas as pd
from scipy.special import bdtrc

MIN_TRIALS = 50
CHANCE_P = 0.01  # accuracy must beat chance at this level, by a one-sided binomial test


def counts_of(trials: pd.DataFrame, n_choices: int, n_ratings: int) -> np.ndarray:
    """Counts, [stimulus, response, rating]."""
    shape = (n_choices, n_choices, n_ratings)
    codes = tuple(trials[role].to_numpy(np.int64) - 1 for role in ("stimulus", "response", "confidence"))
    return np.bincount(np.ravel_multi_index(codes, shape), minlength=np.prod(shape)).reshape(shape)


def chance_p(n_correct: int, n: int, n_choices: int) -> float:
    """The probability that guessing does this well or better."""
    return float(bdtrc(n_correct - 1, n, 1 / n_choices))


def obstacle(counts: np.ndarray) -> str:
    """Why these counts cannot support a fit, or "" if they can."""
    n, n_correct = counts.sum(), counts.trace().sum()
    if n < MIN_TRIALS:
        return f"fewer than {MIN_TRIALS} trials"
    if np.count_nonzero(counts.sum(axis=(0, 1))) < 2:
        return "only one rating was used"
    if n_correct == n:
        return "no errors were made"
    if chance_p(n_correct, n, len(counts)) >= CHANCE_P:
        return "accuracy is not above chance"
    return ""
