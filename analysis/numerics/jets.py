"""Arrays that carry their first and second derivatives, so that a model is written once and fitted by Newton's method.

This is automatic differentiation in forward mode. Importing a library that does it takes longer than a hundred fits.

    x, y = variables([np.array([1.0]), np.array([2.0])], differentiate=True)
    (x * y).gradient  # [[2.], [1.]]: the derivatives in x and in y
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import log_ndtr, ndtr

_LOG_ROOT_TWO_PI = 0.9189385332046727


@dataclass(frozen=True, slots=True)
class Jet:
    """A function's values, with their derivatives in some variables. Jets add and multiply as arrays do.

    Attributes:
        value: An array of any shape, [...].
        gradient: Its first derivatives, which broadcast to [variable, ...].
        hessian: Its second derivatives, which broadcast to [variable, variable, ...], or None if all are 0.
    """

    value: np.ndarray
    gradient: np.ndarray
    hessian: np.ndarray | None = None
    __array_ufunc__ = None  # so that `array * jet` comes here

    def __add__(self, other: Any) -> "Jet":
        if not isinstance(other, Jet):
            return Jet(self.value + other, self.gradient, self.hessian)
        return Jet(self.value + other.value, self.gradient + other.gradient, _sum([self.hessian, other.hessian]))

    def __mul__(self, other: Any) -> "Jet":
        if not isinstance(other, Jet):
            hessian = None if self.hessian is None else self.hessian * other
            return Jet(self.value * other, self.gradient * other, hessian)
        # (uv)' = u'v + uv', and (uv)'' = u''v + uv'' + u'v'ᵀ + v'u'ᵀ.
        one_at_a_time = self * other.value + other * self.value
        cross_terms = self.gradient[:, None] * other.gradient
        hessian = _sum([cross_terms, cross_terms.swapaxes(0, 1), one_at_a_time.hessian])
        return Jet(self.value * other.value, one_at_a_time.gradient, hessian)

    def __pow__(self, power: float) -> "Jet":
        x = self.value
        return self.through(x**power, power * x ** (power - 1), power * (power - 1) * x ** (power - 2))

    def __neg__(self) -> "Jet":
        return self * -1.0

    def __sub__(self, other: Any) -> "Jet":
        return self + -other

    __radd__ = __add__
    __rmul__ = __mul__

    def through(self, value: np.ndarray, first: np.ndarray, second: np.ndarray) -> "Jet":
        """Return f(this jet), given f and its `first` and `second` derivatives at this jet's value."""
        return chain([self], value, [first], [[second]])

    def cos(self) -> "Jet":
        """Return the cosine, of radians."""
        cosine = np.cos(self.value)
        return self.through(cosine, -np.sin(self.value), -cosine)

    def sin(self) -> "Jet":
        """Return the sine, of radians."""
        sine = np.sin(self.value)
        return self.through(sine, np.cos(self.value), -sine)

    def arctan(self) -> "Jet":
        """Return the inverse tangent, in radians."""
        derivative = 1 / (1 + self.value**2)
        return self.through(np.arctan(self.value), derivative, -2 * self.value * derivative**2)

    def ndtr(self) -> "Jet":
        """Return Φ, the standard normal distribution function."""
        derivative = density(self.value)
        return self.through(ndtr(self.value), derivative, -self.value * derivative)

    def log_ndtr(self) -> "Jet":
        """Return ln Φ, which keeps its digits far into the lower tail."""
        log_probability = log_ndtr(self.value)
        derivative = np.exp(log_density(self.value) - log_probability)  # φ / Φ
        return self.through(log_probability, derivative, -derivative * (self.value + derivative))


def variables(values: Sequence[np.ndarray], differentiate: bool) -> list[Jet]:
    """Make each array a variable, whose derivative is 1 in itself and 0 in the others.

    Args:
        values: Arrays that all have the same number of axes.
        differentiate: If False, the derivatives are empty arrays, and so cost almost nothing.

    Returns:
        A jet for each array.
    """
    n_derivatives = len(values) if differentiate else 0
    gradients = np.eye(len(values), n_derivatives)
    shape = (n_derivatives, *[1] * values[0].ndim)
    return [Jet(value, gradient.reshape(shape)) for value, gradient in zip(values, gradients, strict=True)]


def chain(inner: Sequence[Jet], value: np.ndarray, gradient: Sequence[Any], hessian: Sequence[Sequence[Any]]) -> Jet:
    """Apply the chain rule to f(u₁, u₂...): f' = Σ fᵢ uᵢ', and f'' = Σ fᵢⱼ uᵢ' uⱼ'ᵀ + Σ fᵢ uᵢ''.

    Args:
        inner: The jets uᵢ.
        value: f at their values.
        gradient: Its derivative fᵢ in each of them.
        hessian: Its second derivative fᵢⱼ in each pair.

    Returns:
        f, with its derivatives in the variables of the inner jets.
    """

    def weighted_gradients(weights: Sequence[Any]) -> Any:
        return _sum([jet.gradient * weight for jet, weight in zip(inner, weights, strict=True)])

    terms = [jet.gradient[:, None] * weighted_gradients(row) for jet, row in zip(inner, hessian, strict=True)]
    for jet, derivative in zip(inner, gradient, strict=True):
        if jet.hessian is not None:
            terms.append(jet.hessian * derivative)
    return Jet(value, weighted_gradients(gradient), _sum(terms))


def log_density(z: np.ndarray) -> np.ndarray:
    """Return ln φ(z), the log of the standard normal density, for an array of any shape."""
    return -0.5 * z * z - _LOG_ROOT_TWO_PI


def density(z: np.ndarray) -> np.ndarray:
    """Return φ(z), the standard normal density, for an array of any shape."""
    return np.exp(log_density(z))


def _sum(terms: Sequence[np.ndarray | None]) -> np.ndarray | None:
    """The sum, in which None stands for 0."""
    total = None
    for term in terms:
        if term is not None:
            total = term if total is None else total + term
    return total
