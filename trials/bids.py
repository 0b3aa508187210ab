"""Sessions as a behavioural BIDS data set."""

import json
import re
import unicodedata
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path
from typing import Any

import pandas as pd

from ..core.errors import InputError
from ..core.replacing import filling
from ..core.writing import write_to_disk
from .export import TASK_DESCRIPTIONS, all_trials, as_text
from .records import PHASES
from .sections import DIFFICULTIES, INSTRUCTIONS
from .session import Session

BIDS_VERSION = "1.10.0"
_SECONDS = {"Units": "s"}
_COLUMNS: dict[str, dict[str, Any]] = {
    "onset": {"Description": "Of the stimulus, from the run's first fixation cross", **_SECONDS},
    "duration": {"Description": "Of the stimulus, as measured", **_SECONDS},
    "trial_type": {"Description": "What was shown"},
    "response_time": {"Description": "From the onset of the stimulus to the choice", **_SECONDS},
    "phase": {"Description": "Part of the session", "Levels": {name: name for name in PHASES}},
    "trial": {"Description": "Number within the phase, as in the LSL markers"},
    "block": {"Description": "From 1 in the main phase, and 0 before it"},
    "instruction": {"Description": "What the block stressed", "Levels": {name: name for name in INSTRUCTIONS}},
    "difficulty": {"Description": "Which of the two levels", "Levels": {name: name for name in DIFFICULTIES}},
    "stimulus": {"Description": "The digit, or 1 for a face and 2 for a house"},
    "response": {"Description": "The choice, coded as the stimulus is"},
    "correct": {"Description": "Whether the choice was right", "Levels": {"0": "wrong", "1": "right"}},
    "confidence": {"Description": "From 1 (lowest) to n_ratings (highest)"},
    "n_ratings": {"Description": "Number of points on the confidence scale"},
    "confidence_rt": {"Description": "From the onset of the confidence prompt, where there is one", **_SECONDS},
    "image": {"Description": "Number in the image set, from 1"},
    "image_set": {"Description": "Where the images come from"},
    "contrast": {"Description": "RMS contrast of the face or house"},
    "noise_level": {"Description": "Range of the pixel noise for digits, and its RMS contrast for faces and houses"},
    "noise_seed": {"Description": "With the image and the levels, rebuilds the stimulus"},
    "dropped_frames": {"Description": "From the onset of fixation to the offset of the stimulus"},
    "after_gap": {"Description": "1 for the first trial after a pause or a resume"},
    "lost_focus": {"Description": "1 where the window lost the keyboard, which leaves the trial without RTs"},
    "stimulus_onset": {"Description": "On the task computer's LSL clock, for aligning a recording", **_SECONDS},
    "protocol": {"Description": "Where the sessions differ in their protocols, the settings that differ"},
    "simulated": {"Description": "1 where a simulated observer answered"},
}


def write_bids(sessions: Sequence[Session], out: Path) -> list[Path]:
    """Write the data set to a new or empty folder, whole or not at all. Returns the folder's path, in a list."""
    files = _data_set(sessions)
    with filling(out) as draft:
        for name, content in files.items():
            write_to_disk(draft / name, content.encode())
    return [out]


def _data_set(sessions: Sequence[Session]) -> dict[str, str]:
    """Each file's text by its name. A visit is a BIDS session, and each start of the runner is a run."""
    trials = all_trials(sessions)
    labels = _labels(list(trials["participant"].unique()))
    clashes = trials.groupby(["participant", "visit", "task"])["session"].nunique()
    if clashes.max() > 1:
        raise InputError(f"Two sessions have the same participant, visit and task: {clashes.idxmax()}. Give only one.")
    simulated = trials["simulated"].any()
    several_visits = trials["visit"].max() > 1
    made_by = {"Name": "howsure", "Version": metadata.version("howsure")}
    name = "SIMULATED perceptual confidence data" if simulated else "Perceptual confidence"
    tasks = {task: TASK_DESCRIPTIONS[task] for task in sorted(trials["task"].unique())}
    people = pd.DataFrame({"participant_id": list(labels.values()), "original_id": list(labels)})
    files = {
        "dataset_description.json": _json(
            Name=name, BIDSVersion=BIDS_VERSION, DatasetType="raw", GeneratedBy=[made_by]
        ),
        "README": f"{name}, exported by howsure.\n\n" + "".join(f"{task}: {text}.\n" for task, text in tasks.items()),
        "participants.tsv": _tsv(people),
        "participants.json": _json(original_id={"Description": "The ID that was given to howsure"}),
    }
    columns = {name: about for name, about in _COLUMNS.items() if name != "protocol" or name in trials}
    for task, text in tasks.items():
        files[f"task-{task}_events.json"] = _json(TaskName=task, TaskDescription=text, **columns)
    for _, run in trials.groupby(["session", "run"]):
        first = run.iloc[0]
        owner = [labels[first["participant"]]]
        if several_visits:
            owner.append(f"ses-{first['visit']}")
        stem = "_".join([*owner, f"task-{first['task']}", f"run-{max(first['run'], 1):02}"])
        files["/".join([*owner, "beh", f"{stem}_events.tsv"])] = _tsv(_events(run))
    return files


def _labels(participants: list[str]) -> dict[str, str]:
    """BIDS allows only ASCII letters and digits."""
    labels: dict[str, str] = {}
    owners: dict[str, str] = {}
    for participant in participants:
        letters = re.findall(r"[^\W_]", unicodedata.normalize("NFKD", participant))
        label = "".join(letter if letter.isascii() else f"u{ord(letter):x}" for letter in letters)[:100] or "x"
        if (other := owners.setdefault(label.casefold(), participant)) != participant:
            raise InputError(f"Participants {other} and {participant} would both be sub-{label}. Export them apart.")
        labels[participant] = f"sub-{label}"
    return labels


def _events(run: pd.DataFrame) -> pd.DataFrame:
    shown = {1: "face", 2: "house"} if run["task"].iloc[0] == "faces" else {n: f"digit_{n}" for n in range(1, 9)}
    events = run.assign(
        onset=run["stimulus_onset"] - run["fixation_onset"].iloc[0],
        trial_type=run["stimulus"].map(shown),
        response_time=run["rt"],
    )
    names = [name for name in _COLUMNS if name in events]
    flags = ("correct", "after_gap", "lost_focus", "simulated")
    return events[names].astype(dict.fromkeys(flags, int)).round(6)


def _tsv(table: pd.DataFrame) -> str:
    return as_text(table).to_csv(sep="\t", index=False, na_rep="n/a", lineterminator="\n")


def _json(**fields: Any) -> str:
    return json.dumps(fields, indent=2) + "\n"
