"""The signal detection models again, with ratings that sometimes ignore the evidence.

No model of this family has slips. So where people make them, the model whose own noise is most like them would win.
"""

from dataclasses import replace

import numpy as np

from ..families.fits import FamilyFits, ModelFit, Refits
from .catalogue import properties_of
from .fitting import fit_model

SLIPS = (0.05, 0.12, 0.25, 0.45)  # shares of ratings that are drawn from the person's usual ones
LAPSES = (0.02, 0.06, 0.15)  # shares of trials with a random choice and rating, beyond those of the usual fit


def padding_for(counts: np.ndarray, lapse: float) -> np.ndarray | float:
    """Return what is added to counts[person, level, ...] before a fit.

    Without a lapse probability, that is 1/(2K) for K ratings in each cell of the levels that a person had.
    """
    if lapse:
        return 0
    shown = counts.any(axis=(2, 3, 4), keepdims=True)
    return shown / (2 * counts.shape[-1])


def refit_ratings(family: FamilyFits, lapse: float) -> Refits:
    """Give each person, under each model, the share of slips or of lapses that suits them best.

    Args:
        family: The usual fits.
        lapse: The lapse probability that those had, or 0 if their counts were padded.

    Returns:
        Each model's best refit. Only its log-likelihoods and probabilities differ from the usual fit's.
    """
    counts = family.counts + padding_for(family.counts, lapse)
    rising_slips = [(lapse, slip) for slip in SLIPS]
    rising_lapses = [(lapse + more, 0.0) for more in LAPSES]
    fits = {}
    for name, fit in family.fits.items():
        best = replace(fit, log_likelihood=fit.log_likelihood.copy(), probabilities=fit.probabilities.copy())
        _try_in_turn(rising_slips, best, fit, counts)
        _try_in_turn(rising_lapses, best, fit, counts)
        fits[name] = best
    settings_used = dict.fromkeys(fits, "slips or lapses for each person")
    # Noisy ratings would hand any rival a win over a model with no noise, unless its noisy form stands for it.
    for name in family.fits:
        noisy_form = properties_of(name).with_rating_noise
        if noisy_form is None or noisy_form in fits:
            continue
        with_noise = replace(fit_model(noisy_form, counts, lapse), n_trials=fits[name].n_trials)
        if with_noise.aic.mean() < fits[name].aic.mean():
            fits[name] = with_noise
            settings_used[name] = f"{properties_of(noisy_form).kind_of_noise} in the ratings"
    return Refits(family.counts, fits, fits, settings_used)


def _try_in_turn(shares: list[tuple[float, float]], best: ModelFit, usual: ModelFit, counts: np.ndarray) -> None:
    """Refit with ever more lapses or slips, each time for only the people whom the last refit helped.

    Args:
        shares: The share of lapses and the share of slips for each refit.
        best: Each person's best fit so far. Better ones are written into it.
        usual: The model's usual fit, where the search starts.
        counts: [person, level, stimulus, response, rating], padded as for that fit.
    """
    people = np.arange(len(counts))
    start = usual.vector
    last_log_likelihood = usual.log_likelihood
    for lapse, slip in shares:
        fit = fit_model(usual.model, counts[people], lapse, start, slip)
        improved = fit.log_likelihood > best.log_likelihood[people]
        best.log_likelihood[people[improved]] = fit.log_likelihood[improved]
        best.probabilities[people[improved]] = fit.probabilities[improved]
        rising = fit.log_likelihood > last_log_likelihood
        if not rising.any():
            return
        people = people[rising]
        start = fit.vector[rising]
        last_log_likelihood = fit.log_likelihood[rising]
