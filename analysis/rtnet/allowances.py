"""The paper's strategies again, with noise allowed in the ratings and under the settings known to move their ranking.

Each strategy gets the settings that suit the whole group best, so none is ruled out by a choice of ours. A cell is a
place in [condition, stimulus, error or correct], and only the ratings within each cell are scored.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from ...trials import N_DIGITS
from ..families.fits import ModelFit, Outcomes, Refits, condition_name
from ..inputs.counts import ONE_LEVEL
from ..strategies import Strategy
from .coding import speed_regressor
from .fitting import GroupModel, guessed_shares
from .matching import PAPER_THRESHOLDS, Match
from .noisy_ratings import RatingFits, describe_noisy_ratings, fit_noisy_ratings, fit_with_few_and_many_slips
from .rating_likelihood import Cells
from .sample import SimulatedTrials
from .scores import histograms, normal_scores, standard_scores

# Criteria that shift with the instruction let Softmax pass for Top2Diff. A winner need not beat that, unless the shift
# lowers the best deviance by this much a trial. Smaller gains come from the simulation's own error.
SHIFT_NEEDED = 0.02
LEAKS = (0.15, 0.35)
PRIOR_RUNS = 3  # of all digits with the same condition and outcome, added to each cell so that none is empty
_N_USUAL = 10_000  # simulated trials that set the scale of a strategy's variable


def describe_allowances() -> dict[str, object]:
    """The constants of these refits, for `result.json`."""
    return {"shift_needed": SHIFT_NEEDED, "leaks": LEAKS, "prior_runs": PRIOR_RUNS, "ratings": describe_noisy_ratings()}


@dataclass(frozen=True)
class Departures:
    """How a refit departs from the paper's procedure, beyond its noise and slips.

    Attributes:
        own_scale: The noise adds to the strategy's variable as it is, and not to its normal scores.
        wrong_keys: A lapse is rated as the choice that was meant, and not by a guess.
        leak: The share of trials that get the rating of another trial under the same instruction.
        other_sum: The strategy reads the kind of summed evidence that the settings did not choose.
        thresholds: By instruction, in place of the matched ones.
        shared_covariance: The posteriors use one covariance for all stimuli.
        shifting: The criteria shift with the instruction.
    """

    own_scale: bool = False
    wrong_keys: bool = False
    leak: float = 0
    other_sum: bool = False
    thresholds: tuple[float, ...] | None = None
    shared_covariance: bool = False
    shifting: bool = False


@dataclass(frozen=True)
class _Refit:
    """One strategy's fit of everyone's ratings, under one set of departures."""

    departures: Departures
    ratings: RatingFits  # a batch over people
    log_likelihood: np.ndarray  # [person]

    @property
    def n_extra_parameters(self) -> int:
        """Those beyond the ones that all refits have."""
        return 1 if self.departures.shifting else 0

    @property
    def mean_aic(self) -> float:
        return float(2 * self.n_extra_parameters - 2 * self.log_likelihood.mean())


class Allowances:
    """Refits for any people who share one group's match of the network."""

    def __init__(self, group: GroupModel) -> None:
        self._group = group
        self._preparation = group.preparation
        # Many refits share their simulated trials, or the counts of their scores.
        self._cached_sample = cache(self._sample)
        self._cached_score_counts = cache(self._score_counts)

        instructions = np.array([instruction for _, instruction in group.conditions.names])
        self._speed = speed_regressor(instructions).repeat(2 * N_DIGITS)  # [cell]
        lapse = group.preparation.settings.lapse
        decided = np.bincount(group.sample.cell, group.sample.weight, group.n_cells)
        guessed = lapse * guessed_shares(decided)
        self._lapsed = guessed / (guessed + (1 - lapse) * decided).clip(1e-300)  # P(lapse | cell)

    def refit(self, counts: np.ndarray) -> Refits:
        """Return each strategy's best refits of counts[person, condition, stimulus, error or correct, rating]."""
        counts = counts.reshape(len(counts), -1, counts.shape[-1])
        steady = {}
        lenient = {}
        for strategy in self._group.models:
            steady[strategy] = self._best_without_shift(strategy, counts)
            lenient[strategy] = self._best_with_shift(strategy, counts, steady[strategy])
        best_steady = min(refit.mean_aic for refit in steady.values())
        best_lenient = min(refit.mean_aic for refit in lenient.values())
        trials_per_person = counts.sum() / len(counts)
        shift_is_needed = best_steady - best_lenient > SHIFT_NEEDED * trials_per_person
        noisy = lenient if shift_is_needed else steady

        named = self._group.strategies.items()
        return Refits(
            counts,
            {name: _as_model_fit(name, noisy[strategy], counts) for name, strategy in named},
            {name: _as_model_fit(name, lenient[strategy], counts) for name, strategy in named},
            {name: ", ".join(self._in_words(lenient[strategy].departures)) for name, strategy in named},
        )

    def _best_without_shift(self, strategy: Strategy, counts: np.ndarray) -> _Refit:
        """Try one change at a time, and keep each that helps."""
        changes = [
            {"wrong_keys": True},
            *({"leak": share} for share in LEAKS),
            {"own_scale": True},
            {"other_sum": True},
            *({"thresholds": thresholds} for thresholds in self._other_thresholds()),
            {"shared_covariance": True},
        ]
        best = self._fit(strategy, Departures(), counts, earlier=None)
        for change in changes:
            best = self._better(strategy, replace(best.departures, **change), counts, best)
        return best

    def _best_with_shift(self, strategy: Strategy, counts: np.ndarray, steady: _Refit) -> _Refit:
        """Some changes helped only by standing in for the shift, so they are tried again beside it."""
        if not np.ptp(self._speed):  # there is one instruction
            return steady
        best = self._fit(strategy, replace(steady.departures, shifting=True), counts, steady)
        other_scale = replace(best.departures, own_scale=not best.departures.own_scale)
        best = self._better(strategy, other_scale, counts, best)
        other_sum = replace(best.departures, other_sum=not best.departures.other_sum)
        best = self._better(strategy, other_sum, counts, best)
        return min(steady, best, key=lambda refit: refit.mean_aic)

    def _better(self, strategy: Strategy, departures: Departures, counts: np.ndarray, best: _Refit) -> _Refit:
        """The refit under these departures if it beats the best so far, and otherwise that best."""
        if np.array_equal(self._distributions(strategy, departures), self._distributions(strategy, best.departures)):
            return best  # as when the covariance changes, for a strategy that reads no posterior
        tried = self._fit(strategy, departures, counts, best)
        return min(best, tried, key=lambda refit: refit.mean_aic)

    def _fit(self, strategy: Strategy, departures: Departures, counts: np.ndarray, earlier: _Refit | None) -> _Refit:
        """Fit counts[person, cell, rating], starting from an earlier refit if there is one."""
        distributions = self._distributions(strategy, departures)[None]
        zeros = np.zeros(self._group.n_cells)
        cells = Cells(
            speed=self._speed if departures.shifting else zeros,
            response=zeros.astype(int),  # the criteria are the same after every response, as they are in the paper
            lapsed=zeros if departures.wrong_keys else self._lapsed,
            n_options=1,
        )
        if earlier is None:
            ratings = fit_with_few_and_many_slips(distributions, counts, cells)
        else:
            ratings = fit_noisy_ratings(distributions, counts, cells, earlier.ratings.parameters)
        log_likelihood = (counts * np.log(ratings.probabilities)).sum(axis=(1, 2))
        return _Refit(departures, ratings, log_likelihood)

    def _other_thresholds(self) -> list[tuple[float, ...]]:
        """The paper's, and one threshold for both instructions. A user's own are left alone."""
        if self._preparation.settings.thresholds:
            return []
        instructions = self._group.conditions.instructions
        papers = tuple(PAPER_THRESHOLDS[name] for name in instructions)
        equal = tuple(PAPER_THRESHOLDS[ONE_LEVEL] for _ in instructions)
        matched = tuple(self._preparation.bank.grid.thresholds[index] for index in self._group.match.threshold_index)
        return [thresholds for thresholds in dict.fromkeys([papers, equal]) if thresholds != matched]

    def _distributions(self, strategy: Strategy, departures: Departures) -> np.ndarray:
        """The distribution of the scores behind the ratings in each cell, [cell, bin]."""
        of_scores = replace(departures, shifting=False, wrong_keys=False, leak=0)  # these three leave scores alone
        mass = self._cached_score_counts(strategy, of_scores)
        distributions = mass / mass.sum(axis=-1, keepdims=True)
        if departures.wrong_keys:
            # Whichever key was pressed, the choice that was meant may have been an error or correct.
            meant = mass.sum(axis=-2, keepdims=True) / mass.sum(axis=(-2, -1), keepdims=True)
            lapsed = self._lapsed.reshape(-1, N_DIGITS, 2, 1)
            distributions = (1 - lapsed) * distributions + lapsed * meant
        # Instructions come in blocks, so a rating that leaks from the last trial was made under the same one.
        same_instruction = self._speed[:, None] == self._speed
        leaked = same_instruction @ mass.reshape(self._group.n_cells, -1)
        leaked /= leaked.sum(axis=-1, keepdims=True)
        return (1 - departures.leak) * distributions.reshape(leaked.shape) + departures.leak * leaked

    def _score_counts(self, strategy: Strategy, departures: Departures) -> np.ndarray:
        """Simulated trials in [condition, stimulus, error or correct, bin]."""
        sample = self._cached_sample(departures.other_sum, departures.thresholds, departures.shared_covariance)
        values = np.asarray(strategy(sample.readout), float)
        # Evenly spaced steps through the weights pick trials as often as they occur.
        cumulative = sample.weight.cumsum()
        steps = (np.arange(_N_USUAL) + 0.5) / _N_USUAL * cumulative[-1]
        usual = values[np.searchsorted(cumulative, steps)]
        scores = standard_scores(values, usual) if departures.own_scale else normal_scores(values, usual)

        mass = histograms(scores, sample.cell, sample.weight / sample.weight.mean(), self._group.n_cells)
        mass = mass.reshape(-1, N_DIGITS, 2, mass.shape[-1])
        pooled = mass.sum(axis=1, keepdims=True) + 1e-6  # a condition may have no errors, or no trials
        return mass + PRIOR_RUNS * pooled / pooled.sum(axis=-1, keepdims=True)

    def _sample(
        self, other_sum: bool, thresholds: tuple[float, ...] | None, shared_covariance: bool
    ) -> SimulatedTrials:
        preparation = self._preparation
        bank = preparation.other_bank if other_sum else preparation.bank
        moments = preparation.other_moments if other_sum else preparation.moments
        match = self._group.match
        if thresholds:
            match = Match(match.noise_shares, np.searchsorted(bank.grid.thresholds, thresholds))
        return SimulatedTrials.draw(bank, moments, self._group.conditions, match, shared_covariance)

    def _in_words(self, departures: Departures) -> Iterator[str]:
        if departures.other_sum:
            yield f"summed {self._preparation.bank.grid.other_summed}"
        if departures.thresholds:
            yield "thresholds " + " and ".join(f"{value:g}" for value in sorted(departures.thresholds))
        if departures.shared_covariance:
            yield "one covariance for all stimuli"
        if departures.leak:
            yield f"{departures.leak:.0%} of ratings leaking from another trial"
        if departures.wrong_keys:
            yield "lapses that are wrong keys"
        if departures.own_scale:
            yield "noise on the variable's own scale"
        if departures.shifting:
            yield "criteria that shift with the instruction"


def strategy_outcomes(group: GroupModel, counts: np.ndarray, criteria: Mapping[str, np.ndarray]) -> Outcomes:
    """Return the observed ratings of errors and correct trials, beside those that the paper's own fits expect.

    Args:
        group: The matched network.
        counts: [person, condition, stimulus, error or correct, rating].
        criteria: For each strategy, [person, criterion].
    """
    n_trials = counts.sum(axis=-1, keepdims=True)
    expected = {}
    for name, of_strategy in criteria.items():
        shares = group.rating_shares(name, of_strategy)
        by_stimulus = n_trials * shares / shares.sum(axis=-1, keepdims=True).clip(1e-300)
        expected[name] = by_stimulus.sum(axis=2)
    conditions = [condition_name(levels) for levels in group.conditions.names]
    return Outcomes(conditions, counts.sum(axis=2), expected)


def _as_model_fit(name: str, refit: _Refit, counts: np.ndarray) -> ModelFit:
    return ModelFit(
        model=name,
        parameters={},
        log_likelihood=refit.log_likelihood,
        n_parameters=refit.n_extra_parameters,
        n_trials=counts.sum(axis=(1, 2)),
        probabilities=refit.ratings.probabilities,
        vector=np.empty(0),
    )
