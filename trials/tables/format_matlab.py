"""MATLAB's .mat files, of every version."""

import io
import struct
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from ...core.errors import InputError
from ...core.limits import MAX_NESTING
from .nested import read_nested
from .sheet import TRIAL_NAMES, Sheet, count_known, refuse_size, refusing_damage, too_deep

_HEADER_BYTES = 128
_COMPRESSED = 15  # the type of a compressed variable
_BLOCK_BYTES = 2**16  # deflate packs at most about 1,000 bytes into one, so a block unpacks to at most 70 MB


def read_matlab(path: Path, content: bytes, known: set[str], wanted: str | None) -> Sheet:
    """The struct, cell array, matrix or loose vectors that hold the trials."""
    from scipy.io.matlab import matfile_version  # slow to import

    classes: list[str] = []  # of the objects that only MATLAB can decode
    with refusing_damage(path):
        major_version, _ = matfile_version(io.BytesIO(content))
        if major_version == 2:
            variables = _read_hdf5(path, classes)
        else:
            if major_version == 1:
                _refuse_large_unpacked(path, content)
            variables = _read_classic(path, content, classes)

    classes = [name for name in dict.fromkeys(classes) if name in ("table", "timetable", "string", "categorical")]
    if not classes:
        return read_nested(path, variables, known, wanted)
    unread = f"MATLAB {' and '.join(classes)} objects"
    remedy = (
        f"{path} holds {unread}, which only MATLAB can read. There, save a table T with writetable(T, 'trials.csv'), "
        "or convert strings and categories with cellstr and save again."
    )
    try:
        sheet = read_nested(path, variables, known, wanted)
    except InputError as error:
        raise InputError(f"{remedy} Without them: {error}") from None
    if count_known(sheet.header, known) < TRIAL_NAMES and wanted is None:
        raise InputError(remedy)
    return sheet._replace(notes=(*sheet.notes, f"its {unread} cannot be read, and were left out"))


def _arrange(elements: list[Any], shape: tuple[int, ...]) -> Any:
    """The elements of a cell or struct array, given row by row: as one value, a list, or a list of rows."""
    if len(elements) == 1:
        return elements[0]
    lengths = [length for length in shape if length != 1]
    if len(lengths) < 2 or not elements:
        return elements
    return [elements[start : start + lengths[-1]] for start in range(0, len(elements), lengths[-1])]


# Up to version 7. These go to SciPy directly: pymatreader loses all but the first elements of a 2-D struct array.


def _refuse_large_unpacked(path: Path, content: bytes) -> None:
    """Count the bytes that the variables unpack to, without keeping them."""
    byte_order = "<" if content[_HEADER_BYTES - 2 : _HEADER_BYTES] == b"IM" else ">"
    start = _HEADER_BYTES
    n_unpacked = 0
    while start + 8 <= len(content):
        kind, n_bytes = struct.unpack_from(f"{byte_order}II", content, start)
        variable = memoryview(content)[start + 8 : start + 8 + n_bytes]
        if len(variable) < n_bytes:
            raise EOFError("it ends in the middle of a variable")
        if kind == _COMPRESSED:
            unpacker = zlib.decompressobj()
            for at in range(0, n_bytes, _BLOCK_BYTES):
                n_unpacked += len(unpacker.decompress(variable[at : at + _BLOCK_BYTES]))
                refuse_size(path, n_bytes=n_unpacked)
        start += 8 + n_bytes


def _read_classic(path: Path, content: bytes, classes: list[str]) -> dict[str, Any]:
    from scipy.io.matlab import MatlabFunction, MatlabOpaque, loadmat

    def plain(value: Any, depth: int) -> Any:
        if depth > MAX_NESTING:
            raise too_deep(path)
        if isinstance(value, MatlabOpaque):
            names = [part for part in value.flat[0].item() if isinstance(part, bytes | str)]
            classes.extend(name.decode() if isinstance(name, bytes) else name for name in names[-1:])
            return None
        if isinstance(value, MatlabFunction) or not isinstance(value, np.ndarray) or not value.size:
            return None
        if value.dtype.names:
            fields = value.dtype.names
            structs = [{field: plain(element[field], depth + 1) for field in fields} for element in value.flat]
            return _arrange(structs, value.shape)
        if value.dtype == object:
            return _arrange([plain(cell, depth + 1) for cell in value.flat], value.shape)
        return value.flat[0] if value.size == 1 else value.squeeze()

    variables = loadmat(io.BytesIO(content))
    return {name: plain(value, 1) for name, value in variables.items() if not name.startswith("__")}


# Version 7.3, which is HDF5.


def _read_hdf5(path: Path, classes: list[str]) -> dict[str, Any]:
    import h5py
    from pymatreader import read_mat

    def restore(value: Any, stored: Any, depth: int) -> Any:
        """Give back what pymatreader leaves out: the shape of a cell array, and the elements of a struct array."""
        if depth > MAX_NESTING:
            raise too_deep(path)
        if "MATLAB_object_decode" in stored.attrs:
            classes.append(stored.attrs["MATLAB_class"].decode())
            return None
        if isinstance(stored, h5py.Group):
            if not isinstance(value, dict):
                return None  # a sparse matrix
            fields = {field: restore(value[field], stored[field], depth + 1) for field in sorted(value)}
            members: list[Any] = [stored[field] for field in fields]
            if members and all(map(is_field_of_struct_array, members)):
                return _structs(fields, members[0].shape[::-1])
            return fields
        if stored.dtype != object or stored.size == 1:
            return value
        cells = [restore(cell, file[link], depth + 1) for cell, link in zip(value, stored[()].flat, strict=True)]
        by_row = [cells[at] for at in np.arange(stored.size).reshape(stored.shape).T.flat]  # HDF5 has it transposed
        return by_row if is_field_of_struct_array(stored) else _arrange(by_row, stored.shape[::-1])

    def is_field_of_struct_array(stored: Any) -> bool:
        holds_links = isinstance(stored, h5py.Dataset) and stored.dtype == object and stored.size != 1
        return holds_links and "MATLAB_class" not in stored.attrs

    with h5py.File(path) as file:
        sizes: list[int] = []
        file.visititems(lambda _, stored: sizes.append(getattr(stored, "nbytes", 0)))
        refuse_size(path, n_bytes=sum(sizes))
        return restore(read_mat(path, ignore_fields=["#subsystem#"]), file, 0)


def _structs(fields: dict[str, list[Any]], shape: tuple[int, ...]) -> Any:
    """A struct array, from the values of each of its fields."""
    elements = zip(*fields.values(), strict=True)
    return _arrange([dict(zip(fields, values, strict=True)) for values in elements], shape)
