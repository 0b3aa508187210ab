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


def pooled_evidence(values: np.ndarray, expected: np.ndarray, folds: np.ndarray, parts: np.ndarray) -> PooledEvidence:
    """Read each trial's evidence with weights that were learnt on the other parts of the session.

    Args:
        values: The features from the onset on, [time, trial, electrode, band], in SDs of the baseline. Trials are in
            the order of the session.
        expected: Each trial's face minus house evidence, as far as its stimulus and choice give it away.
        folds: Each trial's fold. The evidence has a mean of 0 in each, as a run or a stretch may have its own level.
        parts: A number for each trial. Trials with the same number are held out together.
    """
    n_times, n_trials, n_electrodes, n_bands = values.shape
    features = values.reshape(n_times, n_trials, -1)
    usual = features.mean(axis=1, keepdims=True)
    precision = _precision_over_time(features, usual)
    readings = np.zeros((4, n_trials, 2))
    for part in np.unique(parts):
        held_out = parts == part
        slopes = _slopes(features, np.where(held_out, 0, expected - expected[~held_out].mean()))
        time_weights = _time_weights(_course(slopes), precision)
        tuning = time_weights[0] @ slopes  # positive for a face
        weights = np.stack([tuning.clip(min=0), (-tuning).clip(min=0)], axis=-1)
        local_weights = _centred(weights.reshape(n_electrodes, n_bands, 2)).reshape(-1, 2)
        # Each part has its own weights, which would give the usual response a different size in each.
        response, transient, growth = np.tensordot(time_weights, features[:, held_out] - usual, axes=1)
        readings[0, held_out] = response @ weights
        readings[1, held_out] = response @ local_weights
        readings[2, held_out] = transient @ local_weights
        readings[3, held_out] = growth @ local_weights
    for fold in np.unique(folds):
        readings[:, folds == fold] -= readings[:, folds == fold].mean(axis=1, keepdims=True)
    # Arousal can move both the ratings and the response for minutes, so each trial is compared with its neighbours.
    readings[2] -= uniform_filter1d(readings[2], DRIFT_TRIALS, axis=0)
    sds = readings.std(axis=(1, 2), keepdims=True)
    return PooledEvidence(*(readings / np.where(sds > 0, sds, np.inf)))


def _precision_over_time(features: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """The inverse of the covariance between times, [time, time], which is mostly the noise's. No label is used.

    The covariance is shrunk halfway to that of white noise, or its inverse would magnify every error in the course.

    Args:
        features: [time, trial, feature].
        usual: Their mean over trials, [time, 1, feature].
    """
    n_times = len(features)
    covariance = np.zeros((n_times, n_times))
    for some_trials in np.array_split(features, 10, axis=1):  # a copy of them all could fill the memory
        deviations = (some_trials - usual).reshape(n_times, -1)
        covariance += deviations @ deviations.T
    mean_variance = max(covariance.trace() / n_times, 1e-9)
    return np.linalg.inv(covariance / mean_variance + np.eye(n_times))


def _slopes(features: np.ndarray, predictor: np.ndarray) -> np.ndarray:
    """Each feature's slope on the evidence at each time, [time, feature].

    These are not an SVM's weights. An SVM also weights a channel that only cancels noise, so the sign of its weight
    does not say which category a channel prefers.

    Args:
        features: [time, trial, feature].
        predictor: Each trial's expected evidence, with a mean of 0. It is 0 for the trials that are held out.
    """
    weights = predictor / max(predictor @ predictor, 1e-9)
    slopes = weights.astype(features.dtype) @ features
    # Noise that the channels share would pass for a tuning of them all.
    return slopes - np.median(slopes, axis=1, keepdims=True)


def _course(slopes: np.ndarray) -> np.ndarray:
    """The one time course that best explains slopes [time, feature]. It is positive where it is large."""
    _, courses = np.linalg.eigh(slopes @ slopes.T)
    course = courses[:, -1]
    return course if (course**3).sum() >= 0 else -course


def _time_weights(course: np.ndarray, precision: np.ndarray) -> np.ndarray:
    """Three ways to add a feature up over time, [way, time].

    Returns:
        The weights that read the course with the least noise; the best of those that add up to 0; and those that read
        a trend instead.
    """
    response = precision @ course
    constant = precision.sum(axis=1)
    transient = response - constant * response.sum() / constant.sum()
    return np.stack([response, transient, _trend_weights(course)])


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


def describe() -> dict[str, object]:
    """Return the fixed values of the pooling, for `result.json`."""
    return {
        "drift_trials": DRIFT_TRIALS,
    }
