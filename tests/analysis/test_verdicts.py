"""What may be claimed. benchmarks/calibration.py runs these observers many more times."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from studies import habits, models, strategies
from studies.digit_observers import Observer
from studies.judging import analysed

from howsure.analysis import Settings, analyse, read_dataset
from howsure.analysis.families.fits import Outcomes
from howsure.analysis.observers.digits import DigitObserver
from howsure.analysis.observers.traits import Traits
from howsure.analysis.verdicts import absolute_fit
from howsure.analysis.verdicts.behaviour import behavioural_verdicts
from howsure.analysis.verdicts.ratings import accuracy_effect
from howsure.experiment.schedule import plan_digits
from howsure.trials import load_protocol

PAPER = Settings(("strategies",))
CLEAR = {
    "delta_aic": 9,
    "ci_low": 7,
    "noisy_delta_aic": 9,
    "noisy_ci_low": 7,
    "lenient_delta_aic": 9,
    "lenient_ci_low": 7,
}
FIRST = dict.fromkeys(CLEAR, 0)
NOT_ONCE_ALLOWED = {"noisy_delta_aic": 1, "noisy_ci_low": 0.5, "lenient_delta_aic": 3, "lenient_ci_low": 1}


def comparison(family, **rows):
    usual = {"family": family, "tied_with": "", "baseline_delta_aic": 50, "baseline_ci_low": 40, "gap_closed": 0.9}
    return pd.DataFrame(
        [usual | {"model": name, "largest_miss": "", "n_participants": 20} | row for name, row in rows.items()]
    )


def answers(*comparisons):
    verdicts = behavioural_verdicts(comparisons, None, "")
    return {verdict.question: (verdict.winner, set(verdict.tied), set(verdict.rejected)) for verdict in verdicts}


def test_a_model_that_passes_every_check_wins():
    assert answers(comparison("sdt", logN=FIRST, IG=CLEAR)) == {"sdt": ("logN", set(), {"IG"})}


@pytest.mark.parametrize(
    ("best", "rival"),
    [
        ({}, {"ci_low": -1}),
        ({}, {"delta_aic": 1.9}),
        ({}, NOT_ONCE_ALLOWED),
        ({"lenient_ci_low": 3}, {}),
        ({"baseline_ci_low": -1}, {}),
        ({"gap_closed": 0.4}, {}),
    ],
)
def test_failing_any_check_leaves_no_winner(best, rival):
    winner, tied, _ = answers(comparison("sdt", logN=FIRST | best, IG=CLEAR | rival))["sdt"]
    assert (winner, "logN" in tied) == ("", True)


def test_names_of_one_model_win_together():
    twins = {"BCH": FIRST | {"tied_with": "ProbAvgRes"}, "ProbAvgRes": FIRST | {"tied_with": "BCH"}}
    assert answers(comparison("strategies", **twins, PE=CLEAR))["strategy"] == ("BCH", {"ProbAvgRes"}, {"PE"})
    assert answers(comparison("sdt", TwoChannel=FIRST, WEV=FIRST, IG=CLEAR))["sdt"] == ("WEV", {"TwoChannel"}, {"IG"})


def test_estimators_that_disagree_name_nothing():
    found = answers(
        comparison("individual", Softmax=FIRST, Top2Diff=CLEAR, PE=CLEAR),
        comparison("strategies", Top2Diff=FIRST, Softmax=CLEAR, PE=CLEAR),
    )
    assert list(found.values()) == [("", {"Softmax", "Top2Diff"}, {"PE"})] * 3


def test_an_estimator_that_cannot_tell_does_not_block_the_other():
    found = answers(
        comparison("individual", Top2Diff=FIRST, Softmax=CLEAR | NOT_ONCE_ALLOWED),
        comparison("strategies", Top2Diff=FIRST, Softmax=CLEAR),
    )
    assert (found["strategy"][0], found["individual"][0]) == ("Top2Diff", "")


@pytest.mark.parametrize(("mixed_in", "closed"), [(0, 1), (1, 0)])
def test_the_truth_closes_the_whole_gap_and_the_baseline_none(mixed_in, closed):
    rng = np.random.default_rng(0)
    truth = rng.dirichlet(np.full(4, 3), (200, 3, 2))
    observed = rng.multinomial(80, truth)
    expected = 80 * ((1 - mixed_in) * truth + mixed_in * truth.mean(axis=(1, 2), keepdims=True))
    outcomes = Outcomes(["a", "b", "c"], observed, {"model": expected})
    fits = (absolute_fit.model_fit(outcomes, "model"), absolute_fit.best_possible_fit(outcomes))
    gain, gap = (
        absolute_fit.true_score(fit) - absolute_fit.true_score(absolute_fit.baseline_fit(outcomes)) for fit in fits
    )
    assert absolute_fit.gap_closed(gain, gap) == pytest.approx(closed, abs=0.07)


def test_the_largest_miss_is_located():
    expected = np.full((10, 2, 2, 2), 50.0)
    observed = expected.copy()
    assert absolute_fit.largest_miss(Outcomes(["easy", "hard"], observed, {"m": expected}), "m") == ""
    observed[:, 1, 0] = [70, 30]
    miss = absolute_fit.largest_miss(Outcomes(["easy", "hard"], observed, {"m": expected}), "m")
    assert miss == "rating 1 of 2 on errors (hard): 50% predicted and 70% observed"


@pytest.mark.parametrize("habit", [habits.by_rt, habits.at_random, habits.last_trial])
def test_ratings_that_ignore_the_evidence_have_a_standard_normal_accuracy_effect(habit):
    def z(seed):
        rng = np.random.default_rng(seed)
        trials = pd.concat([models.person(2, models.lead, habit, rng).assign(participant=n) for n in range(3)])
        trials["correct"] = trials["stimulus"] == trials["response"]
        return accuracy_effect(trials, trials["difficulty"].to_numpy(int))[1]

    values = [z(seed) for seed in range(60)]
    assert (np.mean(values), np.std(values)) == pytest.approx((0, 1), abs=0.35)


@pytest.mark.parametrize("scenario", models.SCENARIOS[::2] + models.SCENARIOS[5:6], ids=lambda each: each.observers)
def test_the_rating_models_make_no_wrong_claim(scenario):
    made = scenario.study(0)
    assert not made["wrong winner"]
    assert not made["truth ruled out"]
    assert made["truth named"] or "visibility" not in scenario.observers


def test_rating_noise_does_not_hand_rce_a_win_over_sdt():
    rng = np.random.default_rng(0)

    def very_noisy(sureness, rt, rng):
        return habits.cut(sureness + rng.normal(0, 2, len(sureness)), rng)

    people = [models.person(2, models.lead, very_noisy, rng).assign(participant=str(n)) for n in range(20)]
    result = analysed(pd.concat(people, ignore_index=True), 2, Settings(("SDT", "RCE"), folds=0))
    assert result.comparison["model"][0] == "RCE"
    assert result.verdicts.loc[0, ["winner", "rejected"]].tolist() == ["", ""]


@pytest.mark.parametrize("strategy", ["Top2Diff", "PE", "Entropy"])
def test_a_groups_strategy_is_named(strategy):
    verdicts = analysed(strategies.group(Observer(strategy), habits.exact, seed=0), 8, PAPER).verdicts
    assert list(verdicts["winner"]) == [strategy] * 2


@pytest.mark.parametrize(
    ("observer", "habit"),
    [
        (Observer("Top2Diff"), habits.half_shuffled),
        (Observer("Softmax", adapts=True), habits.exact),
        (Observer("PE", summed="logits"), habits.exact),
    ],
)
def test_a_false_leader_of_the_papers_table_is_not_named(observer, habit):
    result = analysed(strategies.group(observer, habit, seed=0), 8, PAPER)
    assert result.comparison["model"][0] != observer.strategy
    assert set(result.verdicts["winner"]) == {""}
    assert observer.strategy in result.verdicts["tied"][0].split()


@pytest.mark.parametrize(("strategy", "alike"), [("PE", set()), ("Entropy", {"BCH", "ProbTop2Diff"})])
def test_the_individual_fits_keep_our_own_observers_strategy(strategy, alike):
    session = [trial for trial in plan_digits(load_protocol("digits"), seed=0) if trial.phase == "main"]
    trials = DigitObserver(Traits(strategy), session, seed=0).respond(session * 4)
    trials["participant"] = (trials.index // len(session)).astype(str)
    result = analysed(trials, 8, Settings(("individual",)))
    assert result.comparison["model"][0].removeprefix("individual:") in {strategy, *alike}
    assert strategy in [result.verdicts["winner"][0], *result.verdicts["tied"][0].split()]


@pytest.fixture(scope="module")
def public_data(human_file):
    return read_dataset([human_file])


def test_the_public_data_get_one_answer(public_data):
    result = analyse(public_data, Settings(exclusions="shekhar2025"))
    verdicts = result.verdicts.set_index("question")
    assert list(verdicts.index) == ["strategy", "individual", "strategies"]
    assert set(verdicts["winner"]) == {""}
    assert {"Top2Diff", "Softmax"} <= set(verdicts["tied"]["strategy"].split())
    assert "BCH" in verdicts["rejected"]["strategy"].split()
    assert result.verdict == verdicts["reason"]["strategy"]


@pytest.mark.parametrize("habit", [habits.at_random, habits.by_rt, habits.reversed_scale, habits.half_shuffled])
def test_peoples_own_choices_with_spoilt_ratings_name_no_strategy(habit, public_data):
    rng = np.random.default_rng(0)
    trials = public_data.trials[public_data.trials["participant"].astype(int) <= 20].copy()
    for _, own in trials.groupby("participant"):
        sureness = own["confidence"].to_numpy() + rng.uniform(0, 0.1, len(own))
        trials.loc[own.index, "confidence"] = habit(sureness, own["rt"].to_numpy(), rng)
    result = analyse(replace(public_data, trials=trials), PAPER)
    assert set(result.verdicts["winner"]) == {""}
    if habit in (habits.at_random, habits.by_rt):
        assert result.comparison["exceedance"].isna().all()


def test_the_weight_reaches_the_tables_only_where_the_design_can_tell_it(two_choice_trials):
    settings = Settings(("TwoChannel",), folds=0)
    trials = two_choice_trials(12, 600, d=(0.7, 1.4, 2.2)).astype({"difficulty": str})
    several = analysed(trials, 2, settings)
    weight = several.group.set_index("measure").loc["TwoChannel weight"]
    # One 95% interval misses the true weight of 1 for one seed in 20. Its whole width is about four standard errors.
    width = weight["ci_high"] - weight["ci_low"]
    assert abs(weight["estimate"] - 1) < width < 1
    assert several.verdicts.set_index("question")["rejected"]["evidence_rule"] == "congruent"
    one = analysed(trials[trials["difficulty"] == "2"], 2, settings)
    assert "TwoChannel weight" not in set(one.group["measure"])
    assert one.fits["weight"].isna().all()
    assert "one level of difficulty" in one.verdict
