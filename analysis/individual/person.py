"""One person's whole fit: its parameters with intervals, and what it predicts for each trial."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
from scipy.special import expit

from ..rtnet.noisy_ratings import Parameters, fit_noisy_ratings, fit_with_few_and_many_slips
from ..rtnet.scores import normal_scores, standard_scores
from ..sdt.metad import Z_95
from ..strategies import Strategy
from .choices import ChoiceFit
from .evidence import Blend, Trials
from .group import GAIN, PLAIN_GAIN
from .ratings import N_DRAWS, Decisions, trial_distributions

# The forms in which each strategy is fitted. The first is the one that the tables report.
FORMS = ("", "noise on the variable's own scale", "noise on the variable's own scale, one covariance for all stimuli")


@dataclass(frozen=True)
class Variant:
    """The settings of an individual fit that can change a ranking, beyond the bank's."""

    thresholds: Mapping[str, float] | None = None
    gain: float = GAIN
    mixing: bool = True
    use_rt: bool = True
    seed: int = 0
    totals: bool = False  # strategies read the summed evidence, and not the log strengths

    def plain(self) -> Self:
        """As near to the published RTNet as a smooth likelihood allows."""
        return replace(self, gain=PLAIN_GAIN, mixing=False, totals=True)


@dataclass(frozen=True)
class StrategyFit:
    """One strategy's fit of one person's ratings."""

    parameters: Parameters
    errors: Parameters
    probabilities: np.ndarray  # of each rating given the response, [trial, rating]
    rated: np.ndarray  # of the rating that was given, in each of the `FORMS`: [form, trial]
    mean_ratings: np.ndarray  # before the response is known, [trial, error or correct]


@dataclass(frozen=True)
class Person:
    choices: ChoiceFit
    ratings: dict[Strategy, StrategyFit]
    chosen: np.ndarray  # for each trial, the probability of the response
    predicted: dict[str, np.ndarray]  # each trial's "accuracy" and "rt"

    @classmethod
    def fit(
        cls, choices: ChoiceFit, decisions: Decisions, fitted: np.ndarray, rules: Sequence[Strategy], n_ratings: int
    ) -> Self:
        """Fit the ratings, given the choices' fit and its decisions. Only the `fitted` trials are learned from."""
        group = choices.observer.group
        accuracy = (1 - decisions.lapse) * decisions.accuracy + decisions.lapse / len(group.bias)
        log_rt = choices.observer.mean_log_rt(decisions.free.steps) + group.key_times[decisions.free.choice]
        ratings = _fit_strategies(decisions, fitted, rules, n_ratings)
        predicted = {"accuracy": accuracy, "rt": np.exp(log_rt).mean(axis=1)}
        return cls(choices, dict(zip(rules, ratings, strict=True)), decisions.chosen, predicted)

    def within(self, group: Any, rules: Sequence[Any]) -> Self:
        """With another group and keys. A worker's are copies, and its group holds a whole bank."""
        choices = replace(self.choices, observer=replace(self.choices.observer, group=group))
        return replace(self, choices=choices, ratings=dict(zip(rules, self.ratings.values(), strict=True)))

    def n_parameters(self, rule: Strategy) -> int:
        """Of choice and rating. One bias, one shift and one of the lapses' ratings follow from the rest."""
        errors = np.concatenate([*self.choices.errors[:-1], *self.ratings[rule].errors])
        return int(np.isfinite(errors).sum()) - 3

    def parameters(
        self, rule: Strategy, design: Trials, options: np.ndarray
    ) -> Iterator[tuple[str, float, float, float]]:
        """Those that were fitted, with 95% intervals that are normal on the scale of the search."""
        for name, value, error, natural in self._searched(rule, design, options):
            if np.isfinite(error):
                limits = sorted(float(natural(value + side * Z_95 * error)) for side in (-1, 1))
                yield name, float(natural(value)), limits[0], limits[1]

    def _searched(
        self, rule: Strategy, design: Trials, options: np.ndarray
    ) -> Iterator[tuple[str, Any, Any, Callable]]:
        """Each parameter's name, its value and error as searched, and the way to its natural scale."""
        observer, errors, fit = self.choices.observer, self.choices.errors, self.ratings[rule]
        traits, grid = observer.traits, np.array(observer.group.evidence.bank.grid.noise)

        def noise(position: float) -> float:
            blend = Blend.at(min(max(position, 0.5), len(grid) - 1.5), len(grid))
            return float(grid[blend.points] @ blend.weights)

        for n, name in enumerate(design.difficulties):
            yield f"noise_{name}", traits.noise[n], errors.noise[n], noise
        for name in design.instructions:
            yield f"threshold_{name}", traits.caution[0], errors.caution[0], partial(observer.threshold, name)
        for n, option in enumerate(options, 1):
            yield f"bias_{n}", traits.bias[option], errors.bias[option], float
        for n, name in enumerate(design.instructions):
            yield f"lapse_{name}", traits.lapse[n], errors.lapse[n], expit
        for n, name in enumerate(("non_decision_time", "step_time", "rt_scatter")):
            yield name, traits.timing[n], errors.timing[n], np.exp
        for n, criterion in enumerate(fit.parameters.criteria):
            yield f"criterion_{n + 1}", criterion, fit.errors.criteria[n], float
        yield "speed_shift", fit.parameters.shifts[0], fit.errors.shifts[0], float
        for n, option in enumerate(options, 1):
            yield f"shift_{n}", fit.parameters.shifts[1 + option], fit.errors.shifts[1 + option], float
        yield "readout_noise", fit.parameters.log_noise[0], fit.errors.log_noise[0], np.exp


