"""The report's and the live page's HTML. Whatever is put into them is escaped."""

from pathlib import Path

import jinja2
import pandas as pd

_LOADER = jinja2.FileSystemLoader(Path(__file__).parent)
_ENVIRONMENT = jinja2.Environment(loader=_LOADER, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)


def number(value: float | None, digits: int) -> str:
    return "" if pd.isna(value) else f"{value:z,.{digits}f}"


def interval(low: float | None, high: float | None, digits: int) -> str:
    if pd.isna(low):
        return ""
    return "unbounded" if low == -float("inf") else f"{number(low, digits)} to {number(high, digits)}"


_ENVIRONMENT.filters |= {"number": number, "interval": interval}
template = _ENVIRONMENT.get_template
