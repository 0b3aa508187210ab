"""The behavioural test of Peters et al., on observers who rate the chosen channel minus a share of the other."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from howsure.analysis.inputs.counts import Tally
from howsure.analysis.sdt.evidence_weight import evidence_weight
from howsure.analysis.verdicts import Verdict
from howsure.analysis.verdicts.behaviour import behavioural_verdicts
from howsure.analysis.verdicts.ratings import reason_ratings_say_nothing

from . import habits
from .scenario import REPORTED, WRONG, Scenario, Target

RULES = {"balance": 1.0, "congruent": 0.0}
NAMED = Target(lowest=0.8)
COVERS = Target(lowest=0.92)
NOT_WRONG = {"wrong rule named": WRONG, "true rule rejected": WRONG}


@dataclass(frozen=True)
class Design:
    n_people: int = 20
    n_trials: int = 600
    d_primes: tuple[float, ...] = (0.7, 1.4, 2.2)  # of a typical person
    n_ratings: int = habits.N_RATINGS  # or 2


USUAL = Design()
FACES = Design(n_trials=480, d_primes=(1.35, 2.25), n_ratings=2)  # the default protocol: 75% and 87% correct


@dataclass(frozen=True)
class Observer:
    weight: float  # of the channel that was not chosen
    habit: habits.Habit = habits.exact
    weight_sd: float = 0  # between people
    bias: float = 0  # the mean decision criterion, in SDs of the evidence
    second_sd: float = 1  # of both channels when the second stimulus is shown
    later_evidence: float = 0  # how long the channels go on after the choice, as a share of the time before it
    criterion_noise: float = 0  # the SD of the log of a factor that moves all rating criteria
    key_slips: float = 0  # the share of choices that go to the wrong key
    guesses: float = 0  # the share of trials with a random choice and a random rating
    knows_level: bool = False  # rates the posterior log odds, which are d' times the balance of evidence


def simulate_person(observer: Observer, design: Design, rng: np.random.Generator) -> pd.DataFrame:
    """One person's trials. The shown stimulus raises its own channel by d' / √2, and both have an SD of 1."""
    n = design.n_trials
    order = rng.permutation(n)
    stimulus = order % 2
    level = order // 2 % len(design.d_primes)
    d_prime = rng.uniform(0.75, 1.25) * np.array(design.d_primes)[level]
    means = np.eye(2)[stimulus] * d_prime[:, None] / np.sqrt(2)
    sd = np.where(stimulus == 1, observer.second_sd, 1)[:, None]
    channels = rng.normal(means, sd)
    evidence = (channels[:, 1] - channels[:, 0]) / np.sqrt(2) - rng.normal(observer.bias, 0.2)
    choice = (evidence > 0).astype(int)
    rt = (0.4 + 1 / (1 + np.abs(evidence))) * rng.lognormal(0, 0.2, n)

    channels += rng.normal(observer.later_evidence * means, np.sqrt(observer.later_evidence) * sd)
    chosen = channels[np.arange(n), choice]
    other = channels[np.arange(n), 1 - choice]
    sureness = chosen - rng.normal(observer.weight, observer.weight_sd) * other
    if observer.knows_level:
        sureness *= d_prime
    sureness /= rng.lognormal(0, observer.criterion_noise, n)
    rating = observer.habit(sureness, rt, rng)

    response = np.where(rng.random(n) < observer.key_slips, 1 - choice, choice)
    guessed = rng.random(n) < observer.guesses
    response[guessed] = rng.integers(2, size=guessed.sum())
    rating[guessed] = rng.integers(1, habits.N_RATINGS + 1, guessed.sum())
    if design.n_ratings == 2:
        rating = 1 + (rating > 2)
    columns = {"stimulus": stimulus + 1, "response": response + 1, "confidence": rating}
    return pd.DataFrame(columns | {"difficulty": (level + 1).astype(str), "rt": rt})


def simulate_study(observer: Observer, design: Design, seed: int) -> pd.DataFrame:
    """A table of trials, with each person's in the order of their session."""
    rng = np.random.default_rng(seed)
    people = pd.concat([simulate_person(observer, design, rng) for _ in range(design.n_people)], ignore_index=True)
    return people.assign(participant=np.arange(1, design.n_people + 1).astype(str).repeat(design.n_trials))


