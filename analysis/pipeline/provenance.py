"""`result.json`: where the data came from, and every setting, prior and cut-off that can change a result."""

from collections.abc import Mapping
from dataclasses import asdict
from importlib import metadata
from typing import Any

from ...trials.dataset import Dataset
from ..families import FAMILIES, Study, Tables
from ..families.checks import SLIPS
from ..families.registry import stored_text
from ..inputs.counts import CHANCE_P, MIN_TRIALS
from ..inputs.exclusions import Rules
from ..inputs.settings import Settings
from ..sdt.provenance import describe_sdt
from ..sdt.sensitivity import MIN_D_PRIME
from ..stats.comparison import MIN_PEOPLE, N_RESAMPLES
from ..stats.sample import BELOW_CHANCE_P, MIN_ERRORS, MIN_TRIALS_IN_GROUP, REVERSED_P
from ..verdicts.behaviour import describe_verdicts
from ..verdicts.models import MIN_LEAD

RESULT_VERSION = 5
# Every result.json has these sections. Each is null unless a family that was fitted declares it.
_NULL_UNLESS_DECLARED = ("rtnet", "refits", "individual")


def software(*others: str) -> dict[str, str]:
    """Return the versions of howsure, of the libraries behind every result, and of these others."""
    return {name: metadata.version(name) for name in ("howsure", "numpy", "pandas", "scipy", *others)}


def describe_fit(
    dataset: Dataset, study: Study, tables: Tables, notes: list[str], rules: Rules | None, excluded: Mapping[str, str]
) -> dict[str, Any]:
    """Return a fit's provenance, as plain data.

    Args:
        dataset: What was read.
        study: The settings as they were used, and what the families prepared.
        tables: The finished tables.
        notes: What was noticed on the way.
        rules: The exclusion rules, if there were any.
        excluded: The reason for each person whom they left out.
    """
    provenance = {
        "format": "howsure-result",
        "version": RESULT_VERSION,
        "task": dataset.task,
        "simulated": dataset.simulated,
        "inputs": dataset.inputs,
        "notes": notes,
        "reading": dataset.reading,
        "scales": {level: asdict(scale) for level, scale in dataset.scales.items()},
        "settings": study.settings.model_dump(),
        "exclusion_rules": rules.model_dump() if rules else None,
        "excluded": dict(excluded),
        **_constants(study.settings),
        "software": software("torch"),
        "families": {},
    }
    names = tables["comparison"]["family"].unique() if "comparison" in tables else []
    families = [FAMILIES[name] for name in names]
    for family in families:
        for section, declared in family.provenance(study).items():
            # Families may share a section. One that means something else by its name must not replace it.
            name_is_taken = provenance.get(section, declared) != declared
            provenance[f"{family.name}_{section}" if name_is_taken else section] = declared
    for section in _NULL_UNLESS_DECLARED:
        provenance.setdefault(section, None)
    # A family's words may draw on any of the above, so they come last.
    provenance["families"] = {family.name: stored_text(family, tables, provenance) for family in families}
    return provenance


def _constants(settings: Settings) -> dict[str, Any]:
    """The sections that hold for every fit, whichever models it has."""
    return {
        "cut_offs": {"min_trials": MIN_TRIALS, "chance_p": CHANCE_P, "min_d_prime": MIN_D_PRIME},
        "sample": {
            "min_trials": MIN_TRIALS_IN_GROUP,
            "min_errors": MIN_ERRORS,
            "reversed_p": REVERSED_P,
            "below_chance_p": BELOW_CHANCE_P,
        },
        "bootstrap": {
            "resamples": N_RESAMPLES,
            "min_people": MIN_PEOPLE,
            "min_difference": dict.fromkeys(FAMILIES, MIN_LEAD),
        },
        "verdicts": describe_verdicts(),
        "default_refits": {"slips": SLIPS},  # for a family that has no checks of its own
        "sdt": describe_sdt(settings),  # the measures rest on this too
    }
