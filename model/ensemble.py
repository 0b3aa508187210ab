"""Trained weights on disk: a folder with one safetensors file for each instance. Needs no torch."""

import hashlib
import json
from dataclasses import asdict, dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import load_file, save

from ..core.writing import write_file
from ..stimuli import DIGITS, Digits, Labelled, choose_images, task_digits
from .recipe import Recipe

WEIGHTS_VERSION = 2
PICTURES = "pictures.npz"  # beside the weights that were trained on them
SHIPPED = Path(__file__).parent / "weights"


@dataclass(frozen=True)
class Instance:
    """One trained network."""

    path: Path
    architecture: str
    recipe: Recipe
    seed: int
    accuracy: float  # of a single sample, on clean test images
    n_categories: int = len(DIGITS)
    own_pictures: bool = False  # a lab's, and not MNIST
    subset: int | None = None  # the number of training images, if it was cut down

    @classmethod
    def open(cls, path: Path) -> "Instance":
        try:
            with safe_open(path, "numpy") as file:
                about = json.loads(file.metadata()["howsure"])
            if about.pop("version") > WEIGHTS_VERSION:
                raise OSError(f"{path} was written by a newer howsure. Upgrade howsure to use it.")
            return cls(path, **about | {"recipe": Recipe(**about["recipe"])})
        except (SafetensorError, KeyError, TypeError, ValueError) as error:
            raise OSError(
                f"{path} is damaged or holds no RTNet weights. Delete it and run `howsure rtnet train` again."
            ) from error

    def weights(self) -> dict[str, np.ndarray]:
        return load_file(self.path)

    def save(self, weights: dict[str, np.ndarray]) -> None:
        about = {"version": WEIGHTS_VERSION, **asdict(self)}
        del about["path"]
        arrays = {name: np.ascontiguousarray(array) for name, array in weights.items()}
        write_file(self.path, save(arrays, {"howsure": json.dumps(about)}))


@dataclass(frozen=True)
class Ensemble:
    """Instances whose trials are pooled."""

    instances: tuple[Instance, ...]
    sha256: str  # of the files, so of weights and recipes alike
    own: Labelled | None = None

    @classmethod
    def load(cls, folder: Path | str | None = None) -> "Ensemble":
        """The ensemble in a folder written by `howsure rtnet train`; by default the shipped one."""
        paths = sorted(Path(folder or SHIPPED).glob("[!.]*.safetensors"))
        if not paths:
            raise OSError(f"{folder} holds no RTNet weights. Make some with `howsure rtnet train --out {folder}`.")
        # Opening and hashing the files is slow, so it is done again only if one of them has changed.
        stamps = tuple(_stamp(path) for path in (*paths, paths[0].with_name(PICTURES)) if path.exists())
        return _read_ensemble(tuple(paths), stamps)

    def pictures(self, numbers: np.ndarray) -> Digits:
        """Those with these numbers, from 1: among its own, or else in MNIST's test set."""
        return Digits(self.own.images[numbers - 1], self.own.labels[numbers - 1]) if self.own else task_digits(numbers)

    def some_images(self, per_category: int) -> tuple[int, ...]:
        if not self.own:
            return tuple(choose_images(per_category, seed=0).ravel().tolist())
        rank = np.arange(len(labels := self.own.labels)) - np.searchsorted(labels, labels)
        return tuple((np.flatnonzero(rank < per_category) + 1).tolist())


def _stamp(path: Path) -> tuple[int, ...]:
    """Numbers that change when a file is rewritten or replaced."""
    status = path.stat()
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


@lru_cache(4)
def _read_ensemble(paths: tuple[Path, ...], _stamps: tuple[tuple[int, ...], ...]) -> Ensemble:
    """The ensemble with these files of weights. The stamps serve only as a part of the cache's key."""
    folder = paths[0].parent
    instances = tuple(map(Instance.open, paths))
    if len({(each.own_pictures, each.n_categories, each.recipe.published_noise) for each in instances}) > 1:
        raise OSError(f"{folder} holds networks for different pictures or noise. Keep each kind in its own folder.")
    digest = hashlib.sha256()
    for path in paths:
        digest.update(path.read_bytes())
    if not instances[0].own_pictures:
        return Ensemble(instances, digest.hexdigest())
    digest.update((folder / PICTURES).read_bytes())
    return Ensemble(instances, digest.hexdigest(), Labelled.load(folder / PICTURES))
