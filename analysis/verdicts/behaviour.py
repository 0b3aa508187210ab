"""Every verdict that choices and ratings can give."""

from collections.abc import Mapping, Sequence

import pandas as pd

from ..sdt.evidence_weight import EvidenceWeight
from .evidence_rule import QUESTION, RULE_WEIGHTS, evidence_rule_verdict
from .models import FAMILIES, MIN_GAP_CLOSED, MIN_LEAD, family_verdict, is_ruled_out, ruled_out_beyond
from .ratings import MIN_CORRELATION, MIN_Z, RT_STRATUM
from .strategy import ESTIMATORS, strategy_verdicts
from .verdict import Verdict


def behavioural_verdicts(
    comparisons: Sequence[pd.DataFrame], weight: EvidenceWeight | None, ratings_say_nothing: str
) -> list[Verdict]:
    """Return a verdict for each question that these fits bear on. The overall one on the strategy comes first.

    Args:
        comparisons: One for each family, from `checked_comparison`.
        weight: The weight of the evidence against the choice, if it was estimated.
        ratings_say_nothing: The reason from `reason_ratings_say_nothing`.
    """
    tables = {table["family"].iloc[0]: table for table in comparisons}
    by_family = {family: family_verdict(table, ratings_say_nothing) for family, table in tables.items()}
    estimators = {family: by_family.pop(family) for family in tables if family in ESTIMATORS}
    verdicts = []
    if estimators:
        verdicts += strategy_verdicts(
            estimators, {family: tables[family] for family in estimators}, ratings_say_nothing
        )
    verdicts += by_family.values()
    if weight and ratings_say_nothing:
        reason = f"The weight of the evidence against the choice is not estimated, because {ratings_say_nothing}."
        verdicts.append(Verdict(question=QUESTION, tied=tuple(RULE_WEIGHTS), reason=reason))
    elif weight:
        verdicts.append(evidence_rule_verdict(weight))
    return verdicts


def without_a_fit(families: Mapping[str, Sequence[str]], reasons: Sequence[str]) -> list[Verdict]:
    """Return the same questions unanswered, given each person's reason why their data cannot support a fit."""
    questions = list(families)
    if set(families) & set(ESTIMATORS):
        questions.insert(0, "strategy")
    if "TwoChannel" in families.get("sdt", ()):
        questions.append(QUESTION)
    why = "; ".join(dict.fromkeys(reasons)) or "nobody is included"
    reason = f"No model is named, because no participant's data can support a fit ({why})."
    return [Verdict(question=question, reason=reason) for question in questions]


def without_unbacked_exceedance(comparison: pd.DataFrame, ratings_say_nothing: str) -> pd.DataFrame:
    """Blank one family's exceedance probabilities if they rest on ratings or on a best fit that mean nothing.

    They take for granted that one of the models is true as it stands, so they can be 1.000 for shuffled ratings.
    """
    best = {str(name): column.iloc[0] for name, column in comparison.items()}
    if ratings_say_nothing or is_ruled_out(best, best["family"]):
        return comparison.assign(exceedance=float("nan"))
    return comparison


def describe_verdicts() -> dict[str, object]:
    """The cut-offs, for `result.json`."""
    return {
        "min_lead": MIN_LEAD,
        "ruled_out_beyond": {family: ruled_out_beyond(family) for family in FAMILIES},
        "min_gap_closed": MIN_GAP_CLOSED,
        "accuracy_effect": {"min_z": MIN_Z, "min_correlation": MIN_CORRELATION, "rt_stratum": RT_STRATUM},
    }


def headlines(verdicts: pd.DataFrame) -> list[str]:
    """From `verdicts.csv`, one answer for each question. The overall one on the strategy speaks for its estimators."""
    return list(verdicts.loc[~verdicts["question"].isin(ESTIMATORS), "reason"].unique())
