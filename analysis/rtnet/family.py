"""The paper's procedure as a model family, and what it shares with the individual fits."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ...core.advice import option
from ...core.errors import InputError
from ...trials.dataset import Dataset
from ..families import (
    DataKind,
    Details,
    FamilyFits,
    ModelFamily,
    ModelFit,
    Outcomes,
    Refits,
    Sample,
    Study,
    Tables,
    register_family,
)
from ..inputs.settings import Settings
from ..strategies import PARTS_WITHOUT_BIAS, STRATEGIES, check_served, strategies_for
from .allowances import Allowances, describe_allowances, strategy_outcomes
from .criteria import CriteriaFit
from .fitting import GroupModel
from .preparation import Preparation, prepare_trials


def preparation_of(study: Study) -> Preparation:
    """Return the network's evidence for a study's pictures. It is simulated once, for every family that reads it."""
    return study.once(_new_preparation)


def _new_preparation(study: Study) -> Preparation:
    return Preparation(study.images, study.practice_images, study.settings)


class NetworkFamily(ModelFamily):
    """Confidence strategies that read an observer network's evidence about each trial's picture."""

    model_noun = "Strategy"
    shows_refit_settings = True
    preparation = "The network is still being simulated"

    def check_choice(self, models: Sequence[str], kind: DataKind, settings: Settings) -> None:
        if models and not (kind.shows_mnist or settings.own_pictures):
            raise InputError(
                "The strategies are for the digit task, and need each trial's MNIST image "
                f"({option('columns', {'image': 'NAME'})}). For other trials, leave out {option('models')}, give "
                f"{option('models', 'nchoice')} for the same rules without RTNet, or {option('ensemble')} with "
                "networks trained on your pictures."
            )

    def adapt(self, dataset: Dataset, settings: Settings) -> Dataset:
        return prepare_trials(dataset, settings)

    def prepare(self, study: Study) -> None:
        preparation_of(study)

    def network_methods(self, provenance: Mapping[str, Any]) -> list[str]:
        """Return the sentences of the methods that describe the network."""
        sentences = [provenance["rtnet"]["methods"]]
        fixed = provenance["settings"]["thresholds"]
        if fixed:
            sentences.append(
                f"Its thresholds were fixed at {fixed['speed']:g} for speed and {fixed['accuracy']:g} for accuracy."
            )
        return sentences


class _Matched:
    """The network as matched to one group. A later fit that refines an earlier one keeps it."""

    def __init__(self, group: GroupModel) -> None:
        self.group = group

    @cached_property
    def allowances(self) -> Allowances:
        return Allowances(self.group)


@register_family
class PapersProcedure(NetworkFamily):
    """As in Shekhar et al. 2025: match the network to the group's accuracy, then fit criteria to each person."""

    name = "strategies"
    names_its_figures = False
    position = 20
    quick = True
    title = "Confidence strategies, by the paper's procedure"
    heading = "Strategy"
    opening = "By the paper's procedure"
    estimator = "the paper's procedure"

    def models(self) -> Sequence[str]:
        return list(STRATEGIES)

    def models_for(self, kind: DataKind) -> Sequence[str]:
        return strategies_for(PARTS_WITHOUT_BIAS)

    def fitted_unasked(self, kind: DataKind, settings: Settings) -> bool:
        return kind.shows_mnist and not settings.own_pictures

    def check_choice(self, models: Sequence[str], kind: DataKind, settings: Settings) -> None:
        if models and settings.own_pictures:
            raise InputError(
                "The paper's procedure is for MNIST's digits. With your own ensemble, give "
                f"{option('models', 'individual')}."
            )
        super().check_choice(models, kind, settings)
        for model in models:
            check_served(model, PARTS_WITHOUT_BIAS)

    def fit(self, sample: Sample, models: Sequence[str], study: Study, earlier: FamilyFits | None = None) -> FamilyFits:
        """With an `earlier` fit, its match of the network is kept, and only the criteria are fitted."""
        if earlier is None:
            matched = _Matched(GroupModel(preparation_of(study), sample.fitted_trials, sample.n_ratings))
        else:
            matched = earlier.state
        pooled = sample.counts.sum(axis=1, keepdims=True)  # the paper's tables pool the levels of difficulty
        people = [matched.group.fit(table[0]) for table in pooled]
        n_trials = pooled.sum(axis=(1, 2, 3, 4))
        fits = {model: _batch(model, [person[model] for person in people], n_trials) for model in models}
        return FamilyFits(self.name, pooled, fits, STRATEGIES.get, state=matched)

    def checks(self, fits: FamilyFits, sample: Sample, study: Study) -> tuple[Refits, Outcomes]:
        matched: _Matched = fits.state
        counts = matched.group.outcome_counts(sample.fitted_trials, sample.people.tolist())
        return matched.allowances.refit(counts), strategy_outcomes(matched.group, counts, _criteria(fits))

    def details(self, fits: FamilyFits, outcomes: Outcomes, sample: Sample, study: Study) -> Details:
        group: GroupModel = fits.state.group
        return Details({"matching": group.matching()}, mean_ratings=group.predict(sample.people, _criteria(fits)))

    def provenance(self, study: Study) -> dict[str, Any]:
        return {"rtnet": preparation_of(study).describe(), "refits": describe_allowances()}

    def methods(self, tables: Tables, provenance: Mapping[str, Any]) -> list[str]:
        how = (
            f"We fitted {self.fitted_models(tables, provenance)} as by Shekhar et al. (2025), with "
            f"{network_title(provenance)} matched to the group's accuracy, criteria for each person, and a lapse "
            f"probability of {provenance['settings']['lapse']:g}."
        )
        return [*self.network_methods(provenance), how]

    def note(self, tables: Tables, provenance: Mapping[str, Any]) -> str:
        return (
            f"Each strategy reads the summed {_summed(provenance)} of {network_title(provenance)}, with criteria for "
            f"each participant and a fixed lapse probability of {provenance['settings']['lapse']:g}."
        )


def network_title(provenance: Mapping[str, Any]) -> str:
    """Return the name of a result's network, for a sentence. A result that names none is from when RTNet was alone."""
    return provenance["rtnet"].get("title", "RTNet")


def _summed(provenance: Mapping[str, Any]) -> str:
    return "logits" if provenance["settings"]["evidence"] == "logits" else "softmax outputs"


def _batch(model: str, people: Sequence[CriteriaFit], n_trials: np.ndarray) -> ModelFit:
    """People's separate fits of one strategy as one."""
    criteria = np.array([person.criteria for person in people])
    return ModelFit(
        model=model,
        parameters={f"criterion_{number}": column for number, column in enumerate(criteria.T, 1)},
        log_likelihood=np.array([person.log_likelihood for person in people]),
        n_parameters=np.full(len(people), criteria.shape[1]),
        n_trials=n_trials,
        probabilities=np.array([[person.probabilities] for person in people]),
        vector=criteria,
    )


def _criteria(fits: FamilyFits) -> dict[str, np.ndarray]:
    """For each strategy, [person, criterion]."""
    return {model: fit.vector for model, fit in fits.fits.items()}
