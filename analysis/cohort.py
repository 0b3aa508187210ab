"""Every table for one set of trials: the whole dataset, or one level of `by`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..trials.tables import Scale
from .behaviour import condition_means, confidence_patterns, contrasts
from .counts import Tally
from .groups import hierarchical, summary
from .model_fits import fit_models
from .predictions import roc_table
from .sdt import GroupRatio
from .sensitivity import measure_table, sensitivity
from .settings import Settings
from .strategies.fitting import Fitter

_OWN_PARAMETERS = ("sigma", "w", "b", "m", "weight")


@dataclass(frozen=True)
class Cohort:
    tables: dict[str, pd.DataFrame]
    values: pd.DataFrame  # each included participant's measures
    ratio: GroupRatio | None
    note: str


def analyse_cohort(
    trials: pd.DataFrame,
    scale: Scale,
    families: Mapping[str, tuple[str, ...]],
    excluded: Mapping[str, str],
    settings: Settings,
    fitter: Callable[[], Fitter],
) -> Cohort:
    """`trials` has the excluded people's too, and with `settings.held_out` a column `held_out`."""
    tally = Tally.of(trials, scale.n_choices, scale.n_ratings)
    by_level = tally.counts()
    pooled, people = by_level.sum(axis=1), np.array(tally.people, object)
    included, basics = ~np.isin(people, list(excluded)), sensitivity(pooled)
    participants = _participants(trials, tally.people, basics, excluded)
    measures = measure_table(pooled[included], basics[included].reset_index(drop=True), settings)
    measures.insert(0, "participant", people[included])
    trials, kept = trials[rows := ~trials["participant"].isin(excluded).to_numpy()], rows
    fitted, predicted = fit_models(trials, kept, tally, included, families, settings, fitter)

    patterns = confidence_patterns(trials, predicted)
    behaviour = participants[included].set_index("participant").filter(regex="^(accuracy|mean_)")
    values = behaviour.join(measures.set_index("participant").filter(regex="(?<!_low)(?<!_high)(?<!^note)$"))
    own = fitted["fits"].pivot(index="participant", columns="model").reindex(columns=_OWN_PARAMETERS, level=0)
    own.columns = [f"{model} {name}" for name, model in own.columns]
    ratio = hierarchical(by_level[included])
    tables = {
        "participants": participants,
        "measures": measures,
        "group": summary(values.join(own.astype(float)), ratio),
        "rocs": roc_table(pooled[included], people[included]),
        "contrasts": contrasts(patterns),
        "patterns": patterns,
        "conditions": condition_means(trials),
    }
    return Cohort(tables | fitted, values, ratio, tally.note)


def _participants(
    trials: pd.DataFrame, people: list[str], basics: pd.DataFrame, excluded: Mapping[str, str]
) -> pd.DataFrame:
    means = {"accuracy": "correct", "mean_confidence": "confidence", "mean_given_confidence": "given_confidence"}
    means = {name: (column, "mean") for name, column in means.items() if column in trials}
    table = (
        trials.groupby("participant")
        .agg(n_trials=("correct", "size"), **means)
        .loc[people]
        .reset_index()
        .join(basics.drop(columns="reason"))
    )
    table.insert(1, "included", ~table["participant"].isin(excluded))
    reasons = table["participant"].map({name: f"excluded: {reason}; " for name, reason in excluded.items()})
    return table.assign(note=(reasons.astype(object).fillna("") + table["note"]).str.removesuffix("; "))
