"""Fitting every family of models to one cohort, and asking for the verdicts."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ...core.labels import positions
from ..families.fits import Family, Outcomes, Refits, fit_ratings, fit_strategies
from ..individual.person import Variant
from ..individual.readouts import fit_readouts
from ..individual.robustness import robustness
from ..inputs.counts import Tally, reason_unfittable
from ..inputs.settings import Settings
from ..rtnet.allowances import Allowances, strategy_outcomes
from ..rtnet.fitting import Fitter, GroupModel
from ..sdt.evidence_weight import EvidenceWeight, evidence_weight, reasons_without_weight
from ..sdt.predictions import mean_ratings, rating_shares
from ..sdt.refits import rating_outcomes, refit_ratings
from ..sdt.sensitivity import join_notes
from ..stats.sample import REVERSED, reasons_left_out
from ..verdicts import verdict_table
from ..verdicts.behaviour import behavioural_verdicts, without_a_fit, without_unbacked_exceedance
from ..verdicts.checks import checked_comparison
from ..verdicts.ratings import reason_ratings_say_nothing

_FIRST = ["participant", "model", "family", "log_likelihood", "n_parameters", "n_trials", "aic", "bic"]


@dataclass(frozen=True)
class ModelFits:
    """What the models add to a cohort's result."""

    tables: dict[str, pd.DataFrame]
    mean_ratings: pd.DataFrame | None  # as each model predicts them
    weight: EvidenceWeight | None  # of the evidence against the choice, if TwoChannel was fitted


@dataclass(frozen=True)
class _Sample:
    """The people whose data can support a fit."""

    people: np.ndarray
    levels: np.ndarray  # each person's labels, [person, level]
    counts: np.ndarray  # of the fitted trials, [person, level, stimulus, response, rating]
    trials: pd.DataFrame  # person by person, with those that are held out
    held: np.ndarray  # for each trial


@dataclass(frozen=True)
class _Fitted:
    """One family's fits, with what its verdict needs."""

    family: Family
    refits: Refits
    outcomes: Outcomes
    mean_ratings: pd.DataFrame | None
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)


def fit_models(
    trials: pd.DataFrame,
    kept: np.ndarray,
    tally: Tally,
    included: np.ndarray,
    families: Mapping[str, tuple[str, ...]],
    settings: Settings,
    fitter: Callable[[], Fitter],
    left_out: np.ndarray | None = None,
) -> ModelFits:
    """Fit the families, compare each one's models, and judge them.

    Args:
        trials: Those of the included people.
        kept: For each trial of the tally, whether it is among them.
        included: For each person of the tally, whether they are.
        families: The models to fit, by family.
        fitter: Gives RTNet's evidence. It is called only if a family needs that.
        left_out: The included people's `reasons_left_out`, if the caller has them already.
    """
    held = trials["held_out"].to_numpy() if settings.held_out else np.zeros(len(trials), bool)
    counts = tally.counts(np.flatnonzero(kept)[~held])[included]
    held_out = tally.counts(np.flatnonzero(kept)[held])[included]
    people = np.array(tally.people, object)[included]
    reasons = np.array([reason_unfittable(table) for table in counts.sum(axis=1)], object)
    if left_out is None:
        left_out = reasons_left_out(counts + held_out)
    reasons[(reasons == "") & (left_out == REVERSED)] = REVERSED
    able = reasons == ""
    summary = pd.DataFrame(
        {"participant": people, "n_trials": counts.sum(axis=(1, 2, 3, 4)), "reason_unfittable": reasons}
    )
    if settings.held_out:
        summary["n_held_out"] = held_out.sum(axis=(1, 2, 3, 4))
    if not (families and able.any()):
        verdicts = verdict_table(without_a_fit(families, reasons.tolist()))
        return ModelFits({"fits": _fits_table(summary, families, []), "verdicts": verdicts}, None, None)

    rank = positions(trials["participant"], people[able].tolist())  # -1 for anyone else
    rows = rank.argsort(kind="stable")[np.sum(rank < 0) :]
    sample = _Sample(people[able], tally.levels[included][able], counts[able], trials.iloc[rows], held[rows])
    fit_family = {"strategies": _by_the_papers_procedure, "individual": _individually}
    fitted = [
        fit_family.get(name, _by_signal_detection)(sample, models, settings, fitter)
        for name, models in families.items()
    ]

    comparisons = [checked_comparison(each.family, each.refits, each.outcomes, settings.seed) for each in fitted]
    weight = evidence_weight(sample.counts) if "TwoChannel" in families.get("sdt", ()) else None
    level = np.unravel_index(tally.places[kept][rows], tally.shape)[1]
    ratings_say_nothing = reason_ratings_say_nothing(sample.trials[~sample.held], level[~sample.held])
    verdicts = behavioural_verdicts(comparisons, weight, ratings_say_nothing)

    scores = [each.family.table(sample.people, held_out[able] if settings.held_out else None) for each in fitted]
    tables = {name: table for each in fitted for name, table in each.tables.items()}
    tables["fits"] = _fits_table(summary, families, scores)
    if weight:
        _withhold_weights(tables["fits"], sample)
    comparisons = [without_unbacked_exceedance(table, ratings_say_nothing) for table in comparisons]
    tables["comparison"] = pd.concat(comparisons, ignore_index=True)
    tables["verdicts"] = verdict_table(verdicts)
    by_counts = [each.family for each in fitted if each.family.name not in fit_family]
    if by_counts:
        shares = [rating_shares(family, sample.levels) for family in by_counts]
        tables["predictions"] = pd.concat(shares, ignore_index=True)
    predicted = [each.mean_ratings for each in fitted if each.mean_ratings is not None]
    return ModelFits(tables, pd.concat(predicted) if predicted else None, None if ratings_say_nothing else weight)


