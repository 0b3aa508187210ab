"""Damped Newton's method within bounds, for many small problems at once.

With g for the gradient and H for the Hessian, each step solves (damping * I - H) step = g, as in Levenberg and
Marquardt's method. The damping falls after a step that gains what it promised, and rises after one that fails.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

TOLERANCE = 1e-7  # log units still to gain
_FIRST_DAMPING = 1e-10
_LEAST_DAMPING = 1e-15
_HOPELESS_DAMPING = 1e8  # steps this short no longer change anything


class Score(NamedTuple):
    """A function's value and derivatives at one point for each problem."""

    x: np.ndarray  # [problem, parameter]
    value: np.ndarray  # [problem]
    gradient: np.ndarray  # [problem, parameter]
    hessian: np.ndarray  # [problem, parameter, parameter]

    def take(self, problems: np.ndarray) -> "Score":
        """Return the scores of some problems, given by their numbers or by a mask."""
        return Score(*(part[problems] for part in self))

    def put(self, problems: np.ndarray, scores: "Score") -> None:
        """Overwrite the scores of some problems."""
        for part, values in zip(self, scores, strict=True):
            part[problems] = values


class Bounds(NamedTuple):
    """Each is [problem, parameter]. Equal bounds hold a parameter."""

    lower: np.ndarray
    upper: np.ndarray
    repels: np.ndarray  # whether the lower bound is only approached, and never jumped to

    def take(self, problems: np.ndarray) -> "Bounds":
        """Return the bounds of some problems, given by their numbers or by a mask."""
        return Bounds(*(part[problems] for part in self))


class _Proposal(NamedTuple):
    """The next step of each problem."""

    step: np.ndarray  # [problem, parameter]
    promised_gain: np.ndarray  # if the function were quadratic
    gain_left: np.ndarray  # a generous estimate of all that is still to gain
    halving_damping: np.ndarray  # the damping that would about halve the step


Scorer = Callable[[np.ndarray, np.ndarray], Score]  # of some problems' points, and which problems they are


def maximise(
    score: Scorer, start: Score, bounds: Bounds, n_rounds: int, tolerance: float = TOLERANCE
) -> tuple[Score, np.ndarray]:
    """Climb to a maximum of each problem.

    Args:
        score: Takes points [some problems, parameter] and those problems' numbers, and returns their `Score`.
        start: The score at each problem's first point. Its arrays are overwritten as better points are found.
        bounds: Of the parameters.
        n_rounds: The most steps to try.
        tolerance: A problem is finished when less than this is left to gain.

    Returns:
        The best point of each problem, and the numbers of the problems that were still improving at the end.
    """
    best = start
    active = np.arange(len(start.x))
    damping = np.full(len(start.x), _FIRST_DAMPING)
    for _ in range(n_rounds):
        current = best.take(active)
        limits = bounds.take(active)
        proposal = _propose(current, limits, damping[active])
        rounding_error = 1e-15 * np.abs(current.value)
        going = (proposal.gain_left > tolerance + rounding_error) & (damping[active] < _HOPELESS_DAMPING)
        active = active[going]
        if len(active) == 0:
            break

        points = (current.x + proposal.step).clip(limits.lower, limits.upper)
        tried = score(points[going], active)
        gain = tried.value - best.value[active]
        better = (gain > 0) & np.isfinite(tried.hessian).all(axis=(1, 2))
        kept_promise = gain > 0.5 * proposal.promised_gain[going]
        after_success = damping[active] * np.where(kept_promise, 0.1, 1)
        after_failure = np.maximum(10 * damping[active], proposal.halving_damping[going])
        damping[active] = np.where(better, after_success, after_failure).clip(_LEAST_DAMPING)
        best.put(active[better], tried.take(better))
    return best, active


def _propose(score: Score, bounds: Bounds, damping: np.ndarray) -> _Proposal:
    # Each parameter is measured in the unit that gives it a curvature of 1, so that one damping suits them all.
    unit = np.abs(score.hessian.diagonal(axis1=1, axis2=2)).clip(1e-6) ** -0.5
    gradient = score.gradient * unit
    curvature = -score.hessian * unit[:, None] * unit[..., None]

    longest = 1 + np.abs(score.x) / 2
    room_below = np.where(bounds.repels, 0.9, 1) * (score.x - bounds.lower)
    least = -np.minimum(longest, room_below) / unit
    most = np.minimum(longest, bounds.upper - score.x) / unit

    step = _step_within(gradient, curvature, damping, least, most)
    promised_gain = np.vecdot(step, gradient - np.matvec(curvature, step) / 2)
    gain_left = np.abs(step * gradient).sum(axis=1) * (1 + damping)
    curvature_along_step = np.abs(np.vecdot(step, gradient)) / np.vecdot(step, step).clip(1e-300)
    return _Proposal(step * unit, promised_gain, gain_left, curvature_along_step.clip(None, 1))


def _step_within(
    gradient: np.ndarray, curvature: np.ndarray, damping: np.ndarray, least: np.ndarray, most: np.ndarray
) -> np.ndarray:
    """Solve (curvature + damping * I) step = gradient, with each part of the step between `least` and `most`."""
    identity = np.eye(gradient.shape[1])

    def among(free: np.ndarray, matrix: np.ndarray) -> np.ndarray:
        """The matrix for the free parameters, and the identity for the others."""
        return np.where(free[:, None] & free[..., None], matrix, identity)

    # A parameter that is pressed against its limit goes there, and takes no part in the others' curvature.
    step = np.where(gradient > 0, most, least)
    free = np.abs(step) > 0.01 * np.abs(gradient).clip(1e-9, 1)

    # Where the function is not concave, Newton's step could lead downhill. More damping makes it concave.
    lowest_eigenvalue = np.linalg.eigvalsh(among(free, curvature))[:, 0]
    shift = damping - 1.5 * lowest_eigenvalue.clip(None, 0)
    damped = curvature + shift[:, None, None] * identity

    # A parameter that would pass its limit stops there, and the others are solved for again.
    for _ in range(3):
        fixed_step = np.where(free, 0, step)
        right_side = np.where(free, gradient - np.matvec(damped, fixed_step), fixed_step)
        wanted = np.linalg.solve(among(free, damped), right_side[..., None])[..., 0]
        step = wanted.clip(least, most)
        blocked = free & (step != wanted)
        if not blocked.any():
            break
        free &= ~blocked
    return step
