"""The public data of the digit task, for the benchmarks."""

import os
import sys
from pathlib import Path


def human_file() -> Path:
    path = Path(os.environ.get("HOWSURE_DATA", ""), "rafiei2024", "behavioral_data.csv")
    if not path.is_file():
        sys.exit("Set HOWSURE_DATA to a folder that holds rafiei2024/behavioral_data.csv. See docs/analysis.md.")
    return path
