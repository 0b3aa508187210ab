"""The probability of a response with a rating above each criterion, and below it.

Padded counts put weight on cells of tiny probability, so both tails keep their relative precision. In each function
`a` is how far the mean of the evidence lies on the response's side of the decision criterion.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, owens_t

from ..numerics.jets import Jet, chain, density

_LAGUERRE = np.polynomial.laguerre.laggauss(14)
_FAR = 3.0  # beyond this, Owen's T would lose its digits in a difference
_SPAN = 9.0  # SDs that the lognormal's integral covers either way
_NODES = np.array([37, 49, 65, 97, 129, 193, 257, 385, 513])


class Tails(NamedTuple):
    chosen: Jet  # the response, whatever its rating
    above: Jet
    below: Jet


def independent(a: Jet, log_share: Jet) -> Tails:
    """The rating is above the criterion on this share of the trials that have the response."""
    chosen, share = a.ndtr(), np.exp(log_share.value)
    above = chosen * log_share.through(share, share, share)
    return Tails(chosen, above, chosen * log_share.through(-np.expm1(log_share.value), -share, -share))


def correlated(a: Jet, z: Jet, angle: Jet) -> Tails:
    """The rated variable lies `z` SDs above the criterion, and correlates with the evidence by cos(angle)."""
    h, k = (np.where(np.abs(jet.value) < 1e-20, 1e-20, jet.value) for jet in (a, z))  # at 0 a wedge has no direction
    rho, root = np.cos(angle.value), np.sin(angle.value)
    given_h, given_k = (k - rho * h) / root, (h - rho * k) / root

    # Owen (1956): the bivariate normal's quadrant as two wedges.
    sign_h, sign_k = np.where(h > 0, 1, -1), np.where(k > 0, 1, -1)
    (near_h, far_h), (_, wedge_k) = _wedges(np.abs(h), given_h), _wedges(np.abs(k), given_k)
    above = ((h > 0) & (k > 0)) - sign_h * far_h - sign_k * wedge_k
    below = ((h > 0) & (k <= 0)) - sign_h * near_h + sign_k * wedge_k

    at_h, at_k = density(h), density(k) * ndtr(given_k)
    joint = at_h * density(given_h) / root
    h_angle, k_angle = joint * given_k, joint * given_h
    twice = -joint * given_h * given_k

    def tail(value: np.ndarray, side: float) -> Jet:
        by_h, by_k, j = at_h * ndtr(side * given_h), side * at_k, side * joint
        curves = [
            [-h * by_h - rho * j, j, side * h_angle],
            [j, -k * by_k - rho * j, side * k_angle],
            [side * h_angle, side * k_angle, -side * twice],
        ]
        return chain([a, z, angle], value, [by_h, by_k, -root * j], curves)

    return Tails(a.ndtr(), tail(above, 1), tail(below, -1))


def bivariate_normal(h: np.ndarray, k: np.ndarray, rho: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
    """P(X < h, Y < k) for standard normals that correlate by `rho`, and its derivatives in h, k and rho.

    This is Owen's (1956) formula. It is quicker than `correlated`, but tiny probabilities lose their digits.
    """
    h = np.where(h == 0, 1e-20, h)
    k = np.where(k == 0, 1e-20, k)
    root = np.sqrt(1 - rho**2)
    given_h = (k - rho * h) / root
    given_k = (h - rho * k) / root
    opposite_signs = (h > 0) != (k > 0)
    value = (ndtr(h) + ndtr(k) - opposite_signs) / 2 - owens_t(h, given_h / h) - owens_t(k, given_k / k)
    return value, [density(h) * ndtr(given_h), density(k) * ndtr(given_k), density(h) * density(given_h) / root]


def _wedges(h: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """P(X > h, Y > X b / h) and P(X > h, Y < X b / h), for independent standard normals and h > 0."""
    whole, size = ndtr(-h), np.abs(b)
    h, small = np.broadcast_to(h, b.shape), np.empty(b.shape)
    near = size < _FAR
    small[near] = np.broadcast_to(whole, b.shape)[near] / 2 - owens_t(h[near], size[near] / h[near])
    h, size = h[~near], size[~near]
    inner = size[:, None] ** 2 + 2 * _LAGUERRE[0]
    integral = (_LAGUERRE[1] / ((inner + h[:, None] ** 2) * np.sqrt(inner))).sum(axis=1)
    small[~near] = h * density(h) * density(size) * integral
    return np.where(b >= 0, small, whole - small), np.where(b >= 0, whole - small, small)


def lognormal(a: Jet, log_median: Jet, sigma: Jet) -> Tails:
    """The criterion's distance from the decision criterion is lognormal."""
    shape = np.broadcast_shapes(a.value.shape, log_median.value.shape)
    h, centre, spread = (np.broadcast_to(jet.value, shape).ravel() for jet in (a, log_median, sigma))
    # The trapezoid rule's error falls exponentially, at a rate set by the steepest part of the integrand.
    steepness = spread * (3 + np.maximum(np.abs(h), np.exp(centre.clip(None, 2.5))))
    tiers = np.searchsorted(_NODES, 2 * _SPAN * np.sqrt(3.5 + 1.5 * steepness**2)).clip(None, len(_NODES) - 1)
    sums = np.empty((11, len(h)))
    for tier in np.unique(tiers):
        members = np.flatnonzero(tiers == tier)
        for at in np.array_split(members, 1 + len(members) * _NODES[tier] // 20_000):  # to stay in the cache
            sums[:, at] = _lognormal_sums(h[at, None], centre[at, None], spread[at, None], int(_NODES[tier]))
    above, below, by_a, aa, by_t, by_s, a_t, a_s, tt, ts, ss = sums.reshape(-1, *shape)
    chosen = a.ndtr()
    tail = chain([a, log_median, sigma], above, [by_a, by_t, by_s], [[aa, a_t, a_s], [a_t, tt, ts], [a_s, ts, ss]])
    rest = chosen - tail
    return Tails(chosen, tail, Jet(below, rest.gradient, rest.hessian))


def _lognormal_sums(a: np.ndarray, centre: np.ndarray, spread: np.ndarray, n_nodes: int) -> np.ndarray:
    nodes = np.linspace(-_SPAN, _SPAN, n_nodes)
    weights = (density(nodes) * (nodes[1] - nodes[0]))[:, None] * nodes[:, None] ** np.arange(3)
    distance = np.exp((centre + spread * nodes).clip(None, 50))
    x = (a - distance).clip(-36)
    small = ndtr(-np.abs(x))
    above = np.where(x > 0, 1 - small, small)
    below = np.where(x > 0, small - ndtr(-a), ndtr(a) - small)
    at = density(x)
    moved = -at * distance
    plain = [values @ weights[:, 0] for values in (above, below, at, -x * at)]
    varied = [moved @ weights[:, :2], (-x * moved) @ weights[:, :2], (moved * (1 + x * distance)) @ weights]
    return np.column_stack([*plain, *varied]).T
