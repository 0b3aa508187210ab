"""A real PsychoPy window under Xvfb, real key presses from xdotool, and a plain pylsl client."""

import json
import os
import subprocess
import threading
import time
from contextlib import closing

import numpy as np
import pylsl
import pytest
from PIL import ImageGrab

from howsure.stimuli import ImageSet, noisy_digit
from howsure.trials import Levels, Pause, images_path, load_protocol, lsl, read_journal

SPACE, ESCAPE, PAD_2 = "space", "Escape", 88  # numbers are X key codes; the digit row's n is 9 + n


class Participant:
    def __init__(self, howsure, display, protocol, data, *options):
        self.display, self.markers = display, []
        self.journal = data / "p1" / f"{load_protocol(protocol).task}.jsonl"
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

    def answer(self, digit, rating=None):
        self.wait_for("stimulus_off", tapping=SPACE)
        self.keys("key", 9 + digit)
        if rating:
            self.wait_for("confidence_prompt")
            self.keys("sleep", 0.32 if rating == digit else 0.12, "key", 9 + rating)
        self.wait_for("confidence")

    def stop(self):
        self.keys("sleep", 0.15, "key", ESCAPE, "sleep", 1.5, "key", ESCAPE)

    def screen(self):
        return np.array(ImageGrab.grab(xdisplay=self.display).convert("L"), int)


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

    # A doubled key does not give the rating.
    person.wait_for("stimulus_off", tapping=SPACE)
    person.keys("key", 9 + 4, "sleep", 0.12, "key", 9 + 4, "sleep", 0.3, "key", 9 + 1)
    person.wait_for("confidence")

    # After a pause, and after an Escape that is not confirmed, the trial starts again.
    for key in ("p", ESCAPE):
        interrupted = person.wait_for("stimulus_off", tapping=SPACE)
        person.keys("key", key)
        assert person.wait_for("interrupted")["trial"] == interrupted["trial"]
        person.keys("key", 9 + 1, "sleep", 0.3)
    person.answer(6, 3)

    person.stop()
    assert "Stopped with 23 trials to go" in howsure.finish(person.process, status=3)

    trials = read_journal(person.journal).trials
    assert [(trial.response, trial.confidence) for trial in trials] == [*answers, (3, 2), (4, 1), (6, 3)]
    assert (trials[8].response_key, trials[8].confidence_key) == ("3", "num_2")
    assert before - 0.005 < trials[8].stimulus_onset + trials[8].rt < after + 0.005
    assert [trial.after_gap for trial in trials] == [False] * 10 + [True]
    assert len(read_journal(person.journal).of_kind(Pause)) == 3
    shown = {(m["phase"], m["trial"]): m["time"] for m in person.markers if m["event"] == "stimulus"}
    assert shown == {(t.phase, t.trial): t.stimulus_onset for t in trials}
    assert [m["marker"] for m in person.markers] == list(range(1, 6 * 11 + 2 * 4 + 1))
    # The protocol's durations, which a count of frames would miss by far without vsync.
    assert np.median([t.duration for t in trials]) == pytest.approx(0.3, abs=0.03)
    assert np.median([t.stimulus_onset - t.fixation_onset - t.fixation for t in trials]) == pytest.approx(0, abs=0.03)


