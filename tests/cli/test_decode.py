"""Neural data through the commands, with LabRecorder, mne-lsl's player and a browser as the other parties."""

import json
import re
import subprocess
import sys
from contextlib import ExitStack

import mne
import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

from howsure.analysis.neural import DecodeSettings, decode, read_recordings
from howsure.analysis.neural.live import LiveDecoder

RECORDER = """
import sys, labrecorder
names = "markers", "trials", "simulated-ecog"
recording = labrecorder.Recording(sys.argv[1], [], [f"name='howsure-{name}'" for name in names])
sys.stdin.read()
recording.stop()
del recording
"""
PLAYER = """
import sys, mne
from mne_lsl.player import PlayerLSL
player = PlayerLSL(mne.io.read_raw(sys.argv[1], preload=True), 12, n_repeat=1, name="muse").start()
sys.stdin.read()
"""
AMPLIFIER = """
import time, numpy, pylsl
outlet = pylsl.StreamOutlet(pylsl.StreamInfo("amplifier", "EEG", 4, 500, source_id="same"))
while not time.sleep(0.02):
    outlet.push_chunk(numpy.random.default_rng().normal(size=(10, 4)).tolist())
"""


def test_a_stream_that_falls_silent_without_closing_is_replaced_or_given_up(howsure, wait_until):
    def amplifier():
        process = stack.enter_context(subprocess.Popen([sys.executable, "-c", AMPLIFIER]))
        stack.callback(process.kill)
        return process

    with ExitStack() as stack:
        first, panels = amplifier(), []
        decoder = LiveDecoder("amplifier", DecodeSettings(), panels.append, None)
        decoder.connect(30)
        stack.enter_context(decoder)
        howsure.freeze(first)  # its connection stays open, as with a pulled cable
        wait_until(lambda: panels and "is lost" in str(panels[-1].alerts))
        second = amplifier()
        wait_until(lambda: not panels[-1].alerts, 30)
        assert not decoder.lost
        howsure.freeze(second)
        wait_until(lambda: decoder.lost, 30)


def test_a_patient_decoded_live_gives_the_result_of_the_recording(howsure, short_faces, labrecorder_config, tmp_path):
    (rig := tmp_path / "rig.toml").write_text("version = 1\n[lsl]\nrequire_recorder = true")
    recording, run = (
        tmp_path / "007.xdf",
        ("run", short_faces, "--participant", "007", "--data", tmp_path, "--rig", rig),
    )
    monitor = howsure.start(
        "live",
        "--eeg",
        "howsure-simulated-ecog",
        "--models",
        "none",
        "--out",
        tmp_path / "live",
        "--exit-at-end",
        "--wait",
        90,
    )
    session = howsure.start(*run, "--seed", 1, "--simulate", "--eeg", "--no-window", "--pace", 0.05)
    next(line for line in monitor.stdout if "Following" in line)
    with subprocess.Popen([sys.executable, "-c", RECORDER, recording], stdin=subprocess.PIPE, env=labrecorder_config):
        howsure.finish(session)
    assert "64 trials and 32 channels are used" in howsure("decode", recording, "--out", tmp_path / "offline")
    howsure.finish(monitor)
    for name, value in (("decoding", "auc"), ("choice_probability", "cp")):
        live, offline = (pd.read_csv(tmp_path / folder / f"{name}.csv") for folder in ("live/neural", "offline"))
        # The monitor and the recorder each measure the clocks, and can be a sample apart.
        assert abs(live[value] - offline[value]).mean() < 0.015
        assert offline["simulated"].all()
    assert offline[["behaviour", "rule"]].drop_duplicates().shape == (4, 2)
    assert len(list(tmp_path.glob("offline/figures/*.svg"))) == 8
    assert json.loads((tmp_path / "offline" / "result.json").read_text())["version"] == 2
    for folder in ("live/neural", "offline"):
        assert list(pd.read_csv(tmp_path / folder / "verdicts.csv")["question"]) == ["neural_rule"]

    (cut := tmp_path / "cut.xdf").write_bytes(recording.read_bytes()[: int(0.8 * recording.stat().st_size)])
    [part] = read_recordings([cut], [tmp_path / "007" / "faces.jsonl"])
    assert 20 < len(part.trials) < 64
    assert "was cut short" in part.notes[0]
    assert sum(int(n) for n in re.findall(r"(\d+) trials are left out", str(part.notes))) == 64 - len(part.trials)


def test_real_eeg_replayed_gives_the_offline_result_and_the_page_its_alerts(howsure, muse_runs, chromium, tmp_path):
    # The silence gives the monitor time to connect, and is flat.
    samples = np.pad(muse_runs[0].get_data()[:, : 22 * 256], ((0, 0), (7 * 256, 2 * 256)))
    mne.io.RawArray(samples, muse_runs[0].info, verbose="error").save(path := tmp_path / "muse_raw.fif", fmt="double")
    options = "--eeg muse --markers Marker0 --events 2,1 --band voltage --window=-0.1,0.6 --port 0 --wait 90"
    monitor = howsure.start("live", *options.split(), "--out", tmp_path / "live")
    url = re.search(r"http://\S+/", monitor.stdout.readline())[0]
    with sync_playwright() as browsers:
        page = browsers.chromium.launch(executable_path=chromium).new_page()
        page.goto(url)
        page.wait_for_selector("#neural")
        with subprocess.Popen([sys.executable, "-c", PLAYER, path], stdin=subprocess.PIPE):
            page.wait_for_selector("text=Flat channels: TP9, AF7, AF8, TP10", timeout=60_000)
            page.wait_for_selector("#neural svg", timeout=60_000)
            page.wait_for_selector("text=The stream muse is lost", timeout=60_000)
    howsure.interrupt(monitor)
    assert "Decoding report" in howsure.finish(monitor)
    settings = DecodeSettings((), (-0.1, 0.6), events=("2", "1"))
    offline, live = (
        decode(read_recordings([path], (), settings), settings),
        pd.read_csv(tmp_path / "live" / "decoding.csv"),
    )
    assert list(live["auc"]) == pytest.approx(list(offline.tables["decoding"]["auc"]))
