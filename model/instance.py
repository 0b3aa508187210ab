"""One trained RTNet on disk: a safetensors file of weights, with its recipe. Needs no torch."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import load_file, save

from ..core.writing import write_file
from ..stimuli import DIGITS
from .recipe import Recipe

WEIGHTS_VERSION = 2


@dataclass(frozen=True)
class Instance:
    """One trained network.

    Attributes:
        path: Its file.
        architecture: "compact" or "alexnet".
        recipe: How it was trained, and how it sees images.
        seed: The seed of its starting weights and its training.
        accuracy: The share of clean test images on which a single sample is correct.
        n_categories: The number of its outputs.
        own_pictures: Whether it was trained on a lab's pictures, and not on MNIST.
        subset: The number of training images, if that was cut down.
    """

    path: Path
    architecture: str
    recipe: Recipe
    seed: int
    accuracy: float
    n_categories: int = len(DIGITS)
    own_pictures: bool = False
    subset: int | None = None

    @classmethod
    def open(cls, path: Path) -> "Instance":
        """Read what a file says about its network, without the weights. Raises OSError if it is damaged."""
        try:
            with safe_open(path, "numpy") as file:
                about = json.loads(file.metadata()["howsure"])
            version = about.pop("version")
            if version > WEIGHTS_VERSION:
                raise OSError(f"{path} was written by a newer howsure. Upgrade howsure to use it.")
            about["recipe"] = Recipe(**about["recipe"])
            return cls(path, **about)
        except (SafetensorError, KeyError, TypeError, ValueError) as error:
            raise OSError(
                f"{path} is damaged or holds no RTNet weights. Delete it and run `howsure rtnet train` again."
            ) from error

    def weights(self) -> dict[str, np.ndarray]:
        """Read the weights, under the names of torch's `state_dict`."""
        return load_file(self.path)

    def save(self, weights: dict[str, np.ndarray]) -> None:
        """Write these weights to `path`, with the other attributes as the file's metadata."""
        about = {"version": WEIGHTS_VERSION, **vars(self)}
        about["recipe"] = self.recipe.model_dump()
        del about["path"]
        arrays = {name: np.ascontiguousarray(array) for name, array in weights.items()}
        write_file(self.path, save(arrays, {"howsure": json.dumps(about)}))
