"""From a protocol to a plan's tables, its recommendation and its folder."""

import hashlib
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...core.errors import InputError
from ...model.parallel import one_blas_thread
from ...trials import DigitProtocol, PlannedTrial, Protocol
from ..families import choose_models
from ..inputs.counts import MIN_TRIALS
from ..inputs.settings import Settings
from ..pipeline.provenance import software
from ..report.folder import Layout
from ..report.templates import template
from ..verdicts.checks import SCORES
from ..verdicts.models import MIN_LEAD, rivalry
from . import digits, faces, power
from .figures import FIGURES, draw_figures
from .settings import MAX_TRIALS, Pilot, PlanSettings
from .tasks import Arrays, run_tasks

VERSION = 1
M_RATIO = "M-ratio"
PARTS = ".howsure-parts"
LAYOUT = Layout("howsure-plan", ("power", "designs", "confusion", "separation", "recovery"), FIGURES)
_ORDER = {
    "power": ["question", "n_trials", "n_participants", "power", "ci_low", "ci_high", "wrong_winner", "fitted"],
    "confusion": ["n_trials", "n_participants", "true_model", "best_model", "share"],
    "separation": ["n_trials", "true_model", "rival", "lead", "error"],
    "recovery": ["n_trials", "model", "parameter", "true", "bias", "rmse", "r"],
}


@dataclass(frozen=True)
class Plan:
    tables: dict[str, pd.DataFrame]
    provenance: dict[str, Any]

    @property
    def recommendation(self) -> str:
        settings, question = self.provenance["settings"], self.provenance["question"]
        aim = f"name {question} as the winner, if it is true"
        if question == M_RATIO:
            aim = f"find a difference of {settings['difference']:g} in M-ratio"
        [row], rows = (
            [row for row in self.tables[name].to_dict("records") if row["question"] == question]
            for name in ("designs", "power")
        )
        best = row if row["reached"] else max(rows, key=lambda row: row["power"])
        each = (" in each group" if settings["between"] else " in each condition") * (question == M_RATIO)
        design = f"{best['n_participants']:.0f} participants with {best['n_trials']:,.0f} trials{each or ' each'}"
        if row["reached"]:
            return (
                f"To {aim}, the smallest design with {settings['power']:.0%} power is {design} ({best['power']:.0%})."
            )
        return (
            f"None of these designs has {settings['power']:.0%} power to {aim}. "
            + (f"The best is {design} ({best['power']:.0%}). " if best["power"] else "")
            + "Try more --trials or --participants."
        )

    def inseparable(self) -> Iterator[str]:
        for name, twins in self.provenance["same_models"].items():
            yield f"{' and '.join([name, *twins])} are one model, so no design can separate them."
        leads, margin = self.tables["separation"], self.provenance["min_difference"]
        best = leads.groupby(["true_model", "rival"], sort=False)["lead"].max().reset_index()
        are_rivals = [rivalry(pair)[0, 1] for pair in zip(best["true_model"], best["rival"], strict=True)]
        best = best[np.array(are_rivals, bool)]
        for truth, rows in best[best["lead"] <= margin].groupby("true_model", sort=False):
            yield (
                f"No number of participants can separate a true {truth} from {', '.join(rows['rival'])}, with up to "
                f"{leads['n_trials'].max():,} trials: it leads by {margin:g} AIC points a person or less."
            )


