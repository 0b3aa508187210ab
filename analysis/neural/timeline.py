"""Real time in a recording whose samples were stored end to end across its pauses."""

from typing import NamedTuple, Self

import numpy as np


class Annotation(NamedTuple):
    onset: float  # seconds from the first sample
    duration: float  # seconds
    label: str


class Timeline(NamedTuple):
    """The stretches of a recording between its pauses."""

    rate: float  # samples a second
    bounds: np.ndarray  # each stretch's first sample, and then the number of samples
    starts: np.ndarray  # each stretch's beginning, in seconds from the first sample

    @classmethod
    def unbroken(cls, rate: float, n_samples: int) -> Self:
        """Return the timeline of a recording that has no pause."""
        return cls(rate, np.array([0, n_samples]), np.zeros(1))

    @property
    def time_paused(self) -> float:
        """The seconds in all pauses."""
        return float(self.starts[-1] - self.bounds[-2] / self.rate)

    def time_of(self, samples: np.ndarray) -> np.ndarray:
        """The real times of stored samples, in seconds from the first."""
        stretches = np.searchsorted(self.bounds[1:-1], samples, "right")
        return self.starts[stretches] + (samples - self.bounds[stretches]) / self.rate

    def locate(self, time: float) -> tuple[float, int, int]:
        """The stored sample at a real time, and the first sample and the end of the last stretch to begin by then.

        A time within a pause gives a sample past that end.
        """
        stretch = int(np.searchsorted(self.starts[1:], time, "right"))
        first = int(self.bounds[stretch])
        return first + (time - self.starts[stretch]) * self.rate, first, int(self.bounds[stretch + 1])
