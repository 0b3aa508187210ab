"""The measures as they are reported: a number where the data support one, and otherwise a reason."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from tqdm import tqdm

from ...core.advice import option
from ..inputs.counts import MIN_TRIALS, Tally, reason_unfittable
from ..inputs.settings import Settings
from .association import pair_weights
from .checks import with_levels
from .measures import CEILINGS, intervals, measures, n_choice_d_prime
from .metad import meta_d_within_levels
from .type1 import in_rms_units, usable_levels

MIN_D_PRIME = 0.2  # below this, a ratio with d' means little
_INTERVAL_COLUMNS = ("meta_d_low", "meta_d_high", "m_ratio_low", "m_ratio_high")
_PEOPLE_AT_ONCE = 1000
_PROGRESS: dict[str, Any] = {"delay": 2, "leave": False, "disable": None}
_AT_LIMIT = "its estimate is at the limit of the search"
_SHARE_OF_CEILING = 0.999  # an estimate beyond this is at the limit


def sensitivity(counts: np.ndarray) -> pd.DataFrame:
    """Estimate d', and meta-d' with its interval, within levels of difficulty.

    Args:
        counts: [person, level, stimulus, response, rating], or the same with no axis for the level.

    Returns:
        A row for each person, with `d_prime`, `criterion`, `meta_d`, `m_ratio`, and the 95% intervals of the last two
        as `_low` and `_high`. `note` says why a value is missing, and `reason` why they get no other measure either.
    """
    counts = with_levels(counts)
    pooled = counts.sum(axis=1)
    n_people = len(counts)
    n_choices = pooled.shape[1]
    n_trials = pooled.sum(axis=(1, 2, 3))
    n_correct = pooled.trace(axis1=1, axis2=2).sum(axis=1)
    stimulus_shown = pooled.any(axis=(2, 3))  # [person, stimulus]

    has_d_prime = (n_trials >= MIN_TRIALS) & (n_correct > 0) & (n_correct < n_trials)
    d_prime_needs = f"d' needs {MIN_TRIALS} trials, some right and some wrong"
    reasons = reasons_by_level(counts)
    for person, own_counts in enumerate(pooled):
        reasons[person] = reason_unfittable(own_counts) or reasons[person]

    table = pd.DataFrame(np.nan, range(n_people), ["d_prime", "criterion", "meta_d", "m_ratio", *_INTERVAL_COLUMNS])
    if n_choices > 2:
        if not stimulus_shown.any(axis=0).all():  # perhaps a task with fewer choices
            has_d_prime[:] = False
            d_prime_needs = f"d' needs trials of all {n_choices} stimuli"
        table["d_prime"] = np.where(has_d_prime, n_choice_d_prime(counts), np.nan)
        meta_d_notes = [f"meta-d' is not fitted to {n_choices} choices" for _ in range(n_people)]
    else:
        fit = meta_d_within_levels(counts)
        has_d_prime &= stimulus_shown.all(axis=1)
        table.loc[has_d_prime, ["d_prime", "criterion"]] = np.column_stack([fit.d_prime, fit.criterion])[has_d_prime]
        for person in range(n_people):
            reasons[person] = reasons[person] or _reason_meta_d_unsound(fit.d_prime[person], fit.meta_d[person])
        has_meta_d = np.array([not reason for reason in reasons], bool)
        estimates = np.column_stack([fit.meta_d, fit.m_ratio, fit.meta_d_interval, fit.m_ratio_interval])
        table.loc[has_meta_d, ["meta_d", "m_ratio", *_INTERVAL_COLUMNS]] = estimates[has_meta_d]
        meta_d_notes = [f"no meta-d': {reason}" if reason else "" for reason in reasons]

    d_prime_notes = ["" if known else d_prime_needs for known in has_d_prime]
    notes = [join_notes(first, second) for first, second in zip(d_prime_notes, meta_d_notes, strict=True)]
    return table.assign(note=notes, reason=reasons)


def sensitivity_of(trials: pd.DataFrame, n_ratings: int) -> dict[Any, Any]:
    """Return the row of `sensitivity` for one person's trials of a two-choice task, of which there may be none yet."""
    if trials.empty:
        counts = np.zeros((1, 1, 2, 2, n_ratings))
    else:
        counts = Tally.of(trials.assign(participant=""), 2, n_ratings).counts()
    return sensitivity(counts).iloc[0].to_dict()


def join_notes(*notes: str) -> str:
    """Join the notes that are not empty, with semicolons."""
    return "; ".join(note for note in notes if note)


def reasons_by_level(counts: np.ndarray) -> list[str]:
    """Say for each person of counts[person, level, ...] why nothing can be compared within their levels, or ""."""
    reasons = np.full(len(counts), "", object)
    reasons[pair_weights(counts).sum(axis=1) == 0] = "no level of difficulty has both correct trials and errors"
    if counts.shape[2] == 2:
        remedy = option("columns", {"difficulty": "none"})
        reasons[~usable_levels(counts).any(axis=1)] = (
            f"no level of difficulty has both stimuli (if that column is no difficulty, give {remedy})"
        )
    return reasons.tolist()


