"""From a table of trials to each person's fits, their parameters with intervals, and their predictions."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from ...model import Bank
from ..families import UNSEEN_LEVEL, Family
from ..parallel import in_batches
from ..sdt import ModelFit
from ..sdt.metad import Z_95
from ..settings import INDIVIDUAL
from ..strategies import STRATEGIES
from ..strategies.rules import Rule
from .choices import ChoiceFit
from .evidence import Blend, Evidence, Trials
from .group import GAIN, Group
from .ratings import Decisions, RatingFit, fit_ratings, hurried

Interval = tuple[float, float, float]  # an estimate and its 95% limits
_ENDS = np.array([0, -Z_95, Z_95])


@dataclass(frozen=True)
class Variant:
    """The settings of an individual fit that can change a ranking, beyond the bank's."""

    thresholds: Mapping[str, float] | None = None
    gain: float = GAIN
    mixing: bool = True
    use_rt: bool = True
    seed: int = 0


@dataclass(frozen=True)
class Person:
    choices: ChoiceFit
    ratings: dict[Rule, RatingFit]
    chosen: np.ndarray  # for each trial, the probability of the response
    rated: dict[Rule, np.ndarray]  # and of the rating, given the response
    predicted: dict[
        Any, np.ndarray
    ]  # "accuracy" and "rt", and for each rule the mean rating of errors and correct trials


