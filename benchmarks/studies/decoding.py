"""The neural verdict, on patients whose power and ratings go together for other reasons than a rule."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from howsure.analysis.neural import DecodeSettings, Features
from howsure.analysis.neural.decoding import Design
from howsure.analysis.neural.effects import confidence_effects
from howsure.analysis.verdicts.neural_rule import neural_rule, outcome

from . import habits
from .patients import USUAL_GAIN, Cohort, Shift, patient
from .scenario import REPORTED, WRONG, Scenario, Target

FOUND = Target(lowest=0.9)
WEIGHTS = {"balance": 1.0, "congruent": 0.0}
STRONG_GAIN = 2.5 * USUAL_GAIN
LIVE_LOOKS = range(60, 401, 20)  # numbers of trials


def judge(patients: list[Features], interim: bool = False) -> str:
    """The verdict of `howsure decode`, without the decoders' time courses, on which it does not depend."""
    effects = []
    for features in patients:
        design = Design.of(features.trials, DecodeSettings(permutations=0))
        if {"decision", "confidence"} <= set(design.targets):
            effects.append(confidence_effects(features, design).assign(participant=features.participant))
    return outcome(neural_rule(pd.concat(effects) if effects else None, interim))


def simulate(cohort: Cohort, seed: int) -> list[Features]:
    rng = np.random.default_rng(seed)
    return [patient(cohort, f"p{number + 1}", rng) for number in range(cohort.n_patients)]


def study(cohort: Cohort, truth: str, seed: int) -> dict[str, bool]:
    """`truth` is "balance", "congruent", "between", or "" if the recording shows no rule."""
    found = judge(simulate(cohort, seed))
    return {"a wrong claim": found not in (truth, "undecided"), "the truth is named": found == truth}


def live_study(cohort: Cohort, truth: str, seed: int) -> dict[str, bool]:
    """One patient is judged again and again as the trials come in. A wrong claim at any time counts."""
    [features] = simulate(cohort, seed)
    found = set()
    for n in LIVE_LOOKS:
        so_far = replace(features, trials=features.trials[:n], values=features.values[:, :n])
        found.add(judge([so_far], interim=True))
    return {"a wrong claim": bool(found - {truth, "undecided"}), "the truth is named": truth in found}


def scenario(observers: str, cohort: Cohort, truth: str = "", named: Target | None = None) -> Scenario:
    targets = {"a wrong claim": WRONG}
    if truth:
        targets["the truth is named"] = named or REPORTED
    return Scenario(observers, partial(study, cohort, truth), targets)


def shifted(shift: Shift) -> str:
    courses = {"sustained": "power", "late": "late power", "response": "the response"}
    direction = "higher" if shift.size > 0 else "lower"
    when = "the surer the patient feels" if shift.graded else "when sure"
    return f"{courses[shift.course]} on {shift.channels} channels {abs(shift.size):g} SD {direction} {when}"


def with_a_rule(rule: str) -> Iterator[Scenario]:
    usual = Cohort(WEIGHTS[rule])
    name = f"The {rule} rule"
    yield scenario(name, usual, rule, FOUND)
    yield scenario(f"{name}, strong signal", replace(usual, gain=STRONG_GAIN), rule, FOUND)
    yield scenario(f"{name}, one patient", replace(usual, n_patients=1), rule)
    yield scenario(f"{name}, one patient, strong signal", replace(usual, n_patients=1, gain=STRONG_GAIN), rule)
    yield scenario(f"{name}, three patients", replace(usual, n_patients=3), rule)
    for habit in ("rating noise", "lapses", "leak from the last trial"):
        yield scenario(f"{name}, {habit}", replace(usual, habit=habits.BLURRING[habit]), rule)
    yield scenario(f"{name}, ratings and power drift together", replace(usual, drift=0.2), rule)
    yield scenario(f"{name}, attention varies", replace(usual, attention=0.3), rule)
    yield scenario(f"{name}, opponent coding", replace(usual, opposition=1), rule)

    for sign in (1, -1):
        for shift in (Shift(0.2 * sign), Shift(0.1 * sign, "visual"), Shift(0.1 * sign, "visual", "response")):
            yield scenario(f"{name}, {shifted(shift)}", replace(usual, shift=shift), rule)

    # The rest move the means toward the other rule.
    sign = 1 if rule == "balance" else -1
    mimic = Shift(0.15 * sign, "visual", "response")
    others = (Shift(0.2 * sign, "all", "response"), Shift(-0.2 * sign, "visual", "late"), replace(mimic, graded=True))
    for shift in others:
        yield scenario(f"{name}, {shifted(shift)}", replace(usual, shift=shift), rule)
    hardest = {
        "one patient": replace(usual, shift=mimic, n_patients=1),
        "three patients": replace(usual, shift=mimic, n_patients=3),
        "rating noise": replace(usual, shift=mimic, habit=habits.noisy),
        "strong signal": replace(usual, shift=replace(mimic, size=0.3 * sign), gain=STRONG_GAIN),
    }
    for label, cohort in hardest.items():
        yield scenario(f"{name}, {label}, {shifted(cohort.shift)}", cohort, rule)

    watched = replace(usual, n_patients=1, gain=STRONG_GAIN)
    targets = {"a wrong claim": WRONG, "the truth is named": REPORTED}
    yield Scenario(f"{name}, one patient, strong signal, watched live", partial(live_study, watched, rule), targets)


def without_a_rule() -> Iterator[Scenario]:
    silent = Cohort(WEIGHTS["balance"], gain=0)
    yield scenario("No signal", silent)
    for sign in (1, -1):
        for shift in (Shift(0.2 * sign), Shift(0.2 * sign, "visual", "response")):
            yield scenario(f"No signal, {shifted(shift)}", replace(silent, shift=shift))
    drop = Shift(-0.1)
    yield scenario(f"No signal, one patient, {shifted(drop)}", replace(silent, shift=drop, n_patients=1))
    for name, habit in habits.RULELESS.items():
        yield scenario(f"No rule, {name}", Cohort(WEIGHTS["balance"], habit=habit))
    rise = Shift(0.2, "visual", "response")
    yield scenario(f"No rule, random ratings, {shifted(rise)}", Cohort(1, habit=habits.at_random, shift=rise))


SCENARIOS = [
    *with_a_rule("balance"),
    *with_a_rule("congruent"),
    scenario("Halfway between the rules", Cohort(0.5), "between"),
    scenario("Halfway between the rules, strong signal", Cohort(0.5, gain=STRONG_GAIN), "between"),
    *without_a_rule(),
]
