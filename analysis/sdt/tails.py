"""The probability of a response with a rating above each criterion, and below it.

Padded counts put weight on cells of tiny probability, so both tails keep their relative precision. In each function
`a` is how far the mean of the evidence lies on the response's side of the decision criterion. φ and Φ are the standard
normal density and distribution function, and Φ₂ is the bivariate one.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, owens_t

from ..numerics.jets import Jet, chain, density

_LAGUERRE_NODES, _LAGUERRE_WEIGHTS = np.polynomial.laguerre.laggauss(14)
_FAR = 3.0  # beyond this, Owen's T would lose its digits in a difference
_SPAN = 9.0  # SDs that the lognormal's integral covers either way
_NODE_COUNTS = np.array([37, 49, 65, 97, 129, 193, 257, 385, 513])  # from which each such integral takes what it needs
_NODES_AT_ONCE = 20_000  # more than this no longer fits in the processor's cache


class Tails(NamedTuple):
    """Probabilities given the level and the stimulus. `above` and `below` sum to `chosen`."""

    chosen: Jet  # of the response, whatever its rating
    above: Jet  # of the response, with a rating above each criterion
    below: Jet  # and below it


def normal_shares(cuts: ArrayLike) -> np.ndarray:
    """Return the share of a standard normal distribution below, between and above some cuts.

    This is `np.diff(norm.cdf(cuts), prepend=0, append=1)`, except that shares far in the upper tail keep their digits.

    Args:
        cuts: z scores that rise along the last axis, [..., K - 1].

    Returns:
        [..., K], which sums to 1 along the last axis.
    """
    cuts = np.asarray(cuts, float)
    from_lower_tails = np.diff(ndtr(cuts), prepend=0, append=1)
    from_upper_tails = -np.diff(ndtr(-cuts), prepend=1, append=0)
    lies_above_0 = np.zeros(from_lower_tails.shape, bool)
    lies_above_0[..., 1:] = cuts > 0
    return np.where(lies_above_0, from_upper_tails, from_lower_tails)


def independent(a: Jet, log_share: Jet) -> Tails:
    """Return the tails where a known share of a response's ratings is above the criterion: above = Φ(a) * share."""
    chosen = a.ndtr()
    share = np.exp(log_share.value)
    share_above = log_share.through(share, share, share)
    share_below = log_share.through(-np.expm1(log_share.value), -share, -share)
    return Tails(chosen, chosen * share_above, chosen * share_below)


def correlated(a: Jet, z: Jet, angle: Jet) -> Tails:
    """Return the tails where a normal variable is rated: above = Φ₂(a, z; rho), and below = Φ₂(a, -z; -rho).

    Args:
        a: See above.
        z: How many of its SDs the variable's mean lies above the criterion.
        angle: Its correlation with the evidence is rho = cos(angle).
    """
    # At 0 a wedge has no direction.
    h = np.where(np.abs(a.value) < 1e-20, 1e-20, a.value)
    k = np.where(np.abs(z.value) < 1e-20, 1e-20, z.value)
    rho = np.cos(angle.value)
    conditional_sd = np.sin(angle.value)
    k_given_h = (k - rho * h) / conditional_sd
    h_given_k = (h - rho * k) / conditional_sd

    # Owen (1956): a quadrant of the bivariate normal is the sum of two wedges.
    sign_h = np.where(h > 0, 1, -1)
    sign_k = np.where(k > 0, 1, -1)
    upper_wedge_h, lower_wedge_h = _wedges(np.abs(h), k_given_h)
    _, lower_wedge_k = _wedges(np.abs(k), h_given_k)
    above = ((h > 0) & (k > 0)) - sign_h * lower_wedge_h - sign_k * lower_wedge_k
    below = ((h > 0) & (k <= 0)) - sign_h * upper_wedge_h + sign_k * lower_wedge_k

    # The derivatives of `above`. That in rho is the joint density (Plackett 1954).
    density_h = density(h)
    above_by_k = density(k) * ndtr(h_given_k)
    joint_density = density_h * density(k_given_h) / conditional_sd
    above_by_h_angle = joint_density * h_given_k
    above_by_k_angle = joint_density * k_given_h
    above_by_angle_twice = joint_density * k_given_h * h_given_k

    def tail(value: np.ndarray, sign: float) -> Jet:
        """The upper tail for a sign of 1, and the lower for -1."""
        by_h = density_h * ndtr(sign * k_given_h)
        by_k = sign * above_by_k
        by_h_k = sign * joint_density
        by_h_angle = sign * above_by_h_angle
        by_k_angle = sign * above_by_k_angle
        hessian = [
            [-h * by_h - rho * by_h_k, by_h_k, by_h_angle],
            [by_h_k, -k * by_k - rho * by_h_k, by_k_angle],
            [by_h_angle, by_k_angle, sign * above_by_angle_twice],
        ]
        return chain([a, z, angle], value, [by_h, by_k, -conditional_sd * by_h_k], hessian)

    return Tails(a.ndtr(), tail(above, 1), tail(below, -1))


