import json
import tracemalloc
from dataclasses import replace

import mne
import numpy as np
import pandas as pd
import pytest
from scipy.integrate import quad
from scipy.stats import norm, ttest_1samp
from sklearn.metrics import roc_auc_score
from sklearn.svm import LinearSVC

from howsure.analysis.neural import DecodeSettings, decode, extract, rules, write_decoded
from howsure.analysis.neural.contrasts import contrasts
from howsure.analysis.neural.decoding import Design, TimeCourse, roc_auc, whole_epoch
from howsure.analysis.neural.electrodes import mni_lobes, read_montage
from howsure.analysis.neural.features import Recording
from howsure.analysis.neural.filters import MARGIN, Filter
from howsure.analysis.neural.forward import ceilings
from howsure.analysis.neural.simulation import RULES, Patient, simulate_features
from howsure.analysis.neural.svm import BatchedLinearSVC
from howsure.trials import InputError

QUICK = DecodeSettings(permutations=0)


@pytest.mark.parametrize(("n_features", "c"), [(10, 0.01), (10, 1), (200, 0.0005), (200, 1)])
def test_the_machines_are_scikit_learns(n_features, c):
    rng, train = np.random.default_rng(0), np.arange(150) % 5 > 0
    labels = np.where(rng.random((150, 3)) < [0.5, 0.5, 0.25], 1, -1)
    x = rng.normal(size=(150, n_features)) + 0.3 * labels[:, :1] + 0.5 * rng.normal(size=(150, 1))
    scores, weights = BatchedLinearSVC(x, c).decide(train, ~train, labels, 3)
    for k, y in enumerate(labels.T):
        peer = LinearSVC(C=c, tol=1e-8, dual=False).fit(x[train], y[train])
        assert np.linalg.norm(weights[:, k] - peer.coef_[0]) < 0.03 * np.linalg.norm(peer.coef_)
        assert np.corrcoef(scores[:, k], peer.decision_function(x[~train]))[0, 1] > 0.999


def test_areas_are_scikit_learns_with_ties_and_ignore_a_folds_offset():
    rng, folds = np.random.default_rng(0), np.arange(90) % 3
    scores, positive = rng.integers(5, size=90), rng.random(90) < 0.4
    assert roc_auc(scores, positive) == pytest.approx(roc_auc_score(positive, scores))
    assert roc_auc(scores + 9 * folds, positive, folds) == roc_auc(scores, positive, folds)


def test_with_no_signal_areas_are_a_half_and_the_corrected_test_holds_its_rate():
    areas, rejected = [], []
    for seed in range(60):
        features = simulate_features(Patient("balance", seed), 80, 4, gain=0, step=0.15)
        design = Design.of(features.trials, DecodeSettings(permutations=39, seed=seed))
        course = TimeCourse.of(features.values, design, 0.1)
        areas.append(course.auc[:, 0].mean())
        rejected += list(course.corrected_p(features.times).min(axis=0) <= 0.05)
    assert np.mean(areas) == pytest.approx(0.5, abs=0.01)
    assert 0.01 < np.mean(rejected) < 0.1


def test_choosing_the_cost_does_not_inflate_the_whole_epoch_area():
    found = []
    for seed in range(12):
        features = simulate_features(Patient("balance", seed), 80, 4, gain=0, step=0.15)
        found.append(whole_epoch(features.values, features.times, Design.of(features.trials, QUICK))["auc"].mean())
    assert np.mean(found) == pytest.approx(0.5, abs=0.04)


def test_a_trials_evidence_does_not_depend_on_its_own_label():
    features = simulate_features(Patient(), 100, 8, step=0.3)
    design = Design.of(features.trials, QUICK)
    labels = design.labels.copy()
    labels[7] ^= True
    first, second = (
        rules.evidence(features.values, TimeCourse.of(features.values, each, 0.1), each)
        for each in (design, replace(design, labels=labels))
    )
    np.testing.assert_array_equal(first[:, 7], second[:, 7])
    assert not np.array_equal(first, second)


def test_evidence_and_the_ideal_observer_follow_their_definitions():
    features = simulate_features(Patient(), 100, 8, step=0.3)
    design = Design.of(features.trials, QUICK)
    course, x = TimeCourse.of(features.values, design, 0.1), features.values[2, :, :, 0]
    g, w = ((x - x.mean(axis=0)) / x.std(axis=0))[5], course.weights[2, design.folds[5], :, 0]
    found = rules.evidence(features.values, course, design)
    np.testing.assert_allclose(found[2, 5, :2], [(abs(w) * g)[side].mean() for side in (w > 0, w < 0)], rtol=1e-3)

    face, pair = design.real("stimulus"), found[2, :, :2].astype(float)
    sd = np.concatenate([pair[rows] - pair[rows].mean(axis=0) for rows in (face, ~face)]).std(axis=0)
    pair = (pair - [pair[~face, 0].mean(), pair[face, 1].mean()]) / sd
    odds = [np.log(quad(lambda c, a=a: np.exp(a * c - c * c / 2), 0, 20)[0]) for a in pair.ravel()]
    for_choice = np.where(design.real("decision"), -1, 1) * np.diff(np.reshape(odds, (-1, 2)))[:, 0]
    expected = roc_auc(for_choice, design.real("confidence"), design.folds)
    assert rules.bayesian_observers(found, design)["ideal"][2] == pytest.approx(expected)


