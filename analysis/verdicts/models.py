"""Which model of a family wins, if any, and which are ruled out. docs/verdicts.md gives the rules in words."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..families import FAMILIES
from ..stats.comparison import SAME_SCORE
from .verdict import Verdict

MIN_LEAD = 2.0  # AIC points a person, which is what one parameter costs
MIN_GAP_CLOSED = 0.5  # of the way from ratings that ignore the evidence to the best possible fit
_FAILURES = {  # for each of `passed_checks`
    "rivals": "is not clearly ahead of its rivals",
    "noise": "does not keep its lead under rating noise and other settings",
    "baseline": "not clearly better than ratings that ignore the evidence",
    "gap": "fits too poorly",
}

Scores = Mapping[str, Any]  # the columns of `checked_comparison`, each [..., model]. Leading axes are other studies


def is_behind(mean: np.ndarray, low: np.ndarray) -> np.ndarray:
    """Return whether each mean difference in AIC counts, given the lower end of its interval in the same shape."""
    return (low > 0) & (mean > MIN_LEAD + SAME_SCORE)


def ruled_out_beyond(family: str) -> float:
    """Return the AIC points a person by which the whole interval of one of a family's models must be behind."""
    declared = FAMILIES[family].ruled_out_beyond
    return MIN_LEAD if declared is None else declared


def is_ruled_out(scores: Scores, family: str) -> np.ndarray:
    """Return whether each model is too far behind even with every allowance made, [..., model]."""
    return scores["lenient_ci_low"] > ruled_out_beyond(family)


def _general_cases() -> dict[str, str]:
    """For each model that is another one under different parameters, that other, as the families declare."""
    return {special: general for family in FAMILIES.values() for special, general in family.kin.items()}


def rivalry(models: Sequence[str]) -> np.ndarray:
    """Return whether each of these models, by its full name, has to beat each other one: [model, model]."""
    general_cases = _general_cases()
    kinds = np.array([general_cases.get(name, name) for name in models])
    return kinds[:, None] != kinds


def passed_checks(scores: Scores, family: str, models: Sequence[str]) -> dict[str, np.ndarray]:
    """Apply the checks that a winner must all pass.

    Args:
        scores: Those of one study, or of many.
        family: The name of the models' family.
        models: The full names along the last axis of the scores, with each distinct model once.

    Returns:
        For each check in turn, whether each model passes it, [..., model].
    """
    is_rival = rivalry(models)

    def alone(remains: np.ndarray) -> np.ndarray:
        has_rival_left = remains @ is_rival
        return remains & ~has_rival_left

    behind_with_noise = is_behind(scores["noisy_delta_aic"], scores["noisy_ci_low"])
    if FAMILIES[family].ruled_out_beyond is not None:  # its fits are rough, so a smaller lead may be the fit's own
        behind_with_noise &= is_ruled_out(scores, family)
    return {
        "rivals": alone(~is_behind(scores["delta_aic"], scores["ci_low"])),
        "noise": alone(~behind_with_noise) & ~is_ruled_out(scores, family),
        "baseline": is_behind(scores["baseline_delta_aic"], scores["baseline_ci_low"]),
        "gap": scores["gap_closed"] >= MIN_GAP_CLOSED,
    }


def family_verdict(comparison: pd.DataFrame, ratings_say_nothing: str, first_words: str = "") -> Verdict:
    """Return the verdict on one family: its winner, or which models remain and why none wins.

    Args:
        comparison: Its table from `checked_comparison`, with the best fit first.
        ratings_say_nothing: The reason from `reason_ratings_say_nothing`.
        first_words: Those of the verdict, in place of the family's `opening`.
    """
    family = comparison["family"].iloc[0]
    opening = _opening(comparison, first_words or FAMILIES[family].opening)
    groups = equivalent_models(comparison)
    if ratings_say_nothing:
        reason = f"{opening}, no model is named, because {ratings_say_nothing}."
        return Verdict(question=family, tied=all_names(groups), reason=reason)

    # From here on, each distinct model has one row, under the first of its names.
    models = [names[0] for names in groups]
    table = comparison.set_index(comparison["model"].map(short_name)).loc[models]
    scores = {str(column): table[column].to_numpy() for column in table}
    full_names = list(table["model"])
    checks = pd.DataFrame(passed_checks(scores, family, full_names), index=models)
    table = table.assign(names=pd.Series(groups, models), ruled_out=is_ruled_out(scores, family))
    # Where a model and its special case both pass, they are one model, and the general name is the better known.
    special_cases = {short_name(model) for model in FAMILIES[family].kin}
    winners = sorted(checks.index[checks.all(axis=1)], key=lambda model: model in special_cases)

    if not rivalry(full_names).any():
        shown = winners[0] if winners else models[0]
        reason = f"{opening}, only {in_words(groups)} was fitted, so there is nothing to compare."
        return Verdict(question=family, tied=all_names(groups), reason=f"{reason} {_absolute_fit(table, shown)}")
    if winners:
        return _with_winner(table, winners[0], opening)
    first_failed = next(check for check in checks.columns if not checks[check].iloc[0])
    return _without_winner(table, first_failed, opening)


