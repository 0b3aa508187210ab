"""A recording's channels: which are neural, where they are, and in which lobe."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from ...trials import InputError
from ...trials.tables.cells import number
from ...trials.tables.columns import key
from ...trials.tables.formats import read_sheet

MAX_CHANNELS = 1024
AXES = ["x", "y", "z"]
_NOT_NEURAL = re.compile(
    r"(?i)(^|[^a-z])(stim?|trig(ger)?s?|markers?|events?|status|aux|[hv]?eog|e[ck]g|emg|acc|gyro|resp|misc)($|[^a-z])"
)
_SCALP = {"frontal": "fp|af|f|fc", "temporal": "t|ft|tp", "parietal": "cp|p", "occipital": "po|o|i", "central": "c"}


def electrode_table(channels: Sequence[Mapping[str, object]], source: str) -> pd.DataFrame:
    """The neural ones, indexed by their place. Each channel may have a label, type, x, y, z, lobe and `bad`."""
    table = pd.DataFrame(list(channels), range(len(channels)), ["label", "type", *AXES, "lobe", "bad"])
    names = [str(label) if isinstance(label, str) and label else str(n + 1) for n, label in enumerate(table["label"])]
    names = [name if names.count(name) == 1 else f"{name}-{n + 1}" for n, name in enumerate(names)]
    neural = [not _NOT_NEURAL.search(f"{name} {kind}") for name, kind in zip(names, table["type"], strict=True)]
    if not 0 < sum(neural) <= MAX_CHANNELS:
        raise InputError(f"{source} has {sum(neural):,} neural channels. Give a recording of 1 to {MAX_CHANNELS:,}.")
    columns = {axis: [number(str(value)) for value in table[axis]] for axis in AXES}
    columns |= {"lobe": table["lobe"].astype(str).fillna(""), "bad": table["bad"].astype(str).fillna("")}
    table = pd.DataFrame({"electrode": names} | columns)[neural]
    if is_scalp(table):
        table["lobe"] = table["lobe"].where(table["lobe"] != "", table["electrode"].map(_scalp_lobe))
    return table


def is_scalp(electrodes: pd.DataFrame) -> bool:
    """By the names of the 10-20 system. Intracranial contacts have names like P1 or T3 too, but then many others."""
    named = electrodes["electrode"].map(_scalp_lobe) != ""
    return bool(named.mean() > 0.8 and electrodes["electrode"].str.fullmatch(r"(?i)\w+z|(fp|af|tp|po)\d+").any())


def _scalp_lobe(name: str) -> str:
    return next((lobe for lobe, start in _SCALP.items() if re.fullmatch(rf"(?i)({start})(z|\d|10)", name)), "")


def mni_lobes(x: np.ndarray, y: np.ndarray, z: np.ndarray) -> np.ndarray:
    """Roughly, from mm in MNI space, by planes along the parieto-occipital, Sylvian and central sulci."""
    behind = y < np.interp(z, [0, 40, 50], [-62, -80, -120])
    below = (z < np.interp(y, [-45, -20, 15, 25], [22, 10, -10, -25])) & (abs(x) > 18) & (y < 25)
    ahead = y > np.interp(z, [20, 50, 72], [-8, -22, -35])
    return np.select([np.isnan(x + y + z), behind, below, ahead], ["", "occipital", "temporal", "frontal"], "parietal")


def with_file(electrodes: pd.DataFrame, path: Path, participant: str) -> pd.DataFrame:
    """With the coordinates and lobes of a table that has a column `name`, and perhaps `participant`."""
    header, cells, _ = read_sheet(path, path.read_bytes(), {"name", "electrode", "lobe", "participant", *AXES}, None)
    table = pd.DataFrame({key(name): cells[at].str.strip() for at, name in enumerate(header)})
    table = table.rename(columns={"electrode": "name"})
    if "name" not in table or not ("lobe" in table or set(AXES) <= set(table)):
        raise InputError(f"{path} lacks the columns of electrodes. Give it `name`, and `lobe` or `x`, `y` and `z`.")
    if "participant" in table:
        table = table[table["participant"] == participant]
    rows = table.set_index(table["name"].str.casefold()).query("name != ''")
    if rows.index.has_duplicates or not (names := electrodes["electrode"].str.casefold()).isin(rows.index).any():
        raise InputError(f"{path} must name electrodes of {participant} once each, such as {electrodes.iloc[0, 0]}.")
    rows = rows.reindex(names).set_axis(electrodes.index).fillna("")
    electrodes = electrodes.assign(**{axis: rows[axis].map(number) for axis in AXES if axis in rows})
    return electrodes.assign(lobe=rows["lobe"].str.lower().replace("n/a", "")) if "lobe" in rows else electrodes
