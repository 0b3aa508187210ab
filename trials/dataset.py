"""One table of trials from sessions and other people's files."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..core.advice import Doubt, Remedy
from ..core.errors import InputError
from .protocol import protocol_labels
from .records import Trial
from .sources import Source, describe_file, find_files, holds_sessions, read_sessions
from .tables import OTHER, ROLES, Reading, Scale, code, find_column, read_tables
from .tables.cells import relabel
from .tables.columns import key
from .tables.interpret import DIGITS
from .tables.judge.repeats import repeated_stretches
from .tables.loading import of_one_task
from .tables.non_trials import left_out
from .tables.saved_reading import reading_of

TRIAL_COLUMNS = (
    *(name for name in Trial.model_fields if name not in ("kind", "record", "estimate")),
    *("level", "duration", "correct"),
)
CHOICES = {"digits": DIGITS, "faces": ("face", "house")}


@dataclass(frozen=True)
class Dataset:
    """Trials of the main phase, with what is known about where they came from."""

    trials: pd.DataFrame
    inputs: list[dict[str, Any]]
    notes: list[str]
    images: set[int] = field(default_factory=set)  # of the whole design, whether shown yet or not
    practice_images: set[int] = field(default_factory=set)
    task: str = "digits"
    scales: Mapping[str, Scale] = field(default_factory=lambda: {"": Scale(DIGITS, 4)})  # or by level, if they differ
    whole: pd.DataFrame = field(default_factory=pd.DataFrame)  # the same rows, as their files have them
    reading: dict[str, Any] = field(default_factory=dict)  # the options, and the rows dropped by reason

    def scale(self, labels: Mapping[str, str] | None = None) -> Scale:
        """The choices and ratings at the level with these labels, by column. Most datasets have one scale for all."""
        if "" in self.scales:
            return self.scales[""]
        codes = {key(name): code(label) for name, label in (labels or {}).items()}
        by = self.reading["by"]
        level = ", ".join(codes.get(key(name), "") for name in by)
        if level not in self.scales:
            raise InputError(f"These trials are coded apart for each {' and '.join(by)}. Give the fit that `by` too.")
        return self.scales[level]

    @property
    def n_choices(self) -> int:
        return self.scale().n_choices

    @property
    def n_ratings(self) -> int:
        return self.scale().n_ratings

    @property
    def simulated(self) -> bool:
        return bool(self.trials["simulated"].any())

    def column(self, name: str) -> pd.Series:
        """A column as text, by its file's name or its role. Labels that mean the same get the first one's spelling."""
        spellings: dict[str, str] = {}
        column = find_column(name, self.whole, self.trials).reindex(self.trials.index).astype(str).fillna("")
        return relabel(column, lambda cell: spellings.setdefault(code(cell), cell))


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


def session_dataset(source: Source) -> Dataset:
    session, header = source.session, source.session.header
    trials = trial_table([trial for trial in session.trials if trial.phase == "main"])
    trials.insert(0, "participant", header.participant)
    trials = trials.assign(visit=header.visit, simulated=header.observer is not None)
    about = {"session": header.session, "seed": header.seed, "observer": header.observer}
    about |= {"image_set": header.image_set, "levels": session.levels}
    about["protocol"] = header.settings.model_dump(exclude={"text"})
    notes = [source.summary, *source.notes]
    n_untimed = int(trials["lost_focus"].sum())
    if n_untimed:
        notes.append(f"{header.participant}: no RT for {n_untimed:,} of the trials, in which the window lost the focus")
    return Dataset(
        trials,
        [file | about for file in source.files],
        notes,
        set(header.images),
        set(header.practice_images),
        header.settings.task,
        {"": Scale(CHOICES[header.settings.task], header.settings.n_ratings)},
    )


def read_dataset(
    paths: Iterable[Path | str] | Path | str,
    columns: Mapping[str, str] | None = None,
    task: str | None = None,
    reading: Reading | Path | str | None = None,
    **options: Any,
) -> Dataset:
    """Read journals, XDF recordings, tables, and folders of any of them.

    Args:
        paths: One path or several.
        columns: A table's name for each role that it does not name in a usual way, as in {"confidence": "Conf"}.
        task: "digits" or "faces", to read only the sessions of that task.
        reading: A file of saved reading options. The other arguments are added to those.
        options: Any other fields of `Reading`, such as `ratings=["low", "high"]`.

    Raises:
        InputError: If a file cannot be read, or may be read in more than one way. The message has the remedy.
    """
    reading = reading_of(reading, columns=columns, task=task, **options)
    task = reading.task
    files = find_files([paths] if isinstance(paths, Path | str) else paths)
    sources = read_sessions(filter(holds_sessions, files), task)
    parts = list(map(session_dataset, sources))
    labels = protocol_labels([source.session.header.conditions for source in sources])
    if any(labels):
        parts = [
            replace(part, trials=part.trials.assign(protocol=label)) for part, label in zip(parts, labels, strict=True)
        ]
    notes = [note for part in parts for note in part.notes]
    if parts and (reading.select or reading.drop):
        parts, dropped = _select(parts, reading)
        notes += dropped
    tables = [file for file in files if not holds_sessions(file)]
    if tables:
        parts.append(_without_exported_trials(_table_dataset(tables, reading), parts))
        notes += parts[-1].notes
    filled = [part for part in parts if len(part.trials)]
    if not filled:
        which = f"of the {task} task " if task else ""
        account = parts[-1].reading.get("dropped", {}) if parts else {}
        raise InputError(
            f"There are no finished trials {which}past practice in {', '.join(map(str, files[:5]))}."
            + "".join(f" {count:,} rows {reason} were dropped." for reason, count in account.items())
        )
    appearances = Counter(name for part in filled for name in part.trials["participant"].unique())
    if repeated := [name for name, n in appearances.items() if n > 1]:
        notes.append(f"in several files: participant {', '.join(repeated)}")
    trials = _combine(filled)
    last = filled[-1]  # the tables, if there are any
    return Dataset(
        trials,
        [source for part in parts for source in part.inputs],
        notes,
        set[int]().union(*(part.images for part in filled)),
        set[int]().union(*(part.practice_images for part in filled)),
        last.task,
        filled[0].scales,
        last.whole.reset_index(drop=True) if len(filled) == 1 else pd.DataFrame(),
        vars(reading) | parts[-1].reading,
    )


def read_trials(
    path: Path | str | Iterable[Path | str],
    columns: Mapping[str, str] | None = None,
    task: str | None = None,
    **options: Any,
) -> pd.DataFrame:
    """The main phase's trials in one or more journals, recordings, tables or folders, with columns named by role."""
    return read_dataset(path, columns, task, **options).trials


