"""Trials from a delimited text file, as people and spreadsheets save them."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import charset_normalizer
import numpy as np
import pandas as pd

from .errors import InputError
from .protocol import TASKS
from .records import N_IMAGES
from .sections import DIFFICULTIES, INSTRUCTIONS, MAX_RATINGS

USUAL_RATINGS = 4

# Each role's usual column names. The role's own name wins where a file has several.
ROLES = {
    "participant": ("participant", "subject", "subj_idx", "participant_id", "subject_id"),
    "stimulus": ("stimulus", "stim"),
    "response": ("response", "choice"),
    "correct": ("correct",),
    "confidence": ("confidence", "rating"),
    "rt": ("rt", "resp_rt", "response_time"),
    "difficulty": ("difficulty", "noise"),
    "instruction": ("instruction", "sat"),
    "image": ("image", "mnist_index"),
}
_FLAGS = {"phase": ("phase",), "simulated": ("simulated",), "task": ("task",), "n_ratings": ("n_ratings",)}
_REQUIRED = ("participant", "stimulus", "response", "confidence")
_BLANKS = ("", "na", "n/a", "#n/a", "nan", "none", "null", "-")
_TRUTH = {"1": 1, "1.0": 1, "1,0": 1, "true": 1, "yes": 1, "0": 0, "0.0": 0, "0,0": 0, "false": 0, "no": 0}
_SYNONYMS = {"hard": "difficult", "speed focus": "speed", "accuracy focus": "accuracy"}
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # what spreadsheets write; a wider guess garbles short labels
_MAX_TITLE_LINES = 50
_STRAY_SHARE = 0.02


def _key(name: str) -> str:
    return re.sub(r"[\W_]+", "_", name.casefold()).strip("_")


def _level(label: str) -> str:
    label = " ".join(unicodedata.normalize("NFKC", label).casefold().replace("_", " ").rstrip(".").split())
    return _SYNONYMS.get(label, label)


@dataclass
class _Cells:
    """A file's cells as text, indexed by line number, with a column for each role found."""

    path: Path
    text: pd.DataFrame
    names: dict[str, str]

    def refuse(self, role: str, bad: pd.Series, remedy: str) -> None:
        if bad.any():
            line, value = next(iter(self.text[role][bad].items()))
            others = f" (and {bad.sum() - 1:,} more lines)" if bad.sum() > 1 else ""
            shown = "empty" if pd.isna(value) else repr(value[:40])
            raise InputError(f"{self.path}, line {line}{others}: {self.names[role]} is {shown}. {remedy}")

    def numbers(self, role: str) -> pd.Series:
        values = pd.to_numeric(self.text[role].str.replace(",", "."), errors="coerce").astype(float)
        self.refuse(role, self.text[role].notna() & ~np.isfinite(values), "Give a number.")
        return values

    def labels(self, role: str, clean: Callable[[str], str]) -> pd.Series:
        return self.text[role].map({label: clean(label) for label in self.text[role].unique()})

    def truth(self, role: str) -> pd.Series:
        values = self.text[role].str.lower().map(_TRUTH)
        self.refuse(role, self.text[role].notna() & values.isna(), "Give 1 or 0.")
        return values


def read_delimited(
    path: Path, content: bytes, columns: Mapping[str, str], task: str | None
) -> tuple[pd.DataFrame, list[str], str, int]:
    """The trials with columns named by role, notes on how the file was read, its task and its number of ratings."""
    cells = _split(path, content, columns)
    notes = ["columns " + ", ".join(f"{role}={name}" for role, name in cells.names.items())]
    if absent := [role for role in ("difficulty", "instruction") if role not in cells.names]:
        notes.append(f"no column for {' or '.join(absent)}, so all trials count as one level")
    text = cells.text
    phase, named = (text.get(name, pd.Series("", text.index)).str.lower() for name in ("phase", "task"))
    if len(ours := set(named) & set(TASKS)) > 1 and not task:
        raise InputError(f"{path} holds both tasks. Choose one with --task digits or --task faces.")
    task = task or next(iter(ours), "digits")
    drops = {
        "that repeat the header": text.stimulus == cells.names["stimulus"],
        "that are not trials": text[["stimulus", "response", "confidence"]].isna().all(axis=1),
        "of practice": phase == "practice",
        "of thresholding": phase == "thresholding",
        "of the other task": named.isin(set(TASKS) - {task}),
        "with no response or rating": text.response.isna() | text.confidence.isna(),
    }
    keep = pd.Series(True, text.index)
    for reason, dropped in drops.items():
        if count := (keep & dropped).sum():
            notes.append(f"dropped {count:,} rows {reason}")
        keep &= ~dropped
    cells.text = text[keep]
    n_ratings = _rating_scale(cells)
    return _interpret(cells, TASKS[task].n_choices, n_ratings), notes, task, n_ratings


def _rating_scale(cells: _Cells) -> int:
    if "n_ratings" not in cells.text or cells.text.empty:
        return USUAL_RATINGS
    stated = cells.numbers("n_ratings")
    cells.refuse("n_ratings", ~stated.isin(range(2, MAX_RATINGS + 1)), f"Give a whole number from 2 to {MAX_RATINGS}.")
    cells.refuse("n_ratings", stated != stated.iloc[0], "Earlier lines have another scale. Fit them apart.")
    return int(stated.iloc[0])


