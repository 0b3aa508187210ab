"""Parquet files."""

from pathlib import Path

import pandas as pd
import pyarrow as pa

from .sheet import Sheet, refuse_size, refusing_damage


def read_parquet(path: Path, content: bytes) -> Sheet:
    """The columns that hold one value in each row."""
    from pyarrow.parquet import ParquetFile  # slow to import

    with refusing_damage(path):
        file = ParquetFile(pa.BufferReader(content))
        refuse_size(path, file.metadata.num_rows, file.metadata.num_columns)
        table = file.read([field.name for field in file.schema_arrow if not pa.types.is_nested(field.type)])
        texts = [pd.Series(column.cast(pa.large_string()), dtype=str) for column in table]
    cells = pd.DataFrame(dict(enumerate(texts))).fillna("")
    return Sheet(table.column_names, cells.set_axis(cells.index + 1))
