"""Which column of a file plays which role."""

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from ...core.advice import Doubt, Remedy
from ...core.errors import InputError
from ...core.labels import key

NONE = "none"

# Each role's names, in tiers. The first tier that a file has decides.
ROLES = {
    "participant": (
        "participant",
        "subject subj_idx participant_id subject_id",
        "subj sub sbj subj_id subject_nr observer",
        "participant_private_id",
        "prolific_pid",
    ),
    "stimulus": (
        "stimulus",
        "stim stimuli",
        "correct_response correct_answer corr_ans spreadsheet_answer",
        "trial_type",
    ),
    "response": ("response", "choice responses", "resp"),
    "correct": ("correct", "accuracy", "acc is_correct"),
    "confidence": ("confidence", "rating", "conf ratings confidence_rating"),
    "rt": ("rt", "resp_rt response_time", "rt_dec rt_dec_conf", "reaction_time rt_ms rt_s"),
    "difficulty": ("difficulty", "noise", "diff_cond"),
    "instruction": ("instruction", "sat"),
    "image": ("image", "mnist_index"),
    "practice": ("practice", "is_practice training", "practice_trial practice_block is_training prac warm_up"),
    "alternatives": ("alternatives", "n_alternatives n_alt n_options n_choices num_options num_choices n_afc"),
}
FLAGS = {name: (name,) for name in ("phase", "simulated", "task", "n_ratings")}


def known_names(chosen: Mapping[str, str]) -> set[str]:
    """The keys of every name that gives a column a role, by which a header is told from a title."""
    usual = " ".join(tier for tiers in ROLES.values() for tier in tiers).split()
    return {key(name) for name in (*usual, *chosen.values())}


def find_columns(
    path: Path, header: Sequence[str], chosen: Mapping[str, str], is_empty: Callable[[int], bool]
) -> dict[str, int]:
    """Find the position of each role that the file has.

    Args:
        path: The file, for messages.
        header: Its columns' names.
        chosen: The user's names for roles. Such a column is not taken for another role.
        is_empty: Says whether the column at a position holds only blanks. Such a column gets no role unasked.
    """
    keys = [key(name) for name in header]
    taken = set(map(key, chosen.values()))
    positions = {}
    for role, tiers in (ROLES | FLAGS).items():
        if role not in chosen:
            matches = _first_tier(tiers, keys, lambda at: keys[at] not in taken and not is_empty(at))
        elif key(chosen[role]) == NONE:
            continue
        else:
            matches = _named(path, header, chosen[role])
        if len(matches) > 1:
            _refuse_rivals(path, role, [header[at] for at in matches])
        if matches:
            positions[role] = matches[0]
    return positions


def _first_tier(tiers: Sequence[str], keys: Sequence[str], is_free: Callable[[int], bool]) -> list[int]:
    for tier in tiers:
        names = {key(name) for name in tier.split()}
        matches = [at for at, own in enumerate(keys) if own in names and is_free(at)]
        if matches:
            return matches
    return []


def _named(path: Path, header: Sequence[str], name: str) -> list[int]:
    """By the exact name, or else whatever its case and punctuation."""
    matches = [at for at, own in enumerate(header) if own == name]
    matches = matches or [at for at, own in enumerate(header) if key(own) == key(name)]
    if not matches:
        raise InputError(f"{path} has no column {name!r}. Its columns are: {shown_names(header)}.")
    return matches


def _refuse_rivals(path: Path, role: str, rivals: Sequence[str]) -> None:
    cause = f"{path}: {' and '.join(rivals)} could each be the {role}."
    if len(set(rivals)) == 1:
        raise InputError(f"{cause} No option can tell them apart, so rename one.")
    raise Doubt(cause, *(Remedy(f"If it is {name}", columns={role: name}) for name in dict.fromkeys(rivals)))


def shown_names(header: Sequence[str]) -> str:
    """The columns' names for a message, without the counters and clocks that PsychoPy's Builder adds."""
    names = [name for name in header if name and not re.search(r"\.(this\w+|started|stopped)$", name)]
    return ", ".join(names)[:600]
