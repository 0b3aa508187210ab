"""Face and house evidence, and which rule turns it into confidence."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import log_ndtr, ndtr, ndtri, stdtr

from ..sdt.jets import density
from .decoding import Course, Design, area, standardised
from .features import Features

ALPHA = 0.025  # one-sided, for rejecting a rule
BOTH_ALPHA = 0.005  # for rejecting the better one too
MIN_PEOPLE = 5  # with fewer, trials are the unit, and the verdict speaks of these people only
BACKGROUND_SHARE = 0.25  # of the features: those with the smallest weights
EFFECTS = ("chosen", "unchosen", "sum", "specific", "excess")


def evidence(values: np.ndarray, course: Course, design: Design) -> np.ndarray:
    """Equations 1 and 2, from Stimulus weights that never saw the trial: [time, trial, face or house]."""
    found = np.empty((*values.shape[:2], 2), np.float32)
    for time, weights in enumerate(course.weights[..., 0]):
        x = standardised(values[time])
        for fold, w in enumerate(weights):
            members, rows = np.column_stack([w > 0, w < 0]), design.folds == fold
            found[time, rows] = x[rows] @ (abs(w)[:, None] * members / members.sum(axis=0).clip(1))
    return found


def _chosen_first(pair: np.ndarray, first: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From evidence [..., trial, face or house], and whether each choice was the face."""
    return np.where(first, pair[..., 0], pair[..., 1]), np.where(first, pair[..., 1], pair[..., 0])


def choice_probabilities(found: np.ndarray, design: Design) -> Iterator[tuple[str, str, np.ndarray]]:
    """Each behaviour and rule, with its ROC area at each time."""
    face, house, decision = found[..., 0].T, found[..., 1].T, design.real("decision")
    yield "decision", "balance", area(face - house, decision, design.folds)
    yield "decision", "congruent", (area(face, decision, design.folds) + area(house, ~decision, design.folds)) / 2
    if "confidence" in design.targets:
        chosen, unchosen = _chosen_first(found, decision)
        for rule, scores in (("balance", chosen - unchosen), ("congruent", chosen)):
            yield "confidence", rule, area(scores.T, design.real("confidence"), design.folds)


def bayesian_observers(found: np.ndarray, design: Design) -> dict[str, np.ndarray]:
    """Each observer's choice probability for confidence, at each time.

    A category has its own evidence at an unknown strength of 0 or more, and unit noise on both. The ideal observer
    weighs the chosen category against the other, and the heuristic one against nothing being there.
    """
    face, pair = design.real("stimulus"), found.astype(float)
    means = np.stack([pair[:, ~face].mean(axis=1), pair[:, face].mean(axis=1)], axis=1)  # [time, house or face shown]
    sd = (pair - means[:, face.astype(int)]).std(axis=1, keepdims=True)
    x = (pair - np.stack([means[:, 0, 0], means[:, 1, 1]], axis=-1)[:, None]) / np.where(sd > 0, sd, np.inf)
    chosen, unchosen = _chosen_first(x**2 / 2 + log_ndtr(x), design.real("decision"))
    log_odds = {"ideal": chosen - unchosen, "heuristic": chosen}
    return {name: area(odds.T, design.real("confidence"), design.folds) for name, odds in log_odds.items()}


