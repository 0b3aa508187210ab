"""Every table for one set of trials: the whole dataset, or one level of `by`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...trials.tables import Scale
from ..inputs.counts import Tally
from ..inputs.settings import Settings
from ..rtnet.fitting import Fitter
from ..sdt import group_m_ratio
from ..sdt.evidence_weight import EvidenceWeight
from ..sdt.rocs import mean_rocs
from ..sdt.sensitivity import join_notes, measure_table, sensitivity
from ..stats.behaviour import condition_means, confidence_patterns, contrasts, in_own_units, units_differ
from ..stats.groups import MIN_GROUP, summary
from ..stats.sample import reasons_left_out, sample_values
from .model_fits import fit_models

_OWN_PARAMETERS = ("sigma", "w", "b", "m")


@dataclass(frozen=True)
class Cohort:
    tables: dict[str, pd.DataFrame]
    values: pd.DataFrame  # the measures of each person in the group's sample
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
    counts = tally.counts()
    people = np.array(tally.people, object)
    included = ~np.isin(people, list(excluded))
    left_out = np.full(len(people), "", object)
    left_out[included] = reasons_left_out(counts[included])
    in_group = included & (left_out == "")

    basics = sensitivity(counts)
    participants = participant_table(in_own_units(trials), tally.people, basics, excluded, left_out)
    measures = measure_table(counts[included], basics[included].reset_index(drop=True), settings)
    measures.insert(0, "participant", people[included])
    kept = ~trials["participant"].isin(excluded).to_numpy()
    trials = trials[kept]
    fitted = fit_models(trials, kept, tally, included, families, settings, fitter, left_out[included])

    values = _values(participants[in_group], measures, counts[in_group])
    if units_differ(trials):
        values = values.drop(columns="mean_confidence")
    ratio = None
    if len(values) >= MIN_GROUP and "m_ratio" in values and values["m_ratio"].notna().all():
        ratio = group_m_ratio(counts[in_group])
    own = fitted.tables["fits"].pivot(index="participant", columns="model").reindex(columns=_OWN_PARAMETERS, level=0)
    own.columns = [f"{model} {name}" for name, model in own.columns]
    as_given = in_own_units(trials)
    tables = {
        "participants": participants,
        "measures": measures,
        "group": _with_weight(summary(values.join(own.astype(float)), ratio), fitted.weight),
        "rocs": roc_table(counts[included], people[included]),
        "contrasts": contrasts(as_given[as_given["participant"].isin(values.index)]),
        "patterns": confidence_patterns(trials, fitted.mean_ratings),
        "conditions": condition_means(as_given),
    }
    return Cohort(tables | fitted.tables, values, tally.note)


def participant_table(
    trials: pd.DataFrame, people: list[str], basics: pd.DataFrame, excluded: Mapping[str, str], left_out: np.ndarray
) -> pd.DataFrame:
    """A row for each of `people`. `left_out` has each one's reason for not being in the group's sample, if any."""
    table = (
        trials.groupby("participant")
        .agg(n_trials=("correct", "size"), accuracy=("correct", "mean"), mean_confidence=("confidence", "mean"))
        .loc[people]
        .reset_index()
        .join(basics.drop(columns="reason"))
    )
    table.insert(1, "included", ~table["participant"].isin(excluded))
    table.insert(2, "in_group", table["included"] & (left_out == ""))
    table.insert(len(table.columns) - 1, "left_out_because", left_out.tolist())
    exclusions = [f"excluded: {excluded[name]}" if name in excluded else "" for name in people]
    return table.assign(note=list(map(join_notes, exclusions, table["note"])))


def _values(members: pd.DataFrame, measures: pd.DataFrame, counts: np.ndarray) -> pd.DataFrame:
    """The measures of a sample by participant, from its rows of `participants` and its counts."""
    estimates = measures.set_index("participant").filter(regex="(?<!_low)(?<!_high)(?<!^note)$")
    values = members.set_index("participant")[["accuracy", "mean_confidence"]].join(estimates)
    if len(values) > 1:
        for name, column in sample_values(counts).items():
            values[name] = column.to_numpy()
    return values


def _with_weight(group: pd.DataFrame, weight: EvidenceWeight | None) -> pd.DataFrame:
    """Add the weight of the evidence against the choice, if it has a number. It is one estimate for all the people."""
    if weight is None or weight.reason:
        return group
    row = {"measure": "TwoChannel weight", "n": weight.n, "estimate": weight.weight}
    row |= {"ci_low": weight.ci_low, "ci_high": weight.ci_high, "sd": np.nan, "note": "fitted to all people together"}
    return pd.concat([group, pd.DataFrame([row])], ignore_index=True)


def roc_table(counts: np.ndarray, people: np.ndarray) -> pd.DataFrame:
    """Each person's ROCs within levels, from counts[person, level, stimulus, response, rating]."""
    tables = []
    for kind, roc in mean_rocs(counts).items():
        person, point = np.nonzero(~np.isnan(roc.hits + roc.false_alarms))
        columns = {"participant": people[person], "type": kind, "point": point}
        rates = {"false_alarm_rate": roc.false_alarms[person, point], "hit_rate": roc.hits[person, point]}
        tables.append(pd.DataFrame(columns | rates))
    return pd.concat(tables, ignore_index=True)
