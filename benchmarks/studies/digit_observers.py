"""People who do the digit task as RTNet does. Their strategies are written out here, apart from the fitted ones."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
from scipy.special import entr, log_softmax, logsumexp
from scipy.stats import multivariate_normal

from howsure.experiment.schedule import plan_digits
from howsure.model import Bank, Ensemble, Grid, cached_bank
from howsure.trials import load_protocol

# Each person has one of three noise levels for each difficulty. None of them is on the grid that a fit uses.
NOISE = {"easy": (2.0, 2.3, 2.6), "difficult": (3.1, 3.5, 3.9)}
THRESHOLDS = (2.3, 3, 4.6, 6)
RUNS = 64  # of each image, at each noise level
SEED = 2**33  # no fit has seen these runs
N_DIGITS = 8


@dataclass(frozen=True)
class Observer:
    strategy: str
    summed: str = "softmax"
    thresholds: tuple[float, float] = (3, 6)  # under the speed instruction and under the accuracy one
    adapts: bool = False  # moves the criteria with the instruction, some or all of the way to equal ratings


@cache
def session() -> pd.DataFrame:
    planned = [vars(trial) for trial in plan_digits(load_protocol("digits"), seed=0) if trial.phase == "main"]
    return pd.DataFrame(planned)[["difficulty", "instruction", "image", "stimulus"]]


@cache
def runs(summed: str) -> Bank:
    images = np.unique(session()["image"])
    noise = NOISE["easy"] + NOISE["difficult"]
    return cached_bank(Ensemble.load(), images, Grid(noise, THRESHOLDS, RUNS * len(images), SEED, summed))


def decide(observer: Observer, trials: pd.DataFrame, places: np.ndarray, run: np.ndarray) -> tuple[np.ndarray, ...]:
    """Look up each trial's choice, steps and evidence [trial, digit], given the places of its noise level and run."""
    bank = runs(observer.summed)
    speed, accuracy = (THRESHOLDS.index(threshold) for threshold in observer.thresholds)
    threshold = np.where(trials["instruction"] == "speed", speed, accuracy)
    at = (places, threshold, run, np.searchsorted(bank.images, trials["image"]))
    return bank.choice[at].astype(int), bank.steps[at], bank.evidence[at].astype(float)


@cache
def normals(observer: Observer) -> list:
    """What the observer has learned: a normal of the evidence for each digit, over all conditions."""
    trials = pd.concat([session()] * RUNS)
    places = np.where(trials["difficulty"] == "easy", 1, 4)
    _, _, evidence = decide(observer, trials, places, np.arange(RUNS).repeat(len(session())))
    by_digit = [evidence[trials["stimulus"] == digit] for digit in range(1, N_DIGITS + 1)]
    return [multivariate_normal(rows.mean(axis=0), np.cov(rows.T), allow_singular=True) for rows in by_digit]


def sureness(observer: Observer, evidence: np.ndarray, choice: np.ndarray) -> np.ndarray:
    """The variable that the observer rates, for each trial."""
    is_chosen = np.arange(1, N_DIGITS + 1) == choice[:, None]
    chosen = evidence[is_chosen]
    others = np.where(is_chosen, -np.inf, evidence)
    if observer.strategy == "PE":
        return chosen
    if observer.strategy == "Top2Diff":
        return chosen - others.max(axis=1)
    if observer.strategy == "Softmax":
        return chosen - logsumexp(others, axis=1)
    log_posterior = log_softmax(np.column_stack([normal.logpdf(evidence) for normal in normals(observer)]), axis=1)
    entropy = entr(np.exp(log_posterior)).sum(axis=1)
    return -np.log(entropy.clip(1e-300))


def person(observer: Observer, rng: np.random.Generator) -> pd.DataFrame:
    """One session, with the `sureness` of each trial and no ratings yet."""
    trials = session()
    n_trials = len(trials)
    places = rng.integers(3) + 3 * (trials["difficulty"] == "difficult").to_numpy()
    choice, steps, evidence = decide(observer, trials, places, rng.integers(RUNS, size=n_trials))
    sure = sureness(observer, evidence, choice)
    if observer.adapts:
        usual = pd.Series(sure).groupby(trials["instruction"].to_numpy()).transform("median").to_numpy()
        sure = sure - rng.uniform(0, 1) * usual
    # A lapse is a random key, and feels like any other trial.
    lapsed = rng.random(n_trials) < rng.uniform(0, 0.06)
    response = np.where(lapsed, rng.integers(1, N_DIGITS + 1, n_trials), choice)
    rt = (rng.uniform(0.35, 0.55) + rng.uniform(0.03, 0.06) * steps) * rng.lognormal(0, 0.15, n_trials)
    return trials.assign(response=response, correct=response == trials["stimulus"], rt=rt, sureness=sure)
