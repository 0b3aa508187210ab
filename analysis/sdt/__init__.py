"""Signal detection measures for two choices."""

from .metad import MetaD, meta_d, rating_counts

__all__ = ["MetaD", "meta_d", "rating_counts"]
