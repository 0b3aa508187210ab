"""Try the Windows build from Linux, under Wine: real windows, real keys from xdotool, a kill, and the analyses.

Usage: python benchmarks/windows.py [--only NAME] COMMAND...

COMMAND runs a Windows Python that has howsure with its lab and neural extras, as in `wine C:/venv/Scripts/python.exe`.
This script needs howsure with its test extra, and xdotool and setxkbmap. It types, and changes the keyboard's
layout, so give it a display of its own with xvfb-run. docs/platforms.md says what Wine does and does not show.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import pyxdf

from howsure.trials import Pause, Session, Start, Trial, read_journal

PATIENCE = 240  # seconds, as Wine starts slowly
# X key codes, which stand for places on the keyboard whatever the layout. The digit row's n is 9 + n.
ESCAPE = 9
SPACE = 65
LEFT_SHIFT = 50
RIGHT_SHIFT = 62
RIGHT_CTRL = 105
RIGHT_ALT = 108
PAD_2 = 88
US_PLACES = {"q": 24, "a": 38, "z": 52, "semicolon": 47}

PROTOCOL = """
version = 2
task = "{task}"
[design]
practice_trials = 0
instructions = ["accuracy"]
{design}
[timing]
fixation = [0.2, 0.2]
stimulus = 0.1
blank = 0.1
double_press = 0.1
[thresholding]
enabled = false
"""
DIGITS = PROTOCOL.format(task="digits", design="images_per_digit = 1\nshowings = 1\nblock_length = 16")

# Runs the command, and writes down what it shows and its process ID, so that the keys can come at the right moments.
WATCHED = """
import json, os
from howsure.cli import main
from howsure.experiment.window import Window

def show(self, scene, show=Window.show):
    flipped = show(self, scene)
    with open("scenes.jsonl", "a") as log:
        print(json.dumps({"scene": str(scene), "process": os.getpid()}), file=log)
    return flipped

Window.show = show
main()
"""
KILL = "import os, sys; os.kill(int(sys.argv[1]), 9)"  # on Windows, this is TerminateProcess
OTHER_PROGRAM = """
import os, time, pyglet
window = pyglet.window.Window(200, 200)
window.activate()
open("other.open", "w").close()
while not os.path.exists("other.close"):
    window.dispatch_events()
    time.sleep(0.02)
"""
# LabRecorder's library, confined to loopback. Like a stock one, it has no KnownPeers.
RECORDER_CONFIG = "[ports]\nIPv6 = disable\n[multicast]\nResolveScope = machine\nInterfaces = {127.0.0.1}\n"
RECORDER = """
import os, time, labrecorder
recording = labrecorder.Recording("session.xdf", [], ["name='howsure-markers'", "name='howsure-trials'"])
while not os.path.exists("recorder.stop"):
    time.sleep(0.1)
recording.stop()
del recording
"""
VIRTUAL_KEY_OF_US_Q = "import pyglet.window; from howsure.experiment import win32; print(chr(win32.virtual_key(0x10)))"
# Sets Wine's display to 125%, as Windows's settings would, or sets it back.
SET_SCALING = r"""
import sys, winreg
desktop = winreg.CreateKey(winreg.HKEY_CURRENT_USER, r"Control Panel\Desktop")
dots_per_inch, version = (120, 0x1000) if sys.argv[1] == "on" else (96, 0)
winreg.SetValueEx(desktop, "LogPixels", 0, winreg.REG_DWORD, dots_per_inch)
winreg.SetValueEx(desktop, "DpiScalingVer", 0, winreg.REG_DWORD, version)
"""
# A process whose windows are stretched is told that the screen has 96 dots to the inch, whatever it has.
PRINT_DPI = "import ctypes; print(ctypes.windll.user32.GetDpiForSystem())"
QUICK_EDIT = """
import ctypes, json, msvcrt
from ctypes import wintypes
from howsure.experiment import desktop

kernel = ctypes.WinDLL("kernel32")
kernel.FreeConsole()
kernel.AllocConsole()
console = open("CONIN$", "r+b", buffering=0)
handle = wintypes.HANDLE(msvcrt.get_osfhandle(console.fileno()))

