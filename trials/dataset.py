"""One table of trials from sessions, other people's files or a DataFrame."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..core.advice import Doubt, Remedy, option
from ..core.errors import InputError
from ..core.labels import code, key, relabel
from .extra_columns import with_extra_columns
from .facts import TaskFacts
from .protocol import built_in_facts, protocol_labels, shows_mnist
from .records import Trial
from .session_files import SessionFiles, read_sessions
from .sources import describe_file, find_files, holds_sessions
from .tables import OTHER, ROLES, Reading, Scale, Table, find_column, read_tables
from .tables.format_frame import FRAME, describe_frame, read_frame
from .tables.interpret import DIGITS
from .tables.judge.repeats import repeated_stretches
from .tables.loading import of_one_task
from .tables.non_trials import left_out
from .tables.saved_reading import reading_of

TRIAL_COLUMNS = (
    *(name for name in Trial.model_fields if name not in ("kind", "record", "estimate", "own_level")),
    *("level", "duration", "correct"),
)
READING_OPTIONS = (*Reading.model_fields, "reading")  # the keywords of `read_dataset`

Data = pd.DataFrame | Path | str | Iterable[Path | str]


@dataclass(frozen=True)
class Dataset:
    """Trials of the main phase, with what is known about where they came from.

    Attributes:
        trials: A row for each trial and a column for each role. Stimuli, responses and ratings count from 1, and RTs
            are in seconds.
        inputs: A description of each file or DataFrame, with its hash.
        notes: How they were read, for the user.
        images: The pictures of the whole design, whether they have been shown yet or not.
        practice_images: The pictures of the practice trials.
        task: The name of one of howsure's tasks, or `OTHER`.
        scales: The choices and ratings, under "". Where the levels of `by` are coded apart, they are by level.
        whole: The same rows as `trials`, as text, with every column that their table has. It is empty for sessions.
        reading: The reading options, and under "dropped" the number of rows that were dropped for each reason.
        extra: The same rows, as text, of the tables' columns that have no role.
        session_facts: What the sessions' journals say of their task. Ask `facts`, which covers tables too.
    """

    trials: pd.DataFrame
    inputs: list[dict[str, Any]]
    notes: list[str]
    images: set[int] = field(default_factory=set)
    practice_images: set[int] = field(default_factory=set)
    task: str = "digits"
    scales: Mapping[str, Scale] = field(default_factory=lambda: {"": Scale(DIGITS, 4)})
    whole: pd.DataFrame = field(default_factory=pd.DataFrame)
    reading: dict[str, Any] = field(default_factory=dict)
    extra: pd.DataFrame = field(default_factory=pd.DataFrame)
    session_facts: TaskFacts | None = None

    @property
    def facts(self) -> TaskFacts | None:
        """What is known of the task, or None for a table that is of none of howsure's own."""
        return self.session_facts or built_in_facts(self.task)

    def scale(self, labels: Mapping[str, str] | None = None) -> Scale:
        """The choices and ratings at the level with these labels, by column. Most datasets have one scale for all."""
        if "" in self.scales:
            return self.scales[""]
        codes = {key(name): code(label) for name, label in (labels or {}).items()}
        by = self.reading["by"]
        level = ", ".join(codes.get(key(name), "") for name in by)
        if level not in self.scales:
            raise InputError(
                f"These trials are coded apart for each {' and '.join(by)}. Give the fit {option('by', list(by))} too."
            )
        return self.scales[level]

    @property
    def n_choices(self) -> int:
        """The number of options on a trial, or 0 if the trials say only whether each answer was correct."""
        return self.scale().n_choices

    @property
    def n_ratings(self) -> int:
        """The number of points on the rating scale, or of its bins."""
        return self.scale().n_ratings

    @property
    def simulated(self) -> bool:
        """Whether the trials come from simulated observers, and not from people."""
        return bool(self.trials["simulated"].any())

    def column(self, name: str) -> pd.Series:
        """A column as text, by its file's name or its role. Labels that mean the same get the first one's spelling."""
        column = find_column(name, self.whole, self.trials, self.extra)
        text = column.reindex(self.trials.index).astype(str).fillna("")
        spellings: dict[str, str] = {}
        return relabel(text, lambda cell: spellings.setdefault(code(cell), cell))


