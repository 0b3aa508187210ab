"""The table of each person's ratings, as they were given and as each model expects them."""

import numpy as np
import pandas as pd

from ..families import Outcomes
from ..inputs.counts import ONE_LEVEL

DECIMALS = 3  # of an expected number of trials. More would only make the file long


def rating_table(family: str, people: np.ndarray, outcomes: Outcomes) -> pd.DataFrame:
    """Return one family's rows of `ratings.csv`.

    Args:
        family: Its name.
        people: The IDs of those who were fitted, [person].
        outcomes: Their fitted trials and what the models expect of them, each [person, condition, outcome, rating].

    Returns:
        A row for each person, condition that they had, outcome and rating. It has the `observed` number of trials, and
        under each model's name the number that it expects, given how many of those trials were correct.
    """
    observed = outcomes.observed
    had_condition = observed.any(axis=(2, 3), keepdims=True)
    cells = np.nonzero(np.broadcast_to(had_condition, observed.shape))
    person, condition, outcome, rating = cells
    conditions = np.array([name or ONE_LEVEL for name in outcomes.conditions], object)
    columns = {
        "participant": people[person],
        "family": family,
        "condition": conditions[condition],
        "correct": outcome == 1,
        "rating": rating + 1,
        "observed": observed[cells].astype(np.int64),
    }
    for model, expected in outcomes.expected.items():
        columns[model] = expected[cells].round(DECIMALS)
    return pd.DataFrame(columns)
