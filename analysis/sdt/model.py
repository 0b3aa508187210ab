"""What a rating model consists of, and its parameters in the field's terms and in the optimiser's."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from .likelihood import Layout
from .tails import Tails

Parameters = dict[str, Any]  # by name: numbers, or arrays over tables
SIGN = np.array([-1.0, 1.0])


class Extra(NamedTuple):
    """A model's own parameter. The first search begins at each parameter's first start, and so on."""

    lower: float
    upper: float
    starts: tuple[float, ...]
    needs_levels: bool = False  # with one difficulty level it cannot be estimated, and is held at 0


class Frame(NamedTuple):
    """A rating criterion is `origin + unit * t`, where the optimiser moves `t`, or its log."""

    origin: Any
    unit: Any = 1.0


class Naming(NamedTuple):
    """From the extras that the optimiser moves to the published parameters, and back."""

    forth: Callable[[Parameters], Parameters] = dict
    back: Callable[[Parameters], Parameters] = dict


def renamed(extra: str, name: str, forth: Callable[[Any], Any], back: Callable[[Any], Any]) -> Naming:
    return Naming(
        lambda p: {key: value for key, value in p.items() if key != extra} | {name: forth(p[extra])},
        lambda p: p | {extra: back(p[name])},
    )


@dataclass(frozen=True, eq=False)
class Model:
    tails: Callable[..., Tails]  # of the rating criteria, d, c and the extras
    extras: Mapping[str, Extra] = field(default_factory=dict)
    frame: Callable[..., Frame] = lambda g, **_: Frame(g)  # of the decision criterion and the extras
    naming: Naming = field(default_factory=Naming)
    anchored: bool = False  # the rating criteria lie beyond their origin
    logarithmic: bool = False
    n_sets: int = 2
    n_responses: int = 2  # 1 where responses are not told apart, and there is no decision criterion
    n_choices: int = 2
    max_d: float = 20.0
    unknown_with_one_level: tuple[str, ...] = ()  # published parameters that then get no number

    @property
    def guess(self) -> Any:
        """A lapse's probability of each row of a table, given the stimulus."""
        return 0.5 if self.n_responses == 2 else np.reshape([self.n_choices - 1, 1], (2, 1, 1, 1)) / self.n_choices

    def for_one_level(self) -> "Model":
        """Return the model with the extras that need several levels held at 0."""
        extras = {
            name: extra._replace(lower=0, upper=0) if extra.needs_levels else extra
            for name, extra in self.extras.items()
        }
        return replace(self, extras=extras)

    def layout(self, n_levels: int, n_ratings: int) -> Layout:
        return Layout(n_levels, self.n_responses, n_ratings, self.n_sets, len(self.extras))

    def names(self, layout: Layout) -> list[str]:
        sides = ("theta_minus", "theta_plus") if self.n_sets == 2 else ("theta",)
        criteria = [f"{side}.{i}" for side in sides for i in range(1, layout.n_ratings)]
        return [*(f"d_{j + 1}" for j in range(layout.n_levels)), "c", *criteria, *self.extras]

    def parameters(self, x: np.ndarray, layout: Layout) -> Parameters:
        """From the optimiser's [table, parameter]."""
        rows = layout.cumulate @ x.T
        sign, (origin, unit) = self._frame(rows, layout)
        t = np.exp(rows[layout.criteria]) if self.logarithmic else rows[layout.criteria]
        rows[layout.criteria] = sign * (origin + unit * t)
        named = zip(self.names(layout), rows, strict=True)
        return self.naming.forth({name: row for name, row in named if self.has(name)})

    def vector(self, parameters: Parameters, layout: Layout) -> np.ndarray:
        """The inverse of `parameters`."""
        parameters = self.naming.back(parameters)
        values = [np.atleast_1d(parameters[name] if self.has(name) else 0.0) for name in self.names(layout)]
        rows = np.array(np.broadcast_arrays(*values), float)
        sign, (origin, unit) = self._frame(rows, layout)
        t = (sign * rows[layout.criteria] - origin) / unit
        rows[layout.criteria] = np.log(t) if self.logarithmic else t
        return (np.linalg.inv(layout.cumulate) @ rows).T

    def has(self, name: str) -> bool:
        return name != "c" or self.n_responses == 2

    def _frame(self, rows: np.ndarray, layout: Layout) -> tuple[np.ndarray, Frame]:
        sign = np.repeat(SIGN[-self.n_sets :], layout.n_ratings - 1)[:, None]
        extras = dict(zip(self.extras, rows[layout.criteria.stop :], strict=True))
        return sign, self.frame(sign * rows[layout.n_levels], **extras)
