"""The sections that list the participants, and whoever or whatever was excluded."""

from typing import Any

from ..fit_tables import FitTables
from ..section import Section, first_rows, register_section
from ..templates import FOLDER


def _participants(result: FitTables) -> dict[str, Any]:
    people = result.participants
    two_choice = result.two_choice
    if not two_choice:  # everybody's own note would only say that they have no meta-d'
        excluded = result.provenance["excluded"]
        people = people.assign(note=[excluded.get(participant, "") for participant in people["participant"]])
    return first_rows(people, "participants.csv") | {"two_choice": two_choice}


def _exclusions(result: FitTables) -> dict[str, Any]:
    exclusions = result.tables["exclusions"]
    of_people = exclusions[exclusions["excluded"] == "participant"]
    of_trials = exclusions[exclusions["excluded"] == "trials"]
    by_rule = of_trials.groupby("reason", sort=False)["n_trials"].agg(n_people="size", n_trials="sum")
    return first_rows(of_people, "exclusions.csv") | {"trial_rules": by_rule.reset_index().to_dict("records")}


register_section(Section(name="participants", template=FOLDER / "participants.html", values=_participants, position=90))
register_section(
    Section(
        name="exclusions",
        template=FOLDER / "exclusions.html",
        tables=["exclusions"],
        values=_exclusions,
        scope="result",
        position=100,
    )
)
