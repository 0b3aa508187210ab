"""Which model of a family wins, if any, and which are ruled out. docs/verdicts.md gives the rules in words."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from .verdict import Verdict

MIN_LEAD = 2.0  # AIC points a person, which is what one parameter costs
# A model is ruled out only if its whole interval is this far behind. The individual fits rest on a few dozen runs of
# the network for each trial, and that alone can put the true strategy 3 or 4 points behind a close rival.
_RULED_OUT_BEYOND = {"individual": 5.0}
MIN_GAP_CLOSED = 0.5
_SAME = 1e-4  # scores nearer than this differ only by where a search stopped
# TwoChannel with a weight up to 1 is WEV under other parameters, so neither need beat the other.
_KIN = {"TwoChannel": "WEV"}
_OPENINGS = {
    "strategies": "By the paper's procedure",
    "individual": "With RTNet fitted to each person",
    "nchoice": "By signal detection",
    "sdt": "Among the rating models",
}
FAMILIES = tuple(_OPENINGS)

Scores = Mapping[str, Any]  # the columns of `checked_comparison`, each [..., model]. Leading axes are other studies


def is_behind(mean: np.ndarray, low: np.ndarray) -> np.ndarray:
    """Whether a mean difference in AIC counts, given the lower end of its interval."""
    return (low > 0) & (mean > MIN_LEAD + _SAME)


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
    opening = _OPENINGS[family]
    n_people = comparison["n_participants"].iloc[0]
    if n_people > 1:
        opening += f" ({n_people:,} participants)"
    groups = equivalent_models(comparison)
    if ratings_say_nothing:
        reason = f"{opening}, no model is named, because {ratings_say_nothing}."
        return Verdict(question=family, tied=_all(groups), reason=reason)
    distinct = comparison[comparison["model"].map(short_name).isin([names[0] for names in groups])]
    scores = {str(column): distinct[column].to_numpy() for column in distinct}
    checks = passed_checks(scores, family, [names[0] for names in groups])
    winners = np.flatnonzero(np.all(list(checks.values()), axis=0))
    # Where WEV and TwoChannel both pass, they are one model, and WEV is the name that the field knows.
    place = min(winners, key=lambda n: groups[n][0] in _KIN, default=0)
    name = in_words([groups[place]])
    fit = _absolute_fit(distinct.iloc[place], groups[place][0])
    kin = ~rivalry([names[0] for names in groups])[place]
    if kin.all():
        reason = f"{opening}, only {in_words(groups)} was fitted, so there is nothing to compare. {fit}"
        return Verdict(question=family, tied=_all(groups), reason=reason)

    ruled_out = is_ruled_out(scores, family)
    if len(winners):
        rivals = distinct[~kin | ruled_out]
        lead = rivals["delta_aic"].min() - scores["delta_aic"][place]
        noisy_lead = rivals["noisy_delta_aic"].min() - scores["noisy_delta_aic"][place]
        winner = groups[place][0]
        tied = _all(names for names, same in zip(groups, kin & ~ruled_out, strict=True) if same)
        return Verdict(
            question=family,
            winner=winner,
            tied=tuple(other for other in tied if other != winner),
            rejected=tuple(other for other in _all(groups) if other not in tied),
            reason=f"{opening}, the winner is {name}. It is {lead:.1f} AIC points a participant ahead of the next, "
            f"and {noisy_lead:.1f} once rating noise is allowed for. {fit}",
        )

    failed = [check for check, passed in checks.items() if not passed[0]]
    # A model that fits best as it stands is not called ruled out, whatever the refits say.
    ruled_out[0] = False
    remaining = [names for names, out in zip(groups, ruled_out, strict=True) if not out]
    rejected = [names for names, out in zip(groups, ruled_out, strict=True) if out]
    why = {
        "rivals": f"{name} fits best, but is not clearly ahead of its rivals",
        "noise": f"{name} fits best, but does not keep its lead under rating noise and other settings",
        "baseline": f"{name} fits best, but not clearly better than ratings that ignore the evidence",
        "gap": f"{name} fits best, but fits too poorly",
    }[failed[0]]
    reason = f"{opening}, there is no winner: {why}. {what_remains(remaining, rejected)} {fit}"
    return Verdict(question=family, tied=_all(remaining), rejected=_all(rejected), reason=reason)


def short_name(model: str) -> str:
    """A model's name without its family's."""
    return model.rpartition(":")[2]


def equivalent_models(comparison: pd.DataFrame) -> list[tuple[str, ...]]:
    """The names of each distinct model, in the comparison's order."""
    groups: list[tuple[str, ...]] = []
    for model, twins in zip(comparison["model"], comparison["tied_with"], strict=True):
        if short_name(model) not in _all(groups):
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


def _absolute_fit(row: pd.Series, name: str) -> str:
    if not row["gap_closed"] > 0:
        sentence = f"{name} predicts the ratings no better than a baseline that ignores the evidence."
    else:
        sentence = (
            f"{name} closes {row['gap_closed']:.0%} of the gap from ratings that ignore the evidence to the best "
            "possible fit."
        )
    return f"{sentence} Its largest miss is {row['largest_miss']}." if row["largest_miss"] else sentence


def _all(groups: Iterable[tuple[str, ...]]) -> tuple[str, ...]:
    return tuple(name for names in groups for name in names)
