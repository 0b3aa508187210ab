"""The choices behind the measures and the rating models that can change a number, for a result's provenance."""

from typing import Any

from ..inputs.settings import Settings
from .channels import N_POINTS
from .evidence_weight import describe_evidence_weight
from .hierarchy import PAD, PRIOR_MEAN, PRIOR_SD, PRIOR_SPREAD
from .metad import GROUP_PAD
from .refits import LAPSES, SLIPS


def describe_sdt(settings: Settings) -> dict[str, Any]:
    """Return those choices as plain data, priors included."""
    return {
        "padding": None if settings.sdt_lapse else "1/(2K) in each cell",
        "group_padding_trials": GROUP_PAD,
        "refit_slips": SLIPS,
        "refit_lapses": LAPSES,
        "nchoice_points": N_POINTS,
        "hierarchical": {
            "distribution": "normal",
            "prior_mean": PRIOR_MEAN,
            "prior_sd": PRIOR_SD,
            "prior_spread": PRIOR_SPREAD,
            "padding_trials": PAD,
        },
        "evidence_weight": describe_evidence_weight(),
    }
