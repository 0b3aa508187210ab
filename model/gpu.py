"""Finding a GPU, and what torch must do differently on one."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from ..core.advice import option
from .device import CPU, check_device_name


def device_named(name: str) -> torch.device:
    """The torch device called "cpu", "cuda" or "cuda:N". Raises OSError if this machine lacks it."""
    check_device_name(name)
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise OSError(
            f"torch {torch.__version__} finds no {name}. Install a CUDA build of torch, "
            f"or give {option('device', CPU)}."
        )
    return device


@contextmanager
def explain_full_gpu() -> Iterator[None]:
    """Turn torch's error for a GPU that is out of memory into one that names the remedy. Also a decorator."""
    try:
        yield
    except torch.OutOfMemoryError as error:
        raise OSError(
            f"The GPU has too little free memory. Close other programs that use it, or give {option('device', CPU)}."
        ) from error


@contextmanager
def fast_products(device: torch.device) -> Iterator[None]:
    """Within this, a GPU multiplies matrices in TF32, as it does convolutions by default. The CPU is unaffected.

    TF32 rounds the factors to the 10 bits of half precision, in which the weights are stored anyway.
    """
    earlier = torch.get_float32_matmul_precision()
    if device.type == "cuda":
        torch.set_float32_matmul_precision("high")
    try:
        yield
    finally:
        torch.set_float32_matmul_precision(earlier)
