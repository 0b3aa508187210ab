"""Trials from other people's tables: CSV, TSV, Excel and Parquet, as people and programs save them."""

from .cells import code, find_column
from .columns import ROLES
from .interpret import OTHER, Table, read_tables
from .reading import Reading, Scale

__all__ = ["OTHER", "ROLES", "Reading", "Scale", "Table", "code", "find_column", "read_tables"]