def _reason_meta_d_unsound(d_prime: float, meta_d: float) -> str:
    if d_prime < MIN_D_PRIME:
        return f"d' is below {MIN_D_PRIME}"
    if abs(meta_d) > _SHARE_OF_CEILING * CEILINGS["meta_d"]:
        return _AT_LIMIT
    return ""


def measure_table(counts: np.ndarray, basics: pd.DataFrame, settings: Settings) -> pd.DataFrame:
    """Compute every measure that each person's data support.

    Args:
        counts: As for `sensitivity`.
        basics: What `sensitivity` gave for those counts.
        settings: They give the ratio of SDs, and say whether every measure gets an interval.

    Returns:
        A row for each person and a column for each measure, followed by any interval as `_low` and `_high`. `note` says
        why a value is missing.
    """
    counts = with_levels(counts)
    two_choices = counts.shape[2] == 2
    reasons = basics["reason"].to_numpy(object)
    measurable = np.flatnonzero(reasons == "")
    batches = np.array_split(measurable, max(1, len(measurable) // _PEOPLE_AT_ONCE))
    parts = []
    for people in tqdm(batches, "Measures", **_PROGRESS):
        parts.append(pd.DataFrame(measures(counts[people], settings.sd_ratio), index=people))
    table = pd.concat(parts).reindex(basics.index)
    names = list(table.columns)

    notes = reasons.tolist()
    if two_choices:
        for withheld in [*_one_sided(counts), *_at_limits(table)]:
            table.loc[withheld.people, withheld.columns] = np.nan
            for person in np.intersect1d(np.flatnonzero(withheld.people), measurable):
                notes[person] = join_notes(notes[person], f"no {withheld.columns[0]}: {withheld.reason}")
    if settings.intervals:
        table = table.join(_interval_table(counts, table, measurable, settings))

    # These have their own cut-offs, so someone with no other measure may still have a d'.
    from_basics = ["d_prime", "criterion", *_INTERVAL_COLUMNS] if two_choices else ["d_prime"]
    table[from_basics] = basics[from_basics]
    order = [column for name in names for column in (name, f"{name}_low", f"{name}_high") if column in table]
    return table[order].assign(note=notes)


def _interval_table(counts: np.ndarray, table: pd.DataFrame, people: np.ndarray, settings: Settings) -> pd.DataFrame:
    """For these people, the ends of the interval of each measure that has a number in the table."""
    rows = {}
    for person in tqdm(people, "Intervals", unit=" people", **_PROGRESS):
        found = intervals(counts[person], settings.sd_ratio, seed=settings.seed)
        ends = {}
        for name in table.loc[person].dropna().index:
            low, high = found[name]
            ends[f"{name}_low"] = low
            ends[f"{name}_high"] = high
        rows[person] = ends
    return pd.DataFrame.from_dict(rows, "index")


class _Withheld(NamedTuple):
    """Measures that some people's data do not support, though they support the others."""

    columns: list[str]
    reason: str
    people: np.ndarray  # a mask


def _one_sided(counts: np.ndarray) -> list[_Withheld]:
    """The meta-d' of a response that was too rare, or too uniform."""
    pooled = counts.sum(axis=1)
    reason = f"that response needs {MIN_TRIALS // 2} trials, some right and some wrong, with two ratings"
    withheld = []
    for response in (1, 2):
        given = pooled[:, :, response - 1]  # [person, stimulus, rating]
        right_and_wrong = np.all(given.any(axis=2), axis=1)
        two_ratings = given.any(axis=1).sum(axis=1) > 1
        enough_trials = given.sum(axis=(1, 2)) >= MIN_TRIALS / 2
        supported = right_and_wrong & two_ratings & enough_trials
        withheld.append(_Withheld([f"meta_d_s{response}", f"m_ratio_s{response}"], reason, ~supported))
    return withheld


def _at_limits(table: pd.DataFrame) -> list[_Withheld]:
    """The fitted measures whose search ran into its bound."""
    # The search for meta_d_a is in S1's SDs, and its result is not.
    meta_d_a_ceiling = CEILINGS["meta_d"] * in_rms_units(table["sd_ratio"].to_numpy())
    ceilings = [
        (["meta_d_s1", "m_ratio_s1"], CEILINGS["meta_d"]),
        (["meta_d_s2", "m_ratio_s2"], CEILINGS["meta_d"]),
        (["meta_d_a", "m_ratio_a"], meta_d_a_ceiling),
        (["meta_noise"], CEILINGS["meta_noise"]),
        (["meta_uncertainty"], CEILINGS["meta_uncertainty"]),
    ]
    withheld = []
    for columns, ceiling in ceilings:
        size = table[columns[0]].abs().to_numpy()
        withheld.append(_Withheld(columns, _AT_LIMIT, size > _SHARE_OF_CEILING * ceiling))
    return withheld
