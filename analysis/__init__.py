"""Reading trials, fitting confidence models, and reporting."""

from ..trials.dataset import read_dataset, read_trials
from .output import write_result
from .result import Result, analyse
from .sdt import fit_model, meta_d
from .settings import Settings

__all__ = ["Result", "Settings", "analyse", "fit_model", "meta_d", "read_dataset", "read_trials", "write_result"]
