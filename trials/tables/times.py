"""Response times in seconds."""

import re

import pandas as pd

from ...core.errors import InputError
from .cells import Cells
from .columns import key
from .reading import RT_UNITS

SLOWEST_SECONDS = 20  # a median above this is not plainly seconds
FASTEST_MS = 100  # and one below this is not plainly milliseconds


def seconds(cells: Cells, unit: str | None) -> tuple[pd.Series, str]:
    """The times, and how their unit is known."""
    name = cells.names["rt"]
    rt = cells.numbers("rt", "Give a number, or do without RTs with --column rt=none.")
    if rt[rt % 1 == 0].median() > FASTEST_MS and not (rt.between(0, 1, "neither")).any():
        grouped = cells.text["rt"].str.fullmatch(r"[1-9]\d?[.,]\d{3}")
        cells.refuse(
            "rt", grouped & (unit != "ms"), "Among milliseconds, that may mean thousands. If so, give --rt-unit ms."
        )
        rt = rt.mask(grouped, 1000 * rt)
    if unit:
        return rt / RT_UNITS[unit], f"RTs in {unit}"
    medians = rt.groupby([cells.places["file"], cells.text["participant"]]).median().dropna()
    if (
        (medians < FASTEST_MS).all()
        and not medians.median() > SLOWEST_SECONDS
        and not re.search(r"ms(ec)?$", key(name))
    ):
        return rt, "RTs in s"
    if (medians >= FASTEST_MS).all():
        return rt / 1000, f"RTs in ms, as their median is {rt.median():,.0f} (if not, give --rt-unit s)"
    span = " to ".join(dict.fromkeys(f"{median:.4g}" for median in (medians.min(), medians.max())))
    raise InputError(
        f"{cells.source}: a participant's median {name} is {span}, which could be seconds or milliseconds, or a "
        "mixture. Give --rt-unit s or --rt-unit ms, or do without RTs with --column rt=none."
    )
