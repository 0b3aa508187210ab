"""Rules that leave out participants and trials."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal

import pandas as pd
from pydantic import BeforeValidator, Field

from ...core.advice import option
from ...core.errors import InputError
from ...trials import INSTRUCTIONS
from ...trials.settings import SettingsSection, read_toml, validate

_OFF = BeforeValidator(lambda value: None if value is False else value)  # TOML has no None, so a file says false
Limit = Annotated[Annotated[float, Field(ge=0, strict=True)] | None, _OFF]
Share = Annotated[Annotated[float, Field(ge=0, le=1, strict=True)] | None, _OFF]


class ParticipantRules(SettingsSection):
    """Who is left out altogether. `howsure template exclusions` explains each rule."""

    ids: list[Annotated[str, Field(coerce_numbers_to_str=True)]]
    min_trials: Limit
    min_accuracy: Share
    max_accuracy: Share
    min_mean_confidence: Limit
    max_mean_confidence: Limit
    max_same_rating: Share
    max_same_response: Share
    faster_under_speed: bool


class TrialRules(SettingsSection):
    """Which trials of the others are left out, by RT. The rules apply in this order, and times are in seconds."""

    min_rt: Limit
    max_rt: Limit
    rt_sd: Limit
    rt_iqr: Limit


class Rules(SettingsSection):
    """A file of exclusion rules."""

    version: Literal[1] = 1
    participants: ParticipantRules
    trials: TrialRules


# The paper names its reasons but not its cut-offs. These reproduce its sample and its t values.
RULE_SETS = {
    "shekhar2025": {
        "participants": {"faster_under_speed": True, "max_mean_confidence": 3.85},
        "trials": {"rt_iqr": 1.5},
    }
}
_MEASURES_IN_WORDS = {
    "trials": "the number of trials",
    "accuracy": "accuracy",
    "mean_confidence": "mean confidence",
    "same_rating": "the commonest rating's share",
    "same_response": "the commonest response's share",
}


def load_rules(name: str | Path) -> Rules:
    """Return the rules of one of the `RULE_SETS`, or those in a file."""
    if name not in RULE_SETS and not Path(name).is_file():
        raise InputError(
            f"There are no exclusions {str(name)!r}. Choose from: {', '.join(RULE_SETS)}, or give a file of rules; "
            "`howsure template exclusions` writes one."
        )
    given = RULE_SETS.get(str(name)) or read_toml(Path(name))
    return validate(Rules, "exclusions", given, name)


def exclude(trials: pd.DataFrame, rules: Rules) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Apply the rules for participants, and then those for trials.

    Returns:
        The trials that are kept; and `exclusions.csv`, with a row for each participant who is left out, and for each
        participant and rule that took some of their trials.
    """
    limits_on_rt = rules.trials.model_dump(exclude_none=True)
    if limits_on_rt or rules.participants.faster_under_speed:
        _require_column(trials, "rt")
    if rules.participants.faster_under_speed:
        _require_column(trials, "instruction")

    reasons: dict[str, list[str]] = {}
    for participant, reason in _judge_people(trials, rules.participants):
        reasons.setdefault(participant, []).append(reason)
    n_trials = trials.groupby("participant").size()
    rows = []
    for participant in sorted(reasons):
        rows.append((participant, "participant", "; ".join(reasons[participant]), n_trials[participant]))

    kept = trials[~trials["participant"].isin(reasons)]
    for rule, limit in limits_on_rt.items():
        reason, dropped = _judge_trials(kept, rule, limit)
        for participant, n_dropped in kept[dropped].groupby("participant").size().items():
            rows.append((participant, "trials", reason, n_dropped))
        kept = kept[~dropped]
    return kept, pd.DataFrame(rows, columns=["participant", "excluded", "reason", "n_trials"])


def _require_column(trials: pd.DataFrame, role: str) -> None:
    if role not in trials or trials[role].isna().all():
        remedy = option("columns", {role: "NAME"})
        raise InputError(f"These exclusions need a column for {role}. Name it with {remedy}.")


def _judge_people(trials: pd.DataFrame, rules: ParticipantRules) -> Iterator[tuple[str, str]]:
    """Each participant who breaks a rule, with the reason. One who breaks several comes once for each."""
    present = set(trials["participant"].unique())
    for participant in rules.ids:
        if participant not in present:
            raise InputError(
                f"The exclusions name {participant!r}, who is not in these data. "
                "Write the ID as the data do, in quotes."
            )
        yield participant, "named in the rules"

    if rules.faster_under_speed:
        mean_rts = trials.groupby(["participant", "instruction"])["rt"].mean().unstack().reindex(columns=INSTRUCTIONS)
        slower = mean_rts[mean_rts["speed"] > mean_rts["accuracy"]]
        for participant, speed, accuracy in slower.itertuples():
            yield participant, f"slower under speed than accuracy instructions (mean RT {speed:.3f} and {accuracy:.3f})"

    if rules.max_same_response is not None and "response" not in trials:
        raise InputError("The rule max_same_response needs the responses, which these trials lack. Leave it out.")
    # Each of the other rules is named min_MEASURE or max_MEASURE.
    for rule, limit in rules.model_dump(exclude={"ids", "faster_under_speed"}, exclude_none=True).items():
        end, _, measure = rule.partition("_")
        values = _measure_people(trials, measure)
        beyond = values < limit if end == "min" else values > limit
        side = "below" if end == "min" else "above"
        for participant, value in values[beyond].items():
            yield str(participant), f"{_MEASURES_IN_WORDS[measure]} {round(value, 3):g} is {side} {limit:g}"


def _measure_people(trials: pd.DataFrame, measure: str) -> pd.Series:
    """One of `_MEASURES_IN_WORDS`, by participant."""
    people = trials.groupby("participant")
    if measure == "trials":
        return people.size()
    if measure == "accuracy":
        return people["correct"].mean()
    if measure == "mean_confidence":  # in the units in which the ratings were given, and not in bins
        return people["given_confidence" if "given_confidence" in trials else "confidence"].mean()
    column = "confidence" if measure == "same_rating" else "response"
    n_commonest = people[column].value_counts().groupby("participant").max()
    return n_commonest / people.size()


def _judge_trials(trials: pd.DataFrame, rule: str, limit: float) -> tuple[str, pd.Series]:
    """One of the `TrialRules` in words, and for each trial whether it breaks that rule."""
    rt = trials["rt"]
    if rule == "min_rt":
        return f"RT below {limit:g} s", rt < limit
    if rule == "max_rt":
        return f"RT above {limit:g} s", rt > limit

    roles = [role for role in ("participant", "difficulty", "instruction") if role in trials]
    in_condition = trials.groupby(roles)["rt"]
    if rule == "rt_sd":
        distance = (rt - in_condition.transform("mean")).abs()
        return f"RT over {limit:g} SDs from the mean", distance > limit * in_condition.transform("std")

    # Tukey's fences lie `limit` interquartile ranges beyond each quartile.
    lower_quartile = in_condition.transform("quantile", 0.25)
    upper_quartile = in_condition.transform("quantile", 0.75)
    margin = limit * (upper_quartile - lower_quartile)
    outside = (rt < lower_quartile - margin) | (rt > upper_quartile + margin)
    return f"RT over {limit:g} interquartile ranges beyond the quartiles", outside
