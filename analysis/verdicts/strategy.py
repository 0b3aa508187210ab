"""The one answer to which confidence strategy people use, from every estimator that was fitted."""

from collections.abc import Mapping
from dataclasses import replace

import pandas as pd

from ..families import FAMILIES
from .models import MIN_LEAD, all_names, equivalent_models, in_words, short_name, what_remains
from .verdict import Verdict

QUESTION = "strategy"


def is_estimator(question: str) -> bool:
    """Return whether a question is a family whose models are strategies, so that the overall verdict speaks for it."""
    return question in FAMILIES and bool(FAMILIES[question].estimator)


def strategy_verdicts(
    verdicts: Mapping[str, Verdict], comparisons: Mapping[str, pd.DataFrame], ratings_say_nothing: str
) -> list[Verdict]:
    """Return the overall verdict, and then each estimator's.

    A strategy is named if one estimator names it and no other rules it out. Otherwise no estimator keeps a winner of
    its own, so that the question never gets two answers.

    Args:
        verdicts: Those of the estimators that were fitted, by family.
        comparisons: Their tables from `checked_comparison`.
        ratings_say_nothing: The reason from `reason_ratings_say_nothing`.
    """
    groups = _distinct_strategies(comparisons)
    if ratings_say_nothing:
        reason = f"No strategy is named, because {ratings_say_nothing}."
        return [Verdict(question=QUESTION, tied=all_names(groups), reason=reason), *verdicts.values()]
    if len(verdicts) == 1:
        [only] = verdicts.values()
        return [replace(only, question=QUESTION), only]

    ruled_out = {name for verdict in verdicts.values() for name in verdict.rejected}
    named = [verdict for verdict in verdicts.values() if verdict.winner]
    if named and not any(verdict.winner in ruled_out for verdict in named) and _same_winner(named):
        return [_agreed(named, verdicts, groups), *verdicts.values()]

    # A strategy that one estimator favours stays in, even if another rules it out.
    favoured = {name for table in comparisons.values() for name in _favoured(table)}
    remaining = [names for names in groups if favoured.intersection(names) or not ruled_out.intersection(names)]
    rejected = [names for names in groups if names not in remaining]
    firsts = {family: equivalent_models(table)[0] for family, table in comparisons.items()}
    if len(set(firsts.values())) > 1:
        why = " and ".join(f"{names[0]} fits best by {FAMILIES[family].estimator}" for family, names in firsts.items())
    else:
        why = f"{next(iter(firsts.values()))[0]} fits best, but does not pass every check"
    overall = Verdict(
        question=QUESTION,
        tied=all_names(remaining),
        rejected=all_names(rejected),
        reason=f"These data do not single out a strategy: {why}. {what_remains(remaining, rejected)}",
    )
    return [overall, *(_withheld(verdict, overall) for verdict in verdicts.values())]


def _distinct_strategies(comparisons: Mapping[str, pd.DataFrame]) -> list[tuple[str, ...]]:
    """The names of each distinct strategy that any estimator fitted."""
    groups: list[tuple[str, ...]] = []
    for table in comparisons.values():
        for names in equivalent_models(table):
            new = tuple(name for name in names if name not in all_names(groups))
            if new:
                groups.append(new)
    return groups


def _favoured(comparison: pd.DataFrame) -> list[str]:
    """Those that are first or nearly so, once every allowance is made."""
    return list(comparison.loc[comparison["lenient_delta_aic"] <= MIN_LEAD, "model"].map(short_name))


def _same_winner(named: list[Verdict]) -> bool:
    return all(verdict.winner in (named[0].winner, *named[0].tied) for verdict in named)


def _agreed(named: list[Verdict], verdicts: Mapping[str, Verdict], groups: list[tuple[str, ...]]) -> Verdict:
    """The overall verdict, when all the estimators that have `named` a winner agree and no other rules it out."""
    [names] = [names for names in groups if named[0].winner in names]
    grounds = f"It wins by {' and by '.join(FAMILIES[verdict.question].estimator for verdict in named)}"
    others = [FAMILIES[family].estimator for family, verdict in verdicts.items() if named[0].winner in verdict.tied]
    if others:
        grounds += f", and is among those that remain by {' and by '.join(others)}"
    return Verdict(
        question=QUESTION,
        winner=names[0],
        tied=names[1:],
        rejected=all_names(other for other in groups if other != names),
        reason=f"The strategy is {in_words([names])}. {grounds}.",
    )


def _withheld(verdict: Verdict, overall: Verdict) -> Verdict:
    """An estimator's verdict, without a winner that another contradicts."""
    if not verdict.winner:
        return verdict
    fitted = (verdict.winner, *verdict.tied, *verdict.rejected)
    return Verdict(
        question=verdict.question,
        tied=tuple(name for name in fitted if name in overall.tied),
        rejected=tuple(name for name in fitted if name in overall.rejected),
        reason=f"{verdict.reason} It is not named, because another estimator contradicts it.",
    )
