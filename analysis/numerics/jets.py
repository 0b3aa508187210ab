"""Arrays that carry their first and second derivatives, so that a model is written once and fitted by Newton's method.

Importing a library that does this takes longer than a hundred fits.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import log_ndtr, ndtr


@dataclass(frozen=True, slots=True)
class Jet:
    """The derivatives have one and two more axes than the value, in front. A Hessian of None is zero."""

    value: np.ndarray
    gradient: np.ndarray
    hessian: np.ndarray | None = None
    __array_ufunc__ = None  # so that `array * jet` comes here

    def __add__(self, other: Any) -> "Jet":
        if isinstance(other, Jet):
            return Jet(self.value + other.value, self.gradient + other.gradient, _sum([self.hessian, other.hessian]))
        return Jet(self.value + other, self.gradient, self.hessian)

    def __mul__(self, other: Any) -> "Jet":
        if not isinstance(other, Jet):
            hessian = None if self.hessian is None else self.hessian * other
            return Jet(self.value * other, self.gradient * other, hessian)
        mixed, linear = self.gradient[:, None] * other.gradient, self * other.value + other * self.value
        return Jet(self.value * other.value, linear.gradient, _sum([mixed, mixed.swapaxes(0, 1), linear.hessian]))

    def __pow__(self, power: float) -> "Jet":
        x = self.value
        return self.through(x**power, power * x ** (power - 1), power * (power - 1) * x ** (power - 2))

    def __neg__(self) -> "Jet":
        return self * -1.0

    def __sub__(self, other: Any) -> "Jet":
        return self + -other

    __radd__, __rmul__ = __add__, __mul__

    def through(self, value: np.ndarray, slope: np.ndarray, curve: np.ndarray) -> "Jet":
        """A function of this, given its value and its two derivatives."""
        return chain([self], value, [slope], [[curve]])

    def cos(self) -> "Jet":
        return self.through(value := np.cos(self.value), -np.sin(self.value), -value)

    def sin(self) -> "Jet":
        return self.through(value := np.sin(self.value), np.cos(self.value), -value)

    def arctan(self) -> "Jet":
        slope = 1 / (1 + self.value**2)
        return self.through(np.arctan(self.value), slope, -2 * self.value * slope**2)

    def ndtr(self) -> "Jet":
        return self.through(ndtr(self.value), slope := density(self.value), -self.value * slope)

    def log_ndtr(self) -> "Jet":
        hazard = np.exp(log_density(self.value) - (value := log_ndtr(self.value)))
        return self.through(value, hazard, -hazard * (self.value + hazard))


def variables(values: Sequence[np.ndarray], differentiate: bool) -> list[Jet]:
    """Each value as a variable of its own. All have the same number of axes."""
    n, ones = len(values), (1,) * values[0].ndim
    seeds = np.eye(n)[:, : n * differentiate]
    return [Jet(value, seed.reshape(len(seed), *ones)) for value, seed in zip(values, seeds, strict=True)]


def chain(inner: Sequence[Jet], value: np.ndarray, slopes: Sequence[Any], curves: Sequence[Sequence[Any]]) -> Jet:
    """A function of several jets, given its value and its first and second derivatives in them."""

    def along(weights: Sequence[Any]) -> Any:
        return _sum([jet.gradient * weight for jet, weight in zip(inner, weights, strict=True)])

    terms = [jet.gradient[:, None] * along(row) for jet, row in zip(inner, curves, strict=True)]
    terms += [jet.hessian * slope for jet, slope in zip(inner, slopes, strict=True) if jet.hessian is not None]
    return Jet(value, along(slopes), _sum(terms))


def log_density(z: np.ndarray) -> np.ndarray:
    return -0.5 * z * z - 0.9189385332046727


def density(z: np.ndarray) -> np.ndarray:
    return np.exp(log_density(z))


def _sum(terms: Sequence[np.ndarray | None]) -> np.ndarray | None:
    first, *rest = [term for term in terms if term is not None] or [None]
    return sum(rest, first)  # type: ignore[arg-type]
