"""From a dataset to every table of a fit. `howsure fit` and `howsure live` both end here."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, fields, replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from ...core.errors import InputError
from ...core.labels import code, listed
from ...model import Ensemble
from ...model.parallel import one_blas_thread
from ...trials.dataset import Dataset
from ...trials.tables import OTHER
from ..individual.fitting import describe_individual
from ..individual.pictures import picture_numbers
from ..individual.readouts import describe_readouts
from ..inputs.counts import CHANCE_P, MIN_TRIALS, sorted_levels
from ..inputs.design import Level, factors_of, identify_people, split
from ..inputs.exclusions import exclude, load_rules
from ..inputs.settings import Settings
from ..report.folder import software
from ..rtnet.allowances import describe_allowances
from ..rtnet.fitting import Fitter
from ..rtnet.matching import check_design
from ..sdt import channels, hierarchy
from ..sdt.metad import GROUP_PAD
from ..sdt.refits import LAPSES, SLIPS
from ..sdt.sensitivity import MIN_D_PRIME
from ..stats.behaviour import units_differ
from ..stats.comparison import MIN_PEOPLE, N_RESAMPLES
from ..stats.groups import between_levels, between_ratios
from ..stats.sample import BELOW_CHANCE_P, MIN_ERRORS, MIN_TRIALS_IN_GROUP, REVERSED_P
from ..verdicts.behaviour import describe_verdicts, headlines
from ..verdicts.models import FAMILIES, MIN_LEAD
from .cohort import Cohort, analyse_cohort
from .correctness import analyse_correctness
from .headline import association_sentences, measure_sentences, overlap_sentence, sample_sentences

RESULT_VERSION = 4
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
    verdicts: pd.DataFrame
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
        factors = tuple(self.provenance["settings"]["by"])
        if not factors:
            yield "", self
            return
        tables = {name: getattr(self, name) for name in TABLES if name not in _ACROSS_LEVELS}
        tables = {name: table for name, table in tables.items() if table is not None}
        labels = {name: _labels(table, factors) for name, table in tables.items()}
        for own in dict.fromkeys(map(tuple, labels["participants"].tolist())):
            parts = {}
            for name, table in tables.items():
                rows = table[(labels[name] == own).all(axis=1)].reset_index(drop=True)
                parts[name] = None if rows.empty and name in _OPTIONAL else rows
            yield Level(factors, own).title, replace(self, **parts)

    @property
    def unfitted(self) -> dict[str, str]:
        """The reason for each participant whose data cannot support a fit."""
        reasons = {}
        for title, part in self.levels():
            for participant, note in part.fits.loc[part.fits["aic"].isna(), ["participant", "note"]].to_numpy():
                reasons[f"{participant} ({title})" if title else participant] = note
        return reasons

    @property
    def verdict(self) -> str:
        """The main results in words, with a line for each question and each level of `by`."""
        lines = []
        for title, part in self.levels():
            lines += [f"{title}: {answer}" if title else answer for answer in part.answers()]
        lines += overlap_sentence(self.participants, self.provenance["settings"]["by"])
        return "\n".join(lines)

    def answers(self) -> Iterator[str]:
        """One level's measures and sample, and then its verdicts."""
        measures = []
        if self.two_choice:
            measures = measure_sentences(self.group, self.participants)
        elif self.verdicts.empty:
            measures = association_sentences(self.group)
        about_the_sample = " ".join([*measures, *sample_sentences(self.participants)])
        if about_the_sample:
            yield about_the_sample
        yield from headlines(self.verdicts)
        if self.verdicts.empty and not self.two_choice:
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
    settings = settings or Settings()
    dataset = identify_people(dataset, settings)
    factors, factor_notes = factors_of(dataset, settings)
    trials = dataset.trials
    notes = [*dataset.notes, *factor_notes]
    task = OTHER if dataset.task == "digits" and "image" not in trials else dataset.task
    families = {scale: settings.families_for(task, scale.n_choices) for scale in dataset.scales.values()}
    models = dict.fromkeys(name for each in families.values() for names in each.values() for name in names)
    settings = replace(settings, models=tuple(models), by=factors)
    images = dataset.images
    if any(family in ("strategies", "individual") for each in families.values() for family in each):
        if pictures := settings.own_pictures and Ensemble.load(settings.ensemble).own:
            trials = trials.assign(image=picture_numbers(dataset, pictures))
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
    cohorts = {}
    scales = set()
    for level, rows in split(dataset, trials, factors):
        scale = dataset.scale(dict(zip(level.factors, level.labels, strict=True)))
        scales.add(scale)
        if scale.choices:
            cohorts[level] = analyse_cohort(rows, scale, families[scale], excluded, settings, fitter)
        else:
            cohorts[level] = analyse_correctness(rows, scale, excluded, settings)
    notes += dict.fromkeys(cohort.note for cohort in cohorts.values() if cohort.note)
    if factors:
        labels = [" and ".join(level.labels) for level in cohorts]
        notes.append(f"analysed apart for each {' and '.join(factors)}: {listed(labels)}")
        one_scale = len({(scale.n_ratings, scale.binned) for scale in scales}) == 1 and not units_differ(trials)
        tables = _stack(cohorts, one_scale)
    else:
        tables = cohorts[Level()].tables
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
        "sample": {
            "min_trials": MIN_TRIALS_IN_GROUP,
            "min_errors": MIN_ERRORS,
            "reversed_p": REVERSED_P,
            "below_chance_p": BELOW_CHANCE_P,
        },
        "bootstrap": {
            "resamples": N_RESAMPLES,
            "min_people": MIN_PEOPLE,
            "min_difference": dict.fromkeys(FAMILIES, MIN_LEAD),
        },
        "verdicts": describe_verdicts(),
        "sdt": {
            "padding": None if settings.sdt_lapse else "1/(2K) in each cell",
            "group_padding_trials": GROUP_PAD,
            "refit_slips": SLIPS,
            "refit_lapses": LAPSES,
            "nchoice_points": channels.N_POINTS,
            "hierarchical": {
                "distribution": "normal",
                "prior_mean": hierarchy.PRIOR_MEAN,
                "prior_sd": hierarchy.PRIOR_SD,
                "prior_spread": hierarchy.PRIOR_SPREAD,
                "padding_trials": hierarchy.PAD,
            },
        },
        "rtnet": fitter().describe() if {"matching", "shared"} & set(tables) else None,
        "refits": describe_allowances() if "matching" in tables else None,
        "individual": describe_individual() | describe_readouts() if "shared" in tables else None,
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


