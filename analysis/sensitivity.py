"""The measures as they are reported: a number where the data support one, and otherwise a reason."""

import numpy as np
import pandas as pd
from tqdm import tqdm

from .counts import MIN_TRIALS, obstacle
from .sdt import intervals, measures, meta_d, rating_counts
from .sdt.measures import CEILINGS
from .sdt.n_choice import d_prime
from .settings import Settings

MIN_D_PRIME = 0.2  # below this, a ratio with d' means little
_LIMITS = ("meta_d_low", "meta_d_high", "m_ratio_low", "m_ratio_high")
_PEOPLE_AT_ONCE = 1000


def sensitivity(counts: np.ndarray) -> pd.DataFrame:
    """d', and meta-d' with its interval, for counts[person, stimulus, response, rating].

    `reason` says why a person gets no other measure either.
    """
    shown = counts.sum(axis=(2, 3))
    n, n_correct = shown.sum(axis=1), counts.trace(axis1=1, axis2=2).sum(axis=1)
    known = (n >= MIN_TRIALS) & (n_correct > 0) & (n_correct < n)
    needs = f"d' needs {MIN_TRIALS} trials, some right and some wrong"
    table = pd.DataFrame(np.nan, range(len(n)), ["d_prime", "criterion", "meta_d", "m_ratio", *_LIMITS])
    if (n_choices := counts.shape[1]) > 2:
        if not shown.any(axis=0).all():  # perhaps a task with fewer choices
            known, needs = np.zeros_like(known), f"d' needs trials of all {n_choices} stimuli"
        notes = [f"{needs}; " * (not ok) + f"meta-d' is not fitted to {n_choices} choices" for ok in known]
        return table.assign(
            d_prime=np.where(known, d_prime(n_correct / n.clip(1), n_choices), np.nan),
            note=notes,
            reason=[*map(obstacle, counts)],
        )
    fit = meta_d(*rating_counts(counts))
    known &= shown.all(axis=1)
    reasons = [obstacle(each) or _doubt(*values) for each, *values in zip(counts, fit.d_prime, fit.meta_d, strict=True)]
    supported = np.array([not reason for reason in reasons], bool)
    table.loc[known, ["d_prime", "criterion"]] = np.column_stack([fit.d_prime, fit.criterion])[known]
    numbers = np.column_stack([fit.meta_d, fit.m_ratio, fit.meta_d_interval, fit.m_ratio_interval])
    table.loc[supported, ["meta_d", "m_ratio", *_LIMITS]] = numbers[supported]
    notes = [f"{needs}; " * (not ok) + f"no meta-d': {why}" * bool(why) for ok, why in zip(known, reasons, strict=True)]
    return table.assign(note=notes, reason=reasons)


def _doubt(d: float, meta: float) -> str:
    if d < MIN_D_PRIME:
        return f"d' is below {MIN_D_PRIME}"
    return "its estimate is at the limit of the search" if abs(meta) > 0.999 * CEILINGS["meta_d"] else ""


def measure_table(counts: np.ndarray, basics: pd.DataFrame, settings: Settings) -> pd.DataFrame:
    """Every measure, for the people of `sensitivity`'s table. An interval follows its measure as _low and _high."""
    two_choice, reasons = counts.shape[1] == 2, basics["reason"].to_numpy(object)
    able = np.flatnonzero(reasons == "")
    parts = np.array_split(able, max(1, len(able) // _PEOPLE_AT_ONCE))
    progress = {"delay": 2, "leave": False, "disable": None}
    found = [pd.DataFrame(measures(counts[at], settings.sd_ratio), at) for at in tqdm(parts, "Measures", **progress)]
    table = pd.concat(found).reindex(basics.index)
    notes = [[reason] if reason else [] for reason in reasons]
    for names, reason, rows in _unsupported(counts, table) if two_choice else ():
        table.loc[rows, names] = np.nan
        for row in np.intersect1d(np.flatnonzero(rows), able):
            notes[row].append(f"no {names[0]}: {reason}")
    names, ends = list(table.columns), {}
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