def test_the_screen_shows_the_rebuilt_image_upright_and_unsmoothed(howsure, display, short_protocol, tmp_path):
    short_protocol.write_text(short_protocol.read_text() + "[timing]\nstimulus = 3")
    person = Participant(howsure, display, short_protocol, tmp_path)
    person.wait_for("stimulus", tapping=SPACE)
    time.sleep(0.2)
    screen = person.screen()
    person.answer(1, 1)
    person.keys("sleep", 1)  # the feedback
    person.stop()
    howsure.finish(person.process, status=3)

    session = read_journal(person.journal)
    [trial], side = session.trials, session.records[1].screen["stimulus_px"]
    rebuilt = noisy_digit(trial.image, trial.noise_level, trial.noise_seed).repeat(side // 28, 0).repeat(side // 28, 1)
    shown = screen[400 - side // 2 : 400 + side // 2, 640 - side // 2 : 640 + side // 2]
    assert np.array_equal(shown, rebuilt)


def test_the_screen_stays_free_until_a_recorder_has_started_and_then_awake(
    howsure, display, short_protocol, tmp_path, wait_until
):
    from Xlib.display import Display  # on Linux only

    def covered():
        return ImageGrab.grab(xdisplay=display).getpixel((0, 0)) != (0, 0, 0)

    (rig := tmp_path / "rig.toml").write_text("version = 1\n[lsl]\nrequire_recorder = true")
    run = "run", short_protocol, "--participant", "p1", "--data", tmp_path, "--rig", rig
    process = howsure.start(*run, DISPLAY=display)
    next(line for line in process.stdout if "Waiting for a recorder" in line)
    lsl.configure()
    [info] = pylsl.resolve_byprop("name", "howsure-markers", timeout=90)
    time.sleep(1)
    assert not covered()
    recorder = pylsl.StreamInlet(info, recover=False)
    recorder.open_stream(10)
    wait_until(covered)

    # Nobody presses a key, so only the task can set the screen saver's idle time back.
    with closing(Display(display)) as server:
        root = server.screen().root
        wait_until(lambda: root.screensaver_query_info().idle > 5000)
        wait_until(lambda: root.screensaver_query_info().idle < 5000)


def test_a_rig_that_cannot_show_the_task_is_refused_before_the_wait(howsure, display, short_faces, tmp_path):
    monitor = "[monitor]\nwidth_cm = 5\ndistance_cm = 500"
    (rig := tmp_path / "rig.toml").write_text(f"version = 1\n[lsl]\nrequire_recorder = true\n{monitor}")
    run = "run", short_faces, "--participant", "p1", "--data", tmp_path, "--rig", rig
    assert "taller than this screen" in howsure.refusal(*run, DISPLAY=display)
    assert not (tmp_path / "p1").exists()


def test_a_simulated_observer_answers_in_the_window_at_its_own_speed(howsure, display, short_protocol, tmp_path):
    observer = Participant(howsure, display, short_protocol, tmp_path, "--simulate")
    response, prompt = observer.wait_for("response"), observer.wait_for("confidence_prompt")
    observer.wait_for("confidence")
    observer.keys("sleep", 1)
    observer.stop()
    howsure.finish(observer.process, status=3)
    first = read_journal(observer.journal).trials[0]
    assert response["response"] == first.response
    assert prompt["time"] >= first.stimulus_onset + first.rt


QUICK = """
[timing]
fixation = [0.15, 0.15]
stimulus = 0.1
feedback = 0.1
blank = 0
double_press = 0.1
[thresholding]
max_trials = 10
tolerance = 0.04
"""


@pytest.mark.parametrize(
    ("task", "design", "n_main"),
    [
        ("faces", "blocks = 2\nblock_length = 4", 8),
        ("digits", "images_per_digit = 1\nshowings = 1\nblock_length = 8", 16),
    ],
    ids=["faces", "digits"],
)
def test_a_person_goes_from_the_instructions_through_thresholding_to_the_end(
    task, design, n_main, howsure, display, haxby_folder, tmp_path
):
    design = f'[design]\npractice_trials = 2\ninstructions = ["accuracy"]\n{design}'
    (protocol := tmp_path / "quick.toml").write_text(f'version = 2\ntask = "{task}"\n{design}{QUICK}')
    person = Participant(howsure, display, protocol, tmp_path, "--group", 2 if task == "faces" else 1)
    for n in range(2 + 10 + n_main):
        if n == 12:  # so few trials cannot converge, and the experimenter accepts the levels
            person.keys("sleep", 0.8, "key", SPACE, "sleep", 0.3)
            assert read_journal(person.journal).outcome.status == "undecided"
            person.keys("key", "c")
        person.answer(1 + n % 4, 1 + (n + 1) % 4 if task == "digits" else None)
    assert f"{n_main} of them in the main blocks" in howsure.finish(person.process)

    session = read_journal(person.journal)
    assert [trial.phase for trial in session.trials] == ["practice"] * 2 + ["thresholding"] * 10 + ["main"] * n_main
    assert [outcome.status for outcome in session.of_kind(Levels)] == ["undecided", "accepted"]
    assert {trial.level for trial in session.trials[12:]} == set(session.levels.values())
    reversed_keys, digits = [(2, 2), (2, 1), (1, 1), (1, 2)], [(1, 2), (2, 3), (3, 4), (4, 1)]
    expected = (reversed_keys if task == "faces" else digits) * 7
    assert [(trial.response, trial.confidence) for trial in session.trials] == expected[: 12 + n_main]
    assert session.header.image_set == ("haxby2001" if task == "faces" else "mnist")
    assert session.records[1].screen["vsync"] is False
    assert None not in [trial.dropped_frames for trial in session.trials]


def test_the_rig_sets_size_gamma_and_the_photodiode_patch(howsure, display, short_faces, tmp_path):
    short_faces.write_text(short_faces.read_text() + "[timing]\nstimulus = 2")
    monitor = "[monitor]\nwidth_cm = 48\ndistance_cm = 57.24\ngamma = 2.2"
    (rig := tmp_path / "rig.toml").write_text(f"version = 1\n{monitor}\n[photodiode]\nenabled = true")
    person = Participant(howsure, display, short_faces, tmp_path, "--rig", rig)
    person.wait_for("stimulus", tapping=SPACE)
    time.sleep(0.2)
    during = person.screen()
    person.wait_for("stimulus_off")
    time.sleep(0.2)
    after = person.screen()
    person.keys("key", PAD_2, "sleep", 1.6)
    person.stop()
    howsure.finish(person.process, status=3)

    again = "run", short_faces, "--participant", "p1", "--data", tmp_path, "--resume"
    assert "Name the file with --rig" in howsure.refusal(*again, DISPLAY=display)

    # Six degrees are 6 cm from here, which is an eighth of the 1,280 pixels.
    [t], images = read_journal(person.journal).trials, ImageSet.load(images_path(person.journal))
    luminance = images.noisy(t.image, t.contrast, t.noise_level, t.noise_seed) / 255
    assert np.abs(during[320:480, 560:720] - 255 * luminance ** (1 / 2.2)).max() <= 1.5
    assert during[0, 0] == during[320, 560] == 186
    assert (set(during[-80:, -80:].flat), set(after[-80:, -80:].flat), during[-82, -82]) == ({255}, {0}, 186)


def test_check_passes_what_works_and_gives_a_remedy_for_a_screen_without_vsync(howsure, display, tmp_path, wait_until):
    (rig := tmp_path / "rig.toml").write_text("version = 1")
    process = howsure.start("check", "--rig", rig, "--data", tmp_path / "data", DISPLAY=display)
    lines = []
    (reader := threading.Thread(target=lambda: lines.extend(process.stdout))).start()

    def press():
        keys = [*range(10, 18), SPACE, "p"] if any("Size on screen" in line for line in lines) else [10]
        subprocess.run(["xdotool", "key", "--delay", "120", *map(str, keys)], env=os.environ | {"DISPLAY": display})
        return not reader.is_alive()

    wait_until(press, 120)
    howsure.finish(process, status=1)
    verdicts = {line[6:].partition(":")[0]: line[:4] for line in lines}
    sound = "Disk", "LSL", "LSL for recorders", "LSL listeners", "Size on screen", "Keys"
    assert {verdicts[name] for name in sound} == {"PASS"}
    assert {verdicts[name] for name in ("Vsync", "Refresh rate")} == {"FAIL"}
    assert any("Turn on vertical sync" in line for line in lines)
