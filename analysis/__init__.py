"""Reading trials, fitting confidence models, and reporting."""

from ..trials.dataset import read_dataset, read_trials
from .output import write_result
from .result import Result, analyse
from .settings import Settings

__all__ = ["Result", "Settings", "analyse", "read_dataset", "read_trials", "write_result"]
