"""Observer networks and their evidence banks. RTNet is the built-in one, with its training and shipped weights."""

from typing import TYPE_CHECKING

from .bank import SUMMED, Bank, Grid, Runs
from .cache import cached_bank, simulate_bank
from .device import on_device
from .ensemble import Ensemble
from .instance import Instance
from .observer import DEFAULT_NETWORK, NETWORKS, ObserverNetwork, load_network, observer_network
from .racing import Decisions, race
from .recipe import Recipe, recipe_for

if TYPE_CHECKING:
    from .network import RTNet

__all__ = [
    "DEFAULT_NETWORK",
    "NETWORKS",
    "SUMMED",
    "Bank",
    "Decisions",
    "Ensemble",
    "Grid",
    "Instance",
    "ObserverNetwork",
    "RTNet",
    "Recipe",
    "Runs",
    "cached_bank",
    "load_network",
    "observer_network",
    "on_device",
    "race",
    "recipe_for",
    "simulate_bank",
]


def __getattr__(name: str) -> "type[RTNet]":
    # torch takes seconds to import, and a fit from a cached bank does not need it.
    if name != "RTNet":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from .network import RTNet

    return RTNet
