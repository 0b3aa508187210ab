"""Fitting, predicting and simulating any rating model by name.

Counts and probabilities are [difficulty, stimulus, response, rating], with the lowest rating first.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...core.errors import InputError
from ..families.fits import ModelFit, log_likelihood
from .catalogue import model_for, n_choice_rule, reads_posterior, registered_name
from .channels import by_outcome, by_response
from .checks import as_tables, as_trial_numbers, check_n_choices, check_share
from .model import Parameters, RatingModel, shown_levels
from .n_choice import expected_d, expected_d_from_accuracy
from .named_parameters import Row, checked_vector, parameters_in, split_sensitivities


def fit_model(
    name: str, counts: ArrayLike, lapse: float = 0, start: np.ndarray | None = None, slip: float = 0
) -> ModelFit:
    """Fit a rating model by maximum likelihood.

    Args:
        name: One of `model_names()`, in any case.
        counts: The number of trials in each cell, [..., difficulty, stimulus, response, rating]. They are used as
            given, with no padding. Leading axes are a batch, such as people, whose tables are fitted apart.
        lapse: The fixed probability of a response and a rating made at random.
        start: An earlier fit's `vector`, to refine it in place of a whole search.
        slip: The fixed share of ratings that are drawn from the table's own, whatever the evidence.

    Returns:
        The fit, with numbers for one table, and with arrays in the batch's shape for several. A level with no trials
        has a d of NaN.
    """
    name = registered_name(name)
    given = as_tables(counts)
    check_share("lapse", lapse)
    check_share("slip", slip)
    batch_shape = given.shape[:-4]
    tables = given.reshape(-1, *given.shape[-4:])
    n_tables = len(tables)
    n_choices = tables.shape[2]
    cells = tables if n_choice_rule(name) is None else by_outcome(tables)

    # Observers who expect different d have different models, so each such group of tables is fitted apart.
    expected = expected_d_from_accuracy(cells, n_choices, lapse) if reads_posterior(name) else np.ones(n_tables)
    models = {d: model_for(name, n_choices, d) for d in np.unique(expected).tolist()}
    size = models[expected[0]].layout_for(cells).size
    first = None if start is None else _checked_start(start, (*batch_shape, size))

    vectors = np.empty((n_tables, size))
    probabilities = np.empty(tables.shape)
    n_parameters = np.empty(n_tables, int)
    parameters: Parameters = {}
    for d, model in models.items():
        rows = np.flatnonzero(expected == d)
        x, _ = model.search(cells[rows], lapse, None if first is None else first[:, rows], slip)
        bounds = model.bounds(cells[rows])
        vectors[rows] = x
        probabilities[rows] = _by_response(model, model.probabilities(x, cells[rows], lapse, slip))
        n_parameters[rows] = (bounds.upper > bounds.lower).sum(axis=1)
        for parameter, values in _reported_parameters(model, x, cells[rows]).items():
            parameters.setdefault(parameter, np.empty(n_tables))[rows] = values
    if reads_posterior(name):
        parameters["expected_d"] = expected

    return ModelFit(
        model=name,
        parameters={parameter: _in_shape(values, batch_shape) for parameter, values in parameters.items()},
        log_likelihood=_in_shape(log_likelihood(tables, probabilities), batch_shape),
        n_parameters=_in_shape(n_parameters, batch_shape),
        n_trials=_in_shape(tables.sum(axis=(1, 2, 3, 4)), batch_shape),
        probabilities=_in_shape(probabilities, batch_shape),
        vector=_in_shape(vectors, batch_shape),
    )


def predict(name: str, parameters: Row, n_choices: int = 2, lapse: float = 0) -> np.ndarray:
    """Compute a model's probability of each response and rating, given the difficulty and the stimulus.

    Args:
        name: One of `model_names()`, in any case.
        parameters: One person's, named as in a fit's `parameters`. A row of the `fits` table will do.
        n_choices: The number of options on a trial.
        lapse: The probability of a response and a rating made at random.

    Returns:
        [difficulty, stimulus, response, rating], which sums to 1 over the last two axes. There is a level for each d up
        to the last that is a number, and a level whose d is NaN has probabilities of NaN.
    """
    name = registered_name(name)
    check_n_choices(n_choices)
    check_share("lapse", lapse)
    d, others = split_sensitivities(parameters_in(name, parameters))
    known = ~np.isnan(d)
    if reads_posterior(name):
        model = model_for(name, n_choices, others.get("expected_d", float(expected_d(d[known]))))
    else:
        model = model_for(name, n_choices)
    x, layout = checked_vector(name, model, d[known], others)

    one_trial_a_cell = np.ones((1, layout.n_levels, 2, model.n_responses, layout.n_ratings))
    probabilities = np.full((len(d), n_choices, n_choices, layout.n_ratings), np.nan)
    probabilities[known] = _by_response(model, model.probabilities(x, one_trial_a_cell, lapse))[0]
    return probabilities


def simulate(
    name: str, parameters: Row, n_trials: ArrayLike, seed: Any = 0, n_choices: int = 2, lapse: float = 0
) -> np.ndarray:
    """Draw counts from a model.

    Args:
        name: One of `model_names()`, in any case.
        parameters: As for `predict`. A level whose d is NaN gets no trials.
        n_trials: The number of trials for each difficulty and stimulus: one number, or an array
            [..., difficulty, stimulus] whose leading axes are a batch.
        seed: An integer, or a numpy generator.
        n_choices: The number of options on a trial.
        lapse: The probability of a response and a rating made at random.

    Returns:
        Whole numbers, [..., difficulty, stimulus, response, rating].
    """
    probabilities = predict(name, parameters, n_choices, lapse)
    design_shape = probabilities.shape[:2]
    reports = probabilities.reshape(*design_shape, -1)  # [difficulty, stimulus, response and rating]
    known = ~np.isnan(reports[..., 0])
    reports[~known] = 1
    n_shown = np.where(known, as_trial_numbers(n_trials, design_shape), 0)
    drawn = np.random.default_rng(seed).multinomial(n_shown, reports / reports.sum(axis=-1, keepdims=True))
    return drawn.reshape(*drawn.shape[:-1], *probabilities.shape[2:])


def _checked_start(start: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """An earlier fit's vectors as those of one search, [1, table, parameter]. `shape` is [..., parameter]."""
    try:
        vectors = np.broadcast_to(np.asarray(start, float), shape)
    except (TypeError, ValueError):
        vectors = None
    if vectors is None or not np.isfinite(vectors).all():
        raise InputError(
            f"Give as `start` the `vector` of this model's fit to like counts, which has the shape {shape}."
        )
    return vectors.reshape(1, -1, shape[-1])


def _reported_parameters(model: RatingModel, x: np.ndarray, cells: np.ndarray) -> Parameters:
    """The published parameters, each [table], with NaN for those that a table says nothing about."""
    parameters = model.parameters(x, model.layout_for(cells))
    shown = shown_levels(cells)
    for level, has_trials in enumerate(shown.T, 1):
        parameters[f"d_{level}"] = np.where(has_trials, parameters[f"d_{level}"], np.nan)
    one_level = shown.sum(axis=1) < 2
    for name in model.unknown_with_one_level:
        parameters[name] = np.where(one_level, np.nan, parameters[name])
    return parameters


def _by_response(model: RatingModel, probabilities: np.ndarray) -> np.ndarray:
    """A model's probabilities with axes for the stimulus and the response, even if it knows only the outcome."""
    return probabilities if model.n_responses == 2 else by_response(probabilities, model.n_choices)


def _in_shape(values: np.ndarray, batch_shape: tuple[int, ...]) -> Any:
    """Give values[table, ...] the batch's own axes. One table's number becomes a plain number."""
    shaped = values.reshape((*batch_shape, *values.shape[1:]))
    return shaped.item() if shaped.ndim == 0 else shaped
