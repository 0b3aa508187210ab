"""Runs of the network as the published RTNet has them: its own choice, and its totals just as they were summed.

Blending thresholds or softening the choice would blur the totals. That changes the strategies unequally: PE, for one,
reads only the last step's overshoot of the threshold. So this read-out does neither.
"""

import numpy as np

from ...model import Bank
from ..rtnet.matching import PAPER_THRESHOLDS
from .choices import CAUTION, Draws, Observer, pick_runs
from .evidence import Blend, Trials

# The scale of the thresholds cannot be fitted, so they have the geometric mean of the paper's two.
MEAN_THRESHOLD = float(np.sqrt(PAPER_THRESHOLDS["speed"] * PAPER_THRESHOLDS["accuracy"]))
NEAR_MISS_WEIGHT = 0.05  # of a run in which the response tied with the network's choice, against one that it won
NEAR_MISS_DECAY = 4  # of that weight's log, for each SD of the totals by which the response fell short


def draw_totals(
    bank: Bank, observer: Observer, trials: Trials, n: int, rng: np.random.Generator, given: np.ndarray | None = None
) -> Draws:
    """Draw `n` runs for each trial: any, or those that end in the `given` responses.

    `bank` has the runs that the observer was fitted to, with either kind of summed evidence.

    Few runs or none end in a rare error. Runs in which that response came close stand in for them, with the totals of
    the response and of the network's choice exchanged.
    """
    n_runs = bank.choice.shape[2]
    n_options = observer.group.evidence.n_options
    totals = np.empty((len(trials), n, n_options), np.float32)
    steps = np.empty((len(trials), n), np.int16)
    choice = np.empty((len(trials), n), int)
    for difficulty, instruction, rows in trials.conditions():
        noise = Blend.at(observer.traits.noise[difficulty], len(bank.grid.noise))
        threshold = _nearest_threshold(observer, trials.instructions[instruction])
        # These three index the bank as [trial, run], over the runs of the three noise levels.
        level = noise.points.repeat(n_runs)
        run = np.tile(np.arange(n_runs), len(noise.points))
        image = trials.image[rows, None]
        weights = np.broadcast_to(noise.weights.repeat(n_runs), (len(rows), len(run)))
        if given is not None:
            chosen = bank.choice[level, threshold, run, image] - 1
            lead = bank.evidence[level, threshold, run, image, chosen].astype(np.float32)
            lead -= bank.evidence[level, threshold, run, image, given[rows, None]]
            usual_sd = bank.evidence[noise.points[1], threshold, 0].astype(np.float32).std()
            closeness = np.exp(-NEAR_MISS_DECAY * np.abs(lead) / usual_sd)
            weights = weights * np.where(chosen == given[rows, None], 1, NEAR_MISS_WEIGHT * closeness + 1e-9)
        picked = pick_runs(weights, n, rng)
        at = (level[picked], threshold, run[picked], image)
        totals[rows] = bank.evidence[at]
        steps[rows] = bank.steps[at]
        choice[rows] = bank.choice[at] - 1
    if given is not None:
        trial, draw = np.nonzero(choice != given[:, None])
        pair = np.array([choice[trial, draw], given[trial]])
        totals[trial, draw, pair] = totals[trial, draw, pair[::-1]]
        choice[:] = given[:, None]
    return Draws(np.ascontiguousarray(totals.transpose(2, 0, 1)), steps, choice)


def _nearest_threshold(observer: Observer, instruction: str) -> int:
    """The place on the bank's grid of the person's threshold for this instruction."""
    threshold = MEAN_THRESHOLD * np.exp(CAUTION.get(instruction, 0) * observer.traits.caution[0])
    threshold = (observer.fixed_thresholds or {}).get(instruction, threshold)
    return int(np.abs(np.log(np.array(observer.group.evidence.bank.grid.thresholds) / threshold)).argmin())