@dataclass(frozen=True)
class Individuals:
    trials: pd.DataFrame
    held: np.ndarray
    group: Group
    rows: dict[str, np.ndarray]  # each participant's
    people: list[Person]
    rules: dict[str, Rule]  # by model
    design: Trials
    options: np.ndarray  # for each of the data's stimuli, the network's option, from 0

    def family(self) -> Family:
        """The tables of counts that a comparison resamples are the trials themselves."""
        fitted = [~self.held[rows] for rows in self.rows.values()]
        n_trials = np.array([rows.sum() for rows in fitted])
        counts, fits, columns = (np.arange(n_trials.max()) < n_trials[:, None]).astype(int), {}, {}

        def total(parts: Sequence[np.ndarray], held: bool = False) -> np.ndarray:
            sums = [
                np.log(p[rows != held]).sum() if (rows != held).any() else np.nan
                for p, rows in zip(parts, fitted, strict=True)
            ]
            return np.array(sums)

        levels = [self.design.difficulty[rows] for rows in self.rows.values()]
        unseen = [not np.isin(own, own[rows]).all() for own, rows in zip(levels, fitted, strict=True)]
        chosen = [person.chosen for person in self.people]
        for name, rule in self.rules.items():
            rated = [person.rated[rule] for person in self.people]
            joint, probabilities = [a * b for a, b in zip(chosen, rated, strict=True)], np.ones(counts.shape)
            probabilities[counts > 0] = np.concatenate([p[rows] for p, rows in zip(joint, fitted, strict=True)])
            estimates = pd.DataFrame(
                [{key: ends[0] for key, ends in self._parameters(person, rule)} for person in self.people]
            )
            fits[name] = ModelFit(
                name,
                {str(key): column.to_numpy() for key, column in estimates.items()},
                total(joint),
                np.array([_n_parameters(person, rule) for person in self.people]),
                n_trials,
                probabilities,
                np.empty(0),
            )
            columns[name] = {"rating_log_likelihood": total(rated)}
            columns[name]["rt_log_likelihood"] = np.array([p.choices.log_likelihood for p in self.people]) - total(
                chosen
            )
            if self.held.any():
                columns[name] |= {
                    "held_out_log_likelihood": np.where(unseen, np.nan, total(joint, True)),
                    "held_out_rating_log_likelihood": np.where(unseen, np.nan, total(rated, True)),
                    "note": np.where(unseen, UNSEEN_LEVEL, ""),
                }
        return Family("individual", counts, fits, self.rules.get, columns=columns)

    def parameters(self) -> pd.DataFrame:
        rows = [
            (participant, name, key, *ends)
            for participant, person in zip(self.rows, self.people, strict=True)
            for name, rule in self.rules.items()
            for key, ends in self._parameters(person, rule)
        ]
        return pd.DataFrame(rows, columns=["participant", "model", "parameter", "estimate", "ci_low", "ci_high"])

    def _parameters(self, person: Person, rule: Rule) -> Iterator[tuple[str, Interval]]:
        """Those that were fitted. An interval is normal on the scale of the search."""
        traits, errors, fit = person.choices.observer.traits, person.choices.errors, person.ratings[rule]
        grid = np.array(self.group.evidence.bank.grid.noise)

        def noise_at(positions: np.ndarray) -> np.ndarray:
            blends = (Blend.at(position, len(grid)) for position in positions.clip(0.5, len(grid) - 1.5))
            return np.array([grid[blend.points] @ blend.weights for blend in blends])

        def threshold(instruction: str) -> Any:
            return lambda cautions: np.array(
                [person.choices.observer.threshold(instruction, each) for each in cautions]
            )

        found: list[tuple[str, Any, Any, Any]] = [
            (f"noise_{name}", traits.noise[n], errors.noise[n], noise_at)
            for n, name in enumerate(self.design.difficulties)
        ]
        found += [
            (f"threshold_{name}", traits.caution[0], errors.caution[0], threshold(name))
            for name in self.design.instructions
        ]
        found += [
            (f"bias_{k + 1}", traits.bias[option], errors.bias[option], None) for k, option in enumerate(self.options)
        ]
        found += [
            (f"lapse_{name}", traits.lapse[n], errors.lapse[n], expit)
            for n, name in enumerate(self.design.instructions)
        ]
        found += zip(
            ("non_decision_time", "step_time", "rt_scatter"), traits.timing, errors.timing, [np.exp] * 3, strict=True
        )
        names = [*(f"criterion_{k + 1}" for k in range(len(fit.criteria))), "speed_shift"]
        names += [*(f"shift_{k + 1}" for k in self.options.argsort()), "readout_noise"]
        found += zip(
            names,
            [*fit.criteria, *fit.shifts, fit.log_noise],
            fit.errors,
            [None] * (len(names) - 1) + [np.exp],
            strict=True,
        )
        for name, value, error, scale in found:
            if np.isfinite(error):
                estimate, *limits = (scale or np.array)(value + error * _ENDS).tolist()
                yield name, (estimate, min(limits), max(limits))

    def predicted(self, key: Any) -> np.ndarray:
        """For each row of the trials."""
        values = np.concatenate([person.predicted[key] for person in self.people])
        return values[np.concatenate(list(self.rows.values())).argsort()]

    def mean_ratings(self) -> pd.DataFrame:
        """Each fit's mean rating and the trials behind it, by condition, stimulus and correctness."""
        roles = [role for role in ("participant", "difficulty", "instruction", "stimulus") if role in self.trials]
        accuracy, tables = self.predicted("accuracy"), []
        for name, rule in self.rules.items():
            for correct, weight in ((False, 1 - accuracy), (True, accuracy)):
                rows = self.trials[roles].assign(weight=weight, total=weight * self.predicted(rule)[:, int(correct)])
                cells = rows.groupby(roles, sort=False).sum().reset_index()
                tables.append(
                    cells.assign(confidence=cells.pop("total") / cells["weight"], correct=correct, source=name)
                )
        return pd.concat(tables, ignore_index=True)

    def shared(self) -> pd.DataFrame:
        """The group's parameters, for each response."""
        mixing = {f"from_{k + 1}": self.group.mixing[option, self.options] for k, option in enumerate(self.options)}
        return pd.DataFrame(
            {"response": np.arange(len(self.options)) + 1, "key_time": self.group.key_times[self.options]} | mixing
        )


def _n_parameters(person: Person, rule: Rule) -> int:
    """Of choice and rating. One bias and one shift are fixed by the others."""
    errors = np.concatenate([*person.choices.errors[:-1], person.ratings[rule].errors])
    return int(np.isfinite(errors).sum()) - 2


