"""Signal detection: measures of sensitivity and metacognition, and models of ratings.

Counts are [..., level of difficulty, stimulus, response, rating] throughout, with the lowest rating first.
"""

from .catalogue import default_models, identity, model_names, properties_of
from .fitting import ModelFit, fit_model, predict, simulate
from .hierarchy import GroupRatio, group_m_ratio
from .measures import intervals, measures
from .metad import MetaD, meta_d, meta_d_within_levels, rating_counts
from .model import RATING_MODELS
from .named_parameters import parameters_in
from .plugin import Parameter, rating_model
from .rocs import type1_roc, type2_roc
from .tails import normal_shares

__all__ = [
    "RATING_MODELS",
    "GroupRatio",
    "MetaD",
    "ModelFit",
    "Parameter",
    "default_models",
    "fit_model",
    "group_m_ratio",
    "identity",
    "intervals",
    "measures",
    "meta_d",
    "meta_d_within_levels",
    "model_names",
    "normal_shares",
    "parameters_in",
    "predict",
    "properties_of",
    "rating_counts",
    "rating_model",
    "simulate",
    "type1_roc",
    "type2_roc",
]
