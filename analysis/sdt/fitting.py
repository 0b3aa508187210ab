"""Fitting, predicting and simulating any rating model by name.

Counts and probabilities are [difficulty, stimulus, response, rating].
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...core.errors import InputError
from ...core.limits import MAX_CHOICES, MAX_LEVELS, MAX_POINTS
from . import n_choice
from .likelihood import Likelihood
from .model import Model, Parameters
from .search import bounds, search
from .two_choice import MODELS, TWINS

N_CHOICE = "nchoice:"


@dataclass(frozen=True)
class ModelFit:
    """Numbers for one table, and arrays for a batch."""

    model: str
    parameters: Parameters
    log_likelihood: Any  # of responses and ratings jointly
    n_parameters: Any
    n_trials: Any
    probabilities: np.ndarray = field(repr=False)  # of response and rating, given difficulty and stimulus
    vector: np.ndarray = field(repr=False)  # the optimiser's, from which a similar fit can start

    @property
    def aic(self) -> Any:
        return 2 * self.n_parameters - 2 * self.log_likelihood

    @property
    def bic(self) -> Any:
        return np.log(self.n_trials) * self.n_parameters - 2 * self.log_likelihood


def model_names() -> list[str]:
    return [*MODELS, *TWINS, *(N_CHOICE + rule for rule in n_choice.RULES)]


def identity(name: str, n_choices: int, several_levels: bool) -> object:
    """Equal for names that are the same model in this design."""
    if name.startswith(N_CHOICE):
        alike = n_choices == 2 and name.removeprefix(N_CHOICE) in ("Softmax", "BCH")
        return f"{N_CHOICE}Top2Diff" if alike else name
    tails = (MODELS | TWINS)[name].tails
    if not several_levels and tails in (MODELS["WEV"].tails, MODELS["TwoChannel"].tails):
        return MODELS["GN"].tails
    return tails


def fit_model(
    name: str, counts: ArrayLike, lapse: float = 0, start: np.ndarray | None = None, slip: float = 0
) -> ModelFit:
    """Maximum likelihood for counts[difficulty, stimulus, response, rating], used as given. Leading axes are a batch.

    Args:
        lapse: The fixed probability of a response and a rating made at random.
        start: An earlier fit's `vector`, to refine it in place of a whole search.
        slip: The fixed share of ratings that are drawn from the table's own, whatever the evidence.
    """
    name, given = _known(name), _checked(np.asarray(counts, float))
    batch, tables = given.shape[:-4], given.reshape(-1, *given.shape[-4:])
    cells = n_choice.by_outcome(tables) if name.startswith(N_CHOICE) else tables
    if start is not None:
        start = np.broadcast_to(start, (*batch, start.shape[-1])).reshape(1, len(tables), -1)
    found: dict[str, np.ndarray] = {}
    variants = _variants(name, tables.shape[2], _expected_d(name, cells, tables.shape[2], lapse))
    for model, fixed, at in _split_by_levels(variants, tables):
        x = search(model, cells[at], lapse, None if start is None else start[:, at], slip)[0]
        lower, upper, _ = bounds(model, cells[at])
        part = {
            "vector": x,
            "n_parameters": (upper > lower).sum(axis=1),
            "probabilities": _table(model, x, cells[at], lapse, slip),
        }
        part |= model.parameters(x, model.layout(cells.shape[1], cells.shape[-1])) | fixed
        for key, values in part.items():
            found.setdefault(key, np.empty((len(tables), *np.shape(values)[1:]), np.result_type(values)))[at] = values
    for level, n_trials in enumerate(tables.sum(axis=(2, 3, 4)).T, 1):
        found[f"d_{level}"][n_trials == 0] = np.nan
    found |= {
        "log_likelihood": log_likelihood(tables, found["probabilities"]),
        "n_trials": tables.sum(axis=(1, 2, 3, 4)),
    }
    shaped: dict[str, Any] = {
        key: values.item() if values.ndim == 1 and not batch else values.reshape(*batch, *values.shape[1:])
        for key, values in found.items()
    }
    results = {
        key: shaped.pop(key) for key in ("log_likelihood", "n_parameters", "n_trials", "probabilities", "vector")
    }
    return ModelFit(name, shaped, **results)


def log_likelihood(counts: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    return (counts * np.log(probabilities)).sum(axis=(-4, -3, -2, -1))


def predict(name: str, parameters: Mapping[str, float], n_choices: int = 2, lapse: float = 0) -> np.ndarray:
    """The probability of each response and rating, given difficulty and stimulus, for parameters named as a fit's."""
    name, p = _known(name), {key: float(value) for key, value in parameters.items()}
    d = np.array([value for key, value in p.items() if key.startswith("d_")])
    n_ratings = 1 + sum(key.startswith(("theta_plus.", "theta.")) for key in p)
    if not len(d) or n_ratings < 2:
        raise InputError("The parameters lack d_1 or the rating criteria. Name them as a fit's `parameters` does.")
    [(model, _, _)] = _variants(name, n_choices, np.array([p.get("expected_d", n_choice.expected_d(d))]))
    layout = model.layout(len(d), n_ratings)
    try:
        with np.errstate(all="ignore"):
            x = model.vector(p, layout)
    except KeyError as missing:
        raise InputError(f"{name} needs the parameter {missing}. Give it a value.") from None
    cells = np.ones((1, len(d) + 1, 2, model.n_responses, n_ratings))  # a spare level frees every extra
    lower, upper = (np.delete(limit, 0, axis=1) for limit in bounds(model, cells)[:2])
    if not (inside := (x > lower - 2e-4) & (x < upper + 2e-4)).all():
        what = "criteria in order, each surer than the last" if inside[0, layout.criteria.stop :].all() else "range"
        raise InputError(f"These parameters are not a valid {name}. Check the {what} in docs/models.md.")
    return _table(model, x.clip(lower, upper), cells[:, 1:], lapse)[0]


