"""Cross-validated decoding at each time point and of the whole epoch, with permutation tests.

A *target* is what is decoded: the stimulus, the decision or confidence. A *labelling* is one target's labels, either
as they were or in one permutation. AUC is the area under the ROC curve, which is 0.5 at chance.
"""

import math
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
import pandas as pd
from scipy.ndimage import uniform_filter1d
from scipy.stats import rankdata
from sklearn.model_selection import StratifiedKFold

from ...core.advice import Doubt, Remedy
from ...model.parallel import parallel_map
from .settings import MAX_FOLDS, STEP, DecodeSettings
from .svm import MAX_STEPS, TOLERANCE, BatchedLinearSVC

MIN_CLASS = 10  # trials of each class, for a target to be decoded
SMOOTHED_OVER = 0.05  # seconds, as in the paper
COSTS = (0.01, 0.1, 1.0, 10.0, 100.0)  # that the whole-epoch decoder chooses from
MAX_EPOCH_FEATURES = 20_000
MAX_INNER_FOLDS = 4  # on which that choice is made


def roc_auc(scores: np.ndarray, positive: np.ndarray, folds: np.ndarray | None = None) -> np.ndarray:
    """Compute the share of pairs of a positive and a negative trial in which the positive one scores higher.

    Args:
        scores: [trial, ...].
        positive: True for the trials of the positive class. It has the scores' shape, or only their first axes.
        folds: Each trial's fold. Trials are paired only within a fold, as pooling the outputs of different decoders
            would bias the area.

    Returns:
        The AUC, with the scores' shape less the first axis. It is NaN where there is no such pair.
    """
    missing_axes = (1,) * (scores.ndim - positive.ndim)
    positive = np.broadcast_to(positive.reshape(positive.shape + missing_axes), scores.shape)
    n_wins = np.zeros(scores.shape[1:])
    n_pairs = np.zeros(scores.shape[1:])
    rows_of_folds = [slice(None)] if folds is None else [folds == fold for fold in np.unique(folds)]
    for rows in rows_of_folds:
        is_positive = positive[rows]
        n_positive = is_positive.sum(axis=0)
        rank_sum = (rankdata(scores[rows], axis=0) * is_positive).sum(axis=0, dtype=float)
        n_wins += rank_sum - n_positive * (n_positive + 1) / 2  # the Mann-Whitney U
        n_pairs += n_positive * (len(is_positive) - n_positive)
    return np.divide(n_wins, n_pairs, out=np.full(n_wins.shape, np.nan), where=n_pairs > 0)


