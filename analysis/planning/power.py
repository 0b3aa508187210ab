"""From simulated people's fits to what whole studies would conclude."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from ..comparison import interval_over_people, stands_out
from ..sdt.metad import Z_95

N_STUDIES = 400  # drawn from the simulated people, for each design
MIN_FITTED = 10


def studies(aic: np.ndarray, size: int, family: str, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Each study's best model, and whether its report would name that as the winner, from AICs [person, model]."""
    drawn = aic[rng.integers(len(aic), size=(size, N_STUDIES))]
    best = drawn.mean(axis=0).round(4).argmin(axis=1)
    differences = drawn - drawn[:, np.arange(N_STUDIES), best, None]
    lead, low = differences.mean(axis=0), np.full(drawn.shape[1:], np.inf)
    lead[np.arange(N_STUDIES), best] = np.inf
    # Only a lead that is large enough, but not beyond all doubt, needs the bootstrap.
    doubtful = stands_out(lead, low, family).all(axis=1)[:, None] & (lead < 8 * differences.std(axis=0) / np.sqrt(size))
    if doubtful.any():
        low[doubtful] = interval_over_people(differences[:, doubtful], np.random.default_rng(0))[0]
    return best, stands_out(lead, low, family).all(axis=1)


def model_rows(
    aic: np.ndarray, truths: Sequence[str], sizes: Sequence[int], family: str, rng: np.random.Generator
) -> Iterator[tuple[str, dict[str, object]]]:
    """The confusion and the power, from AICs [truth, person, distinct model] at one number of trials."""
    for k, truth in enumerate(truths):
        if len(fitted := aic[k][~np.isnan(aic[k]).any(axis=1)]) < MIN_FITTED:
            for size in sizes:
                yield (
                    "power",
                    {"question": truth, "n_participants": size, "power": 0.0, "fitted": len(fitted) / aic.shape[1]},
                )
            continue
        winners = {1: fitted.round(4).argmin(axis=1)}
        for size in sizes:
            winners[size], named = studies(fitted, size, family, rng)
            power = float((named & (winners[size] == k)).mean())
            row = {"question": truth, "n_participants": size} | with_limits(power, N_STUDIES, size / len(fitted))
            yield (
                "power",
                row | {"wrong_winner": (named & (winners[size] != k)).mean(), "fitted": len(fitted) / aic.shape[1]},
            )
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
