"""Meta-d's likelihood of the ratings given stimulus and response, and Newton's method for it.

The axis is mirrored so that more means surer, and measured from the meta-criterion. There the rated variable is normal
with a mean of μ, which is a fixed multiple of meta-d', and a response's rating criteria lie at 0 = t₀ < t₁ < ...:

    P(rating r | stimulus, response) = (Φ(μ - t[r - 1]) - Φ(μ - t[r])) / Φ(μ).

The values μ - t, in the stimulus's SDs, are called edges here.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr, ndtri_exp

LIMIT = 10.0  # of meta-d' either way, as in the original
CELLS_AT_ONCE = 30_000  # more than this no longer fits in the processor's cache
_MAX_ROUNDS = 200
_TOLERANCE = 1e-10  # log units still to gain
_LONGEST_STEP = 2  # of meta-d'


class Type2Tables(NamedTuple):
    """What the fit needs. Each response has its own criteria, and its axis holds every level's responses in turn.

    Attributes:
        counts: [table, response, stimulus, rating], none of them 0.
        unit_means: μ for a meta-d' of 1, in the stimulus's SDs, [table, response, stimulus].
        precision: 1 / the stimulus's SD, [table, 1, stimulus, 1].
    """

    counts: np.ndarray
    unit_means: np.ndarray
    precision: np.ndarray

    def take(self, tables: np.ndarray) -> "Type2Tables":
        """Return the tables with these numbers."""
        return Type2Tables(*(part[tables] for part in self))


class Type2Step(NamedTuple):
    """The log-likelihood at one point, and Newton's step from there. The first axis of each is the table."""

    log_likelihood: np.ndarray
    in_meta_d: np.ndarray
    in_criteria: np.ndarray  # [table, response, criterion]
    gain: np.ndarray  # what the step should add
    variance: np.ndarray  # of meta-d', from the curvature


class Type2Fit(NamedTuple):
    """The maximum of the likelihood."""

    meta_d: np.ndarray  # [table]
    criteria: np.ndarray  # their distances from the meta-criterion, [table, response, criterion]
    step: Type2Step  # from there


def fit_type2(tables: Type2Tables, start: np.ndarray, hold_meta_d: bool = False) -> Type2Fit:
    """Maximise each table's likelihood.

    Args:
        tables: The data.
        start: Each table's first meta-d'.
        hold_meta_d: Whether to keep meta-d' there, and fit only the criteria.
    """
    meta_d = start.copy()
    criteria = _first_criteria(tables, meta_d)
    step = newton_step(tables, meta_d, criteria, hold_meta_d)
    length = _safe_length(criteria, step.in_criteria)  # the share of each step to try
    for _ in range(_MAX_ROUNDS):
        active = np.flatnonzero(step.gain * length > _TOLERANCE)
        if len(active) == 0:
            break
        tried_meta_d = meta_d[active] + length[active] * step.in_meta_d[active]
        tried_criteria = criteria[active] + length[active, None, None] * step.in_criteria[active]
        tried = newton_step(tables.take(active), tried_meta_d, tried_criteria, hold_meta_d)

        better = tried.log_likelihood > step.log_likelihood[active]
        length[active[~better]] /= 4
        moved = active[better]
        meta_d[moved] = tried_meta_d[better]
        criteria[moved] = tried_criteria[better]
        for part, tried_part in zip(step, tried, strict=True):
            part[moved] = tried_part[better]
        length[moved] = _safe_length(criteria[moved], step.in_criteria[moved])
    return Type2Fit(meta_d, criteria, step)


def _first_criteria(tables: Type2Tables, meta_d: np.ndarray) -> np.ndarray:
    """Solve Φ(μ - t) / Φ(μ) = the observed share above t for each stimulus, and average the two by their trials."""
    means = (meta_d[:, None, None] * tables.unit_means)[..., None]
    at_least_rating = tables.counts[..., ::-1].cumsum(axis=-1)[..., ::-1]
    n_trials = at_least_rating[..., :1]
    log_share_above = np.log(at_least_rating[..., 1:] / n_trials)
    by_stimulus = (means - ndtri_exp(log_ndtr(means) + log_share_above)) / tables.precision
    return (by_stimulus * n_trials).sum(axis=2) / n_trials.sum(axis=2)


def _safe_length(criteria: np.ndarray, step: np.ndarray) -> np.ndarray:
    """The share of each table's step that closes no gap between criteria by more than 80%, so they stay in order."""
    closing = -np.diff(step, prepend=0) / np.diff(criteria, prepend=0)
    return 1 / np.maximum(1, closing.max(axis=(1, 2), initial=0) / 0.8)


class _EdgeDerivatives(NamedTuple):
    """The log-likelihood, and its derivatives as [table, response, stimulus, edge]. Only neighbours interact."""

    log_likelihood: np.ndarray
    first: np.ndarray
    second: np.ndarray
    with_next: np.ndarray  # the second derivative in each edge and the next


