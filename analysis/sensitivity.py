"""d' for any task, and meta-d' for two choices."""

import numpy as np
from scipy.special import ndtr

from ..trials import N_DIGITS
from .counts import MIN_TRIALS, obstacle
from .sdt import meta_d, rating_counts

MIN_D_PRIME = 0.2  # below this, a ratio with d' means little


def d_prime(accuracy: np.ndarray) -> np.ndarray:
    """The d' at which an unbiased observer of eight independent channels has this accuracy. NaN at 0 and 1."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(80)
    d = np.linspace(-4, 7, 2201)
    curve = ndtr(d[:, None] + nodes) ** (N_DIGITS - 1) @ weights / weights.sum()
    return np.interp(accuracy, curve, d, left=np.nan, right=np.nan)


def sensitivity(counts: np.ndarray) -> dict[str, np.ndarray | list[str]]:
    """Columns for counts[person, stimulus, response, rating], with a note on any number that is withheld."""
    shown = counts.sum(axis=(2, 3))
    n, n_correct = shown.sum(axis=1), counts.trace(axis1=1, axis2=2).sum(axis=1)
    known = (n >= MIN_TRIALS) & (n_correct > 0) & (n_correct < n)
    needs = f"d' needs {MIN_TRIALS} trials, some right and some wrong"
    if counts.shape[1] > 2:
        if not shown.any(axis=0).all():  # perhaps a task with fewer choices
            known, needs = np.zeros_like(known), "d' needs trials of all eight digits"
        notes = [f"{needs}; " * (not ok) + "meta-d' is not fitted to eight choices" for ok in known]
        nothing = np.full(len(n), np.nan)
        d = np.where(known, d_prime(n_correct / n), np.nan)
        return {"d_prime": d, "criterion": nothing, "meta_d": nothing, "m_ratio": nothing, "note": notes}
    fit = meta_d(*rating_counts(counts))
    known &= shown.all(axis=1)
    reasons = [
        obstacle(table) or (f"d' is below {MIN_D_PRIME}" if d < MIN_D_PRIME or not ok else "")
        for table, d, ok in zip(counts, fit.d_prime, known, strict=True)
    ]
    supported = np.array([not reason for reason in reasons], bool)
    return {
        "d_prime": np.where(known, fit.d_prime, np.nan),
        "criterion": np.where(known, fit.criterion, np.nan),
        "meta_d": np.where(supported, fit.meta_d, np.nan),
        "m_ratio": np.where(supported, fit.m_ratio, np.nan),
        "note": [
            f"{needs}; " * (not ok) + f"no meta-d': {reason}" * bool(reason)
            for ok, reason in zip(known, reasons, strict=True)
        ],
    }