def smoothed(values: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Return the moving average of values [time, ...] over `SMOOTHED_OVER`. `times` are in seconds."""
    step = np.diff(times).mean() if len(times) > 1 else STEP
    width = int(SMOOTHED_OVER / step + 1e-6)
    if width % 2 == 0:  # an even width would shift the curve in time
        width += 1
    return uniform_filter1d(values, width, axis=0, mode="nearest")


def standardised(values: np.ndarray) -> np.ndarray:
    """Turn values [trial, ...] into features [trial, feature] with a mean of 0 and an SD of 1. No label is used."""
    x = values.reshape(len(values), -1).astype(np.float32)
    x -= x.mean(axis=0)
    sd = np.sqrt(np.einsum("nf,nf->f", x, x) / len(x))
    return x / np.where(sd > 0, sd, np.inf)


def high_confidence(ratings: pd.Series) -> np.ndarray:
    """Return whether each rating is high, by a split as near to the median as the scale allows."""
    cut = min(np.unique(ratings), key=lambda cut: abs((ratings > cut).mean() - 0.5))
    return (ratings > cut).to_numpy()


def p_value(real: np.ndarray, permuted: np.ndarray) -> np.ndarray:
    """Compute p = (1 + the permutations that reach the real value) / (1 + all permutations).

    Args:
        real: The statistics of the real labels, in any shape.
        permuted: Those of the permutations, along one more axis in front.

    Returns:
        An array like `real`, which is NaN if there is no permutation.
    """
    if not len(permuted):
        return np.full(real.shape, np.nan)
    n_reaching = (permuted >= real - 1e-12).sum(axis=0)
    return (1 + n_reaching) / (1 + len(permuted))


@dataclass(frozen=True)
class Design:
    """What is decoded, and on which splits.

    Attributes:
        targets: Those of "stimulus", "decision" and "confidence" that can be decoded.
        labels: True for the first category and for high confidence, [trial, real and then permuted, target].
        folds: Each trial's fold, from 0.
        notes: Why any target is not decoded.
    """

    targets: list[str]
    labels: np.ndarray
    folds: np.ndarray
    notes: list[str]

    @classmethod
    def of(cls, trials: pd.DataFrame, settings: DecodeSettings) -> Self:
        """Make the design for one participant's trials. It has no targets if even the stimulus cannot be decoded."""
        classes = _classes(trials)
        n_needed = max(MIN_CLASS, settings.folds) if isinstance(settings.folds, int) else MIN_CLASS
        notes = {}  # for each target that is not decoded
        for target, positive in classes.items():
            n_rarer = min(positive.sum(), (~positive).sum())
            if n_rarer < n_needed:
                notes[target] = f"{target} is not decoded: one class has {n_rarer} trials, and it needs {n_needed}"
        if "stimulus" in notes:
            return cls([], np.empty((len(trials), 1, 0), bool), np.zeros(len(trials), int), [notes["stimulus"]])

        folds = _folds(trials, classes["stimulus"], settings.folds)
        for target, positive in classes.items():
            if target not in notes and np.isnan(roc_auc(positive, positive, folds)):
                notes[target] = f"{target} is not decoded: no fold has both of its classes"
        targets = [] if "stimulus" in notes else [target for target in classes if target not in notes]

        real_labels = np.array([classes[target] for target in targets], bool).reshape(len(targets), len(trials)).T
        orders = _trial_orders(folds, settings.permutations, settings.seed)
        return cls(targets, real_labels[orders.T], folds, list(notes.values()))

    @property
    def signs(self) -> np.ndarray:
        """The labels as a decoder takes them: -1 or 1, [trial, labelling], with the real labellings first."""
        return np.where(self.labels, np.int8(1), np.int8(-1)).reshape(len(self.labels), -1)

    def real(self, target: str) -> np.ndarray:
        """Return one target's real labels, [trial]."""
        return self.labels[:, 0, self.targets.index(target)]

    def areas(self, scores: np.ndarray) -> np.ndarray:
        """Turn decision values [trial, labelling] into AUCs [real and then permuted, target]."""
        return roc_auc(scores.reshape(self.labels.shape), self.labels, self.folds)


def _classes(trials: pd.DataFrame) -> dict[str, np.ndarray]:
    """For each target that the trials have, whether each trial is of its positive class."""
    classes = {"stimulus": trials["stimulus"].to_numpy() == 1}
    if "response" in trials:
        classes["decision"] = trials["response"].to_numpy() == 1
    if "confidence" in trials and len(trials):
        classes["confidence"] = high_confidence(trials["confidence"])
    return classes


def _folds(trials: pd.DataFrame, stimulus: np.ndarray, given: int | str) -> np.ndarray:
    """Each trial's fold. `given` is a number of folds, or the user's name for the column `fold`."""
    if isinstance(given, str):
        folds, levels = trials["fold"].factorize()
        if not 3 <= len(levels) <= MAX_FOLDS:
            cause = f"{given} has {len(levels):,} levels, and leaving each out in turn takes 3 to {MAX_FOLDS}."
            raise Doubt(cause, Remedy("For five folds of consecutive trials", folds=5))
        return folds
    folds = np.empty(len(stimulus), int)
    # Unshuffled, so that a trial's neighbours in time are left out with it.
    for fold, (_, test) in enumerate(StratifiedKFold(given).split(stimulus, stimulus)):
        folds[test] = fold
    return folds


def _trial_orders(folds: np.ndarray, n_permutations: int, seed: int) -> np.ndarray:
    """The trials' numbers in their real order and then in each permutation, [1 + permutation, trial]."""
    rng = np.random.default_rng(seed)
    orders = np.tile(np.arange(len(folds)), (1 + n_permutations, 1))
    # Shuffled within folds, so that a drift over the session cannot pass for a signal.
    for fold in np.unique(folds):
        orders[1:, folds == fold] = rng.permuted(orders[1:, folds == fold], axis=1)
    return orders


@dataclass(frozen=True)
class TimeCourse:
    """Decoders at each time point.

    Attributes:
        auc: [time, real and then permuted, target].
        scores: Decision values, [time, trial, target]. Each is from the decoder that was trained without that trial.
        weights: [time, fold, feature, target], for standardised features.
    """

    auc: np.ndarray
    scores: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, design: Design, cost: float, about: str = "") -> Self:
        """Train and test the decoders.

        Args:
            values: The features, [time, trial, electrode, band].
            design: The labels and the folds.
            cost: The SVM's C times the number of features.
            about: The label of the progress bar.
        """
        each_time = parallel_map(partial(_decode_one_time, design, cost), list(values), about)
        auc, scores, weights = zip(*each_time, strict=True)
        return cls(np.array(auc), np.array(scores), np.array(weights))

    def corrected_p(self, times: np.ndarray) -> np.ndarray:
        """Test the smoothed AUC against each permutation's highest over time, and return p, [time, target]."""
        auc = smoothed(self.auc, times)
        highest_permuted = auc[:, 1:].max(axis=0)
        return p_value(auc[:, 0], highest_permuted[:, None])


