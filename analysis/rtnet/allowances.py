"""The paper's strategies again, with noise allowed in the ratings and under the settings known to move their ranking.

Each strategy gets the settings that suit the whole group best, so none is ruled out by a choice of ours. The table is
[condition, stimulus, error or correct, rating], and only the ratings are scored.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from ...trials import N_DIGITS
from ..families.fits import ModelFit, Outcomes, Refits, condition_name
from ..inputs.counts import ONE_LEVEL
from ..strategies import STRATEGIES, Strategy
from .fitting import GroupModel, guessed_shares, strategy_names
from .matching import PAPER_THRESHOLDS, Match
from .noisy_ratings import (
    Cells,
    RatingFits,
    describe_noisy_ratings,
    fit_noisy_ratings,
    fit_with_few_and_many_slips,
    speed_regressor,
)
from .sample import Sample
from .scores import histograms, normal_scores, standard_scores

# Criteria that shift with the instruction let Softmax pass for Top2Diff. A winner need not beat that, unless the shift
# lowers the best deviance by this much a trial. Smaller gains come from the simulation's own error.
SHIFT_NEEDED = 0.02
LEAKS = (0.15, 0.35)
PRIOR_RUNS = 3  # of all digits with the same condition and outcome, added to each cell so that none is empty
_N_USUAL = 10_000  # simulated trials that set the scale of a strategy's variable


@dataclass(frozen=True)
class Setting:
    """How a fit departs from the paper's procedure, beyond its noise and slips."""

    own_scale: bool = False
    wrong_keys: bool = False  # a lapse is rated as the choice that was meant, and not by a guess
    leak: float = 0  # the share of trials that get the rating of another under the same instruction
    other_sum: bool = False
    thresholds: tuple[float, ...] | None = None  # by instruction, in place of the matched ones
    shared_covariance: bool = False
    shifting: bool = False


@dataclass(frozen=True)
class _Fit:
    setting: Setting
    ratings: RatingFits  # a batch over people
    log_likelihood: np.ndarray

    @property
    def mean_aic(self) -> float:
        """Up to the parameters that all settings have."""
        return float(2 * self.setting.shifting - 2 * self.log_likelihood.mean())


