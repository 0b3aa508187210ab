"""Every table for one set of trials: the whole dataset, or one level of `by`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...trials.tables import Scale
from ..families import Study
from ..inputs.counts import Tally
from ..sdt import group_m_ratio
from ..sdt.rocs import mean_rocs
from ..sdt.sensitivity import join_notes, measure_table, sensitivity
from ..stats.behaviour import condition_means, confidence_patterns, contrasts, in_own_units, units_differ
from ..stats.groups import MIN_GROUP, summary
from ..stats.sample import reasons_left_out, sample_values
from .model_fits import CohortFits, fit_models


@dataclass(frozen=True)
class Cohort:
    """The result for one set of trials.

    Attributes:
        tables: By name.
        values: The measures of each person in the group's sample, by participant, for tests between cohorts.
        note: Anything unusual about the levels of difficulty, or "".
    """

    tables: dict[str, pd.DataFrame]
    values: pd.DataFrame
    note: str


def analyse_cohort(
    trials: pd.DataFrame, scale: Scale, families: Mapping[str, Sequence[str]], excluded: Mapping[str, str], study: Study
) -> Cohort:
    """Measure each person, fit the models and sum up the group.

    Args:
        trials: With the excluded people's too. If the settings hold some out, a column `held_out` marks them.
        scale: The choices and the number of ratings.
        families: The models to fit, by family.
        excluded: The reason for each person who is excluded.
        study: The settings, and what the families have prepared.
    """
    tally = Tally.of(trials, scale.n_choices, scale.n_ratings)
    counts = tally.counts()
    people = np.array(tally.people, object)
    included = ~np.isin(people, list(excluded))
    left_out = np.full(len(people), "", object)
    left_out[included] = reasons_left_out(counts[included])
    in_group = included & (left_out == "")

    basics = sensitivity(counts)
    participants = participant_table(in_own_units(trials), tally.people, basics, excluded, left_out)
    measures = measure_table(counts[included], basics[included].reset_index(drop=True), study.settings)
    measures.insert(0, "participant", people[included])
    fitted = fit_models(trials, tally, included, families, study, left_out[included])

    trials = trials[~trials["participant"].isin(excluded)]
    values = _values(participants[in_group], measures, counts[in_group])
    if units_differ(trials):
        values = values.drop(columns="mean_confidence")
    as_given = in_own_units(trials)
    tables = {
        "participants": participants,
        "measures": measures,
        "group": _group_table(values, counts[in_group], fitted),
        "rocs": roc_table(counts[included], people[included]),
        "contrasts": contrasts(as_given[as_given["participant"].isin(values.index)]),
        "patterns": confidence_patterns(trials, fitted.mean_ratings),
        "conditions": condition_means(as_given),
    }
    # A family's own table never takes the place of one of these.
    return Cohort(fitted.tables | tables, values, tally.note)


def participant_table(
    trials: pd.DataFrame, people: list[str], basics: pd.DataFrame, excluded: Mapping[str, str], left_out: np.ndarray
) -> pd.DataFrame:
    """Return `participants.csv`.

    Args:
        trials: Everyone's, with the ratings in their own units.
        people: The IDs, in the order of the rows.
        basics: A row for each, as from `sensitivity`.
        excluded: The reason for each person who is excluded.
        left_out: Each one's reason for not being in the group's sample, or "".
    """
    means = trials.groupby("participant").agg(
        n_trials=("correct", "size"), accuracy=("correct", "mean"), mean_confidence=("confidence", "mean")
    )
    table = means.loc[people].reset_index().join(basics.drop(columns="reason"))
    table.insert(1, "included", ~table["participant"].isin(excluded))
    table.insert(2, "in_group", table["included"] & (left_out == ""))
    table.insert(len(table.columns) - 1, "left_out_because", left_out.tolist())
    exclusions = [f"excluded: {excluded[name]}" if name in excluded else "" for name in people]
    return table.assign(note=list(map(join_notes, exclusions, table["note"])))


def roc_table(counts: np.ndarray, people: np.ndarray) -> pd.DataFrame:
    """Return `rocs.csv`: each person's ROCs within levels, from counts[person, level, stimulus, response, rating]."""
    tables = []
    for kind, roc in mean_rocs(counts).items():
        person, point = np.nonzero(~np.isnan(roc.hits + roc.false_alarms))
        columns = {
            "participant": people[person],
            "type": kind,
            "point": point,
            "false_alarm_rate": roc.false_alarms[person, point],
            "hit_rate": roc.hits[person, point],
        }
        tables.append(pd.DataFrame(columns))
    return pd.concat(tables, ignore_index=True)


def _values(members: pd.DataFrame, measures: pd.DataFrame, counts: np.ndarray) -> pd.DataFrame:
    """The measures of a sample by participant, from its rows of `participants` and its counts."""
    measures = measures.set_index("participant").drop(columns="note", errors="ignore")
    estimates = measures[[name for name in measures.columns if not name.endswith(("_low", "_high"))]]
    values = members.set_index("participant")[["accuracy", "mean_confidence"]].join(estimates)
    # A group's means have every member's values, even those too weak to be shown alone.
    if len(values) > 1:
        for name, column in sample_values(counts).items():
            values[name] = column.to_numpy()
    return values


def _group_table(values: pd.DataFrame, counts: np.ndarray, fitted: CohortFits) -> pd.DataFrame:
    """`group.csv`: the means of the sample's measures and of the models' own parameters."""
    hierarchical = None
    if len(values) >= MIN_GROUP and "m_ratio" in values and values["m_ratio"].notna().all():
        hierarchical = group_m_ratio(counts)
    parameters = fitted.parameters.reindex(values.index)
    table = summary(values.join(parameters), hierarchical)
    if not fitted.group_rows:
        return table
    return pd.concat([table, pd.DataFrame(list(fitted.group_rows))], ignore_index=True)
