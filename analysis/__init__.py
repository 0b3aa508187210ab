"""Reading trials, fitting confidence models, and reporting."""

from ..trials.dataset import read_dataset, read_trials
from .inputs.settings import Settings
from .pipeline.result import Result, analyse
from .report.output import write_result
from .sdt import fit_model, meta_d

__all__ = ["Result", "Settings", "analyse", "fit_model", "meta_d", "read_dataset", "read_trials", "write_result"]
