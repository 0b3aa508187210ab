"""Simulated trials from people's individual fits."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ...model import Bank
from ..rtnet.scores import normal_scores
from .choices import RT_DF
from .evidence import Trials
from .fitting import Individuals
from .group import LAPSE_RT_SCATTER
from .ratings import N_DRAWS, Decisions


def simulate_people(fitted: Individuals, model: str, design: pd.DataFrame, bank: Bank, seed: int = 0) -> pd.DataFrame:
    """`design` with each participant's response, confidence and RT drawn from their fit, on this bank's runs."""
    rng, rule, tables = np.random.default_rng(seed), fitted.rules[model], []
    group, stimuli = fitted.group.on(bank), fitted.options.argsort() + 1
    for name, person in zip(fitted.rows, fitted.people, strict=True):
        rows, observer = design[design["participant"] == name], replace(person.choices.observer, group=group)
        trials = Trials.of(rows, bank, like=fitted.design)
        fit = person.ratings[rule].parameters
        n = len(rows)
        decisions = Decisions.of(observer, trials, bank if fitted.variant.totals else None, int(rng.integers(2**32)))
        one = (np.arange(n), rng.integers(N_DRAWS, size=n))  # of the draws, for each trial
        free = np.reshape(rule(decisions.readout()), (2, n, N_DRAWS))[0]
        shares = fit.given_score(normal_scores(free[one], free), decisions.cells().speed, decisions.free.choice[one])
        lapsed, scatter = rng.random(n) < decisions.lapse, rng.standard_t(RT_DF, n)
        choice = np.where(lapsed, rng.integers(len(stimuli), size=n), decisions.free.choice[one])
        log_rt = observer.mean_log_rt(decisions.free.steps[one]) + np.exp(observer.traits.timing[2]) * scatter
        log_rt = np.where(lapsed, np.median(log_rt) + LAPSE_RT_SCATTER * scatter, log_rt) + group.key_times[choice]
        shares = np.where(lapsed[:, None], fit.guesses, shares)
        rating = (rng.random((n, 1)) > shares.cumsum(axis=1)[:, :-1]).sum(axis=1)
        tables.append(rows.assign(response=stimuli[choice], confidence=rating + 1, rt=np.exp(log_rt)))
    trials = pd.concat(tables)
    return trials.assign(correct=trials["response"] == trials["stimulus"], simulated=True)
