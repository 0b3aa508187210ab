"""What the rating models predict, beside the data."""

import numpy as np
import pandas as pd

from ..families.fits import FamilyFits
from .channels import by_outcome


def expected_counts(family: FamilyFits, name: str) -> np.ndarray:
    """Counts, as the model would spread the trials that each stimulus had."""
    return family.fits[name].probabilities * family.counts.sum(axis=(3, 4), keepdims=True)


def level_labels(levels: np.ndarray) -> list[str]:
    """From each person's labels, [person, level]. A level whose label differs between people gets a number."""
    return [column[0] if len(set(column)) == 1 else f"level {n}" for n, column in enumerate(levels.T, 1)]


def rating_shares(family: FamilyFits, levels: np.ndarray) -> pd.DataFrame:
    """At each difficulty, the mean over people of the share of trials with each outcome and rating."""
    n = family.counts.sum(axis=(2, 3, 4))

    def shares(counts: np.ndarray) -> np.ndarray:
        total = (by_outcome(counts)[..., 0, :] / n.clip(1)[..., None, None]).sum(axis=0)
        return (total / (n > 0).sum(axis=0).clip(1)[:, None, None]).ravel()

    axes = {
        "difficulty": level_labels(levels),
        "correct": [False, True],
        "rating": range(1, family.counts.shape[-1] + 1),
    }
    cells = pd.MultiIndex.from_product(list(axes.values()), names=list(axes)).to_frame(index=False)
    observed = shares(family.counts)
    tables = [
        cells.assign(model=name, family=family.name, observed=observed, predicted=shares(expected_counts(family, name)))
        for name in family.fits
    ]
    return pd.concat(tables, ignore_index=True)[["model", "family", *axes, "observed", "predicted"]]


def mean_ratings(family: FamilyFits, people: np.ndarray, levels: np.ndarray) -> pd.DataFrame:
    """Each fit's mean rating, and the trials behind it, by difficulty and correctness."""
    tables = []
    for name in family.fits:
        cells = by_outcome(expected_counts(family, name))[..., 0, :]
        person, level, correct = np.nonzero(weight := cells.sum(axis=-1))
        mean = (cells @ np.arange(1, cells.shape[-1] + 1))[person, level, correct] / weight[person, level, correct]
        columns = {"participant": people[person], "difficulty": levels[person, level]}
        columns |= {"correct": correct == 1, "confidence": mean, "weight": weight[person, level, correct]}
        tables.append(pd.DataFrame(columns).assign(source=name))
    return pd.concat(tables, ignore_index=True)