@pytest.fixture(scope="module", params=RULES)
def cohort(request):
    patients = (simulate_features(Patient(request.param, seed), step=0.1, gain=0.2) for seed in range(6, 12))
    return request.param, decode(patients, DecodeSettings(permutations=20))


def test_the_planted_rule_and_lobes_are_found(cohort):
    rule, result = cohort
    assert result.rule == rule
    assert 0.15 < result.summary().set_index("target").loc["decision", "onset"] < 0.35
    lobes = result.tables["lobes"].query("target == 'decision' and 0.25 < time < 0.45").groupby("lobe")["index"].mean()
    assert lobes[["occipital", "temporal"]].min() > 0 > lobes[["frontal", "parietal"]].max()
    best = result.tables["generalisation"].groupby(["train_time", "test_time"])["decision"].mean().idxmax()
    assert set(best) <= {0.3, 0.4}


def test_the_interaction_is_the_square_of_its_contrasts_t(cohort):
    cp = cohort[1].tables["choice_probability"].pivot(index="participant", columns=["behaviour", "rule"], values="cp")
    tests = cohort[1].tables["contrasts"].set_index("contrast")
    t = ttest_1samp(cp.to_numpy() @ [1, -1, -1, 1], 0)
    assert list(tests.loc["cp by behaviour x rule", ["value", "df_error", "p"]]) == pytest.approx([t[0] ** 2, 5, t[1]])
    assert tests.loc["contribution to decision by lobe", ["df", "df_error"]].tolist() == [3, 15]
    assert tests.loc["contribution to decision by lobe", "p"] < 0.01
    assert tests.loc["RT, low minus high confidence", "value"] > 3


def test_the_files_and_the_report_show_one_verdict(cohort, tmp_path):
    rule, result = cohort
    page = write_decoded(result, tmp_path).read_text("utf-8")
    [row] = pd.read_csv(tmp_path / "verdicts.csv", keep_default_na=False).to_dict("records")
    [other] = set(RULES) - {rule}
    assert (row["question"], row["winner"], row["tied"], row["rejected"]) == ("neural_rule", rule, "", other)
    stored = json.loads((tmp_path / "result.json").read_text())
    assert (stored["rule"], stored["verdict"]) == (rule, row["reason"])
    assert row["reason"] in page
    assert "balance minus congruent" not in page


def test_a_recording_without_ratings_gets_a_verdict_with_no_winner(tmp_path):
    features = simulate_features(Patient(), 60, 4, step=0.3)
    features = replace(features, trials=features.trials[["stimulus"]])
    write_decoded(decode([features], QUICK), tmp_path)
    [row] = pd.read_csv(tmp_path / "verdicts.csv", keep_default_na=False).to_dict("records")
    assert (row["winner"], row["tied"], row["rejected"]) == ("", "balance congruent", "")
    assert "were not compared" in row["reason"]


def test_the_lobe_test_holds_its_rate_when_neighbouring_electrodes_are_alike():
    rng = np.random.default_rng(0)
    index = pd.MultiIndex.from_product([range(6), list("abcd"), range(10)], names=["participant", "lobe", "electrode"])
    electrodes = index.to_frame(index=False).assign(target="decision")
    n_rejected = 0
    for _ in range(60):
        values = rng.normal(size=24).repeat(10) + rng.normal(size=240)
        # The first participant has no electrodes in one lobe.
        table = contrasts({"contributions": electrodes.assign(index=values)[10:]})
        n_rejected += table["p"].item() < 0.05
    assert table[["df", "df_error"]].to_numpy().tolist() == [[3, 14]]
    assert n_rejected <= 7


def test_ceilings_are_those_of_the_papers_simulation():
    rng, side = np.random.default_rng(0), np.resize([-1, 1], 200_000)
    x = rng.normal(side * 1.8 / 2)
    y, sure = x + rng.normal(0, 1.5, len(x)), abs(x) > np.quantile(abs(x), 0.4)
    found = ceilings(1.8, 0.6, np.array([roc_auc_score(x > 0, y), 0.49]))
    assert found.alpha[0] == pytest.approx(1.5, abs=0.03)
    expected = roc_auc_score(x * side > 0, abs(y)), roc_auc_score(sure, abs(y))
    assert (found.accuracy[0], found.confidence[0]) == pytest.approx(expected, abs=0.005)
    assert (np.isnan(found.alpha[1]), found.confidence[1]) == (True, pytest.approx(0.5, abs=0.001))


def test_power_is_mnes_and_hum_and_offsets_do_not_reach_it():
    filter, signal = Filter(1000, DecodeSettings(), line=50), np.random.default_rng(0).normal(size=(3, 4000))
    power = abs(filter(signal, 2000).values[..., MARGIN:-MARGIN]) ** 2
    theirs = mne.time_frequency.tfr_array_morlet(
        signal[None], 1000, filter.frequencies, filter.frequencies / 5, output="power"
    )
    assert np.corrcoef(power.ravel(), theirs[0][..., 1800:3001:10].ravel())[0, 1] > 0.9
    hum = 1e4 + 10 * np.sin(2 * np.pi * 100.04 * np.arange(4000) / 1000)
    assert abs(abs(filter(signal + hum, 2000).values[..., MARGIN:-MARGIN]) ** 2 - power).mean() < 0.1 * power.mean()


