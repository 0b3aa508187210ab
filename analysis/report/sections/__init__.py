"""The built-in sections of a fit's report. Each registers itself just as a lab's own section does."""

from . import comparison, contrasts, measures, overview, patterns, people

__all__ = ["comparison", "contrasts", "measures", "overview", "patterns", "people"]
