"""What every rating model consists of, and its parameters in the field's terms and in the optimiser's.

There are two kinds. A `NewtonModel` carries exact derivatives and is fitted in milliseconds, and the built-in models
are of that kind. A `PlainModel` is any function in numpy and scipy, and is fitted by scipy.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ...core.plugins import Registry
from ..numerics.newton import Bounds
from .layout import VectorLayout

Parameters = dict[str, Any]  # by name: numbers, or arrays over tables
SIGN = np.array([-1.0, 1.0])  # of the first and the second stimulus, or response
MAX_CRITERION = 1e7  # WEV's criteria grow with its weight on visibility
TINY = 1e-250  # the least probability of a cell. It only keeps the arithmetic finite


@dataclass(frozen=True, kw_only=True)
class ModelProperties:
    """What a model declares about itself, so that no other code needs to know it by name.

    Attributes:
        own_parameters: The names of its parameters in `fits`, beyond d, c and the rating criteria.
        by_default: Whether it is fitted when no models are named.
        same_as: The model that it equals, under other parameters.
        same_with_one_level: The model that it becomes with one level of difficulty.
        same_with_two_choices: The model that it becomes with two choices.
        special_case_of: A model that contains it. Neither has to beat the other in order to win.
        with_rating_noise: If its ratings have no noise, the model that is the same with noise.
        kind_of_noise: What its rating noise is called, where it stands for a model that has none.
        evidence_weight: The parameter that weighs the evidence against the choice, if it has one. A group's weight is
            estimated from all its people together, and a person's is withheld where their trials cannot identify it.
    """

    own_parameters: tuple[str, ...] = ()
    by_default: bool = True
    same_as: str | None = None
    same_with_one_level: str | None = None
    same_with_two_choices: str | None = None
    special_case_of: str | None = None
    with_rating_noise: str | None = None
    kind_of_noise: str = "noise"
    evidence_weight: str | None = None

    @property
    def summarised_parameters(self) -> tuple[str, ...]:
        """The own parameters whose group value is the mean over people."""
        return tuple(name for name in self.own_parameters if name != self.evidence_weight)


class Extra(NamedTuple):
    """One of a model's own parameters, as the optimiser moves it.

    Attributes:
        lower: Its least value.
        upper: Its greatest value.
        starts: Where each search begins. The first search takes every extra's first start, and so on.
        needs_levels: Whether one level of difficulty cannot identify it.
        held_at: Its value in that case.
    """

    lower: float
    upper: float
    starts: tuple[float, ...]
    needs_levels: bool = False
    held_at: float = 0.0


class Frame(NamedTuple):
    """A rating criterion is `origin + unit * t`, where the optimiser moves `t`, or its log."""

    origin: Any
    unit: Any = 1.0


def from_decision_criterion(criterion: Any, **_extras: Any) -> Frame:
    """The usual frame, in which a rating criterion is measured from the decision criterion."""
    return Frame(origin=criterion)


class Naming(NamedTuple):
    """Two functions of all the parameters: from the optimiser's extras to the published parameters, and back."""

    forth: Callable[[Parameters], Parameters] = dict
    back: Callable[[Parameters], Parameters] = dict


def renamed(extra: str, name: str, forth: Callable[[Any], Any], back: Callable[[Any], Any]) -> Naming:
    """Return the naming in which one `extra` is published as `name`, with the value `forth(extra)`."""

    def to_published(parameters: Parameters) -> Parameters:
        published = dict(parameters)
        published[name] = forth(published.pop(extra))
        return published

    def to_extra(parameters: Parameters) -> Parameters:
        return parameters | {extra: back(parameters[name])}

    return Naming(to_published, to_extra)


