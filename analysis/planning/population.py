"""What a plan needs of the people that it simulates, and how they are scored."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from ..families import FAMILIES, FamilyFits, Sample, Study
from ..inputs.counts import reason_unfittable
from ..verdicts.checks import SCORES, person_scores
from .parts import Arrays


@dataclass(frozen=True)
class Population(ABC):
    """People who follow each of some models exactly. It is sent to the workers, with all that it holds.

    Attributes:
        family: The name of the model family that fits them.
        batch_size: How many people one call of `simulate_and_fit` makes under each truth.
        models: Those that are compared.
        truths: One name for each distinct model among them.
        about: Plain data on who is simulated, for the plan's provenance.
    """

    family: ClassVar[str]
    batch_size: ClassVar[int]

    models: tuple[str, ...]
    truths: tuple[str, ...]
    about: dict[str, Any]

    @abstractmethod
    def simulate_and_fit(self, n_trials: int, seed: Sequence[int]) -> Arrays:
        """Simulate a batch of people under each truth, with this many trials each, and fit every model to them.

        Returns:
            Each of `SCORES` as [truth, person, model], with NaN for people who cannot be fitted. And under
            "TRUTH/PARAMETER", its true and its fitted values as [2, person].
        """

    @abstractmethod
    def same(self, first: str, second: str) -> bool:
        """Whether two names are of one model."""

    def blank_scores(self) -> Arrays:
        """Each of `SCORES` as NaN, [truth, person, model]."""
        shape = (len(self.truths), self.batch_size, len(self.models))
        return {name: np.full(shape, np.nan) for name in SCORES}

    def fit_and_score(
        self, sample: Sample, study: Study, earlier: FamilyFits | None = None
    ) -> tuple[FamilyFits, Arrays]:
        """Fit the models as `howsure fit` does. Returns the fits, and each of `SCORES` as [person, model]."""
        family = FAMILIES[self.family]
        fits = family.fit(sample, self.models, study, earlier)
        refits, outcomes = family.checks(fits, sample, study)
        return fits, person_scores(fits, refits, outcomes, self.models)


def first_of_each(models: Sequence[str], identities: Sequence[Any]) -> tuple[str, ...]:
    """The first name of each distinct model, in the order in which their last names come."""
    first_names = {}
    for model, identity in zip(reversed(models), reversed(identities), strict=True):
        first_names[identity] = model
    return tuple(reversed(first_names.values()))


def fittable(counts: np.ndarray) -> np.ndarray:
    """Whether each person's data can support a fit, from counts[person, level, stimulus, response, rating]."""
    return np.array([not reason_unfittable(table.sum(axis=0)) for table in counts])
