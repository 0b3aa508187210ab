"""Confidence strategies: what they may read, how one is registered, and those of Shekhar et al. 2025."""

from . import rules as rules  # registers the built-in strategies
from .readout import PARTS, PARTS_WITHOUT_BIAS, Options, Readout
from .registry import STRATEGIES, Strategy, check_served, strategies_for, strategy

__all__ = [
    "PARTS",
    "PARTS_WITHOUT_BIAS",
    "STRATEGIES",
    "Options",
    "Readout",
    "Strategy",
    "check_served",
    "strategies_for",
    "strategy",
]
