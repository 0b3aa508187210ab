"""Sessions as CSV, or in the Confidence Database's layout."""

import codecs
import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from ..core.advice import option
from ..core.errors import InputError
from ..core.labels import relabel
from ..core.replacing import replace_files, settled
from ..core.writing import write_file
from .dataset import refuse_mixtures, trial_table
from .facts import TaskFacts
from .protocol import protocol_labels
from .records import Start
from .session import Session

_FIRST = ["participant", "visit", "task", "phase", "trial", "stimulus", "response", "correct", "confidence", "rt"]
_OPTIONAL = {b"protocol", b"Protocol", b"lost_focus"}  # columns that only some exports have
_FORMULA = re.compile(r"^(?![+-]?[\d.]+$)([=+\-@\t\r])")  # how one starts, unless it is only a number


def as_text(table: pd.DataFrame) -> pd.DataFrame:
    """The table with an apostrophe before each label or column name that a spreadsheet would run as a formula."""
    escaped = {}
    for name, kind in table.dtypes.items():
        if pd.api.types.is_string_dtype(kind):
            escaped[str(name)] = relabel(table[name].astype(str), _escaped)
    return table.assign(**escaped).rename(columns=_escaped)


def _escaped(label: str) -> str:
    return _FORMULA.sub(r"'\1", label)


def csv_bytes(table: pd.DataFrame, float_format: str | None = None) -> bytes:
    """A table as the content of a CSV file: UTF-8 with line feeds, the same on every platform.

    Excel garbles UTF-8 unless the file starts with a byte order mark, while some other readers take that mark for a
    part of the first column's name. So it is written only where it is needed, for text that is not plain ASCII.
    """
    text = as_text(table).to_csv(index=False, lineterminator="\n", float_format=float_format)
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")


def session_table(session: Session) -> pd.DataFrame:
    """A row for each trial of every phase.

    The column `run` counts the starts of the runner. Clock times are comparable only within one.
    """
    header = session.header
    trials = session.trials
    starts = pd.Index([start.record for start in session.of_kind(Start)])
    table = trial_table(trials).assign(
        participant=header.participant,
        visit=header.visit,
        task=header.settings.task,
        run=starts.searchsorted([trial.record for trial in trials]),
        n_ratings=header.settings.n_ratings,
        keys_reversed=header.group.keys_reversed,
        image_set=header.image_set,
        session=header.session,
        simulated=header.observer is not None,
    )
    return table[[*_FIRST, *table.columns.drop(_FIRST)]]


def all_trials(sessions: Sequence[Session]) -> pd.DataFrame:
    """The sessions' tables as one. Where the protocols of a task differ, a column `protocol` says in what."""
    tables = [session_table(session) for session in sessions if session.trials]
    if not tables:
        raise InputError("These sessions have no finished trial, so there is nothing to export. Check the path.")
    trials = pd.concat(tables, ignore_index=True)
    refuse_mixtures(trials)
    labels = {}
    for task in trials["task"].unique():
        headers = [session.header for session in sessions if session.header.settings.task == task]
        own = protocol_labels([header.conditions for header in headers])
        labels |= {header.session: label for header, label in zip(headers, own, strict=True)}
    if any(labels.values()):  # or a fit of the export would pool them
        trials["protocol"] = trials["session"].map(labels)
    return trials


def facts_by_task(sessions: Sequence[Session]) -> dict[str, TaskFacts]:
    """The facts of each task that these sessions are of, by its name."""
    return {session.header.settings.task: session.header.settings.facts for session in sessions}


def write_csv(sessions: Sequence[Session], out: Path) -> list[Path]:
    """Write every trial to the file `out`, or to trials.csv if it is a folder. Returns the file's path, in a list."""
    path = out / "trials.csv" if out.is_dir() else out
    content = _csv(all_trials(sessions))
    _refuse_other_file(path, content)
    write_file(path, content)
    return [path]


