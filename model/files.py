"""Arrays that are kept on disk to save time: evidence banks, checkpoints, and the finished parts of long work.

Each file carries a checksum. One that is damaged counts as absent, so its arrays are computed again.
"""

import zlib
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from ..core.writing import write_file


def save_checked(arrays: Mapping[str, np.ndarray], path: Path) -> None:
    """Write arrays, by name, whole or not at all, with a checksum. The file's name must say what they depend on."""
    arrays = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    write_file(path, save(arrays, {"crc32": _checksum(arrays, path)}))


def load_checked(path: Path) -> dict[str, np.ndarray] | None:
    """The arrays that `save_checked` wrote under this name, or None if the file is absent or has changed."""
    try:
        with safe_open(path, "numpy") as file:
            stored_checksum = (file.metadata() or {}).get("crc32")
            names = file.keys()
            arrays = {name: file.get_tensor(name) for name in names}
    except (OSError, SafetensorError, AttributeError, TypeError, ValueError):  # the last three: NumPy lacks the type
        return None
    return arrays if _checksum(arrays, path) == stored_checksum else None


def _checksum(arrays: Mapping[str, np.ndarray], path: Path) -> str:
    """It covers the file's name, so that a sound file in another's place is caught too.

    CRC-32 is quicker than a cryptographic hash, and misses one accidental change in four billion.
    """
    checksum = zlib.crc32(path.name.encode())
    for name in sorted(arrays):
        array = arrays[name]
        checksum = zlib.crc32(repr((name, array.dtype.str, array.shape)).encode(), checksum)
        checksum = zlib.crc32(array.reshape(-1).view(np.uint8).data, checksum)
    return f"{checksum:08x}"
