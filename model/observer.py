"""The observer-network plug-in: whatever can fill an evidence bank for given pictures, and describe itself."""

import hashlib
import inspect
import json
import pickle
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Self, TypeVar

import numpy as np

from ..core.advice import option
from ..core.errors import InputError
from ..core.plugins import Registry
from ..stimuli import DIGITS, Digits, Labelled, task_digits
from .bank import Grid, Runs

DEFAULT_NETWORK = "rtnet"


class ObserverNetwork(ABC):
    """A classifier that stands in for a person's perception. Subclass it, and register it with `@observer_network`.

    A subclass must write `simulate`, `describe` and `methods`. It sees MNIST's digits 1 to 8, unless it sets `own`.

    Attributes:
        name: The name under which it was registered.
        own: The lab's own pictures, if it classifies those and not MNIST's digits.
    """

    name: ClassVar[str] = ""
    own: Labelled | None = None

    @abstractmethod
    def simulate(self, images: np.ndarray, grid: Grid) -> Runs:
        """Show each image `grid.runs(len(images))` times at each of `grid.noise`, and decide at all `grid.thresholds`.

        Args:
            images: The pictures' numbers, ascending. `self.pictures(images)` gives their pixels.
            grid: What to simulate. Every random number must follow from `grid.seed` and the images.
        """

    @abstractmethod
    def describe(self) -> dict[str, Any]:
        """Return all that decides its evidence, as plain data for `result.json`: its settings, its weights' hash."""

    @abstractmethod
    def methods(self, summed: str) -> str:
        """Return a sentence about it for a paper's methods. `summed` is the kind of evidence that the fit used."""

    @classmethod
    def load(cls, folder: Path | str | None = None) -> Self:
        """Return the network. One that has weights of its own overrides this, to read them from the user's folder."""
        if folder is not None:
            raise InputError(f"The network {cls.name} reads no folder of weights. Leave out {option('ensemble')}.")
        return cls()

    @property
    def title(self) -> str:
        """What a report calls it."""
        return self.name

    @property
    def n_options(self) -> int:
        """The number of categories between which it chooses."""
        return len(self.own.categories) if self.own else len(DIGITS)

    def pictures(self, numbers: np.ndarray) -> Digits:
        """Return the pictures with these numbers, from 1: among its own, or else in MNIST's test set.

        Their `images` are uint8 (n, side, side), and their `labels` count from 1.
        """
        if self.own:
            return Digits(self.own.images[numbers - 1], self.own.labels[numbers - 1])
        return task_digits(numbers)

    @cached_property
    def fingerprint(self) -> str | None:
        """A text that changes whenever its evidence would, under which its banks are cached.

        It covers the files that define the class, the description and the attributes, so an edit never meets a stale
        bank. It is None if they cannot be read, as for a class in a notebook. Its banks are then not cached.
        """
        import joblib

        classes = [each for each in type(self).__mro__ if issubclass(each, ObserverNetwork)]
        classes.remove(ObserverNetwork)
        try:
            sources = [Path(inspect.getfile(each)).read_text("utf-8") for each in classes]
            attributes = joblib.hash(vars(self))
        except (OSError, TypeError, ValueError, pickle.PicklingError):
            return None
        parts = [type(self).__qualname__, sources, attributes, self.describe()]
        return hashlib.sha256(json.dumps(parts, default=str).encode()).hexdigest()


NETWORKS: Registry[type[ObserverNetwork]] = Registry("network")
Network = TypeVar("Network", bound=ObserverNetwork)


def observer_network(name: str) -> Callable[[type[Network]], type[Network]]:
    """Return a decorator that registers a subclass of `ObserverNetwork`, for the setting `network`, under this name."""
    if not isinstance(name, str):
        raise InputError('A network needs a name. Write the line above its class as @observer_network("my-name").')

    def register(network: type[Network]) -> type[Network]:
        if not (isinstance(network, type) and issubclass(network, ObserverNetwork)):
            raise InputError(f"The network {name} must be a class that inherits from howsure.model.ObserverNetwork.")
        if network.__abstractmethods__:
            missing = ", ".join(sorted(network.__abstractmethods__))
            raise InputError(f"The network {name} is incomplete. Give its class these methods: {missing}.")
        NETWORKS.add(name, network)
        network.name = name
        return network

    return register


def load_network(name: str = DEFAULT_NETWORK, folder: Path | str | None = None) -> ObserverNetwork:
    """Return the registered network of this name, with the weights in `folder` or else its usual ones."""
    return NETWORKS.find(name).load(folder)