def fit_individuals(
    bank: Bank,
    trials: pd.DataFrame,
    models: Sequence[str],
    n_ratings: int,
    variant: Variant,
    held: np.ndarray | None = None,
) -> Individuals:
    """Rows that are `held` are scored and predicted, and nothing is learned from them."""
    held = np.zeros(len(trials), bool) if held is None else held
    options = np.arange(bank.evidence.shape[-1])
    options[trials["stimulus"] - 1] = bank.labels[np.searchsorted(bank.images, trials["image"])] - 1
    table = trials.assign(response=options[trials["response"].to_numpy(int) - 1] + 1)
    design = Trials.of(table if variant.use_rt else table.drop(columns="rt", errors="ignore"), bank)
    person, names = trials["participant"].factorize()
    rows = {str(name): np.flatnonzero(person == n) for n, name in enumerate(names)}
    rules = {name: STRATEGIES[name.removeprefix(INDIVIDUAL)] for name in models}
    progress = tqdm(desc="Individual fits", total=len(rows), unit=" people", delay=2, leave=False, disable=None)
    with progress, threadpool_limits(1, "blas"):  # the people run side by side
        group = Group(Evidence(bank), design.take(~held), person[~held], variant.gain, variant.mixing)

        def fit(batch: np.ndarray) -> Person:
            own = rows[str(names[batch[0]])]
            found = _fit_person(group, design.take(own), ~held[own], set(rules.values()), n_ratings, variant)
            progress.update()
            return found

        people = in_batches(fit, np.arange(len(rows)), 1)
    return Individuals(trials, held, group, rows, people, rules, design, options)


def _fit_person(
    group: Group, trials: Trials, fitted: np.ndarray, rules: set[Rule], n_ratings: int, variant: Variant
) -> Person:
    fit = ChoiceFit.of(group, trials.take(fitted), variant.thresholds)
    decisions, hurry, n = Decisions.of(fit.observer, trials, variant.seed), hurried(trials), len(group.bias)
    right, lapse = decisions.choice + 1 == group.evidence.bank.labels[trials.image, None], decisions.lapse
    accuracy = (1 - lapse) * decisions.accuracy + lapse / n
    log_rt = fit.observer.mean_log_rt(decisions.free.steps) + group.key_times[decisions.choice]
    ratings, rated = {}, {}
    predicted: dict[Any, np.ndarray] = {"accuracy": accuracy, "rt": np.exp(log_rt).mean(axis=1)}
    for rule in rules:
        free, given = decisions.scores(rule)
        ratings[rule] = fit_ratings(given[fitted], trials.take(fitted), decisions.lapsed[fitted], n_ratings, n)
        rated[rule] = ratings[rule].probabilities(given, trials, decisions.lapsed)
        means = 1 + ratings[rule].above(free, hurry, decisions.choice).sum(axis=0)
        outcomes = []
        for drawn, share, guessed in ((~right, 1 - accuracy, 1 - 1 / n), (right, accuracy, 1 / n)):
            # A trial with no draw of an outcome takes the person's mean for it.
            usual = means[drawn].mean() if drawn.any() else means.mean()
            decided = np.where(drawn.any(axis=1), (means * drawn).sum(axis=1) / drawn.sum(axis=1).clip(1), usual)
            outcomes.append(decided + lapse * guessed / share * ((n_ratings + 1) / 2 - decided))
        predicted[rule] = np.column_stack(outcomes)
    return Person(fit, ratings, decisions.chosen, rated, predicted)


def describe_individual() -> dict[str, Any]:
    """The constants of the model, for `result.json`."""
    modules = (sys.modules[kind.__module__] for kind in (Evidence, Group, ChoiceFit, RatingFit))
    return {
        name.lower(): value
        for module in modules
        for name, value in vars(module).items()
        if name.isupper() and name[0] != "_"
    }
