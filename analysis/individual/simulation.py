"""Simulated trials from people's individual fits."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ...model import Bank
from ..rtnet.coding import CodedTrials
from ..rtnet.rating_likelihood import RatingParameters
from ..rtnet.scores import normal_scores
from ..strategies import Strategy
from .choices import LAPSE_RT_SCATTER, RT_DF
from .decisions import N_DRAWS, SimulatedDecisions
from .individuals import Individuals


def simulate_people(fitted: Individuals, model: str, design: pd.DataFrame, bank: Bank, seed: int = 0) -> pd.DataFrame:
    """Return the trials of `design` with each participant's response, confidence and RT drawn from their fit.

    Args:
        fitted: Everyone's fits.
        model: The one that gives the ratings, such as "individual:PE".
        design: Trials of the same participants, images and conditions.
        bank: The runs to draw from. It has the fitted images, and may have another seed.
        seed: Fixes all random numbers.
    """
    rng = np.random.default_rng(seed)
    group = fitted.group.on(bank)
    totals = bank if fitted.variant.totals else None
    label_of_option = fitted.options.argsort() + 1
    tables = []
    for participant, person in zip(fitted.rows, fitted.people, strict=True):
        rows = design[design["participant"] == participant]
        coded = CodedTrials.of(rows, bank.images, fitted.coded.levels)
        choice_model = replace(fitted.choice_model(person), group=group)
        decisions = SimulatedDecisions.of(choice_model, coded, totals, int(rng.integers(2**32)))
        choice, rating, log_rt = _answers(decisions, fitted.strategies[model], person.ratings[model].parameters, rng)
        tables.append(rows.assign(response=label_of_option[choice], confidence=rating + 1, rt=np.exp(log_rt)))
    trials = pd.concat(tables)
    return trials.assign(correct=trials["response"] == trials["stimulus"], simulated=True)


def _answers(
    decisions: SimulatedDecisions, strategy: Strategy, parameters: RatingParameters, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each trial's choice and rating, both from 0, and its log RT."""
    model = decisions.model
    n_trials = len(decisions.trials)
    one_draw = (np.arange(n_trials), rng.integers(N_DRAWS, size=n_trials))
    lapsed = rng.random(n_trials) < decisions.p_lapse
    t = rng.standard_t(RT_DF, n_trials)
    guess = rng.integers(model.group.bank.n_options, size=n_trials)
    decided = decisions.free.choice[one_draw]
    choice = np.where(lapsed, guess, decided)

    _, _, rt_scatter = np.exp(model.parameters.timing)
    log_rt = model.mean_log_rt(decisions.free.steps[one_draw]) + rt_scatter * t
    log_rt = np.where(lapsed, np.median(log_rt) + LAPSE_RT_SCATTER * t, log_rt)
    log_rt += model.group.key_times[choice]

    free, _ = decisions.confidence_variable(strategy)
    p_ratings = parameters.given_score(normal_scores(free[one_draw], free), decisions.cells.speed, decided)
    p_ratings = np.where(lapsed[:, None], parameters.guesses, p_ratings)
    rating = (rng.random((n_trials, 1)) > p_ratings.cumsum(axis=1)[:, :-1]).sum(axis=1)
    return choice, rating, log_rt
