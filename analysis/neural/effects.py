"""How one participant's neural evidence goes with their confidence: the numbers behind the verdict.

They are differences of means and covariances. Unlike an ROC area, those are not biased by noise in the recording.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri
from scipy.stats import rankdata

from ...trials.tables.ratings import quantile_bins
from .decoding import Design
from .features import Features
from .forward import d_prime
from .pooling import PooledEvidence, pooled_evidence

TINY = 1e-9  # a variance below this is rounding error
MIN_D_PRIME = 0.5  # the reliability divides by d', and a smaller one would blow up its noise
N_PARTS = 20  # stretches of the session that are held out in turn. With five, the weights would miss a fifth of it
MAX_RATINGS = 6  # a finer scale is cut into this many levels, so that many trials share each one
# Halfway between the rules, confidence reads chosen - unchosen / 2, which is in proportion to B + S / 3.
HALFWAY_SHARE = 1 / 3


class Effect(NamedTuple):
    effect: float
    error: float  # the standard error over trials


class Behaviour(NamedTuple):
    """What is known of each trial apart from the recording."""

    is_face: np.ndarray
    chose_face: np.ndarray
    rating: np.ndarray  # a number for each level of the scale
    confidence: np.ndarray  # the rating as a score that is 1 higher, on average, on the high-confidence trials
    contrast: np.ndarray  # a number for each level
    rt: np.ndarray  # seconds, or NaN


def confidence_effects(features: Features, design: Design) -> pd.DataFrame:
    """Estimate every effect that `verdicts.neural_rule` tests. Its `EFFECTS` says what each one is.

    Args:
        features: One participant's trials.
        design: Their folds and labels, with stimulus, decision and confidence among the targets.

    Returns:
        A row for each kind of `evidence`, with its `effect` and standard `error`, in SDs of the pooled evidence.
        Some are NaN if the ratings do not vary under one of the choices.
    """
    table = features.trials.reindex(columns=["difficulty", "rt"])
    rating = quantile_bins(features.trials["confidence"].to_numpy(), MAX_RATINGS)
    trials = Behaviour(
        is_face=design.real("stimulus"),
        chose_face=design.real("decision"),
        rating=rating,
        confidence=_confidence_scores(rating, design.real("confidence")),
        contrast=table["difficulty"].factorize(use_na_sentinel=False)[0],
        rt=table["rt"].to_numpy(float),
    )
    expected, variance = _balance_given_choice(trials)
    first_after_onset = np.searchsorted(features.times, 0)
    # Folds that the user chose may keep apart trials that share a picture or a run, so they are not split further.
    parts = design.folds if "fold" in features.trials else np.arange(len(table)) * N_PARTS // len(table)
    evidence = pooled_evidence(features.values[first_after_onset:], expected, design.folds, parts)
    balance = _balance(evidence.plain, trials)
    chosen, unchosen = _by_choice(evidence.specific, trials)
    # Given the stimulus and the choice, the sum S of the two kinds of evidence has a variance of 1, and their balance
    # B the smaller `variance`. The congruent rule reads S + B, so confidence raises S by B's rise over that variance.
    total = chosen + unchosen
    congruent_total = (chosen - unchosen) / variance
    estimates = {
        "stimulus": _stimulus_effect(evidence.plain, trials),
        "balance": _confidence_effect(balance, trials),
        "chosen": _confidence_effect(chosen, trials),
        "unchosen": _confidence_effect(unchosen, trials),
        "sum": _confidence_effect(total, trials),
        "excess": _confidence_effect(total - congruent_total, trials),
        "halfway_excess": _confidence_effect(total - HALFWAY_SHARE * congruent_total, trials),
        "trend": _confidence_effect(evidence.trend.sum(axis=1), trials),
        "balance_at_equal_rt": _confidence_effect(balance, trials, at_equal_rt=True),
        "chosen_at_equal_rt": _confidence_effect(chosen, trials, at_equal_rt=True),
    }
    estimates["coupling"], estimates["coupling_excess"] = _coupling(evidence, trials, variance)
    estimates["covariance"] = _covariance(evidence, _cells(trials.is_face, trials.contrast))
    estimates["covariance_excess"] = _covariance_excess(evidence, trials, expected, variance)
    estimates["reliability"] = _reliability(evidence, trials)
    rows = [(name, *estimate) for name, estimate in estimates.items()]
    return pd.DataFrame(rows, columns=["evidence", "effect", "error"])


def _confidence_scores(rating: np.ndarray, sure: np.ndarray) -> np.ndarray:
    """Score each trial's rating, so that a slope on the scores is a difference between high and low confidence.

    Splitting a graded scale in two would throw away about a quarter of what it says.

    Args:
        rating: Each trial's level of the scale.
        sure: Whether it is among the higher half.
    """
    scores = ndtri((rankdata(rating) - 0.5) / len(rating))
    return scores / max(scores[sure].mean() - scores[~sure].mean(), TINY)


def _by_choice(pair: np.ndarray, trials: Behaviour) -> tuple[np.ndarray, np.ndarray]:
    """Turn evidence [trial, face or house] into the chosen and the unchosen evidence."""
    chosen = np.where(trials.chose_face, pair[:, 0], pair[:, 1])
    unchosen = np.where(trials.chose_face, pair[:, 1], pair[:, 0])
    return chosen, unchosen


def _balance(pair: np.ndarray, trials: Behaviour) -> np.ndarray:
    chosen, unchosen = _by_choice(pair, trials)
    return chosen - unchosen


def _cells(*labels: np.ndarray) -> np.ndarray:
    """Number the trials so that those which agree in every label share a number."""
    codes = np.ravel_multi_index([label.astype(int) for label in labels], [int(label.max()) + 1 for label in labels])
    return np.unique(codes, return_inverse=True)[1]


def _cell_means(values: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """Give each trial the mean of its cell."""
    return (np.bincount(cells, values) / np.bincount(cells))[cells]


def _within(values: np.ndarray, cells: np.ndarray) -> np.ndarray:
    return values - _cell_means(values, cells)


def _in_sds(values: np.ndarray) -> np.ndarray:
    return values / max(values.std(), TINY)


def _fitted(values: np.ndarray, predictors: np.ndarray) -> np.ndarray:
    """The least-squares fit of values [trial] by predictors [trial, predictor]."""
    return predictors @ np.linalg.lstsq(predictors, values)[0]


def _slope(outcome: np.ndarray, predictor: np.ndarray, cells: np.ndarray, halves: np.ndarray) -> Effect:
    """The slope of an outcome on a predictor within cells, averaged over the values of `halves`.

    The slope is sum(w * outcome) with w = predictor / sum(predictor^2), and its variance is sum(w^2 * residual^2).
    """
    outcome = _within(outcome, cells)
    predictor = _within(predictor, cells)
    sums_of_squares = np.bincount(halves, predictor**2)
    if sums_of_squares.min() < TINY:
        return Effect(np.nan, np.nan)
    weights = predictor / sums_of_squares[halves.astype(int)] / len(sums_of_squares)
    slope = float(weights @ outcome)
    # A cell's mean takes up one of its degrees of freedom.
    sizes = np.bincount(cells)[cells]
    squared_residuals = (outcome - slope * predictor) ** 2 * sizes / (sizes - 1).clip(min=1)
    return Effect(slope, float(np.sqrt(weights**2 @ squared_residuals)))


def _stimulus_effect(pair: np.ndarray, trials: Behaviour) -> Effect:
    """Face minus house evidence, on face trials less that on house trials."""
    face_minus_house = pair[:, 0] - pair[:, 1]
    return _gain(face_minus_house, trials.is_face, trials)


def _gain(reading: np.ndarray, predictor: np.ndarray, trials: Behaviour) -> Effect:
    """A reading's slope, within contrasts, on a predictor that its weights were trained to follow."""
    estimate = _slope(reading, predictor, _cells(trials.contrast), np.zeros_like(trials.contrast))
    # Each pair of trials counts twice, as either helps to train the weights that test the other.
    return Effect(estimate.effect, np.sqrt(2) * estimate.error)