def _edge_derivatives(counts: np.ndarray, edges: np.ndarray) -> _EdgeDerivatives:
    """A rating's cell runs from its edge down to the next, and the last one down to minus infinity."""
    tops = edges[..., :-1]
    bottoms = edges[..., 1:]
    # In the right-hand tail, the mirror image keeps its precision.
    mirrored = bottoms > 0
    log_larger = log_ndtr(np.where(mirrored, -bottoms, tops))
    log_smaller = log_ndtr(np.where(mirrored, -tops, bottoms))
    log_inner_cells = log_larger + np.log(-np.expm1(log_smaller - log_larger).clip(None, -1e-300))
    log_cells = np.concatenate([log_inner_cells, log_ndtr(edges[..., -1:])], axis=-1)

    means = edges[..., 0]
    log_response = log_ndtr(means)
    n_trials = counts.sum(axis=-1)
    log_likelihood = (counts * log_cells).sum(axis=(1, 2, 3)) - (n_trials * log_response).sum(axis=(1, 2))

    # A cell's log rises with its top by φ(top) / cell, and falls with its bottom by φ(bottom) / cell.
    log_density = -(edges**2 + np.log(2 * np.pi)) / 2
    by_top = np.exp(log_density - log_cells)
    by_bottom = np.exp(log_density[..., 1:] - log_inner_cells)
    inner_counts = counts[..., :-1]
    first = counts * by_top
    first[..., 1:] -= inner_counts * by_bottom
    second = -counts * by_top * (edges + by_top)
    second[..., 1:] += inner_counts * by_bottom * (bottoms - by_bottom)
    with_next = inner_counts * by_top[..., :-1] * by_bottom

    # The denominator Φ(μ) depends on the first edge alone.
    by_mean = np.exp(log_density[..., 0] - log_response)
    first[..., 0] -= n_trials * by_mean
    second[..., 0] += n_trials * by_mean * (means + by_mean)
    return _EdgeDerivatives(log_likelihood, first, second, with_next)


def newton_step(tables: Type2Tables, meta_d: np.ndarray, criteria: np.ndarray, hold_meta_d: bool = False) -> Type2Step:
    """Return Newton's step from meta_d[table] and criteria[table, response, criterion].

    Each response's criteria interact only with one another and with meta-d'. So they are solved for first, which leaves
    a function of meta-d' alone: the profile likelihood.
    """
    unit_means = tables.unit_means
    precision = tables.precision
    means = (meta_d[:, None, None] * unit_means)[..., None]
    edges = np.concatenate([means, means - criteria[:, :, None] * precision], axis=-1)
    by_edge = _edge_derivatives(tables.counts, edges)

    # A criterion moves its own edge, under both stimuli.
    gradient = -(precision * by_edge.first[..., 1:]).sum(axis=2)
    diagonal = np.arange(criteria.shape[-1])
    off_diagonal = (by_edge.with_next[..., 1:] * precision**2).sum(axis=2)
    hessian = np.zeros((*criteria.shape, len(diagonal)))
    hessian[..., diagonal, diagonal] = (by_edge.second[..., 1:] * precision**2).sum(axis=2)
    hessian[..., diagonal[1:], diagonal[:-1]] = off_diagonal
    hessian[..., diagonal[:-1], diagonal[1:]] = off_diagonal

    # Meta-d' moves all the edges together.
    with_all_edges = by_edge.second.copy()
    with_all_edges[..., 1:] += by_edge.with_next
    with_all_edges[..., :-1] += by_edge.with_next
    by_meta_d = (unit_means * by_edge.first.sum(axis=-1)).sum(axis=(1, 2))
    by_meta_d_twice = (unit_means**2 * with_all_edges.sum(axis=-1)).sum(axis=(1, 2))
    by_both = -(precision * unit_means[..., None] * with_all_edges[..., 1:]).sum(axis=2)

    solutions = np.linalg.solve(hessian, np.stack([gradient, by_both], axis=-1))
    step_if_held = -solutions[..., 0]
    criteria_by_meta_d = -solutions[..., 1]  # how the best criteria follow meta-d'

    # The criteria's part is concave. With them at their best, what is left of meta-d' may not be.
    profile_slope = by_meta_d + (by_both * step_if_held).sum(axis=(1, 2))
    profile_curvature = by_meta_d_twice + (by_both * criteria_by_meta_d).sum(axis=(1, 2))
    variance = 1 / np.abs(profile_curvature).clip(1e-12)
    if hold_meta_d:
        in_meta_d = np.zeros_like(meta_d)
    else:
        target = meta_d + (profile_slope * variance).clip(-_LONGEST_STEP, _LONGEST_STEP)
        in_meta_d = target.clip(-LIMIT, LIMIT) - meta_d
    in_criteria = step_if_held + criteria_by_meta_d * in_meta_d[:, None, None]
    gain = profile_slope * in_meta_d + (gradient * step_if_held).sum(axis=(1, 2))
    return Type2Step(by_edge.log_likelihood, in_meta_d, in_criteria, gain, variance)
