"""A real PsychoPy window under Xvfb, real key presses from xdotool, and a plain pylsl client."""

import json
import os
import subprocess
import time

import numpy as np
import pylsl
import pytest
from PIL import ImageGrab

from howsure.stimuli import noisy_digit
from howsure.trials import lsl, read_journal

SPACE, ESCAPE, PAD_2 = "space", "Escape", 88  # numbers are X key codes; the digit row's n is 9 + n


class Participant:
    def __init__(self, howsure, display, protocol, data, *options):
        self.display, self.journal, self.markers = display, data / "p1" / "digits.jsonl", []
        self.process = howsure.start("run", protocol, "--participant", "p1", "--data", data, *options, DISPLAY=display)
        lsl.configure()
        [info] = pylsl.resolve_byprop("name", "howsure-markers", timeout=90)
        self.inlet = pylsl.StreamInlet(info, recover=False)
        self.inlet.open_stream(10)

    def keys(self, *actions):
        subprocess.run(["xdotool", *map(str, actions)], env=os.environ | {"DISPLAY": self.display}, check=True)

    def wait_for(self, event, tapping=None):
        deadline = time.monotonic() + 30
        while time.monotonic() < deadline:
            if tapping:
                self.keys("key", tapping)
            sample, stamp = self.inlet.pull_sample(0.2)
            if sample:
                self.markers.append(json.loads(sample[0]) | {"time": stamp})
                if self.markers[-1]["event"] == event:
                    return self.markers[-1]
        raise AssertionError(f"no {event} marker")

    def answer(self, digit, rating):
        self.wait_for("stimulus_off", tapping=SPACE)
        self.keys("key", 9 + digit)
        self.wait_for("confidence_prompt")
        self.keys("key", 9 + rating)
        self.wait_for("confidence")


def test_key_presses_complete_trials_and_reach_the_journal(howsure, display, short_protocol, tmp_path):
    person = Participant(howsure, display, short_protocol, tmp_path)
    answers = [(digit, 1 + digit % 4) for digit in range(1, 9)]
    for answer in answers:
        person.answer(*answer)

    # Keys that come early, are off the scale or are still held answer nothing. The number pad works.
    person.wait_for("fixation")
    person.keys("key", 9 + 5)
    person.wait_for("stimulus_off")
    before = pylsl.local_clock()
    person.keys("key", 9 + 9, "keydown", 9 + 3)
    after = pylsl.local_clock()
    person.wait_for("confidence_prompt")
    person.keys("sleep", 0.2, "keyup", 9 + 3, "key", 9 + 7, "sleep", 0.2, "key", PAD_2)
    person.wait_for("confidence")

    person.wait_for("fixation")
    person.keys("key", ESCAPE)
    assert "Stopped with 25 trials to go" in howsure.finish(person.process, status=3)

    trials = read_journal(person.journal).trials
    assert [(trial.response, trial.confidence) for trial in trials] == [*answers, (3, 2)]
    assert (trials[-1].response_key, trials[-1].confidence_key) == ("3", "num_2")
    assert before - 0.005 < trials[-1].stimulus_onset + trials[-1].rt < after + 0.005
    assert [m["time"] for m in person.markers if m["event"] == "stimulus"] == [t.stimulus_onset for t in trials]
    assert [m["marker"] for m in person.markers] == list(range(1, 6 * 9 + 2))
    # The protocol's durations, which a count of frames would miss by far without vsync.
    assert np.median([t.stimulus_offset - t.stimulus_onset for t in trials]) == pytest.approx(0.3, abs=0.03)
    assert np.median([t.stimulus_onset - t.fixation_onset - t.fixation for t in trials]) == pytest.approx(0, abs=0.03)


def test_the_screen_shows_the_rebuilt_image_upright_and_unsmoothed(howsure, display, short_protocol, tmp_path):
    short_protocol.write_text(short_protocol.read_text() + "[timing]\nstimulus = 3")
    person = Participant(howsure, display, short_protocol, tmp_path)
    person.wait_for("stimulus", tapping=SPACE)
    time.sleep(0.2)
    screen = np.array(ImageGrab.grab(xdisplay=display).convert("L"), int)
    person.answer(1, 1)
    person.keys("key", ESCAPE)
    howsure.finish(person.process, status=3)

    session = read_journal(person.journal)
    [trial], side = session.trials, session.records[1].screen["stimulus_px"]
    rebuilt = noisy_digit(trial.image, trial.noise_level, trial.noise_seed).repeat(side // 28, 0).repeat(side // 28, 1)
    shown = screen[400 - side // 2 : 400 + side // 2, 640 - side // 2 : 640 + side // 2]
    assert np.array_equal(shown, rebuilt)


def test_a_simulated_observer_answers_in_the_window_at_its_own_speed(howsure, display, short_protocol, tmp_path):
    observer = Participant(howsure, display, short_protocol, tmp_path, "--simulate")
    response, prompt = observer.wait_for("response"), observer.wait_for("confidence_prompt")
    observer.wait_for("confidence")
    observer.keys("key", ESCAPE)
    howsure.finish(observer.process, status=3)
    first = read_journal(observer.journal).trials[0]
    assert response["response"] == first.response
    assert prompt["time"] >= first.stimulus_onset + first.rt