def quick_edit():
    mode = wintypes.DWORD()
    assert kernel.GetConsoleMode(handle, ctypes.byref(mode))
    return bool(mode.value & 0x40)

states = [quick_edit()]
with desktop.undisturbed():
    states.append(quick_edit())
states.append(quick_edit())
with open("states.json", "w") as file:
    json.dump(states, file)
"""


def faces(*keys: str) -> str:
    """A protocol of eight face/house trials, whose four keys run from a sure face to a sure house."""
    protocol = PROTOCOL.format(task="faces", design="blocks = 1\nblock_length = 8")
    return f'{protocol}[stimulus]\nimages = "drawn"\n[keys]\nanswer = {json.dumps(keys)}'


def wait_until(condition: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"Waited in vain for {what}.")
        time.sleep(0.02)


def press(*key_codes: int) -> None:
    for key_code in key_codes:
        time.sleep(0.2)  # or it would count as a doubled key
        # xdotool takes a single digit for a key's name, and anything longer for its code.
        subprocess.run(["xdotool", "key", f"{key_code:02}"], check=True)


def task_window_is_open() -> bool:
    return subprocess.run(["xdotool", "search", "--name", "PsychoPy"], capture_output=True).returncode == 0


class Windows:
    """Windows Python, working in one folder."""

    def __init__(self, command: list[str], folder: Path) -> None:
        self._command = command
        self.folder = folder

    def start(self, *arguments: str) -> subprocess.Popen:
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.Popen([*self._command, *arguments], cwd=self.folder, text=True, errors="replace", **pipes)

    def python(self, *arguments: str) -> str:
        return finish(self.start(*arguments))

    def howsure(self, *arguments: str) -> str:
        return self.python("-m", "howsure.cli", *arguments)


def finish(process: subprocess.Popen, status: int = 0) -> str:
    """The output of a process that has to end with this status."""
    output = process.communicate(timeout=10 * PATIENCE)[0]
    assert process.returncode == status, output
    assert "Traceback" not in output, output
    return output


class Participant:
    """Someone at the keys of a running session."""

    def __init__(self, windows: Windows, protocol: str, *options: str) -> None:
        self._windows = windows
        self._log = windows.folder / "scenes.jsonl"
        self._log.write_text("")
        self._n_seen = 0
        (windows.folder / "task.toml").write_text(protocol)
        self.process = windows.start("-c", WATCHED, "run", "task.toml", "--participant", "p1", "--group", "1", *options)

    def _scenes(self) -> list[dict]:
        whole_lines = self._log.read_text().split("\n")[:-1]
        return [json.loads(line) for line in whole_lines]

    def see(self, text: str) -> None:
        """Wait for the next scene that holds this text."""

        def appeared() -> bool:
            ended = self.process.poll() is not None
            for scene in self._scenes()[self._n_seen :]:
                self._n_seen += 1
                if text in scene["scene"]:
                    return True
            assert not ended, self.process.communicate()[0]
            return False

        wait_until(appeared, f"a scene with {text!r}")

    def begin(self) -> None:
        """Pass the welcome and the block's instruction."""
        for _ in range(2):
            self.see("space bar")
            press(SPACE)

    def answer(self, *key_codes: int) -> None:
        self.see("STIMULUS")
        press(*key_codes)

    def kill(self) -> None:
        scenes = self._scenes()
        if scenes and self.process.poll() is None:
            self._windows.python("-c", KILL, str(scenes[0]["process"]))
            self.process.wait()

    @property
    def session(self) -> Session:
        [journal] = self._windows.folder.glob("data/p1/*.jsonl")
        return read_journal(journal)


@contextmanager
def seated(windows: Windows, protocol: str, *options: str) -> Iterator[Participant]:
    """A session, which does not outlive a failure."""
    participant = Participant(windows, protocol, *options)
    try:
        yield participant
    finally:
        participant.kill()


