"""Signal detection: measures of sensitivity and metacognition, and models of ratings."""

from .fitting import ModelFit, fit_model, model_names, predict, simulate
from .hierarchy import GroupRatio, group_m_ratio
from .measures import intervals, measures
from .metad import MetaD, meta_d, meta_d_within_levels, rating_counts
from .rocs import type1_roc, type2_roc

__all__ = [
    "GroupRatio",
    "MetaD",
    "ModelFit",
    "fit_model",
    "group_m_ratio",
    "intervals",
    "measures",
    "meta_d",
    "meta_d_within_levels",
    "model_names",
    "predict",
    "rating_counts",
    "simulate",
    "type1_roc",
    "type2_roc",
]
