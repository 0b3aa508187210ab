import re
import shutil
import socket
import time
from pathlib import Path

import pandas as pd
import pytest

from howsure.analysis import Settings, analyse, read_dataset
from howsure.analysis.live import Monitor
from howsure.trials import Session, read_journal


@pytest.fixture
def run(tmp_path):
    return "run", "digits", "--participant", "p1", "--data", tmp_path / "data", "--simulate", "--no-window"


@pytest.fixture
def faces(run, short_faces):
    return "run", short_faces, *run[2:], "--seed", 1


def join(howsure, session, *options):
    """Start a monitor. The session is held meanwhile, or on a slow machine it might end first."""
    held = howsure.freeze(session)
    monitor = howsure.start(*options)
    monitor.stdout.readline()
    for process in held:
        process.resume()
    return monitor


def tables(folder):
    return {path.name: path.read_bytes() for path in folder.glob("*.csv")}


@pytest.mark.parametrize("start", ["before a session at full speed", "in mid-session"])
def test_live_ends_with_the_tables_of_fit(start, howsure, run, tmp_path, wait_until, records_in):
    follow = "live", "--out", tmp_path / "live", "--exit-at-end", "--wait", 90
    if start == "in mid-session":
        session = howsure.start(*run, "--pace", 0.005)
        wait_until(lambda: records_in(tmp_path / "data" / "p1" / "digits.jsonl") > 100)
        monitor = join(howsure, session, *follow)
    else:
        monitor = howsure.start(*follow)
        assert monitor.stdout.readline().startswith("LSL discovery stays on this machine.")
        session = howsure.start(*run)
    assert re.search(r"p1: trial 960 of 960.*AIC above best: \w+ 0\.0", howsure.finish(monitor))
    howsure.finish(session)
    howsure("fit", tmp_path / "data", "--out", tmp_path / "fit")
    assert len(tables(tmp_path / "fit")) == 13
    assert tables(tmp_path / "live") == tables(tmp_path / "fit")


def test_the_running_result_changes_with_each_trial_and_arrives_at_fits(simulated_journal):
    whole = read_journal(simulated_journal)
    monitor, session, scores = Monitor(whole.header, Settings()), Session(whole.header), []
    for trial in whole.trials:
        session.add(trial.model_dump_json())
        if trial.phase == "thresholding":
            continue
        if trial.trial == 10:
            assert monitor.update(session).obstacle == "fewer than 50 trials"
        elif trial.trial == 950:
            monitor.update(session, wait=True)
        elif trial.trial > 950:
            scores.append([table["mean_aic"].min() for table in monitor.update(session).comparisons])
    assert [len(set(family)) for family in zip(*scores, strict=True)] == [1, 10]  # no trial waits for an individual fit
    final = monitor.update(session, wait=True)
    result = analyse(read_dataset([simulated_journal]))
    pd.testing.assert_frame_equal(pd.concat(final.comparisons, ignore_index=True), result.comparison, rtol=1e-9)
    assert final.verdicts == [result.verdict]


def test_a_crashed_runner_is_reported_and_what_arrived_is_kept(howsure, faces, tmp_path):
    session = howsure.start(*faces, "--pace", 0.1)
    session.stdout.readline()
    monitor = join(howsure, session, "live", "--out", tmp_path / "live", "--exit-at-end", "--wait", 3)
    next(line for line in monitor.stdout if "% correct" in line)
    session.kill()
    assert "The stream was lost" in howsure.finish(monitor, status=2)
    assert (tmp_path / "live" / "report.html").exists()


def test_the_task_outruns_a_frozen_monitor_and_a_new_one_catches_up(howsure, faces, tmp_path, wait_until, records_in):
    follow, journal = ("live", "--out", tmp_path / "live", "--exit-at-end"), tmp_path / "data" / "p1" / "faces.jsonl"
    frozen, session = howsure.start(*follow), howsure.start(*faces, "--pace", 0.06)
    next(line for line in frozen.stdout if "trial 0 of" in line)
    howsure.freeze(frozen)
    seen = records_in(journal)
    wait_until(lambda: records_in(journal) > seen + 10)
    howsure.finish(join(howsure, session, *follow))
    howsure.finish(session)
    howsure("fit", journal, "--out", tmp_path / "fit")
    assert tables(tmp_path / "live") == tables(tmp_path / "fit") != {}


def test_ctrl_c_writes_the_trials_so_far_and_their_decoding_beside_another_result(howsure, faces, tmp_path):
    out = shutil.copytree(Path(__file__).parents[1] / "fixtures" / "result_v4", tmp_path / "live")
    earlier = tables(out)
    monitor = howsure.start("live", "--out", out, "--eeg", "howsure-simulated-ecog", "--models", "none", "--wait", 90)
    monitor.stdout.readline()
    faces[1].write_text(faces[1].read_text().replace("blocks = 2", "blocks = 40"))
    howsure.start(*faces, "--eeg", "--pace", 0.05)
    assert "holds another result, which is kept" in next(line for line in monitor.stdout if "will go to" in line)
    next(line for line in monitor.stdout if re.search(r"trial ([5-9]\d|\d{3,}) of", line))
    for _ in range(2):  # as an impatient person would
        howsure.interrupt(monitor)
        time.sleep(0.2)
    howsure.finish(monitor)
    assert tables(out) == earlier
    [folder] = out.glob("p1_*")
    [n_fitted] = pd.read_csv(folder / "participants.csv")["n_trials"]
    [n_decoded] = pd.read_csv(folder / "neural" / "participants.csv")["n_trials"]
    assert 40 <= n_decoded <= n_fitted < 40 * 32


def test_a_port_in_use_gets_one_message(howsure):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Give another with --port" in howsure.refusal("live", "--port", taken.getsockname()[1])


def test_no_stream_gets_one_message(howsure):
    assert "No LSL stream from a howsure session appeared in 1 s" in howsure.refusal("live", "--wait", 1)
