"""A session recorded to XDF by LabRecorder's own library."""

import json
import subprocess
import sys

import pandas as pd
import pytest
import pyxdf

from howsure.analysis import read_dataset, read_trials
from howsure.trials import InputError, Pause, Start, read_journal

# Only deleting the recording closes its file.
RECORDER = """
import sys, labrecorder
recording = labrecorder.Recording(sys.argv[1], [], ["name='howsure-markers'", "name='howsure-trials'"])
sys.stdin.read()
recording.stop()
del recording
"""


def test_the_task_waits_for_a_stock_recorder_which_gets_every_marker_and_trial(
    howsure, short_faces, labrecorder_config, tmp_path
):
    (rig := tmp_path / "rig.toml").write_text("version = 1\n[lsl]\nrequire_recorder = true")
    journal, recording = tmp_path / "data" / "007" / "faces.jsonl", tmp_path / "session.xdf"
    run = "run", short_faces, "--participant", "007", "--data", tmp_path / "data", "--rig", rig, "--seed", 1
    session = howsure.start(*run, "--simulate", "--no-window", "--pace", 0.02)
    next(line for line in session.stdout if "Waiting for a recorder" in line)
    with pytest.raises(subprocess.TimeoutExpired):
        session.wait(1)
    assert not read_journal(journal).trials
    with subprocess.Popen([sys.executable, "-c", RECORDER, recording], stdin=subprocess.PIPE, env=labrecorder_config):
        howsure.finish(session)

    stored = read_journal(journal)
    assert [pause.reason for pause in stored.of_kind(Pause)] == ["recorder"]
    assert isinstance(stored.records[2], Start)  # which ends the live page's alert
    assert {trial.recorded for trial in stored.trials} == {True}
    [stream], _ = pyxdf.load_xdf(recording, [{"name": "howsure-markers"}], synchronize_clocks=False)
    markers = pd.DataFrame([json.loads(text) for [text] in stream["time_series"]]).assign(time=stream["time_stamps"])
    assert list(markers["marker"]) == list(range(1, 5 * 98 + 1))
    assert list(markers.query("event == 'stimulus'")["time"]) == [trial.stimulus_onset for trial in stored.trials]
    pd.testing.assert_frame_equal(read_trials(recording), read_trials(journal))
    assert "it agrees with faces.jsonl and adds 0" in howsure("fit", journal, recording, "--out", tmp_path / "fit")
    assert list(pd.read_csv(tmp_path / "fit" / "participants.csv")["n_trials"]) == [64]

    # Each file fills the other's gaps, and a disagreement is refused.
    whole, lines = read_trials(journal), journal.read_text().splitlines(keepends=True)
    (cut := tmp_path / "cut.xdf").write_bytes(recording.read_bytes()[: recording.read_bytes().index(b'"record":80,')])
    pd.testing.assert_frame_equal(read_dataset([journal, cut]).trials, whole)
    journal.write_text("".join(lines[:-11]))
    both = read_dataset([recording, journal])
    assert "adds 10 trials" in both.notes[-1]
    pd.testing.assert_frame_equal(both.trials, whole)
    journal.write_text("".join(lines[:-2]) + json.dumps(json.loads(lines[-2]) | {"rt": 9.0}))
    with pytest.raises(InputError, match="disagree on main trial 64"):
        read_dataset([journal, recording])


def test_a_recording_that_began_during_the_rig_check_is_read(howsure, short_faces, labrecorder_config, tmp_path):
    (rig := tmp_path / "rig.toml").write_text("version = 1\n[lsl]\nrequire_recorder = true")
    options = "--data", tmp_path / "data", "--rig", rig
    recording = tmp_path / "session.xdf"
    with subprocess.Popen([sys.executable, "-c", RECORDER, recording], stdin=subprocess.PIPE, env=labrecorder_config):
        check = howsure.start("check", *options, "--wait", 60)
        listeners = next(line for line in check.stdout if "LSL listeners" in line)
        check.kill()
        howsure("run", short_faces, "--participant", "007", *options, "--seed", 1, "--simulate", "--no-window")
    assert listeners == "PASS  LSL listeners: a recorder took howsure-markers and howsure-trials\n"
    names = [stream["name"] for stream in pyxdf.resolve_streams(recording)]
    assert names.count("howsure-trials") == 2
    assert len(read_trials(recording)) == 64


def test_other_recordings_get_a_reason(xdf_examples, tmp_path):
    for name in ("minimal", "empty_streams", "clock_resets"):
        with pytest.raises(InputError, match="has no howsure-trials stream"):
            read_trials(xdf_examples / f"{name}.xdf")
    (path := tmp_path / "notes.xdf").write_text("not a recording")
    with pytest.raises(InputError, match=r"Cannot read .* as XDF"):
        read_trials(path)
