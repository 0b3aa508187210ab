"""Fitting every family of models to one cohort."""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd

from ..trials.tables.cells import positions
from .comparison import compare
from .counts import Tally, obstacle
from .families import Family, fit_ratings, fit_strategies
from .individual.fitting import fit_better_readout
from .individual.person import Variant
from .individual.robustness import robustness
from .predictions import mean_ratings, rating_shares
from .settings import Settings
from .strategies.fitting import Fitter, GroupModel

_FIRST = ["participant", "model", "family", "log_likelihood", "n_parameters", "n_trials", "aic", "bic"]


def fit_models(
    trials: pd.DataFrame,
    kept: np.ndarray,
    tally: Tally,
    included: np.ndarray,
    families: Mapping[str, tuple[str, ...]],
    settings: Settings,
    fitter: Callable[[], Fitter],
) -> tuple[dict[str, pd.DataFrame], pd.DataFrame | None]:
    """The tables of the models' fits, and the mean ratings that they predict."""
    held = trials["held_out"].to_numpy() if settings.held_out else np.zeros(len(trials), bool)
    counts, held_out = (tally.counts(np.flatnonzero(kept)[rows])[included] for rows in (~held, held))
    people, levels = np.array(tally.people, object)[included], tally.levels[included]
    reasons = np.array([obstacle(table) for table in counts.sum(axis=1)], object)
    able, tables, predicted = reasons == "", {}, []
    done: list[Family] = []
    for name, models in families.items() if able.any() else ():
        if name == "strategies":
            group = GroupModel(fitter(), trials[~held & trials["participant"].isin(people[able])], counts.shape[-1])
            done.append(family := fit_strategies(group, counts[able]))
            tables["matching"] = group.matching()
            predicted.append(group.predict(people[able], {model: fit.vector for model, fit in family.fits.items()}))
        elif name == "individual":
            rank = positions(trials["participant"], people[able].tolist())  # -1 for anyone else
            rows = rank.argsort(kind="stable")[np.sum(rank < 0) :]
            variant = Variant(settings.thresholds, seed=settings.seed)
            fitted = fit_better_readout(fitter().bank, trials.iloc[rows], models, counts.shape[-1], variant, held[rows])
            done.append(fitted.family())
            tables |= {"parameters": fitted.parameters(), "shared": fitted.shared()}
            predicted.append(fitted.mean_ratings())
            if settings.robustness:
                seen = trials.iloc[rows[~held[rows]]]
                tables["robustness"] = robustness(
                    fitter().ensemble, fitter().bank, seen, models, counts.shape[-1], fitted.variant
                )
        else:
            done.append(family := fit_ratings(models, counts[able], settings))
            if counts.shape[1] > 1:
                predicted.append(mean_ratings(family, people[able], levels[able]))
    if done:
        tables["comparison"] = pd.concat([compare(family, settings.seed) for family in done], ignore_index=True)
    if shares := [rating_shares(family, levels[able]) for family in done if family.name in ("sdt", "nchoice")]:
        tables["predictions"] = pd.concat(shares, ignore_index=True)

    rows = pd.DataFrame({"participant": people, "n_trials": counts.sum(axis=(1, 2, 3, 4)), "obstacle": reasons})
    if settings.held_out:
        rows["n_held_out"] = held_out.sum(axis=(1, 2, 3, 4))
    models = [(model, name) for name, members in families.items() for model in members]
    rows = rows.merge(pd.DataFrame(models, columns=["model", "family"]), "cross")
    if done:
        numbers = [family.table(people[able], held_out[able] if settings.held_out else None) for family in done]
        rows = rows.merge(pd.concat(numbers), "left", ["participant", "model"])
    first = _FIRST + ["held_out_log_likelihood", "n_held_out"] * bool(settings.held_out)
    notes = rows.pop("obstacle").astype(str) + (rows.pop("note").fillna("") if "note" in rows else "")
    fits = rows.reindex(columns=[*first, *rows.columns.drop(first, errors="ignore")]).assign(note=notes)
    return tables | {"fits": fits.astype({"n_parameters": "Int64"})}, pd.concat(predicted) if predicted else None
