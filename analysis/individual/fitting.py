"""From a table of trials to everyone's fits, and their tables."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from ...model import Bank
from ...model.parallel import one_blas_thread, parallel_map
from ..families.fits import UNSEEN_LEVEL, FamilyFits, ModelFit, Outcomes, condition_name
from ..rtnet.noisy_ratings import describe_noisy_ratings
from ..strategies import STRATEGIES, Strategy
from .choices import ChoiceFit
from .evidence import Evidence, Trials
from .group import Group
from .person import Person, Variant
from .ratings import Decisions
from .totals import draw_totals

INDIVIDUAL = "individual:"  # before the name of each strategy


@dataclass(frozen=True)
class Individuals:
    trials: pd.DataFrame
    held: np.ndarray
    group: Group
    rows: dict[str, np.ndarray]  # each participant's
    people: list[Person]
    rules: dict[str, Strategy]  # by model
    design: Trials
    options: np.ndarray  # for each of the data's stimuli, the network's option, from 0
    variant: Variant

    def best_log_likelihood(self) -> float:
        """Of everyone's fitted choices and ratings, under the strategy that suits them best."""
        fitted = [~self.held[rows] for rows in self.rows.values()]
        return max(
            sum(
                np.log(person.chosen * person.ratings[rule].rated[0])[own].sum()
                for person, own in zip(self.people, fitted, strict=True)
            )
            for rule in self.rules.values()
        )

    def outcomes(self) -> Outcomes:
        """The fitted trials' ratings, and what each strategy expects of them given the responses."""
        rows = np.concatenate(list(self.rows.values()))
        design = self.design.take(rows)
        person = np.arange(len(self.people)).repeat([len(own) for own in self.rows.values()])
        condition = design.difficulty * len(design.instructions) + design.instruction
        cell = (person, condition, self.trials["correct"].to_numpy(int)[rows])
        names = list(map(condition_name, product(design.difficulties, design.instructions)))

        def tabulated(ratings: np.ndarray) -> np.ndarray:
            table = np.zeros((len(self.people), len(names), 2, ratings.shape[1]))
            np.add.at(table, cell, ratings * ~self.held[rows, None])
            return table

        expected = {
            name: tabulated(np.concatenate([each.ratings[rule].probabilities for each in self.people]))
            for name, rule in self.rules.items()
        }
        n_ratings = next(iter(expected.values())).shape[-1]
        return Outcomes(names, tabulated(np.eye(n_ratings)[design.rating]).astype(int), expected)

    def family(self) -> FamilyFits:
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
            rated = [person.ratings[rule].rated[0] for person in self.people]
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
        return FamilyFits("individual", counts, fits, self.rules.get, columns=columns)

    def parameters(self) -> pd.DataFrame:
        rows = [
            (participant, name, *row)
            for participant, person in zip(self.rows, self.people, strict=True)
            for name, rule in self.rules.items()
            for row in self._parameters(person, rule)
        ]
        return pd.DataFrame(rows, columns=["participant", "model", "parameter", "estimate", "ci_low", "ci_high"])

    def _parameters(self, person: Person, rule: Strategy) -> Iterator[tuple[str, float, float, float]]:
        return person.parameters(rule, self.design, self.options)

    def predicted(self, key: Any) -> np.ndarray:
        """For each row of the trials: its "accuracy", its "rt", or a rule's mean ratings [row, error or correct]."""
        each = [p.predicted[key] if isinstance(key, str) else p.ratings[key].mean_ratings for p in self.people]
        values = np.concatenate(each)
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
    choices_from: Individuals | None = None,
) -> Individuals:
    """Fit RTNet to each person, with one read-out.

    Args:
        held: For each trial, whether it is only scored and predicted. Nothing is learned from those.
        choices_from: An earlier fit of the same trials, whose choices are kept so that only the ratings are fitted.
    """
    held = np.zeros(len(trials), bool) if held is None else held
    options = np.arange(bank.evidence.shape[-1])
    options[trials["stimulus"] - 1] = bank.labels[np.searchsorted(bank.images, trials["image"])] - 1
    table = trials.assign(response=options[trials["response"].to_numpy(int) - 1] + 1)
    design = Trials.of(table if variant.use_rt else table.drop(columns="rt", errors="ignore"), bank)
    person, names = trials["participant"].factorize()
    rows = {str(name): np.flatnonzero(person == n) for n, name in enumerate(names)}
    rules = {name: STRATEGIES[name.removeprefix(INDIVIDUAL)] for name in models}
    distinct = list(dict.fromkeys(rules.values()))
    if choices_from:
        group = choices_from.group
    else:
        group = Group(Evidence(bank), design.take(~held), person[~held], variant.gain, variant.mixing)
    known = dict(zip(rows, choices_from.people, strict=True)) if choices_from else {}

    def fit(name: str) -> Person:
        own = design.take(rows[name])
        fitted = ~held[rows[name]]
        choices = known[name].choices if known else ChoiceFit.of(group, own.take(fitted), variant.thresholds)
        decisions = Decisions.of(choices.observer, own, bank if variant.totals else None, variant.seed)
        return Person.fit(choices, decisions, fitted, distinct, n_ratings).within(None, range(len(distinct)))

    people = [found.within(group, distinct) for found in parallel_map(fit, list(rows), "Individual fits")]
    return Individuals(trials, held, group, rows, people, rules, design, options, variant)


def describe_individual() -> dict[str, Any]:
    """The constants of the model, for `result.json`."""
    kinds = (Evidence, Group, ChoiceFit, Decisions, draw_totals)
    return describe_noisy_ratings() | {
        name.lower(): value
        for module in (sys.modules[kind.__module__] for kind in kinds)
        for name, value in vars(module).items()
        if name.isupper() and isinstance(value, int | float | dict) and name[0] != "_"
    }
