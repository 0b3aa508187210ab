"""The verdicts on RTNet's strategies, for groups of 20 who do the default digit task.

A wrong claim counts if it is in any row: the overall answer, or either estimator's.
"""

from functools import partial

import numpy as np
import pandas as pd

from howsure.analysis import Settings

from . import habits
from .digit_observers import N_DIGITS, Observer, person
from .judging import analysed, claims, say_nothing
from .scenario import REPORTED, WRONG, Scenario, Target

N_STUDIES = 40
STRATEGIES = ("Top2Diff", "PE", "Entropy", "Softmax")
NOT_WRONG = {"wrong winner": WRONG, "truth ruled out": WRONG, "truth named": REPORTED}


def group(observer: Observer, habit: habits.Habit, seed: int, n_people: int = 20) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    people = []
    for number in range(n_people):
        trials = person(observer, rng)
        ratings = habit(trials["sureness"].to_numpy(), trials["rt"].to_numpy(), rng)
        people.append(trials.assign(participant=str(number), confidence=ratings))
    return pd.concat(people, ignore_index=True)


def study(observers: tuple[Observer, ...], habit: habits.Habit, seed: int, n_people: int = 20) -> dict[str, bool]:
    """The observers take turns, from study to study."""
    observer = observers[seed % len(observers)]
    trials = group(observer, habit, seed, n_people)
    verdicts = analysed(trials, N_DIGITS, Settings(("strategies",) if say_nothing(trials) else None)).verdicts
    return claims(verdicts, set() if habit in habits.RULELESS.values() else {observer.strategy})


def scenario(name: str, observers: list[Observer], habit: habits.Habit, targets: dict[str, Target]) -> Scenario:
    return Scenario(name, partial(study, tuple(observers), habit), targets, N_STUDIES)


def each_strategy(**traits: object) -> list[Observer]:
    return [Observer(strategy, **traits) for strategy in STRATEGIES]


OTHER_NETWORKS = each_strategy(summed="logits") + each_strategy(thresholds=(2.3, 4.6))
NAMED = NOT_WRONG | {"truth named": Target(lowest=0.8)}
SCENARIOS = [
    *(scenario(name, [Observer(name)], habits.exact, NAMED) for name in STRATEGIES[:3]),
    *(scenario(name, each_strategy(), habit, NOT_WRONG) for name, habit in habits.BLURRING.items()),
    *(scenario(name, each_strategy(), habit, {"wrong winner": WRONG}) for name, habit in habits.RULELESS.items()),
    scenario("criteria set for each instruction", each_strategy(adapts=True), habits.exact, NOT_WRONG),
    scenario("summed logits, or thresholds of 2.3 and 4.6", OTHER_NETWORKS, habits.exact, NOT_WRONG),
]
