"""Trials from other people's tables, as people and programs save them. `interpret.py` gives the order of the steps."""

from .cells import find_column
from .columns import ROLES
from .conditions import OTHER
from .interpret import Table, read_tables
from .reading import Reading, Scale

__all__ = ["OTHER", "ROLES", "Reading", "Scale", "Table", "find_column", "read_tables"]
