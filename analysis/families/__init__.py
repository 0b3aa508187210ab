"""The model-family plug-in: what a family is, what it is given, and what its fits hold."""

from .family import DataKind, Details, FamilyText, ModelFamily, Study, Tables
from .fits import FamilyFits, ModelFit, Outcomes, Refits
from .registry import FAMILIES, check_model_names, choose_models, family_named, family_of, register_family
from .sample import Sample
from .trialwise import Parameters, TrialwiseFamily

__all__ = [
    "FAMILIES",
    "DataKind",
    "Details",
    "FamilyFits",
    "FamilyText",
    "ModelFamily",
    "ModelFit",
    "Outcomes",
    "Parameters",
    "Refits",
    "Sample",
    "Study",
    "Tables",
    "TrialwiseFamily",
    "check_model_names",
    "choose_models",
    "family_named",
    "family_of",
    "register_family",
]
