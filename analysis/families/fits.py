"""What the fits of a family hold."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..inputs.counts import ONE_LEVEL

UNSEEN_LEVEL = "held-out trials have a difficulty that no fitted trial has"
SMALLEST_PROBABILITY = 1e-300  # keeps a logarithm finite, and is far too small to change a score
# Of `fits.csv`, beside those that end in "log_likelihood".
_OTHER_COLUMNS = [
    "participant",
    "model",
    "family",
    "n_parameters",
    "n_trials",
    "n_held_out",
    "aic",
    "bic",
    "note",
    "simulated",
]


@dataclass(frozen=True)
class ModelFit:
    """One model's fit. Each value is a number for one person, and an array [person] for several.

    Attributes:
        model: Its name.
        parameters: The estimates by name.
        log_likelihood: Of responses and ratings jointly, in nats.
        n_parameters: How many were free.
        n_trials: How many were fitted.
        probabilities: Of response and rating given the rest, [..., level, stimulus, response, rating]. A model of
            single trials has the likelihood of each, [person, trial], padded with ones.
        vector: The optimiser's, from which a similar fit can start.
    """

    model: str
    parameters: dict[str, Any]
    log_likelihood: Any
    n_parameters: Any
    n_trials: Any
    probabilities: np.ndarray = field(repr=False)
    vector: np.ndarray = field(repr=False)

    @property
    def aic(self) -> Any:
        """2 k - 2 log L, for k parameters."""
        return 2 * self.n_parameters - 2 * self.log_likelihood

    @property
    def bic(self) -> Any:
        """k log n - 2 log L, for k parameters and n trials."""
        return np.log(self.n_trials) * self.n_parameters - 2 * self.log_likelihood


@dataclass(frozen=True)
class FamilyFits:
    """Some models of one family, each fitted to the same people.

    Attributes:
        name: The family's.
        counts: The fitted trials in each cell of the fits' `probabilities`, without padding. A comparison of few
            people resamples these.
        fits: By model. Each is a batch over people.
        identity: Gives equal values for the names of one and the same model.
        cross_validated: Each person's cross-validated log-likelihood, by model, if there is one.
        columns: Any other columns of `fits.csv`, by model and then by name.
        state: Whatever else the family needs later, to check, simulate or refine these fits.
    """

    name: str
    counts: np.ndarray
    fits: dict[str, ModelFit]
    identity: Callable[[str], Hashable] = str
    cross_validated: dict[str, np.ndarray] = field(default_factory=dict)
    columns: dict[str, dict[str, np.ndarray]] = field(default_factory=dict)
    state: Any = field(default=None, repr=False)

    def equivalent_models(self, model: str) -> list[str]:
        """Return the other names under which this same model was fitted."""
        return [other for other in self.fits if other != model and self.identity(other) == self.identity(model)]


@dataclass(frozen=True)
class Refits:
    """A family's models, fitted again with allowances that its usual fits do not make.

    Attributes:
        counts: The trials in each cell of the fits' `probabilities`, with a first axis of people.
        noisy: Each model at its best, with noise allowed in the ratings and under the settings known to move it.
        lenient: The same with any further allowance. A model is ruled out only if it is behind here.
        settings: For each model, what its lenient fit changed, in words.
    """

    counts: np.ndarray
    noisy: dict[str, ModelFit]
    lenient: dict[str, ModelFit]
    settings: dict[str, str]


@dataclass(frozen=True)
class Outcomes:
    """The ratings of errors and of correct trials, as counts[person, condition, error or correct, rating].

    Attributes:
        conditions: The name of each, or "" where there is only one.
        observed: The fitted trials.
        expected: For each model, how it spreads the trials of each condition and outcome over the ratings.
    """

    conditions: list[str]
    observed: np.ndarray
    expected: dict[str, np.ndarray]


def log_likelihood(counts: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """Return the sum of count x log(probability) over the last axes, [level, stimulus, response, rating]."""
    return (counts * np.log(probabilities)).sum(axis=(-4, -3, -2, -1))


def parameter_column(parameter: str) -> str:
    """Return a parameter's column in `fits.csv`: its name, or `parameter_NAME` if that has another use there."""
    taken = parameter in _OTHER_COLUMNS or parameter.endswith("log_likelihood") or parameter.startswith("parameter_")
    return f"parameter_{parameter}" if taken else parameter


def condition_name(levels: Sequence[str]) -> str:
    """Such as "easy, speed". A difficulty or an instruction that does not vary is left out."""
    return ", ".join(level for level in levels if level != ONE_LEVEL)
