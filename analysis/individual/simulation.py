"""Simulated trials from people's individual fits."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ...model import Bank
from .choices import RT_DF
from .evidence import Trials
from .fitting import Individuals
from .group import LAPSE_RT_SCATTER
from .ratings import N_DRAWS, Decisions, hurried, normal_scores


def simulate_people(fitted: Individuals, model: str, design: pd.DataFrame, bank: Bank, seed: int = 0) -> pd.DataFrame:
    """`design` with each participant's response, confidence and RT drawn from their fit, on this bank's runs."""
    rng, rule, tables = np.random.default_rng(seed), fitted.rules[model], []
    group, stimuli = fitted.group.on(bank), fitted.options.argsort() + 1
    for name, person in zip(fitted.rows, fitted.people, strict=True):
        rows, observer = design[design["participant"] == name], replace(person.choices.observer, group=group)
        trials, fit, n = Trials.of(rows, bank, like=fitted.design), person.ratings[rule], len(rows)
        decisions, one = (
            Decisions.of(observer, trials, int(rng.integers(2**32))),
            (np.arange(n), rng.integers(N_DRAWS, size=n)),
        )
        above = fit.above(
            normal_scores(decisions.readout(fitted.variant.totals), rule)[0], hurried(trials), decisions.choice
        )[:, *one]
        lapsed, scatter = rng.random(n) < decisions.lapse, rng.standard_t(RT_DF, n)
        choice = np.where(lapsed, rng.integers(len(stimuli), size=n), decisions.choice[one])
        log_rt = observer.mean_log_rt(decisions.free.steps[one]) + np.exp(observer.traits.timing[2]) * scatter
        log_rt = np.where(lapsed, np.median(log_rt) + LAPSE_RT_SCATTER * scatter, log_rt) + group.key_times[choice]
        rating = np.where(lapsed, rng.choice(len(above) + 1, n, p=fit.guesses), (rng.random(n) < above).sum(axis=0))
        tables.append(rows.assign(response=stimuli[choice], confidence=rating + 1, rt=np.exp(log_rt)))
    trials = pd.concat(tables)
    return trials.assign(correct=trials["response"] == trials["stimulus"], simulated=True)
