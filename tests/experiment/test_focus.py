"""Another program takes the keyboard in mid-session, as a click on it does on Windows and macOS."""

import numpy as np
import pandas as pd
import pytest

from howsure.analysis import read_dataset
from howsure.analysis.live.alerts import alerts
from howsure.experiment import Booking, FastForward, Person, Runner, Script, new_plan
from howsure.experiment.display import KeyPress, Picture
from howsure.experiment.presenter import FOCUS_NOTICE
from howsure.trials import Journal, Pause, load_protocol, read_journal, sender

RT = 0.6
ABSENCE = 20.0  # until the experimenter clicks on the screen


class Room(FastForward):
    """A screen, a participant who presses whatever it asks for, and an experimenter who clicks elsewhere.

    `losses` holds the moments of those clicks: a scene, and which of its showings, from 1.
    """

    def __init__(self, task, losses):
        super().__init__()
        self._keys = {task.text("choice"): "3", task.text("confidence"): "2"}
        self._losses = losses
        self._focused = True
        self._lost = False
        self.scenes = []

    def show(self, scene):
        self.scenes.append(scene)
        if scene is Picture.STIMULUS:
            self._lost = False
        if (scene, self.scenes.count(scene)) in self._losses:
            self._focused = False
            self._lost = True
        return self.now()

    def has_focus(self):
        return self._focused

    def lost_focus(self):
        return self._lost

    def presses(self):
        scene = self.scenes[-1]
        if FOCUS_NOTICE in str(scene):
            self.hold(self.now() + ABSENCE)
            self._focused = True
            return []
        key = "space" if "space bar" in str(scene) else self._keys.get(scene)
        if key is None or not self._focused:
            return []
        self.hold(self.now() + RT)
        return [KeyPress(key, self.now())]


def run_session(protocol, data, losses, responder):
    """`losses` gives the moments of lost focus for a task. Returns the journal's path and the scenes shown."""
    with Journal(data / "p1" / "digits.jsonl") as journal:
        plan = new_plan(journal, load_protocol(protocol), Booking("p1", seed=1))
        room = Room(plan.task, losses(plan.task))
        with Runner(journal, plan) as runner:
            list(runner.run(room, responder))
    return journal.path, room.scenes


@pytest.fixture(autouse=True)
def no_listeners(monkeypatch):
    monkeypatch.setattr(sender, "DISCOVERY_TIME", 0)
    monkeypatch.setattr(sender, "DELIVERY_TIME", 0)


def test_a_loss_after_the_stimulus_flags_the_trial_and_one_before_it_does_not(short_protocol, tmp_path):
    def losses(task):
        return [(Picture.STIMULUS, 5), (task.text("confidence"), 8), (Picture.FIXATION, 12)]

    path, scenes = run_session(short_protocol, tmp_path, losses, Person())
    session = read_journal(path)
    assert [n for n, trial in enumerate(session.trials, 1) if trial.lost_focus] == [5, 8]
    assert [n for n, trial in enumerate(session.trials, 1) if trial.after_gap] == [5, 8, 12]
    assert session.trials[4].rt > ABSENCE
    assert session.trials[11].rt < ABSENCE
    assert {(trial.response, trial.confidence) for trial in session.trials} == {(3, 2)}
    assert scenes.count(Picture.STIMULUS) == len(session.trials) == 34  # nobody got a second look
    pauses = session.of_kind(Pause)
    assert [pause.reason for pause in pauses] == ["focus"] * 3

    session.last = pauses[0].record
    assert "Click on the task's screen" in alerts(session)[0]


def test_a_simulated_observer_needs_no_focus(short_protocol, tmp_path):
    observer = Script(lambda trial: (3, RT, 2, RT), pace=0)
    path, _ = run_session(short_protocol, tmp_path, lambda task: [(Picture.FIXATION, 3)], observer)
    assert [trial.lost_focus for trial in read_journal(path).trials] == [False] * 34


@pytest.mark.parametrize("layout", [None, "csv", "confdb", "bids"])
def test_a_flagged_trial_keeps_its_answers_and_has_no_rt(layout, journal_v3, howsure, tmp_path):
    source = journal_v3
    if layout:
        source = tmp_path / "exported"
        source.mkdir()
        howsure("export", journal_v3, "--format", layout, "--out", source)
    if layout in ("csv", "bids"):
        [path] = [*source.glob("trials.csv"), *source.rglob("*_events.tsv")]
        exported = pd.read_csv(path, sep=None, engine="python").query("phase == 'main'")
        assert list(exported.query("lost_focus == 1")["trial"]) == [3, 6]
    trials = read_dataset([source]).trials
    assert len(trials) == 32
    assert list(np.flatnonzero(trials["rt"].isna()) + 1) == [3, 6]
    assert trials["rt"].max() < ABSENCE
