"""Where the searches for a rating model's maximum likelihood begin."""

import numpy as np
from scipy.special import ndtr, ndtri

from .model import RatingModel

_GRID = np.array([-4, -1, 0.05, 0.5, 1.3, 3, 6, 12])  # criteria in the model's frame, between which we interpolate
_LEAST_D = 0.05
_GREATEST_D = 6


def starts(model: RatingModel, counts: np.ndarray) -> np.ndarray:
    """Return a vector for each search: d and c from the rates, and criteria that give about the observed ratings.

    Args:
        model: Its extras say how many searches there are.
        counts: [table, level, stimulus, response, rating].

    Returns:
        [search, table, parameter].
    """
    layout = model.layout_for(counts)
    n_tables = len(counts)
    response_counts = counts.sum(axis=-1) + 0.5
    if model.has_decision_criterion:
        d, c = _from_rates(response_counts)
    else:
        d = _from_accuracy(response_counts, model.n_choices)
        c = np.zeros(n_tables)

    # The share of the ratings below each criterion as a z score, [table, set, criterion].
    rating_counts = layout.by_set(counts) + 0.5
    share_below = rating_counts.cumsum(axis=-1)[..., :-1] / rating_counts.sum(axis=-1, keepdims=True)
    z_below = ndtri(share_below)

    # If the evidence's distance from c were half-normal, with an SD of √(1 + (d/2)²), the criteria would lie here.
    mean_d = np.average(d, axis=1, weights=response_counts.sum(axis=(2, 3)))
    evidence_sd = np.hypot(1, mean_d[:, None, None] / 2)
    distances = -ndtri(ndtr(-z_below) / 2) * evidence_sd

    searches = []
    for extras in _starts_of_extras(model):
        x = np.zeros((n_tables, layout.size))
        x[:, layout.d] = d
        x[:, layout.c] = c
        x[:, layout.extras] = extras
        if model.anchored:
            criteria = distances
        elif model.logarithmic:
            criteria = np.log(distances)
        else:
            criteria = _criteria_at_quantiles(model, x, counts, z_below)
        x[:, layout.criteria] = np.diff(criteria, prepend=0).reshape(n_tables, -1)
        searches.append(x)
    return np.stack(searches)


def _starts_of_extras(model: RatingModel) -> list[tuple[float, ...]]:
    """The extras' values for each search. A model with none has one search."""
    if not model.extras:
        return [()]
    return list(zip(*(extra.starts for extra in model.extras.values()), strict=True))


def _from_rates(response_counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """d = z(H) - z(F), [table, level], and c = -(z(H) + z(F)) / 2, averaged over the levels, [table]."""
    z = ndtri(response_counts[..., 1] / response_counts.sum(axis=-1))
    d = z[..., 1] - z[..., 0]
    # A level says little about c if one of its cells is nearly empty.
    weights = response_counts.min(axis=(2, 3))
    c = np.average(-z.mean(axis=2), axis=1, weights=weights)
    return d.clip(_LEAST_D, _GREATEST_D), c


def _from_accuracy(outcome_counts: np.ndarray, n_choices: int) -> np.ndarray:
    """d ≈ √2 (z(accuracy) - z(chance)), [table, level], from counts[table, level, error or correct, 1]."""
    n_errors = outcome_counts[..., 0, 0]
    n_correct = outcome_counts[..., 1, 0]
    accuracy = n_correct / (n_correct + n_errors)
    d = np.sqrt(2) * (ndtri(accuracy) - ndtri(1 / n_choices))
    return d.clip(_LEAST_D, _GREATEST_D)


def _criteria_at_quantiles(model: RatingModel, x: np.ndarray, counts: np.ndarray, z_below: np.ndarray) -> np.ndarray:
    """The criteria below which the model puts Φ(z_below) of the ratings, [table, set, criterion]."""
    layout = model.layout_for(counts)
    response_counts = counts.sum(axis=-1, keepdims=True) + 0.5
    shares = model.share_below(x, counts, _GRID)
    pooled_shares = layout.by_set(shares * response_counts) / layout.by_set(response_counts)
    # The small slope keeps the curve rising where the shares have reached 0 or 1.
    grid_z = ndtri(pooled_shares.clip(1e-6, 1 - 1e-6)) + 1e-3 * _GRID
    # Linear interpolation for all the tables at once: add up the part of each interval that lies below the target.
    part_below = (z_below[..., None] - grid_z[..., None, :-1]) / np.diff(grid_z)[..., None, :]
    return _GRID[0] + part_below.clip(0, 1) @ np.diff(_GRID)
