"""Which column of a file plays which role."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from ...core.errors import InputError

NONE = "none"

# Each role's names, in tiers. The first tier that a file has decides.
ROLES = {
    "participant": (
        "participant",
        "subject subj_idx participant_id subject_id",
        "subj sub sbj subj_id subject_nr observer",
    ),
    "stimulus": ("stimulus", "stim stimuli", "trial_type"),
    "response": ("response", "choice responses", "resp"),
    "correct": ("correct", "accuracy", "acc is_correct"),
    "confidence": ("confidence", "rating", "conf ratings confidence_rating"),
    "rt": ("rt", "resp_rt response_time", "rt_dec rt_dec_conf", "reaction_time rt_ms rt_s"),
    "difficulty": ("difficulty", "noise", "diff_cond"),
    "instruction": ("instruction", "sat"),
    "image": ("image", "mnist_index"),
    "practice": ("practice", "is_practice training"),
}
FLAGS = {name: (name,) for name in ("phase", "simulated", "task", "n_ratings")}


def key(name: str) -> str:
    """Without case or punctuation."""
    return re.sub(r"[\W_]+", "", name.casefold())


def known_names(chosen: Mapping[str, str]) -> set[str]:
    return {*map(key, " ".join(tier for tiers in ROLES.values() for tier in tiers).split()), *map(key, chosen.values())}


def find_columns(path: Path, header: Sequence[str], chosen: Mapping[str, str], rated: bool = True) -> dict[str, int]:
    """Each role's position. A column that the user has given a role is not taken for another.

    Trials that need not be `rated` need only a stimulus.
    """
    keys, positions = [key(name) for name in header], {}
    taken = set(map(key, chosen.values()))
    for role, tiers in (ROLES | FLAGS).items():
        if (name := chosen.get(role)) is None:
            found = (
                [at for at, k in enumerate(keys) if k in map(key, tier.split()) and k not in taken] for tier in tiers
            )
        elif key(name) == NONE:
            continue
        else:
            found = ([at for at, k in enumerate(names) if k == n] for names, n in ((header, name), (keys, key(name))))
        if len(matches := next(filter(None, found), [])) > 1:
            rivals = " and ".join(header[at] for at in matches)
            remedy = "Rename one." if len({header[at] for at in matches}) == 1 else f"Choose with --column {role}=NAME."
            raise InputError(f"{path}: {rivals} could each be the {role}. {remedy}")
        if matches:
            positions[role] = matches[0]
    missing = [role for role, name in chosen.items() if key(name) != NONE and role not in positions]
    needed = ["confidence"] * rated
    if len({"stimulus", "response", "correct"} & {*positions, *missing}) < 2:
        needed[:0] = ["stimulus"] + ["response"] * rated
    if missing := list(dict.fromkeys(missing + [role for role in needed if role not in positions])):
        names = [name for name in header if name and not re.search(r"\.(this\w+|started|stopped)$", name)]
        raise InputError(
            f"{path} has no column {' or '.join(repr(chosen.get(role, role)) for role in missing)}. "
            f"Its columns are: {', '.join(names)[:600]}. "
            f"Name yours with {' '.join(f'--column {role}=NAME' for role in missing)}."
        )
    return positions
