"""Sessions as CSV, or in the Confidence Database's layout."""

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import pandas as pd

from ..core.errors import InputError
from .dataset import refuse_mixtures, trial_table
from .protocol import protocol_labels
from .records import Start
from .session import Session
from .tables.cells import relabel

_FIRST = ["participant", "visit", "task", "phase", "trial", "stimulus", "response", "correct", "confidence", "rt"]
TASK_DESCRIPTIONS = {
    "digits": "A handwritten digit from 1 to 8 (MNIST) in pixel noise, an eight-way choice, then a confidence rating",
    "faces": "A face (1) or a house (2) in noise. One key press gives the category and the confidence rating together",
}


def as_text(table: pd.DataFrame) -> pd.DataFrame:
    """A leading apostrophe stops a spreadsheet from running a user's label as a formula."""
    labels = [name for name, kind in table.dtypes.items() if pd.api.types.is_string_dtype(kind)]
    formula = re.compile(r"^(?![+-]?[\d.]+$)([=+\-@\t\r])")
    table = table.assign(**{str(n): relabel(table[n].astype(str), partial(formula.sub, r"'\1")) for n in labels})
    return table.rename(columns=partial(formula.sub, r"'\1"))


def session_table(session: Session) -> pd.DataFrame:
    """Every trial of every phase. `run` counts the starts of the runner, within which clock times are comparable."""
    header, trials = session.header, session.trials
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
    if not (tables := [session_table(session) for session in sessions if session.trials]):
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


def write_csv(sessions: Sequence[Session], out: Path) -> list[Path]:
    path = out / "trials.csv" if out.is_dir() else out
    return _write({path: _csv(all_trials(sessions))})


def write_confdb(sessions: Sequence[Session], out: Path) -> list[Path]:
    """The main trials as data_NAME.csv, with the readme that the database asks for. Each task is a data set."""
    trials, files = all_trials(sessions).query("phase == 'main'"), {}
    if trials.empty:
        raise InputError("The Confidence Database takes the main trials, and there are none yet. Use --format csv.")
    for task, rows in trials.groupby("task"):
        path = out if out.suffix.lower() == ".csv" else out / f"data_{task}.csv"
        if path in files:
            raise InputError("These sessions hold both tasks. Give a folder to --out, or choose one with --task.")
        times = {"rt": "RT_dec", "confidence_rt": "RT_conf"} if task == "digits" else {"rt": "RT_decConf"}
        names = {"participant": "Subj_idx", "stimulus": "Stimulus", "response": "Response", "confidence": "Confidence"}
        names |= times | {"correct": "Accuracy", "level": "Noise_level" if task == "digits" else "Contrast"}
        names |= {name: name.capitalize() for name in ("difficulty", "instruction", "visit", "block", "image")}
        names |= {"task": "Task", "n_ratings": "N_ratings", "simulated": "Simulated"}
        if "protocol" in rows:
            names["protocol"] = "Protocol"
        files[path] = _csv(rows[list(names)].rename(columns=names))
        readme = path.with_name(f"readme_{path.stem.removeprefix('data_')}.txt")
        if not readme.exists():  # or the lab has been filling it in
            files[readme] = _readme(str(task), rows)
    return _write(files)


def _readme(task: str, trials: pd.DataFrame) -> str:
    scales = " or ".join(map(str, sorted(trials["n_ratings"].unique())))
    lines = {
        "Data": "SIMULATED. No person gave these responses" if trials["simulated"].any() else "Collected with howsure",
        "Contributors": "(fill in)",
        "Citation": "(fill in)",
        "Stimulus and task": TASK_DESCRIPTIONS[task],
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


def _csv(table: pd.DataFrame) -> str:
    flags = dict.fromkeys(table.select_dtypes(["bool", "boolean"]), "Int64")
    return as_text(table.astype(flags)).to_csv(index=False, lineterminator="\n")


def _write(files: dict[Path, str]) -> list[Path]:
    """Only an earlier export, known by its header, is replaced."""
    for path, content in files.items():
        header = content.partition("\n")[0].encode()
        if path.exists():
            with path.open("rb") as existing:
                if existing.readline(len(header) + 2).rstrip() not in (b"", header):
                    raise InputError(f"{path} is not an earlier export, and would be replaced. Give another --out.")
    for path, content in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content, "utf-8")
    return list(files)
