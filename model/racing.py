"""The race to a threshold: a network's noisy outputs are summed over steps, until one option's total is high enough."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Decisions:
    """One decision for each of n trials. Where there are several thresholds, every array has them as a first axis.

    Attributes:
        choice: The chosen option, from 1, (n,).
        steps: The number of steps that it took, (n,).
        evidence: The softmax outputs summed over those steps, (n, options). These totals race to the threshold.
        logits: The same steps' logits, summed, (n, options).
        timed_out: Whether no total reached the threshold within `max_steps`, so that the leader was chosen, (n,).
    """

    choice: np.ndarray
    steps: np.ndarray
    evidence: np.ndarray
    logits: np.ndarray
    timed_out: np.ndarray


def race(
    take_step: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]],
    n_trials: int,
    n_options: int,
    thresholds: Sequence[float],
    max_steps: int | None = None,
) -> Decisions:
    """Run trials until an option's summed softmax output reaches the threshold. One run serves all the thresholds.

    Args:
        take_step: Given the ascending indices of the m trials that are still running, returns one more noisy sample
            of their softmax outputs and of their logits, each (m, options).
        n_trials: The number of trials.
        n_options: The number of options.
        thresholds: The totals at which a decision is made.
        max_steps: The leader is chosen after this many steps. By default no trial is cut short.

    Returns:
        The decisions, indexed [threshold, trial].
    """
    if max_steps is None:
        # Softmax outputs sum to 1, so the leader gains at least its share at each step.
        max_steps = math.ceil(n_options * max(thresholds)) + 1
    shape = (len(thresholds), n_trials)
    decisions = Decisions(
        choice=np.zeros(shape, np.int8),
        steps=np.zeros(shape, np.int32),
        evidence=np.zeros((*shape, n_options), np.float32),
        logits=np.zeros((*shape, n_options), np.float32),
        timed_out=np.zeros(shape, bool),
    )
    # These four cover only the trials that have yet to reach some threshold.
    running = np.arange(n_trials)
    summed_outputs = np.zeros((n_trials, n_options), np.float32)
    summed_logits = np.zeros((n_trials, n_options), np.float32)
    undecided = np.ones(shape, bool)
    for step in range(1, max_steps + 1):
        outputs, logits = take_step(running)
        summed_outputs += outputs
        summed_logits += logits
        leader = summed_outputs.argmax(axis=1)
        reached = summed_outputs[np.arange(len(running)), leader] >= np.array(thresholds)[:, None]

        threshold, row = np.nonzero(undecided & (reached | (step == max_steps)))
        ended = (threshold, running[row])
        decisions.choice[ended] = leader[row] + 1
        decisions.steps[ended] = step
        decisions.evidence[ended] = summed_outputs[row]
        decisions.logits[ended] = summed_logits[row]
        decisions.timed_out[ended] = ~reached[threshold, row]

        undecided &= ~reached
        goes_on = undecided.any(axis=0)
        if not goes_on.any():
            break
        if not goes_on.all():
            running = running[goes_on]
            summed_outputs = summed_outputs[goes_on]
            summed_logits = summed_logits[goes_on]
            undecided = undecided[:, goes_on]
    return decisions
