"""What to tell the user when a file lacks a needed role: which of its columns seem to play it, or that none can."""

import re
from collections.abc import Mapping
from itertools import permutations
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...core.advice import Doubt, Remedy, option
from ...core.errors import InputError
from ...core.labels import code, key, numbers_in, relabel, truth, words_of
from ...core.limits import MAX_CHOICES
from .cells import BLANKS, DASHES, Cells
from .columns import NONE, known_names, shown_names
from .reading import Reading
from .signed import may_give_choice_and_rating
from .statistics import CLEAR_Z, best_pairing, cross_table, z_above

_ROWS_LOOKED_AT = 3000
_MAX_CANDIDATES = 40  # columns, of which every pair is tried
_RARE = 0.02  # a label with a smaller share is taken for a stray key

# Parts of a column's key that hint at its role.
_HINTS = {
    "stimulus": r"^corr|target|stim|tru(e|th)|expected|solution|dir|categ|signal|side|^answer$",
    "response": r"resp|cho(ice|se)|key|deci|button|report|ans",
    "correct": r"corr|acc|hit$|right$",
    "confidence": r"conf|rating|slider|sure|certain|wager|likert",
}
_TIME_WORDS = {"rt", "time", "latency", "started", "stopped", "onset", "duration"}
_COUNT_NAMES = ("n", "count", "counts", "freq", "frequency")


def refuse_counts(cells: Cells, first_column: pd.Series | None) -> None:
    """Refuse a table whose rows are counts of trials, as they would be read as one trial each."""
    labels = [*cells.whole, *(() if first_column is None else first_column.head(10))]
    if {"nrs1", "nrs2"} <= {key(str(label)) for label in labels} or _has_column_of_counts(cells):
        raise InputError(
            f"{cells.paths[0]} holds counts of trials, and this needs a row for each trial, so no option can read "
            "it. In Python, howsure.analysis.meta_d(nR_S1, nR_S2) fits counts."
        )


def _has_column_of_counts(cells: Cells) -> bool:
    """Counts have a row for each combination of answers, and so no two rows that are otherwise alike."""
    names = [name for name in cells.unused if key(name) in _COUNT_NAMES]
    if not names or "rt" in cells.text or len(cells) < 8:
        return False
    counts = numbers_in(cells.whole[names[0]])
    is_counter = (counts.diff() == 1).mean() > 0.5
    others = cells.whole.drop(columns=names[0])
    only_labels = bool((others.nunique() <= len(cells) / 2).all())
    return bool((counts % 1 == 0).all()) and not is_counter and only_labels and not others.duplicated().any()


def require_roles(cells: Cells, reading: Reading, rated: bool) -> None:
    """Refuse a file that lacks the roles of a fit, and suggest columns for them.

    A fit needs the confidence, and either `correct` or both the stimulus and the response.
    """
    missing = _missing(set(cells.names), reading, rated)
    only_correctness = rated and not {"stimulus", "response"} & {*cells.text, *reading.columns}
    if not missing and not only_correctness:
        return
    guesses = _guess_columns(cells, reading)
    if not missing:
        _offer_options(cells, guesses)
        return
    cause = (
        f"{cells.paths[0]} has no column {' or '.join(map(repr, missing))}. "
        f"Its columns are: {shown_names(list(map(str, cells.whole)))}."
    )
    empty = [name for name in cells.unused if key(name) in known_names({}) and (cells.whole[name] == "").all()]
    if empty and len(cells):
        cause += f" There is nothing in {' or '.join(empty)}."
    if not _missing({*cells.names, *guesses}, reading, rated):
        raise Doubt(cause, Remedy(_in_words(guesses), columns=guesses))
    if rated and may_give_choice_and_rating(cells):
        return
    form = option("columns", dict.fromkeys(missing, "NAME"))
    raise InputError(f"{cause} None looks like it. If one is, put its name for NAME in {form}, or else add the column.")


def _missing(roles: set[str], reading: Reading, rated: bool) -> list[str]:
    if not rated:
        return [] if "stimulus" in roles or {"response", "correct"} <= roles else ["stimulus"]
    if reading.midpoint is not None and roles & {"confidence", "response"}:  # either may hold the one scale
        roles = roles | {"confidence", "response"}
    needed = ["confidence"] if "correct" in roles else ["stimulus", "response", "confidence"]
    return [role for role in needed if role not in roles]


def _offer_options(cells: Cells, guesses: Mapping[str, str]) -> None:
    """Correctness alone gives no meta-d', so ask before doing without columns that seem to say more."""
    pair = {role: guesses[role] for role in ("stimulus", "response") if role in guesses}
    if len(pair) == 2:
        raise Doubt(
            f"{cells.paths[0]} has no column 'stimulus' or 'response', which d' and meta-d' need.",
            Remedy(_in_words(pair), columns=pair),
            Remedy("To use only whether each answer was correct", columns={"stimulus": NONE}),
        )


