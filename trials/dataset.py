"""One table of trials from sessions and other people's files."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from .delimited import ROLES, USUAL_RATINGS, read_delimited
from .errors import InputError
from .protocol import TASKS
from .records import Trial
from .sources import Source, describe_file, find_files, holds_sessions, read_sessions

TRIAL_COLUMNS = (
    *(name for name in Trial.model_fields if name not in ("kind", "record", "estimate")),
    *("level", "duration", "correct"),
)


@dataclass(frozen=True)
class Dataset:
    """Trials of the main phase, with what is known about where they came from."""

    trials: pd.DataFrame
    inputs: list[dict[str, Any]]
    notes: list[str]
    images: set[int] = field(default_factory=set)  # of the whole design, whether shown yet or not
    practice_images: set[int] = field(default_factory=set)
    task: str = "digits"
    n_ratings: int = USUAL_RATINGS

    @property
    def n_choices(self) -> int:
        return TASKS[self.task].n_choices

    @property
    def simulated(self) -> bool:
        return bool(self.trials["simulated"].any())


def trial_table(trials: Sequence[Trial], columns: Iterable[str] = TRIAL_COLUMNS) -> pd.DataFrame:
    table = pd.DataFrame({name: [getattr(trial, name) for trial in trials] for name in columns})
    optional = {"contrast": float, "confidence_rt": float, "dropped_frames": "Int64", "recorded": "boolean"}
    return table.astype({name: kind for name, kind in optional.items() if name in table})


def session_dataset(source: Source) -> Dataset:
    session, header = source.session, source.session.header
    trials = trial_table([trial for trial in session.trials if trial.phase == "main"])
    trials.insert(0, "participant", header.participant)
    trials = trials.assign(visit=header.visit, simulated=header.observer is not None)
    about = {"session": header.session, "seed": header.seed, "observer": header.observer}
    about |= {"image_set": header.image_set, "levels": session.levels}
    return Dataset(
        trials,
        [file | about for file in source.files],
        [source.summary, *source.notes],
        set(header.images),
        set(header.practice_images),
        header.settings.task,
        header.settings.n_ratings,
    )


def read_dataset(
    paths: Iterable[Path | str], columns: Mapping[str, str] | None = None, task: str | None = None
) -> Dataset:
    """Read journals, XDF recordings, folders of them and delimited files.

    `columns` maps a role to a file's name for it. `task` picks the sessions of one task.
    """
    columns = columns or {}
    if unknown := set(columns) - set(ROLES):
        raise InputError(f"There is no role {min(unknown)!r} for a column. The roles are: {', '.join(ROLES)}.")
    files = find_files(paths)
    tables = [_read_table(file, columns, task) for file in files if not holds_sessions(file)]
    _refuse_copies(tables)
    parts = [*map(session_dataset, read_sessions(filter(holds_sessions, files), task)), *tables]
    filled = [part for part in parts if len(part.trials)]
    if not filled:
        which = f"of the {task} task " if task else ""
        raise InputError(f"There are no finished trials {which}past practice in {', '.join(map(str, files[:5]))}.")
    notes = [note for part in parts for note in part.notes]
    appearances = Counter(name for part in filled for name in part.trials["participant"].unique())
    if pooled := [name for name, n in appearances.items() if n > 1]:
        notes.append(f"pooled over several files: participant {', '.join(pooled)}")
    return Dataset(
        _combine(filled),
        [source for part in parts for source in part.inputs],
        notes,
        set[int]().union(*(part.images for part in filled)),
        set[int]().union(*(part.practice_images for part in filled)),
        filled[0].task,
        filled[0].n_ratings,
    )


def read_trials(path: Path | str, columns: Mapping[str, str] | None = None, task: str | None = None) -> pd.DataFrame:
    """The main phase's trials in a journal, a recording, a folder or a delimited file, with columns named by role."""
    return read_dataset([path], columns, task).trials


def _read_table(path: Path, columns: Mapping[str, str], task: str | None) -> Dataset:
    trials, notes, task, n_ratings = read_delimited(path, content := path.read_bytes(), columns, task)
    note = f"{path.name}: {len(trials):,} trials; " + "; ".join(notes)
    images = set(trials["image"].unique().tolist()) if "image" in trials else set()
    return Dataset(trials, [describe_file(path, content)], [note], images, set(), task, n_ratings)


def _refuse_copies(tables: list[Dataset]) -> None:
    first: dict[str, str] = {}
    for source in (table.inputs[0] for table in tables):
        if (twin := first.setdefault(source["sha256"], source["path"])) != source["path"]:
            raise InputError(f"{twin} and {source['path']} hold the same trials. Give only one of them.")


def _combine(parts: list[Dataset]) -> pd.DataFrame:
    if len({part.task for part in parts}) > 1:
        raise InputError("These files hold both tasks. Choose one with --task digits or --task faces.")
    if len(scales := {part.n_ratings: part.inputs[0]["path"] for part in parts}) > 1:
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
