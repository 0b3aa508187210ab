"""One value of face evidence and one of house evidence for each trial, pooled over channels and times."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import uniform_filter1d

DRIFT_TRIALS = 15  # a trial and its neighbours, whose mean shows the slow drift


@dataclass(frozen=True)
class PooledEvidence:
    """Three readings of the evidence, and one of what is not evidence.

    Each is [trial, face or house], in its own SDs over trials.

    Attributes:
        plain: The features weighted by how much they change with the evidence. It carries the most signal.
        local: Its weights add up to 0 over the electrodes. So power that changes on all channels cannot move it.
        specific: Its weights add up to 0 over time too. So neither can power that changes on any channels and
            stays changed from the onset on. It is also free of slow drift over trials.
        trend: As `local`, but of power that grows through the trial, beyond the evidence's own time course.
    """

    plain: np.ndarray
    local: np.ndarray
    specific: np.ndarray
    trend: np.ndarray


def pooled_evidence(values: np.ndarray, expected: np.ndarray, folds: np.ndarray) -> PooledEvidence:
    """Read each trial's evidence with weights that were learnt on the other folds.

    Args:
        values: The features from the onset on, [time, trial, electrode, band], in SDs of the baseline. Trials are in
            the order of the session.
        expected: Each trial's face minus house evidence, as far as its stimulus and choice give it away.
        folds: Each trial's fold.
    """
    n_times, n_trials, n_electrodes, n_bands = values.shape
    features = values.reshape(n_times, n_trials, -1)
    readings = np.zeros((4, n_trials, 2))
    for fold in np.unique(folds):
        held_out = folds == fold
        course, tuning = _pattern(features, np.where(held_out, 0, expected - expected[~held_out].mean()))
        weights = np.stack([tuning.clip(min=0), (-tuning).clip(min=0)], axis=-1)
        local_weights = _centred(weights.reshape(n_electrodes, n_bands, 2)).reshape(-1, 2)
        response = np.tensordot(course, features[:, held_out], axes=1)
        transient = np.tensordot(course - course.mean(), features[:, held_out], axes=1)
        growth = np.tensordot(_trend_weights(course), features[:, held_out], axes=1)
        readings[0, held_out] = response @ weights
        readings[1, held_out] = response @ local_weights
        readings[2, held_out] = transient @ local_weights
        readings[3, held_out] = growth @ local_weights
        # Each fold has its own weights, and so its own zero.
        readings[:, held_out] -= readings[:, held_out].mean(axis=1, keepdims=True)
    # Arousal can move both the ratings and the response for minutes, so each trial is compared with its neighbours.
    readings[2] -= uniform_filter1d(readings[2], DRIFT_TRIALS, axis=0)
    sds = readings.std(axis=(1, 2), keepdims=True)
    return PooledEvidence(*(readings / np.where(sds > 0, sds, np.inf)))


def _pattern(features: np.ndarray, predictor: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Approximate each feature's slope on the evidence, at each time, as course[time] * tuning[feature].

    These are not an SVM's weights. An SVM also weights a channel that only cancels noise, so the sign of its weight
    does not say which category a channel prefers.

    Args:
        features: [time, trial, feature].
        predictor: Each trial's expected evidence, with a mean of 0. It is 0 for the trials that are held out.

    Returns:
        The course, which is positive where it is large, and the tuning, which is positive for a face.
    """
    weights = predictor / max(predictor @ predictor, 1e-9)
    slopes = weights.astype(features.dtype) @ features
    # Noise that the channels share would pass for a tuning of them all.
    slopes -= np.median(slopes, axis=1, keepdims=True)
    courses, _, _ = np.linalg.svd(slopes, full_matrices=False)
    course = courses[:, 0]
    if (course**3).sum() < 0:
        course = -course
    return course, course @ slopes


def _trend_weights(course: np.ndarray) -> np.ndarray:
    """A straight line over time, less the part of it that a constant and the course can fit."""
    line = np.linspace(-1, 1, len(course))
    predictors = np.column_stack([np.ones(len(course)), course])
    return line - predictors @ np.linalg.lstsq(predictors, line)[0]


def _centred(weights: np.ndarray) -> np.ndarray:
    """Subtract from weights [electrode, band, face or house] their mean over the electrodes that have any."""
    members = weights > 0
    means = weights.sum(axis=0) / members.sum(axis=0).clip(min=1)
    return weights - members * means
