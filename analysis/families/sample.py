"""The data that a family is given to fit."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from ..inputs.counts import ONE_LEVEL, Tally


@dataclass(frozen=True)
class Sample:
    """People whose data can support a fit, both as trials and as counts.

    Attributes:
        people: Their IDs, [person].
        levels: Each person's labels of difficulty, [person, level].
        trials: Person by person, with columns named by role, and with the trials that are held out. `stimulus`,
            `response` and `confidence` count from 1, and `rt` is in seconds.
        held: For each trial, whether it is only scored. Nothing may be learned from those.
        places: For each trial, its flat index in an array of `shape`.
        shape: The sizes of [person, level, stimulus, response, rating].
    """

    people: np.ndarray
    levels: np.ndarray
    trials: pd.DataFrame
    held: np.ndarray
    places: np.ndarray
    shape: tuple[int, ...]

    @classmethod
    def of_trials(cls, trials: pd.DataFrame, n_choices: int, n_ratings: int) -> Self:
        """Take everyone in a table of trials, with its columns named by role."""
        tally = Tally.of(trials, n_choices, n_ratings)
        return cls.of_tally(trials, tally, np.ones(len(tally.people), bool))

    @classmethod
    def of_tally(cls, trials: pd.DataFrame, tally: Tally, chosen: np.ndarray, held: np.ndarray | None = None) -> Self:
        """Take some of the people in a table of trials.

        Args:
            trials: Those that the tally was made of.
            tally: Where each of them lies.
            chosen: For each person of the tally, whether to take them.
            held: For each trial, whether it is only scored. None holds out nothing.
        """
        if held is None:
            held = np.zeros(len(trials), bool)
        n_cells = int(np.prod(tally.shape[1:]))
        person, cell = np.divmod(tally.places, n_cells)
        rows = np.flatnonzero(chosen[person])
        rows = rows[person[rows].argsort(kind="stable")]
        if not np.array_equal(rows, np.arange(len(trials))):  # a copy would cost time and memory for nothing
            trials = trials.iloc[rows]
        new_number = chosen.cumsum() - 1
        return cls(
            people=np.array(tally.people, object)[chosen],
            levels=tally.levels[chosen],
            trials=trials,
            held=held[rows],
            places=new_number[person[rows]] * n_cells + cell[rows],
            shape=(int(chosen.sum()), *tally.shape[1:]),
        )

    @classmethod
    def of_counts(cls, counts: np.ndarray) -> Self:
        """Take whole numbers of trials, [person, level, stimulus, response, rating]. People and levels get numbers."""
        n_people, n_levels = counts.shape[:2]
        people = np.array([str(number + 1) for number in range(n_people)], object)
        labels = np.array([str(number + 1) for number in range(n_levels)] if n_levels > 1 else [ONE_LEVEL], object)
        places = np.repeat(np.arange(counts.size), counts.ravel())
        person, level, stimulus, response, rating = np.unravel_index(places, counts.shape)
        columns = {
            "participant": people[person],
            "difficulty": labels[level],
            "stimulus": stimulus + 1,
            "response": response + 1,
            "confidence": rating + 1,
            "correct": stimulus == response,
        }
        held = np.zeros(len(places), bool)
        return cls(people, np.tile(labels, (n_people, 1)), pd.DataFrame(columns), held, places, counts.shape)

    @property
    def n_choices(self) -> int:
        return self.shape[-2]

    @property
    def n_ratings(self) -> int:
        return self.shape[-1]

    @cached_property
    def counts(self) -> np.ndarray:
        """The trials to fit, [person, level, stimulus, response, rating]."""
        return self._counted(~self.held)

    @cached_property
    def held_out_counts(self) -> np.ndarray:
        """The trials that are only scored, in the same shape."""
        return self._counted(self.held)

    @cached_property
    def cells(self) -> tuple[np.ndarray, ...]:
        """Each trial's person, level, stimulus, response and rating: five arrays [trial] that count from 0."""
        return np.unravel_index(self.places, self.shape)

    @cached_property
    def rows_of_people(self) -> list[slice]:
        """For each person, where their trials lie in `trials`."""
        starts = np.searchsorted(self.cells[0], np.arange(len(self.people) + 1)).tolist()
        return [slice(starts[person], starts[person + 1]) for person in range(len(self.people))]

    @property
    def fitted_trials(self) -> pd.DataFrame:
        """The trials that are not held out."""
        return self.trials[~self.held]

    @property
    def level_names(self) -> list[str]:
        """A name for each level. One whose label differs between people gets a number."""
        names = []
        for number, labels in enumerate(self.levels.T, 1):
            names.append(labels[0] if len(set(labels)) == 1 else f"level {number}")
        return names

    def with_rating(self, rating: int) -> Self:
        """Return the same trials as if every one had been given this rating, from 1."""
        places = self.places - self.cells[-1] + (rating - 1)
        return replace(self, trials=self.trials.assign(confidence=rating), places=places)

    def _counted(self, rows: np.ndarray) -> np.ndarray:
        return np.bincount(self.places[rows], minlength=int(np.prod(self.shape))).reshape(self.shape)