def trial_table(trials: Sequence[Trial], columns: Iterable[str] = TRIAL_COLUMNS) -> pd.DataFrame:
    """A row for each trial. One in which the window lost the focus keeps its answers, and has no RTs."""
    table = pd.DataFrame({name: [getattr(trial, name) for trial in trials] for name in columns})
    # Without the focus a first press is discarded, so the time of the next one is not the person's RT.
    untimed = np.array([trial.lost_focus for trial in trials], bool)
    for name in ("rt", "confidence_rt"):
        if name in table:
            table[name] = table[name].astype(float).mask(untimed)
    optional = {"contrast": float, "confidence_rt": float, "dropped_frames": "Int64", "recorded": "boolean"}
    return table.astype({name: kind for name, kind in optional.items() if name in table})


def session_dataset(source: SessionFiles) -> Dataset:
    """The main trials of one session, with its protocol and its files as the inputs."""
    session = source.session
    header = session.header
    trials = trial_table([trial for trial in session.trials if trial.phase == "main"])
    trials.insert(0, "participant", header.participant)
    trials = trials.assign(visit=header.visit, simulated=header.observer is not None)
    about = {
        "session": header.session,
        "seed": header.seed,
        "observer": header.observer,
        "shown": header.settings.facts.shown,
        "image_set": header.image_set,
        "levels": session.levels,
        "protocol": header.settings.model_dump(exclude={"text"}),
    }
    notes = [source.summary, *source.notes]
    n_untimed = int(trials["lost_focus"].sum())
    if n_untimed:
        notes.append(f"{header.participant}: no RT for {n_untimed:,} of the trials, in which the window lost the focus")
    return Dataset(
        trials=trials,
        inputs=[file | about for file in source.files],
        notes=notes,
        images=set(header.images),
        practice_images=set(header.practice_images),
        task=header.settings.task,
        scales={"": Scale(header.settings.facts.choices, header.settings.n_ratings)},
        session_facts=header.settings.facts,
    )


def read_dataset(
    paths: Data,
    columns: Mapping[str, str] | None = None,
    task: str | None = None,
    reading: Reading | Path | str | None = None,
    **options: Any,
) -> Dataset:
    """Read a DataFrame, or journals, XDF recordings, tables, and folders of any of them.

    Args:
        paths: One path or several, or a DataFrame with a row for each trial. A DataFrame is read just as a file is,
            and is not changed. The named levels of its index count as columns.
        columns: A table's name for each role that it does not name in a usual way, as in {"confidence": "Conf"}.
        task: The name of a task, such as "faces", to read only its sessions.
        reading: A file of saved reading options. The other arguments are added to those.
        options: Any other fields of `Reading`, such as `ratings=["low", "high"]`.

    Returns:
        The trials of the main phase, with where they came from and how they were read.

    Raises:
        InputError: If the data cannot be read, or may be read in more than one way. The message has the remedy.
    """
    reading = reading_of(reading, columns=columns, task=task, **options)
    if isinstance(paths, pd.DataFrame):
        where = f"the {FRAME}"
        parts = [_frame_dataset(paths, reading)]
        notes = parts[0].notes
    else:
        files = find_files(_as_paths(paths))
        where = ", ".join(map(str, files[:5]))
        parts, notes = _read_files(files, reading)

    filled = [part for part in parts if len(part.trials)]
    if not filled:
        raise _no_trials(where, parts, reading)
    appearances = Counter(name for part in filled for name in part.trials["participant"].unique())
    repeated = [name for name, n_parts in appearances.items() if n_parts > 1]
    if repeated:
        notes = [*notes, f"in several files: participant {', '.join(repeated)}"]
    _refuse_differences(filled)
    trials = pd.concat([part.trials for part in filled], ignore_index=True)
    refuse_mixtures(trials)
    return Dataset(
        trials=trials,
        inputs=[source for part in parts for source in part.inputs],
        notes=notes,
        images=set[int]().union(*(part.images for part in filled)),
        practice_images=set[int]().union(*(part.practice_images for part in filled)),
        task=filled[0].task,
        scales=filled[0].scales,
        whole=filled[0].whole.reset_index(drop=True) if len(filled) == 1 else pd.DataFrame(),
        reading=reading.model_dump() | parts[-1].reading,  # the last part is the tables, if there are any
        extra=pd.concat([part.extra.reindex(part.trials.index) for part in filled], ignore_index=True),
        session_facts=filled[0].session_facts,
    )


