"""Which model of a family wins, if any, and which are ruled out. docs/verdicts.md gives the rules in words."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..comparison import SAME_SCORE
from .verdict import Verdict

MIN_LEAD = 2.0  # AIC points a person, which is what one parameter costs
# A model is ruled out only if its whole interval is this far behind. The individual fits rest on a few dozen runs of
# the network for each trial, and that alone can put the true strategy 3 or 4 points behind a close rival.
_RULED_OUT_BEYOND = {"individual": 5.0}
MIN_GAP_CLOSED = 0.5
# TwoChannel with a weight up to 1 is WEV under other parameters, so neither need beat the other.
_KIN = {"TwoChannel": "WEV"}
_OPENINGS = {
    "strategies": "By the paper's procedure",
    "individual": "With RTNet fitted to each person",
    "nchoice": "By signal detection",
    "sdt": "Among the rating models",
}
FAMILIES = tuple(_OPENINGS)
_FAILURES = {  # for each of `passed_checks`
    "rivals": "is not clearly ahead of its rivals",
    "noise": "does not keep its lead under rating noise and other settings",
    "baseline": "not clearly better than ratings that ignore the evidence",
    "gap": "fits too poorly",
}

Scores = Mapping[str, Any]  # the columns of `checked_comparison`, each [..., model]. Leading axes are other studies


def is_behind(mean: np.ndarray, low: np.ndarray) -> np.ndarray:
    """Whether a mean difference in AIC counts, given the lower end of its interval."""
    return (low > 0) & (mean > MIN_LEAD + SAME_SCORE)


def is_ruled_out(scores: Scores, family: str) -> np.ndarray:
    return scores["lenient_ci_low"] > ruled_out_beyond(family)


def rivalry(models: Sequence[str]) -> np.ndarray:
    """Return whether each model has to beat each other one, [model, model]."""
    kinds = np.array([_KIN.get(name, name) for name in models])
    return kinds[:, None] != kinds


def ruled_out_beyond(family: str) -> float:
    return _RULED_OUT_BEYOND.get(family, MIN_LEAD)


def passed_checks(scores: Scores, family: str, models: Sequence[str]) -> dict[str, np.ndarray]:
    """Return, for each check in turn, whether each model passes it: [..., model]. A winner passes them all.

    Args:
        models: The names along the last axis of the scores, with each distinct model once.
    """
    is_rival = rivalry(models)

    def alone(remains: np.ndarray) -> np.ndarray:
        return remains & ~(remains @ is_rival)

    behind_with_noise = is_behind(scores["noisy_delta_aic"], scores["noisy_ci_low"])
    if family in _RULED_OUT_BEYOND:
        behind_with_noise &= is_ruled_out(scores, family)
    return {
        "rivals": alone(~is_behind(scores["delta_aic"], scores["ci_low"])),
        "noise": alone(~behind_with_noise) & ~is_ruled_out(scores, family),
        "baseline": is_behind(scores["baseline_delta_aic"], scores["baseline_ci_low"]),
        "gap": scores["gap_closed"] >= MIN_GAP_CLOSED,
    }


def family_verdict(comparison: pd.DataFrame, ratings_say_nothing: str) -> Verdict:
    """Judge one family.

    Args:
        comparison: Its table from `checked_comparison`, with the best fit first.
        ratings_say_nothing: The reason from `reason_ratings_say_nothing`.
    """
    family = comparison["family"].iloc[0]
    opening = _opening(comparison)
    groups = equivalent_models(comparison)
    if ratings_say_nothing:
        reason = f"{opening}, no model is named, because {ratings_say_nothing}."
        return Verdict(question=family, tied=all_names(groups), reason=reason)

    # From here on, each distinct model has one row, under the first of its names.
    models = [names[0] for names in groups]
    table = comparison.set_index(comparison["model"].map(short_name)).loc[models]
    scores = {str(column): table[column].to_numpy() for column in table}
    checks = pd.DataFrame(passed_checks(scores, family, models), index=models)
    table = table.assign(names=pd.Series(groups, models), ruled_out=is_ruled_out(scores, family))
    # Where WEV and TwoChannel both pass, they are one model, and WEV is the name that the field knows.
    winners = sorted(checks.index[checks.all(axis=1)], key=lambda model: model in _KIN)

    if not rivalry(models).any():
        shown = winners[0] if winners else models[0]
        reason = f"{opening}, only {in_words(groups)} was fitted, so there is nothing to compare."
        return Verdict(question=family, tied=all_names(groups), reason=f"{reason} {_absolute_fit(table, shown)}")
    if winners:
        return _with_winner(table, winners[0])
    first_failed = next(check for check in checks.columns if not checks[check].iloc[0])
    return _without_winner(table, first_failed)


def _opening(comparison: pd.DataFrame) -> str:
    """The words that say which family a verdict is about, and on how many people it rests."""
    opening = _OPENINGS[comparison["family"].iloc[0]]
    n_people = comparison["n_participants"].iloc[0]
    return f"{opening} ({n_people:,} participants)" if n_people > 1 else opening


def _with_winner(table: pd.DataFrame, winner: str) -> Verdict:
    """Name the winner. Its other names are tied with it, and so is a model that it need not beat and that remains.

    Args:
        table: The comparison's row for each distinct model, with all its `names` and whether it is `ruled_out`.
        winner: Its label in the table.
    """
    models = list(table.index)
    rejected = table["ruled_out"] | rivalry(models)[models.index(winner)]
    rivals = table[rejected]
    own = table.loc[winner].to_dict()
    lead = rivals["delta_aic"].min() - own["delta_aic"]
    noisy_lead = rivals["noisy_delta_aic"].min() - own["noisy_delta_aic"]
    return Verdict(
        question=own["family"],
        winner=winner,
        tied=tuple(name for name in all_names(table.loc[~rejected, "names"]) if name != winner),
        rejected=all_names(rivals["names"]),
        reason=f"{_opening(table)}, the winner is {in_words([own['names']])}. It is {lead:.1f} AIC points a "
        f"participant ahead of the next, and {noisy_lead:.1f} once rating noise is allowed for. "
        f"{_absolute_fit(table, winner)}",
    )


def _without_winner(table: pd.DataFrame, failed_check: str) -> Verdict:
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
        reason=f"{_opening(table)}, there is no winner: {why}. {what_remains(remaining, rejected)} "
        f"{_absolute_fit(table, best)}",
    )


def short_name(model: str) -> str:
    """A model's name without its family's."""
    return model.rpartition(":")[2]


def equivalent_models(comparison: pd.DataFrame) -> list[tuple[str, ...]]:
    """The names of each distinct model, in the comparison's order."""
    groups: list[tuple[str, ...]] = []
    for model, twins in zip(comparison["model"], comparison["tied_with"], strict=True):
        if short_name(model) not in all_names(groups):
            groups.append(tuple(map(short_name, [model, *twins.split()])))
    return groups


def in_words(groups: Iterable[tuple[str, ...]]) -> str:
    """Such as "PE, Softmax and BCH (= ProbAvgRes)"."""
    names = [first + (f" (= {', '.join(others)})" if others else "") for first, *others in groups]
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} and {names[-1]}"


def what_remains(remaining: list[tuple[str, ...]], rejected: list[tuple[str, ...]]) -> str:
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
