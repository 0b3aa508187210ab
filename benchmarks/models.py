"""The rating models: their times, whether they find the optimum, and what they recover.

Usage: python benchmarks/models.py times|optimum|recovery
"""

import sys
import time
from collections.abc import Iterator

import numpy as np
import pandas as pd
from human_data import data_path
from observers import draw_parameters
from tqdm import tqdm

from howsure.analysis import Settings, fit_model, read_dataset
from howsure.analysis.families import FAMILIES, Sample, Study, family_of
from howsure.analysis.inputs.counts import Tally, reason_unfittable
from howsure.analysis.sdt import RATING_MODELS, default_models, properties_of, simulate
from howsure.analysis.sdt.channels import by_outcome
from howsure.analysis.sdt.n_choice import n_choice_model
from howsure.analysis.sdt.starts import starts

MODELS = {name: RATING_MODELS[name] for name in default_models(n_choices=2)}
N_CHOICE = list(default_models(n_choices=8))
N_STARTS = 16
DATABASE = {
    "Clark_2018": ("Task", {}),
    "Desender_2016": ("Congruency", {"ratings": ["diff", "easy"]}),
    "Hainguerlot_2018": ("none", {}),
    "Maniscalco_2017_expt1": ("none", {}),
    "Samaha_2016": ("Condition", {"select": {"Task": "wm"}}),
    "Shekhar_2018": ("TMSsite", {}),
    "Shekhar_unpub": ("Contrast", {"bins": 6}),
    "Siedlecka_unpub": ("Difficulty", {}),
    "Yeon_2019": ("Condition", {}),
}


def counts_in(name: str, difficulty: str, **options: object) -> np.ndarray:
    dataset = read_dataset([data_path(name)], {"difficulty": difficulty}, **options)
    return Tally.of(dataset.trials, dataset.n_choices, dataset.n_ratings).counts()


def times() -> None:
    counts = counts_in("maskori/maskori.csv", "diffCond") + 0.1
    for name in MODELS:
        took = []
        for table in counts:
            began = time.perf_counter()
            fit_model(name, table)
            took.append(1e3 * (time.perf_counter() - began))
        print(f"{name:<12} median {np.median(took):5.1f} ms, longest {max(took):5.1f} ms")


def _data_sets() -> Iterator[tuple[str, np.ndarray]]:
    yield "MaskOri", counts_in("maskori/maskori.csv", "diffCond")
    yield "Digits", counts_in("rafiei2024/behavioral_data.csv", "difficulty")
    for name, (difficulty, options) in DATABASE.items():
        yield name, counts_in(f"confidence_database/data_{name}.csv", difficulty, **options)
    rng = np.random.default_rng(int(sys.argv[2]) if sys.argv[2:] else 0)
    for levels, ratings, trials in ((1, 2, 50), (1, 7, 100), (2, 4, 30), (4, 6, 25), (3, 3, 2000)):
        people = [simulate(name, draw_parameters(name, rng, levels, ratings), trials, rng) for name in [*MODELS] * 3]
        yield f"Simulated, {levels} levels x {ratings} ratings x {2 * trials} trials", np.array(people)


def optimum() -> None:
    """Each fit, padded as `howsure fit` pads it, against the best of many random starts."""
    rng, gaps = np.random.default_rng(1), []
    for title, counts in _data_sets():
        counts = counts[[not reason_unfittable(table) for table in counts.sum(axis=1)]]
        if (n_choices := counts.shape[2]) > 2:
            counts, lapse, models = (
                by_outcome(counts),
                0.05,
                {name[8:]: n_choice_model(name[8:], n_choices, 2.0) for name in N_CHOICE},
            )
        else:
            counts, lapse, models = (
                counts + counts.any(axis=(2, 3, 4), keepdims=True) / (2 * counts.shape[-1]),
                0,
                MODELS,
            )
        for name, model in models.items():
            scattered = starts(model, counts)[:1].repeat(N_STARTS, axis=0)
            scattered *= rng.lognormal(0, 0.4, scattered.shape)
            for at, extra in enumerate(model.extras.values(), -len(model.extras)):
                size = scattered.shape[:2]
                scattered[..., at] = (
                    rng.uniform(extra.lower, extra.upper, size) if extra.upper < 2 else rng.lognormal(-0.5, 1.2, size)
                )
            gap = model.search(counts, lapse, scattered)[1] - model.search(counts, lapse)[1]
            gaps += list(gap)
            for person in np.flatnonzero(gap > 0.01):
                print(f"{title}, {name}, person {person}: {gap[person]:.3f} short", flush=True)
    print(
        f"{np.sum(np.array(gaps) > 0.01)} of {len(gaps):,} fits are more than 0.01 short; the worst by {max(gaps):.3f}"
    )


def recovery(n_people: int = 200) -> None:
    """Three levels, four ratings and 960 trials a person, fitted as `howsure fit` does."""
    rng, settings = np.random.default_rng(0), Settings(folds=0)
    for names, n_choices, lapse in ((list(MODELS), 2, 0), (N_CHOICE, 8, settings.lapse)):
        rows = {}
        for true in tqdm(names, disable=None):
            truth = pd.DataFrame([draw_parameters(true, rng) for _ in range(n_people)])
            counts = [simulate(true, p, 320 // n_choices, rng, n_choices, lapse) for p in truth.to_dict("records")]
            family = FAMILIES[family_of(true)]
            fits = family.fit(Sample.of_counts(np.array(counts)), names, Study(settings, {family.name: names})).fits
            r = pd.DataFrame(fits[true].parameters).corrwith(truth).dropna()
            aic = pd.DataFrame({name: fit.aic for name, fit in fits.items()})
            wins = aic.groupby(aic.index // 20).mean().idxmin(axis=1)
            rows[true] = {
                "lowest r, d": r.filter(like="d_").min(),
                "c": r.get("c"),
                "lowest r, criteria": r.filter(like="theta").min(),
                "own": ", ".join(f"{key} {r[key]:.2f}" for key in properties_of(true).own_parameters),
                "best in groups of 20": ", ".join(f"{name} {n}" for name, n in wins.value_counts().items()),
            }
        print(pd.DataFrame.from_dict(rows, "index").round(2).to_string())


if __name__ == "__main__":
    {"times": times, "optimum": optimum, "recovery": recovery}[sys.argv[1]]()
