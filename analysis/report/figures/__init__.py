"""Figures, each drawn from plain tables. Those that take `ax` can also draw in a user's own axes."""

from .models import PATTERN_FIGURES

__all__ = ["PATTERN_FIGURES"]
