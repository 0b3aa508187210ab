"""What a family's verdict rests on, as further columns of its comparison."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from ..families.fits import FamilyFits, ModelFit, Outcomes, Refits
from ..stats.comparison import compare, first_name, interval_over_people, mean_differences
from .absolute_fit import baseline_fit, gains_and_gaps, gap_closed, largest_miss, model_fit
from .models import MIN_LEAD, ruled_out_beyond

SCORES = ("aic", "noisy_aic", "lenient_aic", "baseline_lead", "gain", "gap")


def checked_comparison(family: FamilyFits, refits: Refits, outcomes: Outcomes, seed: int) -> pd.DataFrame:
    """Compare a family's models, and check how far that comparison can be trusted.

    Args:
        family: The fits.
        refits: The same models with allowances, from the family's `checks`.
        outcomes: The ratings that they expect, from the same.
        seed: The seed of the bootstraps.

    Returns:
        `compare`'s table with further columns: how far each model is behind the best in the `noisy_` and the
        `lenient_` refits, its lead over the `baseline_`, the share of the `gap_closed`, and its `largest_miss`.
    """
    table = compare(family, seed)
    names = [first_name(family, name) for name in table["model"]]

    def behind_the_best(kind: str, fits: dict[str, ModelFit]) -> dict[str, np.ndarray]:
        ordered = [fits[name] for name in names]
        best = min(ordered, key=lambda fit: fit.aic.mean())
        mean, low, high = mean_differences(ordered, [best], refits.counts, seed)
        return {f"{kind}_delta_aic": mean, f"{kind}_ci_low": low, f"{kind}_ci_high": high}

    baseline = baseline_fit(outcomes)
    models = [model_fit(outcomes, name) for name in names]
    lead, lead_low, _ = mean_differences([baseline], models, outcomes.observed, seed)
    gain, gap = gains_and_gaps(outcomes, baseline, models)
    return table.assign(
        **behind_the_best("noisy", refits.noisy),
        **behind_the_best("lenient", refits.lenient),
        lenient_settings=[refits.settings[name] for name in names],
        baseline_delta_aic=lead,
        baseline_ci_low=lead_low,
        gap_closed=gap_closed(gain, gap),
        largest_miss=[largest_miss(outcomes, name) for name in names],
    )


def person_scores(
    family: FamilyFits, refits: Refits, outcomes: Outcomes, names: Sequence[str]
) -> dict[str, np.ndarray]:
    """Return what each person adds to `checked_comparison`, as [person, model] for each of `SCORES`.

    `names` gives the models and their order. The other arguments are those of `checked_comparison`.
    """
    baseline = baseline_fit(outcomes)
    models = [model_fit(outcomes, name) for name in names]
    gain, gap = gains_and_gaps(outcomes, baseline, models)
    return {
        "aic": np.column_stack([family.fits[name].aic for name in names]),
        "noisy_aic": np.column_stack([refits.noisy[name].aic for name in names]),
        "lenient_aic": np.column_stack([refits.lenient[name].aic for name in names]),
        "baseline_lead": np.column_stack([baseline.aic - fit.aic for fit in models]),
        "gain": gain,
        "gap": gap,
    }


def scores_of_studies(people: Mapping[str, np.ndarray], family: str) -> dict[str, np.ndarray]:
    """Return the columns that `passed_checks` reads, for many studies at once: [study, model].

    Args:
        people: Each study's `person_scores`, [person, study, model].
        family: The name of the models' family.
    """

    def above_best(aic: np.ndarray) -> np.ndarray:
        best = aic.mean(axis=0).round(4).argmin(axis=-1)
        return aic - np.take_along_axis(aic, best[None, :, None], axis=-1)

    as_fitted = above_best(people["aic"])
    may_have_winner = np.sum(as_fitted.mean(axis=0) <= MIN_LEAD, axis=-1, keepdims=True) <= 2  # with a model's kin
    # For each kind of column: each person's value, and what the low end of its interval must exceed to count.
    differences = {
        "": (as_fitted, 0),
        "noisy_": (above_best(people["noisy_aic"]), 0),
        "lenient_": (above_best(people["lenient_aic"]), ruled_out_beyond(family)),
        "baseline_": (people["baseline_lead"], 0),
    }
    scores = {"gap_closed": gap_closed(people["gain"], people["gap"])}
    for kind, (values, needed) in differences.items():
        mean = values.mean(axis=0)
        error = values.std(axis=0) / np.sqrt(len(values))
        low = mean - 2 * error
        # The bootstrap is slow, so it is kept for the intervals on which a verdict could turn.
        doubtful = may_have_winner & (mean - error > needed) & (mean - 7 * error < needed)
        if doubtful.any():
            low[doubtful] = interval_over_people(values[:, doubtful], np.random.default_rng(0))[0]
        scores |= {f"{kind}delta_aic": mean, f"{kind}ci_low": low}
    return scores
