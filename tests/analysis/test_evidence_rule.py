from dataclasses import replace

import numpy as np
import pytest
from calibration import misses
from scipy.stats import multivariate_normal
from studies import evidence_rule, habits
from studies.evidence_rule import FACES, USUAL, Observer
from studies.scenario import WRONG

from howsure.analysis.inputs.counts import Tally
from howsure.analysis.sdt import predict, simulate
from howsure.analysis.sdt.evidence_weight import EvidenceWeight, evidence_weight, reasons_without_weight
from howsure.analysis.sdt.tails import bivariate_normal
from howsure.analysis.sdt.weight_model import GroupParameters, WeightModel
from howsure.analysis.verdicts.evidence_rule import evidence_rule_verdict
from howsure.trials import InputError

PERSON = {"d_1": 0.7, "d_2": 1.5, "d_3": 2.4, "c": 0.1, "sigma": 0.4}
PERSON |= {"theta_minus.1": -0.4, "theta_minus.2": -1.1, "theta_plus.1": 0.6, "theta_plus.2": 1.3}


def group(n_people=10, n_trials=150, **changes):
    """Counts of people who follow the balance of evidence, unless `changes` has another weight."""
    return simulate("TwoChannel", PERSON | {"weight": 1} | changes, np.full((n_people, 3, 2), n_trials))


def n_studies_that(claim, observer, n_studies=10):
    return sum(evidence_rule.study(observer, USUAL, seed)[claim] for seed in range(n_studies))


@pytest.mark.parametrize("weight", [-0.3, 0, 0.5, 1, 1.5])
def test_expected_counts_give_back_the_weight(weight):
    estimate = evidence_weight(1e5 * predict("TwoChannel", PERSON | {"weight": weight})[None])
    assert estimate.weight == pytest.approx(weight, abs=0.02)
    assert weight - 0.2 < estimate.ci_low < weight < estimate.ci_high < weight + 0.2


@pytest.mark.parametrize("habit", [habits.exact, habits.noisy, habits.lapsing])
@pytest.mark.parametrize("weight", [0, 1])
def test_either_rule_is_found(weight, habit):
    assert n_studies_that("truth named", Observer(weight, habit)) >= 8


@pytest.mark.parametrize("weight", [0, 0.5, 1])
def test_one_persons_interval_holds_the_weight(weight):
    alone = replace(USUAL, n_people=1)
    people = [evidence_rule.simulate_study(Observer(weight), alone, seed) for seed in range(40)]
    estimates = [evidence_weight(Tally.of(trials, 2, 4).counts()) for trials in people]
    assert sum(not estimate.reason for estimate in estimates) >= 28
    assert sum(estimate.ci_low > weight or estimate.ci_high < weight for estimate in estimates) <= 3


@pytest.mark.parametrize(
    "observer",
    [
        Observer(0.5, habits.noisy),
        Observer(1, knows_level=True),
        Observer(1, habits.at_random),
        Observer(1, habits.last_trial),
        Observer(0, habits.reversed_scale),
    ],
    ids=["midway", "posterior", "random", "last trial", "reversed"],
)
def test_no_rule_is_named_for_those_who_follow_none(observer):
    assert n_studies_that("a rule named", observer) == 0


@pytest.mark.parametrize(
    "observer",
    [Observer(0, later_evidence=0.5), Observer(0, criterion_noise=0.6), Observer(1, knows_level=True)],
    ids=["later evidence", "lognormal", "posterior"],
)
def test_other_habits_do_not_cost_people_their_rule(observer):
    assert not misses(n_studies_that("true rule rejected", observer, n_studies=30), 30, WRONG)


def test_noisy_observers_of_the_posterior_do_not_pass_for_the_congruent_rule_with_two_ratings():
    bayesian = Observer(1, habits.noisy, knows_level=True)
    n_named = sum(evidence_rule.study(bayesian, FACES, seed)["a rule named"] for seed in range(40))
    assert not misses(n_named, 40, WRONG)


def test_people_who_differ_widen_the_interval():
    alike = evidence_weight(group(12, 2000, weight=0.5))
    mixed = evidence_weight(np.concatenate([group(6, 2000, weight=0), group(6, 2000, weight=1)]))
    assert mixed.ci_high - mixed.ci_low > 1.5 * (alike.ci_high - alike.ci_low)


@pytest.mark.parametrize(
    ("counts", "reason"),
    [
        (group()[:, :1], "one level of difficulty"),
        (group() * np.reshape([0, 1, 0], (3, 1, 1, 1)), "one level of difficulty"),
        (group(d_1=1.45, d_3=1.55), "d' differs too little"),
        (group(sigma=300), "not rated reliably higher"),
        (group()[..., ::-1], "errors are rated higher"),
        (group() * [0, 0, 1], "only one rating"),
        (group() * 0, "no trials"),
        (group()[:0], "no trials"),
    ],
)
def test_data_that_cannot_identify_the_weight_give_a_reason_and_no_number(counts, reason):
    estimate = evidence_weight(counts)
    verdict = evidence_rule_verdict(estimate)
    assert np.isnan([estimate.weight, estimate.ci_low, estimate.ci_high]).all()
    assert reason in verdict.reason
    assert (verdict.winner, verdict.tied, verdict.rejected) == ("", ("balance", "congruent"), ())


