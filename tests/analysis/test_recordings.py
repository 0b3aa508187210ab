import json

import mne
import mne_bids
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from howsure.analysis.neural import DecodeSettings, decode, read_recordings
from howsure.analysis.neural.continuous import GAP, cut
from howsure.analysis.neural.filters import Filter
from howsure.analysis.neural.markers import marker_table
from howsure.analysis.neural.matching import match
from howsure.analysis.neural.simulation import write_patients
from howsure.trials import InputError

mne.set_log_level("error")
VOLTAGE = DecodeSettings(bands=(), permutations=0)


@pytest.fixture(scope="module")
def patient(tmp_path_factory):
    [path] = write_patients(tmp_path_factory.mktemp("patient"), "balance", 1, 60, 8, 300, seed=0)
    return path


@pytest.fixture
def parts(patient):
    return mne.io.read_raw(patient, preload=True), pd.read_csv(patient.with_name("sim-01.csv"))


def read(folder, data, table, name="p_raw.fif", **settings):
    data.save(folder / name, overwrite=True)
    table.to_csv(folder / "table.csv", index=False)
    return next(read_recordings([folder / name], [folder / "table.csv"], DecodeSettings(**settings)))


def assert_same(found, patient):
    """Each trial has the samples and the answers that it has in the plain file."""
    [whole] = read_recordings([patient])
    rows = found.trials["trial"].astype(int) - 1
    assert found.trials["response"].tolist() == whole.trials["response"][rows].tolist()
    for trial, row in zip(found.filtered, rows, strict=True):
        np.testing.assert_allclose(trial.values, whole.filtered[row].values, atol=1e-9)


