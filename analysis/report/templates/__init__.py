"""The HTML of the reports and of the live page. Whatever is put into a template is escaped."""

from functools import lru_cache
from pathlib import Path

import jinja2
import pandas as pd

FOLDER = Path(__file__).parent
_ENVIRONMENT = jinja2.Environment(
    loader=jinja2.FileSystemLoader(FOLDER), autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True
)


def number(value: float | None, digits: int) -> str:
    """A number with this many decimals, such as "1,234.5". A missing one is empty."""
    if pd.isna(value):
        return ""
    return f"{value:z,.{digits}f}"


def interval(low: float | None, high: float | None, digits: int) -> str:
    """An interval, such as "0.61 to 0.95". A missing one is empty."""
    if pd.isna(low):
        return ""
    if low == -float("inf"):
        return "unbounded"
    return f"{number(low, digits)} to {number(high, digits)}"


def percent(share: float | None) -> str:
    """A share from 0 to 1 as a whole percentage. A missing one is empty."""
    if pd.isna(share):
        return ""
    return f"{share:z.0%}"


def p_value(p: float) -> str:
    """A p value with three decimals, or "< 0.001"."""
    if p < 0.001:
        return "< 0.001"
    return number(p, 3)


_ENVIRONMENT.filters |= {"number": number, "percent": percent, "interval": interval, "p_value": p_value}


def template(name: str) -> jinja2.Template:
    """The template in this folder that has this file name."""
    return _ENVIRONMENT.get_template(name)


def section_template(source: str | Path) -> jinja2.Template:
    """A template from its text, or from the file at a path."""
    text = source.read_text("utf-8") if isinstance(source, Path) else source
    return _compiled(text)


@lru_cache(64)  # a section appears once for each level of `by`
def _compiled(text: str) -> jinja2.Template:
    return _ENVIRONMENT.from_string(text)
