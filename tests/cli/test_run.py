import json
import subprocess
import sys

import numpy as np
import pylsl
import pytest

from howsure.stimuli import fingerprint, noisy_digit
from howsure.trials import Levels, lsl, read_journal


@pytest.fixture
def run(short_protocol, tmp_path):
    return "run", short_protocol, "--participant", "007", "--data", tmp_path / "data", "--seed", 5


@pytest.fixture
def journal(tmp_path):
    return tmp_path / "data" / "007" / "digits.jsonl"


SIMULATE = "--simulate", "--no-window"


def test_a_whole_session_is_stored_and_its_images_can_be_rebuilt(simulated_journal):
    session = read_journal(simulated_journal)
    assert (len(session.trials), len(session.header.images), session.records[session.last].complete) == (
        976 + len(session.latest_run),
        480,
        True,
    )
    assert session.header.observer["strategy"] == "Top2Diff"
    main = [trial for trial in session.trials if trial.phase == "main"]
    assert {(trial.difficulty, trial.noise_level) for trial in main} == set(session.levels.items())
    for difficulty, target in (("easy", 0.81), ("difficult", 0.6)):
        assert np.mean([t.correct for t in main if t.difficulty == difficulty]) == pytest.approx(target, abs=0.12)
    for trial in session.trials:
        assert fingerprint(noisy_digit(trial.image, trial.noise_level, trial.noise_seed)) == trial.fingerprint


def test_a_plain_lsl_client_gets_each_record_and_marker_once(howsure, run, journal):
    process = howsure.start(*run, *SIMULATE, "--pace", 0.05)
    lsl.configure()
    found = pylsl.resolve_bypred("(name='howsure-trials' or name='howsure-markers')", 2, 90)
    markers, records = (pylsl.StreamInlet(info) for info in sorted(found, key=lambda info: info.name()))
    for inlet in (markers, records):
        inlet.open_stream(10)
        described = inlet.info(10)  # pull_chunk would wait for it forever once the sender has gone
    assert "LSL discovery stays on this machine." in howsure.finish(process).splitlines()[0]

    lines = journal.read_text("utf-8").splitlines()
    assert [sample for [sample] in records.pull_chunk()[0]] == lines
    assert described.desc().child_value("header") == lines[0]
    events = [json.loads(sample) for [sample] in markers.pull_chunk()[0]]
    order = ["fixation", "stimulus", "stimulus_off", "response", "confidence_prompt", "confidence"]
    assert [(event["marker"], event["event"]) for event in events] == list(enumerate(order * 34, 1))


def test_a_killed_session_resumes_to_the_same_trials_as_an_unbroken_one(howsure, run, journal, journal_v1, wait_until):
    process = howsure.start(*run, *SIMULATE, "--pace", 0.3)
    wait_until(lambda: journal.exists() and journal.read_bytes().count(b"\n") > 8)
    process.kill()
    process.wait()
    before = journal.read_bytes()

    assert "Go on with it with --resume" in howsure.refusal(*run, *SIMULATE)
    assert "another protocol or seed" in howsure.refusal(*run, *SIMULATE, "--resume", "--seed", 6)
    assert "cannot go on with a simulated PE" in howsure.refusal(*run, *SIMULATE, "--resume", "--strategy", "pe")
    assert journal.read_bytes() == before
    howsure(*run, *SIMULATE, "--resume")
    assert journal.read_bytes().startswith(before)
    assert "is complete" in howsure(*run, *SIMULATE, "--resume")

    resumed, unbroken = (
        [(t.phase, t.trial, t.fingerprint, t.fixation) for t in read_journal(p).trials] for p in (journal, journal_v1)
    )
    assert resumed == unbroken


def test_ctrl_c_ends_the_wait_for_a_recorder(howsure, run, journal, tmp_path):
    (rig := tmp_path / "rig.toml").write_text("version = 1\n[lsl]\nrequire_recorder = true")
    process = howsure.start(*run, *SIMULATE, "--rig", rig)
    next(line for line in process.stdout if "Waiting for a recorder" in line)
    howsure.interrupt(process)
    assert "Stopped with 34 trials to go" in howsure.finish(process, status=3)
    assert read_journal(journal).ended


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can be without a display")
def test_no_display_gets_one_message_and_leaves_the_id_free(howsure, run, journal):
    assert "Cannot open a window" in howsure.refusal(*run)
    assert not journal.parent.exists()


def test_bad_input_gets_one_message(howsure, run, short_protocol):
    assert "Add --simulate" in howsure.refusal(*run, "--no-window")
    assert "no task or protocol file cars" in howsure.refusal("run", "cars", *run[2:])
    assert "no session to resume" in howsure.refusal(*run, *SIMULATE, "--resume")
    assert f"Cannot use {short_protocol}" in howsure.refusal(*run, *SIMULATE, "--data", short_protocol)


def test_a_first_release_session_resumes_under_the_tasks_name(howsure, run, journal, journal_v1):
    journal.parent.mkdir(parents=True)
    journal.write_bytes(b"".join(journal_v1.read_bytes().splitlines(keepends=True)[:20]))
    howsure("run", "digits", *run[2:], *SIMULATE, "--resume")
    assert [t.fingerprint for t in read_journal(journal).trials] == [
        t.fingerprint for t in read_journal(journal_v1).trials
    ]


def test_a_person_never_gets_drawings_in_place_of_photographs(howsure, run, tmp_path):
    assert "missing or damaged" in howsure.refusal("run", "faces", *run[2:], HOWSURE_DATA=str(tmp_path))
    assert not list((tmp_path / "data").iterdir())


def test_a_floor_stops_for_a_decision_which_resume_takes(howsure, run, short_faces, tmp_path):
    short_faces.write_text(short_faces.read_text() + "highest = 0.01")
    run = "run", short_faces, *run[2:], *SIMULATE
    assert "Stopped for your decision. Floor: even the easiest contrast" in howsure(*run, status=3)
    assert "Stopped for your decision" in howsure(*run, "--resume", "--decision", "repeat", status=3)
    howsure(*run, "--resume", "--decision", "accept")
    session = read_journal(tmp_path / "data" / "007" / "faces.jsonl")
    assert [outcome.status for outcome in session.of_kind(Levels)] == ["undecided", "rejected", "undecided", "accepted"]
    assert (len(session.trials), len(session.latest_run), session.levels["easy"]) == (4 + 2 * 30 + 64, 30, 0.01)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no limit on a file's size")
def test_a_write_that_fails_halfway_gets_one_message_and_the_session_resumes(howsure, run, journal, journal_v1):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000))"
    command = [sys.executable, "-P", "-c", f"{limit}; import howsure.cli.__main__", *map(str, run), *SIMULATE]
    failed = subprocess.run(command, capture_output=True, text=True)
    assert (failed.returncode, failed.stderr.count("\n"), journal.stat().st_size) == (2, 1, 9000)
    assert "Earlier trials are safe" in failed.stderr
    howsure(*run, *SIMULATE, "--resume")
    resumed, whole = read_journal(journal), read_journal(journal_v1)
    assert [t.fingerprint for t in resumed.trials] == [t.fingerprint for t in whole.trials]
    assert (resumed.unreadable, sum(trial.after_gap for trial in resumed.trials)) == (1, 1)
