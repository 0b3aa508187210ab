"""A task from one file outside the package, with no edit to howsure."""

import json
import shutil
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from howsure.analysis import Settings, read_dataset
from howsure.analysis.live.board import Board
from howsure.analysis.live.monitor import Monitor
from howsure.analysis.planning import PlanSettings, plan_study
from howsure.core.plugins import _run as run_plugin
from howsure.experiment import TASKS, Booking, DigitTask, new_plan, open_plan, register_task
from howsure.model.parallel import workers
from howsure.trials import PROTOCOLS, InputError, Journal, load_protocol, read_journal
from howsure.trials.exporters import export_sessions
from howsure.trials.protocol import parse_protocol, protocol_template

EXAMPLE = Path(__file__).parents[2] / "docs" / "examples" / "my_task.py"
STORED = Path(__file__).parents[1] / "fixtures" / "plugin_task" / "gratings.jsonl"


@pytest.fixture
def load(tmp_path):
    """Loads the example in this process, after replacing a piece of its text."""

    def load(old="", new=""):
        path = tmp_path / f"task_{len(list(tmp_path.glob('*.py')))}.py"
        path.write_text(EXAMPLE.read_text("utf-8").replace(old, new), "utf-8")
        run_plugin(path)

    with TASKS.restored(), PROTOCOLS.restored():
        yield load


def test_the_example_goes_from_a_session_to_a_report_that_needs_no_plugin(howsure, tmp_path):
    plugin = shutil.copy(EXAMPLE, tmp_path)
    session = "gratings", "--participant", "p1", "--data", tmp_path / "data", "--seed", 1
    howsure("--plugin", plugin, "run", *session, "--simulate", "--no-window")
    howsure("fit", tmp_path / "data", "--models", "SDT,GN", "--out", tmp_path / "results")

    assert "Each trial showed a grating in noise" in (tmp_path / "results" / "report.html").read_text("utf-8")
    [person] = pd.read_csv(tmp_path / "results" / "participants.csv").itertuples()
    assert (person.n_trials, person.simulated) == (480, True)
    # The observer's d' is its tilt in degrees, so 87% and 75% correct need tilts of 2.25 and 1.35.
    levels = read_journal(tmp_path / "data" / "p1" / "gratings.jsonl").levels
    assert levels == pytest.approx({"easy": 2.25, "difficult": 1.35}, rel=0.4)


def test_its_journal_is_exported_and_followed_without_the_plugin(journal_v1, tmp_path):
    assert "gratings" not in PROTOCOLS
    session = read_journal(STORED)
    status = Monitor(session.header, Settings(models=("SDT",))).update(session, wait=True)
    page = Board("finished", status).html
    assert "Grating task" in page
    assert "favours left" in page

    export_sessions([STORED], tmp_path / "bids", "bids")
    [events] = (pd.read_csv(path, sep="\t") for path in tmp_path.glob("bids/*/beh/*.tsv"))
    assert set(events["trial_type"]) == {"left", "right"}
    assert set(events["level"]) == {4, 2}
    assert "tilt" in json.loads((tmp_path / "bids" / "task-gratings_events.json").read_text())["level"]["Description"]
    export_sessions([STORED], tmp_path / "database", "confdb")
    assert {"Tilt", "RT_conf"} <= set(pd.read_csv(tmp_path / "database" / "data_gratings.csv"))

    export_sessions([STORED, journal_v1], tmp_path / "both.csv", "csv")
    assert len(read_dataset(tmp_path / "both.csv", task="gratings").trials) == session.header.n_trials
    assert len(read_dataset(tmp_path / "both.csv", task="digits").trials) == 32
    with pytest.raises(InputError, match="names no task grating"):
        read_dataset(tmp_path / "both.csv", task="grating")


def test_its_template_has_every_setting_with_its_comment_and_mistakes_are_named(load):
    load()
    template = protocol_template("gratings")
    assert "highest = 30.0\nenabled = true" in template
    assert "fixation = [0.5, 1.0]  # shortest and longest" in template
    assert parse_protocol(tomllib.loads(template), "It") == load_protocol("gratings")
    for section, message in [
        ({"grating": {"cycels": 4}}, "is it grating.cycles"),
        ({"tilt": {"easy": 1}}, "easy must not have less tilt"),
        ({"design": {"block_length": 50}}, "multiple of 4"),
        ({"keys": {"choice": ["a", "b", "c"]}}, "needs 2 keys"),
    ]:
        with pytest.raises(InputError, match=message):
            parse_protocol({"version": 2, "task": "gratings"} | section, "It")


def test_a_session_resumes_only_with_the_task_that_it_began_with(load, tmp_path):
    path = tmp_path / "gratings.jsonl"
    path.write_bytes(b"".join(STORED.read_bytes().splitlines(keepends=True)[:20]))

    def resume():
        with Journal(path) as journal:
            return open_plan(journal, load_protocol("gratings"), Booking("p1", simulated=True), True, by_name=True)

    load()
    assert [trial.stimulus for trial in resume().trials] == [trial.stimulus for trial in read_journal(STORED).trials]
    load("SIDE = 256", "SIDE = 128")
    with pytest.raises(InputError, match="no longer gives the trials"):
        resume()


def test_a_picture_that_no_window_can_show_is_refused_before_the_session(load, tmp_path):
    load(".astype(np.uint8)", "")
    with Journal(tmp_path / "p1" / "gratings.jsonl") as journal, pytest.raises(InputError, match="gave float64"):
        new_plan(journal, load_protocol("gratings"), Booking("p1"))


def test_the_examples_stripes_lean_the_way_that_their_label_says(load, tmp_path):
    load("noise = 0.15", "noise = 0.0")
    with Journal(tmp_path / "p1" / "gratings.jsonl") as journal:
        plan = new_plan(journal, load_protocol("gratings"), Booking("p1"))
    for stimulus, direction in ((1, -1), (2, 1)):
        trial = plan.trials[0].model_copy(update={"stimulus": stimulus, "own_level": 4.0})
        central_stripe = plan.task.pixels(trial)[:, 124:148]
        top, bottom = central_stripe[[88, 168]].argmax(axis=1)
        assert np.sign(top - bottom) == direction


def test_a_study_of_it_can_be_planned_at_the_accuracies_aimed_for(load):
    load()
    settings = PlanSettings(trials=100, participants=10, people=20, models="SDT,RCE")
    with workers(1):
        plan = plan_study(load_protocol("gratings"), settings=settings)
    assert {"d_2", "theta_plus.3"} <= set(plan.tables["recovery"]["parameter"])
    with pytest.raises(InputError, match="fixed levels of tilt"):
        plan_study(read_journal(STORED).header.settings, settings=settings)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("def pixels", "def picture", "a method `pixels`"),
        ("    template = TEMPLATE", "", "has no `template`"),
        ("easy = 4.0", "easy = 4,0", "not valid TOML"),
    ],
)
def test_a_task_that_lacks_a_part_is_refused_as_it_is_registered(load, old, new, message):
    with pytest.raises(InputError, match=message):
        load(old, new)


@pytest.mark.parametrize("name", ["faces", "rig", "my-task"])
def test_a_name_that_is_taken_or_cannot_name_files_is_refused(name):
    with pytest.raises(InputError, match=name):
        register_task(name, DigitTask)
