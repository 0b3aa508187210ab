"""The report's and the live page's HTML. Whatever is put into them is escaped."""

from pathlib import Path

import jinja2
import pandas as pd

_LOADER = jinja2.FileSystemLoader(Path(__file__).parent)
_ENVIRONMENT = jinja2.Environment(loader=_LOADER, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
_ENVIRONMENT.filters["number"] = lambda value, digits: "" if pd.isna(value) else f"{value:z,.{digits}f}"

template = _ENVIRONMENT.get_template
