"""Every verdict that choices and ratings can give."""

from collections.abc import Mapping, Sequence

import pandas as pd

from ..families import FAMILIES
from ..sdt.evidence_weight import EvidenceWeight
from . import evidence_rule, strategy
from .models import MIN_GAP_CLOSED, MIN_LEAD, family_verdict, is_ruled_out, ruled_out_beyond
from .ratings import MIN_CORRELATION, MIN_Z, RT_STRATUM
from .verdict import Verdict


def behavioural_verdicts(
    comparisons: Sequence[pd.DataFrame],
    weight: EvidenceWeight | None,
    ratings_say_nothing: str,
    openings: Mapping[str, str] | None = None,
) -> list[Verdict]:
    """Return a verdict for each question that these fits bear on. The overall one on the strategy comes first.

    Args:
        comparisons: One for each family, from `checked_comparison`.
        weight: The weight of the evidence against the choice, if it was estimated.
        ratings_say_nothing: The reason from `reason_ratings_say_nothing`.
        openings: The first words of each family's verdict, in place of its usual ones.
    """
    openings = openings or {}
    tables = {table["family"].iloc[0]: table for table in comparisons}
    by_family = {
        family: family_verdict(table, ratings_say_nothing, openings.get(family, "")) for family, table in tables.items()
    }
    estimators = [family for family in tables if strategy.is_estimator(family)]
    verdicts = []
    if estimators:
        own_verdicts = {family: by_family[family] for family in estimators}
        own_tables = {family: tables[family] for family in estimators}
        verdicts += strategy.strategy_verdicts(own_verdicts, own_tables, ratings_say_nothing)
    verdicts += [verdict for family, verdict in by_family.items() if family not in estimators]
    if weight and ratings_say_nothing:
        reason = f"The weight of the evidence against the choice is not estimated, because {ratings_say_nothing}."
        verdicts.append(Verdict(question=evidence_rule.QUESTION, tied=tuple(evidence_rule.RULE_WEIGHTS), reason=reason))
    elif weight:
        verdicts.append(evidence_rule.evidence_rule_verdict(weight))
    return verdicts


def without_a_fit(families: Mapping[str, Sequence[str]], reasons: Sequence[str]) -> list[Verdict]:
    """Return the questions of `behavioural_verdicts` unanswered, for data in which nobody can be fitted.

    Args:
        families: The models that were asked for, by family.
        reasons: For each person, why their data cannot support a fit.
    """
    questions = list(families)
    if any(strategy.is_estimator(family) for family in families):
        questions.insert(0, strategy.QUESTION)
    if any(FAMILIES[family].weighs_evidence(models) for family, models in families.items()):
        questions.append(evidence_rule.QUESTION)
    why = "; ".join(dict.fromkeys(reasons)) or "nobody is included"
    reason = f"No model is named, because no participant's data can support a fit ({why})."
    return [Verdict(question=question, reason=reason) for question in questions]


def without_unbacked_exceedance(comparison: pd.DataFrame, ratings_say_nothing: str) -> pd.DataFrame:
    """Blank one family's exceedance probabilities if they rest on ratings or on a best fit that mean nothing.

    They take for granted that one of the models is true as it stands, so they can be 1.000 for shuffled ratings.

    Args:
        comparison: The family's table from `checked_comparison`.
        ratings_say_nothing: The reason from `reason_ratings_say_nothing`.

    Returns:
        That table, or a copy whose `exceedance` is NaN.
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
    estimators = [question for question in verdicts["question"] if strategy.is_estimator(question)]
    return list(verdicts.loc[~verdicts["question"].isin(estimators), "reason"].unique())
