import numpy as np
import pytest

from howsure.analysis.families.fits import FamilyFits
from howsure.analysis.sdt import ModelFit
from howsure.analysis.stats.comparison import compare, interval_over_people, interval_over_trials
from howsure.analysis.stats.selection import random_effects
from howsure.analysis.strategies import STRATEGIES


@pytest.mark.parametrize("n", [10, 60])
def test_intervals_over_people_cover_the_true_mean(n):
    rng = np.random.default_rng(0)
    low, high = interval_over_people(rng.gamma(4, 5, (n, 2000)), rng)
    assert 0.93 < ((low < 20) & (high > 20)).mean() < 0.97


def test_intervals_over_trials_cover_the_expected_difference():
    rng = np.random.default_rng(0)
    p, cost = rng.dirichlet(np.ones(40)), rng.normal(size=(40, 1))
    intervals = np.array([interval_over_trials([rng.multinomial(960, p)], [cost], rng) for _ in range(400)])
    true = 960 * p @ cost
    assert 0.92 < ((intervals[:, 0] < true) & (intervals[:, 1] > true)).mean() < 0.98


def comparison(**log_likelihoods):
    fits = {name: ModelFit(name, {}, scores, 3, 960, None, None) for name, scores in log_likelihoods.items()}
    return compare(FamilyFits("strategies", None, fits, STRATEGIES.get), seed=0)


BASE, WOBBLE = -np.linspace(900, 1100, 12), np.tile([-1.0, 1.0], 6)


def test_twins_tie_and_win_together():
    table = comparison(PE=BASE - 5 + WOBBLE, BCH=BASE, ProbAvgRes=BASE)
    assert table[["model", "delta_aic", "n_best", "tied_with"]].to_numpy().tolist() == [
        ["BCH", 0, 12, "ProbAvgRes"],
        ["ProbAvgRes", 0, 12, "BCH"],
        ["PE", pytest.approx(10), 0, ""],
    ]
    assert table["mean_aic"][0] == pytest.approx(2006)


def test_twins_count_once_in_a_weight():
    weights = ["aic_weight", "frequency", "exceedance"]
    both, one = (
        comparison(PE=BASE + WOBBLE, **dict.fromkeys(names, BASE)) for names in (["BCH", "ProbAvgRes"], ["BCH"])
    )
    np.testing.assert_allclose(both[weights], [[0.5] * 3] * 3)
    np.testing.assert_allclose(one[weights], [[0.5] * 3] * 2)


def test_where_each_persons_model_is_certain_the_frequencies_are_a_dirichlets():
    counts = np.array([30, 22, 2])
    frequency, exceedance = random_effects(50 * np.eye(3).repeat(counts, axis=0))
    draws = np.random.default_rng(0).dirichlet(counts + 1, 200_000)
    assert frequency == pytest.approx(draws.mean(axis=0), abs=0.002)
    assert exceedance == pytest.approx(np.bincount(draws.argmax(axis=1), minlength=3) / len(draws), abs=0.003)


def test_selection_seldom_names_a_model_when_all_are_equally_common():
    rng = np.random.default_rng(0)
    groups = (5 * np.eye(3)[rng.integers(3, size=20)] + rng.normal(size=(20, 3)) for _ in range(200))
    assert np.mean([random_effects(evidence)[1].max() > 0.95 for evidence in groups]) < 0.05
