"""From a dataset to every table of a fit. `howsure fit` and `howsure live` both end here."""

import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from importlib import metadata
from typing import Any

import numpy as np
import pandas as pd

from ..trials.dataset import Dataset
from .behaviour import condition_means, confidence_patterns, contrasts
from .counts import counts_of, obstacle
from .exclusions import RULE_SETS, exclude
from .sensitivity import sensitivity
from .settings import Settings
from .strategies.comparison import FAMILY, MIN_DIFFERENCE, MIN_PEOPLE, N_RESAMPLES, compare, verdict
from .strategies.fitting import Fits, Fitter, GroupModel
from .strategies.matching import check_design

RESULT_VERSION = 2


@dataclass(frozen=True)
class Result:
    participants: pd.DataFrame
    fits: pd.DataFrame
    contrasts: pd.DataFrame
    patterns: pd.DataFrame
    conditions: pd.DataFrame
    comparison: pd.DataFrame | None  # None where no strategy was fitted
    matching: pd.DataFrame | None
    provenance: dict[str, Any]

    @property
    def unfitted(self) -> dict[str, str]:
        """The reason for each participant whose data cannot support a fit."""
        rows = self.fits[self.fits["note"] != ""]
        return dict(zip(rows["participant"], rows["note"], strict=True))

    @property
    def verdict(self) -> str:
        """The main result in a sentence."""
        if self.provenance["task"] == "digits":
            return verdict(self.comparison)
        fitted = self.participants[self.participants["included"]].dropna(subset="meta_d")
        if fitted.empty:
            return "These data cannot support a fit of meta-d'."
        d, meta, ratio = fitted[["d_prime", "meta_d", "m_ratio"]].mean()
        whose = f"As means over {len(fitted)} participants, " * (len(fitted) > 1)
        return f"{whose}d' is {d:.2f}, meta-d' is {meta:.2f} and the M-ratio is {ratio:.2f}."


def analyse(dataset: Dataset, settings: Settings | None = None) -> Result:
    """Apply the exclusions, describe the behaviour and fit the models."""
    settings = settings or Settings()
    settings = replace(settings, models=(models := settings.models_for(dataset.task)))
    if models:
        check_design(dataset.trials)
    trials, excluded, notes = dataset.trials, {}, list(dataset.notes)
    if settings.exclusions:
        trials, excluded = exclude(trials, RULE_SETS[settings.exclusions])
        outliers = (~dataset.trials["participant"].isin(excluded)).sum() - len(trials)
        notes.append(f"{settings.exclusions} left out {len(excluded)} participants, then {outliers:,} trials by RT")
    described = pd.concat([trials, dataset.trials[dataset.trials["participant"].isin(excluded)]])
    shape = dataset.n_choices, dataset.n_ratings
    everyone = {str(name): counts_of(rows, *shape) for name, rows in described.groupby("participant")}
    everyone = {name: everyone[name] for name in sorted(everyone, key=_natural)}
    counts = {name: table for name, table in everyone.items() if name not in excluded}
    fitted = [participant for participant, table in counts.items() if models and not obstacle(table)]

    fits, comparison, matching, predicted, rtnet = {}, None, None, None, None
    if fitted:
        fitter = Fitter(dataset.images, dataset.practice_images, settings)
        group = GroupModel(fitter, trials[trials["participant"].isin(fitted)], dataset.n_ratings)
        fits = {participant: group.fit(counts[participant]) for participant in fitted}
        comparison, matching = compare(counts, fits, settings.seed), group.matching()
        predicted, rtnet = group.predict(fits), fitter.describe()
    patterns = confidence_patterns(trials, predicted)
    provenance = {
        "format": "howsure-result",
        "version": RESULT_VERSION,
        "task": dataset.task,
        "simulated": dataset.simulated,
        "inputs": dataset.inputs,
        "notes": notes,
        "settings": asdict(settings),
        "exclusion_rules": asdict(RULE_SETS[settings.exclusions]) if settings.exclusions else None,
        "excluded": excluded,
        "bootstrap": {"resamples": N_RESAMPLES, "min_people": MIN_PEOPLE, "min_difference": MIN_DIFFERENCE},
        "rtnet": rtnet,
        "software": {name: metadata.version(name) for name in ("howsure", "numpy", "pandas", "scipy", "torch")},
    }
    return Result(
        _participants_table(described, everyone, excluded),
        _fits_table(counts, fits, models, dataset.n_ratings - 1),
        contrasts(patterns),
        patterns,
        condition_means(trials),
        comparison,
        matching,
        provenance,
    )


def _natural(participant: str) -> tuple[str, str]:
    return re.sub(r"\d+", lambda number: number[0].zfill(20), participant), participant


def _participants_table(
    trials: pd.DataFrame, counts: Mapping[str, np.ndarray], excluded: Mapping[str, str]
) -> pd.DataFrame:
    table = trials.groupby("participant").agg(
        n_trials=("correct", "size"), accuracy=("correct", "mean"), mean_confidence=("confidence", "mean")
    )
    table = table.loc[list(counts)].reset_index().assign(**sensitivity(np.array(list(counts.values()))))
    table.insert(1, "included", ~table["participant"].isin(excluded))
    reasons = table["participant"].map({name: f"excluded: {reason}; " for name, reason in excluded.items()})
    return table.assign(note=(reasons.astype(object).fillna("") + table["note"]).str.removesuffix("; "))


def _fits_table(counts: Mapping[str, np.ndarray], fits: Fits, models: tuple[str, ...], n_criteria: int) -> pd.DataFrame:
    criteria = [f"criterion_{k + 1}" for k in range(n_criteria)]
    rows = []
    for participant, table in counts.items():
        for name in models:
            fit = fits.get(participant, {}).get(name)
            numbers = [fit.log_likelihood, fit.aic, *fit.criteria] if fit else [np.nan] * (2 + n_criteria)
            rows.append([participant, name, table.sum(), "" if fit else obstacle(table), *numbers])
    table = pd.DataFrame(rows, columns=["participant", "model", "n_trials", "note", "log_likelihood", "aic", *criteria])
    bic = n_criteria * np.log(table["n_trials"].to_numpy(float)) - 2 * table["log_likelihood"].to_numpy(float)
    table = table.assign(family=FAMILY, n_parameters=n_criteria, bic=bic)
    first = ["participant", "model", "family", "log_likelihood", "n_parameters", "n_trials", "aic", "bic"]
    return table[[*first, *criteria, "note"]]