def bivariate_normal(h: np.ndarray, k: np.ndarray, rho: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
    """Compute Φ₂(h, k; rho) = P(X < h, Y < k), for standard normals that correlate by `rho`.

    This is Owen's (1956) formula. It is quicker than `correlated`, but tiny probabilities lose their digits.

    Returns:
        The probability, and its derivatives in h, k and rho, each in the shape to which those three broadcast.
    """
    h = np.where(h == 0, 1e-20, h)
    k = np.where(k == 0, 1e-20, k)
    conditional_sd = np.sqrt(1 - rho**2)
    k_given_h = (k - rho * h) / conditional_sd
    h_given_k = (h - rho * k) / conditional_sd
    opposite_signs = (h > 0) != (k > 0)
    value = (ndtr(h) + ndtr(k) - opposite_signs) / 2 - owens_t(h, k_given_h / h) - owens_t(k, h_given_k / k)
    by_h = density(h) * ndtr(k_given_h)
    by_k = density(k) * ndtr(h_given_k)
    by_rho = density(h) * density(k_given_h) / conditional_sd
    return value, [by_h, by_k, by_rho]


def _wedges(h: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """P(X > h, Y > X b / h) and P(X > h, Y < X b / h), for independent standard normals and h > 0."""
    both = np.broadcast_to(ndtr(-h), b.shape)
    h = np.broadcast_to(h, b.shape)
    distance = np.abs(b)
    near = distance < _FAR
    smaller = np.empty(b.shape)
    smaller[near] = both[near] / 2 - owens_t(h[near], distance[near] / h[near])
    smaller[~near] = _far_wedge(h[~near], distance[~near])
    larger = both - smaller
    return np.where(b >= 0, smaller, larger), np.where(b >= 0, larger, smaller)


def _far_wedge(h: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The smaller wedge, h φ(h) φ(b) ∫ exp(-u) / ((y² + h²) y) du with y² = b² + 2u, by Gauss-Laguerre quadrature."""
    y_squared = b[:, None] ** 2 + 2 * _LAGUERRE_NODES
    integral = (_LAGUERRE_WEIGHTS / ((y_squared + h[:, None] ** 2) * np.sqrt(y_squared))).sum(axis=1)
    return h * density(h) * density(b) * integral


class _LognormalIntegrals(NamedTuple):
    """The two tails, and the upper one's derivatives in a, in t (the log of the median) and in sigma."""

    above: np.ndarray
    below: np.ndarray
    by_a: np.ndarray
    by_a_twice: np.ndarray
    by_t: np.ndarray
    by_sigma: np.ndarray
    by_a_t: np.ndarray
    by_a_sigma: np.ndarray
    by_t_twice: np.ndarray
    by_t_sigma: np.ndarray
    by_sigma_twice: np.ndarray


def lognormal(a: Jet, log_median: Jet, sigma: Jet) -> Tails:
    """Return the tails where the criterion's distance from the decision criterion is lognormal.

    That is, above = ∫ φ(ε) Φ(a - exp(log_median + sigma ε)) dε.
    """
    integrals = _integrate_lognormal(a.value, log_median.value, sigma.value)
    gradient = [integrals.by_a, integrals.by_t, integrals.by_sigma]
    hessian = [
        [integrals.by_a_twice, integrals.by_a_t, integrals.by_a_sigma],
        [integrals.by_a_t, integrals.by_t_twice, integrals.by_t_sigma],
        [integrals.by_a_sigma, integrals.by_t_sigma, integrals.by_sigma_twice],
    ]
    chosen = a.ndtr()
    above = chain([a, log_median, sigma], integrals.above, gradient, hessian)
    # The lower tail's value has its own integral, which keeps its digits. Its derivatives can be a difference.
    rest = chosen - above
    return Tails(chosen, above, Jet(integrals.below, rest.gradient, rest.hessian))


def _integrate_lognormal(a: np.ndarray, log_median: np.ndarray, sigma: np.ndarray) -> _LognormalIntegrals:
    """Take each integral with as few nodes as it needs."""
    shape = np.broadcast_shapes(a.shape, log_median.shape)
    a = np.broadcast_to(a, shape).ravel()
    log_median = np.broadcast_to(log_median, shape).ravel()
    sigma = np.broadcast_to(sigma, shape).ravel()

    # The trapezoid rule's error falls exponentially, at a rate set by the steepest part of the integrand.
    steepness = sigma * (3 + np.maximum(np.abs(a), np.exp(log_median.clip(None, 2.5))))
    nodes_needed = 2 * _SPAN * np.sqrt(3.5 + 1.5 * steepness**2)
    node_counts = _NODE_COUNTS[np.searchsorted(_NODE_COUNTS, nodes_needed).clip(None, len(_NODE_COUNTS) - 1)]

    integrals = np.empty((len(_LognormalIntegrals._fields), len(a)))
    for n_nodes in np.unique(node_counts).tolist():
        members = np.flatnonzero(node_counts == n_nodes)
        for batch in np.array_split(members, 1 + len(members) * n_nodes // _NODES_AT_ONCE):
            integrals[:, batch] = _trapezoid_sums(a[batch, None], log_median[batch, None], sigma[batch, None], n_nodes)
    return _LognormalIntegrals(*integrals.reshape(-1, *shape))


def _trapezoid_sums(a: np.ndarray, log_median: np.ndarray, sigma: np.ndarray, n_nodes: int) -> np.ndarray:
    """The fields of `_LognormalIntegrals` as [field, integral], from arguments [integral, 1]."""
    nodes = np.linspace(-_SPAN, _SPAN, n_nodes)
    # A derivative in sigma is that in t times ε, so the columns hold the weights times 1, ε and ε².
    weights = (density(nodes) * (nodes[1] - nodes[0]))[:, None] * nodes[:, None] ** np.arange(3)
    distance = np.exp((log_median + sigma * nodes).clip(None, 50))
    z = (a - distance).clip(-36)
    smaller_tail = ndtr(-np.abs(z))
    above = np.where(z > 0, 1 - smaller_tail, smaller_tail)
    below = np.where(z > 0, smaller_tail - ndtr(-a), ndtr(a) - smaller_tail)

    by_a = density(z)
    by_a_twice = -z * by_a
    by_t = -by_a * distance
    by_a_t = -z * by_t
    by_t_twice = by_t * (1 + z * distance)
    without_sigma = [integrand @ weights[:, 0] for integrand in (above, below, by_a, by_a_twice)]
    with_sigma = [by_t @ weights[:, :2], by_a_t @ weights[:, :2], by_t_twice @ weights]
    return np.column_stack([*without_sigma, *with_sigma]).T
