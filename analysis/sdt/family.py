"""The rating models and the n-choice rules, as two model families."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from tqdm import tqdm

from ...core.advice import option
from ...core.errors import InputError
from ..families import (
    DataKind,
    Details,
    FamilyFits,
    ModelFamily,
    Outcomes,
    Refits,
    Sample,
    Study,
    Tables,
    register_family,
)
from ..families.fits import log_likelihood
from ..inputs.settings import Settings
from .catalogue import default_models, identity, model_names, properties_of
from .evidence_weight import evidence_weight, reasons_without_weight
from .fitting import fit_model
from .model import RATING_MODELS
from .predictions import mean_ratings, rating_outcomes, rating_shares
from .refits import padding_for, refit_ratings

_USUAL_ORDER = ("sigma", "w", "b", "m")  # of the parameters in `group`. Any others follow


class _SignalDetection(ModelFamily):
    """What the two families share. Both are fitted to each person's counts, by maximum likelihood."""

    quick = True

    @abstractmethod
    def lapse(self, settings: Settings) -> float:
        """Return the fixed probability of a choice and a rating made at random."""

    def fit(self, sample: Sample, models: Sequence[str], study: Study, earlier: FamilyFits | None = None) -> FamilyFits:
        counts = sample.counts
        lapse = self.lapse(study.settings)
        padding = padding_for(counts, lapse)
        starts = _starts(earlier, models, counts)
        folds = _folds(counts, study.settings.folds, study.settings.seed) if study.settings.folds else None

        fits = {}
        cross_validated = {}
        for model in tqdm(models, "Models", delay=2, leave=False, disable=None):
            fit = fit_model(model, counts + padding, lapse, starts.get(model))
            fits[model] = replace(fit, n_trials=counts.sum(axis=(1, 2, 3, 4)))
            if folds is not None:
                trained = fit_model(model, counts - folds + padding, lapse, fit.vector)
                cross_validated[model] = log_likelihood(folds, trained.probabilities).sum(axis=0)

        several_levels = bool(counts.any(axis=(2, 3, 4)).sum(axis=1).max() > 1)
        same_model = partial(identity, n_choices=sample.n_choices, several_levels=several_levels)
        return FamilyFits(self.name, counts, fits, same_model, cross_validated)

    def checks(self, fits: FamilyFits, sample: Sample, study: Study) -> tuple[Refits, Outcomes]:
        return refit_ratings(fits, self.lapse(study.settings)), rating_outcomes(fits, sample.level_names)

    def details(self, fits: FamilyFits, outcomes: Outcomes, sample: Sample, study: Study) -> Details:
        several_levels = sample.shape[1] > 1
        return Details(
            tables={"predictions": rating_shares(fits, sample.level_names)},
            summarised=_summarised(fits),
            mean_ratings=mean_ratings(fits, sample.people, sample.levels) if several_levels else None,
        )


