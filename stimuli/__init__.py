"""Image sets and their degradation: seed in, pixels out."""

from .face_house import DRAWN, HAXBY, ImageSet
from .labelled import Labelled
from .mnist import DIGITS, Digits, choose_images, task_digits, task_pool, training_digits
from .noise import fingerprint, noisy_digit

__all__ = [
    "DIGITS",
    "DRAWN",
    "HAXBY",
    "Digits",
    "ImageSet",
    "Labelled",
    "choose_images",
    "fingerprint",
    "noisy_digit",
    "task_digits",
    "task_pool",
    "training_digits",
]
