"""Damped Newton's method within bounds, for many small problems at once."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

TOLERANCE = 1e-7  # log units still to gain


class Score(NamedTuple):
    x: np.ndarray  # [problem, parameter]
    value: np.ndarray
    gradient: np.ndarray
    hessian: np.ndarray


class Bounds(NamedTuple):
    """Each is [problem, parameter]."""

    lower: np.ndarray
    upper: np.ndarray
    repels: np.ndarray  # the lower bound is approached, and never jumped to


Scorer = Callable[[np.ndarray, np.ndarray], Score]  # of some problems' parameters, and which problems they are


def maximise(
    score: Scorer, start: Score, bounds: Bounds, n_rounds: int, tolerance: float = TOLERANCE
) -> tuple[Score, np.ndarray]:
    """The best point found for each problem, and the problems that were still improving after `n_rounds`."""
    best, at, damping = start, np.arange(len(start.x)), np.full(len(start.x), 1e-10)
    for _ in range(n_rounds):
        here, limits = Score(*(part[at] for part in best)), Bounds(*(part[at] for part in bounds))
        step, promise, ceiling, curb = _step(here, limits, damping[at])
        going = (ceiling > tolerance + 1e-15 * np.abs(here.value)) & (damping[at] < 1e8)
        if not len(at := at[going]):
            break
        tried = score((here.x + step).clip(limits.lower, limits.upper)[going], at)
        gain = tried.value - best.value[at]
        better = (gain > 0) & np.isfinite(tried.hessian).all(axis=(1, 2))
        eased = damping[at] * np.where(gain > 0.5 * promise[going], 0.1, 1)
        damping[at] = np.where(better, eased, np.maximum(10 * damping[at], curb[going])).clip(1e-15)
        for store, values in zip(best, tried, strict=True):
            store[at[better]] = values[better]
    return best, at


def _step(score: Score, bounds: Bounds, damping: np.ndarray) -> tuple[np.ndarray, ...]:
    """The step, what it should gain, a generous estimate of all that is left, and the damping that would halve it."""
    x = score.x
    reach, room = 1 + np.abs(x) / 2, x - bounds.lower
    least, most = -np.minimum(reach, np.where(bounds.repels, 0.9, 1) * room), np.minimum(reach, bounds.upper - x)
    unit = np.abs(score.hessian.diagonal(axis1=1, axis2=2)).clip(1e-6) ** -0.5
    slope, identity = score.gradient * unit, np.eye(x.shape[1])
    curve = -score.hessian * unit[:, None] * unit[..., None]
    least, most = least / unit, most / unit

    def among(free: np.ndarray, matrix: np.ndarray) -> np.ndarray:
        return np.where(free[:, None] & free[..., None], matrix, identity)

    # A parameter that is pressed against its limit goes there, and takes no part in the others' curvature.
    step = np.where(slope > 0, most, least)
    free = np.abs(step) > 0.01 * np.abs(slope).clip(1e-9, 1)
    shift = damping - 1.5 * np.linalg.eigvalsh(among(free, curve))[:, 0].clip(None, 0)
    damped = curve + shift[:, None, None] * identity
    for _ in range(3):
        step = np.where(free, 0, step)
        wanted = np.where(free, slope - np.matvec(damped, step), step)
        wanted = np.linalg.solve(among(free, damped), wanted[..., None])[..., 0]
        if not (blocked := free & ((step := wanted.clip(least, most)) != wanted)).any():
            break
        free &= ~blocked
    promise = np.vecdot(step, slope - np.matvec(curve, step) / 2)
    curb = np.abs(np.vecdot(step, slope)) / np.vecdot(step, step).clip(1e-300)
    return step * unit, promise, np.abs(step * slope).sum(axis=1) * (1 + damping), curb.clip(None, 1)
