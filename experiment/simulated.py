"""Simulated sessions: what their observer must be, and how a plan is marked as theirs."""

import random
import typing
from dataclasses import dataclass, replace
from typing import Any

from ..core.advice import option
from ..core.errors import InputError
from ..trials import PlannedTrial
from .plans import SessionPlan
from .tasks import SimulatedAnswer, Task


class SimulatedObserver(typing.Protocol):
    """Answers trials in a person's place."""

    @property
    def truth(self) -> dict[str, Any]:
        """Its true parameters, for the journal's header. "strategy" names its kind."""
        ...

    def __call__(self, trial: PlannedTrial) -> tuple[int, float, int, float]:
        """The fields of a `SimulatedAnswer`. It is asked at each prompt, so a trial must always give the same."""
        ...


@dataclass(frozen=True)
class TaskObserver:
    """The observer that a task supplies through `simulated_answer`."""

    task: Task
    seed: int

    @property
    def truth(self) -> dict[str, Any]:
        return {"strategy": self.task.protocol.task, "seed": self.seed}

    def __call__(self, trial: PlannedTrial) -> SimulatedAnswer:
        rng = random.Random(f"{self.seed} {trial.phase} {trial.trial}")
        answer = SimulatedAnswer(*self.task.simulated_answer(trial, rng))
        n_choices = self.task.protocol.n_choices
        n_ratings = self.task.protocol.n_ratings
        if answer.response not in range(1, n_choices + 1) or answer.confidence not in range(1, n_ratings + 1):
            raise InputError(
                f"{type(self.task).__name__}.simulated_answer gave {answer}. "
                f"Make its response a whole number from 1 to {n_choices}, and its confidence one from 1 to {n_ratings}."
            )
        return answer


def earlier_strategy(plan: SessionPlan) -> str | None:
    """The kind of simulated observer with which a resumed session began."""
    return plan.header.observer["strategy"] if plan.header.observer else None


def as_simulated(plan: SessionPlan, observer: SimulatedObserver) -> SessionPlan:
    """The plan, with its header marked as this observer's. A resumed session must keep its kind of observer."""
    earlier = earlier_strategy(plan)
    present = observer.truth["strategy"]
    if earlier not in (None, present):
        raise InputError(
            f"The session began with a simulated {earlier} observer, and cannot go on with a simulated {present} "
            f"observer. Leave out {option('strategy')}."
        )
    header = plan.header.model_copy(update={"observer": plan.header.observer or observer.truth})
    return replace(plan, header=header)
