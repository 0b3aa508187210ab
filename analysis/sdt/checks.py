"""Checks of the arguments that users give to the functions of this package. Each failure is an `InputError`."""

from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...core.errors import InputError
from ...core.limits import MAX_CHOICES, MAX_LEVELS, MAX_POINTS


def as_counts(counts: ArrayLike) -> np.ndarray:
    """Return counts of any shape as floats. They may be fractions, and may not be negative or missing."""
    try:
        array = np.asarray(counts, float)
    except (TypeError, ValueError):
        raise InputError(
            "The counts are not an array of numbers. To analyse a table of trials, use howsure.fit(trials)."
        ) from None
    if not (np.isfinite(array).all() and (array >= 0).all()):
        raise InputError("Some counts are negative or missing. Give 0 for an empty cell.")
    return array


def as_tables(counts: ArrayLike) -> np.ndarray:
    """Return counts[..., difficulty, stimulus, response, rating] as floats, if a rating model can be fitted to them."""
    array = as_counts(counts)
    if array.ndim < 4 or array.size == 0 or array.shape[-1] < 2 or not _has_square_tables(array):
        raise InputError(
            f"Give counts[difficulty, stimulus, response, rating], not an array of shape {array.shape}. There must be "
            "as many responses as stimuli, and at least two stimuli and two ratings."
        )
    n_levels, n_choices, _, n_ratings = array.shape[-4:]
    if n_levels > MAX_LEVELS or n_choices > MAX_CHOICES or n_ratings > MAX_POINTS:
        raise InputError(
            f"Give at most {MAX_LEVELS} difficulty levels, {MAX_CHOICES} choices and {MAX_POINTS} ratings."
        )
    if not array.any(axis=(-4, -3, -2, -1)).all():
        raise InputError("A table has no trials. Leave it out.")
    return array


def with_levels(counts: ArrayLike, two_choices: bool = False) -> np.ndarray:
    """Return counts[person, level, stimulus, response, rating] as floats.

    Args:
        counts: In that shape, or with no axis for the level, in which case they get one.
        two_choices: Whether to refuse the counts of a task with more choices.
    """
    given = as_counts(counts)
    array = given[:, None] if given.ndim == 4 else given
    if array.ndim != 5 or not _has_square_tables(array) or (two_choices and array.shape[2] != 2):
        task = " of a task with two choices" if two_choices else ""
        raise InputError(
            f"Give counts[person, level, stimulus, response, rating]{task}, not an array of shape {given.shape}."
        )
    return array


def as_sd_ratios(sd_ratio: ArrayLike, batch_shape: tuple[int, ...]) -> np.ndarray:
    """Return the ratio of S1's SD to S2's for each table of a batch, from one for all or one for each."""
    try:
        ratios = np.full(batch_shape, sd_ratio, float)
    except (TypeError, ValueError):
        raise InputError(f"Give one ratio of SDs, or one for each table, in the shape {batch_shape}.") from None
    if not (np.isfinite(ratios) & (ratios > 0)).all():
        raise InputError("The ratio of SDs is 0, negative or missing. Give one above 0.")
    return ratios


def check_share(name: str, share: Any) -> None:
    """Refuse a probability, such as `lapse`, that is not from 0 up to 1. At 1, no trial would follow the model."""
    if not isinstance(share, Real) or not 0 <= float(share) < 1:
        raise InputError(
            f"{name} is {share!r}, and it is a probability. Give one from 0 to below 1, as in {name}=0.02."
        )


def check_n_choices(n_choices: Any) -> None:
    """Refuse a number of options that no task can have."""
    if not isinstance(n_choices, Integral) or not 2 <= int(n_choices) <= MAX_CHOICES:
        raise InputError(f"n_choices is {n_choices!r}. Give a whole number from 2 to {MAX_CHOICES}.")


def as_trial_numbers(n_trials: ArrayLike, shape: tuple[int, ...]) -> np.ndarray:
    """Return numbers of trials as integers, broadcast to [..., difficulty, stimulus]. `shape` is of those two axes."""
    try:
        numbers = np.asarray(n_trials, float)
        numbers = np.broadcast_to(numbers, np.broadcast_shapes(numbers.shape, shape))
    except (TypeError, ValueError):
        raise InputError(
            f"Give n_trials as one number, or as an array [..., difficulty, stimulus] that ends in the shape {shape}."
        ) from None
    if not (np.isfinite(numbers) & (numbers >= 0) & (numbers == np.round(numbers))).all():
        raise InputError("n_trials is negative, missing or a fraction. Give whole numbers of 0 or more.")
    return numbers.astype(np.int64)


def _has_square_tables(counts: np.ndarray) -> bool:
    n_stimuli, n_responses, n_ratings = counts.shape[-3:]
    return n_stimuli == n_responses and n_stimuli >= 2 and n_ratings >= 1
