"""Every table of one participant. docs/decoding.md describes their columns."""

import math

import numpy as np
import pandas as pd

from .decoding import Design, TimeCourse, high_confidence, roc_auc, smoothed, standardised, whole_epoch
from .effects import confidence_effects
from .features import Features
from .forward import ceilings, d_prime
from .rules import bayesian_observers, choice_probabilities, evidence
from .settings import DecodeSettings

SIGNIFICANT = 0.05  # the p at or below which a decoder is above chance
MAP_BIN = 0.2  # seconds that each map of the electrodes covers
GENERALISED_TIMES = 25  # at most
MIN_ELECTRODES = 3  # for a z-score over electrodes


def participant_tables(features: Features, design: Design, settings: DecodeSettings) -> dict[str, pd.DataFrame]:
    """Decode one participant's trials.

    Args:
        features: The trials and their signals.
        design: The labels and the folds, from `Design.of`.
        settings: The user's choices.

    Returns:
        Each table that these data allow, by its file's name and without the column `participant`.
    """
    tables = {}
    if "response" in features.trials:
        tables["behaviour"] = _behaviour(features.trials)
    if not design.targets:
        return tables

    course = TimeCourse.of(features.values, design, settings.cost, f"Decoding {features.participant}")
    tables |= core_tables(features, design, course)
    mean_signal = features.values.mean(axis=(1, 2, 3), dtype=float)
    tables["signal"] = pd.DataFrame({"time": features.times, "mean": mean_signal})
    tables["epoch"] = _epoch(features, design, course)
    tables |= _contributions(features, design, course)
    if "decision" in design.targets and "confidence" in design.targets:
        tables["forward"] = forward_table(features.times, design, course)
        tables["generalisation"] = _generalisation(features, design, course)
    return tables


def core_tables(features: Features, design: Design, course: TimeCourse) -> dict[str, pd.DataFrame]:
    """Return those of `participant_tables` that the live page shows: the time courses and the rules."""
    times = features.times
    auc = course.auc[:, 0]
    columns = {"auc": auc.T, "auc_smoothed": smoothed(auc, times).T, "p_corrected": course.corrected_p(times).T}
    tables = {"decoding": _long_table({"target": design.targets, "time": times}, columns)}
    if "decision" not in design.targets:
        return tables

    face_and_house = evidence(features.values, course, design)
    over_time = pd.concat(
        pd.DataFrame({"behaviour": behaviour, "rule": rule, "time": times, "cp": choice_probability})
        for behaviour, rule, choice_probability in choice_probabilities(face_and_house, design)
    )
    after_onset = over_time[over_time["time"] >= 0]
    tables["choice_probability_time"] = over_time
    tables["choice_probability"] = after_onset.groupby(["behaviour", "rule"], sort=False)["cp"].mean().reset_index()
    if "confidence" in design.targets:
        tables["rules"] = confidence_effects(features, design)
        tables["observers"] = pd.DataFrame({"time": times} | bayesian_observers(face_and_house, design))
    return tables


def _long_table(axes: dict[str, np.ndarray | list], columns: dict[str, np.ndarray]) -> pd.DataFrame:
    """A row for each cell of some arrays. `axes` gives the name and the labels of each of their axes, in order."""
    index = pd.MultiIndex.from_product([list(labels) for labels in axes.values()], names=list(axes))
    return pd.DataFrame({name: values.ravel() for name, values in columns.items()}, index).reset_index()


def _behaviour(trials: pd.DataFrame) -> pd.DataFrame:
    """Accuracy, response bias and RT for each contrast and level of confidence."""
    rows = pd.DataFrame({"contrast": trials.get("difficulty", "all"), "confidence": "all"}, trials.index)
    if "confidence" in trials and len(trials):
        rows["confidence"] = np.where(high_confidence(trials["confidence"]), "high", "low")
    rows["contrast"] = rows["contrast"].replace({"easy": "high", "difficult": "low"})
    rows["accuracy"] = trials["stimulus"] == trials["response"]
    rows["first_choices"] = trials["response"] == 1
    rows["rt"] = trials.get("rt", np.nan)
    cells = rows.groupby(["contrast", "confidence"])
    return cells.mean().join(cells.size().rename("n_trials")).reset_index()