def _split(path: Path, content: bytes, columns: Mapping[str, str]) -> _Cells:
    decoded = charset_normalizer.from_bytes(content, cp_isolation=_ENCODINGS, threshold=1).best()
    if decoded is None or not (text := str(decoded)).strip():
        raise InputError(f"{path} is empty or is not text. Give a CSV file or a session's journal.")
    wanted = {role: tuple(map(_key, [columns[role]] if role in columns else usual)) for role, usual in ROLES.items()}
    known = {name for names in wanted.values() for name in names}
    lines = re.split(r"\r\n?|\n", text, maxsplit=_MAX_TITLE_LINES)
    # The header is the first line that names the most roles, under any separator.
    candidates = [
        (top, separator, [name.strip() for name in next(csv.reader([line[:100_000]], delimiter=separator))])
        for top, line in enumerate(lines[:_MAX_TITLE_LINES])
        for separator in ",;\t|"
    ]
    top, separator, header = max(candidates, key=lambda c: len(known.intersection(map(_key, c[2]))))
    positions = _find_columns(path, header, wanted | _FLAGS, columns)
    body = io.StringIO("\n" * top + "\n".join(lines[top:]), newline=None)
    try:
        table = pd.read_csv(
            body,
            sep=separator,
            header=None,
            names=range(len(header) + 1),
            index_col=False,
            dtype=str,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except pd.errors.ParserError as error:
        cause = str(error).split("error: ")[-1].strip()
        raise InputError(f"{path} has a row that does not fit its header ({cause}). Check its quotes.") from None
    table = table.set_axis(table.index + 1).iloc[top + 1 :]
    if (overflow := table[len(header)].str.strip() != "").any():
        raise InputError(
            f"{path}, line {overflow.idxmax()}: there are more cells than column names. "
            f"Put quotes around values that hold a {separator!r}."
        )
    stripped = pd.DataFrame({role: table[position].str.strip() for role, position in positions.items()})
    blank = stripped.apply(lambda column: column.str.lower().isin(_BLANKS))
    blank["participant"] = stripped.participant == ""  # NA may be somebody's initials
    names = {role: header[position] for role, position in positions.items()}
    return _Cells(path, stripped.mask(blank)[~blank.all(axis=1)], names)


def _find_columns(
    path: Path, header: list[str], wanted: Mapping[str, tuple[str, ...]], chosen: Mapping[str, str]
) -> dict[str, int]:
    positions = {}
    for role, names in wanted.items():
        matches = [position for position, name in enumerate(header) if _key(name) in names]
        matches = [position for position in matches if _key(header[position]) == role] or matches
        if len(matches) > 1:
            rivals = " and ".join(header[position] for position in matches)
            raise InputError(f"{path}: {rivals} could each be the {role}. Choose with --column {role}=NAME.")
        if matches:
            positions[role] = matches[0]
        elif role in _REQUIRED or role in chosen:
            raise InputError(
                f"{path} has no column {chosen.get(role, role)!r}. Its columns are: {', '.join(header)[:400]}. "
                f"Name the right one with --column {role}=NAME."
            )
    return positions


def _interpret(cells: _Cells, n_choices: int, n_ratings: int) -> pd.DataFrame:
    trials = cells.text.drop(columns=["phase", "task", "n_ratings"], errors="ignore")
    for role in ("participant", "stimulus", "image", "difficulty", "instruction", "simulated"):
        if role in trials:
            cells.refuse(role, trials[role].isna(), "Fill it in, or delete the row.")
    scales = {"stimulus": n_choices, "response": n_choices, "confidence": n_ratings, "image": N_IMAGES}
    for role, highest in scales.items():
        if role in trials:
            values = cells.numbers(role)
            remedy = f"That is off the scale: correct it to a whole number from 1 to {highest}."
            cells.refuse(role, ~values.between(1, highest) | (values % 1 != 0), remedy)
            trials[role] = values.astype(np.int64)
    trials["participant"] = cells.labels("participant", partial(unicodedata.normalize, "NFC"))
    if "difficulty" in trials:
        trials["difficulty"] = levels = cells.labels("difficulty", _level)
        if (usual := levels.isin(DIFFICULTIES)).any():
            stray = ~usual & (levels.map(levels.value_counts(normalize=True)) < _STRAY_SHARE)
            cells.refuse("difficulty", stray, "So rare a level looks like a slip. Correct it, or delete the row.")
    if "instruction" in trials:
        trials["instruction"] = cells.labels("instruction", _level)
        remedy = "Label each trial speed or accuracy, or rename the column if it means something else."
        cells.refuse("instruction", ~trials["instruction"].isin(INSTRUCTIONS), remedy)
    if "rt" in trials:
        trials["rt"] = rt = cells.numbers("rt")
        if (rt % 1 == 0).any() and rt[rt % 1 == 0].median() > 100:  # milliseconds
            grouped = cells.text["rt"].str.fullmatch(r"\d\d?[.,]\d{3}")
            cells.refuse("rt", grouped, "Among milliseconds, that may mean thousands. Save without digit grouping.")
    correct = trials.stimulus == trials.response
    if "correct" in trials:
        stated = cells.truth("correct")
        remedy = "Its stimulus and response say otherwise. Check that both use the same codes."
        cells.refuse("correct", stated.notna() & (stated != correct), remedy)
    return trials.assign(correct=correct, simulated=cells.truth("simulated") == 1 if "simulated" in trials else False)
