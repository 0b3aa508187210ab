"""What a family of models supplies. Offline, live and planned fits all go through this one interface."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from ...core.advice import option
from ...core.errors import InputError
from ...trials.dataset import Dataset
from ..inputs.settings import Settings
from .checks import outcomes_of_trials, prediction_table, refits_with_slips
from .fits import FamilyFits, Outcomes, Refits
from .sample import Sample

Tables = Mapping[str, pd.DataFrame]  # a result's, by name. One that does not apply is absent
Prepared = TypeVar("Prepared")


@dataclass(frozen=True)
class DataKind:
    """What decides whether a model suits some trials.

    Attributes:
        task: Its name.
        n_choices: The number of options, or 0 for trials that say only whether an answer was correct.
        shows_mnist: Whether each trial names an MNIST image, which the shipped RTNet can see.
    """

    task: str
    n_choices: int
    shows_mnist: bool


class Study:
    """What all the fits of one dataset or session share: the settings, the pictures, and any slow preparation.

    Args:
        settings: The user's. Those that a study keeps name every model in full.
        families: The models to fit, by family, from `choose_models`.
        images: The number of every picture in the design, whether it has been shown yet or not.
        practice_images: Those of the practice trials.
    """

    def __init__(
        self,
        settings: Settings,
        families: Mapping[str, Sequence[str]],
        images: Collection[int] = (),
        practice_images: Collection[int] = (),
    ) -> None:
        self.settings = settings.changed(models=[model for models in families.values() for model in models])
        self.images = images
        self.practice_images = practice_images
        self._prepared: dict[Callable[..., Any], Any] = {}

    def once(self, prepare: Callable[["Study"], Prepared]) -> Prepared:
        """Return `prepare(study)`, which is worked out only the first time that any family asks for it."""
        if prepare not in self._prepared:
            self._prepared[prepare] = prepare(self)
        return self._prepared[prepare]


@dataclass(frozen=True)
class Details:
    """What a family adds to a result, beyond its rows of `fits` and `comparison`.

    Attributes:
        tables: By name. Those of one name from several families are put one under another.
        summarised: Each (model, parameter) whose mean over people goes in `group`.
        mean_ratings: Each fit's mean rating (`confidence`) and the trials behind it (`weight`), by model (`source`),
            `participant`, `difficulty` and `correct`. They are drawn beside the observed patterns.
        group_rows: Further rows of `group`, for estimates from all the people together.
        evidence_weight: The estimate on which the verdict about the evidence rule rests.
    """

    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    summarised: Sequence[tuple[str, str]] = ()
    mean_ratings: pd.DataFrame | None = None
    group_rows: Sequence[dict[str, Any]] = ()
    evidence_weight: Any = None


class FamilyText:
    """How a family appears in a report. A stored result keeps this part, so that it opens without the plug-in.

    Attributes:
        name: What `models=` takes, and the family's question in `verdicts`.
        title: The heading of its section.
        model_noun: What one of its models is called, over a table's column.
        heading: The same in the terminal, where it must tell the families apart.
        shows_refit_settings: Whether the report lists the settings under which each model did best.
        names_its_figures: Whether its figures' files end in its name, as `aic_sdt` does. One family may do without.
    """

    name: str = ""
    title: str = ""
    model_noun: str = "Model"
    heading: str = "Model"
    shows_refit_settings: bool = False
    names_its_figures: bool = True

    def methods(self, tables: Tables, provenance: Mapping[str, Any]) -> list[str]:
        """Return the family's sentences for a paper's methods, from the result that it was fitted for."""
        return [f"We fitted {self.fitted_models(tables, provenance)} to each person."]

    def note(self, tables: Tables, provenance: Mapping[str, Any]) -> str:
        """Return what a reader of the family's comparison must know about its fits, as plain text, or ""."""
        return ""

    def fitted_models(self, tables: Tables, provenance: Mapping[str, Any]) -> str:
        """List the models of this family that a result holds, as in "SDT, GN, WEV"."""
        comparison = tables["comparison"]
        own = set(comparison.loc[comparison["family"] == self.name, "model"])
        return ", ".join(model.rpartition(":")[2] for model in provenance["settings"]["models"] if model in own)