def read_trials(
    path: Data, columns: Mapping[str, str] | None = None, task: str | None = None, **options: Any
) -> pd.DataFrame:
    """Read the main phase's trials as one tidy table. The arguments are those of `read_dataset`.

    Returns:
        A row for each trial. First come the columns that have a role, named by it: stimuli, responses and ratings
        count from 1, and RTs are in seconds. Every other column follows under its own name, which gets "original_"
        in front if it is a role's.
    """
    dataset = read_dataset(path, columns, task, **options)
    frame = path if isinstance(path, pd.DataFrame) else None
    return with_extra_columns(dataset.trials, dataset.extra, frame)


def refuse_mixtures(trials: pd.DataFrame) -> None:
    """Refuse trials in which simulated data are mixed with people's, or in which one ID has two spellings."""
    if trials["simulated"].nunique() > 1:
        names = ", ".join(trials.loc[trials["simulated"], "participant"].unique()[:5])
        raise InputError(f"Simulated participants ({names}) are mixed with people. Keep them apart.")
    spellings: dict[str, str] = {}
    for name in trials["participant"].unique():
        first_spelling = spellings.setdefault(name.casefold(), name)
        if first_spelling != name:
            raise InputError(
                f"Participants {first_spelling} and {name} differ only in case. Give them one ID, or distinct ones."
            )


def _as_paths(given: Any) -> list[Path | str]:
    """One path or several, as a list. Anything else is refused, so that a table's names never pass for paths."""
    if isinstance(given, str | PathLike):
        return [Path(given)]
    is_list = isinstance(given, Iterable) and not isinstance(given, Mapping)
    paths: list[Any] = list(given) if is_list else [given]
    if not paths:
        raise InputError("The list of paths is empty. Give at least one file or folder.")
    for path in paths:
        if isinstance(path, pd.DataFrame):
            raise InputError("Only one DataFrame can be read, with no files beside it. Join them with pandas.concat.")
        if not isinstance(path, str | PathLike):
            raise InputError(
                f"Trials cannot be read from this {type(given).__name__}. Give a pandas DataFrame with a row for each "
                "trial, a path, or a list of paths."
            )
    return paths


def _read_files(files: list[Path], reading: Reading) -> tuple[list[Dataset], list[str]]:
    """A dataset for each session, then one for all the tables together; and the notes on them."""
    sources = read_sessions(filter(holds_sessions, files), reading.task)
    parts = [session_dataset(source) for source in sources]
    labels = protocol_labels([source.session.header.conditions for source in sources])
    if any(labels):
        parts = [
            replace(part, trials=part.trials.assign(protocol=label)) for part, label in zip(parts, labels, strict=True)
        ]
    notes = [note for part in parts for note in part.notes]
    if parts and (reading.select or reading.drop):
        parts, selection_notes = _selected(parts, reading)
        notes += selection_notes
    table_files = [file for file in files if not holds_sessions(file)]
    if table_files:
        tables = _without_exported_trials(_table_dataset(table_files, reading), parts)
        parts.append(tables)
        notes += tables.notes
    return parts, notes


def _selected(sessions: list[Dataset], reading: Reading) -> tuple[list[Dataset], list[str]]:
    """The sessions without the trials that `select` and `drop` leave out, and a note for each of those conditions."""
    trials = pd.concat([session.trials for session in sessions], ignore_index=True)
    keep = np.ones(len(trials), bool)
    notes = []
    for condition, rows in left_out(reading, trials):
        notes.append(f"dropped {(keep & rows).sum():,} trials whose {condition}")
        keep &= ~rows.to_numpy()
    ends = np.cumsum([len(session.trials) for session in sessions])
    kept_in_each = np.split(keep, ends[:-1])
    selected = [replace(part, trials=part.trials[rows]) for part, rows in zip(sessions, kept_in_each, strict=True)]
    return selected, notes


