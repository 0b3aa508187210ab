"""RTNet: networks, training, accumulation, evidence banks and the shipped weights."""

from typing import TYPE_CHECKING

from .bank import SUMMED, Bank, Grid, cached_bank
from .device import on_device
from .ensemble import Ensemble, Instance
from .recipe import Recipe, recipe_for

if TYPE_CHECKING:
    from .network import RTNet

__all__ = [
    "SUMMED",
    "Bank",
    "Ensemble",
    "Grid",
    "Instance",
    "RTNet",
    "Recipe",
    "cached_bank",
    "on_device",
    "recipe_for",
]


def __getattr__(name: str) -> "type[RTNet]":
    # torch takes seconds to import, and a fit from a cached bank does not need it.
    if name != "RTNet":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from .network import RTNet

    return RTNet
