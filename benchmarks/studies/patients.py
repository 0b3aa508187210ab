"""Patients with intracranial recordings, written apart from the product's own simulated ones.

A patient has separate evidence for a face and for a house, and chooses the greater. Some electrodes are visual: each
responds to any picture, and more so with one kind of evidence. The rest carry noise. On top of that, power may go with
confidence in ways that have nothing to do with a rule.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from howsure.analysis.neural import Features

from . import habits

TIMES = np.arange(-2, 11) / 10  # seconds from the onset
N_CHANNELS = 40
SHARED_NOISE = 0.2  # of the noise's variance
NOISE_MEMORY = 0.4  # the noise's correlation from one time to the next
USUAL_GAIN = 0.15  # gives a peak Decision AUC of about 0.75


@dataclass(frozen=True)
class Shift:
    """Power that goes with confidence, whatever the evidence.

    Attributes:
        size: How much higher it is on confident trials, in SDs of the noise.
        channels: "all", or "visual".
        course: "sustained" from the onset on; "late", rising from 0.4 s on; or "response", with the evidence's own.
        graded: Whether it follows what the patient means to rate, and not just the rating that they give.
    """

    size: float = 0
    channels: str = "all"
    course: str = "sustained"
    graded: bool = False


@dataclass(frozen=True)
class Cohort:
    """The kind of patient in a study.

    Attributes:
        weight: Of the evidence against the choice: 1 is the balance rule, and 0 the congruent rule.
        habit: Turns what the rule reads, with some noise, into ratings.
        gain: The power that one SD of evidence adds on a typical visual channel, in SDs of the noise.
        opposition: How much the other category's evidence lowers a channel, as a share of what its own adds.
        drift: The SD of slow changes in power, which also move the ratings.
        attention: The SD of a gain that changes from trial to trial, and scales the evidence and the response.
    """

    weight: float
    n_patients: int = 6
    n_trials: int = 400
    habit: habits.Habit = habits.exact
    gain: float = USUAL_GAIN
    shift: Shift = Shift()
    opposition: float = 0
    drift: float = 0
    attention: float = 0


def patient(cohort: Cohort, name: str, rng: np.random.Generator) -> Features:
    """Simulate one patient's trials and high-gamma power."""
    n = cohort.n_trials
    stimulus = rng.permutation(np.arange(n) % 2)
    easy = rng.random(n) < 0.5
    attention = np.exp(rng.normal(0, cohort.attention, n))
    strength = rng.uniform(0.85, 1.15) * np.where(easy, 1.55, 1.0) * attention
    evidence = rng.normal(size=(n, 2)) + strength[:, None] * np.eye(2)[stimulus]
    chosen = evidence.max(axis=1)
    unchosen = evidence.min(axis=1)
    rt = 0.5 + rng.lognormal(-0.3 - 0.25 * (chosen - unchosen), 0.3)

    arousal = _slow_drift(n, rng)
    sureness = _z_scores(chosen - cohort.weight * unchosen) + rng.normal(0, 0.5, n)
    if cohort.drift:
        sureness += 0.6 * arousal
    ratings = cohort.habit(sureness, rt, rng)

    response = _response(rng)
    tuning = _tuning(cohort.opposition, rng)
    visual = tuning.any(axis=0)
    drive = cohort.gain * evidence @ tuning + 0.4 * attention[:, None] * visual
    power = _noise(n, rng) + response[:, None, None] * drive
    power += _shifted_power(cohort.shift, ratings, sureness, response, visual)
    # Arousal raises the visual channels' response, and every channel's level by its own amount.
    level = rng.normal(1, 0.5, N_CHANNELS)
    power += cohort.drift * arousal[:, None] * (level + response[:, None, None] * visual)

    trials = pd.DataFrame(
        {
            "stimulus": stimulus + 1,
            "response": evidence.argmax(axis=1) + 1,
            "confidence": ratings,
            "rt": rt,
            "difficulty": np.where(easy, "easy", "difficult"),
        }
    )
    return Features(name, trials, power[..., None].astype(np.float32), TIMES, simulated=True)


def _z_scores(values: np.ndarray) -> np.ndarray:
    return (values - values.mean()) / values.std()


def _slow_drift(n_trials: int, rng: np.random.Generator) -> np.ndarray:
    """Forgets its place over about 50 trials."""
    return _z_scores(lfilter([1], [1, -0.98], rng.normal(size=n_trials)))


def _response(rng: np.random.Generator) -> np.ndarray:
    """A time course that rises fast, peaks at 1 between 0.25 and 0.4 s, and dies away slowly."""
    relative_time = TIMES.clip(min=0) / rng.uniform(0.25, 0.4)
    return (relative_time * np.exp(1 - relative_time)) ** 6


def _tuning(opposition: float, rng: np.random.Generator) -> np.ndarray:
    """[face or house, channel]. Each category has 7 to 12 channels, and each keeps its sensitivity to the stimulus."""
    tuning = np.zeros((2, N_CHANNELS))
    for category, first in enumerate((0, N_CHANNELS // 2)):
        channels = first + np.arange(rng.integers(7, 13))
        sensitivity = rng.lognormal(-0.05, 0.35, len(channels)) / (1 + opposition)
        tuning[category, channels] = sensitivity
        tuning[1 - category, channels] = -opposition * sensitivity
    return tuning


def _noise(n_trials: int, rng: np.random.Generator) -> np.ndarray:
    """[time, trial, channel], with an SD of 1."""
    own = rng.standard_normal((len(TIMES), n_trials, N_CHANNELS), np.float32)
    shared = rng.standard_normal((len(TIMES), n_trials, 1), np.float32)
    noise = (1 - SHARED_NOISE) ** 0.5 * own + SHARED_NOISE**0.5 * shared
    for now in range(1, len(TIMES)):
        noise[now] = NOISE_MEMORY * noise[now - 1] + (1 - NOISE_MEMORY**2) ** 0.5 * noise[now]
    return noise


def _shifted_power(
    shift: Shift, ratings: np.ndarray, sureness: np.ndarray, response: np.ndarray, visual: np.ndarray
) -> np.ndarray:
    """[time, trial, channel]. The two halves of a normal variable differ by 1.6 SDs, hence that divisor."""
    confidence = _z_scores(sureness if shift.graded else ratings) / 1.6
    courses = {"sustained": TIMES >= 0, "late": ((TIMES - 0.4) / 0.3).clip(0, 1), "response": response}
    channels = {"all": np.ones(N_CHANNELS), "visual": visual}
    return shift.size * courses[shift.course][:, None, None] * np.outer(confidence, channels[shift.channels])
