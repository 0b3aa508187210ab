"""From simulated people's fits to what whole studies would conclude."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from scipy.special import ndtr, ndtri

from ..sdt.metad import Z_95
from ..verdicts.checks import scores_of_studies
from ..verdicts.models import passed_checks, rivalry

N_STUDIES = 400  # drawn from the simulated people, for each design
MIN_FITTED = 10  # people. With fewer, a design counts as having no power


def studies(
    people: Mapping[str, np.ndarray], size: int, family: str, models: Sequence[str], rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Draw studies of `size` people, and judge each as `fit` does.

    Args:
        people: The simulated people's `person_scores`, [person, model].
        size: The number of participants in a study.
        family: The name of the models' family.
        models: Their names.
        rng: Draws each study's people, with replacement.

    Returns:
        The number of each study's best model by AIC, [study], and whether each model is its winner, [study, model].
    """
    drawn = rng.integers(len(people["aic"]), size=(size, N_STUDIES))
    scores = scores_of_studies({name: values[drawn] for name, values in people.items()}, family)
    checks = passed_checks(scores, family, models)
    return scores["delta_aic"].round(4).argmin(axis=1), np.all(list(checks.values()), axis=0)


def model_rows(
    scores: Mapping[str, np.ndarray], truths: Sequence[str], sizes: Sequence[int], family: str, rng: np.random.Generator
) -> Iterator[tuple[str, dict[str, object]]]:
    """Yield the rows of "power", "confusion" and "separation" at one number of trials, each after its table's name.

    Args:
        scores: The simulated people's `person_scores`, [truth, person, model], with NaN for those not fitted.
        truths: The distinct models, in the order of both the first axis and the last.
        sizes: The numbers of participants in a study.
        family: The name of the models' family.
        rng: Draws the studies.
    """
    for number, truth in enumerate(truths):
        was_fitted = ~np.isnan(scores["aic"][number]).any(axis=1)
        people = {name: values[number, was_fitted] for name, values in scores.items()}
        aic = people["aic"]
        if len(aic) < MIN_FITTED:
            for size in sizes:
                yield "power", {"question": truth, "n_participants": size, "power": 0.0, "fitted": was_fitted.mean()}
            continue

        is_rival = rivalry(truths)[number]
        best_by_size = {1: aic.round(4).argmin(axis=1)}  # a study of one stands for single people
        for size in sizes:
            best_by_size[size], is_winner = studies(people, size, family, truths, rng)
            power = float(is_winner[:, ~is_rival].any(axis=1).mean())
            row = {"question": truth, "n_participants": size, **with_limits(power, N_STUDIES, size / len(aic))}
            row["wrong_winner"] = is_winner[:, is_rival].any(axis=1).mean()
            row["fitted"] = was_fitted.mean()
            yield "power", row
        for size, best in best_by_size.items():
            shares = np.bincount(best, minlength=len(truths)) / len(best)
            for model, share in zip(truths, shares, strict=True):
                yield "confusion", {"n_participants": size, "true_model": truth, "best_model": model, "share": share}
        leads = aic - aic[:, [number]]  # of the true model, [person, model]
        for model, lead in zip(truths, leads.T, strict=True):
            if model != truth:
                error = lead.std() / np.sqrt(len(lead))
                yield "separation", {"true_model": truth, "rival": model, "lead": lead.mean(), "error": error}


def with_limits(power: float, n_studies: int, reuse: float = 0) -> dict[str, object]:
    """Return `power`, `ci_low` and `ci_high`: a share of studies with its 95% interval, found on the probit scale.

    Args:
        power: The share of studies that reached the right conclusion.
        n_studies: How many there were.
        reuse: For studies that are drawn from the same people, and so share their luck: a study's size over the
            number of those people. That is the variance which the luck adds to z.
    """
    z = ndtri((power * n_studies + 0.5) / (n_studies + 1))  # the half keeps z finite at a power of 0 or 1
    # By the delta method, var(z) = p (1 - p) / (n phi(z)²), where p = Phi(z) and phi(z)² = exp(-z²) / (2 pi).
    binomial_variance = 2 * np.pi * np.exp(z * z) * ndtr(z) * ndtr(-z) / n_studies
    margin = Z_95 * np.sqrt(reuse + binomial_variance)
    return {"power": power, "ci_low": min(power, ndtr(z - margin)), "ci_high": max(power, ndtr(z + margin))}


def recovery(true: np.ndarray, found: np.ndarray) -> dict[str, float]:
    """Return how well one parameter was recovered, from its true and its fitted values, [person].

    Returns:
        The `true` mean, the `bias`, the `rmse`, and the correlation `r`, which is NaN unless people differ.
    """
    known = np.isfinite(true) & np.isfinite(found)
    if not known.any():
        return dict.fromkeys(("true", "bias", "rmse", "r"), np.nan)
    true = true[known]
    found = found[known]
    errors = found - true
    people_differ = min(len(np.unique(true)), len(np.unique(found))) > 2
    return {
        "true": float(true.mean()),
        "bias": float(errors.mean()),
        "rmse": float(np.sqrt((errors**2).mean())),
        "r": float(np.corrcoef(true, found)[0, 1]) if people_differ else np.nan,
    }
