"""Every table of one participant."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from .decoding import Course, Design, area, high_confidence, smoothed, standardised, whole_epoch
from .effects import confidence_effects
from .features import Features
from .forward import ceilings, d_prime
from .rules import bayesian_observers, choice_probabilities, evidence
from .settings import DecodeSettings

SIGNIFICANT = 0.05
MAP_BIN = 0.2  # seconds
GENERALISED_TIMES = 25  # at most
Tables = Iterator[tuple[str, pd.DataFrame]]


def core_tables(features: Features, design: Design, course: Course) -> Tables:
    """The time courses and the rules: what the live page shows."""
    times, p, smooth = features.times, course.corrected_p(features.times), smoothed(course.auc[:, 0], features.times)
    columns = {"auc": course.auc[:, 0], "auc_smoothed": smooth, "p_corrected": p}
    yield "decoding", _long({"time": times, "target": design.targets}, columns, first="target")
    if "decision" not in design.targets:
        return
    found = evidence(features.values, course, design)
    courses = pd.concat(
        pd.DataFrame({"behaviour": behaviour, "rule": rule, "time": times, "cp": cp})
        for behaviour, rule, cp in choice_probabilities(found, design)
    )
    yield "choice_probability_time", courses
    means = courses[courses["time"] >= 0].groupby(["behaviour", "rule"], sort=False)["cp"].mean()
    yield "choice_probability", means.reset_index()
    if "confidence" in design.targets:
        yield "rules", confidence_effects(features, design)
        yield "observers", pd.DataFrame({"time": times} | bayesian_observers(found, design))


def participant_tables(features: Features, design: Design, settings: DecodeSettings) -> Tables:
    if "response" in features.trials:
        yield "behaviour", _behaviour(features.trials)
    if not design.targets:
        return
    times, course = (
        features.times,
        Course.of(features.values, design, settings.cost, f"Decoding {features.participant}"),
    )
    yield from core_tables(features, design, course)
    yield "signal", pd.DataFrame({"time": times, "mean": features.values.mean(axis=(1, 2, 3), dtype=float)})
    smooth, reached = (
        smoothed(course.auc[:, 0], times),
        (course.corrected_p(times) <= SIGNIFICANT) & (times >= 0)[:, None],
    )
    yield (
        "epoch",
        whole_epoch(features.values, times, design).assign(
            onset=np.where(reached.any(axis=0), times[reached.argmax(axis=0)], np.nan),
            peak_time=times[smooth.argmax(axis=0)],
            peak_auc=smooth.max(axis=0),
            chance=course.auc[:, 1:].mean(axis=(0, 1)) if settings.permutations else np.nan,
        ),
    )
    yield from _contributions(features, design, course)
    if {"decision", "confidence"} <= set(design.targets):
        yield "forward", forward_table(times, design, course)
        yield "generalisation", _generalisation(features, design, course)


def _long(axes: dict[str, np.ndarray | list], columns: dict[str, np.ndarray], first: str = "") -> pd.DataFrame:
    index = pd.MultiIndex.from_product(list(map(list, axes.values())), names=list(axes))
    table = pd.DataFrame({name: values.ravel() for name, values in columns.items()}, index).reset_index()
    if not first:
        return table
    table.insert(0, first, table.pop(first))
    return table.iloc[table[first].factorize()[0].argsort(kind="stable")]


def _behaviour(trials: pd.DataFrame) -> pd.DataFrame:
    rows = pd.DataFrame({"contrast": trials.get("difficulty", "all"), "confidence": "all"}, trials.index)
    if "confidence" in trials and len(trials):
        rows["confidence"] = np.where(high_confidence(trials["confidence"]), "high", "low")
    rows["contrast"] = rows["contrast"].replace({"easy": "high", "difficult": "low"})
    values = {"accuracy": trials["stimulus"] == trials["response"], "first_choices": trials["response"] == 1}
    cells = rows.assign(**values, rt=trials.get("rt", np.nan)).groupby(["contrast", "confidence"])
    return cells.mean().join(cells.size().rename("n_trials")).reset_index()


def _contributions(features: Features, design: Design, course: Course) -> Tables:
    """The size of an electrode's weights, as a z-score over the electrodes at that time."""
    (n_times, _, n, _), times = features.values.shape, features.times
    if n < 3 or features.electrodes is None:
        return
    good = features.electrodes[features.electrodes["bad"] == ""].drop(columns="bad")
    sizes = abs(course.weights.mean(axis=1)).reshape(n_times, n, -1, len(design.targets)).mean(axis=2)
    index = (sizes - sizes.mean(axis=1, keepdims=True)) / sizes.std(axis=1, keepdims=True).clip(1e-30)
    axes = {"time": times, "electrode": list(good["electrode"]), "target": design.targets}
    table = _long(axes, {"index": index.astype(float)})
    placed = table.merge(good[good["lobe"] != ""][["electrode", "lobe"]])
    if len(placed):
        yield (
            "lobes",
            placed.groupby(["target", "lobe", "time"])["index"].agg(index="mean", n_electrodes="size").reset_index(),
        )
    table = table[table["time"].between(0, times[-1], "left")]
    table = table.assign(time=(np.floor(table["time"] / MAP_BIN + 1e-6) * MAP_BIN).round(3))
    yield "contributions", good.merge(table.groupby(["electrode", "target", "time"], sort=False).mean().reset_index())


def forward_table(times: np.ndarray, design: Design, course: Course) -> pd.DataFrame:
    stimulus, decision, sure = (design.real(name) for name in ("stimulus", "decision", "confidence"))
    at = design.targets.index("decision")
    distance, auc = abs(course.scores[..., at]).T, smoothed(course.auc[:, 0, at], times)
    best = ceilings(d_prime(stimulus, decision), float(sure.mean()), auc)
    columns = {"time": times, "alpha": best.alpha}
    for name, positive in (("accuracy", stimulus == decision), ("confidence", sure)):
        observed = area(distance, positive, design.folds)
        columns |= {name: smoothed(observed, times), f"{name}_ceiling": getattr(best, name)}
    return pd.DataFrame(columns)


def _generalisation(features: Features, design: Design, course: Course) -> pd.DataFrame:
    """The Decision decoder of one time, at another. Its output predicts Decision, and its size Confidence."""
    step = -(-len(features.times) // GENERALISED_TIMES)
    times, weights = features.times[::step], course.weights[::step, :, :, design.targets.index("decision")]
    scores = np.empty((len(design.folds), len(times), len(times)), np.float32)
    for tested, values in enumerate(features.values[::step]):
        x = standardised(values)
        for fold in np.unique(design.folds):
            scores[design.folds == fold, :, tested] = x[design.folds == fold] @ weights[:, fold].T
    areas = {"decision": area(scores, design.real("decision"), design.folds)}
    areas["confidence"] = area(abs(scores), design.real("confidence"), design.folds)
    return _long({"train_time": times, "test_time": times}, areas)
