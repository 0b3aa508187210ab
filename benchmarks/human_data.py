"""The public data, for the benchmarks."""

import os
import sys
from pathlib import Path


def data_path(name: str) -> Path:
    if not (path := Path(os.environ.get("HOWSURE_DATA", ""), name)).exists():
        sys.exit(f"Set HOWSURE_DATA to a folder that holds {name}. See CONTRIBUTING.md.")
    return path


def human_file() -> Path:
    return data_path("rafiei2024/behavioral_data.csv")
