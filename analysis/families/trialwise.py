"""The short way to write a family: say how to fit, score and simulate one person's trials."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from tqdm import tqdm

from ...core.errors import InputError
from .checks import fit_of_trials, trial_counts
from .family import ModelFamily, Study
from .fits import FamilyFits, ModelFit
from .sample import Sample

Parameters = Mapping[str, float]  # one person's, by name


class TrialwiseFamily(ModelFamily):
    """A family whose models give each trial a likelihood, which may cover its RT as well as its choice and rating.

    Each method is given one person's `trials`: a DataFrame with columns named by role, in which `stimulus`, `response`
    and `confidence` count from 1, and `rt` is in seconds. Held-out scores, the comparison, the checks behind the
    verdict and the tables all follow from the three methods.
    """

    @abstractmethod
    def fit_person(self, model: str, trials: pd.DataFrame, n_ratings: int, start: Parameters | None) -> Parameters:
        """Return the best parameters by name. Each counts as free. `start` is an earlier fit's, if there is one."""

    @abstractmethod
    def score_person(self, model: str, parameters: Parameters, trials: pd.DataFrame) -> np.ndarray:
        """Return the log-likelihood of each trial, [trial], in nats."""

    @abstractmethod
    def simulate_person(
        self, model: str, parameters: Parameters, trials: pd.DataFrame, rng: np.random.Generator
    ) -> pd.DataFrame:
        """Return the trials, with the columns that the model explains drawn anew."""

    def fit(self, sample: Sample, models: Sequence[str], study: Study, earlier: FamilyFits | None = None) -> FamilyFits:
        fits = {}
        columns = {}
        people_by_model = {}
        for model in models:
            people = self._fit_people(sample, model, earlier.state[model] if earlier else {})
            scores = self._score_people(sample, model, people)
            _check_finite(scores, model, sample)
            people_by_model[model] = people
            fits[model] = _batch(model, people, scores, sample)
            if sample.held.any():
                columns[model] = {"held_out_log_likelihood": _held_out_totals(scores, sample)}
        return FamilyFits(self.name, trial_counts(sample), fits, columns=columns, state=people_by_model)

    def log_likelihoods(self, fits: FamilyFits, model: str, sample: Sample) -> np.ndarray:
        return self._score_people(sample, model, fits.state[model])

    def simulate(self, fits: FamilyFits, model: str, sample: Sample, seed: int = 0) -> pd.DataFrame:
        rng = np.random.default_rng(seed)
        tables = []
        for person, rows in zip(sample.people, sample.rows_of_people, strict=True):
            tables.append(self.simulate_person(model, fits.state[model][person], sample.trials.iloc[rows], rng))
        trials = pd.concat(tables).drop(columns="given_confidence", errors="ignore")
        if trials["response"].notna().all():
            trials["correct"] = trials["response"] == trials["stimulus"]
        return trials.assign(simulated=True)

    def _fit_people(self, sample: Sample, model: str, starts: Mapping[str, Parameters]) -> dict[str, Parameters]:
        """Each person's parameters, by ID."""
        people = {}
        progress = tqdm(sample.people, model, delay=2, leave=False, disable=None)
        for person, rows in zip(progress, sample.rows_of_people, strict=True):
            fitted_trials = sample.trials.iloc[rows][~sample.held[rows]]
            people[person] = self.fit_person(model, fitted_trials, sample.n_ratings, starts.get(person))
        return people

    def _score_people(self, sample: Sample, model: str, people: Mapping[str, Parameters]) -> np.ndarray:
        """The log-likelihood of every trial of the sample, [trial]."""
        scores = []
        for person, rows in zip(sample.people, sample.rows_of_people, strict=True):
            trials = sample.trials.iloc[rows]
            own = np.asarray(self.score_person(model, people[person], trials), float)
            if own.shape != (len(trials),):
                raise InputError(
                    f"{model} gave log-likelihoods of shape {own.shape} for {len(trials):,} trials. Make its "
                    "`score_person` return one for each trial."
                )
            scores.append(own)
        return np.concatenate(scores)


def _batch(model: str, people: Mapping[str, Parameters], scores: np.ndarray, sample: Sample) -> ModelFit:
    """People's separate fits as one. A parameter that someone lacks is NaN for them."""
    estimates = pd.DataFrame([dict(parameters) for parameters in people.values()])
    parameters = {str(name): column.to_numpy(float) for name, column in estimates.items()}
    n_parameters = np.array([len(own) for own in people.values()])
    return fit_of_trials(model, parameters, n_parameters, scores, sample)


def _check_finite(scores: np.ndarray, model: str, sample: Sample) -> None:
    """One NaN or infinity would silently decide the whole comparison."""
    impossible = np.flatnonzero(~np.isfinite(scores))
    if len(impossible):
        person = sample.people[sample.cells[0][impossible[0]]]
        raise InputError(
            f"{model} gives a trial of participant {person} the log-likelihood {scores[impossible[0]]}. Make its "
            "`score_person` allow for missing values, and for unexpected trials with a lapse probability."
        )


def _held_out_totals(scores: np.ndarray, sample: Sample) -> np.ndarray:
    """Each person's sum over their held-out trials, or NaN if they have none."""
    person = sample.cells[0][sample.held]
    totals = np.bincount(person, scores[sample.held], len(sample.people))
    n_trials = np.bincount(person, minlength=len(sample.people))
    return np.where(n_trials > 0, totals, np.nan)
