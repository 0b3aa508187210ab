"""Studies of the M-ratio: of one group, and of the difference between two groups or two conditions."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from howsure.analysis import Result, Settings, analyse
from howsure.trials.dataset import Dataset
from howsure.trials.tables import OTHER, Scale

from . import habits
from .scenario import REPORTED, WRONG, Scenario, Target

DIFFERS = "the M-ratios differ"
NAMED = "someone's ratings are wrongly called reversed"


@dataclass(frozen=True)
class People:
    """Signal detection observers, who choose by one normal sample and rate its distance from their criterion.

    Attributes:
        d_primes: The typical person's at each level of difficulty. People differ from it by about 15%.
        habit: How they turn that distance into a rating.
        n_trials: Of each person, over all levels.
        n_people: In the group.
        n_reversed: How many of them use the scale the wrong way round.
        staircase: Whether each trial has a d' of its own, anywhere between the first and the last level's.
        rates_level: Whether they rate only how easy a trial looks, which says nothing within a level.
    """

    d_primes: tuple[float, ...]
    habit: habits.Habit = habits.exact
    n_trials: int = 100
    n_people: int = 20
    n_reversed: int = 0
    staircase: bool = False
    rates_level: bool = False

    def trials(self, rng: np.random.Generator, traits: np.ndarray | None = None, prefix: str = "") -> pd.DataFrame:
        """Everyone's trials. `traits` is [person, 2] of standard normals, which set their ability and their bias."""
        if traits is None:
            traits = rng.normal(size=(self.n_people, 2))
        tables = [self._session(own, n < self.n_reversed, rng) for n, own in enumerate(traits)]
        table = pd.DataFrame({name: np.concatenate([own[name] for own in tables]) for name in tables[0]})
        names = np.repeat([f"{prefix}{n + 1}" for n in range(len(tables))], self.n_trials)
        return table.assign(participant=names, correct=table["stimulus"] == table["response"], simulated=True)

    def _session(self, traits: np.ndarray, is_reversed: bool, rng: np.random.Generator) -> dict[str, np.ndarray]:
        order = rng.permutation(self.n_trials)
        stimulus = order % 2
        strength = np.array(self.d_primes)[order // 2 % len(self.d_primes)]
        if self.staircase:
            strength = rng.uniform(self.d_primes[0], self.d_primes[-1], self.n_trials).round(2)
        d_prime = strength * np.exp(0.15 * traits[0])
        evidence = rng.normal(d_prime * (stimulus - 0.5)) - 0.2 * traits[1]
        sureness = rng.normal(d_prime) if self.rates_level else np.abs(evidence)
        ratings = self.habit(sureness, rng.lognormal(size=self.n_trials), rng)
        return {
            "stimulus": stimulus + 1,
            "response": 1 + (evidence > 0),
            "confidence": habits.N_RATINGS + 1 - ratings if is_reversed else ratings,
            "difficulty": strength.astype(str),
        }


def fit(trials: pd.DataFrame, by: tuple[str, ...] = ()) -> Result:
    dataset = Dataset(trials, [], [], task=OTHER, scales={"": Scale(("1", "2"), habits.N_RATINGS)})
    return analyse(dataset, Settings(("none",), by=by))


def two_levels(first: People, second: People, n_both: int, seed: int) -> dict[str, bool]:
    """Compare two sets of people, of whom the first `n_both` are the same people."""
    rng = np.random.default_rng(seed)
    traits = rng.normal(size=(2, first.n_people, 2))
    traits[1, :n_both] = traits[0, :n_both]
    one = first.trials(rng, traits[0]).assign(condition="a")
    other = second.trials(rng, traits[1]).assign(condition="b")
    newcomers = other["participant"].astype(int) > n_both
    other.loc[newcomers, "participant"] += "b"
    result = fit(pd.concat([one, other], ignore_index=True), by=("condition",))
    tests = result.contrasts[result.contrasts["contrast"].str.startswith("m_ratio")]
    named = result.participants["left_out_because"].str.contains("against")
    return {DIFFERS: bool((tests["p"] < 0.05).any()), NAMED: bool(named.any())}


def one_group(people: People, true_ratio: float, seed: int) -> dict[str, bool]:
    """What is said of a group whose M-ratio is known."""
    result = fit(people.trials(np.random.default_rng(seed)))
    rows = result.group.set_index("measure").reindex(["m_ratio", "hierarchical_m_ratio"])
    misses = (rows["ci_low"] > true_ratio) | (rows["ci_high"] < true_ratio)
    named = result.participants["left_out_because"].str.contains("against").to_numpy()
    return {
        f"the interval leaves out {true_ratio}": bool(misses["m_ratio"]),
        f"the hierarchical interval leaves out {true_ratio}": bool(misses["hierarchical_m_ratio"]),
        f"the M-ratio is within 0.05 of {true_ratio}": bool(abs(rows.loc["m_ratio", "estimate"] - true_ratio) <= 0.05),
        NAMED: bool(named[people.n_reversed :].any()),
        "all who reversed the scale are named": bool(named[: people.n_reversed].all()),
    }


def _no_difference(observers: str, first: People, second: People, n_both: int = 0) -> Scenario:
    return Scenario(observers, partial(two_levels, first, second, n_both), {DIFFERS: WRONG, NAMED: WRONG})


def _difference(observers: str, first: People, second: People, n_both: int = 0) -> Scenario:
    return Scenario(observers, partial(two_levels, first, second, n_both), {DIFFERS: REPORTED})


def _known(observers: str, people: People, true_ratio: int, more: dict[str, Target]) -> Scenario:
    targets = {f"the {kind} leaves out {true_ratio}": WRONG for kind in ("interval", "hierarchical interval")}
    return Scenario(observers, partial(one_group, people, true_ratio), targets | more)


WEAK = People((0.6,))
STRONG = People((1.5,))
MIXED = People((0.5, 1.5, 3), n_trials=600)
TWO_LEVELS = People((1.35, 2.25), n_trials=480)  # as in the face/house task
_CLOSE = {"the M-ratio is within 0.05 of 1": REPORTED}

UNEQUAL_D = Scenario(
    "Two groups of 20 ideal observers, d' 0.6 and 1.5, 100 trials",
    partial(two_levels, WEAK, STRONG, 0),
    {DIFFERS: Target(highest=0.07), NAMED: WRONG},
    n_studies=300,
)
POWER = _difference(
    "Two groups with d' 1.5 and 100 trials, one with half its ratings shuffled",
    STRONG,
    replace(STRONG, habit=habits.half_shuffled),
)
RANDOM = _known("20 people with random ratings", People((1.5,), habits.at_random, 200), 0, {NAMED: WRONG})

SCENARIOS = [
    UNEQUAL_D,
    *(
        _no_difference(f"The same, with {name}", replace(WEAK, habit=habit), replace(STRONG, habit=habit))
        for name, habit in habits.BLURRING.items()
        if name != "half shuffled"
    ),
    _no_difference("The same 20 ideal observers at d' 0.6 and 1.5", WEAK, STRONG, n_both=20),
    _no_difference("The same, with only 12 of them in both conditions", WEAK, STRONG, n_both=12),
    POWER,
    _difference(
        "Two groups with d' 0.6 and 1.5 and 100 trials, the second with half its ratings shuffled",
        WEAK,
        replace(STRONG, habit=habits.half_shuffled),
    ),
    _difference(
        "20 people at two levels with 480 trials, once with rating noise and once without",
        TWO_LEVELS,
        replace(TWO_LEVELS, habit=habits.noisy),
        n_both=20,
    ),
    _known("20 ideal observers at d' 0.5, 1.5 and 3, 600 trials", MIXED, 1, _CLOSE),
    _known("The same, on a staircase from d' 0.5 to 3", replace(MIXED, staircase=True), 1, _CLOSE),
    RANDOM,
    _known(
        "20 people whose ratings follow only the level of difficulty",
        replace(MIXED, n_trials=300, rates_level=True),
        0,
        {NAMED: WRONG},
    ),
    _known(
        "20 ideal observers with 200 trials, three with the scale reversed",
        replace(STRONG, n_trials=200, n_reversed=3),
        1,
        {"all who reversed the scale are named": REPORTED, NAMED: WRONG},
    ),
]
