"""The paper's face and house evidence at each time, its choice probabilities and its two Bayesian observers.

They describe the data as the paper does. The verdict rests on `effects` instead. A *choice probability* is the AUC with
which a quantity predicts a behaviour.
"""

from collections.abc import Iterator

import numpy as np
from scipy.special import log_ndtr

from .decoding import Design, TimeCourse, roc_auc, standardised

FACE = 0  # the places on the last axis of the evidence
HOUSE = 1


def evidence(values: np.ndarray, course: TimeCourse, design: Design) -> np.ndarray:
    """Compute each trial's evidence for a face and for a house (the paper's Equations 1 and 2).

    With x the standardised features and w the weights of a Stimulus decoder that never saw the trial, the evidence
    for a face is the mean of |w| * x over the features with w > 0. That for a house is the same over those with w < 0.

    Args:
        values: The features, [time, trial, electrode, band].
        course: Their decoders.
        design: The decoders' labels and folds.

    Returns:
        [time, trial, face or house].
    """
    n_times, n_trials = values.shape[:2]
    face_and_house = np.empty((n_times, n_trials, 2), np.float32)
    stimulus_weights = course.weights[..., design.targets.index("stimulus")]
    for time in range(n_times):
        x = standardised(values[time])
        for fold, weights in enumerate(stimulus_weights[time]):
            favours = np.column_stack([weights > 0, weights < 0])  # [feature, face or house]
            averaging = abs(weights)[:, None] * favours / favours.sum(axis=0).clip(1)
            held_out = design.folds == fold
            face_and_house[time, held_out] = x[held_out] @ averaging
    return face_and_house


def _chosen_and_unchosen(face_and_house: np.ndarray, chose_face: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Sort evidence [..., trial, face or house] by each trial's choice, into two arrays [..., trial]."""
    face = face_and_house[..., FACE]
    house = face_and_house[..., HOUSE]
    return np.where(chose_face, face, house), np.where(chose_face, house, face)


def choice_probabilities(face_and_house: np.ndarray, design: Design) -> Iterator[tuple[str, str, np.ndarray]]:
    """Find how well each rule predicts the decision, and confidence if that is decoded.

    Args:
        face_and_house: From `evidence`.
        design: The labels and the folds.

    Yields:
        A behaviour, a rule ("balance" or "congruent"), and the choice probability at each time.
    """
    face = face_and_house[..., FACE].T
    house = face_and_house[..., HOUSE].T
    chose_face = design.real("decision")
    yield "decision", "balance", roc_auc(face - house, chose_face, design.folds)
    by_face = roc_auc(face, chose_face, design.folds)
    by_house = roc_auc(house, ~chose_face, design.folds)
    yield "decision", "congruent", (by_face + by_house) / 2

    if "confidence" in design.targets:
        confident = design.real("confidence")
        chosen, unchosen = _chosen_and_unchosen(face_and_house, chose_face)
        yield "confidence", "balance", roc_auc((chosen - unchosen).T, confident, design.folds)
        yield "confidence", "congruent", roc_auc(chosen.T, confident, design.folds)


def bayesian_observers(face_and_house: np.ndarray, design: Design) -> dict[str, np.ndarray]:
    """Find how well each of the paper's two Bayesian observers predicts confidence.

    A category that is shown raises its own evidence x by an unknown strength of 0 or more, and both kinds of evidence
    have unit noise. Over all strengths, the log likelihood ratio of the category against nothing being there is
    x^2 / 2 + log Phi(x), plus a constant. The heuristic observer uses that of the chosen category. The ideal observer
    subtracts that of the other.

    Args:
        face_and_house: From `evidence`.
        design: The labels and the folds.

    Returns:
        The choice probability at each time, for "ideal" and for "heuristic".
    """
    face_shown = design.real("stimulus")
    raw = face_and_house.astype(float)
    mean_with_face = raw[:, face_shown].mean(axis=1, keepdims=True)
    mean_with_house = raw[:, ~face_shown].mean(axis=1, keepdims=True)
    noise = raw - np.where(face_shown[:, None], mean_with_face, mean_with_house)
    sd = noise.std(axis=1, keepdims=True)
    # Each kind of evidence counts from its mean when its category is absent.
    mean_when_absent = np.stack([mean_with_house[..., FACE], mean_with_face[..., HOUSE]], axis=-1)
    x = (raw - mean_when_absent) / np.where(sd > 0, sd, np.inf)

    chosen, unchosen = _chosen_and_unchosen(x**2 / 2 + log_ndtr(x), design.real("decision"))
    log_odds = {"ideal": chosen - unchosen, "heuristic": chosen}
    confident = design.real("confidence")
    return {observer: roc_auc(odds.T, confident, design.folds) for observer, odds in log_odds.items()}
