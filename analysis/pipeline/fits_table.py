"""`fits.csv`: a row for each person and model, with the scores and every parameter."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from ..families import FamilyFits, ModelFit, Sample
from ..families.fits import UNSEEN_LEVEL, log_likelihood, parameter_column
from ..sdt.sensitivity import join_notes

FIRST_COLUMNS = ["participant", "model", "family", "log_likelihood", "n_parameters", "n_trials", "aic", "bic"]
Withheld = Mapping[tuple[str, str], Sequence[str]]  # for a (model, parameter), each person's reason or ""


def estimates(fits: FamilyFits, model: str, parameter: str, withheld: Withheld) -> np.ndarray:
    """Return each person's estimate of one parameter, [person], with NaN where it is withheld."""
    values = fits.fits[model].parameters[parameter]
    if (model, parameter) not in withheld:
        return values
    return np.where(np.array(withheld[model, parameter]) == "", values, np.nan)


def family_rows(fits: FamilyFits, sample: Sample, withheld: Withheld, score_held_out: bool) -> pd.DataFrame:
    """Return one family's rows, for the people of the sample that it was fitted to."""
    tables = []
    for model, fit in fits.fits.items():
        columns = {
            "participant": sample.people,
            "model": model,
            "log_likelihood": fit.log_likelihood,
            "n_parameters": fit.n_parameters,
            "aic": fit.aic,
            "bic": fit.bic,
            "note": [""] * len(sample.people),
        }
        if model in fits.cross_validated:
            columns["cv_log_likelihood"] = fits.cross_validated[model]
        # A family whose cells are single trials scores the held-out ones itself.
        if score_held_out and fits.counts.ndim == sample.counts.ndim:
            columns |= _held_out_columns(fit, fits.counts, sample.held_out_counts)
        columns |= fits.columns.get(model, {})
        for parameter in fit.parameters:
            columns[parameter_column(parameter)] = estimates(fits, model, parameter, withheld)
            if (model, parameter) in withheld:
                notes = [f"no {parameter}: {reason}" if reason else "" for reason in withheld[model, parameter]]
                columns["note"] = list(map(join_notes, columns["note"], notes))
        tables.append(pd.DataFrame(columns))
    return pd.concat(tables, ignore_index=True)


def _held_out_columns(fit: ModelFit, fitted: np.ndarray, held_out: np.ndarray) -> dict[str, np.ndarray]:
    """Score each person's other trials. Both tables of counts are [person, level, stimulus, response, rating]."""
    if fitted.shape[1] == 1:  # the model pools the levels
        held_out = held_out.sum(axis=1, keepdims=True)
    unseen_level = np.any(held_out.any(axis=(2, 3, 4)) & ~fitted.any(axis=(2, 3, 4)), axis=1)
    nothing_held_out = ~held_out.any(axis=(1, 2, 3, 4))
    score = log_likelihood(held_out, fit.probabilities)
    return {
        "held_out_log_likelihood": np.where(unseen_level | nothing_held_out, np.nan, score),
        "note": np.where(unseen_level, UNSEEN_LEVEL, ""),
    }


def fits_table(people: pd.DataFrame, families: Mapping[str, Sequence[str]], rows: list[pd.DataFrame]) -> pd.DataFrame:
    """Return a row for each person and model: their scores, or in `note` the reason why they have none.

    Args:
        people: Each one's `participant`, `n_trials`, perhaps `n_held_out`, and in `note` why they cannot be fitted.
        families: The models that were asked for, by family.
        rows: The `family_rows` of each family that was fitted.
    """
    models = [(model, family) for family, members in families.items() for model in members]
    table = people.merge(pd.DataFrame(models, columns=["model", "family"]), how="cross")
    notes = table.pop("note").astype(str)
    if rows:
        table = table.merge(pd.concat(rows), how="left", on=["participant", "model"])
        notes += table.pop("note").fillna("")
    first = FIRST_COLUMNS
    if "n_held_out" in table:
        first = [*FIRST_COLUMNS, "held_out_log_likelihood", "n_held_out"]
    others = table.columns.drop(first, errors="ignore")
    return table.reindex(columns=[*first, *others]).assign(note=notes).astype({"n_parameters": "Int64"})
