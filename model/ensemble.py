"""Trained weights on disk: a folder with one safetensors file for each instance. Needs no torch."""

import hashlib
import json
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import load_file

from .files import save_atomically
from .recipe import Recipe

WEIGHTS_VERSION = 1
SHIPPED = Path(__file__).parent / "weights"


@dataclass(frozen=True)
class Instance:
    """One trained network."""

    path: Path
    architecture: str
    recipe: Recipe
    seed: int
    accuracy: float  # of a single sample, on clean test digits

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
        save_atomically(weights, self.path, {"howsure": json.dumps(about)})


@dataclass(frozen=True)
class Ensemble:
    """Instances whose trials are pooled."""

    instances: tuple[Instance, ...]
    sha256: str  # of the files, so of weights and recipes alike

    @classmethod
    def load(cls, folder: Path | str | None = None) -> "Ensemble":
        """The ensemble in a folder written by `howsure rtnet train`; by default the shipped one."""
        paths = sorted(Path(folder or SHIPPED).glob("*.safetensors"))
        if not paths:
            raise OSError(f"{folder} holds no RTNet weights. Make some with `howsure rtnet train --out {folder}`.")
        digest = hashlib.sha256()
        for path in paths:
            digest.update(path.read_bytes())
        return cls(tuple(map(Instance.open, paths)), digest.hexdigest())