class Allowances:
    """Refits for any people who share one match of RTNet."""

    def __init__(self, group: GroupModel) -> None:
        self._group = group
        self._sample = cache(self._draw)
        self._score_counts = cache(self._count_scores)
        instructions = np.array([instruction for _, instruction in group.conditions.names])
        self._speed = speed_regressor(instructions).repeat(2 * N_DIGITS)
        decided = np.bincount(group.sample.cell, group.sample.weight, len(self._speed))
        lapse = group.fitter.settings.lapse
        guessed = lapse * guessed_shares(decided)
        self._lapsed = guessed / (guessed + (1 - lapse) * decided).clip(1e-300)

    def refit(self, counts: np.ndarray) -> Refits:
        """Fit counts[person, condition, stimulus, error or correct, rating]."""
        counts = counts.reshape(len(counts), -1, counts.shape[-1])
        names = strategy_names(self._group.fitter.settings)
        steady = {}
        lenient = {}
        for rule in self._group.models:
            steady[rule] = self._best_without_shift(rule, counts)
            lenient[rule] = self._best_with_shift(rule, counts, steady[rule])
        gain = min(fit.mean_aic for fit in steady.values()) - min(fit.mean_aic for fit in lenient.values())
        noisy = lenient if gain > SHIFT_NEEDED * counts.sum() / len(counts) else steady

        def by_name(fits: dict[Strategy, _Fit]) -> dict[str, ModelFit]:
            return {name: _as_model_fit(name, fits[STRATEGIES[name]], counts) for name in names}

        settings = {name: ", ".join(self._in_words(lenient[STRATEGIES[name]].setting)) for name in names}
        return Refits(counts, by_name(noisy), by_name(lenient), settings)

    def _best_without_shift(self, rule: Strategy, counts: np.ndarray) -> _Fit:
        """Try one change at a time, and keep each that helps."""
        best = self._fit(rule, Setting(), counts, None)
        changes = [
            {"wrong_keys": True},
            *({"leak": share} for share in LEAKS),
            {"own_scale": True},
            {"other_sum": True},
        ]
        changes += [{"thresholds": each} for each in self._thresholds()]
        for change in [*changes, {"shared_covariance": True}]:
            best = self._better(rule, replace(best.setting, **change), counts, best)
        return best

    def _best_with_shift(self, rule: Strategy, counts: np.ndarray, steady: _Fit) -> _Fit:
        """Some changes helped only by standing in for the shift, so they are tried again beside it."""
        if not np.ptp(self._speed):
            return steady
        best = self._fit(rule, replace(steady.setting, shifting=True), counts, steady)
        for name in ("own_scale", "other_sum"):
            best = self._better(rule, replace(best.setting, **{name: not getattr(best.setting, name)}), counts, best)
        return min(steady, best, key=lambda fit: fit.mean_aic)

    def _better(self, rule: Strategy, setting: Setting, counts: np.ndarray, best: _Fit) -> _Fit:
        if np.array_equal(self._under(rule, setting), self._under(rule, best.setting)):
            return best  # as when the covariance changes, for a strategy that reads no posterior
        return min(best, self._fit(rule, setting, counts, best), key=lambda fit: fit.mean_aic)

    def _fit(self, rule: Strategy, setting: Setting, counts: np.ndarray, earlier: _Fit | None) -> _Fit:
        distributions = self._under(rule, setting)[None]
        # The criteria are the same after every response, as they are in the paper.
        response = np.zeros(len(self._speed), int)
        guessed = np.zeros(len(self._speed)) if setting.wrong_keys else self._lapsed
        cells = Cells(self._speed * setting.shifting, response, guessed, n_options=1)
        if earlier is None:
            ratings = fit_with_few_and_many_slips(distributions, counts, cells)
        else:
            ratings = fit_noisy_ratings(distributions, counts, cells, earlier.ratings.parameters)
        return _Fit(setting, ratings, (counts * np.log(ratings.probabilities)).sum(axis=(1, 2)))

    def _thresholds(self) -> list[tuple[float, ...]]:
        """The paper's, and one threshold for both instructions. A user's own are left alone."""
        fitter = self._group.fitter
        if fitter.settings.thresholds:
            return []
        instructions = self._group.conditions.instructions
        papers = tuple(PAPER_THRESHOLDS[name] for name in instructions)
        equal = (PAPER_THRESHOLDS[ONE_LEVEL],) * len(instructions)
        matched = tuple(fitter.bank.grid.thresholds[place] for place in self._group.match.threshold_index)
        return [each for each in dict.fromkeys([papers, equal]) if each != matched]

    def _under(self, rule: Strategy, setting: Setting) -> np.ndarray:
        """The distribution of the rule's scores in each cell, [cell, bin]."""
        mass = self._score_counts(rule, replace(setting, shifting=False, wrong_keys=False, leak=0))
        distributions = mass / mass.sum(axis=-1, keepdims=True)
        if setting.wrong_keys:
            meant = mass.sum(axis=-2, keepdims=True) / mass.sum(axis=(-2, -1), keepdims=True)
            lapsed = self._lapsed.reshape(-1, N_DIGITS, 2, 1)
            distributions = (1 - lapsed) * distributions + lapsed * meant
        # Instructions come in blocks, so a rating that leaks from the last trial was made under the same one.
        same_instruction = self._speed[:, None] == self._speed
        usual = same_instruction @ mass.reshape(len(self._speed), -1)
        usual /= usual.sum(axis=-1, keepdims=True)
        return (1 - setting.leak) * distributions.reshape(usual.shape) + setting.leak * usual

    def _count_scores(self, rule: Strategy, setting: Setting) -> np.ndarray:
        """Simulated trials in [condition, stimulus, error or correct, bin]."""
        sample = self._sample(setting.other_sum, setting.thresholds, setting.shared_covariance)
        values = np.asarray(rule(sample.readout), float)
        cumulative = sample.weight.cumsum()
        usual = values[np.searchsorted(cumulative, (np.arange(_N_USUAL) + 0.5) / _N_USUAL * cumulative[-1])]
        scores = standard_scores(values, usual) if setting.own_scale else normal_scores(values, usual)
        mass = histograms(scores, sample.cell, sample.weight / sample.weight.mean(), len(self._speed))
        mass = mass.reshape(-1, N_DIGITS, 2, mass.shape[-1])
        pooled = mass.sum(axis=1, keepdims=True) + 1e-6  # a condition may have no errors, or no trials
        return mass + PRIOR_RUNS * pooled / pooled.sum(axis=-1, keepdims=True)

    def _draw(self, other_sum: bool, thresholds: tuple[float, ...] | None, shared_covariance: bool) -> Sample:
        fitter = self._group.fitter
        match = self._group.match
        if thresholds:
            match = Match(match.noise_shares, np.searchsorted(fitter.bank.grid.thresholds, thresholds))
        bank, moments = (fitter.other_bank, fitter.other_moments) if other_sum else (fitter.bank, fitter.moments)
        return Sample.draw(bank, moments, self._group.conditions, match, shared_covariance)

    def _in_words(self, setting: Setting) -> Iterator[str]:
        if setting.other_sum:
            yield f"summed {self._group.fitter.other_bank.grid.summed}"
        if setting.thresholds:
            yield "thresholds " + " and ".join(f"{value:g}" for value in sorted(setting.thresholds))
        if setting.shared_covariance:
            yield "one covariance for all stimuli"
        if setting.leak:
            yield f"{setting.leak:.0%} of ratings leaking from another trial"
        if setting.wrong_keys:
            yield "lapses that are wrong keys"
        if setting.own_scale:
            yield "noise on the variable's own scale"
        if setting.shifting:
            yield "criteria that shift with the instruction"


def describe_allowances() -> dict[str, object]:
    """The constants of these refits, for `result.json`."""
    return {"shift_needed": SHIFT_NEEDED, "leaks": LEAKS, "prior_runs": PRIOR_RUNS, "ratings": describe_noisy_ratings()}


def strategy_outcomes(group: GroupModel, counts: np.ndarray, criteria: Mapping[str, np.ndarray]) -> Outcomes:
    """What the paper's own fits expect of counts[person, condition, stimulus, error or correct, rating]."""
    n_trials = counts.sum(axis=-1, keepdims=True)
    expected = {}
    for name, own in criteria.items():
        shares = group.rating_shares(name, own)
        expected[name] = (n_trials * shares / shares.sum(axis=-1, keepdims=True).clip(1e-300)).sum(axis=2)
    return Outcomes(list(map(condition_name, group.conditions.names)), counts.sum(axis=2), expected)


def _as_model_fit(name: str, fit: _Fit, counts: np.ndarray) -> ModelFit:
    n_trials = counts.sum(axis=(1, 2))
    n_parameters = int(fit.setting.shifting)
    return ModelFit(name, {}, fit.log_likelihood, n_parameters, n_trials, fit.ratings.probabilities, np.empty(0))