def simulate(
    name: str, parameters: Mapping[str, float], n_trials: ArrayLike, seed: Any = 0, n_choices: int = 2, lapse: float = 0
) -> np.ndarray:
    """Counts, with `n_trials` for each difficulty and stimulus. It may be an array, whose leading axes are a batch."""
    probabilities = predict(name, parameters, n_choices, lapse)
    rows = probabilities.reshape(*probabilities.shape[:2], -1)
    drawn = np.random.default_rng(seed).multinomial(np.asarray(n_trials), rows / rows.sum(axis=-1, keepdims=True))
    return drawn.reshape(*drawn.shape[:-1], *probabilities.shape[2:])


def _known(name: str) -> str:
    for known in model_names():
        if known.casefold() == name.strip().casefold():
            return known
    raise InputError(f"There is no model {name!r}. The models are: {', '.join(model_names())}.")


def _checked(counts: np.ndarray) -> np.ndarray:
    if counts.ndim < 4 or counts.shape[-2] != counts.shape[-3] or min(counts.shape[-2:]) < 2 or not counts.size:
        raise InputError(f"Give counts[difficulty, stimulus, response, rating], not an array of shape {counts.shape}.")
    if np.any(np.array(counts.shape[-4:]) > (MAX_LEVELS, MAX_CHOICES, MAX_CHOICES, MAX_POINTS)):
        raise InputError(
            f"Give at most {MAX_LEVELS} difficulty levels, {MAX_CHOICES} choices and {MAX_POINTS} ratings."
        )
    if not (np.isfinite(counts).all() and (counts >= 0).all()):
        raise InputError("Some counts are negative or missing. Give 0 for an empty cell.")
    if not counts.any(axis=(-4, -3, -2, -1)).all():
        raise InputError("A table has no trials. Leave it out.")
    return counts


def _expected_d(name: str, cells: np.ndarray, n_choices: int, lapse: float) -> np.ndarray:
    if name.removeprefix(N_CHOICE) not in n_choice.POSTERIOR_RULES:
        return np.ones(len(cells))
    errors, correct = np.moveaxis(cells.sum(axis=(3, 4)), -1, 0)
    accuracy = ((correct + 0.5) / (correct + errors + 1) - lapse / n_choices) / (1 - lapse)
    return n_choice.expected_d(n_choice.d_prime(accuracy.clip(1 / n_choices, 0.999), n_choices), correct + errors)


def _variants(name: str, n_choices: int, expected: np.ndarray) -> Iterator[tuple[Model, Parameters, np.ndarray]]:
    """The model for each set of tables, with what it holds fixed and which tables they are."""
    rule = name.removeprefix(N_CHOICE)
    if rule in n_choice.POSTERIOR_RULES:
        for d in np.unique(expected).tolist():
            yield n_choice.n_choice_model(rule, n_choices, d), {"expected_d": d}, np.flatnonzero(expected == d)
    elif rule != name:
        yield n_choice.n_choice_model(rule, n_choices, 1.0), {}, np.arange(len(expected))
    elif n_choices == 2:
        yield (MODELS | TWINS)[name], {}, np.arange(len(expected))
    else:
        raise InputError(f"{name} is for two choices, and there are {n_choices}. Fit the nchoice models.")


def _split_by_levels(
    variants: Iterator[tuple[Model, Parameters, np.ndarray]], tables: np.ndarray
) -> Iterator[tuple[Model, Parameters, np.ndarray]]:
    """The variants again, with a reduced model for the tables whose one level cannot identify all its parameters."""
    one_level = tables.any(axis=(2, 3, 4)).sum(axis=1) < 2
    for model, fixed, at in variants:
        reduced = one_level[at] & any(extra.needs_levels for extra in model.extras.values())
        if not reduced.all():
            yield model, fixed, at[~reduced]
        if reduced.any():
            unknown = dict.fromkeys(model.unknown_with_one_level, np.nan)
            yield model.for_one_level(), fixed | unknown, at[reduced]


def _table(model: Model, x: np.ndarray, like: np.ndarray, lapse: float, slip: float = 0) -> np.ndarray:
    likelihood = Likelihood(model.tails, model.layout(like.shape[1], like.shape[-1]), lapse, model.guess, slip)
    probabilities = np.moveaxis(likelihood.probabilities(x, np.moveaxis(like, 0, -1)), -1, 0)
    return probabilities if model.n_responses == 2 else n_choice.by_response(probabilities, model.n_choices)
