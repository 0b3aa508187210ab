"""RTNet's confidence strategies, fitted as in Shekhar et al. 2025."""

from .rules import STRATEGIES, Readout, strategy

__all__ = ["STRATEGIES", "Readout", "strategy"]