def _opening(comparison: pd.DataFrame, opening: str) -> str:
    """The words that say which family a verdict is about, and on how many people it rests."""
    n_people = comparison["n_participants"].iloc[0]
    return f"{opening} ({n_people:,} participants)" if n_people > 1 else opening


def _with_winner(table: pd.DataFrame, winner: str, opening: str) -> Verdict:
    """Name the winner. Its other names are tied with it, and so is a model that it need not beat and that remains.

    Args:
        table: The comparison's row for each distinct model, with all its `names` and whether it is `ruled_out`.
        winner: Its label in the table.
        opening: The verdict's first words.
    """
    is_rival = rivalry(list(table["model"]))[list(table.index).index(winner)]
    rejected = table["ruled_out"] | is_rival
    rivals = table[rejected]
    own = table.loc[winner].to_dict()
    lead = rivals["delta_aic"].min() - own["delta_aic"]
    noisy_lead = rivals["noisy_delta_aic"].min() - own["noisy_delta_aic"]
    return Verdict(
        question=own["family"],
        winner=winner,
        tied=tuple(name for name in all_names(table.loc[~rejected, "names"]) if name != winner),
        rejected=all_names(rivals["names"]),
        reason=f"{opening}, the winner is {in_words([own['names']])}. It is {lead:.1f} AIC points a "
        f"participant ahead of the next, and {noisy_lead:.1f} once rating noise is allowed for. "
        f"{_absolute_fit(table, winner)}",
    )


def _without_winner(table: pd.DataFrame, failed_check: str, opening: str) -> Verdict:
    """Say which check the best fit failed, and which models remain. `table` is as for `_with_winner`."""
    best = table.index[0]
    # A model that fits best as it stands is not called ruled out, whatever the refits say.
    ruled_out = table["ruled_out"] & (table.index != best)
    remaining = list(table.loc[~ruled_out, "names"])
    rejected = list(table.loc[ruled_out, "names"])
    why = f"{in_words(remaining[:1])} fits best, but {_FAILURES[failed_check]}"
    return Verdict(
        question=table["family"].iloc[0],
        tied=all_names(remaining),
        rejected=all_names(rejected),
        reason=f"{opening}, there is no winner: {why}. {what_remains(remaining, rejected)} "
        f"{_absolute_fit(table, best)}",
    )


def short_name(model: str) -> str:
    """Return a model's name without its family's: "PE" for "individual:PE"."""
    return model.rpartition(":")[2]


def equivalent_models(comparison: pd.DataFrame) -> list[tuple[str, ...]]:
    """Return the short names of each distinct model in one family's comparison, in its order."""
    groups: list[tuple[str, ...]] = []
    for model, other_names in zip(comparison["model"], comparison["tied_with"], strict=True):
        if short_name(model) not in all_names(groups):
            groups.append(tuple(map(short_name, [model, *other_names.split()])))
    return groups


def in_words(groups: Iterable[tuple[str, ...]]) -> str:
    """List distinct models by all their names, as in "PE, Softmax and BCH (= ProbAvgRes)"."""
    names = [f"{first} (= {', '.join(others)})" if others else first for first, *others in groups]
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} and {names[-1]}"


def what_remains(remaining: list[tuple[str, ...]], rejected: list[tuple[str, ...]]) -> str:
    """Return a sentence on which distinct models remain and which are ruled out."""
    if not rejected:
        return "None is ruled out."
    remain = "remains" if len(remaining) == 1 else "remain"
    are = "is" if len(rejected) == 1 else "are"
    return f"{in_words(remaining)} {remain}; {in_words(rejected)} {are} ruled out."


def _absolute_fit(table: pd.DataFrame, name: str) -> str:
    """Say how well one model of the table fits in itself."""
    row = table.loc[name].to_dict()
    if not row["gap_closed"] > 0:
        sentence = f"{name} predicts the ratings no better than a baseline that ignores the evidence."
    else:
        sentence = (
            f"{name} closes {row['gap_closed']:.0%} of the gap from ratings that ignore the evidence to the best "
            "possible fit."
        )
    return f"{sentence} Its largest miss is {row['largest_miss']}." if row["largest_miss"] else sentence


def all_names(groups: Iterable[tuple[str, ...]]) -> tuple[str, ...]:
    """Every name of each of these distinct models, in order."""
    return tuple(name for names in groups for name in names)
