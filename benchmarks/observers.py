"""Varied two-choice observers, for the benchmarks.

Usage: python benchmarks/observers.py FILE PEOPLE TRIALS    (writes their trials as CSV)
"""

import sys

import numpy as np
import pandas as pd

EXTRAS = {"sigma": (0.2, 1.2), "w": (0.1, 0.6), "b": (0.1, 1.5), "m": (0.4, 1.4), "weight": (0, 1)}


def draw_parameters(name: str, rng: np.random.Generator, n_levels: int = 3, n_ratings: int = 4) -> dict[str, float]:
    """Plausible values for any model. Each takes the extras that it has."""
    scale = rng.uniform(0.7, 1.4)
    p = {f"d_{j + 1}": scale * d for j, d in enumerate(np.linspace(0.6, 2.4, n_levels) if n_levels > 1 else [1.5])}
    p |= {key: rng.uniform(*span) for key, span in EXTRAS.items()} | {"c": rng.normal(0, 0.3)}
    if name.startswith("nchoice"):
        steps = rng.uniform(1.2, 3.6, n_ratings - 1).cumsum() / n_ratings
        return p | {f"theta.{n}": t for n, t in enumerate(steps - 1.3, 1)}
    origin = p["c"] * (p["m"] if name == "ITGcm" else 1)
    for side, sign in (("minus", -1), ("plus", 1)):
        steps = rng.uniform(1, 3, n_ratings - 1).cumsum() / n_ratings
        p |= {f"theta_{side}.{n}": origin + sign * t for n, t in enumerate(steps, 1)}
    return p


def write_trials(path: str, n_people: int, n_trials: int) -> None:
    rng, shape = np.random.default_rng(0), (n_people, n_trials)
    d, bias, noise, caution = (
        rng.uniform(*span, (n_people, 1)) for span in ((0.8, 2.5), (-0.4, 0.4), (0, 1.2), (0.6, 1.4))
    )
    stimulus = rng.integers(1, 3, shape)
    evidence = rng.normal(d * (stimulus - 1.5) - bias)
    columns = {
        "Subj_idx": np.arange(n_people).repeat(n_trials) + 1,
        "Stimulus": stimulus,
        "Response": 1 + (evidence > 0),
        "Confidence": 1 + np.digitize(rng.normal(np.abs(evidence), noise) / caution, [0.4, 0.9, 1.6]),
        "RT_dec": rng.lognormal(-0.3, 0.4, shape).round(4),
        "Simulated": np.ones(shape, int),
    }
    pd.DataFrame({name: values.ravel() for name, values in columns.items()}).to_csv(path, index=False)


if __name__ == "__main__":
    write_trials(sys.argv[1], *map(int, sys.argv[2:]))
