"""Reading trials, fitting confidence models, and reporting. `howsure.fit` does all of that in one call."""

from ..trials.dataset import read_dataset, read_trials
from .inputs.settings import Settings
from .report.output import write_result
from .results import Result, analyse
from .sdt import fit_model, meta_d

__all__ = ["Result", "Settings", "analyse", "fit_model", "meta_d", "read_dataset", "read_trials", "write_result"]
