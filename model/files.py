"""Writing so that a reader never meets half a file."""

import uuid
from pathlib import Path

import numpy as np
from safetensors.numpy import save


def write_atomically(content: bytes, path: Path) -> None:
    partial = path.with_suffix(f".{uuid.uuid4().hex}.partial")
    try:
        partial.write_bytes(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def save_atomically(arrays: dict[str, np.ndarray], path: Path, metadata: dict[str, str] | None = None) -> None:
    write_atomically(save({name: np.ascontiguousarray(a) for name, a in arrays.items()}, metadata), path)
