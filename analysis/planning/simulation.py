"""From a protocol to a plan: who is simulated, in which parts, and the tables that come of them."""

import hashlib
import math
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...core.advice import option
from ...core.errors import InputError
from ...model.parallel import one_blas_thread
from ...trials import PlannedTrial, Protocol
from ..families import choose_models
from ..inputs.counts import MIN_TRIALS
from ..inputs.settings import Settings
from ..pipeline.provenance import software
from ..verdicts.checks import SCORES
from ..verdicts.models import MIN_LEAD
from . import power
from .digits import DigitPopulation
from .parts import Arrays, Work, do_parts
from .pilot import Pilot
from .population import Population
from .result import LAYOUT, M_RATIO, PARTS, VERSION, Plan
from .settings import M_RATIO_SETTINGS, MAX_TRIALS, PlanSettings
from .two_choice import STUDIES_AT_ONCE, TwoChoicePopulation

USUAL_LENGTHS = (0.25, 0.5, 1, 2)  # of a session, in multiples of the protocol's
_DESIGN_COLUMNS = ["question", "n_trials", "n_participants", "power", "ci_low", "ci_high"]
_COLUMNS = {
    "power": [*_DESIGN_COLUMNS, "wrong_winner", "fitted"],
    "confusion": ["n_trials", "n_participants", "true_model", "best_model", "share"],
    "separation": ["n_trials", "true_model", "rival", "lead", "error"],
    "recovery": ["n_trials", "model", "parameter", "true", "bias", "rmse", "r"],
}


@one_blas_thread()
def plan_study(
    protocol: Protocol,
    planned: Sequence[PlannedTrial] = (),
    settings: PlanSettings | None = None,
    folder: Path | str | None = None,
) -> Plan:
    """Simulate studies of each design, fit them, and count how often they reach the right conclusion.

    Args:
        protocol: Of a task that shows MNIST's digits, or of one with two choices.
        planned: For digits, one session's trials, from `howsure.experiment.schedule.plan_digits(protocol, 0)`.
        settings: The designs to try, and who is simulated.
        folder: Where finished parts are kept, so that an interrupted plan goes on from where it was.

    Returns:
        The plan's tables and its recommendation.

    Raises:
        InputError: If the models or the pilot do not suit the protocol.
    """
    settings = settings or PlanSettings()
    pilot = Pilot.open(settings.pilot) if settings.pilot else None
    population = _population(protocol, planned, settings, pilot)
    question = _question(settings.winner, population)
    usual_lengths = (np.array(USUAL_LENGTHS) * protocol.design.n_trials).clip(MIN_TRIALS, MAX_TRIALS)
    settings = settings.changed(
        trials=sorted(set(settings.trials or usual_lengths.astype(int).tolist())),
        participants=sorted(set(settings.participants)),
        models=population.models,
    )
    provenance = {
        "format": LAYOUT.format,
        "version": VERSION,
        "simulated": True,
        "task": protocol.task,
        "protocol": protocol.model_dump(exclude={"text"}),
        "inputs": pilot.inputs if pilot else [],
        "settings": settings.model_dump(),
        "population": population.about,
        "software": software(),
    }

    parts = list(_parts(population, settings))
    key = hashlib.sha256(repr(provenance).encode()).hexdigest()[:16]
    done = do_parts([work for _, work in parts], Path(folder, PARTS) if folder else None, key)
    rows: dict[str, list[dict[str, Any]]] = {name: [] for name in _COLUMNS}
    for n_trials in settings.trials:
        own = [arrays for (length, _), arrays in zip(parts, done, strict=True) if length == n_trials]
        for table, row in _rows(own, population, settings, n_trials):
            rows[table].append(row | {"n_trials": n_trials})
    tables = {name: pd.DataFrame(rows[name], columns=columns) for name, columns in _COLUMNS.items()}
    tables["designs"] = _smallest_designs(tables["power"], settings.power)

    provenance["question"] = question
    provenance["min_difference"] = MIN_LEAD
    provenance["n_studies"] = power.N_STUDIES
    provenance["same_models"] = _equivalent_models(population)
    return Plan(tables, provenance)