@pytest.mark.parametrize(("rate", "tolerance"), [(256, 1e-4), (1000, 1e-4), (24_414.0625, 0.02), (30_000, 0.002)])
def test_wavelets_at_any_rate_are_mnes_at_the_recordings_own(rate, tolerance):
    # With mains far above the band no hum is removed, so the wavelets are all that remains.
    filter = Filter(rate, DecodeSettings(bands=((12, 16), (80, 120)), line=400))
    signal = np.random.default_rng(0).normal(size=(2, round(4 * rate)))
    onset = round(2 * rate)
    cycles = 2 * filter.frequencies / [4, 10, 10, 10, 10]
    theirs = mne.time_frequency.tfr_array_morlet(signal[None], rate, filter.frequencies, cycles, verbose="error")
    expected = abs(theirs[0][..., onset + np.round(filter.times * rate).astype(int)])
    found = abs(filter(signal, onset).values[..., MARGIN:-MARGIN])
    assert np.linalg.norm(found - expected) < tolerance * np.linalg.norm(expected)


def test_a_fast_recording_takes_little_memory_and_nothing_folds_into_its_band():
    samples = np.sin(2 * np.pi * np.array([[10], [1010], [2990]]) * np.arange(8 * 30_000) / 30_000)
    tracemalloc.start()
    Filter(30_000, DecodeSettings(bands=((4, 8), (30, 70), (70, 150)), window=(-1, 4)))(samples, 3 * 30_000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50e6
    spans = Filter(30_000, DecodeSettings(bands=()))(samples, 3 * 30_000).span
    assert spans[0] == pytest.approx(2, rel=0.06)
    assert spans[1:].max() < 1e-3


def test_a_response_in_voltage_does_not_leak_to_before_the_stimulus():
    filter, times = Filter(256, DecodeSettings(bands=())), np.arange(-512, 512) / 256
    voltage = filter(norm.pdf(times, 0.3, 0.04)[None] + 1e3, 512).values[0, 0]
    assert abs(voltage[filter.times < 0]).max() < 0.002 * voltage.max()
    assert filter.times[voltage.argmax()] == pytest.approx(0.3, abs=0.03)


def test_a_band_above_the_nyquist_frequency_is_refused():
    with pytest.raises(InputError, match="reaches 120 Hz, but at 200 samples a second the Nyquist frequency is 100"):
        Filter(200, DecodeSettings())


def test_bad_channels_and_artefacts_are_found_and_the_average_takes_out_what_is_shared():
    rng, filter = np.random.default_rng(0), Filter(300, QUICK)
    samples = rng.normal(size=(30, 24, 900))
    samples[:, 0], samples[:, 1] = 5, 40 * samples[:, 1]
    samples[3, 5, 500] = np.nan
    samples[4, :, 450:480] += 30 * rng.normal(size=(24, 1))
    settings = QUICK.changed(bad=("3",))
    electrodes = read_montage([{}] * 24, "", settings).electrodes

    def features(samples):
        filtered = [filter(trial, 450) for trial in samples]
        return extract(Recording("", pd.DataFrame({"trial": range(30)}), filtered, filter.times, electrodes), settings)

    found = features(samples)
    assert list(found.electrodes["bad"][:4]) == ["flat", "noisy", "marked bad", ""]
    assert set(range(30)) - set(found.trials["trial"]) == {4}
    assert abs(found.values[:10].mean()) < 0.1
    assert found.values[:10].std() == pytest.approx(1, abs=0.1)
    samples[:, 2:] += 0.5 * rng.normal(size=(30, 1, 900))
    np.testing.assert_allclose(features(samples).values, found.values, atol=0.02)


def test_landmarks_lie_in_their_lobes():
    places = {"occipital": (8, -88, 4), "temporal": (40, -52, -18), "parietal": (42, -50, 48), "frontal": (-44, 28, 28)}
    assert list(mni_lobes(*np.transpose(list(places.values())).astype(float))) == list(places)


def test_few_of_a_class_cost_only_their_own_analyses_and_ids_stay_text(tmp_path):
    features = replace(simulate_features(Patient(), 80, 8, step=0.2), participant="=<b>1")
    features.trials.loc[5:, "confidence"] = 2
    features.electrodes["lobe"] = r"$\oops$"
    result = decode([features], QUICK)
    assert set(result.tables["decoding"]["target"]) == {"stimulus", "decision"}
    assert "confidence is not decoded" in result.tables["participants"]["note"][0]
    page = write_decoded(result, tmp_path).read_text("utf-8")
    assert ("=&lt;b&gt;1" in page, "<b>" in page) == (True, False)
    assert set(pd.read_csv(tmp_path / "decoding.csv")["participant"]) == {"'=<b>1"}
