"""The simulated participants of the built-in tasks. A plug-in task supplies its own, in `Task.simulated_answer`."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from ...core.advice import option
from ...core.errors import InputError
from ...core.plugins import Registry
from ...trials import Header, PlannedTrial
from .faces import FaceObserver


class ObserverKind(NamedTuple):
    """How one task is simulated.

    Attributes:
        make: Gives the observer of a session, from its header, its planned trials and a confidence strategy or None.
        has_strategies: Whether a confidence strategy can be chosen.
        d_prime: The usual observer's d' at a level, for a task with two choices.
    """

    make: Callable[[Header, Sequence[PlannedTrial], Any], Any]
    has_strategies: bool = False
    d_prime: Callable[[float], float] | None = None


def _digit_observer(header: Header, planned: Sequence[PlannedTrial], strategy: str | None) -> Any:
    from ..strategies import PARTS_WITHOUT_BIAS, STRATEGIES, check_served
    from .digits import DigitObserver  # loads torch
    from .traits import Traits

    name = STRATEGIES.name_of(strategy or Traits.strategy)
    check_served(name, PARTS_WITHOUT_BIAS)
    return DigitObserver(Traits(name).rating(header.settings.n_ratings), planned, header.seed)


def _face_observer(header: Header, planned: Sequence[PlannedTrial], strategy: None) -> FaceObserver:
    return FaceObserver(header.seed, header.settings.n_ratings)


OBSERVERS = Registry[ObserverKind]("simulated observer")  # by task
OBSERVERS.add("digits", ObserverKind(_digit_observer, has_strategies=True))
OBSERVERS.add("faces", ObserverKind(_face_observer, d_prime=FaceObserver.d_prime))


def built_in_observer(header: Header, planned: Sequence[PlannedTrial], strategy: str | None = None) -> Any:
    """The simulated participant of a session.

    Args:
        header: The session's. If it is being resumed, its observer keeps the strategy with which it began.
        planned: Its practice and main trials.
        strategy: A confidence strategy, for an observer that can have one.
    """
    task = header.settings.task
    if task not in OBSERVERS:
        raise InputError(f"The task {task} has no simulated observer. Give its class a method simulated_answer.")
    kind = OBSERVERS[task]
    if strategy and not kind.has_strategies:
        raise InputError(
            f"{option('strategy')} is for the digit task, or for a patient with {option('eeg')}. Leave it out."
        )
    if kind.has_strategies and header.observer:
        strategy = strategy or header.observer["strategy"]
    return kind.make(header, planned, strategy)
