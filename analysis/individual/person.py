"""One person's whole fit: its parameters with intervals, and what it predicts for each trial."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
from scipy.special import expit

from ..sdt.metad import Z_95
from ..strategies.rules import Rule
from .choices import ChoiceFit
from .evidence import Blend, Trials
from .group import GAIN, PLAIN_GAIN, Group
from .ratings import Decisions, RatingFit, fit_ratings, hurried, normal_scores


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
class Person:
    choices: ChoiceFit
    ratings: dict[Rule, RatingFit]
    chosen: np.ndarray  # for each trial, the probability of the response
    rated: dict[Rule, np.ndarray]  # and of the rating, given the response
    predicted: dict[Any, np.ndarray]  # "accuracy", "rt", and each rule's mean rating [trial, error or correct]

    @classmethod
    def fit(
        cls, group: Group, trials: Trials, fitted: np.ndarray, rules: Sequence[Rule], n_ratings: int, variant: Variant
    ) -> Self:
        """Only the `fitted` trials are learned from."""
        fit, n = ChoiceFit.of(group, seen := trials.take(fitted), variant.thresholds), len(group.bias)
        decisions = Decisions.of(fit.observer, trials, variant.seed)
        right, lapse = decisions.choice + 1 == group.evidence.bank.labels[trials.image, None], decisions.lapse
        accuracy = (1 - lapse) * decisions.accuracy + lapse / n
        rt = np.exp(fit.observer.mean_log_rt(decisions.free.steps) + group.key_times[decisions.choice]).mean(axis=1)

        def mean_ratings(ratings: RatingFit, free: np.ndarray) -> Iterator[np.ndarray]:
            means = 1 + ratings.above(free, hurried(trials), decisions.choice).sum(axis=0)
            for drawn, share, guessed in ((~right, 1 - accuracy, 1 - 1 / n), (right, accuracy, 1 / n)):
                # A trial with no draw of an outcome takes the person's mean for it.
                usual = means[drawn].mean() if drawn.any() else means.mean()
                decided = np.where(drawn.any(axis=1), (means * drawn).sum(axis=1) / drawn.sum(axis=1).clip(1), usual)
                yield decided + lapse * guessed / share * (1 + ratings.guesses @ np.arange(n_ratings) - decided)

        person = cls(fit, {}, decisions.chosen, {}, {"accuracy": accuracy, "rt": rt})
        readout = decisions.readout(variant.totals)
        for rule in rules:
            free, given = normal_scores(readout, rule)
            person.ratings[rule] = ratings = fit_ratings(given[fitted], seen, decisions.lapsed[fitted], n_ratings, n)
            person.rated[rule] = ratings.probabilities(given, trials, decisions.lapsed)
            person.predicted[rule] = np.column_stack(list(mean_ratings(ratings, free)))
        return person

    def within(self, group: Any, rules: Sequence[Any]) -> Self:
        """With another group and keys. A worker's are copies, and its group holds a whole bank."""
        keys = dict(zip(self.ratings, rules, strict=True))
        parts = self.ratings, self.rated, self.predicted
        ratings, rated, predicted = ({keys.get(key, key): value for key, value in part.items()} for part in parts)
        choices = replace(self.choices, observer=replace(self.choices.observer, group=group))
        return replace(self, choices=choices, ratings=ratings, rated=rated, predicted=predicted)

    def n_parameters(self, rule: Rule) -> int:
        """Of choice and rating. One bias and one shift follow from the rest, and the lapses' ratings count too."""
        errors = np.concatenate([*self.choices.errors[:-1], self.ratings[rule].errors])
        return int(np.isfinite(errors).sum()) - 2 + len(self.ratings[rule].criteria)

    def parameters(self, rule: Rule, design: Trials, options: np.ndarray) -> Iterator[tuple[str, float, float, float]]:
        """Those that were fitted, with 95% intervals that are normal on the scale of the search."""
        for name, value, error, natural in self._searched(rule, design, options):
            if np.isfinite(error):
                limits = sorted(float(natural(value + side * Z_95 * error)) for side in (-1, 1))
                yield name, float(natural(value)), limits[0], limits[1]

    def _searched(self, rule: Rule, design: Trials, options: np.ndarray) -> Iterator[tuple[str, Any, Any, Callable]]:
        """Each parameter's name, its value and error as searched, and the way to its natural scale."""
        observer, errors, fit = self.choices.observer, self.choices.errors, self.ratings[rule]
        traits, grid, k = observer.traits, np.array(observer.group.evidence.bank.grid.noise), len(fit.criteria)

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
        for n, criterion in enumerate(fit.criteria):
            yield f"criterion_{n + 1}", criterion, fit.errors[n], float
        yield "speed_shift", fit.shifts[0], fit.errors[k], float
        for n, option in enumerate(options, 1):
            yield f"shift_{n}", fit.shifts[1 + option], fit.errors[k + 1 + option], float
        yield "readout_noise", fit.log_noise, fit.errors[-1], np.exp
