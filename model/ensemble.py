"""RTNet as an observer network: a folder of trained instances, whose trials are pooled. Loading it needs no torch."""

import hashlib
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from ..core.advice import quoted
from ..stimuli import Labelled, choose_images
from .bank import Grid, Runs
from .instance import Instance
from .observer import DEFAULT_NETWORK, ObserverNetwork, observer_network

PICTURES = "pictures.npz"  # beside the weights that were trained on them
WEIGHT_FILES = "[!.]*.safetensors"  # a hidden file is one that is still being written
SHIPPED = Path(__file__).parent / "weights"


@observer_network(DEFAULT_NETWORK)
@dataclass(frozen=True)
class Ensemble(ObserverNetwork):
    """Instances of RTNet, which take turns over a bank's runs and images.

    Attributes:
        instances: The trained networks.
        sha256: The hash of their files, and so of weights and recipes alike.
        own: The lab's pictures on which they were trained, or None for MNIST.
    """

    instances: tuple[Instance, ...]
    sha256: str
    own: Labelled | None = None  # pyright: ignore[reportIncompatibleVariableOverride]

    @classmethod
    def load(cls, folder: Path | str | None = None) -> "Ensemble":
        """The ensemble in a folder written by `howsure rtnet train`; by default the shipped one."""
        paths = sorted(Path(folder or SHIPPED).glob(WEIGHT_FILES))
        if not paths:
            raise OSError(
                f"{folder} holds no RTNet weights. Make some with `howsure rtnet train --out {quoted(str(folder))}`."
            )
        # Opening and hashing the files is slow, so it is done again only if one of them has changed.
        files = [*paths, paths[0].with_name(PICTURES)]
        stamps = tuple(_stamp(path) for path in files if path.exists())
        return cls(*_read_ensemble(tuple(paths), stamps))

    def simulate(self, images: np.ndarray, grid: Grid) -> Runs:
        """Simulate every trial of the grid, on the device given to `on_device`."""
        from .simulation import simulate_runs  # loads torch

        return simulate_runs(self.instances, self.pictures(images).images, images, grid)

    def describe(self) -> dict[str, Any]:
        """The weights' hash, and how the instances were made."""
        return {
            "ensemble_sha256": self.sha256,
            "n_instances": len(self.instances),
            "architecture": self.instances[0].architecture,
            "recipe": self.instances[0].recipe.model_dump(),
        }

    def methods(self, summed: str) -> str:
        """The sentence about RTNet for a paper's methods."""
        instances = f"{len(self.instances)} {self.instances[0].architecture} instances"
        outputs = "softmax outputs" if summed == "softmax" else summed
        return f"RTNet (Rafiei et al. 2024) had {instances}, and summed its {outputs}."

    @property
    def title(self) -> str:
        """What a report calls it."""
        return "RTNet"

    @cached_property
    def fingerprint(self) -> str | None:
        """The weights' hash. A change in howsure's own code raises BANK_VERSION, but a lab's subclass cannot."""
        if type(self) is Ensemble:
            return self.sha256
        return super().fingerprint

    def some_images(self, per_category: int) -> tuple[int, ...]:
        """Return the numbers of up to so many pictures of each category, the same ones every time."""
        if not self.own:
            return tuple(choose_images(per_category, seed=0).ravel().tolist())
        labels = self.own.labels  # ascending
        place_in_category = np.arange(len(labels)) - np.searchsorted(labels, labels)
        numbers = np.flatnonzero(place_in_category < per_category) + 1
        return tuple(numbers.tolist())


def _stamp(path: Path) -> tuple[int, ...]:
    """Numbers that change when a file is rewritten or replaced."""
    status = path.stat()
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


@lru_cache(4)
def _read_ensemble(
    paths: tuple[Path, ...], _stamps: tuple[tuple[int, ...], ...]
) -> tuple[tuple[Instance, ...], str, Labelled | None]:
    """The attributes of the ensemble with these files. The stamps serve only as a part of the cache's key."""
    folder = paths[0].parent
    instances = tuple(map(Instance.open, paths))
    kinds = {(each.own_pictures, each.n_categories, each.recipe.published_noise) for each in instances}
    if len(kinds) > 1:
        raise OSError(f"{folder} holds networks for different pictures or noise. Keep each kind in its own folder.")
    digest = hashlib.sha256()
    for path in paths:
        digest.update(path.read_bytes())
    if not instances[0].own_pictures:
        return instances, digest.hexdigest(), None
    digest.update((folder / PICTURES).read_bytes())
    return instances, digest.hexdigest(), Labelled.load(folder / PICTURES)