@register_family
class RatingModels(_SignalDetection):
    """Models of the ratings in a task with two choices."""

    name = "sdt"
    position = 30
    title = "Rating models"
    opening = "Among the rating models"

    def models(self) -> Sequence[str]:
        return list(RATING_MODELS)

    def models_for(self, kind: DataKind) -> Sequence[str]:
        """The name stands for all of signal detection, so with more than two choices it gives the n-choice rules."""
        return default_models(kind.n_choices) if kind.n_choices else []

    def fitted_unasked(self, kind: DataKind, settings: Settings) -> bool:
        return settings.own_pictures or not kind.shows_mnist

    def check_choice(self, models: Sequence[str], kind: DataKind, settings: Settings) -> None:
        if models and kind.n_choices > 2:
            remedy = option("models", NChoiceRules.name)
            raise InputError(f"{models[0]} is for two choices, and there are {kind.n_choices}. Give {remedy}.")

    def lapse(self, settings: Settings) -> float:
        return settings.sdt_lapse or 0

    @property
    def kin(self) -> Mapping[str, str]:
        general_cases = {model: properties_of(model).special_case_of for model in RATING_MODELS}
        return {model: general for model, general in general_cases.items() if general}

    def weighs_evidence(self, models: Sequence[str]) -> bool:
        return bool(_weights(models))

    def withheld(self, fits: FamilyFits, sample: Sample) -> dict[tuple[str, str], Sequence[str]]:
        return {weight: list(reasons_without_weight(sample.counts)) for weight in _weights(fits.fits)}

    def details(self, fits: FamilyFits, outcomes: Outcomes, sample: Sample, study: Study) -> Details:
        details = super().details(fits, outcomes, sample, study)
        weights = _weights(fits.fits)
        if not weights:
            return details
        weight = evidence_weight(sample.counts)
        row = {
            "measure": " ".join(weights[0]),
            "n": weight.n,
            "estimate": weight.weight,
            "ci_low": weight.ci_low,
            "ci_high": weight.ci_high,
            "sd": np.nan,
            "note": "fitted to all people together",
        }
        return replace(details, evidence_weight=weight, group_rows=[] if weight.reason else [row])

    def methods(self, tables: Tables, provenance: Mapping[str, Any]) -> list[str]:
        lapse = provenance["settings"]["sdt_lapse"]
        allowance = f"a lapse probability of {lapse:g}" if lapse else "1/(2K) added to each count"
        models = self.fitted_models(tables, provenance)
        sentences = [f"We fitted {models} to each person by maximum likelihood, with {allowance}."]
        weights = [" ".join(weight) for weight in _weights(RATING_MODELS)]
        if tables["group"]["measure"].isin(weights).any():
            sentences.append(
                "The weight of the evidence against the choice was fitted to all participants together, with rating "
                "noise and lapses free, and has Fieller's interval."
            )
        return sentences

    def note(self, tables: Tables, provenance: Mapping[str, Any]) -> str:
        lapse = provenance["settings"]["sdt_lapse"]
        if lapse:
            return f"The models have a fixed lapse probability of {lapse:g}."
        return "With K ratings, 1/(2K) is added to every count, as in statConfR."


@register_family
class NChoiceRules(_SignalDetection):
    """The confidence strategies, read from normal evidence for any number of choices. They need no network."""

    name = "nchoice"
    position = 40
    title = "Confidence rules, by signal detection"
    opening = "By signal detection"
    estimator = "signal detection"

    def models(self) -> Sequence[str]:
        return [model for model in model_names() if model not in RATING_MODELS]

    def models_for(self, kind: DataKind) -> Sequence[str]:
        return self.models() if kind.n_choices else []

    def lapse(self, settings: Settings) -> float:
        return settings.lapse

    def methods(self, tables: Tables, provenance: Mapping[str, Any]) -> list[str]:
        return [
            f"We fitted {self.fitted_models(tables, provenance)} to each person by maximum likelihood, with a lapse "
            f"probability of {provenance['settings']['lapse']:g}."
        ]

    def note(self, tables: Tables, provenance: Mapping[str, Any]) -> str:
        return f"The models have a fixed lapse probability of {provenance['settings']['lapse']:g}."


def _weights(models: Iterable[str]) -> list[tuple[str, str]]:
    """Each (model, parameter) among these models that is the weight of the evidence against the choice."""
    parameters = {model: properties_of(model).evidence_weight for model in models}
    return [(model, parameter) for model, parameter in parameters.items() if parameter]


def _starts(earlier: FamilyFits | None, models: Sequence[str], counts: np.ndarray) -> dict[str, np.ndarray]:
    """Where each model's search starts, if it is only to be refined.

    A refined fit can stay at a local optimum. So as trials come in, the models take turns at a whole search.
    """
    if earlier is None or earlier.counts.shape != counts.shape:
        return {}
    searched_whole = models[counts.sum() % len(models)]
    return {model: fit.vector for model, fit in earlier.fits.items() if model != searched_whole}


def _folds(counts: np.ndarray, n_folds: int, seed: int) -> np.ndarray:
    """Each person's trials dealt at random into [fold, person, ...], whoever else is in the group."""
    shares = np.full(n_folds, 1 / n_folds)
    dealt = [np.random.default_rng(seed).multinomial(table, shares) for table in counts]
    return np.moveaxis(np.array(dealt), -1, 0)


def _summarised(fits: FamilyFits) -> list[tuple[str, str]]:
    """Each (model, parameter) that goes in `group`, with like parameters together."""
    pairs = []
    for model in sorted(fits.fits):
        pairs += [(model, parameter) for parameter in properties_of(model).summarised_parameters]
    order = list(dict.fromkeys([*_USUAL_ORDER, *(parameter for _, parameter in pairs)]))
    return sorted(pairs, key=lambda pair: order.index(pair[1]))