def _in_words(guesses: Mapping[str, str]) -> str:
    meanings = {"correct": "says whether the answer was correct", "rt": "is the RT"}
    parts = [f"{name} {meanings.get(role, f'is the {role}')}" for role, name in guesses.items()]
    return "If " + " and ".join([", ".join(parts[:-1]), parts[-1]] if len(parts) > 1 else parts)


def _guess_columns(cells: Cells, reading: Reading) -> dict[str, str]:
    """Names for the roles that have none, from hints in the names and from how the columns go together."""
    rows = cells.whole.head(_ROWS_LOOKED_AT)
    columns = {str(name): relabel(column, code).replace([*BLANKS, *DASHES], np.nan) for name, column in rows.items()}
    free = [name for name in cells.unused if columns[name].nunique() > 1 and ".this" not in name]
    times = [name for name in free if _TIME_WORDS.intersection(words_of(name))]
    free = [name for name in free if name not in times]
    wanted = {role for role in (*_HINTS, "rt") if role not in cells.text and not reading.does_without(role)}

    guesses = {}
    if "confidence" in wanted:
        guesses["confidence"] = _likeliest_rating({name: columns[name] for name in free})
    flags = [name for name in free if _hints(name, "correct") and truth(columns[name].dropna()).notna().all()]
    labels = [name for name in free if name not in flags and name != guesses.get("confidence")]
    labels = [name for name in labels if columns[name].nunique() <= MAX_CHOICES and not _hints(name, "confidence")]
    if wanted & {"stimulus", "response"}:
        candidates = {
            role: labels[:_MAX_CANDIDATES] if role in wanted else [cells.names[role]] if role in cells.names else []
            for role in ("stimulus", "response")
        }
        guesses |= _likeliest_pair(candidates["stimulus"], candidates["response"], columns)
    if "correct" in wanted and flags and "response" not in guesses:
        guesses["correct"] = flags[0]
    if "rt" in wanted:
        guesses["rt"] = _likeliest_rt(times, guesses.get("response") or "")
    return {role: guesses[role] for role in (*_HINTS, "rt") if role in wanted and guesses.get(role)}


def _hints(name: str, role: str) -> bool:
    return bool(re.search(_HINTS[role], key(name)))


def _likeliest_rating(columns: Mapping[str, pd.Series]) -> str:
    """The first column that is named like a rating, with numbers before keys or words."""
    named = [name for name in columns if _hints(name, "confidence")]
    named.sort(key=lambda name: bool(numbers_in(columns[name].dropna()).isna().mean() > 0.5))
    return named[0] if named else ""


def _likeliest_rt(times: list[str], response: str) -> str:
    """Builder names a response `key_resp.keys` and its time `key_resp.rt`."""
    named = [name for name in times if "rt" in words_of(name) and not _hints(name, "confidence")]
    named.sort(key=lambda name: name.partition(".")[0] != response.partition(".")[0])
    return named[0] if named else ""


class _Pair(NamedTuple):
    """A stimulus and a response that go together. The greatest is the likeliest."""

    n_hints: int
    same_codes: bool
    balance: float  # the share of the rarest stimulus. A design balances the stimuli, and people have a bias


def _likeliest_pair(stimuli: list[str], responses: list[str], columns: Mapping[str, pd.Series]) -> dict[str, str]:
    """Two columns with as many labels as each other, which agree more often than by chance, and not always."""
    numbered = {name: _common_labels(columns[name]) for name in (*stimuli, *responses)}
    pairs = {}
    for stimulus, response in permutations(numbered, 2):
        shown, stimulus_labels = numbered[stimulus]
        given, response_labels = numbered[response]
        n_labels = len(stimulus_labels)
        if stimulus not in stimuli or response not in responses or not 1 < n_labels == len(response_labels):
            continue
        both = (shown >= 0) & (given >= 0)
        table = cross_table(shown[both], given[both], n_labels, n_labels)
        same_codes = stimulus_labels == response_labels
        n_hints = _hints(stimulus, "stimulus") + (_hints(response, "response") and not _hints(response, "stimulus"))
        if (same_codes or n_hints) and _looks_like_answers(table):
            pairs[stimulus, response] = _Pair(n_hints, same_codes, table.sum(axis=1).min() / table.sum())
    if not pairs:
        return {}
    stimulus, response = max(pairs, key=lambda names: pairs[names])
    return {"stimulus": stimulus, "response": response}


def _common_labels(column: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Each cell's place among the labels that are not rare, or -1, and those labels."""
    shares = column.value_counts(normalize=True)
    labels = sorted(shares.index[shares >= _RARE])
    return pd.Index(labels).get_indexer(pd.Index(column)), labels


def _looks_like_answers(table: np.ndarray) -> bool:
    n_trials = table.sum()
    if n_trials == 0:
        return False
    rows, columns = best_pairing(table)
    n_agreeing = table[rows, columns].sum()
    chance = table.sum(axis=1)[rows] @ table.sum(axis=0)[columns] / n_trials**2
    return n_agreeing < n_trials and 0 < chance < 1 and z_above(n_agreeing, n_trials, chance) > CLEAR_Z
