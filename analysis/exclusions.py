"""Rules that leave out participants and trials."""

from dataclasses import dataclass

import pandas as pd

from ..trials import INSTRUCTIONS, InputError


@dataclass(frozen=True)
class Rules:
    """People are judged on all their trials. Anyone slower under speed than accuracy instructions is left out."""

    max_mean_confidence: float
    rt_fence: float  # in interquartile ranges beyond the quartiles, within participant and condition


# The paper names its reasons but not its cut-offs. These reproduce its sample and its t values.
RULE_SETS = {"shekhar2025": Rules(max_mean_confidence=3.85, rt_fence=1.5)}


def exclude(trials: pd.DataFrame, rules: Rules) -> tuple[pd.DataFrame, dict[str, str]]:
    """The trials that are kept, and the reason for each participant who is not."""
    for role in ("rt", "difficulty", "instruction"):
        if role not in trials or trials[role].isna().all():
            raise InputError(f"These exclusions need a column for {role}. Name it with --column {role}=NAME.")
    rt = trials.groupby(["participant", "instruction"])["rt"].mean().unstack().reindex(columns=INSTRUCTIONS)
    reasons = {}
    for participant, confidence in trials.groupby("participant")["confidence"].mean().items():
        speed, accuracy = rt.loc[str(participant)].to_numpy(float)
        found = []
        if speed > accuracy:
            found.append(f"slower under speed than accuracy instructions (mean RT {speed:.3f} and {accuracy:.3f})")
        if confidence > rules.max_mean_confidence:
            found.append(f"mean confidence {confidence:.3f} is above {rules.max_mean_confidence}")
        if found:
            reasons[str(participant)] = "; ".join(found)
    kept = trials[~trials["participant"].isin(reasons)]
    cells = kept.groupby(["participant", "difficulty", "instruction"])["rt"]
    lower, upper = cells.transform("quantile", 0.25), cells.transform("quantile", 0.75)
    fence = rules.rt_fence * (upper - lower)
    return kept[~((kept["rt"] < lower - fence) | (kept["rt"] > upper + fence))], reasons