def answers(session: Session) -> list[tuple[str, int, int]]:
    return [(trial.response_key, trial.response, trial.confidence) for trial in session.trials]


def shift_keys(windows: Windows) -> str:
    with seated(windows, faces("lshift", "2", "left", "rshift")) as person:
        person.begin()
        for _ in range(2):
            person.answer(LEFT_SHIFT)
            person.answer(RIGHT_SHIFT)
            person.answer(RIGHT_CTRL, RIGHT_ALT, PAD_2)  # the first two answer nothing
            person.answer(RIGHT_SHIFT)
        finish(person.process)
    assert answers(person.session) == [("lshift", 1, 2), ("rshift", 2, 2), ("num_2", 1, 1), ("rshift", 2, 2)] * 2
    [start] = person.session.of_kind(Start)
    return f"8 face/house trials on {start.software['platform']}; right Shift is rshift"


def french_layout(windows: Windows) -> str:
    subprocess.run(["setxkbmap", "fr"], check=True)
    try:
        assert windows.python("-c", VIRTUAL_KEY_OF_US_Q).split()[-1] == "A", "Wine did not take up the French layout"
        with seated(windows, faces(*US_PLACES)) as person:
            person.begin()
            for key_code in [*US_PLACES.values()] * 2:
                person.answer(key_code)
            finish(person.process)
    finally:
        subprocess.run(["setxkbmap", "us"], check=True)
    assert answers(person.session) == [("q", 1, 2), ("a", 1, 1), ("z", 2, 1), ("semicolon", 2, 2)] * 2
    return "under AZERTY, keys keep the names of their places on a US keyboard"


def kill_and_resume(windows: Windows) -> str:
    given = [(1 + n % 8, 1 + (n + 1) % 4) for n in range(16)]
    with seated(windows, DIGITS) as person:
        person.begin()
        for digit, rating in given[:5]:
            person.answer(9 + digit, 9 + rating)
        person.see("STIMULUS")
    assert len(person.session.trials) == 5
    assert not person.session.ended
    with seated(windows, DIGITS, "--resume") as person:
        person.begin()
        for digit, rating in given[5:]:
            person.answer(9 + digit, 9 + rating)
        finish(person.process)
    trials = person.session.of_kind(Trial)
    assert [(trial.response, trial.confidence) for trial in trials] == given
    assert [trial.trial for trial in trials if trial.after_gap] == [6]
    return "a digit session killed in trial 6 went on there, and has all 16 answers"


def lost_focus(windows: Windows) -> str:
    with seated(windows, faces("1", "2", "3", "4")) as person:
        person.begin()
        person.answer(9 + 1)
        person.see("STIMULUS")
        other = windows.start("-c", OTHER_PROGRAM)
        person.see("Click on this screen")
        press(9 + 4)  # typed in the other program
        subprocess.run(["xdotool", "mousemove", "900", "700", "click", "1"], check=True)
        person.see("face")
        (windows.folder / "other.close").touch()
        finish(other)
        press(9 + 2)
        person.answer(9 + 3)
        press(ESCAPE)
        person.see("End the session")
        press(ESCAPE)
        finish(person.process, status=3)
    session = person.session
    assert [(trial.response_key, trial.lost_focus) for trial in session.trials] == [
        ("1", False),
        ("2", True),
        ("3", False),
    ]
    assert session.of_kind(Pause)[0].reason == "focus"
    windows.howsure("export", "data", "--out", "trials.csv")
    assert list(pd.read_csv(windows.folder / "trials.csv")["rt"].isna()) == [False, True, False]
    return "a key typed in another program answered nothing, and the trial was flagged and exported without an RT"


