"""The neural verdict: a small version of its calibration, and the effects behind it."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from studies import decoding, habits
from studies.patients import Cohort, Shift

from howsure.analysis.neural import DecodeSettings, decode
from howsure.analysis.neural.decoding import Design
from howsure.analysis.neural.effects import confidence_effects
from howsure.analysis.neural.panel import Curves, Panel
from howsure.analysis.neural.pooling import pooled_evidence
from howsure.analysis.verdicts.neural_rule import group_tests, neural_rule

QUICK = DecodeSettings(permutations=0)
BALANCE = Cohort(weight=1)
CONGRUENT = Cohort(weight=0)
N_STUDIES = 10


def rates(cohort, truth):
    return pd.DataFrame(decoding.study(cohort, truth, seed) for seed in range(500, 500 + N_STUDIES)).mean()


def effects_of(patients):
    return pd.concat(
        confidence_effects(features, Design.of(features.trials, QUICK)).assign(participant=features.participant)
        for features in patients
    )


@pytest.mark.parametrize(
    ("cohort", "truth"),
    [
        (BALANCE, "balance"),
        (CONGRUENT, "congruent"),
        (replace(BALANCE, shift=Shift(0.2)), "balance"),
        (replace(CONGRUENT, shift=Shift(-0.2, "all", "response")), "congruent"),
        (replace(BALANCE, shift=Shift(0.1, "visual")), "balance"),
        (replace(CONGRUENT, shift=Shift(-0.1, "visual")), "congruent"),
        (Cohort(weight=0.5, gain=decoding.STRONG_GAIN), "between"),
    ],
)
def test_the_truth_is_named_whatever_general_power_does(cohort, truth):
    found = rates(cohort, truth)
    assert found["the truth is named"] >= 0.7
    assert found["a wrong claim"] <= 0.1


@pytest.mark.parametrize(
    ("cohort", "truth"),
    [
        (replace(BALANCE, gain=0, shift=Shift(-0.2)), ""),
        (replace(BALANCE, habit=habits.at_random, shift=Shift(0.2, "visual", "response")), ""),
        (replace(BALANCE, habit=habits.by_rt), ""),
        (replace(BALANCE, habit=habits.reversed_scale), ""),
        (replace(BALANCE, shift=Shift(0.15, "visual", "response")), "balance"),
        (replace(CONGRUENT, shift=Shift(-0.25, "visual", "response"), gain=decoding.STRONG_GAIN), "congruent"),
        (replace(CONGRUENT, opposition=1, gain=decoding.STRONG_GAIN), "congruent"),
    ],
)
def test_what_only_looks_like_a_rule_is_not_named(cohort, truth):
    assert rates(cohort, truth)["a wrong claim"] <= 0.1


@pytest.mark.parametrize(
    ("cohort", "words"),
    [
        (replace(BALANCE, gain=0, shift=Shift(-0.2)), "does not tell the two stimuli apart"),
        (replace(BALANCE, habit=habits.reversed_scale), "Check the direction of the rating scale"),
        (replace(BALANCE, habit=habits.by_rt), "may only follow RT"),
        (replace(CONGRUENT, opposition=1, gain=decoding.STRONG_GAIN), "goes with less for the other"),
        (replace(CONGRUENT, shift=Shift(0.2, "visual", "late")), "comes or goes during the trial"),
        (replace(BALANCE, shift=Shift(0.3, "visual", "response")), "trials with the same rating contradict it"),
    ],
)
def test_a_withheld_verdict_says_why(cohort, words):
    verdict = neural_rule(effects_of(decoding.simulate(cohort, 501)))
    assert (verdict.winner, verdict.tied, verdict.rejected) == ("", ("balance", "congruent"), ())
    assert words in verdict.reason


@pytest.mark.parametrize(
    ("cohort", "rival", "words"),
    [
        (BALANCE, "halfway_excess", "fit the balance rule, but do not set it apart from a rule halfway"),
        (CONGRUENT, "halfway_excess", "fit the congruent rule, but do not set it apart from a rule halfway"),
        (BALANCE, "covariance_excess", "Channels that carry only their difference"),
    ],
)
def test_a_rival_that_is_not_rejected_withholds_the_rule(cohort, rival, words):
    effects = effects_of(decoding.simulate(cohort, 501))
    assert neural_rule(effects).winner
    effects.loc[effects["evidence"] == rival, "error"] *= 10
    assert words in neural_rule(effects).reason


def test_the_calibration_judges_as_decode_does():
    patients = decoding.simulate(replace(BALANCE, n_patients=2, n_trials=200, gain=decoding.STRONG_GAIN), 500)
    result = decode(patients, QUICK)
    assert result.rule == decoding.judge(patients) == "balance"
    assert "these 2 participants only" in result.verdict


def test_general_power_on_a_trial_does_not_move_its_specific_evidence():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(8, 600, 10, 2))
    expected = rng.normal(size=600)
    values[2:5, :, :4] += 0.5 * expected[:, None, None]
    folds = np.arange(600) // 200
    moved = values.copy()
    moved[:, 0] += rng.normal(size=(8, 1, 2))  # all electrodes, with any time course in each band
    moved[:, 0] += rng.normal(size=(1, 10, 2))  # any electrodes, at all times
    before = pooled_evidence(values, expected, folds, folds)
    after = pooled_evidence(moved, expected, folds, folds)
    # The trial still has a small part in the estimate of the noise, and in the unit.
    np.testing.assert_allclose(after.specific[0], before.specific[0], atol=0.03)
    assert not np.allclose(after.plain[0], before.plain[0], atol=0.1)


@pytest.mark.parametrize(
    ("cohort", "vanishing", "remaining"),
    [
        (BALANCE, ["sum", "coupling", "covariance"], ["excess", "coupling_excess", "covariance_excess"]),
        (CONGRUENT, ["excess", "coupling_excess"], ["sum", "coupling"]),
        (replace(CONGRUENT, opposition=1), ["sum", "covariance_excess"], ["excess", "covariance"]),
    ],
)
def test_each_rules_predictions_hold_with_little_noise(cohort, vanishing, remaining):
    tests = group_tests(effects_of(decoding.simulate(replace(cohort, n_patients=2, n_trials=5000, gain=1), 500)))
    for null, other in zip(vanishing, remaining, strict=True):
        assert abs(tests[null].effect) < 0.15 * abs(tests[other].effect)


def test_the_halfway_excess_changes_its_sign_near_a_weight_of_a_half():
    def halfway_excess(weight):
        patients = decoding.simulate(Cohort(weight, n_patients=2, n_trials=5000, gain=1), 500)
        return group_tests(effects_of(patients))["halfway_excess"].effect

    assert halfway_excess(0.65) < 0 < halfway_excess(0.35)


def test_someone_whose_rating_never_varies_under_one_choice_is_in_no_test():
    patients = decoding.simulate(BALANCE, 500)
    trials = patients[0].trials
    trials.loc[trials["response"] == 1, "confidence"] = 4
    effects = effects_of(patients)
    assert group_tests(effects) == group_tests(effects_of(patients[1:]))


def test_the_live_panel_asks_for_more_before_the_end():
    effects = effects_of(decoding.simulate(replace(BALANCE, n_patients=3, gain=decoding.STRONG_GAIN), 500))
    stimulus = effects["evidence"] == "stimulus"
    effects.loc[stimulus, "effect"] = 1.0
    effects.loc[stimulus, "error"] = np.sqrt(3) / 2.5  # z = 2.5
    interim = neural_rule(effects, interim=True)
    final = neural_rule(effects)
    assert (interim.winner, final.winner) == ("", "balance")
    assert f"So far:</strong> {interim.reason}" in Panel("eeg", curves=Curves(verdict=interim)).html
    assert f"Verdict:</strong> {final.reason}" in Panel("eeg", curves=Curves(verdict=final, final=True)).html


def test_judging_needs_neither_mne_nor_scikit_learn():
    code = "import sys, howsure.analysis.verdicts.neural_rule; sys.exit(bool({'mne', 'sklearn'} & set(sys.modules)))"
    subprocess.run([sys.executable, "-c", code], check=True)
