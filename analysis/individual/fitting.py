"""From a table of trials to everyone's fits, under one read-out."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ...model import Bank
from ...model.parallel import one_blas_thread, parallel_map
from ..rtnet.coding import CodedTrials
from ..strategies import STRATEGIES
from .choice_fit import ChoiceFit, fit_choices
from .choices import ChoiceModel
from .decisions import SimulatedDecisions
from .group import GroupFit
from .individuals import Individuals
from .person import PersonFit
from .variant import Variant

INDIVIDUAL = "individual:"  # before the name of each strategy


@one_blas_thread()
def fit_individuals(
    bank: Bank,
    trials: pd.DataFrame,
    models: Sequence[str],
    n_ratings: int,
    variant: Variant,
    held: np.ndarray | None = None,
    choices_from: Individuals | None = None,
    predict_ratings: bool = True,
) -> Individuals:
    """Fit the network to each person, with one read-out.

    Args:
        bank: The network's runs on the trials' images.
        trials: With the columns participant, image, stimulus, response, correct and confidence, and any of difficulty,
            instruction and rt (in seconds).
        models: Names such as "individual:PE".
        n_ratings: The number of points on the scale.
        variant: The read-out.
        held: For each trial, whether it is only scored and predicted. Nothing is learned from those.
        choices_from: An earlier fit of the same trials, whose choices are kept so that only the ratings are fitted.
        predict_ratings: Whether to work out the mean ratings, which only a reported fit needs.
    """
    if held is None:
        held = np.zeros(len(trials), bool)
    coded = CodedTrials.of(trials, bank.images)
    # A lab's labels may sort in another order than its folders of pictures, which are the network's options.
    options = np.arange(bank.n_options)
    options[trials["stimulus"] - 1] = bank.labels[coded.image] - 1
    coded = replace(coded, response=options[coded.response])
    if not variant.use_rt:
        coded = replace(coded, log_rt=np.full(len(coded), np.nan))
    person, participants = trials["participant"].factorize()
    rows = {str(participant): np.flatnonzero(person == index) for index, participant in enumerate(participants)}
    strategies = {model: STRATEGIES[model.removeprefix(INDIVIDUAL)] for model in models}

    known_choices: dict[str, ChoiceFit] = {}
    if choices_from:
        group = choices_from.group
        for participant, earlier in zip(rows, choices_from.people, strict=True):
            known_choices[participant] = earlier.choices
    else:
        group = GroupFit(bank, coded.take(~held), person[~held], variant.gain, variant.mixing)
    totals = bank if variant.totals else None

    def fit_person(participant: str) -> PersonFit:
        own_trials = coded.take(rows[participant])
        fitted = ~held[rows[participant]]
        choices = known_choices.get(participant)
        if choices is None:
            choices = fit_choices(group, own_trials.take(fitted), variant.thresholds)
        model = ChoiceModel(group, choices.parameters, variant.thresholds)
        decisions = SimulatedDecisions.of(model, own_trials, totals, variant.seed)
        return PersonFit.of(choices, decisions, fitted, strategies, n_ratings, predict_ratings)

    people = list(parallel_map(fit_person, list(rows), "Individual fits"))
    return Individuals(trials, coded, held, rows, people, group, strategies, options, variant)