def _product(first: Effect, second: Effect, factor: float = 1) -> Effect:
    """The product of two independent estimates and a known factor."""
    error = np.hypot(first.error * second.effect, first.effect * second.error)
    return Effect(factor * first.effect * second.effect, abs(factor) * error)


def _difference(first: Effect, second: Effect) -> Effect:
    """The difference of two independent estimates."""
    return Effect(first.effect - second.effect, np.hypot(first.error, second.error))


def _confidence_effect(outcome: np.ndarray, trials: Behaviour, at_equal_rt: bool = False) -> Effect:
    """How much higher an outcome is with high confidence than with low, at the same stimulus, contrast and choice.

    Both choices count equally, so it does not matter if one category has the better electrodes.
    """
    cells = _cells(trials.is_face, trials.contrast, trials.chose_face)
    confidence = _within(trials.confidence, cells)
    timed = np.isfinite(trials.rt)
    if at_equal_rt and timed.any():
        # A cubic in the RT's rank stands for any smooth way in which ratings might follow RT.
        ranks = np.full(len(confidence), 0.5)
        ranks[timed] = rankdata(trials.rt[timed]) / timed.sum()
        powers = np.column_stack([_within(ranks**power, cells) for power in (1, 2, 3)])
        confidence = confidence - _fitted(confidence, powers)
        outcome = outcome - _fitted(outcome, powers)
    return _slope(outcome, confidence, cells, trials.chose_face)


