import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import differential_evolution

from howsure.analysis.inputs.counts import counts_of
from howsure.analysis.rtnet.criteria import CriteriaModel, cell_of

LAPSE = 0.05


class World:
    """An eight-choice signal detection observer, with the likelihood written out plainly."""

    def __init__(self, n, seed, decimals=9):
        self.rng = np.random.default_rng(seed)
        self.stimulus = np.arange(n) % 8 + 1
        evidence = self.rng.normal(size=(n, 8)) + 1.8 * np.eye(8)[self.stimulus - 1]
        self.choice, self.values = evidence.argmax(1) + 1, evidence.max(1).round(decimals)
        self.weights = self.rng.uniform(0.2, 1, n)
        self.model = CriteriaModel(self.values, cell_of(self.stimulus, self.choice), self.weights, LAPSE, 4)

    def table(self, criteria):
        table = np.zeros((8, 8, 4))
        rating = (self.values[:, None] >= criteria).sum(1)
        np.add.at(table, (self.stimulus - 1, self.choice - 1, rating), self.weights)
        return (1 - LAPSE) * table / table.sum((1, 2), keepdims=True) + LAPSE / 32

    def log_likelihood(self, criteria, counts):
        return (counts * np.log(self.table(criteria))).sum()

    def person(self, n, shares):
        """Ratings that follow the model only loosely, as people's do."""
        drawn = self.rng.integers(len(self.values), size=n)
        felt = self.values[drawn] + self.rng.normal(0, 1, n)
        rating = 1 + np.searchsorted(np.cumsum(shares) / sum(shares) * n, felt.argsort().argsort(), "right")
        trials = {"stimulus": self.stimulus[drawn], "response": self.choice[drawn], "confidence": rating}
        return counts_of(pd.DataFrame(trials), 8, 4)


shares = st.lists(st.sampled_from([0, 1, 3, 20, 60]), min_size=4, max_size=4).filter(any)


@given(st.integers(0, 1000), shares, st.sampled_from([0, 1, 9]))
def test_the_reported_likelihood_is_that_of_the_reported_criteria(seed, shares, decimals):
    world = World(3000, seed, decimals)
    fit = world.model.fit(counts := world.person(400, shares))
    assert list(fit.criteria) == sorted(fit.criteria)
    assert fit.probabilities.sum((1, 2)) == pytest.approx(1)
    assert fit.log_likelihood == pytest.approx(world.log_likelihood(fit.criteria, counts), abs=1e-6)


@given(st.integers(0, 1000), shares)
def test_the_fit_equals_an_exhaustive_search(seed, shares):
    world = World(400, seed, decimals=0)
    counts = world.person(100, shares)
    every = itertools.combinations_with_replacement([*np.unique(world.values), np.inf], 3)
    best = max(world.log_likelihood(np.array(criteria), counts) for criteria in every)
    assert world.model.fit(counts).log_likelihood == pytest.approx(best, abs=1e-3)


@pytest.mark.parametrize("shares", [(25, 25, 25, 25), (11, 12, 12, 65), (6, 0.4, 1.6, 92), (1, 60, 1, 38)])
def test_a_general_global_optimiser_does_no_better(shares):
    world = World(30_000, seed=1)
    counts = world.person(900, shares)

    def cost(criteria):
        return -(counts * np.log(world.model.probabilities(np.sort(criteria)))).sum()

    rival = differential_evolution(cost, [(0, 5)] * 3, seed=0, tol=1e-6, polish=False)
    assert world.model.fit(counts).log_likelihood > -rival.fun - 0.5


def test_criteria_are_recovered_exactly_from_expected_counts():
    world = World(30_000, seed=2)
    true = np.sort(world.values)[[3000, 9000, 20_000]]
    assert world.model.fit(world.table(true) * 1e5).criteria == pytest.approx(true, abs=1e-4)
