"""Adding a rating model of your own: one function in plain numpy and scipy, under `@rating_model`."""

import inspect
import itertools
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from ...core.errors import InputError
from ..strategies import STRATEGIES
from .model import RATING_MODELS, Extra, ModelProperties
from .plain_model import PlainModel

Function = TypeVar("Function", bound=Callable[..., Any])

_SHARED_ARGUMENTS = ("d", "c", "theta_minus", "theta_plus")


@dataclass(frozen=True, kw_only=True)
class Parameter:
    """One of a rating model's own parameters.

    Attributes:
        start: Where the search begins. Give several values if the likelihood may have several peaks: there is a search
            for each combination of the parameters' starts, and the best is kept.
        lower: Its least value.
        upper: Its greatest value.
        with_one_level: If one level of difficulty cannot identify it, the value at which it is then held. It does not
            count in that fit's AIC.
    """

    start: float | Sequence[float]
    lower: float = -np.inf
    upper: float = np.inf
    with_one_level: float | None = None

    def __post_init__(self) -> None:
        try:
            values = [*self.starts] if self.with_one_level is None else [*self.starts, self.with_one_level]
            within_bounds = all(np.isfinite(value) and self.lower <= value <= self.upper for value in values)
            valid = len(self.starts) > 0 and self.lower < self.upper and within_bounds
        except (TypeError, ValueError):
            valid = False
        if not valid:
            raise InputError(f"{self} cannot be searched. Give `lower` below `upper`, and numbers between them.")

    @property
    def starts(self) -> tuple[float, ...]:
        """Its starts, whether one was given or several."""
        return tuple(float(value) for value in np.ravel(self.start))


def rating_model(
    name: str,
    /,
    *,
    criteria_beyond_c: bool = False,
    by_default: bool = True,
    special_case_of: str | None = None,
    with_rating_noise: str | None = None,
    **parameters: Parameter,
) -> Callable[[Function], Function]:
    """Register a function as a rating model for two choices. docs/models.md has an example.

    With K ratings, the function is called with these arguments, by name:

    - `d`: the sensitivity at each level of difficulty that has trials, an array [level] from 0 to 20.
    - `c`: the decision criterion, a number.
    - `theta_minus`: the K - 1 rating criteria of the first response, an array that falls. Lower is surer.
    - `theta_plus`: those of the second response, an array that rises. Higher is surer.
    - Each of its own parameters, a number.

    It returns the probability of each response and rating, given the level and the stimulus, as an array
    [level, stimulus, response, rating]. The lowest rating comes first. Lapses are added afterwards.

    Args:
        name: What the model is called in `models` and in the tables.
        criteria_beyond_c: Whether `theta_minus` must lie below `c`, and `theta_plus` above it. Otherwise they can be
            any real numbers, in order.
        by_default: Whether it is fitted when no models are named.
        special_case_of: A model that contains this one. Neither then has to beat the other in order to win.
        with_rating_noise: If its ratings have no noise, the model that is the same with noise. The verdict's refits
            then let that one stand in for it.
        parameters: A `Parameter` for each of its own, under the name that the function and the tables use.

    Returns:
        A decorator, which registers the function and returns it unchanged.
    """
    _check_name(name)
    _check_parameters(name, parameters)
    properties = ModelProperties(
        own_parameters=tuple(parameters),
        by_default=by_default,
        special_case_of=special_case_of and RATING_MODELS.name_of(special_case_of),
        with_rating_noise=with_rating_noise and RATING_MODELS.name_of(with_rating_noise),
    )

    def register(function: Function) -> Function:
        _check_signature(name, function, (*_SHARED_ARGUMENTS, *parameters))
        model = PlainModel(
            name=name, function=function, properties=properties, extras=_extras(parameters), anchored=criteria_beyond_c
        )
        RATING_MODELS.add(name, model)
        return function

    return register


def _extras(parameters: dict[str, Parameter]) -> dict[str, Extra]:
    """The parameters as the optimiser takes them, with a search for each combination of their starts."""
    searches = list(itertools.product(*(parameter.starts for parameter in parameters.values())))
    extras = {}
    for place, (name, parameter) in enumerate(parameters.items()):
        extras[name] = Extra(
            lower=parameter.lower,
            upper=parameter.upper,
            starts=tuple(search[place] for search in searches),
            needs_levels=parameter.with_one_level is not None,
            held_at=parameter.with_one_level or 0.0,
        )
    return extras


def _check_name(name: str) -> None:
    if not isinstance(name, str):
        raise InputError('A rating model needs a name. Write @rating_model("Name", ...) above its function.')
    if name in RATING_MODELS and not isinstance(RATING_MODELS[name], PlainModel):
        raise InputError(f"{name} is a built-in rating model. Choose another name.")
    if name.casefold() in (strategy.casefold() for strategy in STRATEGIES):
        raise InputError(f"{name} is the name of a confidence strategy. Choose another name.")


def _check_parameters(model: str, parameters: dict[str, Parameter]) -> None:
    for name, parameter in parameters.items():
        if not isinstance(parameter, Parameter):
            raise InputError(
                f"{model}'s parameter {name} is {parameter!r}. Write {name}=Parameter(start=..., lower=..., upper=...)."
            )
        if name in _SHARED_ARGUMENTS or re.fullmatch(r"d_\d+|theta\w*\.\d+", name):
            raise InputError(
                f"{model}'s parameter cannot be called {name}, as every model has one of that name. Rename it."
            )


def _check_signature(model: str, function: Callable[..., Any], arguments: tuple[str, ...]) -> None:
    try:
        inspect.signature(function).bind(**dict.fromkeys(arguments))
    except TypeError as mismatch:
        raise InputError(
            f"The function of {model} does not match its parameters ({mismatch}). "
            f"Give it the arguments ({', '.join(arguments)}), or declare a Parameter for each other one."
        ) from None
