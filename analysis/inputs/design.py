"""A study's design: which of its trials are analysed apart."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...core.advice import option
from ...core.errors import InputError
from ...core.labels import EMPTY, key
from ...trials.dataset import Dataset
from .counts import sorted_levels
from .settings import KEPT_APART, Settings

MAX_BY_LEVELS = 50


@dataclass(frozen=True)
class Level:
    """One value of each factor of `by`. With no factors, the whole dataset.

    Attributes:
        factors: The names of the columns.
        labels: The value in each.
    """

    factors: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()

    @property
    def title(self) -> str:
        """Such as "drug placebo, group old"."""
        return ", ".join(f"{factor} {label}" for factor, label in zip(self.factors, self.labels, strict=True))

    def versus(self, other: "Level", word: str) -> str:
        """Name a contrast, as in "drug a minus b, at group old". It is "" unless just one factor differs."""
        differing = [place for place in range(len(self.factors)) if self.labels[place] != other.labels[place]]
        if len(differing) != 1:
            return ""
        place = differing[0]
        contrast = f"{self.factors[place]} {self.labels[place]} {word} {other.labels[place]}"
        if len(self.factors) == 1:
            return contrast
        other_factors = self.factors[:place] + self.factors[place + 1 :]
        other_labels = self.labels[:place] + self.labels[place + 1 :]
        return f"{contrast}, at {Level(other_factors, other_labels).title}"


def factors_of(dataset: Dataset, settings: Settings) -> tuple[tuple[str, ...], list[str]]:
    """Find the columns whose levels are analysed apart.

    Returns:
        Those of `settings.by`, then any task, protocol or visit that they would leave pooled; and a note on each
        that was added.
    """
    factors = list(settings.by)
    notes = []
    # A column that the user has given another job is theirs to pool.
    spoken_for = {key(name) for name in dataset.reading.get("columns", {}).values()}
    if settings.held_out:
        spoken_for.add(key(settings.held_out[0]))
    present = {key(str(name)): str(name) for name in (*dataset.trials, *dataset.whole)}
    for kind, possible_names in KEPT_APART.items():
        name = next((present[name] for name in possible_names if name in present), None)
        if name is None or kind in settings.pool or key(name) in spoken_for:
            continue
        within = [dataset.column(factor) for factor in factors]
        if kind == "visit":  # in a crossover, one condition is some people's first visit and others' second
            within.append(dataset.trials["participant"])
        if _varies(dataset.column(name), within):
            factors.append(name)
            notes.append(f"these data hold more than one {kind} ({option('pool', kind)} takes them together)")
    return tuple(factors), notes


def _varies(column: pd.Series, within: list[pd.Series]) -> bool:
    """Whether the column has several values in some combination of the others' levels. A blank is no value."""
    column = column.mask(column == "")
    n_values = column.groupby(within).nunique().max() if within else column.nunique()
    return bool(n_values > 1)


def split(dataset: Dataset, trials: pd.DataFrame, factors: tuple[str, ...]) -> Iterator[tuple[Level, pd.DataFrame]]:
    """Yield each combination of the factors' values that occurs, in order, with its trials.

    Args:
        dataset: Has the factors' columns.
        trials: Some or all of the dataset's, under the same index.
        factors: From `factors_of`. With none, all the trials are one level.
    """
    if not factors:
        yield Level(), trials
        return
    columns = [dataset.column(name).loc[trials.index].replace("", EMPTY) for name in factors]
    n_levels = trials.groupby(columns).ngroups
    if n_levels > MAX_BY_LEVELS:
        raise _too_many_levels(factors, n_levels)
    orders = [sorted_levels(column) for column in columns]

    def places(labels: Sequence[str]) -> list[int]:
        return [order.index(label) for order, label in zip(orders, labels, strict=True)]

    combinations = pd.concat(columns, axis=1, ignore_index=True).drop_duplicates().to_numpy().tolist()
    for labels in sorted(combinations, key=places):
        matches = [column == label for column, label in zip(columns, labels, strict=True)]
        yield Level(factors, tuple(labels)), trials[np.all(matches, axis=0)]


def _too_many_levels(factors: Sequence[str], n_levels: int) -> InputError:
    factor_keys = set(map(key, factors))
    poolable = [kind for kind, names in KEPT_APART.items() if factor_keys.intersection(names)]
    if poolable:
        selection = option("select", {factors[-1]: "VALUE"})
        remedy = f"Give {option('pool', poolable[-1])}, or choose some with {selection}."
    else:
        remedy = f"Give {option('by')} a column with fewer."
    return InputError(
        f"{' by '.join(factors)} has {n_levels:,} values, and at most {MAX_BY_LEVELS} can be analysed apart. {remedy}"
    )