def _select(sessions: list[Dataset], reading: Reading) -> tuple[list[Dataset], list[str]]:
    trials = pd.concat([part.trials for part in sessions], ignore_index=True)
    keep = np.ones(len(trials), bool)
    notes = []
    for condition, rows in left_out(reading, trials):
        notes.append(f"dropped {(keep & rows).sum():,} trials whose {condition}")
        keep &= ~rows.to_numpy()
    each = np.split(keep, np.cumsum([len(part.trials) for part in sessions])[:-1])
    return [replace(part, trials=part.trials[rows]) for part, rows in zip(sessions, each, strict=True)], notes


def _table_dataset(paths: list[Path], reading: Reading) -> Dataset:
    contents = {path: path.read_bytes() for path in of_one_task(paths, reading)}
    inputs, first = [describe_file(path, content) for path, content in contents.items()], {}
    for source in inputs:
        if (twin := first.setdefault(source["sha256"], source["path"])) != source["path"]:
            raise InputError(f"{twin} and {source['path']} hold the same trials. Give only one of them.")
    table = read_tables(contents, reading)
    images = (
        set(table.trials["image"].unique().tolist()) if table.task == "digits" and "image" in table.trials else set()
    )
    return Dataset(
        table.trials,
        inputs,
        table.notes,
        images,
        set(),
        table.task,
        table.scales,
        table.whole,
        {"dropped": table.dropped},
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
        notes=[f"{tables.notes[0]}\n  dropped {repeats.sum():,} rows {reason}"],
        reading={"dropped": tables.reading["dropped"] | {reason: int(repeats.sum())}},
    )


def _combine(parts: list[Dataset]) -> pd.DataFrame:
    tasks = {part.task for part in parts}
    if len(tasks) > 1:
        if OTHER in tasks:
            remedies = [Remedy(f"If the tables are of {task} too", task=task) for task in sorted(tasks - {OTHER})]
            raise Doubt("These files hold sessions, and tables that do not name their task.", *remedies)
        raise Doubt("These files hold both tasks.", *(Remedy(f"To read {task}", task=task) for task in sorted(tasks)))
    if len(parts) > 1 and len(scales := {part.n_ratings: part.inputs[0]["path"] for part in parts}) > 1:
        differing = " and ".join(f"{path} has {n} ratings" for n, path in scales.items())
        raise InputError(f"The rating scales differ: {differing}. Fit them apart.")
    for role in ROLES:
        lacking = [part.inputs[0]["path"] for part in parts if role not in part.trials]
        if 0 < len(lacking) < len(parts):
            raise InputError(f"{lacking[0]} has no {role} column, and other files do. Add it, or fit them apart.")
    trials = pd.concat([part.trials for part in parts], ignore_index=True)
    refuse_mixtures(trials)
    return trials


def refuse_mixtures(trials: pd.DataFrame) -> None:
    """Simulated data with people's, or two spellings of one ID."""
    if trials["simulated"].nunique() > 1:
        names = ", ".join(trials.loc[trials["simulated"], "participant"].unique()[:5])
        raise InputError(f"Simulated participants ({names}) are mixed with people. Keep them apart.")
    spellings: dict[str, str] = {}
    for name in trials["participant"].unique():
        if (other := spellings.setdefault(name.casefold(), name)) != name:
            raise InputError(
                f"Participants {other} and {name} differ only in case. Give them one ID, or distinct ones."
            )
