"""From a table of trials to everyone's fits, and their tables."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ...model import Bank
from ...model.parallel import one_blas_thread, spread
from ..families import UNSEEN_LEVEL, Family
from ..sdt import ModelFit
from ..settings import INDIVIDUAL
from ..strategies import STRATEGIES
from ..strategies.rules import Rule
from .choices import ChoiceFit
from .evidence import Evidence, Trials
from .group import Group
from .person import Person, Variant
from .ratings import RatingFit

PEOPLE_TRIED = 6  # with the plain read-out, before it is tried on all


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
    variant: Variant

    def best_log_likelihood(self, names: Sequence[str]) -> float:
        """Of these people's fitted choices and ratings, under the strategy that suits them best."""
        people = dict(zip(self.rows, self.people, strict=True))
        return max(
            sum(np.log(people[n].chosen * people[n].rated[rule])[~self.held[self.rows[n]]].sum() for n in names)
            for rule in self.rules.values()
        )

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
        of_rts = np.array([person.choices.log_likelihood for person in self.people]) - total(chosen)
        for name, rule in self.rules.items():
            rated = [person.rated[rule] for person in self.people]
            joint, probabilities = [a * b for a, b in zip(chosen, rated, strict=True)], np.ones(counts.shape)
            probabilities[counts > 0] = np.concatenate([p[rows] for p, rows in zip(joint, fitted, strict=True)])
            estimates = pd.DataFrame(dict(row[:2] for row in self._parameters(person, rule)) for person in self.people)
            fits[name] = ModelFit(
                name,
                {str(key): column.to_numpy() for key, column in estimates.items()},
                total(joint),
                np.array([person.n_parameters(rule) for person in self.people]),
                n_trials,
                probabilities,
                np.empty(0),
            )
            columns[name] = {"rating_log_likelihood": total(rated), "rt_log_likelihood": of_rts}
            if self.held.any():
                columns[name] |= {
                    "held_out_log_likelihood": np.where(unseen, np.nan, total(joint, True)),
                    "held_out_rating_log_likelihood": np.where(unseen, np.nan, total(rated, True)),
                    "note": np.where(unseen, UNSEEN_LEVEL, ""),
                }
        return Family("individual", counts, fits, self.rules.get, columns=columns)

    def parameters(self) -> pd.DataFrame:
        rows = [
            (participant, name, *row)
            for participant, person in zip(self.rows, self.people, strict=True)
            for name, rule in self.rules.items()
            for row in self._parameters(person, rule)
        ]
        return pd.DataFrame(rows, columns=["participant", "model", "parameter", "estimate", "ci_low", "ci_high"])

    def _parameters(self, person: Person, rule: Rule) -> Iterator[tuple[str, float, float, float]]:
        return person.parameters(rule, self.design, self.options)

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
        shared, order = self.group.shared, self.options
        looks = {f"{name}_look": look for name, look in zip(self.design.difficulties, shared.look, strict=True)}
        columns = {"response": np.arange(len(order)) + 1, "key_time": self.group.key_times[order]}
        for name, matrix in ({"from": shared.mixing, "stimulus": shared.confusion} | looks).items():
            columns |= {f"{name}_{k}": matrix[option, order] for k, option in enumerate(order, 1)}
        return pd.DataFrame(columns).assign(readout="plain" if self.variant.totals else "mixed")


@one_blas_thread()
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
    distinct = list(dict.fromkeys(rules.values()))
    group = Group(Evidence(bank), design.take(~held), person[~held], variant.gain, variant.mixing)

    def fit(own: np.ndarray) -> Person:
        found = Person.fit(group, design.take(own), ~held[own], distinct, n_ratings, variant)
        return found.within(None, range(len(distinct)))

    people = [found.within(group, distinct) for found in spread(fit, list(rows.values()), "Individual fits")]
    return Individuals(trials, held, group, rows, people, rules, design, options, variant)


def fit_better_readout(
    bank: Bank,
    trials: pd.DataFrame,
    models: Sequence[str],
    n_ratings: int,
    variant: Variant,
    held: np.ndarray | None = None,
) -> Individuals:
    """With the mixed read-out or the plain one, whichever lets its best strategy fit better."""
    held, names = np.zeros(len(trials), bool) if held is None else held, sorted(trials["participant"].unique())
    some = names[:: -(-len(names) // PEOPLE_TRIED)]
    rows = trials["participant"].isin(some).to_numpy()

    def fit(job: tuple[np.ndarray | slice, Variant]) -> Individuals:
        return fit_individuals(bank, trials.iloc[job[0]], models, n_ratings, job[1], held[job[0]])

    # With one person, it is the read-outs that run side by side.
    jobs = [(slice(None), variant), (rows, variant.plain())]
    mixed, plain = spread(fit, jobs) if len(names) == 1 else map(fit, jobs)
    if plain.best_log_likelihood(some) <= mixed.best_log_likelihood(some):
        return mixed
    return plain if rows.all() else fit_individuals(bank, trials, models, n_ratings, plain.variant, held)


def describe_individual() -> dict[str, Any]:
    """The constants of the model, for `result.json`."""
    modules = (sys.modules[kind.__module__] for kind in (Evidence, Group, ChoiceFit, RatingFit, Individuals))
    return {
        name.lower(): value
        for module in modules
        for name, value in vars(module).items()
        if name.isupper() and isinstance(value, int | float | dict) and name[0] != "_" and value is not STRATEGIES
    }
