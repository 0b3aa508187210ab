"""Response times in seconds."""

import re
from dataclasses import replace

import pandas as pd

from ...core.advice import Doubt, Remedy, option
from ...core.labels import key
from .cells import Cells
from .columns import NONE
from .reading import RT_UNITS

SLOWEST_SECONDS = 20  # a median above this is not plainly seconds
FASTEST_MS = 100  # and one below this is not plainly milliseconds


def _without_times() -> Remedy:
    return Remedy("To do without RTs", columns={"rt": NONE})


def with_times(cells: Cells, unit: str | None) -> Cells:
    """Put the RTs into `coded` as numbers, in the file's own unit."""
    if "rt" not in cells.text:
        return cells
    rt = cells.numbers("rt", "Give a number.", _without_times())
    if rt[rt % 1 == 0].median() > FASTEST_MS and not rt.between(0, 1, "neither").any():
        grouped = cells.text["rt"].str.fullmatch(r"[1-9]\d?[.,]\d{3}")
        if unit != "ms":
            cells.refuse("rt", grouped, "Among milliseconds, that may mean thousands.", Remedy("If so", rt_unit="ms"))
        rt = rt.mask(grouped, 1000 * rt)
    return replace(cells, coded=cells.coded.assign(rt=rt))


def seconds(cells: Cells, unit: str | None) -> tuple[pd.Series, str]:
    """The coded times in seconds, and a note on how their unit is known."""
    rt = cells.coded["rt"]
    if unit:
        return rt / RT_UNITS[unit], f"RTs in {unit}"
    name = cells.names["rt"]
    medians = rt.groupby([cells.places["file"], cells.text["participant"]]).median().dropna()
    named_as_ms = re.search(r"ms(ec)?$", key(name))
    if (medians < FASTEST_MS).all() and not medians.median() > SLOWEST_SECONDS and not named_as_ms:
        return rt, "RTs in s"
    if (medians >= FASTEST_MS).all():
        return rt / 1000, f"RTs in ms, as their median is {rt.median():,.0f} (if not, give {option('rt_unit', 's')})"
    span = " to ".join(dict.fromkeys(f"{median:.4g}" for median in (medians.min(), medians.max())))
    cause = f"{cells.source}: a participant's median {name} is {span}, which could be seconds or milliseconds"
    units = [Remedy("If all are seconds", rt_unit="s"), Remedy("If all are milliseconds", rt_unit="ms")]
    if medians.max() > FASTEST_MS * medians.min():
        raise Doubt(f"{cause}, and seems to be some of each.", _without_times(), *units)
    raise Doubt(f"{cause}.", *units, _without_times())
