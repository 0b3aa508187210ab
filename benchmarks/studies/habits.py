"""Ways of giving ratings that no fitted model contains.

Each habit takes one person's trials in the order of the session: `sureness`, the variable that they mean to rate, and
`rt`, their response times. It returns ratings from 1 to 4.
"""

from collections.abc import Callable

import numpy as np
from scipy.signal import lfilter
from scipy.stats import norm, rankdata

N_RATINGS = 4
Habit = Callable[[np.ndarray, np.ndarray, np.random.Generator], np.ndarray]


def cut(values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Rate values against three fixed criteria. How often each rating is used differs from person to person."""
    shares = rng.dirichlet([4, 5, 6, 9])
    criteria = np.quantile(values, shares.cumsum()[:-1])
    return 1 + np.digitize(values, criteria)


def normal_scores(values: np.ndarray) -> np.ndarray:
    return norm.ppf((rankdata(values) - 0.5) / len(values))


def exact(sureness: np.ndarray, rt: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return cut(sureness, rng)


def noisy(sureness: np.ndarray, rt: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Normal noise is added, with 0.5 to 1 times the variable's own SD."""
    noise_sd = rng.uniform(0.5, 1) * sureness.std()
    return cut(sureness + rng.normal(0, noise_sd, len(sureness)), rng)


def lapsing(sureness: np.ndarray, rt: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """On 5 to 25% of trials, any rating key is pressed."""
    lapsed = rng.random(len(sureness)) < rng.uniform(0.05, 0.25)
    return np.where(lapsed, rng.integers(1, N_RATINGS + 1, len(sureness)), cut(sureness, rng))


def half_shuffled(sureness: np.ndarray, rt: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Half of the ratings change places with each other."""
    ratings = cut(sureness, rng)
    moved = rng.random(len(ratings)) < 0.5
    ratings[moved] = rng.permutation(ratings[moved])
    return ratings


def drifting(sureness: np.ndarray, rt: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The criteria wander together, by 0.6 of the variable's SD, and forget their place over about 50 trials."""
    drift = lfilter([1], [1, -0.98], rng.normal(size=len(sureness)))
    return cut(sureness - 0.6 * sureness.std() * drift / drift.std(), rng)


def leaking(sureness: np.ndarray, rt: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """On 30% of trials the last rating is given again."""
    ratings = cut(sureness, rng)
    for trial in np.flatnonzero(rng.random(len(ratings)) < 0.3):
        ratings[trial] = ratings[trial - 1]
    return ratings


def last_trial(sureness: np.ndarray, rt: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each trial gets the rating that the one before it deserved."""
    return np.roll(cut(sureness, rng), 1)


def by_rt(sureness: np.ndarray, rt: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The quicker the answer, the higher the rating, with a little noise."""
    return cut(-normal_scores(rt) + rng.normal(0, 0.3, len(rt)), rng)


def at_random(sureness: np.ndarray, rt: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return rng.permutation(cut(sureness, rng))


def reversed_scale(sureness: np.ndarray, rt: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return N_RATINGS + 1 - cut(sureness, rng)


# These blur a rule, which is still the truth.
BLURRING: dict[str, Habit] = {
    "rating noise": noisy,
    "lapses": lapsing,
    "half shuffled": half_shuffled,
    "drifting criteria": drifting,
    "leak from the last trial": leaking,
}
# Under these, no rule of the evidence is true.
RULELESS: dict[str, Habit] = {
    "the last trial's rating": last_trial,
    "ratings follow RT": by_rt,
    "random ratings": at_random,
    "reversed scale": reversed_scale,
}
