"""The verdicts on the signal detection models, for groups of 20 with three levels of difficulty and 600 trials."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from howsure.analysis import Settings

from . import habits
from .judging import analysed, claims, say_nothing
from .scenario import REPORTED, WRONG, Scenario, Target

N_TRIALS = 600
D_PRIMES = np.array([0.7, 1.4, 2.2])
NOT_WRONG = {"wrong winner": WRONG, "truth ruled out": WRONG}
# From the channels [trial, option], sorted with the chosen one last, and each trial's d', the variable that is rated.
Rule = Callable[[np.ndarray, np.ndarray], np.ndarray]


def lead(channels: np.ndarray, d_prime: np.ndarray) -> np.ndarray:
    return channels[:, -1] - channels[:, -2]


def chosen(channels: np.ndarray, d_prime: np.ndarray) -> np.ndarray:
    return channels[:, -1]


def lead_and_visibility(channels: np.ndarray, d_prime: np.ndarray) -> np.ndarray:
    return lead(channels, d_prime) + 1.5 * d_prime


def person(n_choices: int, rule: Rule, habit: habits.Habit, rng: np.random.Generator) -> pd.DataFrame:
    """Each option has a standard normal channel, the shown one is raised, and the highest is chosen."""
    order = rng.permutation(N_TRIALS)
    stimulus = order % n_choices
    level = order // n_choices % len(D_PRIMES)
    d_prime = rng.uniform(0.75, 1.25) * D_PRIMES[level]
    raised_by = d_prime / np.sqrt(2) if n_choices == 2 else d_prime
    channels = rng.normal(np.eye(n_choices)[stimulus] * raised_by[:, None])
    ordered = np.sort(channels, axis=1)
    rt = (0.4 + 1 / (1 + lead(ordered, d_prime))) * rng.lognormal(0, 0.2, N_TRIALS)
    columns = {"difficulty": level.astype(str), "stimulus": stimulus + 1, "response": channels.argmax(axis=1) + 1}
    return pd.DataFrame(columns).assign(rt=rt, confidence=habit(rule(ordered, d_prime), rt, rng))


def study(
    n_choices: int, rule: Rule, habit: habits.Habit, truths: set[str], seed: int, n_people: int = 20
) -> dict[str, bool]:
    rng = np.random.default_rng(seed)
    people = [person(n_choices, rule, habit, rng).assign(participant=str(n)) for n in range(n_people)]
    trials = pd.concat(people, ignore_index=True)
    models = ("SDT", "RCE") if n_choices == 2 else ("nchoice:PE", "nchoice:Top2Diff")
    verdicts = analysed(trials, n_choices, Settings(models if say_nothing(trials) else None, folds=0)).verdicts
    return claims(verdicts[verdicts["question"].isin(["sdt", "nchoice"])], truths)


def scenarios() -> list[Scenario]:
    found = []

    def add(
        name: str, n_choices: int, rule: Rule, habit: habits.Habit, truths: set[str], named: Target = REPORTED
    ) -> None:
        targets = NOT_WRONG | {"truth named": named} if truths else {"wrong winner": WRONG}
        found.append(Scenario(f"{n_choices} choices, {name}", partial(study, n_choices, rule, habit, truths), targets))

    # Noise and drift both add a normal term to the rated evidence, which is what GN says.
    for name, habit in habits.BLURRING.items():
        add(name, 2, lead, habit, {"GN"} if habit in (habits.noisy, habits.drifting) else {"SDT"})
    add("evidence and visibility, noisy", 2, lead_and_visibility, habits.noisy, {"WEV"}, named=Target(lowest=0.8))
    for name, habit in habits.BLURRING.items():
        add(name, 4, lead, habit, {"Top2Diff"})
    add("the chosen channel, noisy", 4, chosen, habits.noisy, {"PE"}, named=Target(lowest=0.8))
    for n_choices in (2, 4):
        for name, habit in habits.RULELESS.items():
            add(name, n_choices, lead, habit, set())
    return found


SCENARIOS = scenarios()