def test_people_who_say_nothing_about_the_weight_are_left_out_and_named():
    counts = group(5, 1000)
    counts[0, 1:] = 0
    counts[1, ..., 1:] = 0
    assert evidence_weight(counts) == evidence_weight(counts[2:])
    assert evidence_weight(counts).n == 3
    reasons = reasons_without_weight(counts)
    assert "one level" in reasons[0]
    assert "one rating" in reasons[1]
    assert reasons[2:] == ["", "", ""]


def test_unused_levels_and_ratings_hardly_change_the_weight():
    counts = group(weight=0.3)
    for n_ratings in (5, 21):
        spread_out = np.zeros((10, 4, 2, 2, n_ratings))
        spread_out[:, 1:, ..., [1, 2, 4]] = counts
        assert evidence_weight(spread_out).weight == pytest.approx(evidence_weight(counts).weight, abs=0.05)


@pytest.mark.parametrize(
    ("interval", "winner", "tied", "rejected"),
    [
        ((0.8, 1.2), "balance", (), ("congruent",)),
        ((-0.2, 0.2), "congruent", (), ("balance",)),
        ((0.2, 0.8), "", (), ("balance", "congruent")),
        ((1.1, 1.4), "", (), ("balance", "congruent")),
        ((0.3, 1.2), "", ("balance",), ("congruent",)),
        ((-0.1, 0.6), "", ("congruent",), ("balance",)),
        ((-0.8, 0.1), "", ("congruent",), ("balance",)),
        ((-0.1, 1.1), "", ("balance", "congruent"), ()),
    ],
)
def test_the_verdict_follows_the_interval(interval, winner, tied, rejected):
    low, high = interval
    estimate = EvidenceWeight(n=9, weight=(low + high) / 2, ci_low=low, ci_high=high, posterior_excluded=True)
    verdict = evidence_rule_verdict(estimate)
    assert (verdict.winner, verdict.tied, verdict.rejected) == (winner, tied, rejected)
    assert f"(95% interval {low:.2f} to {high:.2f}, 9 people)" in verdict.reason
    assert ("can give the same data" in verdict.reason) == (high < 1)


@pytest.mark.parametrize("sign", ["scaled_by_level", "beats_one_channel"])
def test_a_sign_of_knowing_the_level_withholds_only_a_low_weight(sign):
    low = evidence_rule_verdict(EvidenceWeight(n=9, weight=0, ci_low=-0.2, ci_high=0.2, **{sign: True}))
    high = evidence_rule_verdict(EvidenceWeight(n=9, weight=1, ci_low=0.8, ci_high=1.2, **{sign: True}))
    assert (low.winner, low.rejected, high.winner) == ("", (), "balance")


@pytest.mark.parametrize(("counts", "message"), [(np.ones((1, 2, 3, 3, 4)), "two choices"), (-group(), "negative")])
def test_bad_counts_are_named(counts, message):
    with pytest.raises(InputError, match=message):
        evidence_weight(counts)


@pytest.mark.parametrize(("h", "k", "rho"), [(0.5, -1, 0.9), (0, 0.7, -0.6), (-1, 0, 0.3), (0, 0, 0.5), (-2, -1, 0)])
def test_the_bivariate_normal_is_scipys(h, k, rho):
    value, _ = bivariate_normal(np.array(h), np.array(k), np.array(rho))
    assert value == pytest.approx(multivariate_normal(cov=[[1, rho], [rho, 1]]).cdf([h, k]), abs=1e-7)


def test_the_weight_models_derivatives_equal_differences():
    model = WeightModel(np.array([[[0.2, 0.3, 0.5], [0.4, 0.4, 0.2]]]), np.array([1.2]), n_levels=2)
    x = np.array([0.8, 1.9, 0.2, 0.1, -0.3, 0.3, -0.1, 0.7, 0.6, 0.2, 0.1, 0.02, 0.3, 0.05])

    def prediction(x):
        return model.predict(x[None, :8], GroupParameters(*x[8:]))

    differences = [prediction(x + h).probabilities - prediction(x - h).probabilities for h in 1e-6 * np.eye(len(x))]
    derivatives = np.concatenate([prediction(x).by_own, prediction(x).by_shared], axis=-1)
    np.testing.assert_allclose(derivatives, np.stack(differences, axis=-1) / 2e-6, atol=1e-7)