def _frame_dataset(frame: pd.DataFrame, reading: Reading) -> Dataset:
    if frame.empty:
        raise InputError(f"The {FRAME} is empty. Give one with a row for each trial.")
    sheet = read_frame(frame)
    return _dataset_of(read_tables({FRAME: sheet}, reading), [describe_frame(sheet)])


def _table_dataset(paths: list[Path], reading: Reading) -> Dataset:
    contents = {path: path.read_bytes() for path in of_one_task(paths, reading)}
    inputs = [describe_file(path, content) for path, content in contents.items()]
    path_by_hash: dict[str, str] = {}
    for file in inputs:
        first_path = path_by_hash.setdefault(file["sha256"], file["path"])
        if first_path != file["path"]:
            raise InputError(f"{first_path} and {file['path']} hold the same trials. Give only one of them.")
    return _dataset_of(read_tables(contents, reading), inputs)


def _dataset_of(table: Table, inputs: list[dict[str, Any]]) -> Dataset:
    images = set()
    if shows_mnist(table.task) and "image" in table.trials:
        images = set(table.trials["image"].unique().tolist())
    return Dataset(
        trials=table.trials,
        inputs=inputs,
        notes=table.notes,
        images=images,
        task=table.task,
        scales=table.scales,
        whole=table.whole,
        reading={"dropped": table.dropped},
        extra=table.whole[table.extra_columns],
    )


def _without_exported_trials(tables: Dataset, sessions: list[Dataset]) -> Dataset:
    """Drop the tables' trials that a session has too, as when a journal is given beside its own export."""
    roles = ["participant", "stimulus", "response", "confidence", "rt"]
    if not sessions or not set(roles) <= set(tables.trials):
        return tables
    trials = pd.concat([part.trials for part in (*sessions, tables)]).round({"rt": 3})
    alike = trials.groupby(roles, dropna=False, sort=False).ngroup().to_numpy()
    repeats = repeated_stretches(alike, trials["correct"].to_numpy(bool), trials["rt"].notna().to_numpy())
    repeats = repeats[-len(tables.trials) :]
    if not repeats.any():
        return tables
    reason = "that a journal or a recording has too"
    return replace(
        tables,
        trials=tables.trials[~repeats],
        whole=tables.whole[~repeats],
        extra=tables.extra[~repeats],
        notes=[f"{tables.notes[0]}\n  dropped {repeats.sum():,} rows {reason}"],
        reading={"dropped": tables.reading["dropped"] | {reason: int(repeats.sum())}},
    )


def _no_trials(where: str, parts: list[Dataset], reading: Reading) -> InputError:
    of_the_task = f"of the {reading.task} task " if reading.task else ""
    sentences = [f"There are no finished trials {of_the_task}past practice in {where}."]
    dropped = parts[-1].reading.get("dropped", {}) if parts else {}
    for reason, count in dropped.items():
        sentences.append(f"{count:,} rows {reason} were dropped.")
    return InputError(" ".join(sentences))


def _refuse_differences(parts: list[Dataset]) -> None:
    """Refuse files that differ in their task, their rating scale or their roles, as they cannot be one table."""
    if len(parts) == 1:
        return
    tasks = {part.task for part in parts}
    if len(tasks) > 1 and OTHER in tasks:
        remedies = [Remedy(f"If the tables are of {task} too", task=task) for task in sorted(tasks - {OTHER})]
        raise Doubt("These files hold sessions, and tables that do not name their task.", *remedies)
    if len(tasks) > 1:
        remedies = [Remedy(f"To read {task}", task=task) for task in sorted(tasks)]
        raise Doubt("These files hold more than one task.", *remedies)

    path_by_scale = {part.n_ratings: part.inputs[0]["path"] for part in parts}
    if len(path_by_scale) > 1:
        differing = " and ".join(f"{path} has {n_ratings} ratings" for n_ratings, path in path_by_scale.items())
        raise InputError(f"The rating scales differ: {differing}. Fit them apart.")
    for role in ROLES:
        lacking = [part.inputs[0]["path"] for part in parts if role not in part.trials]
        if 0 < len(lacking) < len(parts):
            raise InputError(f"{lacking[0]} has no {role} column, and other files do. Add it, or fit them apart.")
