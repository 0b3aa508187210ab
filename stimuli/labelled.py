"""A lab's own labelled pictures, as a network sees them."""

import io
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self
from zipfile import BadZipFile

import numpy as np

from .face_house import ImageSet

if TYPE_CHECKING:
    from PIL import Image

MAX_CATEGORIES = 32
MAX_PICTURES = 20_000
_VERSION = 1


@dataclass(frozen=True)
class Labelled:
    """Pictures numbered from 1, by category and then by name."""

    images: np.ndarray  # uint8 (n, side, side)
    labels: np.ndarray  # from 1
    categories: np.ndarray  # their names
    files: np.ndarray

    @classmethod
    def prepare(cls, source: Path, side: int) -> Self:
        """From a folder with a subfolder for each category, or from a face/house session's `*.images.npz`."""
        from tqdm import tqdm

        from .photographs import pictures_in, read_picture

        if source.is_file():
            return cls.of_session(ImageSet.load(source), side)
        folders = sorted((path for path in source.iterdir() if path.is_dir() and path.name[0] != "."), key=str)
        found = {folder.name: pictures_in(folder) for folder in folders}
        groups = {name: paths for name, paths in found.items() if paths}
        sizes = [len(group) for group in groups.values()]
        if not 2 <= len(groups) <= MAX_CATEGORIES or min(sizes) < 5 or sum(sizes) > MAX_PICTURES:
            raise OSError(
                f"{source} has {len(groups)} subfolders with pictures, and {sum(sizes):,} pictures. Give it one "
                f"for each of 2 to {MAX_CATEGORIES} categories, with at least 5 pictures in each and at most "
                f"{MAX_PICTURES:,} in all."
            )
        paths = [path for group in groups.values() for path in group]
        progress = tqdm(paths, "Reading pictures", delay=2, leave=False)
        images = np.array([_scaled(read_picture(path), side) for path in progress])
        files = np.array([f"{path.parent.name}/{path.name}" for path in paths])
        labels = np.arange(1, len(groups) + 1).repeat(sizes)
        return cls(images, labels, np.array(list(groups)), files)

    @classmethod
    def of_session(cls, shown: ImageSet, side: int) -> Self:
        """A face/house session's pictures, in its order, scaled to `side` pixels."""
        from PIL import Image

        images = np.array([_scaled(Image.fromarray(picture.astype(np.float32)), side) for picture in shown.pictures])
        return cls(images, shown.categories, np.array(["face", "house"]), shown.files)

    @property
    def from_session(self) -> bool:
        """Whether these came from a session, which names its files without their folders."""
        return "/" not in self.files[0]

    @classmethod
    def load(cls, path: Path) -> Self:
        """From the file beside a lab's trained networks. Raises OSError if that is missing, damaged or too new."""
        try:
            with np.load(io.BytesIO(path.read_bytes())) as stored:
                if stored["version"] > _VERSION:
                    raise OSError(f"{path} comes from a newer howsure. Upgrade howsure to read it.")
                return cls(stored["images"], stored["labels"], stored["categories"], stored["files"])
        except (BadZipFile, EOFError, KeyError, ValueError, zlib.error):
            raise OSError(f"{path} is damaged. Delete it, and run `howsure rtnet train` as before.") from None

    def to_bytes(self) -> bytes:
        """The content of the file that `load` reads."""
        content = io.BytesIO()
        np.savez_compressed(content, allow_pickle=False, version=_VERSION, **vars(self))
        return content.getvalue()

    def same_as(self, other: "Labelled") -> bool:
        """Whether both have the same pixels, labels and names."""
        return all(np.array_equal(mine, vars(other)[name]) for name, mine in vars(self).items())


def _scaled(picture: "Image.Image", side: int) -> np.ndarray:
    """A picture's central square as uint8 [side, side], with its greys stretched from 0 to 255."""
    from PIL import Image

    width, height = picture.size
    edge = min(width, height)
    centre = ((width - edge) / 2, (height - edge) / 2, (width + edge) / 2, (height + edge) / 2)
    grey = np.asarray(picture.resize((side, side), Image.Resampling.LANCZOS, centre))
    return np.rint(255 * (grey - grey.min()) / max(np.ptp(grey), 1e-6)).astype(np.uint8)