def without_fits() -> dict[str, pd.DataFrame]:
    """The tables of fits and verdicts, with no rows, for trials to which no model applies."""
    return {"fits": pd.DataFrame(columns=[*_FIRST, "note"]), "verdicts": verdict_table([])}


def _by_the_papers_procedure(
    sample: _Sample, models: tuple[str, ...], settings: Settings, fitter: Callable[[], Fitter]
) -> _Fitted:
    seen = sample.trials[~sample.held]
    group = GroupModel(fitter(), seen, sample.counts.shape[-1])
    family = fit_strategies(group, sample.counts)
    criteria = {name: family.fits[name].vector for name in models}
    counts = group.outcome_counts(seen, sample.people.tolist())
    return _Fitted(
        family,
        Allowances(group).refit(counts),
        strategy_outcomes(group, counts, criteria),
        group.predict(sample.people, criteria),
        {"matching": group.matching()},
    )


def _individually(
    sample: _Sample, models: tuple[str, ...], settings: Settings, fitter: Callable[[], Fitter]
) -> _Fitted:
    bank = fitter().bank
    n_ratings = sample.counts.shape[-1]
    variant = Variant(settings.thresholds, seed=settings.seed)
    fitted, refits = fit_readouts((bank, fitter().other_bank), sample.trials, models, n_ratings, variant, sample.held)
    tables = {"parameters": fitted.parameters(), "shared": fitted.shared()}
    if settings.robustness:
        seen = sample.trials[~sample.held]
        tables["robustness"] = robustness(fitter().ensemble, bank, seen, models, n_ratings, fitted.variant)
    return _Fitted(fitted.family(), refits, fitted.outcomes(), fitted.mean_ratings(), tables)


def _by_signal_detection(sample: _Sample, models: tuple[str, ...], settings: Settings, _: object) -> _Fitted:
    family = fit_ratings(models, sample.counts, settings)
    several_levels = sample.counts.shape[1] > 1
    predicted = mean_ratings(family, sample.people, sample.levels) if several_levels else None
    return _Fitted(family, refit_ratings(family, settings), rating_outcomes(family, sample.levels), predicted)


def _withhold_weights(fits: pd.DataFrame, sample: _Sample) -> None:
    """Where a person's own trials cannot identify TwoChannel's weight, replace it in `fits` by the reason."""
    reasons = fits["participant"].map(dict(zip(sample.people, reasons_without_weight(sample.counts), strict=True)))
    rows = (fits["model"] == "TwoChannel") & (reasons.fillna("") != "")
    fits.loc[rows, "weight"] = np.nan
    fits.loc[rows, "note"] = list(map(join_notes, fits.loc[rows, "note"], "no weight: " + reasons[rows].astype(str)))


def _fits_table(
    summary: pd.DataFrame, families: Mapping[str, tuple[str, ...]], scores: list[pd.DataFrame]
) -> pd.DataFrame:
    """A row for each person and model: their scores, or in `note` the reason why they have none."""
    models = [(model, name) for name, members in families.items() for model in members]
    rows = summary.merge(pd.DataFrame(models, columns=["model", "family"]), "cross")
    if scores:
        rows = rows.merge(pd.concat(scores), "left", ["participant", "model"])
    first = [*_FIRST, "held_out_log_likelihood", "n_held_out"] if "n_held_out" in rows else _FIRST
    notes = rows.pop("reason_unfittable").astype(str) + (rows.pop("note").fillna("") if "note" in rows else "")
    fits = rows.reindex(columns=[*first, *rows.columns.drop(first, errors="ignore")]).assign(note=notes)
    return fits.astype({"n_parameters": "Int64"})
