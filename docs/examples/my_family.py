"""A family of models of your own: do people's ratings follow their accuracy, or only how fast they answered?

    howsure --plugin my_family.py fit trials.csv --models timing --out results

Each model is an ordinal probit regression. A trial's confidence is normal, with an SD of 1 and the mean

    accuracy * (1 if correct else 0) + speed * -log(RT),

and the rating is 1 plus the number of criteria below that confidence. The models differ in which weights they have.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import ndtr

from howsure.analysis.families import Parameters, Study, Tables, TrialwiseFamily, register_family

WEIGHTS = {
    "timing:Accuracy": ["accuracy"],
    "timing:Speed": ["speed"],
    "timing:Both": ["accuracy", "speed"],
}
LAPSE = 0.01  # the share of ratings made at random, so that no trial is impossible
MIN_RT = 0.05  # seconds


def predictors(trials: pd.DataFrame) -> dict[str, np.ndarray]:
    """Return what the weights multiply, each [trial]. A trial with no RT counts as one of middling speed."""
    rt = trials["rt"].fillna(trials["rt"].median()).fillna(1.0).clip(lower=MIN_RT)
    return {"accuracy": trials["correct"].to_numpy(float), "speed": -np.log(rt.to_numpy())}


def rating_probabilities(model: str, parameters: Parameters, values: dict[str, np.ndarray]) -> np.ndarray:
    """Return the probability of each rating, [trial, rating], from the trials' `predictors`."""
    mean = sum(parameters[name] * values[name] for name in WEIGHTS[model])
    criteria = np.array([value for name, value in parameters.items() if name.startswith("criterion_")])
    below = ndtr(criteria - mean[:, None])
    probabilities = np.diff(below, prepend=0, append=1)
    return (1 - LAPSE) * probabilities + LAPSE / probabilities.shape[1]


def log_likelihoods(
    model: str, parameters: Parameters, values: dict[str, np.ndarray], ratings: np.ndarray
) -> np.ndarray:
    """Return the log probability of each trial's own rating, [trial]. Ratings count from 1."""
    probabilities = rating_probabilities(model, parameters, values)
    return np.log(probabilities[np.arange(len(ratings)), ratings - 1])


def named(model: str, vector: np.ndarray) -> Parameters:
    """Name the optimiser's vector: the weights, the first criterion, and then the log of each gap to the next."""
    n_weights = len(WEIGHTS[model])
    parameters = dict(zip(WEIGHTS[model], vector[:n_weights], strict=True))
    gaps = np.exp(vector[n_weights + 1 :])
    criteria = np.cumsum([vector[n_weights], *gaps])
    for number, criterion in enumerate(criteria, 1):
        parameters[f"criterion_{number}"] = criterion
    return parameters


@register_family
class Timing(TrialwiseFamily):
    name = "timing"
    title = "Ratings from accuracy and speed"
    needs = ("rt",)

    def models(self) -> list[str]:
        return list(WEIGHTS)

    def fit_person(self, model: str, trials: pd.DataFrame, n_ratings: int, start: Parameters | None) -> Parameters:
        values = predictors(trials)
        ratings = trials["confidence"].to_numpy(int)

        def loss(vector: np.ndarray) -> float:
            return -log_likelihoods(model, named(model, vector), values, ratings).mean()

        n_parameters = len(WEIGHTS[model]) + n_ratings - 1
        best = minimize(loss, np.zeros(n_parameters), method="L-BFGS-B", bounds=[(-10, 10)] * n_parameters)
        return named(model, best.x)

    def score_person(self, model: str, parameters: Parameters, trials: pd.DataFrame) -> np.ndarray:
        return log_likelihoods(model, parameters, predictors(trials), trials["confidence"].to_numpy(int))

    def simulate_person(
        self, model: str, parameters: Parameters, trials: pd.DataFrame, rng: np.random.Generator
    ) -> pd.DataFrame:
        probabilities = rating_probabilities(model, parameters, predictors(trials))
        drawn = rng.multinomial(1, probabilities)
        return trials.assign(confidence=drawn.argmax(axis=1) + 1)

    # The rest is optional.

    def methods(self, tables: Tables, provenance: Mapping[str, Any]) -> list[str]:
        models = self.fitted_models(tables, provenance)
        return [f"We fitted ordinal probit models ({models}) to each person's ratings, by maximum likelihood."]

    def provenance(self, study: Study) -> dict[str, Any]:
        return {self.name: {"lapse": LAPSE, "min_rt": MIN_RT}}