class ModelFamily(FamilyText, ABC):
    """Models whose likelihoods are of the same data, and can therefore be compared.

    A family needs a `name`, `models` and `fit`. The other methods suit fits whose `probabilities` are tables,
    [person, level, stimulus, response, rating]. For models of single trials, start from `TrialwiseFamily`.

    Attributes:
        needs: Any columns that the models need beyond stimulus, response and confidence, by role: ("rt",).
        position: Families that are fitted unasked come in rising order of this.
        quick: Whether `fit` with an `earlier` fit takes only milliseconds. The live monitor then calls it after
            every trial, and otherwise only in the background.
        preparation: If the family has a slow `prepare`, what the live monitor says while that runs.
        opening: The first words of its verdict.
        estimator: If its models are confidence strategies, and bear on the overall verdict about those, what that
            verdict calls the family.
        ruled_out_beyond: How many AIC points a person a model must be behind to be ruled out, if more than usual.
    """

    needs: Sequence[str] = ()
    position: int = 100
    quick: bool = False
    preparation: str = ""
    opening: str = ""
    estimator: str = ""
    ruled_out_beyond: float | None = None

    def __init__(self) -> None:
        self.title = self.title or f"The {self.name} models"
        self.opening = self.opening or f"Among the {self.name} models"

    # Which models are fitted

    @abstractmethod
    def models(self) -> Sequence[str]:
        """Return the name of every model. No other family may have it, so "family:Model" is the usual form."""

    def models_for(self, kind: DataKind) -> Sequence[str]:
        """Return the models that the family's name stands for, on data of this kind."""
        return self.models()

    def fitted_unasked(self, kind: DataKind, settings: Settings) -> bool:
        """Say whether the family is fitted to data of this kind when the user names no models."""
        return False

    def check_choice(self, models: Sequence[str], kind: DataKind, settings: Settings) -> None:
        """Raise an `InputError` if these models cannot be fitted. `models` is empty if none of them was chosen."""
        return

    def adapt(self, dataset: Dataset, settings: Settings) -> Dataset:
        """Refuse trials that the models cannot use, and return the dataset with any columns that they add."""
        self._check_needs(dataset.trials)
        return dataset

    def check_session(self, sample: Sample, study: Study) -> None:
        """Refuse a running session's trials if the models cannot use them. Those do not pass through `adapt`."""
        self._check_needs(sample.trials)

    def _check_needs(self, trials: pd.DataFrame) -> None:
        for role in self.needs:
            if role not in trials or trials[role].isna().all():
                remedy = option("columns", {role: "NAME"})
                raise InputError(f"The {self.name} models need a column for {role}. Name it with {remedy}.")

    # Fitting

    def opening_for(self, study: Study) -> str:
        """Return the first words of its verdict. Override this if they depend on the settings."""
        return self.opening

    def prepare(self, study: Study) -> None:
        """Do any slow set-up ahead of the first fit, through `study.once`. The live monitor does not wait for it."""
        return

    @abstractmethod
    def fit(self, sample: Sample, models: Sequence[str], study: Study, earlier: FamilyFits | None = None) -> FamilyFits:
        """Fit each model to each person.

        Args:
            sample: The people and their trials.
            models: Some of the family's.
            study: The settings, and what was prepared.
            earlier: A fit of the same models to nearly the same trials, which may be refined to save time.
        """

    def log_likelihoods(self, fits: FamilyFits, model: str, sample: Sample) -> np.ndarray:
        """Return the log-likelihood of each trial of the fitted sample under one model, [trial], held out or not."""
        person, level, stimulus, response, rating = sample.cells
        return np.log(_at_every_level(fits, model, sample)[person, level, stimulus, response, rating])

    def simulate(self, fits: FamilyFits, model: str, sample: Sample, seed: int = 0) -> pd.DataFrame:
        """Return the fitted sample's trials, with answers that are drawn anew from each person's fit of one model."""
        person, level, stimulus = sample.cells[:3]
        shares = _at_every_level(fits, model, sample)[person, level, stimulus].reshape(len(person), -1)
        drawn = np.random.default_rng(seed).multinomial(1, shares / shares.sum(axis=1, keepdims=True)).argmax(axis=1)
        response, rating = np.divmod(drawn, sample.n_ratings)
        # The models do not explain times, so the real ones must not pass for simulated.
        trials = sample.trials.drop(columns=["rt", "confidence_rt", "given_confidence"], errors="ignore")
        return trials.assign(response=response + 1, confidence=rating + 1, correct=response == stimulus, simulated=True)

    # The verdict and the result

    @property
    def kin(self) -> Mapping[str, str]:
        """For a model that is another one under different parameters, that other. Neither need beat the other."""
        return {}

    def weighs_evidence(self, models: Sequence[str]) -> bool:
        """Say whether `details` will have an `evidence_weight` when these models are fitted."""
        return False

    def checks(self, fits: FamilyFits, sample: Sample, study: Study) -> tuple[Refits, Outcomes]:
        """Return what a verdict rests on: the fits with noise allowed in the ratings, and the ratings they expect."""
        rated_alike = [sample.with_rating(rating) for rating in range(1, sample.n_ratings + 1)]
        if_rated = {}
        for model in fits.fits:
            if_rated[model] = np.column_stack([self.log_likelihoods(fits, model, other) for other in rated_alike])
        return refits_with_slips(fits, if_rated, sample), outcomes_of_trials(if_rated, sample)

    def withheld(self, fits: FamilyFits, sample: Sample) -> dict[tuple[str, str], Sequence[str]]:
        """For any (model, parameter) that some people's trials cannot identify, return each person's reason or ""."""
        return {}

    def details(self, fits: FamilyFits, outcomes: Outcomes, sample: Sample, study: Study) -> Details:
        """Return what else goes in the result: unless a family says otherwise, predictions and group means."""
        summarised = [(model, parameter) for model, fit in fits.fits.items() for parameter in fit.parameters]
        return Details({"predictions": prediction_table(self.name, outcomes)}, summarised)

    def provenance(self, study: Study) -> dict[str, Any]:
        """Return sections of `result.json`, as plain data: every prior and constant that can change a ranking."""
        return {}


def _at_every_level(fits: FamilyFits, model: str, sample: Sample) -> np.ndarray:
    """A fit's probabilities in the sample's shape. A model that pools the levels has the same table at each."""
    return np.broadcast_to(fits.fits[model].probabilities, sample.shape)
