"""A recording's table of electrodes: which are decoded, where they are, and in which lobe."""

import difflib
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...core.advice import Doubt, Remedy, option
from ...core.errors import InputError
from ...core.labels import key, listed, number
from ...trials.tables.formats import read_sheet
from .channels import Channel, electrode_name, is_scalp, reasons_from_descriptions
from .settings import DecodeSettings

MAX_CHANNELS = 1024
AXES = ["x", "y", "z"]
_SCALP = {"frontal": "fp|af|f|fc", "temporal": "t|ft|tp", "parietal": "cp|p", "occipital": "po|o|i", "central": "c"}


class Montage(NamedTuple):
    """A recording's channels, parted by their descriptions."""

    electrodes: pd.DataFrame  # those that may be the brain's, indexed by their places in the recording
    left_out: dict[str, str]  # the reason for each of the others, by name


def named_channels(descriptions: Sequence[Mapping[str, object]]) -> list[Channel]:
    """Give each channel a name of its own. One without a label is called by its number, from 1."""
    labels = [_text(entry, "label") or str(place + 1) for place, entry in enumerate(descriptions)]
    uses = Counter(labels)
    channels = []
    for place, (label, entry) in enumerate(zip(labels, descriptions, strict=True)):
        name = label if uses[label] == 1 else f"{label}-{place + 1}"
        channels.append(Channel(name, _text(entry, "type"), _text(entry, "unit"), _text(entry, "transducer")))
    return channels


def _text(description: Mapping[str, object], field: str) -> str:
    return str(description.get(field) or "").strip()


def spelling(name: str) -> str:
    """A name as options match it: without case, and without the commas that part an option's names."""
    return " ".join(name.replace(",", " ").casefold().split())


def is_named(names: Sequence[str] | pd.Series, wanted: Sequence[str]) -> np.ndarray:
    """For each of the names, whether an option lists it among the `wanted` ones."""
    spelled = {spelling(name) for name in wanted}
    return np.array([spelling(name) in spelled for name in names], bool)


def keeping(case: str, names: Sequence[str], settings: DecodeSettings) -> Remedy:
    """Return the advice to keep some channels.

    Args:
        case: When it applies, as in "If they all record the brain".
        names: The channels.
        settings: The channels that they keep already stay in the advice.
    """
    return Remedy(case, keep=[name.replace(",", " ") for name in (*settings.keep, *names)])


def check_names(channels: Sequence[str], settings: DecodeSettings) -> None:
    """Refuse a name in `bad` or `keep` that none of the channels has, and suggest the nearest."""
    known = {spelling(name): name.replace(",", " ") for name in channels}
    for setting, names in (("bad", settings.bad), ("keep", settings.keep)):
        unknown = [name for name in names if spelling(name) not in known]
        if not unknown:
            continue
        cause = (
            f"No recording has the channel {unknown[0]!r}, which {option(setting)} names. "
            f"They have: {listed(channels, 40)}."
        )
        nearest = [difflib.get_close_matches(spelling(name), known, n=1) for name in names]
        if not all(nearest):
            raise InputError(f"{cause} Take it out of {option(setting)}.")
        meant = [known[match] for [match] in nearest]
        raise Doubt(cause, Remedy(f"If {meant[names.index(unknown[0])]} was meant", **{setting: meant}))


