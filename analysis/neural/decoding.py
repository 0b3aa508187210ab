"""Cross-validated decoding at each time point and of the whole epoch, with permutation tests."""

from collections.abc import Sequence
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
from .svm import Machines

MIN_CLASS = 10  # trials of each class, for a target to be decoded
SMOOTHED_OVER = 0.05  # seconds, as in the paper
COSTS = (0.01, 0.1, 1.0, 10.0, 100.0)  # that the whole-epoch decoder chooses from
MAX_EPOCH_FEATURES = 20_000


def area(scores: np.ndarray, positive: np.ndarray, folds: np.ndarray | None = None) -> np.ndarray:
    """The ROC area along the first axis, or NaN with one class.

    Trials are compared only within a fold. Pooling the outputs of different decoders would bias it.
    """
    positive = np.broadcast_to(positive.reshape(positive.shape + (1,) * (scores.ndim - positive.ndim)), scores.shape)
    wins, pairs = np.zeros((2, *scores.shape[1:]))
    for rows in [slice(None)] if folds is None else [folds == fold for fold in np.unique(folds)]:
        n = (own := positive[rows]).sum(axis=0)
        wins += (rankdata(scores[rows], axis=0) * own).sum(axis=0, dtype=float) - n * (n + 1) / 2
        pairs += n * (len(own) - n)
    return np.divide(wins, pairs, out=np.full(np.shape(wins), np.nan), where=pairs > 0)


def smoothed(values: np.ndarray, times: np.ndarray) -> np.ndarray:
    step = np.diff(times).mean() if len(times) > 1 else STEP
    return uniform_filter1d(values, int(SMOOTHED_OVER / step + 1e-6) | 1, axis=0, mode="nearest")


def standardised(values: np.ndarray) -> np.ndarray:
    """[trial, feature], each with a mean of 0 and an SD of 1. No label is used."""
    x = values.reshape(len(values), -1).astype(np.float32)
    x -= x.mean(axis=0)
    sd = np.sqrt(np.einsum("nf,nf->f", x, x) / len(x))
    return x / np.where(sd > 0, sd, np.inf)


def high_confidence(ratings: pd.Series) -> np.ndarray:
    """Split as near to the median as the scale allows."""
    cut = min(np.unique(ratings), key=lambda cut: abs((ratings > cut).mean() - 0.5))
    return (ratings > cut).to_numpy()


@dataclass(frozen=True)
class Design:
    """What is decoded, and on which splits."""

    targets: list[str]
    labels: np.ndarray  # true for the first category and for high confidence, [trial, real or permuted, target]
    folds: np.ndarray
    notes: list[str]

    @classmethod
    def of(cls, trials: pd.DataFrame, settings: DecodeSettings) -> Self:
        """With no targets if even the stimuli are too few."""
        classes = {"stimulus": trials["stimulus"].to_numpy() == 1}
        if "response" in trials:
            classes["decision"] = trials["response"].to_numpy() == 1
        if "confidence" in trials and len(trials):
            classes["confidence"] = high_confidence(trials["confidence"])
        least = max(MIN_CLASS, settings.folds if isinstance(settings.folds, int) else 0)
        few = {name: n for name, y in classes.items() if (n := min(y.sum(), (~y).sum())) < least}
        notes = [f"{name} is not decoded: one class has {n} trials, and it needs {least}" for name, n in few.items()]
        if "stimulus" in few:
            return cls([], np.empty((len(trials), 1, 0), bool), np.zeros(len(trials), int), notes[:1])
        folds = _folds(trials, classes["stimulus"], settings.folds)
        apart = [name for name, y in classes.items() if name not in few and np.isnan(area(y, y, folds))]
        notes += [f"{name} is not decoded: no fold has both of its classes" for name in apart]
        targets = [name for name in classes if name not in (*few, *apart)] if "stimulus" not in apart else []
        # Shuffled within folds, so that a drift over the session cannot pass for a signal.
        rng, order = (
            np.random.default_rng(settings.seed),
            np.tile(np.arange(len(trials)), (1 + settings.permutations, 1)),
        )
        for fold in np.unique(folds):
            order[1:, folds == fold] = rng.permuted(order[1:, folds == fold], axis=1)
        labels = np.array([classes[name] for name in targets], bool).reshape(len(targets), len(trials)).T[order.T]
        return cls(targets, labels, folds, notes)

    @property
    def signs(self) -> np.ndarray:
        """The labels as a decoder takes them, with the real ones first."""
        return np.where(self.labels, np.int8(1), np.int8(-1)).reshape(len(self.labels), -1)

    def real(self, target: str) -> np.ndarray:
        return self.labels[:, 0, self.targets.index(target)]

    def areas(self, scores: np.ndarray) -> np.ndarray:
        return area(scores.reshape(self.labels.shape), self.labels, self.folds)


