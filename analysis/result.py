"""From a dataset to every table of a fit. `howsure fit` and `howsure live` both end here."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, fields, replace
from functools import cache
from typing import Any

import pandas as pd

from ..model import Ensemble
from ..model.parallel import one_blas_thread
from ..trials import InputError
from ..trials.dataset import Dataset
from ..trials.tables import OTHER, code
from ..trials.tables.cells import listed
from .cohort import Cohort, analyse_cohort
from .comparison import MIN_DIFFERENCE, MIN_PEOPLE, N_RESAMPLES, verdict
from .counts import CHANCE_P, MIN_TRIALS, sorted_levels
from .exclusions import exclude, load_rules
from .folder import software
from .groups import HIERARCHICAL, WITHIN_LEVELS, between_levels, between_ratios
from .individual.fitting import describe_individual
from .individual.pictures import picture_numbers
from .sdt import hierarchy, n_choice
from .sensitivity import MIN_D_PRIME
from .settings import Settings
from .strategies.fitting import Fitter
from .strategies.matching import check_design

RESULT_VERSION = 3
MAX_BY_LEVELS = 50
_ACROSS_LEVELS = ("contrasts", "ratios", "exclusions")


@dataclass(frozen=True)
class Result:
    """A table that does not apply is None."""

    participants: pd.DataFrame
    fits: pd.DataFrame
    contrasts: pd.DataFrame
    patterns: pd.DataFrame
    conditions: pd.DataFrame
    measures: pd.DataFrame
    group: pd.DataFrame
    rocs: pd.DataFrame
    provenance: dict[str, Any]
    comparison: pd.DataFrame | None = None
    matching: pd.DataFrame | None = None
    predictions: pd.DataFrame | None = None
    parameters: pd.DataFrame | None = None
    shared: pd.DataFrame | None = None
    robustness: pd.DataFrame | None = None
    ratios: pd.DataFrame | None = None
    exclusions: pd.DataFrame | None = None

    def levels(self) -> Iterator[tuple[str, "Result"]]:
        """Each level of `by` as a result of its own, with its title. Without `by`, this result with no title."""
        if not (by := self.provenance["settings"]["by"]):
            yield "", self
            return
        split = {
            name: table for name in TABLES if name not in _ACROSS_LEVELS and (table := getattr(self, name)) is not None
        }
        columns = {name: table.get(f"by_{by}", table.get(by)) for name, table in split.items()}
        for level in columns["participants"].unique():
            tables = {name: table[columns[name] == level].reset_index(drop=True) for name, table in split.items()}
            absent = {name: None for name, table in tables.items() if name in _OPTIONAL and table.empty}
            yield f"{by} {level}", replace(self, **tables | absent)

    @property
    def unfitted(self) -> dict[str, str]:
        """The reason for each participant whose data cannot support a fit."""
        return {
            participant + f" ({title})" * bool(title): note
            for title, part in self.levels()
            for participant, note in part.fits.loc[part.fits["aic"].isna(), ["participant", "note"]].to_numpy()
        }

    @property
    def verdict(self) -> str:
        """The main result in a sentence or two, with a line for each level of `by`."""
        return "\n".join(f"{title}: " * bool(title) + " ".join(part.sentences()) for title, part in self.levels())

    def sentences(self) -> Iterator[str]:
        group = self.group.set_index("measure")
        if "meta_d" in group.index:
            fitted = self.participants[self.participants["included"]].dropna(subset="meta_d")
            d, meta, ratio = fitted[["d_prime", "meta_d", "m_ratio"]].mean()
            whose = f"As means over {len(fitted):,} participants, " * (len(fitted) > 1)
            yield f"{whose}d' is {d:.2f}, meta-d' is {meta:.2f} and the M-ratio is {ratio:.2f}."
            if self.n_levels > 1:
                yield f"That pools {self.n_levels} levels of difficulty, which can inflate meta-d' (see --by)."
        elif self.two_choice:
            yield "No participant's data can support a fit of meta-d'."
        if HIERARCHICAL in group.index:
            ratio, low, high = group.loc[[HIERARCHICAL], ["estimate", "ci_low", "ci_high"]].iloc[0]
            the = "Within levels, the" if group.loc[HIERARCHICAL, "note"] == WITHIN_LEVELS else "The"
            yield f"{the} hierarchical M-ratio is {ratio:.2f} ({low:.2f} to {high:.2f})."
        if self.comparison is not None:
            yield from (verdict(table) for _, table in self.comparison.groupby("family", sort=False))
        elif not self.two_choice:
            yield f"No {'strategy' if self.provenance['task'] == 'digits' else 'model'} was fitted."

    @property
    def n_levels(self) -> int:
        """The most levels of difficulty that a participant had."""
        if "difficulty" not in self.conditions or self.conditions.empty:
            return 1
        return int(self.conditions.groupby("participant")["difficulty"].nunique().max())

    @property
    def two_choice(self) -> bool:
        scales = self.provenance["scales"].values()
        return all(len(scale["choices"]) == 2 for scale in scales) or bool((self.rocs["type"] == 1).any())


TABLES = tuple(field.name for field in fields(Result) if field.name != "provenance")


_OPTIONAL = [field.name for field in fields(Result) if field.default is None]


@one_blas_thread()
def analyse(dataset: Dataset, settings: Settings | None = None) -> Result:
    """Apply the exclusions, describe the behaviour and fit the models."""
    settings, trials, notes = settings or Settings(), dataset.trials, list(dataset.notes)
    task = OTHER if dataset.task == "digits" and "image" not in trials else dataset.task
    families = {scale: settings.families_for(task, scale.n_choices) for scale in dataset.scales.values()}
    models = dict.fromkeys(name for each in families.values() for names in each.values() for name in names)
    settings = replace(settings, models=tuple(models))
    images = dataset.images
    if any(family in ("strategies", "individual") for each in families.values() for family in each):
        if pictures := settings.own_pictures and Ensemble.load(settings.ensemble).own:
            trials = trials.assign(image=picture_numbers(trials, pictures, dataset.n_choices))
            images = (images if dataset.task == "faces" else set()) | set(trials["image"].tolist())
        check_design(trials, mnist=not pictures)
    if settings.held_out:
        trials = trials.assign(held_out=_held_out(dataset, *settings.held_out))
    rules, exclusions, excluded = load_rules(settings.exclusions) if settings.exclusions else None, None, {}
    if rules:
        kept, exclusions = exclude(trials, rules)
        whole = exclusions["excluded"] == "participant"
        excluded = dict(exclusions.loc[whole, ["participant", "reason"]].to_numpy().tolist())
        trials = trials[trials.index.isin(kept.index) | trials["participant"].isin(excluded)]
        n_dropped = exclusions.loc[~whole, "n_trials"].sum()
        notes.append(f"{settings.exclusions} left out {len(excluded)} participants, then {n_dropped:,} trials by RT")
        if trials.empty:
            raise InputError(f"{settings.exclusions} leaves no trial. Check its limits on RT, which are in seconds.")

    fitter = cache(lambda: Fitter(images, dataset.practice_images, settings))
    cohorts = {
        level: analyse_cohort(rows, scale := dataset.scale(level), families[scale], excluded, settings, fitter)
        for level, rows in _split(dataset, trials, settings.by, notes)
    }
    notes += dict.fromkeys(cohort.note for cohort in cohorts.values() if cohort.note)
    tables = _stack(cohorts, settings.by)
    provenance = {
        "format": "howsure-result",
        "version": RESULT_VERSION,
        "task": dataset.task,
        "simulated": dataset.simulated,
        "inputs": dataset.inputs,
        "notes": notes,
        "reading": dataset.reading,
        "scales": {level: asdict(scale) for level, scale in dataset.scales.items()},
        "settings": asdict(settings),
        "exclusion_rules": rules.model_dump() if rules else None,
        "excluded": excluded,
        "cut_offs": {"min_trials": MIN_TRIALS, "chance_p": CHANCE_P, "min_d_prime": MIN_D_PRIME},
        "bootstrap": {"resamples": N_RESAMPLES, "min_people": MIN_PEOPLE, "min_difference": MIN_DIFFERENCE},
        "sdt": {
            "padding": None if settings.sdt_lapse else "1/(2K) in each cell",
            "nchoice_points": n_choice.N_POINTS,
            "hierarchical": {"prior_sd": hierarchy.PRIOR_SD, "padding_trials": hierarchy.PAD},
        },
        "rtnet": fitter().describe() if {"matching", "shared"} & set(tables) else None,
        "individual": describe_individual() if "shared" in tables else None,
        "software": software("torch"),
    }
    return Result(**tables, provenance=provenance, exclusions=exclusions)


def _held_out(dataset: Dataset, name: str, value: str) -> pd.Series:
    column = dataset.column(name)
    rows = column.isin([label for label in column.unique() if code(label) == code(value)])
    if rows.all() or not rows.any():
        raise InputError(
            f"{'Every' if rows.any() else 'No'} trial has {name}={value}, so there is nothing to "
            f"{'fit' if rows.any() else 'hold out'}. Its values are: {listed(sorted_levels(column))}."
        )
    return rows


def _split(
    dataset: Dataset, trials: pd.DataFrame, by: str | None, notes: list[str]
) -> Iterator[tuple[str, pd.DataFrame]]:
    if not by:
        yield "", trials
        return
    column = dataset.column(by).loc[trials.index].replace("", "(empty)")
    if len(levels := sorted_levels(column)) > MAX_BY_LEVELS:
        raise InputError(f"{by} has {len(levels):,} values. Give --by a column with at most {MAX_BY_LEVELS}.")
    notes.append(f"analysed apart for each {by}: {listed(levels)}")
    for level in levels:
        yield level, trials[column == level]


def _stack(cohorts: dict[str, Cohort], by: str | None) -> dict[str, Any]:
    """The levels' tables one under another, with the tests between them."""
    if not by:
        return cohorts[""].tables
    parts: dict[str, dict[str, pd.DataFrame]] = {}
    for level, cohort in cohorts.items():
        for name, table in cohort.tables.items():
            parts.setdefault(name, {})[level] = table
    tests = [between_levels({level: cohort.values for level, cohort in cohorts.items()}, by)]
    tests += [
        t.assign(contrast=t["contrast"] + f", at {by} {level}") for level, t in parts.pop("contrasts").items() if len(t)
    ]
    tables = {"contrasts": pd.concat([table for table in tests if len(table)] or tests, ignore_index=True)}
    for name, each in parts.items():
        table = pd.concat(each.values(), ignore_index=True)
        labels = [level for level, part in each.items() for _ in range(len(part))]
        table.insert(int("participant" in table), f"by_{by}" if by in (*table, "simulated") else by, labels)
        tables[name] = table
    if len(ratios := {level: cohort.ratio for level, cohort in cohorts.items() if cohort.ratio}) > 1:
        tables["ratios"] = between_ratios(ratios, by)
    return tables
