"""MNIST's digits 1-8. An image is known by its number in the test set, counted from 1."""

import gzip
import hashlib
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .downloads import public_files

DIGITS = (1, 2, 3, 4, 5, 6, 7, 8)

_MIRROR = "https://ossci-datasets.s3.amazonaws.com/mnist/"
_TRAINING_FILES = {
    "train-images-idx3-ubyte.gz": "440fcabf73cc546fa21475e81ea370265605f56be210a4024d2ca8f203523609",
    "train-labels-idx1-ubyte.gz": "3552534a0a558bbed6aed32b30c495cca23d567ec52cac8be1a0730e8010255c",
}


class Digits(NamedTuple):
    """Images, uint8 (n, 28, 28) with row 0 at the top, and their labels."""

    images: np.ndarray
    labels: np.ndarray


@cache
def _test_set() -> Digits:
    with np.load(Path(__file__).parent / "data" / "mnist_test.npz") as stored:
        return Digits(stored["images"], stored["labels"].astype(np.int64))


def task_digits(numbers: ArrayLike) -> Digits:
    """The test images with these numbers (1 to 10,000)."""
    images, labels = _test_set()
    index = np.asarray(numbers) - 1
    if ((index < 0) | (index >= len(labels))).any():
        raise IndexError(f"MNIST test images are numbered from 1 to {len(labels)}.")
    return Digits(images.take(index, axis=0), labels.take(index))


def task_pool() -> np.ndarray:
    """The numbers of all the test images that show a digit from 1 to 8."""
    return np.flatnonzero(np.isin(_test_set().labels, DIGITS)) + 1


def choose_images(per_digit: int, seed: int) -> np.ndarray:
    """Numbers of distinct test images, (8, per_digit). Asking for more only appends columns."""
    # A hash, unlike a random generator's stream, is the same in every library version.
    shuffled = sorted(task_pool(), key=lambda number: hashlib.sha256(f"{seed}/{number}".encode()).digest())
    pool = np.array(shuffled)
    labels = task_digits(pool).labels
    return np.stack([pool[labels == digit][np.arange(per_digit)] for digit in DIGITS])


def training_digits() -> Digits:
    """The training images of 1-8, from HOWSURE_DATA if it is set, or else downloaded on first use."""
    image_file, label_file = public_files("mnist", _MIRROR, _TRAINING_FILES)
    # Each file is a header of 16 or 8 bytes, and then a byte for each pixel or label.
    images = np.frombuffer(gzip.decompress(image_file.read_bytes()), np.uint8, offset=16).reshape(-1, 28, 28)
    labels = np.frombuffer(gzip.decompress(label_file.read_bytes()), np.uint8, offset=8).astype(np.int64)
    wanted = np.isin(labels, DIGITS)
    return Digits(images[wanted], labels[wanted])
