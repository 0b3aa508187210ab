"""Fitting every family of models to one cohort, and asking for the verdicts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ..families import FAMILIES, Details, FamilyFits, ModelFamily, Outcomes, Sample, Study
from ..inputs.counts import Tally, reason_unfittable
from ..stats.sample import REVERSED, reasons_left_out
from ..verdicts import verdict_table
from ..verdicts.behaviour import behavioural_verdicts, without_a_fit, without_unbacked_exceedance
from ..verdicts.checks import checked_comparison
from ..verdicts.ratings import reason_ratings_say_nothing
from .fits_table import FIRST_COLUMNS, estimates, family_rows, fits_table
from .person_ratings import rating_table


@dataclass(frozen=True)
class CohortFits:
    """What the models add to a cohort's result.

    Attributes:
        tables: `fits` and `verdicts`; and if anyone was fitted, `comparison`, `ratings` and the families' own.
        by_family: The fits themselves.
        mean_ratings: As each model predicts them.
        parameters: Those whose means go in `group`, by participant, in columns such as "WEV sigma".
        group_rows: Rows of `group` for estimates from all the people together.
    """

    tables: dict[str, pd.DataFrame]
    by_family: dict[str, FamilyFits] = field(default_factory=dict)
    mean_ratings: pd.DataFrame | None = None
    parameters: pd.DataFrame = field(default_factory=pd.DataFrame)
    group_rows: Sequence[dict[str, Any]] = ()


@dataclass(frozen=True)
class _FittedFamily:
    """One family's fits, and all that follows from them alone."""

    fits: FamilyFits
    outcomes: Outcomes
    comparison: pd.DataFrame
    rows: pd.DataFrame  # of `fits`
    parameters: dict[str, np.ndarray]  # for `group`, each [person]
    details: Details
    opening: str  # of its verdict


def fit_models(
    trials: pd.DataFrame,
    tally: Tally,
    included: np.ndarray,
    families: Mapping[str, Sequence[str]],
    study: Study,
    left_out: np.ndarray | None = None,
) -> CohortFits:
    """Fit the families, compare each one's models, and judge them.

    Args:
        trials: Those of the tally. If the settings hold some out, a column `held_out` marks them.
        tally: Where each trial lies.
        included: For each person of the tally, whether they have passed the exclusion rules.
        families: The models to fit, by family.
        study: The settings, and what the families have prepared.
        left_out: The included people's `reasons_left_out`, if the caller has them already.
    """
    holds_out = study.settings.held_out is not None
    held = trials["held_out"].to_numpy() if holds_out else np.zeros(len(trials), bool)
    counts = tally.counts(~held)[included]
    held_out = tally.counts(held)[included]
    if left_out is None:
        left_out = reasons_left_out(counts + held_out)

    reasons = np.array([reason_unfittable(table) for table in counts.sum(axis=1)], object)
    reasons[(reasons == "") & (left_out == REVERSED)] = REVERSED
    people = pd.DataFrame(
        {
            "participant": np.array(tally.people, object)[included],
            "n_trials": counts.sum(axis=(1, 2, 3, 4)),
            "note": reasons,
        }
    )
    if holds_out:
        people["n_held_out"] = held_out.sum(axis=(1, 2, 3, 4))

    fittable = included.copy()
    fittable[included] = reasons == ""
    if not families or not fittable.any():
        verdicts = verdict_table(without_a_fit(families, reasons.tolist()))
        return CohortFits({"fits": fits_table(people, families, []), "verdicts": verdicts})

    sample = Sample.of_tally(trials, tally, fittable, held)
    fitted = [_fit_family(FAMILIES[name], models, sample, study) for name, models in families.items()]
    return _judged(fitted, sample, fits_table(people, families, [family.rows for family in fitted]))


def without_fits() -> dict[str, pd.DataFrame]:
    """Return the tables of fits and verdicts, with no rows, for trials to which no model applies."""
    return {"fits": pd.DataFrame(columns=[*FIRST_COLUMNS, "note"]), "verdicts": verdict_table([])}


def _fit_family(family: ModelFamily, models: Sequence[str], sample: Sample, study: Study) -> _FittedFamily:
    fits = family.fit(sample, models, study)
    refits, outcomes = family.checks(fits, sample, study)
    details = family.details(fits, outcomes, sample, study)
    withheld = family.withheld(fits, sample)
    parameters = {}
    for model, parameter in details.summarised:
        parameters[f"{model} {parameter}"] = estimates(fits, model, parameter, withheld)
    return _FittedFamily(
        fits=fits,
        outcomes=outcomes,
        comparison=checked_comparison(fits, refits, outcomes, study.settings.seed),
        rows=family_rows(fits, sample, withheld, score_held_out=study.settings.held_out is not None),
        parameters=parameters,
        details=details,
        opening=family.opening_for(study),
    )


def _judged(fitted: Sequence[_FittedFamily], sample: Sample, fits: pd.DataFrame) -> CohortFits:
    """Ask for the verdicts, and put the families' tables together."""
    level = sample.cells[1]
    ratings_say_nothing = reason_ratings_say_nothing(sample.fitted_trials, level[~sample.held])
    details = [family.details for family in fitted]
    weight = next((each.evidence_weight for each in details if each.evidence_weight is not None), None)
    comparisons = [family.comparison for family in fitted]
    openings = {family.fits.name: family.opening for family in fitted}
    verdicts = behavioural_verdicts(comparisons, weight, ratings_say_nothing, openings)

    tables = _own_tables(details)
    tables["fits"] = fits
    backed = [without_unbacked_exceedance(comparison, ratings_say_nothing) for comparison in comparisons]
    tables["comparison"] = pd.concat(backed, ignore_index=True)
    tables["verdicts"] = verdict_table(verdicts)
    ratings = [rating_table(family.fits.name, sample.people, family.outcomes) for family in fitted]
    tables["ratings"] = pd.concat(ratings, ignore_index=True)

    mean_ratings = [each.mean_ratings for each in details if each.mean_ratings is not None]
    parameters = {name: values for family in fitted for name, values in family.parameters.items()}
    group_rows = [row for each in details for row in each.group_rows]
    return CohortFits(
        tables=tables,
        by_family={family.fits.name: family.fits for family in fitted},
        mean_ratings=pd.concat(mean_ratings) if mean_ratings else None,
        parameters=pd.DataFrame(parameters, index=sample.people, dtype=float),
        group_rows=[] if ratings_say_nothing else group_rows,
    )


def _own_tables(details: Sequence[Details]) -> dict[str, pd.DataFrame]:
    """The families' own tables, with those of one name put one under another."""
    parts: dict[str, list[pd.DataFrame]] = {}
    for each in details:
        for name, table in each.tables.items():
            parts.setdefault(name, []).append(table)
    return {name: pd.concat(tables, ignore_index=True) for name, tables in parts.items()}