def _decode_one_time(design: Design, cost: float, values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """One time point's part of each attribute of `TimeCourse`."""
    x = standardised(values)
    signs = design.signs
    n_targets = len(design.targets)
    classifier = BatchedLinearSVC(x, cost / x.shape[1])
    scores = np.empty(signs.shape, np.float32)
    weights = []
    for fold in np.unique(design.folds):
        test = design.folds == fold
        scores[test], fold_weights = classifier.decide(~test, test, signs, n_targets)
        weights.append(fold_weights)
    return design.areas(scores), scores[:, :n_targets].copy(), np.array(weights)


def whole_epoch(values: np.ndarray, times: np.ndarray, design: Design) -> pd.DataFrame:
    """Decode from all the times after onset at once.

    Each fold's cost is chosen on the other folds (nested cross-validation), and so is each permutation's.

    Args:
        values: The features, [time, trial, electrode, band].
        times: In seconds from onset.
        design: The labels and the folds.

    Returns:
        A row for each `target`, with its `auc`, its permutation `p` and the median of the folds' `cost`.
    """
    x = _epoch_features(values[times >= 0])
    each_cost = parallel_map(partial(_nested_scores, x, design), COSTS, "Whole epoch")
    scores, inner_auc = zip(*each_cost, strict=True)
    best_cost = np.argmax(inner_auc, axis=0)  # an index into COSTS, [fold, labelling]
    chosen_scores = np.take_along_axis(np.array(scores), best_cost[design.folds][None], axis=0)[0]
    auc = design.areas(chosen_scores)
    real_costs = np.array(COSTS)[best_cost[:, : len(design.targets)]]
    return pd.DataFrame(
        {"target": design.targets, "auc": auc[0], "p": p_value(auc[0], auc[1:]), "cost": np.median(real_costs, axis=0)}
    )


def _epoch_features(values: np.ndarray) -> np.ndarray:
    """Average values [time, trial, ...] in bins of time, and set the bins side by side as [trial, feature]."""
    times_per_bin = max(2, math.ceil(values[:, 0].size / MAX_EPOCH_FEATURES))
    bins = np.array_split(values, math.ceil(len(values) / times_per_bin))
    return standardised(np.stack([part.mean(axis=0) for part in bins], axis=1))


def _nested_scores(x: np.ndarray, design: Design, cost: float) -> tuple[np.ndarray, np.ndarray]:
    """At one cost: the held-out decision values [trial, labelling], and the AUC without each fold [fold, labelling]."""
    classifier = BatchedLinearSVC(x, cost / x.shape[1])
    signs = design.signs
    scores = np.empty(signs.shape, np.float32)
    inner_auc = []
    for fold in np.unique(design.folds):
        seen = design.folds != fold
        scores[~seen], _ = classifier.decide(seen, ~seen, signs)

        # The other folds are numbered without a gap, and merged if there are many.
        inner_folds = (design.folds - (design.folds > fold)) % MAX_INNER_FOLDS
        inner_scores = np.zeros(signs.shape, np.float32)
        for inner_fold in np.unique(inner_folds[seen]):
            test = seen & (inner_folds == inner_fold)
            inner_scores[test], _ = classifier.decide(seen & ~test, test, signs)
        auc = roc_auc(inner_scores[seen], signs[seen] > 0, design.folds[seen])
        inner_auc.append(np.nan_to_num(auc))
    return scores, np.array(inner_auc)


def describe() -> dict[str, object]:
    """Return the fixed values of the decoders, for `result.json`."""
    return {
        "min_class": MIN_CLASS,
        "smoothed_over": SMOOTHED_OVER,
        "costs": COSTS,
        "max_epoch_features": MAX_EPOCH_FEATURES,
        "max_inner_folds": MAX_INNER_FOLDS,
        "svm_tolerance": TOLERANCE,
        "svm_max_steps": MAX_STEPS,
    }
