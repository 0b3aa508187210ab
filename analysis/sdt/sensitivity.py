"""The measures as they are reported: a number where the data support one, and otherwise a reason."""

from typing import Any

import numpy as np
import pandas as pd
from tqdm import tqdm

from ..inputs.counts import MIN_TRIALS, Tally, reason_unfittable
from ..inputs.settings import Settings
from . import intervals, measures, meta_d_within_levels
from .association import pair_weights
from .measures import CEILINGS, n_choice_d_prime
from .metad import with_levels
from .type1 import usable_levels

MIN_D_PRIME = 0.2  # below this, a ratio with d' means little
_LIMITS = ("meta_d_low", "meta_d_high", "m_ratio_low", "m_ratio_high")
_PEOPLE_AT_ONCE = 1000


def sensitivity(counts: np.ndarray) -> pd.DataFrame:
    """Estimate d', and meta-d' with its interval, within levels of difficulty.

    Args:
        counts: [person, level, stimulus, response, rating], or the same with no axis for the level.

    Returns:
        A row for each person. `note` says why a value is missing, and `reason` why they get no other measure either.
    """
    counts = with_levels(counts)
    pooled = counts.sum(axis=1)
    n_choices = pooled.shape[1]
    n_trials = pooled.sum(axis=(1, 2, 3))
    n_correct = pooled.trace(axis1=1, axis2=2).sum(axis=1)
    known = (n_trials >= MIN_TRIALS) & (n_correct > 0) & (n_correct < n_trials)
    needs = f"d' needs {MIN_TRIALS} trials, some right and some wrong"
    reasons = [
        reason_unfittable(table) or unmatched for table, unmatched in zip(pooled, reasons_by_level(counts), strict=True)
    ]
    table = pd.DataFrame(np.nan, range(len(counts)), ["d_prime", "criterion", "meta_d", "m_ratio", *_LIMITS])
    if n_choices > 2:
        if not pooled.any(axis=(0, 2, 3)).all():  # perhaps a task with fewer choices
            known[:] = False
            needs = f"d' needs trials of all {n_choices} stimuli"
        table["d_prime"] = np.where(known, n_choice_d_prime(counts), np.nan)
        meta_d_notes = [f"meta-d' is not fitted to {n_choices} choices"] * len(counts)
    else:
        fit = meta_d_within_levels(counts)
        known &= pooled.any(axis=(2, 3)).all(axis=1)
        reasons = [reason or _doubt(d, meta) for reason, d, meta in zip(reasons, fit.d_prime, fit.meta_d, strict=True)]
        supported = np.array([not reason for reason in reasons], bool)
        table.loc[known, ["d_prime", "criterion"]] = np.column_stack([fit.d_prime, fit.criterion])[known]
        numbers = np.column_stack([fit.meta_d, fit.m_ratio, fit.meta_d_interval, fit.m_ratio_interval])
        table.loc[supported, ["meta_d", "m_ratio", *_LIMITS]] = numbers[supported]
        meta_d_notes = [f"no meta-d': {reason}" if reason else "" for reason in reasons]
    notes = [join_notes("" if has_d else needs, note) for has_d, note in zip(known, meta_d_notes, strict=True)]
    return table.assign(note=notes, reason=reasons)


def sensitivity_of(trials: pd.DataFrame, n_ratings: int) -> dict[Any, Any]:
    """The row of `sensitivity` for one person's trials of a two-choice task, of which there may be none yet."""
    if trials.empty:
        counts = np.zeros((1, 1, 2, 2, n_ratings))
    else:
        counts = Tally.of(trials.assign(participant=""), 2, n_ratings).counts()
    return sensitivity(counts).iloc[0].to_dict()


def join_notes(*notes: str) -> str:
    return "; ".join(note for note in notes if note)


