"""From simulated people's fits to what whole studies would conclude."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from ..sdt.metad import Z_95
from ..verdicts.checks import scores_of_studies
from ..verdicts.models import passed_checks, rivalry

N_STUDIES = 400  # drawn from the simulated people, for each design
MIN_FITTED = 10


def studies(
    people: Mapping[str, np.ndarray], size: int, family: str, models: Sequence[str], rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Draw studies of `size` people, and judge each as `fit` does.

    Args:
        people: The simulated people's `person_scores`, [person, model].

    Returns:
        Each study's best model by AIC, and whether each model is its winner, [study, model].
    """
    drawn = rng.integers(len(people["aic"]), size=(size, N_STUDIES))
    scores = scores_of_studies({name: values[drawn] for name, values in people.items()}, family)
    checks = passed_checks(scores, family, models)
    return scores["delta_aic"].round(4).argmin(axis=1), np.all(list(checks.values()), axis=0)


def model_rows(
    scores: Mapping[str, np.ndarray], truths: Sequence[str], sizes: Sequence[int], family: str, rng: np.random.Generator
) -> Iterator[tuple[str, dict[str, object]]]:
    """The confusion and the power at one number of trials, from `person_scores` [truth, person, distinct model]."""
    for k, truth in enumerate(truths):
        able = ~np.isnan(scores["aic"][k]).any(axis=1)
        people = {name: values[k, able] for name, values in scores.items()}
        fitted = people["aic"]
        if len(fitted) < MIN_FITTED:
            for size in sizes:
                yield "power", {"question": truth, "n_participants": size, "power": 0.0, "fitted": able.mean()}
            continue
        is_rival = rivalry(truths)[k]
        winners = {1: fitted.round(4).argmin(axis=1)}
        for size in sizes:
            winners[size], named = studies(people, size, family, truths, rng)
            power = float(named[:, ~is_rival].any(axis=1).mean())
            row = {"question": truth, "n_participants": size} | with_limits(power, N_STUDIES, size / len(fitted))
            yield "power", row | {"wrong_winner": named[:, is_rival].any(axis=1).mean(), "fitted": able.mean()}
        for size, best in winners.items():
            for name, share in zip(truths, np.bincount(best, minlength=len(truths)) / len(best), strict=True):
                yield "confusion", {"n_participants": size, "true_model": truth, "best_model": name, "share": share}
        for name, differences in zip(truths, (fitted - fitted[:, [k]]).T, strict=True):
            if name != truth:
                error = differences.std() / np.sqrt(len(fitted))
                yield "separation", {"true_model": truth, "rival": name, "lead": differences.mean(), "error": error}


def with_limits(power: float, n_studies: int, reuse: float = 0) -> dict[str, object]:
    """With a 95% interval. Studies that are drawn from the same people share those people's luck, by `reuse`."""
    z = ndtri((power * n_studies + 0.5) / (n_studies + 1))
    error = np.sqrt(reuse + 2 * np.pi * np.exp(z * z) * ndtr(z) * ndtr(-z) / n_studies)
    return {"power": power, "ci_low": min(power, ndtr(z - Z_95 * error)), "ci_high": max(power, ndtr(z + Z_95 * error))}


def recovery(true: np.ndarray, found: np.ndarray) -> dict[str, float]:
    known = np.isfinite(true) & np.isfinite(found)
    true, found = true[known], found[known]
    varied = min(len(np.unique(true)), len(np.unique(found))) > 2
    errors = pd.Series(found - true)
    return {
        "true": float(pd.Series(true).mean()),
        "bias": float(errors.mean()),
        "rmse": float(np.sqrt((errors**2).mean())),
        "r": float(np.corrcoef(true, found)[0, 1]) if varied else np.nan,
    }