def recorder(windows: Windows) -> str:
    folder = windows.folder
    (folder / "rig.toml").write_text("version = 1\n[lsl]\nrequire_recorder = true")
    (folder / "recorder.cfg").write_text(RECORDER_CONFIG)
    with seated(windows, faces("1", "2", "3", "4")) as person:
        assert any("Waiting for a recorder" in line for line in person.process.stdout)
        other = windows.start("-c", OTHER_PROGRAM)  # stands for the recorder's own window, which has the focus
        wait_until((folder / "other.open").exists, "the other program")
        opened_early = task_window_is_open()
        # Linux's build, on the same loopback. That for Windows crashes in Wine's own C++ library.
        stock = os.environ | {"LSLAPICFG": "recorder.cfg"}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        recording = subprocess.Popen([sys.executable, "-c", RECORDER], cwd=folder, env=stock, text=True, **pipes)
        try:
            person.begin()
            assert task_window_is_open()
            for _ in range(8):
                person.answer(9 + 1)
            # Wine's desktop holds the session's output open for as long as any program has a window.
            (folder / "other.close").touch()
            finish(person.process)
        finally:
            (folder / "recorder.stop").touch()
            (folder / "other.close").touch()
        finish(recording)
        finish(other)
    assert not opened_early, "the window opened before the recorder had started"
    assert [pause.reason for pause in person.session.of_kind(Pause)] == ["recorder"]
    [stream], _ = pyxdf.load_xdf(folder / "session.xdf", [{"name": "howsure-markers"}])
    numbers = [json.loads(marker)["marker"] for [marker] in stream["time_series"]]
    assert numbers == list(range(1, 5 * 8 + 1))
    return f"the window waited for a recorder with no KnownPeers, which got all {len(numbers)} markers"


def display_scaling(windows: Windows) -> str:
    windows.python("-c", SET_SCALING, "on")
    try:
        plain = windows.python("-c", PRINT_DPI).split()[-1]
        task = windows.python("-c", f"import howsure.experiment.window; {PRINT_DPI}").split()[-1]
    finally:
        windows.python("-c", SET_SCALING, "off")
    assert (plain, task) == ("96", "120"), (plain, task)
    return f"at 125%, plain Python is told of {plain} dots to the inch, and the task of the real {task}"


def console(windows: Windows) -> str:
    windows.python("-c", QUICK_EDIT)
    assert json.loads((windows.folder / "states.json").read_text()) == [True, False, True]
    return "QuickEdit is off during a session, and on again afterwards"


def demo_and_fit(windows: Windows) -> str:
    windows.howsure("demo")
    [journal] = windows.folder.glob("demo/data/*/*.jsonl")
    assert read_journal(journal).of_kind(Start)[0].screen, "the demo opened no window"
    windows.howsure("fit", "demo/data", "--out", "results")
    live, offline = (pd.read_csv(windows.folder / name / "fits.csv") for name in ("demo", "results"))
    pd.testing.assert_frame_equal(live, offline)
    assert (windows.folder / "results" / "report.html").exists()
    return f"the demo's live fit equals the offline one: {len(offline)} models of {offline['n_trials'][0]} trials"


def decode(windows: Windows) -> str:
    windows.howsure("patients", "--out", "patients", "--number", "1")
    windows.howsure("decode", "patients", "--out", "decoded")
    decoding = pd.read_csv(windows.folder / "decoded" / "decoding.csv")
    auc = decoding.query("target == 'stimulus'")["auc"].max()
    assert auc > 0.6
    return f"a simulated patient's stimulus was decoded with a best AUC of {auc:.2f}"


STEPS = (
    shift_keys,
    french_layout,
    kill_and_resume,
    lost_focus,
    recorder,
    display_scaling,
    console,
    demo_and_fit,
    decode,
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=[step.__name__ for step in STEPS])
    parser.add_argument("command", nargs=argparse.REMAINDER)
    arguments = parser.parse_args()
    if not arguments.command:
        parser.error("give the command that runs Windows Python")
    n_failed = 0
    for step in STEPS:
        if arguments.only and step.__name__ not in arguments.only:
            continue
        with tempfile.TemporaryDirectory() as folder:
            try:
                print(f"PASS  {step.__name__}: {step(Windows(arguments.command, Path(folder)))}", flush=True)
            except Exception:
                n_failed += 1
                print(f"FAIL  {step.__name__}\n{traceback.format_exc()}", flush=True)
    sys.exit(1 if n_failed else 0)


if __name__ == "__main__":
    main()