def _population(
    protocol: Protocol, planned: Sequence[PlannedTrial], settings: PlanSettings, pilot: Pilot | None
) -> Population:
    """RTNet for pictures that it can see, and otherwise signal detection."""
    if protocol.facts.shows_mnist:
        usual = PlanSettings()
        given = [option(name) for name in M_RATIO_SETTINGS if getattr(settings, name) != getattr(usual, name)]
        if given:
            raise InputError(
                f"The M-ratio is for two choices, and this task has {protocol.n_choices}. Leave out {', '.join(given)}."
            )
        return DigitPopulation.of(protocol, planned, _models(protocol, settings, DigitPopulation.family), pilot)
    if protocol.n_choices == 2:
        return TwoChoicePopulation.of(
            protocol, _models(protocol, settings, TwoChoicePopulation.family), pilot, settings
        )
    raise InputError(
        f"A plan needs a task with two choices or with MNIST's digits, and {protocol.task} is neither. No option helps."
    )


def _models(protocol: Protocol, settings: PlanSettings, family: str) -> tuple[str, ...]:
    """The models to compare, which must all be of this family."""
    asked = Settings(models=settings.models or family)
    chosen = choose_models(asked, protocol.task, protocol.n_choices, protocol.facts.shows_mnist)
    if set(chosen) != {family} or len(chosen[family]) < 2:
        raise InputError(
            f"A plan for {protocol.task} compares two or more of the {family} family. Name such {option('models')}."
        )
    return chosen[family]


def _question(winner: str | None, population: Population) -> str:
    """The true model that the recommendation is for, or `M_RATIO`."""
    if winner is None:
        return M_RATIO if isinstance(population, TwoChoicePopulation) else population.truths[0]
    for name in population.models:
        if name.casefold() == winner.casefold():
            return next(truth for truth in population.truths if population.same(truth, name))
    raise InputError(
        f"{winner!r} is not among the models. Give {option('winner')} one of: {', '.join(population.models)}."
    )


def _parts(population: Population, settings: PlanSettings) -> Iterator[tuple[int, Work]]:
    """Each piece of work, after its number of trials. No two have the same seed."""
    n_batches = math.ceil(settings.people / population.batch_size)
    for n_trials in settings.trials:
        for batch in range(n_batches):
            yield n_trials, partial(population.simulate_and_fit, n_trials, (settings.seed, n_trials, batch))
    if not isinstance(population, TwoChoicePopulation):
        return
    for n_trials in settings.trials:
        for batch in range(power.N_STUDIES // STUDIES_AT_ONCE):
            seed = (settings.seed, n_trials, batch, 1)
            yield n_trials, partial(population.m_ratio_studies, n_trials, settings.participants, settings.between, seed)


def _rows(
    parts: list[Arrays], population: Population, settings: PlanSettings, n_trials: int
) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each row that comes of the parts with one number of trials, after the name of its table."""

    def joined(name: str, axis: int) -> np.ndarray:
        return np.concatenate([part[name] for part in parts if name in part], axis)

    names = sorted({name for part in parts for name in part})
    if "significant" in names:
        for size, significant in zip(settings.participants, joined("significant", axis=0).T, strict=True):
            estimate = power.with_limits(significant.mean(), len(significant))
            yield "power", {"question": M_RATIO, "n_participants": size} | estimate

    distinct = [population.models.index(name) for name in population.truths]
    scores = {name: joined(name, axis=1)[..., distinct] for name in SCORES}
    rng = np.random.default_rng([settings.seed, n_trials])
    yield from power.model_rows(scores, population.truths, settings.participants, population.family, rng)

    for name in names:
        model, _, parameter = name.rpartition("/")
        if model:
            true, found = joined(name, axis=1)
            yield "recovery", {"model": model, "parameter": parameter} | power.recovery(true, found)


def _smallest_designs(powers: pd.DataFrame, wanted: float) -> pd.DataFrame:
    """For each question, the design with the fewest trials in all, and then the fewest people, that has the power."""
    enough = powers.assign(total=powers["n_trials"] * powers["n_participants"])[powers["power"] >= wanted]
    smallest = enough.sort_values(["total", "n_participants"]).drop_duplicates("question")
    designs = powers[["question"]].drop_duplicates().merge(smallest[_DESIGN_COLUMNS], how="left")
    return designs.assign(reached=designs["power"].notna()).astype({"n_trials": "Int64", "n_participants": "Int64"})


def _equivalent_models(population: Population) -> dict[str, list[str]]:
    """For each truth that is compared under several names, its other names."""
    equivalents = {}
    for truth in population.truths:
        others = [name for name in population.models if name != truth and population.same(truth, name)]
        if others:
            equivalents[truth] = others
    return equivalents
