"""RTNet's confidence strategies, fitted as in Shekhar et al. 2025."""

from .rules import STRATEGIES

__all__ = ["STRATEGIES"]
