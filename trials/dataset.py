"""One table of trials from sessions and other people's files."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from .delimited import ROLES, read_delimited
from .errors import InputError
from .journal import parse_journal
from .records import Session, Trial

MAX_FILE_MB = 200


@dataclass(frozen=True)
class Dataset:
    """Trials of the main phase, with what is known about where they came from."""

    trials: pd.DataFrame
    inputs: list[dict[str, Any]]
    notes: list[str]
    images: set[int] = field(default_factory=set)  # of the whole design, whether shown yet or not
    practice_images: set[int] = field(default_factory=set)

    @property
    def simulated(self) -> bool:
        return bool(self.trials["simulated"].any())


def main_trials(session: Session, fields: Iterable[str]) -> pd.DataFrame:
    """These fields of the main phase's trials, and `correct`."""
    trials = [trial for trial in session.trials if trial.phase == "main"]
    columns = {name: [getattr(trial, name) for trial in trials] for name in fields}
    return pd.DataFrame(columns | {"correct": [trial.response == trial.stimulus for trial in trials]})


def session_dataset(session: Session, source: Mapping[str, Any]) -> Dataset:
    header = session.header
    trials = main_trials(session, (name for name in Trial.model_fields if name not in ("kind", "record")))
    trials.insert(0, "participant", header.participant)
    trials["simulated"] = header.observer is not None
    notes = [f"{header.participant}: {len(trials):,} of {header.n_trials:,} trials, without practice"]
    if session.n_missing or session.unreadable:
        notes[0] += f"; {session.unreadable:,} unreadable lines skipped, {session.n_missing:,} records missing"
    inputs = [{**source, "session": header.session, "seed": header.seed, "observer": header.observer}]
    return Dataset(trials, inputs, notes, set(header.images), set(header.practice_images))


def read_dataset(paths: Iterable[Path | str], columns: Mapping[str, str] | None = None) -> Dataset:
    """Read journals, folders of journals and delimited files. `columns` maps a role to a file's name for it."""
    columns = columns or {}
    if unknown := set(columns) - set(ROLES):
        raise InputError(f"There is no role {min(unknown)!r} for a column. The roles are: {', '.join(ROLES)}.")
    files = {file.resolve(): file for path in paths for file in _files(Path(path))}
    parts = [_read_file(file, columns) for file in files.values()]
    _refuse_copies(parts)
    filled = [part for part in parts if len(part.trials)]
    if not filled:
        raise InputError(f"There are no finished trials, practice aside, in {', '.join(map(str, files.values()))}.")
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
    )


def read_trials(path: Path | str, columns: Mapping[str, str] | None = None) -> pd.DataFrame:
    """The main phase's trials in a journal, a folder of journals or a delimited file, with columns named by role."""
    return read_dataset([path], columns).trials


def _files(path: Path) -> list[Path]:
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the path.")
    # Names that start with a dot are macOS's side files on shared drives.
    files = sorted(path.rglob("[!.]*.jsonl")) if path.is_dir() else [path]
    if not files:
        raise InputError(f"{path} holds no session's journal (*.jsonl). To read CSV files, name the files.")
    return files


def _read_file(path: Path, columns: Mapping[str, str]) -> Dataset:
    if path.stat().st_size > MAX_FILE_MB * 10**6:
        raise InputError(f"{path} is over the limit of {MAX_FILE_MB} MB. Split it into several files.")
    content = path.read_bytes()
    source = {"path": str(path), "sha256": hashlib.sha256(content).hexdigest()}
    if path.suffix.lower() == ".jsonl":
        return session_dataset(parse_journal(content, str(path)), source)
    trials, notes = read_delimited(path, content, columns)
    note = f"{path.name}: {len(trials):,} trials; " + "; ".join(notes)
    return Dataset(trials, [source], [note], set(trials["image"].unique().tolist()) if "image" in trials else set())


def _refuse_copies(parts: list[Dataset]) -> None:
    first: dict[str, str] = {}
    for source in (part.inputs[0] for part in parts):
        twin = first.setdefault(source.get("session", source["sha256"]), source["path"])
        if twin != source["path"]:
            raise InputError(f"{twin} and {source['path']} hold the same trials. Give only one of them.")


def _combine(parts: list[Dataset]) -> pd.DataFrame:
    for role in ROLES:
        lacking = [part.inputs[0]["path"] for part in parts if role not in part.trials]
        if 0 < len(lacking) < len(parts):
            raise InputError(f"{lacking[0]} has no {role} column, and other files do. Add it, or fit them apart.")
    trials = pd.concat([part.trials for part in parts], ignore_index=True)
    if trials["simulated"].nunique() > 1:
        names = ", ".join(trials.loc[trials["simulated"], "participant"].unique()[:5])
        raise InputError(f"Simulated participants ({names}) are mixed with people. Fit them apart.")
    spellings: dict[str, str] = {}
    for name in trials["participant"].unique():
        if (other := spellings.setdefault(name.casefold(), name)) != name:
            raise InputError(
                f"Participants {other} and {name} differ only in case. Give them one ID, or distinct ones."
            )
    return trials
