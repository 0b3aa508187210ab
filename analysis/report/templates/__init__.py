"""The report's and the live page's HTML. Whatever is put into them is escaped."""

from pathlib import Path

import jinja2
import pandas as pd

FAMILY_TITLES = {
    "individual": "Confidence strategies, with RTNet fitted to each person",
    "strategies": "Confidence strategies, by the paper's procedure",
    "sdt": "Rating models",
    "nchoice": "Confidence rules, by signal detection",
}
_LOADER = jinja2.FileSystemLoader(Path(__file__).parent)
_ENVIRONMENT = jinja2.Environment(loader=_LOADER, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)


def number(value: float | None, digits: int) -> str:
    return "" if pd.isna(value) else f"{value:z,.{digits}f}"


def interval(low: float | None, high: float | None, digits: int) -> str:
    if pd.isna(low):
        return ""
    return "unbounded" if low == -float("inf") else f"{number(low, digits)} to {number(high, digits)}"


def percent(share: float | None) -> str:
    return "" if pd.isna(share) else f"{share:z.0%}"


_ENVIRONMENT.filters |= {"number": number, "percent": percent, "interval": interval}
_ENVIRONMENT.globals["family_titles"] = FAMILY_TITLES
template = _ENVIRONMENT.get_template
