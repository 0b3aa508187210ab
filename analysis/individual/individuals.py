"""Everyone's individual fits, and the tables that are made from them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ..families.fits import UNSEEN_LEVEL, FamilyFits, ModelFit, Outcomes, condition_name
from ..rtnet.coding import CodedTrials
from ..strategies import Strategy
from .choices import ChoiceModel
from .group import GroupFit
from .person import ParameterEstimate, PersonFit
from .variant import Variant


@dataclass(frozen=True)
class Individuals:
    """Everyone's fits under one read-out.

    Attributes:
        trials: The table that was fitted.
        coded: The same trials as codes, with the responses as the network's options.
        held: Whether each trial was only scored, and not learned from.
        rows: Each participant's indices among the trials, by their ID.
        people: Their fits, in the same order.
        group: What they share.
        strategies: By model.
        options: For each of the data's stimuli, the network's option, from 0.
        variant: How they were fitted.
    """

    trials: pd.DataFrame
    coded: CodedTrials
    held: np.ndarray
    rows: dict[str, np.ndarray]
    people: list[PersonFit]
    group: GroupFit
    strategies: dict[str, Strategy]
    options: np.ndarray
    variant: Variant

    @cached_property
    def fitted(self) -> list[np.ndarray]:
        """For each person, whether each of their trials was learned from."""
        return [~self.held[rows] for rows in self.rows.values()]

    @cached_property
    def is_trial(self) -> np.ndarray:
        """Where an array [person, fitted trial] has a trial. Those with fewer trials are padded at the end."""
        n_trials = np.array([fitted.sum() for fitted in self.fitted])
        return np.arange(n_trials.max()) < n_trials[:, None]

    def choice_model(self, person: PersonFit) -> ChoiceModel:
        """Return the model of one of these people's choices and RTs."""
        return ChoiceModel(self.group, person.choices.parameters, self.variant.thresholds)

    def of_fitted_trials(self, by_person: Sequence[np.ndarray]) -> np.ndarray:
        """Join everyone's values [..., trial] along their last axis, without the held-out trials."""
        parts = [values[..., fitted] for values, fitted in zip(by_person, self.fitted, strict=True)]
        return np.concatenate(parts, axis=-1)

    def padded(self, probabilities: np.ndarray) -> np.ndarray:
        """Lay out probabilities from `of_fitted_trials` as [person, trial], padded with ones."""
        table = np.ones(self.is_trial.shape)
        table[self.is_trial] = probabilities
        return table

    def best_log_likelihood(self) -> float:
        """Return that of everyone's fitted choices and ratings, under the strategy that suits them best."""
        totals = []
        for model in self.strategies:
            joint = self.of_fitted_trials([person.p_response_and_rating(model) for person in self.people])
            totals.append(float(np.log(joint).sum()))
        return max(totals)

    def predicted_accuracy(self) -> np.ndarray:
        """Return the probability of a correct response, for each row of the trials."""
        return self._in_table_order([person.accuracy for person in self.people])

    def predicted_rt(self) -> np.ndarray:
        """Return the RT in seconds, for each row of the trials."""
        return self._in_table_order([person.rt for person in self.people])

    def predicted_ratings(self, model: str) -> np.ndarray:
        """Return the mean rating under a model, [row of the trials, error or correct]."""
        by_person = []
        for person in self.people:
            means = person.ratings[model].mean_ratings
            assert means is not None, "this fit was made with predict_ratings=False"
            by_person.append(means)
        return self._in_table_order(by_person)

    def family(self) -> FamilyFits:
        """Return the fits as a comparison takes them. The cells that it resamples are the trials themselves."""
        of_responses = self._log_likelihoods([person.p_response for person in self.people])
        of_rts = np.array([person.choices.log_likelihood for person in self.people]) - of_responses
        unseen = self._has_unseen_difficulty()
        fits = {}
        columns = {}
        for model in self.strategies:
            p_rating = [person.p_rating(model) for person in self.people]
            joint = [person.p_response_and_rating(model) for person in self.people]
            estimates = pd.DataFrame(
                {each.parameter: each.estimate for each in self._estimates(person, model)} for person in self.people
            )
            fits[model] = ModelFit(
                model=model,
                parameters={str(name): column.to_numpy() for name, column in estimates.items()},
                log_likelihood=self._log_likelihoods(joint),
                n_parameters=np.array([person.n_parameters(model) for person in self.people]),
                n_trials=self.is_trial.sum(axis=1),
                probabilities=self.padded(self.of_fitted_trials(joint)),
                vector=np.empty(0),
            )
            columns[model] = {"rating_log_likelihood": self._log_likelihoods(p_rating), "rt_log_likelihood": of_rts}
            if self.held.any():
                held_out = self._log_likelihoods(joint, held_out=True)
                held_out_ratings = self._log_likelihoods(p_rating, held_out=True)
                columns[model]["held_out_log_likelihood"] = np.where(unseen, np.nan, held_out)
                columns[model]["held_out_rating_log_likelihood"] = np.where(unseen, np.nan, held_out_ratings)
                columns[model]["note"] = np.where(unseen, UNSEEN_LEVEL, "")
        return FamilyFits("individual", self.is_trial.astype(int), fits, self.strategies.get, columns=columns)

    def outcomes(self) -> Outcomes:
        """Return the fitted trials' ratings, and what each strategy expects of them given the responses."""
        rows = np.concatenate(list(self.rows.values()))
        person = np.arange(len(self.people)).repeat([len(own) for own in self.rows.values()])
        fitted = ~self.held[rows]
        correct = self.trials["correct"].to_numpy(int)[rows]
        cell = (person[fitted], self.coded.condition[rows][fitted], correct[fitted])
        conditions = [condition_name(levels) for levels in self.coded.levels.names]

        def tabulated(by_trial: np.ndarray) -> np.ndarray:
            """From [trial, rating] to [person, condition, error or correct, rating]."""
            table = np.zeros((len(self.people), len(conditions), 2, by_trial.shape[1]))
            np.add.at(table, cell, by_trial[fitted])
            return table

        expected = {}
        for model in self.strategies:
            expected[model] = tabulated(np.concatenate([each.ratings[model].probabilities for each in self.people]))
        n_ratings = next(iter(expected.values())).shape[-1]
        observed = tabulated(np.eye(n_ratings)[self.coded.rating[rows]]).astype(int)
        return Outcomes(conditions, observed, expected)

    def parameters(self) -> pd.DataFrame:
        """Return `parameters.csv`: a row for each participant, model and parameter, with its 95% interval."""
        rows = []
        for participant, person in zip(self.rows, self.people, strict=True):
            for model in self.strategies:
                rows += [(participant, model, *estimate) for estimate in self._estimates(person, model)]
        return pd.DataFrame(rows, columns=["participant", "model", *ParameterEstimate._fields])

    def mean_ratings(self) -> pd.DataFrame:
        """Return the mean rating (`confidence`) and number of trials (`weight`) that each model (`source`) predicts.

        There is a row for each model, participant, condition, stimulus and outcome.
        """
        roles = [role for role in ("participant", "difficulty", "instruction", "stimulus") if role in self.trials]
        accuracy = self.predicted_accuracy()
        tables = []
        for model in self.strategies:
            means = self.predicted_ratings(model)
            for correct, p_outcome in ((False, 1 - accuracy), (True, accuracy)):
                by_trial = self.trials[roles].assign(weight=p_outcome, total=p_outcome * means[:, int(correct)])
                cells = by_trial.groupby(roles, sort=False).sum().reset_index()
                confidence = cells.pop("total") / cells["weight"]
                tables.append(cells.assign(confidence=confidence, correct=correct, source=model))
        return pd.concat(tables, ignore_index=True)

    def shared(self) -> pd.DataFrame:
        """Return `shared.csv`: the group's parameters, with a row for each response."""
        shared = self.group.shared
        matrices = {"from": shared.mixing, "stimulus": shared.confusion}
        for difficulty, image_weights in zip(self.coded.levels.difficulties, shared.image_weights, strict=True):
            matrices[f"{difficulty}_look"] = image_weights
        columns = {"response": np.arange(len(self.options)) + 1, "key_time": self.group.key_times[self.options]}
        for prefix, matrix in matrices.items():
            for label, option in enumerate(self.options, 1):
                columns[f"{prefix}_{label}"] = matrix[option, self.options]
        return pd.DataFrame(columns).assign(readout="plain" if self.variant.totals else "mixed")

    def _estimates(self, person: PersonFit, model: str) -> list[ParameterEstimate]:
        return person.estimates(model, self.choice_model(person), self.coded.levels, self.options)

    def _in_table_order(self, by_person: Sequence[np.ndarray]) -> np.ndarray:
        rows = np.concatenate(list(self.rows.values()))
        return np.concatenate(by_person)[rows.argsort()]

    def _log_likelihoods(self, by_person: Sequence[np.ndarray], held_out: bool = False) -> np.ndarray:
        """Each person's sum of log probabilities over their fitted or their held-out trials; NaN if they have none."""
        sums = []
        for probabilities, fitted in zip(by_person, self.fitted, strict=True):
            counted = ~fitted if held_out else fitted
            sums.append(np.log(probabilities[counted]).sum() if counted.any() else np.nan)
        return np.array(sums)

    def _has_unseen_difficulty(self) -> list[bool]:
        """For each person, whether a held-out trial has a difficulty that none of their fitted trials has."""
        difficulty = self.coded.difficulty
        unseen = []
        for rows, fitted in zip(self.rows.values(), self.fitted, strict=True):
            unseen.append(not np.isin(difficulty[rows], difficulty[rows][fitted]).all())
        return unseen