@one_blas_thread()
def plan_study(
    protocol: Protocol,
    planned: Sequence[PlannedTrial] = (),
    settings: PlanSettings | None = None,
    folder: Path | str | None = None,
) -> Plan:
    """`planned` is a session of the digit task. With a `folder`, an interrupted plan goes on from where it was."""
    settings = settings or PlanSettings()
    family = "strategies" if isinstance(protocol, DigitProtocol) else "sdt"
    asked = choose_models(Settings(settings.models or family), protocol.task, protocol.n_choices)
    if set(asked) != {family} or len(models := asked[family]) < 2:
        raise InputError(f"A plan for {protocol.task} compares two or more of the {family} family. Name such --models.")
    pilot = Pilot.open(Path(settings.pilot)) if settings.pilot else None
    if isinstance(protocol, DigitProtocol):
        if not planned:
            raise InputError("Give a session's trials too, from howsure.experiment.schedule.plan_digits(protocol, 0).")
        population, size = digits.DigitPopulation.of(protocol, planned, models, pilot), digits.STUDY_SIZE
    else:
        population, size = faces.FacePopulation.of(protocol, models, pilot, settings), faces.STUDY_SIZE
    truths, usual = population.truths, (np.array([0.25, 0.5, 1, 2]) * population.n_trials).clip(MIN_TRIALS, MAX_TRIALS)
    question = _question(settings.winner, population)
    counts, sizes = sorted(set(settings.trials or usual.astype(int).tolist())), sorted(set(settings.participants))
    settings = replace(settings, trials=tuple(counts), participants=tuple(sizes), models=models)
    provenance = {
        "format": LAYOUT.format,
        "version": VERSION,
        "simulated": True,
        "task": protocol.task,
        "protocol": protocol.model_dump(exclude={"text"}),
        "inputs": pilot.inputs if pilot else [],
        "settings": asdict(settings),
        "population": population.about,
        "software": software(),
    }
    tasks = [
        (n, partial(population.study, n, (settings.seed, n, k)))
        for n in counts
        for k in range(-(-settings.people // size))
    ]
    if isinstance(population, faces.FacePopulation):
        studies = range(power.N_STUDIES // faces.STUDIES_AT_ONCE)
        work = partial(population.m_ratio_studies, sizes=sizes, between=settings.between)
        tasks += [(n, partial(work, n, seed=(settings.seed, n, k, 1))) for n in counts for k in studies]
    key = hashlib.sha256(repr(provenance).encode()).hexdigest()[:16]
    done = run_tasks([task for _, task in tasks], Path(folder, PARTS) if folder else None, key)

    rows: dict[str, list[dict[str, Any]]] = {name: [] for name in _ORDER}
    for n in counts:
        own = [arrays for (count, _), arrays in zip(tasks, done, strict=True) if count == n]
        for table, row in _rows(own, [models.index(name) for name in truths], truths, family, settings, n):
            rows[table].append(row | {"n_trials": n})
    tables = {name: pd.DataFrame(rows[name], columns=columns) for name, columns in _ORDER.items()}
    tables["designs"] = _designs(tables["power"], settings.power)
    twins = {name: [other for other in models if other != name and population.same(name, other)] for name in truths}
    provenance |= {"question": question, "min_difference": MIN_LEAD, "n_studies": power.N_STUDIES}
    provenance["same_models"] = {name: others for name, others in twins.items() if others}
    return Plan(tables, provenance)


def _question(winner: str | None, population: digits.DigitPopulation | faces.FacePopulation) -> str:
    if winner is None:
        return M_RATIO if population.family == "sdt" else population.truths[0]
    for name in population.models:
        if name.casefold() == winner.casefold():
            return next(truth for truth in population.truths if population.same(truth, name))
    raise InputError(f"{winner!r} is not among the models. Give --winner one of: {', '.join(population.models)}.")


def _rows(
    parts: list[Arrays], distinct: list[int], truths: Sequence[str], family: str, settings: PlanSettings, n_trials: int
) -> Iterator[tuple[str, dict[str, Any]]]:
    def joined(name: str, axis: int) -> np.ndarray:
        return np.concatenate([part[name] for part in parts if name in part], axis)

    names, rng = sorted({name for part in parts for name in part}), np.random.default_rng([settings.seed, n_trials])
    if "significant" in names:
        for size, found in zip(settings.participants, joined("significant", 0).T, strict=True):
            yield "power", {"question": M_RATIO, "n_participants": size} | power.with_limits(found.mean(), len(found))
    scores = {name: joined(name, 1)[..., distinct] for name in SCORES}
    yield from power.model_rows(scores, truths, settings.participants, family, rng)
    for model, _, parameter in (name.partition("/") for name in names if "/" in name):
        yield "recovery", {"model": model, "parameter": parameter} | power.recovery(*joined(f"{model}/{parameter}", 1))


def _designs(table: pd.DataFrame, wanted: float) -> pd.DataFrame:
    """For each question, the design with the fewest trials in all, and then the fewest people."""
    enough = table[table["power"] >= wanted].assign(total=table["n_trials"] * table["n_participants"])
    best = enough.sort_values(["total", "n_participants"]).drop_duplicates("question")
    designs = table[["question"]].drop_duplicates().merge(best[_ORDER["power"][:6]], "left")
    return designs.assign(reached=designs["power"].notna()).astype({"n_trials": "Int64", "n_participants": "Int64"})


def write_plan(plan: Plan, folder: Path | str) -> Path:
    """Replace any earlier plan in the folder, and return the page's path."""

    def page(images: dict[str, str]) -> str:
        return template("plan.html").render(plan=plan, images=images, **vars(plan))

    provenance = plan.provenance | {"recommendation": plan.recommendation, "inseparable": list(plan.inseparable())}
    figures = draw_figures(plan.tables, provenance["settings"]["power"])
    path = LAYOUT.write(Path(folder), plan.tables, figures, provenance, page)
    shutil.rmtree(Path(folder, PARTS), ignore_errors=True)
    return path
