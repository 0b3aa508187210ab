import numpy as np
import pytest

from howsure.analysis.strategies.comparison import compare, interval_over_people, interval_over_trials, verdict
from howsure.analysis.strategies.criteria import CriteriaFit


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
    people = zip(*log_likelihoods.values(), strict=True)
    fits = {
        n: {m: CriteriaFit(np.zeros(3), x, None) for m, x in zip(log_likelihoods, p, strict=True)}
        for n, p in enumerate(people)
    }
    return compare({}, fits, seed=0)


BASE, WOBBLE = -np.linspace(900, 1100, 12), np.tile([-1.0, 1.0], 6)


def test_twins_tie_and_win_together():
    table = comparison(PE=BASE - 5 + WOBBLE, BCH=BASE, ProbAvgRes=BASE)
    assert table[["model", "delta_aic", "n_best", "tied_with"]].to_numpy().tolist() == [
        ["BCH", 0, 12, "ProbAvgRes"],
        ["ProbAvgRes", 0, 12, "BCH"],
        ["PE", pytest.approx(10), 0, ""],
    ]
    assert table["mean_aic"][0] == pytest.approx(2006)
    assert (
        verdict(table)
        == "The best fit is BCH and ProbAvgRes (one model), 10.0 AIC points a participant ahead of the next."
    )


@pytest.mark.parametrize("rival", [BASE - 4 + 20 * WOBBLE, BASE - 2 + 0.01 * WOBBLE])
def test_an_uncertain_or_tiny_lead_is_not_called(rival):
    table = comparison(Top2Diff=BASE, Softmax=rival, PE=BASE - 30 + WOBBLE)
    assert verdict(table) == "The best fit is Top2Diff, but these data do not tell it apart from Softmax."