def _folds(trials: pd.DataFrame, stimulus: np.ndarray, given: int | str) -> np.ndarray:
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


@dataclass(frozen=True)
class Course:
    """Decoders at each time point."""

    auc: np.ndarray  # [time, real or permuted, target]
    scores: np.ndarray  # [time, trial, target], each from the decoder that was trained without it
    weights: np.ndarray  # [time, fold, feature, target]

    @classmethod
    def of(cls, values: np.ndarray, design: Design, cost: float, about: str = "") -> Self:
        parts = parallel_map(partial(_at_one_time, design, cost), list(values), about)
        return cls(*map(np.array, zip(*parts, strict=True)))

    def corrected_p(self, times: np.ndarray) -> np.ndarray:
        """Of the smoothed area, against each permutation's highest over time: [time, target]."""
        areas = smoothed(self.auc, times)
        return p_value(areas[:, 0], areas[:, 1:].max(axis=0)[:, None])


def p_value(real: np.ndarray, permuted: np.ndarray) -> np.ndarray:
    if not len(permuted):
        return np.full(real.shape, np.nan)
    return (1 + (permuted >= real - 1e-12).sum(axis=0)) / (1 + len(permuted))


def _at_one_time(design: Design, cost: float, values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    x, signs, n = standardised(values), design.signs, len(design.targets)
    machines, scores, weights = Machines(x, cost / x.shape[1]), np.empty(signs.shape, np.float32), []
    for fold in np.unique(design.folds):
        test = design.folds == fold
        scores[test], found = machines.decide(~test, test, signs, n)
        weights.append(found)
    return design.areas(scores), scores[:, :n].copy(), np.array(weights)


def whole_epoch(values: np.ndarray, times: np.ndarray, design: Design) -> pd.DataFrame:
    """One decoder of every time after onset. Each fold's cost is chosen on the other folds, for permutations too."""
    after = values[times >= 0]
    size = max(2, -(-after[:, 0].size // MAX_EPOCH_FEATURES))
    x = standardised(np.stack([part.mean(axis=0) for part in np.array_split(after, -(-len(after) // size))], axis=1))
    signs, names = design.signs, np.unique(design.folds)
    # With many folds, the inner ones are merged into four.
    inner = [np.where(design.folds == fold, -1, (design.folds - (design.folds > fold)) % 4) for fold in names]

    def with_cost(cost: float) -> tuple[np.ndarray, np.ndarray]:
        machines, outer, merits = Machines(x, cost / x.shape[1]), np.empty(signs.shape, np.float32), []
        for parts in inner:
            seen, scores = parts >= 0, np.zeros(signs.shape, np.float32)
            outer[~seen] = machines.decide(seen, ~seen, signs)[0]
            for part in np.unique(parts[seen]):
                scores[parts == part] = machines.decide(seen & (parts != part), parts == part, signs)[0]
            merits.append(np.nan_to_num(area(scores[seen], signs[seen] > 0, design.folds[seen])))
        return outer, np.array(merits)

    outer, merits = map(np.array, zip(*parallel_map(with_cost, COSTS, "Whole epoch"), strict=True))
    best = merits.argmax(axis=0)  # [fold, labelling]
    areas = design.areas(np.take_along_axis(outer, best[design.folds][None], axis=0)[0])
    costs: Sequence[float] = np.median(np.array(COSTS)[best[:, : len(design.targets)]], axis=0)
    return pd.DataFrame({"target": design.targets, "auc": areas[0], "p": p_value(areas[0], areas[1:]), "cost": costs})
