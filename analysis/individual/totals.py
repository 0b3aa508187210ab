"""Runs of the network as the published RTNet has them: its own choice, and its totals just as they were summed.

Blending thresholds or softening the choice would blur the totals. That changes the strategies unequally: PE, for one,
reads only the last step's overshoot of the threshold. So this read-out does neither.
"""

import numpy as np

from ...model import Bank
from ..rtnet.coding import CodedTrials
from ..rtnet.matching import PAPER_THRESHOLDS
from .choices import ChoiceModel, Draws, pick_runs

# The scale of the thresholds cannot be fitted, so they have the geometric mean of the paper's two.
MEAN_THRESHOLD = float(np.sqrt(PAPER_THRESHOLDS["speed"] * PAPER_THRESHOLDS["accuracy"]))
NEAR_MISS_WEIGHT = 0.05  # of a run in which the response tied with the network's choice, against one that it won
NEAR_MISS_DECAY = 4  # of that weight's log, for each SD of the totals by which the response fell short


def draw_totals(
    bank: Bank,
    model: ChoiceModel,
    trials: CodedTrials,
    n_draws: int,
    rng: np.random.Generator,
    given: np.ndarray | None = None,
) -> Draws:
    """Like `ChoiceModel.draw`, but the draws have the network's own choices, and its totals as their evidence.

    Few runs or none end in a rare error. Runs in which that response came close stand in for them, with the totals of
    the response and of the network's choice exchanged. Against 1 for a run that the response won, such a run weighs
    NEAR_MISS_WEIGHT * exp(-NEAR_MISS_DECAY * |total of the choice - total of the response| / SD of the totals).

    Args:
        bank: The runs that the model was fitted to, with either kind of summed evidence.
        model: The person, whose noise and thresholds are used.
        trials: Their images and conditions are used.
        n_draws: The number for each trial.
        rng: The source of random numbers.
        given: A response for each trial, from 0, in which all its draws are to end.
    """
    totals = np.empty((len(trials), n_draws, bank.n_options), np.float32)
    steps = np.empty((len(trials), n_draws), np.int16)
    choice = np.empty((len(trials), n_draws), int)
    for difficulty, instruction, rows in trials.by_condition():
        noise = model.noise_blend(difficulty)
        own_threshold = model.threshold(trials.levels.instructions[instruction], geometric_mean=MEAN_THRESHOLD)
        threshold = bank.nearest_threshold(own_threshold)
        # These three index the bank as [trial, run], over the runs of the three noise levels.
        level = noise.points.repeat(bank.n_runs)
        run = np.tile(np.arange(bank.n_runs), len(noise.points))
        image = trials.image[rows, None]
        weights = np.broadcast_to(noise.weights.repeat(bank.n_runs), (len(rows), len(run)))
        if given is not None:
            response = given[rows, None]
            chosen = bank.choice[level, threshold, run, image] - 1
            lead = bank.evidence[level, threshold, run, image, chosen].astype(np.float32)
            lead -= bank.evidence[level, threshold, run, image, response]
            sd_of_totals = bank.evidence[noise.points[1], threshold, 0].astype(np.float32).std()
            closeness = np.exp(-NEAR_MISS_DECAY * np.abs(lead) / sd_of_totals)
            weights = weights * np.where(chosen == response, 1, NEAR_MISS_WEIGHT * closeness + 1e-9)
        picked = pick_runs(weights, n_draws, rng)
        in_bank = (level[picked], threshold, run[picked], image)
        totals[rows] = bank.evidence[in_bank]
        steps[rows] = bank.steps[in_bank]
        choice[rows] = bank.choice[in_bank] - 1
    if given is not None:
        trial, draw = np.nonzero(choice != given[:, None])
        exchanged = np.array([choice[trial, draw], given[trial]])
        totals[trial, draw, exchanged] = totals[trial, draw, exchanged[::-1]]
        choice[:] = given[:, None]
    return Draws(np.ascontiguousarray(totals.transpose(2, 0, 1)), steps, choice)