def _fit_strategies(
    decisions: Decisions, fitted: np.ndarray, rules: Sequence[Strategy], n_ratings: int
) -> list[StrategyFit]:
    """Fit every rule, in each of the `FORMS`, to the ratings of the `fitted` trials."""
    trials = decisions.trials
    cells = decisions.cells()
    counts = (np.eye(n_ratings)[trials.rating] * fitted[:, None])[None]

    def variables(shared_covariance: bool) -> np.ndarray:
        readout = decisions.readout(shared_covariance)
        return np.array([rule(readout) for rule in rules], float).reshape(len(rules), 2, -1, N_DRAWS)

    def distributions(values: np.ndarray, scores: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> np.ndarray:
        return np.array([trial_distributions(scores(given, free)) for free, given in values])

    values = variables(shared_covariance=False)
    usual = fit_with_few_and_many_slips(distributions(values, normal_scores), counts, cells)
    own_scale = fit_noisy_ratings(distributions(values, standard_scores), counts, cells, usual.parameters)
    shared = own_scale.probabilities.copy()
    shared_values = variables(shared_covariance=True)
    reads_posterior = np.flatnonzero((shared_values != values).any(axis=(1, 2, 3)))
    if len(reads_posterior):
        others = distributions(shared_values[reads_posterior], standard_scores)
        start = own_scale.parameters.take(reads_posterior)
        shared[reads_posterior] = fit_noisy_ratings(others, counts, cells, start).probabilities
    by_form = np.stack([usual.probabilities, own_scale.probabilities, shared], axis=1)
    rated = by_form[:, :, np.arange(len(trials)), trials.rating]

    if len(np.unique(cells.speed[fitted])) == 1:
        usual.errors.shifts[:, 0] = np.nan  # one instruction says nothing about the speed shift
    fits = []
    for n, (free, _) in enumerate(values):
        parameters = usual.parameters.take(n)
        means = _mean_ratings(decisions, parameters, normal_scores(free, free))
        fits.append(StrategyFit(parameters, usual.errors.take(n), usual.probabilities[n], rated[n], means))
    return fits


def _mean_ratings(decisions: Decisions, parameters: Parameters, scores: np.ndarray) -> np.ndarray:
    """Return the mean rating of [trial, error or correct], from the scores [trial, draw] of the free decisions."""
    choice = decisions.free.choice
    ratings = np.arange(1, len(parameters.guesses) + 1)
    means = parameters.given_score(scores, decisions.cells().speed[:, None], choice) @ ratings
    right = choice + 1 == decisions.observer.group.evidence.bank.labels[decisions.trials.image, None]
    lucky = 1 / len(decisions.observer.traits.bias)
    columns = []
    for drawn, decided, guessed in ((~right, 1 - decisions.accuracy, 1 - lucky), (right, decisions.accuracy, lucky)):
        # A trial with no draw of an outcome takes the person's mean for it.
        usual = means[drawn].mean() if drawn.any() else means.mean()
        mean = np.where(drawn.any(axis=1), (means * drawn).sum(axis=1) / drawn.sum(axis=1).clip(1), usual)
        lapses = decisions.lapse * guessed
        lapsed = lapses / (lapses + (1 - decisions.lapse) * decided)
        columns.append((1 - lapsed) * mean + lapsed * (parameters.guesses @ ratings))
    return np.column_stack(columns)