def reasons_by_level(counts: np.ndarray) -> list[str]:
    """For each person of counts[person, level, ...], why nothing can be compared within their levels, or ""."""
    reasons = np.full(len(counts), "", object)
    reasons[pair_weights(counts).sum(axis=1) == 0] = "no level of difficulty has both correct trials and errors"
    if counts.shape[2] == 2:
        reasons[~usable_levels(counts).any(axis=1)] = (
            "no level of difficulty has both stimuli (if that column is no difficulty, give --column difficulty=none)"
        )
    return reasons.tolist()


def _doubt(d: float, meta: float) -> str:
    if d < MIN_D_PRIME:
        return f"d' is below {MIN_D_PRIME}"
    return "its estimate is at the limit of the search" if abs(meta) > 0.999 * CEILINGS["meta_d"] else ""


def measure_table(counts: np.ndarray, basics: pd.DataFrame, settings: Settings) -> pd.DataFrame:
    """Compute every measure that each person's data support.

    Args:
        counts: As for `sensitivity`.
        basics: What `sensitivity` gave for those counts.
        settings: Say whether every measure gets an interval, which then follows it as _low and _high.
    """
    counts = with_levels(counts)
    two_choice = counts.shape[2] == 2
    reasons = basics["reason"].to_numpy(object)
    able = np.flatnonzero(reasons == "")
    parts = np.array_split(able, max(1, len(able) // _PEOPLE_AT_ONCE))
    progress = {"delay": 2, "leave": False, "disable": None}
    found = [pd.DataFrame(measures(counts[at], settings.sd_ratio), at) for at in tqdm(parts, "Measures", **progress)]
    table = pd.concat(found).reindex(basics.index)
    notes = [[reason] if reason else [] for reason in reasons]
    for names, reason, rows in _unsupported(counts.sum(axis=1), table) if two_choice else ():
        table.loc[rows, names] = np.nan
        for row in np.intersect1d(np.flatnonzero(rows), able):
            notes[row].append(f"no {names[0]}: {reason}")
    names = list(table.columns)
    ends = {}
    for row in tqdm(able if settings.intervals else [], "Intervals", unit=" people", **progress):
        limits = intervals(counts[row], settings.sd_ratio, seed=settings.seed)
        kept = (name for name in names if not np.isnan(table.loc[row, name]))
        ends[row] = {f"{name}_{end}": limits[name][n] for name in kept for n, end in enumerate(("low", "high"))}
    table = table.join(pd.DataFrame.from_dict(ends, "index"))
    shared = ["d_prime", "criterion", *_LIMITS] if two_choice else ["d_prime"]
    table[shared] = basics[shared]
    order = [column for name in names for column in (name, f"{name}_low", f"{name}_high") if column in table]
    return table[order].assign(note=["; ".join(note) for note in notes])


def _unsupported(counts: np.ndarray, table: pd.DataFrame) -> list[tuple[list[str], str, np.ndarray]]:
    """Single measures that a fittable table may still not support: which, why and for whom."""
    found = []
    for side in (1, 2):
        given = counts[:, :, side - 1]
        varied = np.all(given.any(axis=2), axis=1) & (given.any(axis=1).sum(axis=1) > 1)
        reason = f"that response needs {MIN_TRIALS // 2} trials, some right and some wrong, with two ratings"
        found.append(
            ([f"meta_d_s{side}", f"m_ratio_s{side}"], reason, ~varied | (given.sum(axis=(1, 2)) < MIN_TRIALS / 2))
        )
    for name in ("meta_d_s1", "meta_d_s2", "meta_d_a", "meta_noise", "meta_uncertainty"):
        size = table[name].abs()
        if name == "meta_d_a":  # the search is in S1's SDs
            size /= table["sd_ratio"] * np.sqrt(2 / (1 + table["sd_ratio"] ** 2))
        names = list(dict.fromkeys([name, name.replace("meta_d", "m_ratio")]))
        at_limit = size > 0.999 * CEILINGS.get(name, CEILINGS["meta_d"])
        found.append((names, "its estimate is at the limit of the search", at_limit.to_numpy()))
    return found
