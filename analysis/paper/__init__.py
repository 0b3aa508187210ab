"""The main-text analyses of Shekhar et al. 2025, and RTNet's tests in Rafiei et al. 2024, on their public data."""

from .study import reproduce

__all__ = ["reproduce"]
