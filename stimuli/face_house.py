"""The face/house task's image sets, and the noisy pictures made from them."""

import hashlib
import io
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self
from zipfile import BadZipFile

import numpy as np

from .equating import equate, mean_amplitude, through_aperture, with_amplitude
from .noise import random_bytes

SIDE = 160
HAXBY = "haxby2001"
DRAWN = "drawn"
_UNIT = 28  # stored steps for each RMS of an equated picture
_VERSION = 1


@dataclass(frozen=True)
class ImageSet:
    """Equated pictures, numbered from 1."""

    pictures: np.ndarray  # int8 (n, SIDE, SIDE), row 0 at the top
    categories: np.ndarray  # 1 for a face, 2 for a house
    files: np.ndarray  # the name of each one's source

    @classmethod
    def prepare(cls, source: str) -> Self:
        """From "haxby2001", "drawn", or the path of a folder that holds `faces` and `houses`."""
        from . import drawings, photographs  # only a new session needs Pillow and SciPy

        if source == DRAWN:
            groups = drawings.drawings(SIDE)
            names = [f"drawing {n + 1}" for n in range(sum(map(len, groups)))]
        else:
            files = photographs.haxby_files() if source == HAXBY else photographs.folder_files(Path(source))
            groups = [photographs.read_interiors(paths, SIDE) for paths in files]
            names = [path.name for paths in files for path in paths]
        pictures = np.rint(equate(groups) * _UNIT).clip(-127, 127).astype(np.int8)
        categories = np.repeat([1, 2], [len(group) for group in groups])
        return cls(pictures, categories, np.array(names))

    @classmethod
    def load(cls, path: Path | str) -> Self:
        """From a session's `*.images.npz`. Raises OSError if that is missing, damaged or too new."""
        try:
            with np.load(io.BytesIO(Path(path).read_bytes())) as stored:
                if stored["version"] > _VERSION:
                    raise OSError(f"{path} comes from a newer howsure. Upgrade howsure to read it.")
                return cls(stored["pictures"], stored["categories"], stored["files"])
        except (BadZipFile, EOFError, KeyError, ValueError):
            raise OSError(f"{path} is damaged. Copy it from another session that used the same pictures.") from None

    def to_bytes(self) -> bytes:
        """The content of the file that `load` reads."""
        arrays = {"pictures": self.pictures, "categories": self.categories, "files": self.files}
        content = io.BytesIO()
        np.savez(content, allow_pickle=False, version=_VERSION, **arrays)
        return content.getvalue()

    @cached_property
    def sha256(self) -> str:
        """A checksum of the pictures and their categories, but not of their files' names."""
        return hashlib.sha256(self.pictures.tobytes() + self.categories.astype(np.uint8).tobytes()).hexdigest()

    @cached_property
    def _amplitude(self) -> np.ndarray:
        return mean_amplitude(self.pictures)

    def noisy(self, image: int, contrast: float, noise_level: float, noise_seed: int) -> np.ndarray:
        """A picture in noise that has the pictures' spectrum: 128 * (1 + contrast * picture + noise_level * noise).

        Journals rebuild their stimuli with this method, so its output must never change.

        Args:
            image: The picture's number, from 1.
            contrast: Its RMS contrast.
            noise_level: The RMS contrast of the noise.
            noise_seed: With `image`, it decides the noise.

        Returns:
            Luminance as uint8 [SIDE, SIDE], with row 0 at the top.
        """
        white = random_bytes(noise_seed, image, self.pictures.shape[1:]).astype(float)
        noise = through_aperture(with_amplitude(white, self._amplitude))
        pattern = self.pictures[image - 1] * (contrast / _UNIT) + noise_level * noise
        return np.rint(128 * (1 + pattern)).clip(0, 255).astype(np.uint8)
