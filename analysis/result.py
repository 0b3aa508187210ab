"""From a dataset to every table of a fit. `howsure fit` and `howsure live` both end here."""

import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from importlib import metadata
from typing import Any

import numpy as np
import pandas as pd

from ..trials import N_CHOICES
from ..trials.dataset import Dataset
from .behaviour import confidence_patterns, contrasts, d_prime
from .exclusions import RULE_SETS, exclude
from .settings import Settings
from .strategies.comparison import FAMILY, MIN_DIFFERENCE, MIN_PEOPLE, N_RESAMPLES, aic, compare
from .strategies.criteria import N_PARAMETERS
from .strategies.fitting import MIN_TRIALS, Fits, Fitter, GroupModel, counts_of, obstacle
from .strategies.matching import check_design

RESULT_VERSION = 1


@dataclass(frozen=True)
class Result:
    participants: pd.DataFrame
    fits: pd.DataFrame
    contrasts: pd.DataFrame
    patterns: pd.DataFrame
    comparison: pd.DataFrame | None  # None where no strategy was fitted
    matching: pd.DataFrame | None
    provenance: dict[str, Any]

    @property
    def unfitted(self) -> dict[str, str]:
        """The reason for each participant whose data cannot support a fit."""
        rows = self.fits[self.fits["note"] != ""]
        return dict(zip(rows["participant"], rows["note"], strict=True))


def analyse(dataset: Dataset, settings: Settings | None = None) -> Result:
    """Apply the exclusions, describe the behaviour and fit the strategies."""
    settings = settings or Settings()
    if settings.models:
        check_design(dataset.trials)
    trials, excluded, notes = dataset.trials, {}, list(dataset.notes)
    if settings.exclusions:
        trials, excluded = exclude(trials, RULE_SETS[settings.exclusions])
        outliers = (~dataset.trials["participant"].isin(excluded)).sum() - len(trials)
        notes.append(f"{settings.exclusions} left out {len(excluded)} participants, then {outliers:,} trials by RT")
    counts = {str(participant): counts_of(rows) for participant, rows in trials.groupby("participant")}
    counts = {participant: counts[participant] for participant in sorted(counts, key=_natural)}
    fitted = [participant for participant, table in counts.items() if settings.models and not obstacle(table)]

    fits, comparison, matching, predicted, rtnet = {}, None, None, None, None
    if fitted:
        fitter = Fitter(dataset.images, dataset.practice_images, settings)
        group = GroupModel(fitter, trials[trials["participant"].isin(fitted)])
        fits = {participant: group.fit(counts[participant]) for participant in fitted}
        comparison, matching = compare(counts, fits, settings.seed), group.matching()
        predicted, rtnet = group.predict(fits), fitter.describe()
    patterns = confidence_patterns(trials, predicted)
    provenance = {
        "format": "howsure-result",
        "version": RESULT_VERSION,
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
    described = pd.concat([trials, dataset.trials[dataset.trials["participant"].isin(excluded)]])
    return Result(
        _participants_table(described, excluded),
        _fits_table(counts, fits, settings.models),
        contrasts(patterns),
        patterns,
        comparison,
        matching,
        provenance,
    )


def _natural(participant: str) -> tuple[str, str]:
    return re.sub(r"\d+", lambda number: number[0].zfill(20), participant), participant


def _participants_table(trials: pd.DataFrame, excluded: Mapping[str, str]) -> pd.DataFrame:
    table = trials.groupby("participant").agg(
        n_trials=("correct", "size"), accuracy=("correct", "mean"), mean_confidence=("confidence", "mean")
    )
    table = table.loc[sorted(table.index, key=_natural)].reset_index()
    table.insert(1, "included", ~table["participant"].isin(excluded))
    known, needs = table["n_trials"] >= MIN_TRIALS, f"{MIN_TRIALS} trials, some right and some wrong"
    if trials["stimulus"].nunique() < N_CHOICES:  # perhaps a task with fewer choices
        known, needs = False, "trials of all eight digits"
    sensitivity = np.where(known, d_prime(table["accuracy"].to_numpy()), np.nan)
    notes = [
        (f"excluded: {excluded[participant]}; " if participant in excluded else "")
        + (f"d' needs {needs}; " if np.isnan(d) else "")
        + "meta-d' is not fitted to eight choices"
        for participant, d in zip(table["participant"], sensitivity, strict=True)
    ]
    return table.assign(d_prime=sensitivity, meta_d=np.nan, m_ratio=np.nan, note=notes)


def _fits_table(counts: Mapping[str, np.ndarray], fits: Fits, models: tuple[str, ...]) -> pd.DataFrame:
    criteria = [f"criterion_{k + 1}" for k in range(N_PARAMETERS)]
    rows = []
    for participant, table in counts.items():
        for name in models:
            fit = fits.get(participant, {}).get(name)
            numbers = [fit.log_likelihood, *fit.criteria] if fit else [np.nan] * (1 + N_PARAMETERS)
            rows.append([participant, name, table.sum(), "" if fit else obstacle(table), *numbers])
    table = pd.DataFrame(rows, columns=["participant", "model", "n_trials", "note", "log_likelihood", *criteria])
    score = table["log_likelihood"].to_numpy(float)
    bic = N_PARAMETERS * np.log(table["n_trials"].to_numpy(float)) - 2 * score
    table = table.assign(family=FAMILY, n_parameters=N_PARAMETERS, aic=aic(score), bic=bic)
    first = ["participant", "model", "family", "log_likelihood", "n_parameters", "n_trials", "aic", "bic"]
    return table[[*first, *criteria, "note"]]
