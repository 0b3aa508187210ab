"""The individual fits as a model family."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...core.advice import option
from ...core.errors import InputError
from ..families import DataKind, Details, FamilyFits, Outcomes, Refits, Sample, Study, Tables, register_family
from ..inputs.settings import Settings
from ..rtnet.family import NetworkFamily, network_title, preparation_of
from ..rtnet.pictures import check_numbers
from ..strategies import PARTS, strategies_for
from .fitting import INDIVIDUAL
from .individuals import Individuals
from .provenance import describe_individual
from .readouts import fit_readouts
from .robustness import robustness
from .simulation import simulate_people
from .variant import Variant


class _State(NamedTuple):
    """What a fit keeps. The read-outs are tried while fitting, so the refits come with it."""

    people: Individuals
    refits: Refits
    study: Study


@register_family
class IndividualFits(NetworkFamily):
    """The strategies trial by trial, with the network fitted to each person's choices and RTs."""

    name = "individual"
    position = 10
    title = "Confidence strategies, with the network fitted to each person"
    heading = "Individual"
    opening = "With the network fitted to each person"
    estimator = "the individual fits"
    # These fits rest on a few dozen runs of the network for each trial, and that alone can put the true strategy 3 or
    # 4 points behind a close rival.
    ruled_out_beyond = 5.0

    def models(self) -> Sequence[str]:
        return [INDIVIDUAL + name for name in strategies_for(PARTS)]

    def fitted_unasked(self, kind: DataKind, settings: Settings) -> bool:
        return kind.shows_mnist or settings.own_pictures

    def check_choice(self, models: Sequence[str], kind: DataKind, settings: Settings) -> None:
        super().check_choice(models, kind, settings)
        if settings.robustness and not models:
            raise InputError(f"{option('robustness')} is for the individual fits, and there are none. Leave it out.")

    def opening_for(self, study: Study) -> str:
        return f"With {preparation_of(study).network.title} fitted to each person"

    def check_session(self, sample: Sample, study: Study) -> None:
        pictures = preparation_of(study).network.own
        if pictures:
            check_numbers(sample.trials["image"].to_numpy(), sample.trials["stimulus"], pictures, sample.n_choices)

    def fit(self, sample: Sample, models: Sequence[str], study: Study, earlier: FamilyFits | None = None) -> FamilyFits:
        preparation = preparation_of(study)
        banks = (preparation.bank, preparation.other_bank)
        variant = Variant(study.settings.thresholds, seed=study.settings.seed)
        people, refits = fit_readouts(banks, sample.trials, models, sample.n_ratings, variant, sample.held)
        return replace(people.family(), state=_State(people, refits, study))

    def log_likelihoods(self, fits: FamilyFits, model: str, sample: Sample) -> np.ndarray:
        """Of choice and rating. RTs are fitted, and are the same under every strategy, so they are not scored."""
        fitted: Individuals = fits.state.people
        return np.log(np.concatenate([person.p_response_and_rating(model) for person in fitted.people]))

    def simulate(self, fits: FamilyFits, model: str, sample: Sample, seed: int = 0) -> pd.DataFrame:
        state: _State = fits.state
        return simulate_people(state.people, model, sample.trials, preparation_of(state.study).bank, seed)

    def checks(self, fits: FamilyFits, sample: Sample, study: Study) -> tuple[Refits, Outcomes]:
        state: _State = fits.state
        return state.refits, state.people.outcomes()

    def details(self, fits: FamilyFits, outcomes: Outcomes, sample: Sample, study: Study) -> Details:
        fitted: Individuals = fits.state.people
        tables = {"parameters": fitted.parameters(), "shared": fitted.shared()}
        if study.settings.robustness:
            preparation = preparation_of(study)
            tables["robustness"] = robustness(
                preparation.network,
                preparation.bank,
                sample.fitted_trials,
                list(fits.fits),
                sample.n_ratings,
                fitted.variant,
            )
        return Details(tables, mean_ratings=fitted.mean_ratings())

    def provenance(self, study: Study) -> dict[str, Any]:
        return {"rtnet": preparation_of(study).describe(), "individual": describe_individual()}

    def methods(self, tables: Tables, provenance: Mapping[str, Any]) -> list[str]:
        readouts = " or ".join(tables["shared"]["readout"].unique())  # the levels of `by` may differ in it
        how = (
            f"We fitted {self.fitted_models(tables, provenance)} trial by trial, with {network_title(provenance)} "
            f"fitted to each person under weak priors and the {readouts} read-out."
        )
        return [*self.network_methods(provenance), how]

    def note(self, tables: Tables, provenance: Mapping[str, Any]) -> str:
        if tables["shared"]["readout"].iloc[0] == "plain":
            readout = "The plain read-out fitted better than the mixed one, so the strategies read the summed totals."
        else:
            readout = "The mixed read-out fitted better than the plain one, so the strategies read log strengths."
        return (
            "A person's choices have one fit, so the strategies differ only in how well they predict the rating given "
            f"the choice. RTs are fitted but not scored. {readout}"
        )