def _balance_given_choice(trials: Behaviour) -> tuple[np.ndarray, float]:
    """What signal detection theory says of the balance of evidence, once the stimulus and the choice are known.

    The balance is normal with an SD of 1, and the choice cuts it off at 0. If the choice has probability p = Phi(z),
    and h = phi(z) / p, the balance in its favour has the mean z + h and the variance 1 - h (h + z).

    Returns:
        Each trial's mean, positive for a face; and the variance, averaged over trials.
    """
    shown = _cells(trials.is_face, trials.contrast)
    face_rate = ((np.bincount(shown, trials.chose_face) + 0.5) / (np.bincount(shown) + 1))[shown]
    probability = np.where(trials.chose_face, face_rate, 1 - face_rate)
    z = ndtri(probability)
    hazard = np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi) / probability
    means = np.where(trials.chose_face, 1, -1) * (z + hazard)
    return means, float(np.mean(1 - hazard * (hazard + z)))


def _coupling(evidence: PooledEvidence, trials: Behaviour, variance: float) -> tuple[Effect, Effect]:
    """Among trials with one rating, the slope of the sum of the evidence on the strength of its balance.

    Power that goes with the rating cannot change this slope, wherever and whenever it lies. Over all ratings the sum
    and the balance are independent. The balance rule leaves them so. Under the congruent rule, a trial with a weak
    balance needs a large sum to earn the same rating, so within a rating the slope is negative.

    Args:
        evidence: The pooled evidence.
        trials: The behaviour.
        variance: As `_balance_given_choice` gives it.

    Returns:
        The slope, and the slope less what the congruent rule predicts.
    """
    # The stimulus does not make a cell here, because whether the choice was right is a sign of the balance.
    cells = _cells(trials.contrast, trials.chose_face)
    correct = trials.is_face == trials.chose_face
    strength = _in_sds(_within(correct, cells)) + _in_sds(_within(_balance(evidence.plain, trials), cells))
    strength = _in_sds(strength)
    rating_cells = _cells(cells, trials.rating)
    slope = _slope(evidence.local.sum(axis=1), strength, rating_cells, trials.chose_face)

    # The covariance over all trials is 0, so the covariance within ratings is minus that between them:
    #   slope = -cov(sum, confidence) * (the rise in strength with confidence) / var(strength within ratings),
    # and under the congruent rule cov(sum, confidence) = var(confidence) * (the rise in the balance) / variance.
    balance_rise = _confidence_effect(_balance(evidence.local, trials), trials)
    strength_rise = _slope(strength, trials.confidence, cells, trials.chose_face)
    confidence_variance = _within(trials.confidence, _cells(cells, trials.is_face)).var()
    factor = confidence_variance / variance / max(_within(strength, rating_cells).var(), TINY)
    predicted = _product(balance_rise, strength_rise, -factor)
    return slope, _difference(slope, predicted)


def _covariance(evidence: PooledEvidence, cells: np.ndarray) -> Effect:
    """The covariance of face and house evidence within cells."""
    products = _within(evidence.local[:, 0], cells) * _within(evidence.local[:, 1], cells)
    return Effect(products.mean(), products.std() / np.sqrt(len(products)))


def _covariance_excess(evidence: PooledEvidence, trials: Behaviour, expected: np.ndarray, variance: float) -> Effect:
    """How far face and house evidence covary above what opposition predicts. It is positive if their sum is recorded.

    If the categories are coded by opposition, both readings follow the balance alone. Their covariance is then the
    balance's variance times their two slopes on it, of which one is negative.

    Args:
        evidence: The pooled evidence.
        trials: The behaviour.
        expected: Each trial's balance, as `_balance_given_choice` gives it.
        variance: The balance's variance about that.
    """
    observed = _covariance(evidence, _cells(trials.is_face, trials.contrast, trials.chose_face))
    face_gain = _gain(evidence.local[:, 0], expected, trials)
    house_gain = _gain(evidence.local[:, 1], expected, trials)
    return _difference(observed, _product(face_gain, house_gain, variance))


def _reliability(evidence: PooledEvidence, trials: Behaviour) -> Effect:
    """The share of the pooled evidence's variance that is signal, for the two readings that `_coupling` pairs.

    The true face minus house evidence, each in its SDs, differs between the stimuli by sqrt(2) d'. A reading's gain is
    its own difference over that, and the reliability is the product of the two gains.
    """
    true_difference = np.sqrt(2) * max(d_prime(trials.is_face, trials.chose_face), MIN_D_PRIME)
    plain = _stimulus_effect(evidence.plain, trials)
    local = _stimulus_effect(evidence.local, trials)
    product = max(plain.effect, 0) * local.effect
    # The two readings share most of their noise, so their errors add.
    error = abs(plain.effect) * local.error + abs(local.effect) * plain.error
    return Effect(product / true_difference**2, error / true_difference**2)


def describe() -> dict[str, object]:
    """Return the fixed values of the effects, for `result.json`."""
    return {
        "min_d_prime": MIN_D_PRIME,
        "n_parts": N_PARTS,
        "max_ratings": MAX_RATINGS,
        "halfway_share": HALFWAY_SHARE,
    }
