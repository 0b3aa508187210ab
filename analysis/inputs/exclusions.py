"""Rules that leave out participants and trials."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal

import pandas as pd
from pydantic import BeforeValidator, Field

from ...core.errors import InputError
from ...trials import INSTRUCTIONS
from ...trials.settings import Section, read_toml, validate

_OFF = BeforeValidator(lambda value: None if value is False else value)
Limit = Annotated[Annotated[float, Field(ge=0, strict=True)] | None, _OFF]
Share = Annotated[Annotated[float, Field(ge=0, le=1, strict=True)] | None, _OFF]


class People(Section):
    ids: list[Annotated[str, Field(coerce_numbers_to_str=True)]]
    min_trials: Limit
    min_accuracy: Share
    max_accuracy: Share
    min_mean_confidence: Limit
    max_mean_confidence: Limit
    max_same_rating: Share
    max_same_response: Share
    faster_under_speed: bool


class Trials(Section):
    min_rt: Limit
    max_rt: Limit
    rt_sd: Limit
    rt_iqr: Limit


class Rules(Section):
    version: Literal[1] = 1
    participants: People
    trials: Trials


# The paper names its reasons but not its cut-offs. These reproduce its sample and its t values.
RULE_SETS = {
    "shekhar2025": {
        "participants": {"faster_under_speed": True, "max_mean_confidence": 3.85},
        "trials": {"rt_iqr": 1.5},
    }
}
_WORDS = {
    "trials": "the number of trials",
    "mean_confidence": "mean confidence",
    "same_rating": "the commonest rating's share",
    "same_response": "the commonest response's share",
}


def load_rules(name: str | Path) -> Rules:
    """A set by its name, or a file."""
    if name not in RULE_SETS and not Path(name).is_file():
        raise InputError(
            f"There are no exclusions {str(name)!r}. Choose from: {', '.join(RULE_SETS)}, or give a file of rules; "
            "`howsure template exclusions` writes one."
        )
    return validate(Rules, "exclusions", RULE_SETS.get(str(name)) or read_toml(Path(name)), name)


def exclude(trials: pd.DataFrame, rules: Rules) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The trials that are kept, and a row for each participant who is left out and each rule that took some trials."""
    speed, limits = rules.participants.faster_under_speed, rules.trials.model_dump(exclude_none=True)
    for role in ["rt"] * bool(speed or limits) + ["instruction"] * speed:
        if role not in trials or trials[role].isna().all():
            raise InputError(f"These exclusions need a column for {role}. Name it with --column {role}=NAME.")
    sizes, reasons = trials.groupby("participant").size(), {}
    for participant, reason in _judge_people(trials, rules.participants):
        reasons.setdefault(participant, []).append(reason)
    rows = [(name, "participant", "; ".join(found), sizes[name]) for name, found in sorted(reasons.items())]
    kept = trials[~trials["participant"].isin(reasons)]
    for rule, limit in limits.items():
        reason, dropped = _judge_trials(kept, rule, limit)
        rows += [(name, "trials", reason, n) for name, n in kept[dropped].groupby("participant").size().items()]
        kept = kept[~dropped]
    return kept, pd.DataFrame(rows, columns=["participant", "excluded", "reason", "n_trials"])


def _judge_people(trials: pd.DataFrame, rules: People) -> Iterator[tuple[str, str]]:
    people = trials.groupby("participant")
    sizes = people.size()
    for name in rules.ids:
        if name not in sizes:
            raise InputError(
                f"The exclusions name {name!r}, who is not in these data. Write the ID as the data do, in quotes."
            )
        yield name, "named in the rules"
    if rules.faster_under_speed:
        rt = trials.groupby(["participant", "instruction"])["rt"].mean().unstack().reindex(columns=INSTRUCTIONS)
        for name, speed, accuracy in rt[rt["speed"] > rt["accuracy"]].itertuples():
            yield name, f"slower under speed than accuracy instructions (mean RT {speed:.3f} and {accuracy:.3f})"
    if rules.max_same_response is not None and "response" not in trials:
        raise InputError("The rule max_same_response needs the responses, which these trials lack. Leave it out.")
    measures = {
        "trials": lambda: sizes,
        "accuracy": people["correct"].mean,
        "mean_confidence": people["given_confidence" if "given_confidence" in trials else "confidence"].mean,
        "same_rating": lambda: people["confidence"].value_counts().groupby("participant").max() / sizes,
        "same_response": lambda: people["response"].value_counts().groupby("participant").max() / sizes,
    }
    for rule, limit in rules.model_dump(exclude={"ids", "faster_under_speed"}, exclude_none=True).items():
        end, _, measure = rule.partition("_")
        values = measures[measure]()
        for name, value in values[values < limit if end == "min" else values > limit].items():
            side = "below" if end == "min" else "above"
            yield str(name), f"{_WORDS.get(measure, measure)} {round(value, 3):g} is {side} {limit:g}"


def _judge_trials(trials: pd.DataFrame, rule: str, limit: float) -> tuple[str, pd.Series]:
    rt = trials["rt"]
    if rule in ("min_rt", "max_rt"):
        return (f"RT below {limit:g} s", rt < limit) if rule == "min_rt" else (f"RT above {limit:g} s", rt > limit)
    cells = trials.groupby([role for role in ("participant", "difficulty", "instruction") if role in trials])["rt"]
    if rule == "rt_sd":
        return f"RT over {limit:g} SDs from the mean", (rt - cells.transform("mean")).abs() > limit * cells.transform(
            "std"
        )
    lower, upper = cells.transform("quantile", 0.25), cells.transform("quantile", 0.75)
    fence = limit * (upper - lower)
    return f"RT over {limit:g} interquartile ranges beyond the quartiles", (rt < lower - fence) | (rt > upper + fence)