def write_confdb(sessions: Sequence[Session], out: Path) -> list[Path]:
    """Write the main trials as data_NAME.csv, with the readme that the database asks for. Each task is a data set.

    Args:
        sessions: Of one task or of several.
        out: A folder, or for one task the CSV file.

    Returns:
        The paths of the files that were written. They appear together or not at all.
    """
    trials = all_trials(sessions).query("phase == 'main'")
    if trials.empty:
        raise InputError(
            f"The Confidence Database takes the main trials, and there are none yet. Use {option('format', 'csv')}."
        )
    names_a_file = out.suffix.lower() == ".csv"
    if names_a_file and trials["task"].nunique() > 1:
        raise InputError(
            f"These sessions hold more than one task. Give a folder to {option('out')}, "
            f"or choose one with {option('task')}."
        )
    folder = out.parent if names_a_file else out
    if folder.exists():
        with settled(folder):  # a killed export must be put in order before its readme is looked for
            pass
    facts = facts_by_task(sessions)
    files = {}
    for task, rows in trials.groupby("task"):
        name = out.name if names_a_file else f"data_{task}.csv"
        files[name] = _csv(_confdb_table(facts[str(task)], rows))
        readme = f"readme_{Path(name).stem.removeprefix('data_')}.txt"
        if not (folder / readme).exists():  # or the lab has been filling it in
            files[readme] = _readme(facts[str(task)], rows).encode()

    def earlier_files() -> list[str]:
        for name, content in files.items():
            _refuse_other_file(folder / name, content)
        return [name for name in files if (folder / name).is_file()]

    replace_files(folder, files, earlier_files)
    return [folder / name for name in files]


def _confdb_table(facts: TaskFacts, trials: pd.DataFrame) -> pd.DataFrame:
    """One task's trials, with the database's columns."""
    names = {"participant": "Subj_idx", "stimulus": "Stimulus", "response": "Response", "confidence": "Confidence"}
    if facts.rates_separately:
        names |= {"rt": "RT_dec", "confidence_rt": "RT_conf"}
    else:
        names["rt"] = "RT_decConf"
    names["correct"] = "Accuracy"
    names["level"] = facts.level_column or facts.level_name.capitalize()
    names |= {name: name.capitalize() for name in ("difficulty", "instruction", "visit", "block", "image")}
    names |= {"task": "Task", "n_ratings": "N_ratings", "simulated": "Simulated"}
    if "protocol" in trials:
        names["protocol"] = "Protocol"
    return trials[list(names)].rename(columns=names)


def _readme(facts: TaskFacts, trials: pd.DataFrame) -> str:
    """The text that the database asks for beside a data set, with gaps for what only the lab knows."""
    scales = " or ".join(map(str, sorted(trials["n_ratings"].unique())))
    lines = {
        "Data": "SIMULATED. No person gave these responses" if trials["simulated"].any() else "Collected with howsure",
        "Contributors": "(fill in)",
        "Citation": "(fill in)",
        "Stimulus and task": facts.description,
        "Image set": ", ".join(trials["image_set"].unique()),
        "Confidence scale": f"1 (lowest) to {scales} (highest)",
        "Manipulations": "Difficulty (easy or difficult, mixed within blocks) and Instruction (by block)",
        "Participants": trials["participant"].nunique(),
        "Block size": f"{trials.groupby(['session', 'block']).size().max()} trials",
        "Response times": "Seconds, from the onset of the stimulus; RT_conf from that of the confidence prompt",
        "Left out": "Practice and thresholding trials",
        "Feedback, population, location and dates": "(fill in)",
    }
    return "".join(f"{name}: {value}\n" for name, value in lines.items())


def _csv(table: pd.DataFrame) -> bytes:
    """A table as the content of a CSV file, with flags as 1 and 0."""
    flags = dict.fromkeys(table.select_dtypes(["bool", "boolean"]), "Int64")
    return csv_bytes(table.astype(flags))


def _refuse_other_file(path: Path, content: bytes) -> None:
    """Only an empty file or an earlier export, which is known by its header, may be replaced with this content."""
    other = path.is_dir()
    if path.is_file():
        with path.open("rb") as file:
            start = file.read(len(content.partition(b"\n")[0]) + 100)
        other = bool(start.strip()) and _fixed_columns(start) != _fixed_columns(content)
    if other:
        raise InputError(f"{path} is not an earlier export, and would be replaced. Give another {option('out')}.")


def _fixed_columns(content: bytes) -> list[bytes]:
    """The names in a CSV file's first line that every export of its kind has."""
    header = content.removeprefix(codecs.BOM_UTF8).partition(b"\n")[0].rstrip()
    return [name for name in header.split(b",") if name not in _OPTIONAL]
