"""The pixel noise that people see."""

import hashlib
import math

import numpy as np

from .mnist import task_digits


def random_bytes(noise_seed: int, image: int, shape: tuple[int, ...]) -> np.ndarray:
    """Uniform random numbers from 0 to 255, as uint8 of this shape. A seed and an image always give the same.

    They come from SHAKE-256, a fixed standard, as a library's random generator may change between versions.
    """
    stream = hashlib.shake_256(f"{noise_seed}/{image}".encode()).digest(math.prod(shape))
    return np.frombuffer(stream, np.uint8).reshape(shape)


def noisy_digit(image: int, noise_level: float, noise_seed: int) -> np.ndarray:
    """A test image in uniform noise, as uint8 (28, 28) with row 0 at the top.

    Noise from 0 to `noise_level` is added to the digit (black 0, white 1), and the sum is scaled to fit.
    Journals rebuild their stimuli with this function, so its output must never change.
    """
    clean = task_digits(image).images
    noise = random_bytes(noise_seed, image, clean.shape)
    return np.rint((clean + float(noise_level) * noise) / (1 + noise_level)).astype(np.uint8)


def fingerprint(pixels: np.ndarray) -> str:
    """A short hash, stored with each trial, that proves a rebuilt image to be the one shown."""
    return hashlib.sha256(pixels.tobytes()).hexdigest()[:16]
