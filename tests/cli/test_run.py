import json
import sys

import pylsl
import pytest

from howsure.stimuli import fingerprint, noisy_digit
from howsure.trials import lsl, read_journal


@pytest.fixture
def run(short_protocol, tmp_path):
    return "run", short_protocol, "--participant", "007", "--data", tmp_path / "data", "--seed", 5


@pytest.fixture
def journal(tmp_path):
    return tmp_path / "data" / "007" / "digits.jsonl"


SIMULATE = "--simulate", "--no-window"


def test_a_whole_session_is_stored_and_its_images_can_be_rebuilt(simulated_journal):
    session = read_journal(simulated_journal)
    assert (len(session.trials), len(session.header.images), session.records[session.last].complete) == (976, 480, True)
    assert session.header.observer["strategy"] == "Top2Diff"
    for trial in session.trials:
        assert fingerprint(noisy_digit(trial.image, trial.noise_level, trial.noise_seed)) == trial.fingerprint


def test_a_plain_lsl_client_gets_each_record_and_marker_once(howsure, run, journal):
    process = howsure.start(*run, *SIMULATE, "--pace", 0.05)
    lsl.configure()
    found = pylsl.resolve_bypred("name='howsure-trials' or name='howsure-markers'", 2, 90)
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
    assert "is complete" in howsure.refusal(*run, *SIMULATE, "--resume")

    resumed, unbroken = (
        [(t.phase, t.trial, t.fingerprint, t.fixation) for t in read_journal(p).trials] for p in (journal, journal_v1)
    )
    assert resumed == unbroken


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can be without a display")
def test_no_display_gets_one_message_and_leaves_the_id_free(howsure, run, journal):
    assert "Cannot open a window" in howsure.refusal(*run)
    assert not journal.parent.exists()


def test_bad_input_gets_one_message(howsure, run, short_protocol):
    assert "Add --simulate" in howsure.refusal(*run, "--no-window")
    assert "no task or protocol file faces" in howsure.refusal("run", "faces", *run[2:])
    assert "no session to resume" in howsure.refusal(*run, *SIMULATE, "--resume")
    assert f"Cannot use {short_protocol}" in howsure.refusal(*run, *SIMULATE, "--data", short_protocol)
