"""Which channels count as the brain's, by their descriptions and by their signals."""

import mne
import numpy as np
import pandas as pd
import pytest
from scipy.signal import butter, lfilter, sosfilt

from howsure.analysis.neural import DecodeSettings, waveforms
from howsure.analysis.neural.channels import Channel, reasons_from_descriptions
from howsure.analysis.neural.cortex import Cortex
from howsure.analysis.neural.filters import Filter

SCALP = "Fp1 Fp2 F7 F3 Fz F4 F8 T3 C3 Cz C4 T4 T5 P3 Pz P4 T6 O1 O2 A1 A2".split()  # noqa: SIM905
AUXILIARY = (
    *("EXG1", "EX1", "AIB1", "GSR1", "Erg1", "Plet", "DC1", "OSAT", "EKGL", "LOC", "ainp1", "x_dir", "VEOGU"),
    *("Accelerometer X", "ROC-A1", "HEOG", "EMG chin", "Right AUX", "Status", "Photodiode", "POL DC03", "Temp", "PR"),
)


def series(*stems, length=8):
    return [f"{stem}{number}" for stem in stems for number in range(1, length + 1)]


def left_out(names, kind=""):
    reasons = reasons_from_descriptions([Channel(name, kind) for name in names])
    return [name for name, reason in zip(names, reasons, strict=True) if reason]


@pytest.mark.parametrize(
    ("montage", "kind"),
    [(SCALP, "eeg"), (series("A", "B", length=32), ""), (series("G", "LH"), "ecog"), (["1", "2"], "")],
)
def test_auxiliary_names_are_left_out_of_any_montage(montage, kind):
    for name in AUXILIARY:
        assert left_out([*montage, name], kind) == [name]
    assert left_out([*montage, *AUXILIARY], kind) == list(AUXILIARY)


def test_names_that_no_list_has_are_judged_by_the_montage():
    assert left_out([*SCALP, "Lever", "K7", *series("X", length=4)]) == ["Lever", "K7", *series("X", length=4)]
    assert left_out([*series("G", "LA"), "Lever", "Cz", "K7"]) == ["Lever"]
    assert left_out(series("G", "DC", "EX", "EXG")) == series("DC", "EX", "EXG")
    assert left_out([*series("E"), "ACC1", "ACC2", "ACC3"]) == ["ACC1", "ACC2", "ACC3"]


@pytest.mark.parametrize(
    ("names", "kind"),
    [
        (series("LOC", "ROC", "ACC", "TEMP", "PR", "HR", "A'", "TP", "OF"), ""),
        ([*series("P", "T", "F", "FP", "C"), *series("LAm", length=12)], ""),
        (series("DC", "EX", "LH"), "seeg"),
        ([*series("G"), "Hippocampus", "LOC2"], "ecog"),
        ([*SCALP, *series("LAH")], ""),
        ([f"EEG {name}-REF" for name in SCALP], ""),
        ([f"LOC{number}-LOC{number + 1}" for number in range(1, 6)], ""),
        (["Fp1-F7", "F7-T3", "Fz-Cz", "Fc5.", "Cz..", "CB1", "M2"], ""),
        (["left ear", "right ear", "vertex"], ""),
        (series("ExG "), "misc"),
        (series("chan", "elec", "ECoG"), "signal"),
    ],
)
def test_brain_channels_are_kept_whatever_their_names(names, kind):
    assert left_out(names, kind) == []


@pytest.mark.filterwarnings("ignore:.*montage")
def test_every_montage_that_mne_knows_is_kept_whole():
    for name in mne.channels.get_builtin_montages():
        if "artinis" not in name:  # these are optodes
            assert left_out(mne.channels.make_standard_montage(name).ch_names, "eeg") == [], name


def test_only_one_kind_of_sensor_is_decoded():
    channels = [Channel("G1", "ECoG"), Channel("D1", "seeg"), Channel("Cz", "EEG"), Channel("K1", "REF"), Channel("K2")]
    assert reasons_from_descriptions(channels) == ["", "", "its type is EEG", "its type is REF", ""]


