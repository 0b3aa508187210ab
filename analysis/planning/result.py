"""A finished plan: its tables, what they say in words, and its folder."""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...core.advice import option
from ..report.folder import Layout
from ..report.templates import template
from ..verdicts.models import rivalry
from .figures import FIGURES, draw_figures

VERSION = 1
M_RATIO = "M-ratio"  # the one question that is not a model's name
PARTS = ".howsure-parts"  # the subfolder for the work of a plan that is not finished
LAYOUT = Layout("howsure-plan", ("power", "designs", "confusion", "separation", "recovery"), FIGURES)


@dataclass(frozen=True)
class Plan:
    """What simulated studies of each design found.

    Attributes:
        tables: "power", "designs", "confusion", "separation" and "recovery". docs/planning.md has their columns.
        provenance: The settings, and who was simulated.
    """

    tables: dict[str, pd.DataFrame]
    provenance: dict[str, Any]

    @property
    def recommendation(self) -> str:
        """The smallest design that has the power which was asked for, or else the best, in a sentence or two."""
        settings = self.provenance["settings"]
        question = self.provenance["question"]
        wanted = f"{settings['power']:.0%} power"
        aim = f"name {question} as the winner, if it is true"
        if question == M_RATIO:
            aim = f"find a difference of {settings['difference']:g} in M-ratio"
        [smallest] = self._rows("designs", question)
        if smallest["reached"]:
            return f"To {aim}, the smallest design with {wanted} is {self._in_words(smallest)}."

        sentences = [f"None of these designs has {wanted} to {aim}."]
        best = max(self._rows("power", question), key=lambda row: row["power"])
        if best["power"] > 0:
            sentences.append(f"The best is {self._in_words(best)}.")
        sentences.append(f"Try more {option('trials')} or {option('participants')}.")
        return " ".join(sentences)

    def inseparable(self) -> Iterator[str]:
        """A sentence for each model that no number of participants can tell from some others."""
        for name, equivalent_models in self.provenance["same_models"].items():
            yield f"{' and '.join([name, *equivalent_models])} are one model, so no design can separate them."
        leads = self.tables["separation"]
        margin = self.provenance["min_difference"]
        largest = leads.groupby(["true_model", "rival"], sort=False)["lead"].max().reset_index()
        are_rivals = [rivalry(pair)[0, 1] for pair in zip(largest["true_model"], largest["rival"], strict=True)]
        too_close = largest[np.array(are_rivals, bool) & (largest["lead"] <= margin)]
        for truth, rows in too_close.groupby("true_model", sort=False):
            yield (
                f"No number of participants can separate a true {truth} from {', '.join(rows['rival'])}, with up to "
                f"{leads['n_trials'].max():,} trials: it leads by {margin:g} AIC points a person or less."
            )

    def _rows(self, table: str, question: str) -> list[dict[Any, Any]]:
        return [row for row in self.tables[table].to_dict("records") if row["question"] == question]

    def _in_words(self, design: dict[str, Any]) -> str:
        """Such as "20 participants with 480 trials each (85%)"."""
        each = "each"
        if design["question"] == M_RATIO:
            each = "in each group" if self.provenance["settings"]["between"] else "in each condition"
        size = f"{design['n_participants']:.0f} participants with {design['n_trials']:,.0f} trials {each}"
        return f"{size} ({design['power']:.0%})"


def write_plan(plan: Plan, folder: Path | str) -> Path:
    """Write a plan's tables, figures and page in place of any earlier plan in the folder. Returns the page's path."""
    provenance = plan.provenance | {"recommendation": plan.recommendation, "inseparable": list(plan.inseparable())}

    def page(images: dict[str, str]) -> str:
        return template("plan.html").render(
            provenance=provenance,
            settings=provenance["settings"],
            images=images,
            designs=plan.tables["designs"],
            m_ratio_test=_m_ratio_test(plan),
            most_wrong_winners=100 * plan.tables["power"]["wrong_winner"].max(),
            recovered=_recovered(plan.tables["recovery"]),
        )

    figures = draw_figures(plan.tables, provenance["settings"]["power"])
    path = LAYOUT.write(Path(folder), plan.tables, figures, provenance, page)
    shutil.rmtree(Path(folder, PARTS), ignore_errors=True)
    return path


def _m_ratio_test(plan: Plan) -> str:
    """What the M-ratio's power is of, or "" if the plan has none."""
    if M_RATIO not in set(plan.tables["power"]["question"]):
        return ""
    settings = plan.provenance["settings"]
    first = plan.provenance["population"]["m_ratio"]
    second = first + settings["difference"]
    test = "Welch's" if settings["between"] else "paired"
    unit = "group" if settings["between"] else "condition"
    return (
        f"The M-ratio's is that of a two-sided {test} t test at 0.05, for {first:.2f} against {second:.2f}; "
        f"its numbers are those of each {unit}."
    )


def _recovered(recovery: pd.DataFrame) -> list[dict[str, Any]]:
    """For each model and parameter, its true mean and its root mean square error at each number of trials."""
    return [
        {"model": model, "parameter": parameter, "mean": rows["true"].mean(), "errors": rows["rmse"].tolist()}
        for (model, parameter), rows in recovery.groupby(["model", "parameter"], sort=False)
    ]
