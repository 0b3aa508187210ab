"""The section that compares the models of one family. Its functions are given only that family's rows."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ...families import family_named
from ...verdicts.behaviour import headlines
from ...verdicts.models import short_name
from ..figures.models import aic_figure
from ..figures.ratings import fit_figure, rating_figure
from ..fit_tables import FitTables
from ..section import Plot, Section, register_section
from ..templates import FOLDER


def _comparison(result: FitTables) -> dict[str, Any]:
    scores = result.tables["comparison"]
    best = scores.iloc[0]
    provenance = result.provenance
    settings = provenance["settings"]
    family = family_named(best["family"], provenance)
    verdict = result.verdicts[result.verdicts["question"] == best["family"]].iloc[0]
    said_at_the_top = any(verdict["reason"] in answer for answer in headlines(result.verdicts))
    several_people = best["n_participants"] > 1

    rows = scores.assign(
        name=scores["model"].map(short_name),
        same_model_as=scores["tied_with"].str.replace(f"{best['family']}:", ""),
    )
    if settings["held_out"]:
        mean_scores = result.fits.groupby("model")["held_out_log_likelihood"].mean()
        rows["held_out_log_likelihood"] = rows["model"].map(mean_scores)
    return {
        "title": family.title,
        "noun": family.model_noun,
        "note": family.note(result.tables, provenance),
        "verdict": "" if said_at_the_top else verdict["reason"],
        "rows": rows.to_dict("records"),
        "best_model": best["model"],
        "several_people": several_people,
        "several_levels": result.n_levels > 1,
        "folds": settings["folds"] if scores["delta_cv"].notna().all() else 0,
        "held_out": settings["held_out"],
        "exceedance": several_people and verdict["winner"],
        "resampled_trials": best["resampled"] == "trials",
        "min_people": provenance["bootstrap"]["min_people"],
        "refitted": "lenient_delta_aic" in scores,  # version 3 of the result had no refits
        "refit_settings": family.shows_refit_settings,
        "parameters": _parameters(result.parameters, best["model"], several_people),
        "variants": _variants(result.robustness, scores),
    }


def _parameters(parameters: pd.DataFrame | None, model: str, several_people: bool) -> list[dict[Any, Any]]:
    """One model's parameters: their medians and quartiles over people, or one person's estimates and intervals."""
    if parameters is None:
        return []
    by_parameter = parameters[parameters["model"] == model].groupby("parameter", sort=False)
    estimates = by_parameter["estimate"]
    low = estimates.quantile(0.25) if several_people else by_parameter["ci_low"].first()
    high = estimates.quantile(0.75) if several_people else by_parameter["ci_high"].first()
    table = pd.DataFrame({"estimate": estimates.median(), "low": low, "high": high})
    return table.reset_index().to_dict("records")


def _variants(robustness: pd.DataFrame | None, scores: pd.DataFrame) -> list[tuple[str, list[float]]]:
    """For the usual settings and then each variant of them, the models' AICs above the best, in the usual order."""
    if robustness is None:
        return []
    variants = [("as above", scores["delta_aic"].tolist())]
    for variant, rows in robustness.groupby("variant", sort=False):
        delta_aic = rows.set_index("model")["delta_aic"].reindex(scores["model"])
        variants.append((str(variant), delta_aic.tolist()))
    return variants


def _draw_aic(result: FitTables, ax: Axes | None) -> Figure:
    return aic_figure(result.tables["comparison"], ax)


def _draw_predictions(result: FitTables, ax: Axes | None) -> Figure | None:
    if result.predictions is None:
        return None
    rank = {model: place for place, model in enumerate(result.tables["comparison"]["model"])}
    best_first = result.predictions.sort_values("model", kind="stable", key=lambda models: models.map(rank))
    return rating_figure(best_first, ax)


def _draw_fit(result: FitTables, ax: Axes | None) -> Figure | None:
    """The counts are summed over the people whom the tables hold, and the AICs averaged. That may be one person."""
    if result.ratings is None:
        return None
    aic = result.fits.groupby("model", sort=False)["aic"].mean().sort_values(kind="stable")
    cells = result.ratings.groupby(["condition", "correct", "rating"], sort=False)
    counts = cells[["observed", *aic.index]].sum().reset_index()
    above_best = {str(model): value for model, value in (aic - aic.min()).items()}
    return fit_figure(counts, above_best, ax)


register_section(
    Section(
        name="comparison",
        template=FOLDER / "comparison.html",
        tables=["comparison"],
        values=_comparison,
        plots={
            "fit": Plot(
                _draw_fit,
                "The number of trials with each rating, and what each model expects",
                for_one_person=True,
                in_report=False,
            ),
            "aic": Plot(_draw_aic, "Bars of each model's mean AIC above the best one"),
            "ratings": Plot(
                _draw_predictions, "Observed shares of ratings as bars, and each model's predictions as dots"
            ),
        },
        scope="family",
        position=40,
    )
)
