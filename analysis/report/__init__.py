"""From tables to figures, a report and a folder. A lab adds a part to the report with `register_section`."""

from . import sections
from .figures.frame import frame
from .fit_tables import FitTables
from .section import SECTIONS, Plot, Section, register_section

__all__ = ["SECTIONS", "FitTables", "Plot", "Section", "frame", "register_section", "sections"]
