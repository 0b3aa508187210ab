"""One kind of study, and how often each claim about it may be made."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Target:
    """The shares of studies between which a claim's rate should lie."""

    lowest: float = 0
    highest: float = 1


WRONG = Target(highest=0.05)
REPORTED = Target()  # measured, with no target


@dataclass(frozen=True)
class Scenario:
    """Studies of one kind of observer.

    Attributes:
        observers: Who is simulated, in a few words.
        study: Simulates and analyses the study with a given seed, and says for each claim whether it was made.
            It must be a module's function or a `partial` of one, so that a worker process can run it.
        targets: The allowed rate of each claim.
        n_studies: How many studies the full benchmark runs.
    """

    observers: str
    study: Callable[[int], Mapping[str, bool]]
    targets: Mapping[str, Target]
    n_studies: int = 100
