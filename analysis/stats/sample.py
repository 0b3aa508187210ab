"""The one sample behind a group's means, figures and tests, and each member's values.

Nobody is left out for being near chance. That would keep the people whose d' is overestimated, and so lower the
M-ratio of whichever group finds the task harder.
"""

import numpy as np
import pandas as pd
from scipy.special import bdtr, bdtrc, ndtri

from ..inputs.counts import CHANCE_P, MIN_TRIALS, reason_unfittable
from ..sdt import meta_d_within_levels
from ..sdt.association import association, outcome_counts, rank_z
from ..sdt.measures import n_choice_d_prime
from ..sdt.metad import GROUP_PAD
from ..sdt.sensitivity import MIN_D_PRIME
from ..sdt.type1 import usable_levels

MIN_TRIALS_IN_GROUP = 20
MIN_ERRORS = 4  # of the median person. With fewer, the padding decides a group's meta-d'
REVERSED_P = 0.025  # one-sided
BELOW_CHANCE_P = 0.001  # over a whole group. It is strict, as leaving out unlucky guessers would raise the mean d'
REVERSED = "confidence runs against accuracy"
BELOW_CHANCE = "accuracy is below chance, as if the response keys were swapped"
_CLEAR_Z = 2  # a median person beyond this shows which way the group uses the scale


def runs_against_accuracy(counts: np.ndarray) -> np.ndarray:
    """Find the people who are surer of their errors than of their correct trials, as with a reversed scale.

    Args:
        counts: [person, level, stimulus, response, rating], for everyone in one group.

    Returns:
        True for each such person, by a rank-sum test within levels.
    """
    z = rank_z(counts)
    if not len(z):
        return np.zeros(0, bool)
    typical = np.median(z)
    if typical < -_CLEAR_Z:  # the whole scale is reversed, for those who miss significance too
        return z < 0
    # Ratings may be random, so the error rate is held over all the people.
    found = z < ndtri(REVERSED_P / len(z))
    if typical > _CLEAR_Z:
        # Here luck seldom takes anyone the other way, unless they were guessing and so had nothing to be sure of.
        n_correct, n_trials = _accuracy_counts(counts)
        above_chance = bdtrc(n_correct - 1, n_trials, 1 / counts.shape[2]) < CHANCE_P
        found |= above_chance & (z < ndtri(REVERSED_P))
    return found


def _accuracy_counts(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each person's number of correct trials, and of trials."""
    n_correct = counts.trace(axis1=2, axis2=3).sum(axis=(1, 2))
    return n_correct.astype(int), counts.sum(axis=(1, 2, 3, 4)).astype(int)


def reasons_left_out(counts: np.ndarray) -> np.ndarray:
    """Decide who is in a group's sample.

    Args:
        counts: [person, level, stimulus, response, rating], for everyone in the group.

    Returns:
        For each person, why they are left out, or "" if they are not.
    """
    reasons = np.full(len(counts), "", object)
    n_correct, n_trials = _accuracy_counts(counts)
    lacking = {"only one rating was used": counts.any(axis=(1, 2, 3)).sum(axis=1) < 2}
    if counts.shape[2] == 2:
        lacking["no level of difficulty has both stimuli"] = ~usable_levels(counts).any(axis=1)
    for reason, people in lacking.items():
        if not people.all():  # or it is the design, as with `--by stimulus`, and accuracy and confidence still count
            reasons[people] = reason
    p_below_chance = bdtr(n_correct, n_trials, 1 / counts.shape[2])
    if n_correct.any():  # likewise, with `--by correct`
        reasons[p_below_chance * len(counts) < BELOW_CHANCE_P] = BELOW_CHANCE
    reasons[n_trials < MIN_TRIALS_IN_GROUP] = f"fewer than {MIN_TRIALS_IN_GROUP} trials"
    others = np.flatnonzero(reasons == "")
    surer_of_errors = others[runs_against_accuracy(counts[others])]
    # Swapped keys turn a person's correct trials into errors, so they too make them surer of their errors. A reversed
    # scale leaves accuracy as it was.
    keys_swapped = p_below_chance[surer_of_errors] < CHANCE_P
    reasons[surer_of_errors[keys_swapped]] = BELOW_CHANCE
    reasons[surer_of_errors[~keys_swapped]] = REVERSED
    return reasons


def sample_values(counts: np.ndarray) -> pd.DataFrame:
    """The main measures of every member of a sample, even of those whose data are too weak to be shown alone.

    Args:
        counts: [person, level, stimulus, response, rating], for two people or more.

    Returns:
        A row for each person, whose means are the group's estimates. A measure that the whole sample cannot support
        is NaN. `m_ratio` is from `ratio_values`, and is not a person's own M-ratio.
    """
    values = pd.DataFrame(association(counts))
    if counts.shape[2] > 2:
        if counts.any(axis=(0, 1, 3, 4)).all():
            values["d_prime"] = n_choice_d_prime(counts)
    else:
        fit = meta_d_within_levels(counts)
        values = values.assign(d_prime=fit.d_prime, criterion=fit.criterion)
        values[["meta_d", "m_ratio", "m_diff"]] = np.nan
        if _supports_meta_d(counts, fit.d_prime):
            # Meta-d' stays the field's usual estimate, so that its mean and tests can be redone from each person's.
            lightly_padded = meta_d_within_levels(counts, pad=GROUP_PAD)
            m_ratio = ratio_values(lightly_padded.meta_d, fit.d_prime)
            values = values.assign(meta_d=fit.meta_d, m_ratio=m_ratio, m_diff=fit.meta_d - fit.d_prime)
    return values if counts.sum() >= MIN_TRIALS else values * np.nan


def _supports_meta_d(counts: np.ndarray, d_primes: np.ndarray) -> bool:
    errors, _ = outcome_counts(counts)
    enough_errors = np.median(errors.sum(axis=(1, 2))) >= MIN_ERRORS
    return bool(enough_errors and d_primes.mean() >= MIN_D_PRIME and not reason_unfittable(counts.sum(axis=(0, 1))))


def ratio_values(meta_d: np.ndarray, d_prime: np.ndarray) -> np.ndarray:
    """Each person's part in the group's M-ratio, which is its mean meta-d' over its mean d'.

    A person's own ratio is biased and wild where d' is low, and so is a mean of such ratios. These values have the
    ratio of means as their mean, and its standard error as theirs (the delta method), so a t test applies to them.

    Args:
        meta_d: [..., person]. Leading axes are other groups.
        d_prime: The same people's d', in the same shape.

    Returns:
        M + (meta_d - M * d_prime) / mean d', in that shape, where M is the group's M-ratio.
    """
    mean_d_prime = d_prime.mean(axis=-1, keepdims=True)
    m_ratio = meta_d.mean(axis=-1, keepdims=True) / mean_d_prime
    return m_ratio + (meta_d - m_ratio * d_prime) / mean_d_prime