@dataclass(frozen=True, eq=False, kw_only=True)
class RatingModel(ABC):
    """A model of responses and ratings. Its methods take counts[table, level, stimulus, response, rating].

    The axis of the evidence is mirrored for the first response, so that more always means surer.

    Attributes:
        properties: What it declares about itself.
        extras: Its own parameters, as the optimiser moves them.
        frame: Gives the rating criteria's `Frame`, from the mirrored decision criterion and the extras by name.
        naming: Turns the extras into the published parameters.
        anchored: Whether the rating criteria must lie beyond their frame's origin.
        logarithmic: Whether the optimiser moves the log of their distance from it.
        n_sets: The number of sets of rating criteria: one for each response, or one for all.
        n_responses: 2, or 1 where the responses are not told apart. Then there is no decision criterion, and the
            axis of the stimulus holds the outcome: an error, or a correct choice.
        n_choices: The number of options on a trial.
        max_d: The upper bound of each d.
        unknown_with_one_level: The published parameters that get no number with one level of difficulty.
    """

    properties: ModelProperties = field(default_factory=ModelProperties)
    extras: Mapping[str, Extra] = field(default_factory=dict)
    frame: Callable[..., Frame] = from_decision_criterion
    naming: Naming = field(default_factory=Naming)
    anchored: bool = False
    logarithmic: bool = False
    n_sets: int = 2
    n_responses: int = 2
    n_choices: int = 2
    max_d: float = 20.0
    unknown_with_one_level: tuple[str, ...] = ()

    @abstractmethod
    def probabilities(self, x: np.ndarray, counts: np.ndarray, lapse: float = 0, slip: float = 0) -> np.ndarray:
        """Return P(response, rating | level, stimulus), in the shape of the counts.

        With K ratings, and p for the model's own probability, that is

            (1 - lapse) * ((1 - slip) * p + slip * P(response) * usual(rating)) + lapse * guess(response) / K.

        Args:
            x: The optimiser's vectors, [table, parameter].
            counts: They give each table's usual shares of the ratings, and say which levels it has.
            lapse: The probability of a response and a rating made at random.
            slip: The share of ratings that are drawn from the usual ones, whatever the evidence.
        """

    @abstractmethod
    def search(
        self, counts: np.ndarray, lapse: float = 0, start: np.ndarray | None = None, slip: float = 0
    ) -> tuple[np.ndarray, np.ndarray]:
        """Maximise each table's log-likelihood, which is the sum over its cells of count * ln(probability).

        Args:
            counts: The tables.
            lapse: As for `probabilities`.
            start: Vectors [search, table, parameter], in place of the model's own starts.
            slip: As for `probabilities`.

        Returns:
            The best vector, [table, parameter], and its log-likelihood, [table].
        """

    @abstractmethod
    def share_below(self, x: np.ndarray, counts: np.ndarray, criteria: np.ndarray) -> np.ndarray:
        """Return the share of each response's ratings that would fall below each of some criteria.

        Args:
            x: Vectors [table, parameter], whose own rating criteria are ignored.
            counts: The tables.
            criteria: Rising values in the model's frame, [criterion].

        Returns:
            [table, level, stimulus, response, criterion].
        """

    @property
    def has_decision_criterion(self) -> bool:
        """Whether c is among its parameters."""
        return self.n_responses == 2

    @property
    def criterion_sets(self) -> tuple[str, ...]:
        """What each set of rating criteria is called. Its criteria are NAME.1, NAME.2 and so on."""
        return ("theta_minus", "theta_plus") if self.n_sets == 2 else ("theta",)

    def layout(self, n_levels: int, n_ratings: int) -> VectorLayout:
        """Return the layout of its vector in a design with these numbers of levels and ratings."""
        return VectorLayout(n_levels, self.n_responses, n_ratings, self.n_sets, len(self.extras))

    def layout_for(self, counts: np.ndarray) -> VectorLayout:
        """Return the layout of its vector for these tables."""
        return self.layout(n_levels=counts.shape[1], n_ratings=counts.shape[-1])

    def limits(self, layout: VectorLayout) -> tuple[np.ndarray, np.ndarray]:
        """Return the least and the greatest value of each place in the vector, whatever the data: two [parameter]."""
        lower = np.zeros(layout.size)
        upper = np.full(layout.size, MAX_CRITERION)
        upper[layout.d] = self.max_d
        if self.has_decision_criterion:
            lower[layout.c] = -MAX_CRITERION
        else:
            upper[layout.c] = 0
        if not self.anchored:
            lower[layout.first_criteria] = -MAX_CRITERION
        lower[layout.extras] = [extra.lower for extra in self.extras.values()]
        upper[layout.extras] = [extra.upper for extra in self.extras.values()]
        return lower, upper

    def bounds(self, counts: np.ndarray) -> Bounds:
        """Return the limits for each table. A parameter that its counts say nothing about is held by equal bounds."""
        layout = self.layout_for(counts)
        n_tables = len(counts)
        least, greatest = self.limits(layout)
        lower = np.tile(least, (n_tables, 1))
        upper = np.tile(greatest, (n_tables, 1))

        shown = shown_levels(counts)
        upper[:, layout.d] = np.where(shown, self.max_d, 0)
        one_level = shown.sum(axis=1) < 2
        for place, extra in enumerate(self.extras.values(), layout.extras.start):
            if extra.needs_levels:
                lower[one_level, place] = extra.held_at
                upper[one_level, place] = extra.held_at

        # A step between criteria can close only where the rating between them was never used.
        repels = np.zeros(lower.shape, bool)
        rating_used = layout.by_set(counts)[..., :-1] > 0
        repels[:, layout.criteria] = rating_used.reshape(n_tables, -1)
        repels[:, layout.extras] = lower[:, layout.extras] > 0
        return Bounds(lower, upper, repels)

    def parameters(self, x: np.ndarray, layout: VectorLayout) -> Parameters:
        """Turn the optimiser's vectors x[table, parameter] into the published parameters, each [table]."""
        rows = layout.cumulate @ x.T
        sign, frame = self._signs_and_frame(rows, layout)
        distances = rows[layout.criteria]
        if self.logarithmic:
            distances = np.exp(distances)
        rows[layout.criteria] = sign * (frame.origin + frame.unit * distances)
        named = dict(zip(self._names(layout), rows, strict=True))
        if not self.has_decision_criterion:
            del named["c"]
        return self.naming.forth(named)

    def vector(self, parameters: Parameters, layout: VectorLayout) -> np.ndarray:
        """Turn published parameters into vectors [table, parameter]. A missing parameter raises a KeyError."""
        named = self.naming.back(parameters)
        if not self.has_decision_criterion:
            named = named | {"c": 0.0}
        values = [np.atleast_1d(named[name]) for name in self._names(layout)]
        rows = np.array(np.broadcast_arrays(*values), float)
        sign, frame = self._signs_and_frame(rows, layout)
        distances = (sign * rows[layout.criteria] - frame.origin) / frame.unit
        if self.logarithmic:
            distances = np.log(distances)
        rows[layout.criteria] = distances
        return (np.linalg.inv(layout.cumulate) @ rows).T

    def _names(self, layout: VectorLayout) -> list[str]:
        """The name of each place in the vector."""
        sensitivities = [f"d_{level}" for level in range(1, layout.n_levels + 1)]
        criteria = [f"{side}.{number}" for side in self.criterion_sets for number in range(1, layout.n_ratings)]
        return [*sensitivities, "c", *criteria, *self.extras]

    def _signs_and_frame(self, rows: np.ndarray, layout: VectorLayout) -> tuple[np.ndarray, Frame]:
        """For each rating criterion of rows[parameter, table]: the sign that mirrors it, and its frame."""
        sign = np.repeat(SIGN[-self.n_sets :], layout.n_ratings - 1)[:, None]
        extras = dict(zip(self.extras, rows[layout.extras], strict=True))
        return sign, self.frame(sign * rows[layout.c], **extras)


RATING_MODELS: Registry[RatingModel] = Registry("rating model")  # those for two choices


def shown_levels(counts: np.ndarray) -> np.ndarray:
    """Return which levels have any trial, [..., level], from counts[..., level, stimulus, response, rating]."""
    return np.asarray(counts.any(axis=(-3, -2, -1)))