def judge(trials: pd.DataFrame) -> tuple[Verdict, float, float]:
    """The product's verdict on a table of trials, and the ends of the weight's interval, which are NaN without one."""
    # These are `analyse`'s own steps. It would also fit every measure, which takes ten times as long.
    tally = Tally.of(trials, 2, int(trials["confidence"].max()))
    level = np.unravel_index(tally.places, tally.shape)[1]
    ratings_say_nothing = reason_ratings_say_nothing(
        trials.assign(correct=trials["stimulus"] == trials["response"]), level
    )
    estimate = evidence_weight(tally.counts())
    [verdict] = behavioural_verdicts([], estimate, ratings_say_nothing)
    return (verdict, np.nan, np.nan) if ratings_say_nothing else (verdict, estimate.ci_low, estimate.ci_high)


def study(observer: Observer, design: Design, seed: int) -> dict[str, bool]:
    """Simulate and judge one study, and say which claims it made."""
    verdict, ci_low, ci_high = judge(simulate_study(observer, design, seed))
    truth = {weight: rule for rule, weight in RULES.items()}.get(observer.weight)
    return {
        "wrong rule named": verdict.winner not in ("", truth),
        "true rule rejected": truth in verdict.rejected,
        "truth named": verdict.winner == truth,
        "interval covers": ci_low <= observer.weight <= ci_high,
        "interval misses": ci_low > observer.weight or ci_high < observer.weight,
        "a rule named": bool(verdict.winner),
        "a weight given": not np.isnan(ci_low),
    }


def scenario(observers: str, observer: Observer, targets: dict[str, Target], design: Design = USUAL) -> Scenario:
    return Scenario(observers, partial(study, observer, design), targets)


def followers_of_a_rule() -> Iterator[Scenario]:
    """Groups who follow one rule, with habits that blur it. None may be given the other rule, or lose their own."""
    blurred = {name: {"habit": habit} for name, habit in habits.BLURRING.items() if habit is not habits.noisy}
    blurred |= {
        "lognormal criterion noise": {"criterion_noise": 0.6},
        "evidence after the choice": {"later_evidence": 0.5},
        "unequal variances": {"second_sd": 1.3},
        "biased choices": {"bias": 0.5},
        "3% wrong keys": {"key_slips": 0.03},
        "5% guesses": {"guesses": 0.05},
    }
    for rule, weight in RULES.items():
        for name, traits in blurred.items():
            yield scenario(f"{rule}, {name}", Observer(weight, **traits), NOT_WRONG | {"truth named": REPORTED})


def known_weights() -> Iterator[Scenario]:
    """Weights of 0, 0.5 and 1, with and without rating noise, in groups of each size and in the face/house design."""
    designs = {
        "": USUAL,
        ", 4 people": replace(USUAL, n_people=4),
        ", 1 person": replace(USUAL, n_people=1),
        ", faces": FACES,
    }
    for suffix, design in designs.items():
        for truth, weight in (RULES | {"weight 0.5": 0.5}).items():
            targets = {"wrong rule named": WRONG}
            if truth in RULES:
                targets = NOT_WRONG | {"truth named": NAMED if design == USUAL else REPORTED}
            if design.n_people == USUAL.n_people:
                targets |= {"interval covers": COVERS}
            else:  # a few people's trials may give no interval at all
                targets |= {"interval misses": Target(highest=1 - COVERS.lowest), "a weight given": REPORTED}
            for name, habit in (("no noise", habits.exact), ("rating noise", habits.noisy)):
                yield scenario(f"{truth}, {name}{suffix}", Observer(weight, habit), targets, design)
    yield scenario("weights of 0.5, SD 0.25", Observer(0.5, weight_sd=0.25), {"wrong rule named": WRONG})


def without_a_rule() -> Iterator[Scenario]:
    """Observers who follow neither rule, and designs that cannot show one."""
    no_rule = {"a rule named": WRONG}
    for name, habit in habits.RULELESS.items():
        yield scenario(name, Observer(1, habit), no_rule)
    for name, habit in (("no noise", habits.exact), ("rating noise", habits.noisy)):
        bayesian = Observer(1, habit, knows_level=True)
        yield scenario(f"posterior given the level, {name}", bayesian, no_rule)
        yield scenario(f"posterior given the level, {name}, faces", bayesian, no_rule, FACES)
    for name, d_primes in (("one level", (1.5,)), ("levels with one d'", (1.5, 1.5, 1.5))):
        design = replace(USUAL, d_primes=d_primes)
        yield scenario(f"balance, rating noise, {name}", Observer(1, habits.noisy), {"a weight given": WRONG}, design)


SCENARIOS = [*known_weights(), *followers_of_a_rule(), *without_a_rule()]
