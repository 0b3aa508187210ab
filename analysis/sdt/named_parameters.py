"""Reading a model's parameters by name, from a dict or from a row of the `fits` table."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ...core.errors import InputError
from ...core.limits import MAX_LEVELS, MAX_POINTS
from ..families.fits import parameter_column
from .catalogue import n_choice_rule, properties_of, reads_posterior, registered_name
from .layout import VectorLayout
from .model import RatingModel

Row = Mapping[Any, Any] | pd.Series | pd.DataFrame  # a DataFrame has one row
# The bounds stop just short of such values as a sigma of 0, which a user may well give.
_SLACK = 2e-4


def parameters_in(name: str, row: Row) -> dict[str, float]:
    """Pick one model's parameters out of a row of `fits`, or out of any mapping.

    Args:
        name: The model's.
        row: Values by name. Other columns are ignored, and so are parameters that are NaN, as other models' are.

    Returns:
        The parameters by name, d_1 first. A level with no trials has a d of NaN, unless no later level has any.
    """
    name = registered_name(name)
    values = _as_dict(row)
    fitted_model = values.get("model")
    if isinstance(fitted_model, str) and fitted_model.casefold() != name.casefold():
        raise InputError(f"This row is a fit of {fitted_model}, and not of {name}. Give a row whose model is {name}.")

    shared = r"c|theta_(minus|plus)\.\d+" if n_choice_rule(name) is None else r"theta\.\d+"
    others = {key: _as_number(key, value) for key, value in values.items() if re.fullmatch(shared, key)}
    own = list(properties_of(name).own_parameters)
    if reads_posterior(name):
        own.append("expected_d")
    for parameter in own:
        # In `fits`, a parameter that is named like another column has a prefix.
        value = values.get(parameter_column(parameter), values.get(parameter))
        others[parameter] = _as_number(parameter, value)
    known = {key: value for key, value in others.items() if not np.isnan(value)}
    return _sensitivities(name, values) | known


def split_sensitivities(parameters: dict[str, float]) -> tuple[np.ndarray, dict[str, float]]:
    """Split what `parameters_in` gave into d[level] and the other parameters."""
    d = [value for key, value in parameters.items() if _is_sensitivity(key)]
    others = {key: value for key, value in parameters.items() if not _is_sensitivity(key)}
    return np.array(d), others


def checked_vector(
    name: str, model: RatingModel, d: np.ndarray, others: dict[str, float]
) -> tuple[np.ndarray, VectorLayout]:
    """Turn parameters into the optimiser's vector, if they are complete and within the model's limits.

    Args:
        name: The model's, for messages.
        model: The model.
        d: The sensitivity at each level, with no NaN.
        others: The other parameters by name.

    Returns:
        The vector, [1, parameter], and its layout.
    """
    numbers = [int(key.rpartition(".")[2]) for key in others if key.rpartition(".")[0] in model.criterion_sets]
    layout = model.layout(n_levels=len(d), n_ratings=max(numbers, default=1) + 1)
    if layout.n_levels > MAX_LEVELS or layout.n_ratings > MAX_POINTS:
        raise InputError(f"Give parameters for at most {MAX_LEVELS} difficulty levels and {MAX_POINTS} ratings.")
    sensitivities = {f"d_{level}": value for level, value in enumerate(d, 1)}
    try:
        with np.errstate(all="ignore"):  # a value out of range may give NaN, which is refused below
            x = model.vector(sensitivities | others, layout)
    except KeyError as missing:
        raise InputError(f"{name} needs the parameter {missing}, which is missing or NaN. Give it a value.") from None

    lower, upper = model.limits(layout)
    within_limits = (x[0] > lower - _SLACK) & (x[0] < upper + _SLACK)
    if within_limits.all():
        return x.clip(lower, upper), layout
    if not within_limits[layout.extras].all():
        given = ", ".join(f"{key}={others[key]:g}" for key in model.properties.own_parameters if key in others)
        remedy = f"Check {given} against the model's range"
    elif not within_limits[layout.d].all():
        remedy = f"Give each d in the range from 0 to {model.max_d:g}"
    elif model.anchored or model.logarithmic:
        remedy = "Give the criteria in order, each surer than the last, and beyond the decision criterion"
    else:
        remedy = "Give the criteria in order, each surer than the last"
    raise InputError(f"These parameters are not a valid {name}. {remedy}.")


def _as_dict(row: Row) -> dict[str, Any]:
    if isinstance(row, pd.DataFrame):
        if len(row) != 1:
            raise InputError(f"The parameters are a table of {len(row)} rows. Give one row, as in fits.iloc[0].")
        row = row.iloc[0]
    if not isinstance(row, Mapping | pd.Series):
        raise InputError("Give the parameters by name: a dict, a fit's `parameters`, or a row of `fits`.")
    return {str(key): value for key, value in row.items()}


def _as_number(name: str, value: Any) -> float:
    if value is None or value is pd.NA:
        return np.nan
    try:
        return np.asarray(value, float).item()
    except (TypeError, ValueError):
        raise InputError(f"The parameter {name} is not one number. Give one person's parameters at a time.") from None


def _is_sensitivity(name: str) -> bool:
    return re.fullmatch(r"d_[1-9]\d*", name) is not None


def _sensitivities(model: str, values: dict[str, Any]) -> dict[str, float]:
    """d_1, d_2 and so on in order, up to the last that is a number."""
    given = {int(key[2:]): _as_number(key, value) for key, value in values.items() if _is_sensitivity(key)}
    known_levels = [level for level, d in given.items() if not np.isnan(d)]
    if not known_levels:
        note = values.get("note")
        if isinstance(note, str) and note:
            raise InputError(f"This row has no fit, because {note}. Give another row.")
        raise InputError("The parameters lack d_1. Name them as a fit's `parameters` does.")
    sensitivities = {}
    for level in range(1, max(known_levels) + 1):
        if level not in given:
            raise InputError(f"{model} needs the parameter 'd_{level}'. Give it a value.")
        sensitivities[f"d_{level}"] = given[level]
    return sensitivities