@pytest.mark.parametrize("route", ["onsets", "numbers", "triggers", "ours"])
def test_each_way_of_naming_trials_finds_the_same_ones(route, patient, parts, tmp_path):
    raw, table = parts
    onsets, codes = raw.annotations.onset, table["stimulus"].map({"face": 1, "house": 2})
    marks = {"numbers": [f"trial {n}" for n in table["trial"]]}.get(route, [])
    if route == "ours":
        marks = [
            json.dumps({"event": event, "phase": "main", "trial": n, event: int(code)})
            for n, code in zip(table["trial"], codes, strict=True)
            for event in ("stimulus", "confidence")
        ]
    raw.set_annotations(mne.Annotations(onsets.repeat(len(marks) // 60), 0, marks))
    if route == "triggers":  # with the categories' codes the other way round, and another event between
        levels = np.zeros((1, raw.n_times))
        levels[0, (at := (onsets * 300).round().astype(int))], levels[0, at + 50] = 30 - 10 * codes, 7
        raw.add_channels([mne.io.RawArray(levels, mne.create_info(["STI"], 300, "stim"))], force_update_info=True)
    else:
        table = table.assign(**{"onset": onsets} if route == "onsets" else {}).sample(frac=1, random_state=0)
    found = read(tmp_path, raw.crop(0.5), table.assign(onset=table["onset"] - 0.5) if "onset" in table else table)
    assert len(found.trials) == 60
    assert_same(found, patient)


def test_a_lost_marker_costs_its_run_of_like_stimuli_and_is_named(patient, parts, tmp_path):
    raw, table = parts
    run = (runs := (table["stimulus"] != table["stimulus"].shift()).cumsum()) == runs[30]
    raw.annotations.delete(30)
    table.loc[3, "response"] = None  # a miss keeps its place in the sequence
    found = read(tmp_path, raw, table)
    assert set(table["trial"]) - set(found.trials["trial"]) == {4, *table["trial"][run]}
    assert found.notes[-1].endswith(", ".join(map(str, table["trial"][run])))
    assert_same(found, patient)


@given(st.integers(0, 10**6), st.integers(0, 6), st.booleans())
def test_no_trial_gets_anothers_marker(seed, n_lost, from_table):
    rng = np.random.default_rng(seed)
    stimuli, kept = rng.integers(1, 3, 200), np.sort(rng.permutation(200)[n_lost:])
    listed, marked = (kept, np.arange(200)) if from_table else (np.arange(200), kept)
    markers = marker_table(marked, np.array(["", "face", "house"])[stimuli[marked]], "marks")
    times = match(markers, pd.DataFrame({"stimulus": stimuli[listed]}), (), "")[0]
    assert np.all((times == listed) | np.isnan(times))
    assert np.isnan(times).mean() < 0.4


@pytest.mark.parametrize("codes", [np.arange(60), np.random.default_rng(0).permutation(60) + 1])
def test_numbers_that_start_elsewhere_or_name_images_are_not_taken_for_trials(codes):
    rows = pd.DataFrame({"trial": np.arange(60) + 1, "stimulus": np.arange(60) % 2 + 1})
    with pytest.raises(InputError, match="cannot be matched"):
        match(marker_table(range(59), codes[:-1].astype(str), "marks"), rows, (), "")


def test_a_copy_of_a_recording_is_refused(patient, tmp_path):
    (copy := tmp_path / "copy_raw.fif").write_bytes(patient.read_bytes())
    with pytest.raises(InputError, match="has a copy of a file"):
        next(read_recordings([patient, copy], participant="sim-01"))


def test_position_alone_and_another_sessions_table_are_refused(parts, tmp_path):
    raw, table = parts
    with pytest.raises(InputError, match="cannot be matched to the table's 60 trials"):
        read(tmp_path, raw, table[::-1])
    raw.annotations.rename({"face": "stimulus", "house": "stimulus"})
    with pytest.raises(InputError, match=r"markers of .* \(stimulus \(60\)\) cannot be matched"):
        read(tmp_path, raw, table)


def test_epochs_pair_with_rows_even_after_some_are_dropped(patient, parts, tmp_path):
    raw, table = parts
    epochs = mne.Epochs(raw, tmin=-1.6, tmax=1.5, baseline=None, preload=True)
    assert_same(read(tmp_path, epochs, table, "p-epo.fif"), patient)
    found = read(tmp_path, epochs.drop([2, 9]), table, "p-epo.fif")
    assert found.notes[-1].endswith(": 3, 10")
    assert_same(found, patient)
    assert read(tmp_path, epochs.crop(-0.1, 0.5), table, "p-epo.fif").times[[0, -1]].tolist() == [-0.1, 0.5]
    with pytest.raises(InputError, match="are marked as the other stimulus"):
        read(tmp_path, epochs, table[::-1], "p-epo.fif")


def test_bids_gives_trials_bad_channels_and_places(parts, tmp_path):
    raw, table = parts
    places = {name: np.array([8, -88, 4 + n]) / 1e3 for n, name in enumerate(raw.ch_names)}
    raw.set_montage(mne.channels.make_dig_montage(places, coord_frame="mni_tal"))
    raw.info["bads"] = ["G2"]
    for subject in ("01", "02"):
        path = mne_bids.BIDSPath(subject, task="faces", datatype="ieeg", space="fsaverage", root=tmp_path)
        mne_bids.write_raw_bids(raw, path, allow_preload=True, format="BrainVision", verbose="error")
        [file] = tmp_path.glob(f"sub-{subject}/ieeg/*_events.tsv")
        events = pd.read_csv(file, sep="\t").join(table[["response", "confidence"]])
        fixations = events[["onset", "duration"]].assign(onset=events["onset"] - 0.5, trial_type="fixation")
        pd.concat([events, fixations]).sort_values("onset").to_csv(file, sep="\t", index=False, na_rep="n/a")
    first, second = read_recordings([tmp_path])
    assert (first.participant, second.participant) == ("01", "02")
    assert first.trials["confidence"].tolist() == table["confidence"].tolist()
    assert first.electrodes.loc[1, ["bad", "lobe", "y"]].tolist() == ["marked bad", "occipital", pytest.approx(-88)]


def test_jittery_stamps_find_the_onset_and_a_gap_is_seen():
    rng, filter = np.random.default_rng(0), Filter(256, VOLTAGE)
    samples, stamps = rng.normal(size=(2000, 2)), np.arange(2000) / 256
    jittered = np.maximum.accumulate(stamps + rng.normal(0, 0.004, 250).repeat(8))
    np.testing.assert_array_equal(cut(samples, jittered, 4, filter).values, filter(samples.T, 1024).values)
    assert cut(samples, stamps + 0.1 * (stamps > 4.3), 4, filter) == GAP


def test_each_of_the_formats_examples_is_read_or_refused_with_its_cause(xdf_examples, tmp_path):
    causes = {"minimal": "Nyquist frequency is 5 Hz", "empty_streams": "no EEG or ECoG streams with samples"}
    for name, cause in (causes | {"clock_resets": "(?s)has the markers .*Blah.* --events"}).items():
        with pytest.raises(InputError, match=cause):
            next(read_recordings([xdf_examples / f"{name}.xdf"], (), VOLTAGE))
    whole, settings = xdf_examples / "clock_resets.xdf", DecodeSettings(bands=(), events=("Test+Blah", "XXX+Marker"))
    (part := tmp_path / "cut.xdf").write_bytes(whole.read_bytes()[:400_001])
    [read_whole], [read_part] = (read_recordings([path], (), settings) for path in (whole, part))
    assert len(read_whole.trials) > 2 * len(read_part.trials) > 20
    assert "cut.xdf was cut short" in read_part.notes[0]
    for size in (0, 3, 700):
        part.write_bytes(whole.read_bytes()[:size])
        with pytest.raises(InputError, match=r"cut\.xdf"):
            next(read_recordings([part], (), settings))


def test_real_eeg_tells_faces_from_houses_after_their_onset_only(muse_runs, tmp_path):
    for n, raw in enumerate(muse_runs):
        raw.save(tmp_path / f"{n}_raw.fif")
    settings = DecodeSettings(bands=(), window=(-0.1, 0.6), folds="recording", permutations=39, events=("2", "1"))
    tables = decode(read_recordings([tmp_path], (), settings, "muse"), settings).tables
    [epoch], before = tables["epoch"].itertuples(), tables["decoding"].query("time < 0")
    assert (epoch.target, epoch.auc >= 0.66, 0.1 < epoch.onset < 0.25) == ("stimulus", True, True)
    assert before["auc"].mean() == pytest.approx(0.5, abs=0.025)
    assert before["p_corrected"].min() > 0.05
    assert "choice_probability" not in tables