def _stack(cohorts: dict[Level, Cohort], one_scale: bool) -> dict[str, Any]:
    """The levels' tables one under another, with the tests between them."""
    parts: dict[str, dict[Level, pd.DataFrame]] = {}
    for level, cohort in cohorts.items():
        for name, table in cohort.tables.items():
            parts.setdefault(name, {})[level] = table
    values = {level: cohort.values for level, cohort in cohorts.items()}
    if not one_scale:  # means in different units cannot be compared
        values = {level: table.drop(columns="mean_confidence", errors="ignore") for level, table in values.items()}
    tests = [between_levels(values)]
    for level, table in parts.pop("contrasts").items():
        if len(table):
            tests.append(table.assign(contrast=table["contrast"] + f", at {level.title}"))
    tables = {"contrasts": pd.concat([table for table in tests if len(table)] or tests, ignore_index=True)}
    tables |= {name: _labelled(each) for name, each in parts.items()}
    ratios = between_ratios(values)
    if len(ratios):
        tables["ratios"] = ratios
    return tables


def _labelled(parts: dict[Level, pd.DataFrame]) -> pd.DataFrame:
    """One table, with a column for each factor. That is named by_NAME where the table has a NAME of its own."""
    table = pd.concat(parts.values(), ignore_index=True)
    start = int("participant" in table)
    for n, factor in enumerate(next(iter(parts)).factors):
        labels = [level.labels[n] for level, part in parts.items() for _ in range(len(part))]
        table.insert(start + n, f"by_{factor}" if factor in (*table, "simulated") else factor, labels)
    return table


def _labels(table: pd.DataFrame, factors: tuple[str, ...]) -> np.ndarray:
    """What `_labelled` added, [row, factor]."""
    return table[[f"by_{factor}" if f"by_{factor}" in table else factor for factor in factors]].to_numpy(object)
