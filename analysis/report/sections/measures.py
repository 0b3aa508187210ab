"""The sections on the measures of sensitivity and metacognition, and on each condition's behaviour."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..figures.measures import meta_d_figure, roc_figure
from ..fit_tables import FitTables
from ..section import Plot, Section, register_section
from ..templates import FOLDER

MAX_DIFFICULTIES_LISTED = 24


def _of_the_sample(table: pd.DataFrame, result: FitTables) -> pd.DataFrame:
    """A table's rows for the people behind the group's means."""
    in_group = result.participants.loc[result.participants["in_group"], "participant"]
    return table[table["participant"].isin(in_group)]


def _measures(result: FitTables) -> dict[str, Any]:
    rows = result.group.to_dict("records")
    people = _of_the_sample(result.measures, result)
    if len(people) == 1:  # there is no interval over people, so show the person's own
        own = people.iloc[0]
        for row in rows:
            row["ci_low"] = own.get(f"{row['measure']}_low", row["ci_low"])
            row["ci_high"] = own.get(f"{row['measure']}_high", row["ci_high"])
    return {"rows": rows, "several_people": len(people) > 1, "several_levels": result.n_levels > 1}


def _draw_meta_d(result: FitTables, ax: Axes | None) -> Figure | None:
    fitted = _of_the_sample(result.participants, result).dropna(subset="meta_d")
    return meta_d_figure(fitted, ax) if len(fitted) > 1 else None


def _draw_rocs(result: FitTables, ax: Axes | None) -> Figure | None:
    one_person = len(result.participants) == 1
    rocs = result.rocs if one_person else _of_the_sample(result.rocs, result)
    return roc_figure(rocs, ax) if len(rocs) else None


def _matching(result: FitTables) -> dict[str, Any]:
    network = result.provenance.get("rtnet") or {}
    return {
        "rows": result.tables["matching"].to_dict("records"),
        "network": network.get("title", "RTNet"),
        "fixed_thresholds": result.provenance["settings"]["thresholds"],
    }


def _conditions(result: FitTables) -> dict[str, Any] | None:
    conditions = _of_the_sample(result.conditions, result)
    if result.n_levels == 1 or conditions.empty:
        return None
    if result.conditions["difficulty"].nunique() > MAX_DIFFICULTIES_LISTED:
        return None
    roles = [role for role in ("difficulty", "instruction") if role in conditions]
    rows = []
    for labels, people in conditions.groupby(roles, sort=False):
        means = people[["accuracy", "median_rt", "mean_confidence"]].mean().to_dict()
        rows.append({"condition": ", ".join(map(str, labels)), "n_trials": people["n_trials"].sum(), **means})
    return {"rows": rows}


register_section(
    Section(
        name="measures",
        template=FOLDER / "measures.html",
        tables=["group"],
        values=_measures,
        plots={
            "meta_d": Plot(_draw_meta_d, "Each participant's meta-d\N{PRIME} against their d\N{PRIME}"),
            "roc": Plot(_draw_rocs, "Receiver operating characteristics", for_one_person=True),
        },
        position=60,
    )
)
register_section(
    Section(name="matching", template=FOLDER / "matching.html", tables=["matching"], values=_matching, position=70)
)
register_section(
    Section(
        name="conditions", template=FOLDER / "conditions.html", tables=["conditions"], values=_conditions, position=80
    )
)