def _pooled_evidence(values: np.ndarray, weights: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """Over all times, [trial, face or house or background], from Stimulus weights [time, fold, feature].

    Each time's weights borrow from the times that resemble them. That lowers their noise, and the weight of times
    that have only noise. The background is the features that say least about the stimulus, on the same scale.
    """
    maps = weights.swapaxes(0, 1).astype(float)
    for _ in range(2):
        maps = maps @ maps.swapaxes(1, 2) @ maps
        maps /= abs(maps).mean(axis=(1, 2), keepdims=True).clip(1e-300)
    sizes = abs(maps).sum(axis=1, keepdims=True)
    quiet = sizes <= np.quantile(sizes, BACKGROUND_SHARE, axis=2, keepdims=True)
    kinds = np.stack([maps.clip(0), (-maps).clip(0), quiet * abs(maps).mean(axis=2, keepdims=True)], axis=-1)
    kinds /= kinds.sum(axis=(1, 2), keepdims=True).clip(1e-300)
    pooled = np.zeros((len(folds), 3))
    for time, features in enumerate(values):
        x = standardised(features)
        for fold, own in enumerate(kinds[:, time]):
            pooled[folds == fold] += x[folds == fold] @ own
    return pooled / (pooled[:, :2].std() or 1)


def confidence_effects(features: Features, course: Course, design: Design) -> pd.DataFrame:
    """How far the evidence is higher on confident trials, among those with the same stimulus, contrast and choice.

    These are differences of means. Unlike an ROC area, they are not biased by noise that the channels share.
    """
    after, trials, decision = slice(np.searchsorted(features.times, 0), None), features.trials, design.real("decision")
    pooled = _pooled_evidence(features.values[after], course.weights[after, ..., 0], design.folds)
    chosen, unchosen = _chosen_first(pooled, decision)
    total, excess = chosen + unchosen, unchosen - _carried(trials) * chosen
    # Taking out the background takes out shared noise, but all of the signal too where every channel carries some.
    # So the sum loses half of it, and only the specific sum all.
    table = pd.DataFrame(
        np.c_[chosen, unchosen, total - pooled[:, 2], total - 2 * pooled[:, 2], excess, design.real("confidence")]
    )
    cells = [trials[role] for role in ("stimulus", "response", "difficulty") if role in trials]
    sizes = table.groupby(cells, dropna=False)[0].transform("size").to_numpy()[:, None]
    table -= table.groupby(cells, dropna=False).transform("mean")
    *outcomes, sure = (table - table.groupby(design.folds).transform("mean")).to_numpy().T
    # Both choices count equally, so it does not matter if one category has the better electrodes.
    variances = np.array([(sure[decision == side] ** 2).sum() for side in (False, True)])
    weights = sure / np.where(variances > 0, variances, np.nan)[decision.astype(int)] / 2
    effects = np.array(outcomes) @ weights
    residuals = (np.transpose(outcomes) - np.outer(sure, effects)) * np.sqrt(sizes / (sizes - 1).clip(1))
    return pd.DataFrame({"evidence": EFFECTS, "effect": effects, "error": np.sqrt(weights**2 @ residuals**2)})


def _carried(trials: pd.DataFrame) -> float:
    """The slope of the unchosen evidence on the chosen, if the two are independent normals and the greater is chosen.

    Given the choice, their difference is cut off at 0 and their sum is not. That ties them together.
    """
    shown = trials.groupby([role for role in ("stimulus", "difficulty") if role in trials], dropna=False)["response"]
    first = shown.transform(lambda responses: ((responses == 1).sum() + 0.5) / (len(responses) + 1)).to_numpy(float)
    z = ndtri(share := np.where(trials["response"] == 1, first, 1 - first))
    variance = float(np.mean(1 - (hazard := density(z) / share) * (hazard + z)))
    return (1 - variance) / (1 + variance)


class Test(NamedTuple):
    effect: float
    statistic: float
    df: float  # infinite where trials are the unit
    p_above: float  # one-sided


def group_tests(effects: pd.DataFrame) -> dict[str, Test]:
    tests = {}
    for name, rows in effects.dropna().groupby("evidence", sort=False):
        n, mean = len(rows), float(rows["effect"].mean())
        error = (
            np.std(rows["effect"], ddof=1) / np.sqrt(n) if n >= MIN_PEOPLE else np.sqrt((rows["error"] ** 2).sum()) / n
        )
        t = float(mean / error) if error > 0 else 0.0
        tests[name] = Test(mean, t, n - 1, stdtr(n - 1, -t)) if n >= MIN_PEOPLE else Test(mean, t, np.inf, ndtr(-t))
    return tests


def favoured(tests: dict[str, Test]) -> str:
    """The balance rule makes the sums' effects 0, and the congruent rule makes the excess's 0 or more."""
    if not tests:
        return "undecided"
    p = {"congruent": 1 - tests["excess"].p_above, "balance": tests["sum"].p_above}
    worse, better = sorted(p, key=p.__getitem__)
    return "between" if p[better] < BOTH_ALPHA else better if p[worse] < ALPHA else "undecided"


def verdict(tests: dict[str, Test]) -> str:
    sentence = {
        "undecided": "These data cannot tell whether confidence follows the balance of evidence or the "
        "decision-congruent evidence alone.",
        "congruent": "These data favour the decision-congruent rule: confidence rises with the evidence for the "
        "choice, and the evidence against it does not offset that.",
        "balance": "These data favour the balance-of-evidence rule: confidence falls with the evidence against the "
        "choice, about as much as it rises with the evidence for it.",
        "between": "These data favour neither rule alone: the evidence against the choice lowers confidence, "
        "but by less than the evidence for it raises it.",
    }[rule := favoured(tests)]
    if rule in ("congruent", "between") and tests["specific"].p_above >= ALPHA:
        sentence += " But that is not specific to the stimulus's features, so a general signal could explain it."
    return sentence
