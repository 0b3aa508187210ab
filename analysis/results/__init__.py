"""The front door: `fit` gives a `Result`, which draws and saves itself, and `load` reads one back."""

from .counting import counts
from .fitting import analyse, fit
from .loading import load
from .result import Result

__all__ = ["Result", "analyse", "counts", "fit", "load"]