def read_montage(descriptions: Sequence[Mapping[str, object]], source: str, settings: DecodeSettings) -> Montage:
    """Part the brain's channels from the others.

    Args:
        descriptions: For each channel, any of `label`, `type`, `unit`, `transducer`, `x`, `y` and `z` in mm, `lobe`,
            and `bad`, which is the reason why the file marks it.
        source: What messages call the recording.
        settings: `keep` names channels to decode whatever they are, and `markers` may name a trigger channel.
    """
    channels = named_channels(descriptions)
    names = [channel.name for channel in channels]
    reasons = np.array(reasons_from_descriptions(channels), object)
    reasons[is_named(names, [settings.markers or ""])] = "it holds the markers"
    reasons[is_named(names, settings.keep)] = ""
    left_out = {name: reason for name, reason in zip(names, reasons, strict=True) if reason}

    n_brain = len(names) - len(left_out)
    if n_brain == 0:
        reasons_given = "; ".join(f"{name}: {reason}" for name, reason in list(left_out.items())[:3])
        cause = f"{source} has no brain channels among {listed(names)} ({reasons_given})."
        raise Doubt(cause, keeping("If they all record the brain", names, settings))
    if n_brain > MAX_CHANNELS:
        raise InputError(
            f"{source} has {n_brain:,} brain channels, and the limit is {MAX_CHANNELS:,}. No option mends this: "
            "save a recording with fewer."
        )

    table = pd.DataFrame({"electrode": names})
    for axis in AXES:
        table[axis] = [number(str(entry.get(axis))) for entry in descriptions]
    for column in ("lobe", "bad"):
        table[column] = [_text(entry, column) for entry in descriptions]
    table = table[reasons == ""]
    if is_scalp(table["electrode"]):
        table["lobe"] = table["lobe"].where(table["lobe"] != "", table["electrode"].map(_scalp_lobe))
    return Montage(table, left_out)


def _scalp_lobe(name: str) -> str:
    for lobe, start in _SCALP.items():
        if re.fullmatch(rf"(?i)({start})(z|\d|10)", electrode_name(name)):
            return lobe
    return ""


def mni_lobes(x: np.ndarray, y: np.ndarray, z: np.ndarray) -> np.ndarray:
    """Assign lobes roughly, by planes along the parieto-occipital, Sylvian and central sulci.

    Args:
        x: Each electrode's place from left to right, in mm of MNI space.
        y: The same from back to front.
        z: The same from bottom to top.

    Returns:
        The name of each electrode's lobe, or "" where a coordinate is missing.
    """
    behind = y < np.interp(z, [0, 40, 50], [-62, -80, -120])
    below = (z < np.interp(y, [-45, -20, 15, 25], [22, 10, -10, -25])) & (abs(x) > 18) & (y < 25)
    ahead = y > np.interp(z, [20, 50, 72], [-8, -22, -35])
    return np.select([np.isnan(x + y + z), behind, below, ahead], ["", "occipital", "temporal", "frontal"], "parietal")


def with_file(electrodes: pd.DataFrame, path: Path, participant: str) -> pd.DataFrame:
    """Take the electrodes' coordinates and lobes from a user's table.

    Args:
        electrodes: A recording's, as in `Montage`.
        path: A table with `name`, and with `lobe` or `x`, `y` and `z` in mm.
        participant: Whose rows are taken, if the table has a column `participant`.

    Returns:
        A copy of `electrodes`, in which the table's columns replace their own.
    """
    sheet = read_sheet(path, path.read_bytes(), {"name", "electrode", "lobe", "participant", *AXES}, None)
    table = pd.DataFrame({key(name): sheet.cells[at].str.strip() for at, name in enumerate(sheet.header)})
    table = table.rename(columns={"electrode": "name"})
    if "name" not in table or not ("lobe" in table or set(AXES) <= set(table)):
        raise InputError(f"{path} lacks the columns of electrodes. Give it `name`, and `lobe` or `x`, `y` and `z`.")
    if "participant" in table:
        table = table[table["participant"] == participant]
    rows = table.set_index(table["name"].str.casefold()).query("name != ''")
    names = electrodes["electrode"].str.casefold()
    if rows.index.has_duplicates or not names.isin(rows.index).any():
        raise InputError(f"{path} must name electrodes of {participant} once each, such as {electrodes.iloc[0, 0]}.")
    rows = rows.reindex(names).set_axis(electrodes.index).fillna("")
    electrodes = electrodes.assign(**{axis: rows[axis].map(number) for axis in AXES if axis in rows})
    return electrodes.assign(lobe=rows["lobe"].str.lower().replace("n/a", "")) if "lobe" in rows else electrodes
