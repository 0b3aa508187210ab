"""Measures are estimated within levels of difficulty."""

import numpy as np
import pandas as pd
import pytest
from studies import groups

from howsure.analysis import Settings, analyse, meta_d, read_dataset
from howsure.analysis.live import Monitor
from howsure.analysis.sdt import intervals, measures, meta_d_within_levels, predict, rating_counts, simulate
from howsure.analysis.sdt.sensitivity import sensitivity
from howsure.trials import InputError, read_journal


def observer(d_primes, m, c=0.2):
    parameters = {f"d_{n}": d for n, d in enumerate(d_primes, 1)} | {"c": c, "m": m}
    for n in (1, 2, 3):
        parameters |= {f"theta_minus.{n}": m * c - n / 2, f"theta_plus.{n}": m * c + n / 2}
    return parameters


def fit(table, tmp_path, **columns):
    table.to_csv(tmp_path / "trials.csv", index=False)
    return analyse(read_dataset([tmp_path / "trials.csv"], columns), Settings(("none",)))


def test_one_level_gives_the_usual_fit_and_an_empty_level_changes_nothing():
    counts = simulate("ITGcm", observer([1.4], 0.7), np.full((20, 1, 2), 100))
    usual = meta_d(*rating_counts(counts[:, 0]))
    with_empty = np.concatenate([counts, 0 * counts], axis=1)
    for found in map(meta_d_within_levels, (counts, with_empty)):
        for name in ("d_prime", "criterion", "meta_d", "meta_d_interval", "m_ratio_interval"):
            np.testing.assert_allclose(getattr(found, name), getattr(usual, name), atol=1e-4)
    pd.testing.assert_frame_equal(*(pd.DataFrame(measures(each)) for each in (counts, with_empty)), atol=1e-3)


@pytest.mark.parametrize("m", [0.3, 1])
def test_expected_counts_give_back_the_m_ratio_with_levels_at_chance_and_at_ceiling(m):
    found = meta_d_within_levels(1e9 * predict("ITGcm", observer([0, 1, 2.5, 6], m))[None])
    assert (found.m_ratio[0], found.d_prime[0]) == pytest.approx((m, 2.375), abs=1e-3)


@pytest.mark.parametrize(("d_primes", "n_a_level"), [([1, 2], 200), ([0.5, 1.5, 3], 30), ([0, 0.5, 1.3, 2.5, 5], 100)])
def test_the_m_ratio_is_unbiased_and_its_interval_covers(d_primes, n_a_level):
    counts = simulate("ITGcm", observer(d_primes, 1), np.full((1000, len(d_primes), 2), n_a_level // 2))
    found = meta_d_within_levels(counts)
    low, high = found.m_ratio_interval.T
    assert found.m_ratio.mean() == pytest.approx(1, abs=0.05)
    assert 0.92 <= np.mean((low < 1) & (high > 1)) <= 0.98


def test_an_ideal_observer_has_ratios_of_1_over_mixed_levels():
    found = measures(1e8 * predict("ITGcm", observer([0.5, 1.5, 3], 1))[None])
    assert [values[0] for name, values in found.items() if "ratio" in name] == pytest.approx([1] * 9, abs=1e-3)


@pytest.mark.parametrize("staircase", [False, True])
def test_ratings_that_follow_only_difficulty_show_no_metacognition(staircase, tmp_path):
    people = groups.People((0.5, 1.5, 3), n_trials=1200, staircase=staircase, rates_level=True)
    trials = people.trials(np.random.default_rng(0))
    result = fit(trials, tmp_path)
    within = result.group.set_index("measure")["estimate"]
    assert list(within[["m_ratio", "gamma", "phi", "delta_conf"]]) == pytest.approx([0] * 4, abs=0.05)
    assert (within["auc2"], within["meta_i"]) == pytest.approx((0.5, 0), abs=0.015)
    type2 = result.rocs[result.rocs["type"] == 2]
    assert (type2["hit_rate"] - type2["false_alarm_rate"]).mean() == pytest.approx(0, abs=0.015)
    pooled = fit(trials, tmp_path, difficulty="none").group.set_index("measure")["estimate"]
    assert pooled["m_ratio"] > 0.25


def test_the_bootstrap_keeps_the_levels_apart():
    counts = simulate("ITGcm", observer([0.5, 3], 0), 1000)
    counts[1] = counts[1, ..., ::-1]  # surer whenever it is easy
    found = intervals(counts, n_resamples=100)
    assert np.mean(found["auc2"]) == pytest.approx(0.5, abs=0.03)
    assert intervals(counts.sum(axis=0), n_resamples=100)["auc2"][0] > 0.54


def test_maskoris_m_ratio_is_that_of_its_levels(maskori):
    assert 0.5 < sensitivity(maskori)["m_ratio"].mean() < 0.75


def test_a_strength_column_is_the_difficulty_even_if_it_is_signed(two_choice_trials, tmp_path):
    trials = two_choice_trials()
    expected = fit(trials, tmp_path).participants
    signed = trials.assign(difficulty=trials["difficulty"] * (2 * trials["stimulus"] - 3))
    for table in (signed, signed.rename(columns={"difficulty": "Coherence"})):
        pd.testing.assert_frame_equal(fit(table, tmp_path).participants, expected)


def test_levels_that_cannot_be_used_get_a_reason_whose_advice_works(two_choice_trials, tmp_path):
    trials = two_choice_trials()
    detection = trials.assign(difficulty=trials["difficulty"] * (trials["stimulus"] - 1))
    people = fit(detection, tmp_path).participants
    assert people["m_ratio"].isna().all()
    assert people["note"].str.contains("--column difficulty=none").all()
    assert fit(detection, tmp_path, difficulty="none").participants["m_ratio"].notna().all()
    with pytest.raises(InputError, match="cannot be put in order"):
        fit(trials.assign(difficulty=[f"picture {n % 50}" for n in range(len(trials))]), tmp_path)


def test_the_live_measures_are_those_of_fit(faces_journal):
    session = read_journal(faces_journal)
    live = Monitor(session.header, Settings(("none",))).update(session).measures
    [row] = analyse(read_dataset([faces_journal]), Settings(("none",))).participants.to_dict("records")
    for name in ("d_prime", "m_ratio", "m_ratio_low"):
        assert live[name] == pytest.approx(row[name])


@pytest.mark.parametrize("codes", [(0, 1), (1, 2), (-1, 1), ("left", "right"), (False, True), (45, 135)])
def test_meta_d_refuses_a_stimulus_and_a_response_for_each_trial(codes):
    stimuli, responses = np.random.default_rng(0).choice(codes, (2, 200))
    with pytest.raises(InputError, match="for each trial"):
        meta_d(stimuli, responses)
