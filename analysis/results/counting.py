"""`howsure.counts`: from trials to the counts that `meta_d`, and other packages for meta-d', take."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ...core.errors import InputError
from ...trials.dataset import Data, read_dataset
from ...trials.tables import Scale
from ..inputs.counts import Tally
from ..inputs.design import factors_of, split
from ..inputs.people import identify_people
from ..inputs.settings import Settings
from ..sdt import rating_counts


def counts(
    data: Data,
    columns: Mapping[str, str] | None = None,
    *,
    by: str | Sequence[str] | None = None,
    paired: bool | None = None,
    pool: str | Sequence[str] = (),
    **options: Any,
) -> tuple[Any, Any]:
    """Count the trials of a two-choice task by stimulus, response and rating.

    People and levels of difficulty are never added together, because that inflates meta-d'. Each gets a row of its own,
    and `meta_d` then fits each row. For one M-ratio over a person's levels, use `howsure.fit`. To add the levels
    together all the same, give `columns={"difficulty": "none"}`.

    Example:
        howsure.meta_d(*howsure.counts(trials)).m_ratio

    Args:
        data: A DataFrame or paths, as for `howsure.fit`.
        columns: The data's name for each role that they do not name in a usual way.
        by: A column, or several, whose levels are counted apart.
        paired: Whether an ID in several levels of `by` is one person, where the data leave that in doubt.
        pool: Any of "visit", "protocol" and "task", which are otherwise counted apart.
        options: Any other option of `read_dataset`. Give `ratings="1..6"` if an end of the scale may be unused.

    Returns:
        nR_S1 and nR_S2, which count the trials that showed the first and the second stimulus. With K ratings, each has
        2K counts: from the response "S1" with rating K down to 1, and on through "S2" with rating 1 up to K.
        For one person at one level they are arrays of shape (2K,). Otherwise they are DataFrames of shape (rows, 2K),
        whose index has the participant, each factor of `by`, and the difficulty if that varies.

    Raises:
        InputError: If the data cannot be read, or are not of a task with two choices.
    """
    dataset = read_dataset(data, columns, by=by, **options)
    settings = Settings(by=dataset.reading["by"], paired=paired, pool=pool)
    dataset = identify_people(dataset, settings)
    factors, _ = factors_of(dataset, settings)
    n_ratings = _common_n_ratings(list(dataset.scales.values()))

    labels = []
    tables = []
    difficulty_varies = False
    for level, trials in split(dataset, dataset.trials, factors):
        tally = Tally.of(trials, 2, n_ratings)
        by_person = tally.counts()  # [person, difficulty, stimulus, response, rating]
        was_shown = by_person.any(axis=(2, 3, 4))
        difficulty_varies |= was_shown.sum(axis=1).max() > 1
        for person, difficulty in np.argwhere(was_shown):
            labels.append((tally.people[person], *level.labels, tally.levels[person, difficulty]))
            tables.append(by_person[person, difficulty])
    nR_S1, nR_S2 = rating_counts(np.array(tables))
    if len(tables) == 1:
        return nR_S1[0], nR_S2[0]

    rows = pd.MultiIndex.from_tuples(labels, names=["participant", *factors, "difficulty"])
    if not difficulty_varies:
        rows = rows.droplevel(-1)
    ratings = range(1, n_ratings + 1)
    cells = [*(("S1", rating) for rating in reversed(ratings)), *(("S2", rating) for rating in ratings)]
    header = pd.MultiIndex.from_tuples(cells, names=["response", "rating"])
    return pd.DataFrame(nR_S1, rows, header), pd.DataFrame(nR_S2, rows, header)


def _common_n_ratings(scales: Sequence[Scale]) -> int:
    for scale in scales:
        if scale.n_choices != 2:
            has = f"have {scale.n_choices}" if scale.choices else "say only whether each answer was correct"
            raise InputError(
                f"nR_S1 and nR_S2 are for two choices, and these trials {has}. howsure.fit gives their other measures."
            )
    if len({scale.n_ratings for scale in scales}) > 1:
        raise InputError("The levels of `by` have different rating scales. Count each level's trials apart.")
    return scales[0].n_ratings
