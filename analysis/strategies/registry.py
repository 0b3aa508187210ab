"""The strategy plug-in: one function, and the parts of a read-out that it needs from its family."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...core.advice import option
from ...core.errors import InputError
from ...core.plugins import Registry
from .readout import PARTS, Options, Readout

Rule = Callable[[Readout], np.ndarray]


@dataclass(frozen=True)
class Strategy:
    """A registered rule. Call it with a `Readout`. Names that share a rule have equal strategies.

    Attributes:
        rule: The function that was registered.
        declared_needs: The parts that its author said it needs, or None if they did not say.
    """

    rule: Rule
    declared_needs: frozenset[str] | None = None

    def __call__(self, readout: Readout) -> np.ndarray:
        """Return the confidence variable of each of the read-out's n trials, (n,). More means surer."""
        values = np.asarray(self.rule(readout))
        function = getattr(self.rule, "__name__", repr(self.rule))
        if values.shape != readout.weight.shape:
            raise InputError(
                f"The strategy {function} returned the shape {values.shape} for {len(readout.weight):,} trials. "
                "Make it return one number for each trial."
            )
        if not np.isfinite(values).all():
            raise InputError(
                f"The strategy {function} returned NaN or infinity. Make it return a finite number for each trial. "
                "Evidence can be zero or negative."
            )
        return values

    @cached_property
    def needs(self) -> frozenset[str]:
        """The `PARTS` that a family must supply: as declared, or else those without which the rule fails."""
        if self.declared_needs is not None:
            return self.declared_needs
        whole = _example_readout()
        if not self._runs_on(whole):
            # A faulty rule shows its own error when it is fitted, and must not stop the fits of other models.
            return frozenset()
        return frozenset(part for part in PARTS if not self._runs_on(replace(whole, **{part: None})))

    def _runs_on(self, readout: Readout) -> bool:
        try:
            with np.errstate(all="ignore"):
                self.rule(readout)
        except Exception:
            return False
        return True


STRATEGIES: Registry[Strategy] = Registry("strategy")


def strategy(*names: str, needs: str | Collection[str] | None = None) -> Callable[[Rule], Rule]:
    """Register a confidence strategy. It joins only the families of models that can supply what it needs.

    Args:
        names: What it is called. Names that share a rule are one model, and are shown as tied.
        needs: The parts of the `Readout` that it uses: any of "evidence", "log_posterior" and "bias". If this is left
            out, they are found by trying the rule on a few made-up trials without each part in turn.

    Returns:
        A decorator for a function that takes a `Readout` of n trials and returns n numbers, where more means surer.

    Example:
        >>> @strategy("Lead", needs="evidence")
        ... def lead_over_the_mean(readout):
        ...     return readout.evidence.chosen - readout.evidence.others.mean(axis=0)
    """
    if not names or not all(isinstance(name, str) for name in names):
        raise InputError('A strategy needs a name. Write the line above its function as @strategy("MyName").')
    if isinstance(needs, str):
        needs = [needs]
    for part in needs or ():
        if part not in PARTS:
            raise InputError(f"A read-out has no part {part!r}. Choose what {names[0]} needs from: {', '.join(PARTS)}.")
    declared_needs = None if needs is None else frozenset(needs)

    def register(rule: Rule) -> Rule:
        registered = Strategy(rule, declared_needs)
        for name in names:
            STRATEGIES.add(name, registered)
        return rule

    return register


def strategies_for(parts: Collection[str]) -> tuple[str, ...]:
    """Return the names of the strategies that a family can serve, given the `PARTS` that its read-outs have."""
    return tuple(name for name, registered in STRATEGIES.items() if registered.needs <= set(parts))


def check_served(name: str, parts: Collection[str]) -> None:
    """Raise an `InputError` unless a family whose read-outs have these `PARTS` can serve the named strategy."""
    name = STRATEGIES.name_of(name)
    missing = sorted(STRATEGIES[name].needs - set(parts))
    if missing:
        raise InputError(
            f"The strategy {name} reads {' and '.join(missing)}, which only the individual fits supply. "
            f"Fit it with {option('models', f'individual:{name}')}"
        )


def _example_readout() -> Readout:
    """A few made-up trials of the digit task, with every part."""
    n_options = 8
    n_trials = 32
    rng = np.random.default_rng(0)
    evidence = rng.uniform(0.1, 3, (n_options, n_trials))
    choice = evidence.argmax(axis=0) + 1
    return Readout(
        evidence=Options.split(evidence, choice),
        log_posterior=Options.split(np.log(evidence / evidence.sum(axis=0)), choice),
        weight=np.ones(n_trials),
        bias=Options.split(rng.normal(0, 0.1, evidence.shape), choice),
    )
