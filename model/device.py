"""Choosing where evidence banks are simulated: on the CPU, or on a CUDA GPU.

This needs no torch, as the device is part of a bank's cache key and a fit from a cached bank never loads torch.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from ..core.advice import option
from ..core.errors import InputError

CPU = "cpu"


@dataclass
class _Choice:
    name: str = CPU


_chosen = _Choice()


def check_device_name(name: str) -> None:
    """Raise InputError unless the name is "cpu", "cuda" or "cuda:N"."""
    if not re.fullmatch(r"cpu|cuda(:(0|[1-9][0-9]?))?", name):
        raise InputError(f"There is no device {name!r}. Give {option('device', CPU)} or {option('device', 'cuda')}.")


@contextmanager
def on_device(name: str) -> Iterator[None]:
    """Within this, evidence banks are simulated on the named device. Otherwise they are simulated on the CPU.

    The GPU is looked for only when a bank must be simulated, so a machine without one can use a GPU's cached banks.

    Args:
        name: "cpu", "cuda", or one GPU of several, such as "cuda:1".
    """
    check_device_name(name)
    earlier = _chosen.name
    _chosen.name = name
    try:
        yield
    finally:
        _chosen.name = earlier


def current_device() -> str:
    """The name given to `on_device`, or "cpu" outside it."""
    return _chosen.name


def device_kind() -> str:
    """Either "cpu" or "cuda". The two kinds draw different random numbers from the same seed."""
    return _chosen.name.partition(":")[0]