def _epoch(features: Features, design: Design, course: TimeCourse) -> pd.DataFrame:
    """For each target, the whole-epoch decoder beside the onset and the peak of the time course."""
    times = features.times
    auc = smoothed(course.auc[:, 0], times)
    permuted_auc = course.auc[:, 1:]
    above_chance = (course.corrected_p(times) <= SIGNIFICANT) & (times >= 0)[:, None]
    return whole_epoch(features.values, times, design).assign(
        onset=np.where(above_chance.any(axis=0), times[above_chance.argmax(axis=0)], np.nan),
        peak_time=times[auc.argmax(axis=0)],
        peak_auc=auc.max(axis=0),
        chance=permuted_auc.mean(axis=(0, 1)) if permuted_auc.size else np.nan,
    )


def _contributions(features: Features, design: Design, course: TimeCourse) -> dict[str, pd.DataFrame]:
    """The contribution index by electrode and by lobe.

    It is the size of an electrode's weights, as a z-score over the electrodes at that time.
    """
    n_times, _, n_electrodes, n_bands = features.values.shape
    if n_electrodes < MIN_ELECTRODES or features.electrodes is None:
        return {}
    electrodes = features.electrodes[features.electrodes["bad"] == ""].drop(columns="bad")
    weights = course.weights.mean(axis=1).reshape(n_times, n_electrodes, n_bands, len(design.targets))
    sizes = abs(weights).mean(axis=2)
    index = (sizes - sizes.mean(axis=1, keepdims=True)) / sizes.std(axis=1, keepdims=True).clip(1e-30)
    axes = {"time": features.times, "electrode": list(electrodes["electrode"]), "target": design.targets}
    over_time = _long_table(axes, {"index": index.astype(float)})

    tables = {}
    with_lobe = over_time.merge(electrodes.loc[electrodes["lobe"] != "", ["electrode", "lobe"]])
    if len(with_lobe):
        by_lobe = with_lobe.groupby(["target", "lobe", "time"])["index"]
        tables["lobes"] = by_lobe.agg(index="mean", n_electrodes="size").reset_index()

    after_onset = over_time[over_time["time"].between(0, features.times[-1], "left")]
    bin_start = (np.floor(after_onset["time"] / MAP_BIN + 1e-6) * MAP_BIN).round(3)
    binned = after_onset.assign(time=bin_start).groupby(["electrode", "target", "time"], sort=False).mean()
    tables["contributions"] = electrodes.merge(binned.reset_index())
    return tables


def forward_table(times: np.ndarray, design: Design, course: TimeCourse) -> pd.DataFrame:
    """Compare what the Decision decoder's distance from its boundary predicts with the forward model's ceilings.

    Args:
        times: In seconds from onset.
        design: It must have all three targets.
        course: The decoders at those times.

    Returns:
        A row for each `time`: the decoding noise `alpha`, and the AUC for `accuracy` and for `confidence`, each with
        its ceiling.
    """
    stimulus = design.real("stimulus")
    decision = design.real("decision")
    confident = design.real("confidence")
    target = design.targets.index("decision")
    distance = abs(course.scores[..., target]).T  # [trial, time]
    decision_auc = smoothed(course.auc[:, 0, target], times)
    model = ceilings(d_prime(stimulus, decision), float(confident.mean()), decision_auc)
    return pd.DataFrame(
        {
            "time": times,
            "alpha": model.alpha,
            "accuracy": smoothed(roc_auc(distance, stimulus == decision, design.folds), times),
            "accuracy_ceiling": model.accuracy,
            "confidence": smoothed(roc_auc(distance, confident, design.folds), times),
            "confidence_ceiling": model.confidence,
        }
    )


def _generalisation(features: Features, design: Design, course: TimeCourse) -> pd.DataFrame:
    """The Decision decoder of one time, at another. Its output predicts Decision, and its size Confidence."""
    step = math.ceil(len(features.times) / GENERALISED_TIMES)
    times = features.times[::step]
    weights = course.weights[::step, :, :, design.targets.index("decision")]  # [training time, fold, feature]
    scores = np.empty((len(design.folds), len(times), len(times)), np.float32)  # [trial, training time, test time]
    for test_time, values in enumerate(features.values[::step]):
        x = standardised(values)
        for fold in np.unique(design.folds):
            held_out = design.folds == fold
            scores[held_out, :, test_time] = x[held_out] @ weights[:, fold].T
    auc = {
        "decision": roc_auc(scores, design.real("decision"), design.folds),
        "confidence": roc_auc(abs(scores), design.real("confidence"), design.folds),
    }
    return _long_table({"train_time": times, "test_time": times}, auc)


def describe() -> dict[str, object]:
    """Return the fixed values of the tables, for `result.json`."""
    return {
        "significant": SIGNIFICANT,
        "map_bin": MAP_BIN,
        "generalised_times": GENERALISED_TIMES,
    }
