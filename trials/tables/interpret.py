"""From files to a table of trials, with an account of how they were read. This file gives the order of the steps."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd
from tqdm import tqdm

from ...core.labels import EMPTY, code, in_order, key, listed, numbers_in, relabel
from ..protocol import shows_mnist
from ..sections import N_DIGITS
from .cells import Account, Cells, find_column
from .choices import code_choices
from .columns import FLAGS
from .conditions import OTHER, conditions_of
from .judge.accuracy import refuse_wrong_codes
from .judge.difficulty import with_difficulty
from .judge.lost_errors import refuse_lost_errors, with_blanks_scored
from .judge.repeats import without_repeats
from .judge.scale import refuse_false_ratings
from .judge.timeouts import without_timeouts
from .loading import load, own_task, stack
from .mixtures import MixtureError
from .non_trials import unfinished_rows, unwanted_rows
from .people import with_clean_ids, with_people_by_folder
from .ratings import code_ratings, off_scale
from .reading import Reading, Scale
from .sheet import Sheet
from .signed import with_choices_from_scale, without_side
from .times import with_times

DIGITS = tuple(str(digit + 1) for digit in range(N_DIGITS))


@dataclass
class Table:
    """The trials of one or more files.

    Attributes:
        task: The name of one of howsure's tasks, or `OTHER`.
        trials: A column for each role.
        whole: The same rows, as the files have them.
        scales: Under "", or by level of `by` where the levels are coded apart.
        notes: How the files were read.
        dropped: The number of rows, by reason.
        extra_columns: The names, in `whole`, of the columns that went into none of `trials`.
    """

    task: str = OTHER
    trials: pd.DataFrame = field(default_factory=pd.DataFrame)
    whole: pd.DataFrame = field(default_factory=pd.DataFrame)
    scales: dict[str, Scale] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    dropped: dict[str, int] = field(default_factory=dict)
    extra_columns: list[str] = field(default_factory=list)


def read_tables(contents: Mapping[Path, bytes | Sheet], reading: Reading) -> Table:
    """Read files, given as their bytes. They are coded together, so that a rating means the same in each."""
    files = tqdm(contents.items(), "Reading", delay=2, leave=False, disable=None)
    cells = stack([load(path, content, reading) for path, content in files])
    cells = with_people_by_folder(cells, reading)
    n_rows = len(cells)
    account = Account(list(cells.notes))
    task = own_task(cells, reading)

    cells = account.drop(cells, unwanted_rows(cells, reading, task))
    cells = with_blanks_scored(cells, reading, account)
    refuse_lost_errors(cells, reading)
    ratings_of_misses = _ratings_of_misses(cells)
    cells = account.drop(cells, unfinished_rows(cells))
    if not len(cells):
        return Table(notes=[_summary(cells, n_rows, (), account)], dropped=account.dropped)

    cells = with_times(with_clean_ids(cells), reading.rt_unit)
    task = task or ("digits" if _shows_digits(cells, reading) else OTHER)
    cells, scales = _code_levels(cells, task, reading, account, ratings_of_misses)
    n_options = max(scale.n_choices or scale.alternatives or N_DIGITS for scale in scales.values())
    cells = with_difficulty(cells, n_options, reading, account)
    trials = _answers(cells).assign(**conditions_of(cells, task, reading, account))
    _note_people_in_several_files(cells, account)
    summary = _summary(cells, n_rows, trials.columns, account)
    used = {name for role, name in cells.names.items() if role in trials}
    extra_columns = [str(name) for name in cells.whole if name not in used]
    return Table(task, trials, cells.whole, scales, [summary], account.dropped, extra_columns)


def _ratings_of_misses(cells: Cells) -> list[float]:
    """The number that stands as the rating wherever there is no response, if there is one."""
    if "response" not in cells.text:
        return []
    ratings = numbers_in(cells.text["confidence"][cells.text["response"].isna()]).dropna()
    return [ratings.iloc[0]] if len(ratings) >= 3 and ratings.nunique() == 1 else []


def _shows_digits(cells: Cells, reading: Reading) -> bool:
    if not {"image", "stimulus", "response"} <= set(cells.text) or reading.choices:
        return False
    if key(cells.names["image"]) == "mnistindex":
        return True
    stimuli = cells.codes("stimulus")
    numbered = cells.text["image"].str.fullmatch(r"[\d.,]+").mean() > 0.9
    return bool(numbered and stimuli.isin(DIGITS).mean() > 0.95 and stimuli.isin(DIGITS[-2:]).any())


def _code_levels(
    cells: Cells, task: str, reading: Reading, account: Account, ratings_of_misses: Collection[float]
) -> tuple[Cells, dict[str, Scale]]:
    """Code all trials together. If they turn out to be of several tasks, code each level of `by` apart."""
    together = Account(list(account.notes), dict(account.dropped))
    try:
        coded, scale = _code(cells, task, reading, together, ratings_of_misses)
    except MixtureError:
        if not reading.by:
            raise
    else:
        account.notes = together.notes
        account.dropped = together.dropped
        return coded, {"": scale}

    columns = [relabel(find_column(name, cells.whole, cells.text).fillna(""), code) for name in reading.by]
    columns = [column.replace("", EMPTY) for column in columns]
    levels = columns[0].str.cat(columns[1:], sep=", ") if len(columns) > 1 else columns[0]
    parts = []
    scales = {}
    for level in in_order(levels.unique()):
        own = Account(dropped=account.dropped)
        part, scales[level] = _code(cells.keep(levels == level), task, reading, own, ratings_of_misses)
        account.notes += [f"{', '.join(reading.by)}={level}: {note}" for note in own.notes]
        parts.append(part.coded)
    answers = pd.concat(parts).sort_index()
    return replace(cells.keep(cells.text.index.isin(answers.index)), coded=answers), scales


def _code(
    cells: Cells, task: str, reading: Reading, account: Account, ratings_of_misses: Collection[float]
) -> tuple[Cells, Scale]:
    """Code and judge the answers of one task. The cells that return have the ratings in `coded` too."""
    if shows_mnist(task):
        cause = f"That is off the scale: correct it to a whole number from 1 to {N_DIGITS}."
        for role in cells.text.columns.intersection(["stimulus", "response"]):
            cells.refuse(role, ~cells.codes(role).isin(DIGITS), cause)
    cells = with_choices_from_scale(cells, reading, account)
    cells, choices = code_choices(cells, DIGITS if shows_mnist(task) else reading.choices, reading, account)

    cells = without_repeats(cells, reading, account)
    cells = without_timeouts(cells, reading, account)
    refuse_wrong_codes(cells, choices.labels, choices.alternatives, reading)
    if len(choices.labels) == 2:
        cells = without_side(cells, reading, account)
    cells = account.drop(cells, [("whose rating is off the scale", off_scale(cells, reading.ratings))])
    refuse_false_ratings(cells, reading, ratings_of_misses)

    ratings = code_ratings(cells, reading, task != OTHER)
    account.notes.append(ratings.note)
    given = ratings.confidence if ratings.given is None else ratings.given
    cells = replace(cells, coded=cells.coded.assign(confidence=ratings.confidence, given_confidence=given))
    responses_known = bool(cells.coded["response"].all())
    return cells, Scale(choices.labels, ratings.n_ratings, responses_known, ratings.binned, choices.alternatives)


def _answers(cells: Cells) -> pd.DataFrame:
    """The participant and the coded answers, without the columns that say nothing."""
    coded = cells.coded
    trials = cells.text[["participant"]]
    if coded["stimulus"].any():
        for role in ("stimulus", "response"):
            trials = trials.assign(**{role: coded[role] if coded[role].all() else coded[role].replace(0, np.nan)})
    trials = trials.assign(correct=coded["correct"], confidence=coded["confidence"])
    if coded["given_confidence"].dtype.kind == "f":  # whole numbers here are only the coded ratings again
        trials = trials.assign(given_confidence=coded["given_confidence"])
    return trials


def _note_people_in_several_files(cells: Cells, account: Account) -> None:
    if len(cells.paths) > 1:
        n_files = cells.places["file"].groupby(cells.text["participant"]).nunique()
        repeated = n_files.index[n_files > 1].tolist()
        if repeated:
            account.notes.append(f"in several files: participant {listed(repeated)}")


def _summary(cells: Cells, n_rows: int, roles: Collection[str], account: Account) -> str:
    """The account as the lines that `fit` prints."""
    used = [f"{role}={name}" for role, name in cells.names.items() if role in roles and role not in FLAGS]
    lines = [f"columns {', '.join(used)}", *account.notes]
    crossed = cells.names.get("difficulty", "").split(" / ")
    unused = [name for name in cells.unused if ".this" not in name and name not in crossed]
    if unused:
        lines.append(f"not used: {listed(unused)}")
    lines += [f"dropped {count:,} rows {reason}" for reason, count in account.dropped.items()]
    return "\n  ".join([f"{cells.source}: {len(cells):,} trials in {n_rows:,} rows", *lines])