def waveform_reasons(samples, onsets, rate):
    filter = Filter(rate, DecodeSettings(bands=()))
    traits = [filter(samples, round(onset * rate)).traits for onset in onsets]
    return list(waveforms.reasons_from_waveforms(np.array(traits)))


@pytest.mark.parametrize("rate", [128, 500, 5000])
def test_triggers_and_sensors_are_told_from_brains_by_their_signals(rate):
    rng = np.random.default_rng(rate)
    onsets = 2 + 1.5 * np.arange(24)
    times = np.arange(40 * rate) / rate
    since = (times - 2) % 1.5
    second = rng.permutation(40)[((times - 0.5) // 1.5).astype(int)] % 2  # whether it is the second stimulus's trial

    def noise():
        return rng.normal(size=len(times))

    def background():
        kept = np.exp(-2 * np.pi * 2 / rate)
        return 20 * lfilter([np.sqrt(1 - kept**2)], [1, -kept], noise()) + 2 * noise()

    def bump(at, width):
        return np.exp(-(((since - at) / width) ** 2) / 2)

    screen = lfilter([1], [1, -np.exp(-1 / (0.004 * rate))], (since > 0.06) & (since < 0.3))
    sensors = {
        "trigger": (since < 0.02) * (1 + second) + 65280,
        "one-sample trigger": (since < 0.5 / rate) * second,
        "counter": np.arange(len(times)) % 4096,
        "noisy analogue trigger": (since < 0.1) * second + 0.1 * noise(),
        "late photodiode": screen / screen.max() + 0.03 * noise(),
        "trigger through an EEG input": sosfilt(butter(1, 1, "highpass", fs=rate, output="sos"), since < 0.2)
        + 0.02 * noise(),
        "response box": (abs(since - rng.uniform(0.4, 0.9, 40)[(times // 1.5).astype(int)]) < 0.04) + 0.04 * noise(),
        "breathing belt": np.sin(2 * np.pi * 0.25 * times) + 0.0005 * noise(),
    }
    spike = 400 * (bump(0.9, 0.012) - 0.5 * bump(1.05, 0.07))
    brains = {
        "plain": background(),
        "white": noise(),
        "coarsely digitised": (background() / 4).round(),
        "drifting": background() + 100 * times,
        "humming": background() + 300 * np.sin(2 * np.pi * 50 * times),
        "blinking": background() + 300 * bump(0.7, 0.06),
        "epileptic": background() + spike,
        "a large evoked potential": background() + 200 * (bump(0.1, 0.02) - bump(0.17, 0.025)),
        "a strong gamma burst": background() + 30 * bump(0.3, 0.1) * noise(),
        "a large square response": background() + 300 * second * ((since > 0.1) & (since < 0.4)),
    }
    channels = sensors | brains
    reasons = pd.Series(waveform_reasons(np.array(list(channels.values()), float), onsets, rate), list(channels))
    assert list(reasons.index[reasons != ""]) == list(sensors)


def test_an_artefact_on_every_channel_is_no_sensor():
    samples = np.random.default_rng(0).normal(size=(6, 30 * 250))
    samples[:, ::250] += 200
    assert waveform_reasons(samples, range(2, 28), 250) == [""] * 6


def test_real_and_simulated_brains_are_kept_and_a_real_trigger_is_not(muse_runs):
    for raw in muse_runs:
        onsets = mne.find_events(raw, shortest_event=1, verbose="error")[3:60, 0] / 256
        assert waveform_reasons(raw.get_data(), onsets, 256) == ["", "", "", "", waveforms.HELD]
    cortex = Cortex(16, 1000)
    for onset in range(2, 20):
        cortex.see(onset, 3, 3)
    assert waveform_reasons(cortex.next(22_000), range(2, 20), 1000) == [""] * 16
