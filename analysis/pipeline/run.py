"""From a dataset to every table of a fit. `howsure fit` and `howsure live` both end here."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from ...core.errors import InputError
from ...core.labels import code, listed
from ...model.parallel import one_blas_thread
from ...trials.dataset import Dataset
from ...trials.tables import Scale
from ..families import FAMILIES, Study, choose_models
from ..inputs.counts import sorted_levels
from ..inputs.design import Level, factors_of, split
from ..inputs.exclusions import Rules, exclude, load_rules
from ..inputs.people import identify_people
from ..inputs.settings import Settings
from ..stats.behaviour import units_differ
from .cohort import Cohort, analyse_cohort
from .correctness import analyse_correctness
from .levels import stack_levels
from .provenance import describe_fit

ModelsByFamily = Mapping[str, tuple[str, ...]]


@dataclass(frozen=True)
class _Screened:
    """The trials after the exclusion rules. An excluded person's stay, so that `participants` can describe them."""

    trials: pd.DataFrame
    rules: Rules | None = None
    table: pd.DataFrame | None = None  # exclusions.csv
    excluded: dict[str, str] = field(default_factory=dict)  # each person's reason
    notes: list[str] = field(default_factory=list)


@one_blas_thread()
def run_pipeline(dataset: Dataset, settings: Settings) -> tuple[dict[str, pd.DataFrame], dict[str, Any]]:
    """Apply the exclusions, describe the behaviour, fit the models and judge them.

    Args:
        dataset: From `read_dataset`.
        settings: The user's choices.

    Returns:
        The tables by name, without those that do not apply, and their provenance as plain data.
    """
    dataset = identify_people(dataset, settings)
    factors, factor_notes = factors_of(dataset, settings)
    models_by_scale = _models_by_scale(dataset, settings)
    families = _merged(models_by_scale.values())

    adapted = dataset
    for name in families:
        adapted = FAMILIES[name].adapt(adapted, settings)
    study = Study(settings.changed(by=factors), families, adapted.images, adapted.practice_images)
    trials = adapted.trials
    if settings.held_out:
        trials = trials.assign(held_out=_is_held_out(dataset, *settings.held_out))
    screened = _screen(trials, settings)

    cohorts: dict[Level, Cohort] = {}
    rating_scales = set()
    for level, rows in split(dataset, screened.trials, factors):
        scale = dataset.scale(dict(zip(level.factors, level.labels, strict=True)))
        rating_scales.add((scale.n_ratings, scale.binned))
        if scale.choices:
            cohorts[level] = analyse_cohort(rows, scale, models_by_scale[scale], screened.excluded, study)
        else:
            cohorts[level] = analyse_correctness(rows, scale, screened.excluded, study.settings)

    notes = [*dataset.notes, *factor_notes, *screened.notes]
    notes += dict.fromkeys(cohort.note for cohort in cohorts.values() if cohort.note)
    if factors:
        labels = [" and ".join(level.labels) for level in cohorts]
        notes.append(f"analysed apart for each {' and '.join(factors)}: {listed(labels)}")
        one_scale = len(rating_scales) == 1 and not units_differ(screened.trials)
        tables = stack_levels(cohorts, one_scale)
    else:
        tables = cohorts[Level()].tables
    if screened.table is not None:
        tables["exclusions"] = screened.table
    return tables, describe_fit(dataset, study, tables, notes, screened.rules, screened.excluded)


def _models_by_scale(dataset: Dataset, settings: Settings) -> dict[Scale, ModelsByFamily]:
    """The models to fit. The levels of `by` may differ in their number of choices, and so in what suits them."""
    facts = dataset.facts
    shows_mnist = facts is not None and facts.shows_mnist and "image" in dataset.trials
    return {
        scale: choose_models(settings, dataset.task, scale.n_choices, shows_mnist) for scale in dataset.scales.values()
    }


def _merged(choices: Iterable[ModelsByFamily]) -> ModelsByFamily:
    """Every model of any of these choices, once."""
    merged: dict[str, tuple[str, ...]] = {}
    for families in choices:
        for name, models in families.items():
            merged[name] = tuple(dict.fromkeys([*merged.get(name, ()), *models]))
    return merged


def _is_held_out(dataset: Dataset, name: str, value: str) -> pd.Series:
    """For each trial, whether the column `name` has this value."""
    column = dataset.column(name)
    held = column.isin([label for label in column.unique() if code(label) == code(value)])
    if held.any() and not held.all():
        return held
    values = f"Its values are: {listed(sorted_levels(column))}."
    if held.any():
        raise InputError(f"Every trial has {name}={value}, so there is nothing to fit. {values}")
    raise InputError(f"No trial has {name}={value}, so there is nothing to hold out. {values}")


def _screen(trials: pd.DataFrame, settings: Settings) -> _Screened:
    if not settings.exclusions:
        return _Screened(trials)
    rules = load_rules(settings.exclusions)
    kept, table = exclude(trials, rules)
    people = table[table["excluded"] == "participant"]
    excluded = dict(zip(people["participant"], people["reason"], strict=True))
    trials = trials[trials.index.isin(kept.index) | trials["participant"].isin(excluded)]
    if trials.empty:
        raise InputError(f"{settings.exclusions} leaves no trial. Check its limits on RT, which are in seconds.")
    n_dropped = table.loc[table["excluded"] == "trials", "n_trials"].sum()
    note = f"{settings.exclusions} left out {len(excluded)} participants, then {n_dropped:,} trials by RT"
    return _Screened(trials, rules, table, excluded, [note])
