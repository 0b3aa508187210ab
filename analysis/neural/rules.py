"""The paper's face and house evidence at each time, its choice probabilities and its two Bayesian observers.

They describe the data as the paper does. The verdict rests on `effects` instead.
"""

from collections.abc import Iterator

import numpy as np
from scipy.special import log_ndtr

from .decoding import Course, Design, area, standardised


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
