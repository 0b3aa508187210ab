import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import uuid
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=40, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")

# LSL stays on loopback, and the session ID hides the tests' streams from any real session, and the reverse.
# A search holds several of liblsl's 32 ports, and an outlet that gets none cannot be found. So each worker has its own.
FIRST_PORT = 17000 + 100 * int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
LSL_CONFIG = f"""\
[ports]
IPv6 = disable
MulticastPort = {FIRST_PORT - 1}
BasePort = {FIRST_PORT}
[multicast]
ResolveScope = machine
ListenAddress = 127.0.0.1
MachineAddresses = {{127.0.0.1}}
Interfaces = {{127.0.0.1}}
[lab]
KnownPeers = {{127.0.0.1}}
SessionID = tests-{uuid.uuid4().hex}
[log]
level = -2
"""

SHORT_PROTOCOL = """\
version = 1
task = "digits"
[design]
images_per_digit = 1
showings = 1
block_length = 8
practice_trials = 2
"""

SHORT_FACES = """\
version = 2
task = "faces"
[design]
blocks = 2
block_length = 32
practice_trials = 4
[stimulus]
images = "drawn"
[thresholding]
max_trials = 30
tolerance = 0.2
"""


def pytest_configure(config):
    """Set before any test is imported, as liblsl reads its config only once."""
    scratch = Path(tempfile.mkdtemp(prefix="howsure-tests-"))
    config.add_cleanup(lambda: shutil.rmtree(scratch, ignore_errors=True))
    (scratch / "lsl_api.cfg").write_text(LSL_CONFIG)
    os.environ.update(LSLAPICFG=str(scratch / "lsl_api.cfg"), HOME=str(scratch))
    if not hasattr(config, "workerinput"):  # parallel workers share one cache
        os.environ["HOWSURE_CACHE"] = str(scratch / "cache")
    # Threads that spin while they wait would take the other worker's core.
    os.environ.update(OMP_WAIT_POLICY="PASSIVE", OPENBLAS_NUM_THREADS="1")
    os.environ.pop("DISPLAY", None)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job's children would ignore Ctrl+C


def need(available, remedy):
    if not available:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(remedy)


def data_file(name):
    path = Path(os.environ.get("HOWSURE_DATA", ""), name)
    need(path.exists(), f"Set HOWSURE_DATA to a folder that holds {name}; CONTRIBUTING.md says where to get it")
    return path


@pytest.fixture(scope="session")
def human_file():
    return data_file("rafiei2024/behavioral_data.csv")


@pytest.fixture(scope="session")
def data():
    """Finds a public data set by its path under HOWSURE_DATA."""
    return data_file


@pytest.fixture(scope="session")
def reference():
    """Reads a table of metadpy's and statConfR's results."""
    return lambda name: pd.read_csv(data_file(f"../reference/{name}.csv"))


@pytest.fixture(scope="session")
def maskori():
    """counts[participant, SOA, stimulus, response, rating], tallied without howsure."""
    rows = pd.read_csv(data_file("maskori/maskori.csv"))
    stimulus, counts = rows["stimulus"] // 90, np.zeros((16, 5, 2, 2, 5))
    response, level = np.where(rows["correct"], stimulus, 1 - stimulus), pd.factorize(rows["diffCond"], sort=True)[0]
    np.add.at(counts, (rows["participant"] - 1, level, stimulus, response, rows["rating"]), 1)
    return counts


@pytest.fixture(scope="session")
def two_choice_trials():
    """Makes trials of people whose ratings read the evidence with noise."""

    def make(n_people=3, n_trials=200, seed=0, d=(1.0, 2.0), noise=0.5):
        rng, n = np.random.default_rng(seed), n_people * n_trials
        stimulus, level = rng.integers(1, 3, n), rng.integers(len(d), size=n)
        evidence = rng.normal(np.array(d)[level] * (stimulus - 1.5))
        columns = {"participant": np.repeat([f"p{k + 1}" for k in range(n_people)], n_trials), "stimulus": stimulus}
        columns |= {"response": 1 + (evidence > 0), "difficulty": level + 1, "rt": rng.lognormal(-0.3, 0.3, n).round(3)}
        return pd.DataFrame(columns).assign(confidence=1 + np.digitize(rng.normal(abs(evidence), noise), [0.5, 1, 1.6]))

    return make


@pytest.fixture(scope="session")
def mnist_folder():
    return data_file("mnist/train-images-idx3-ubyte.gz").parent


@pytest.fixture(scope="session")
def haxby_folder():
    return data_file("haxby2001")


@pytest.fixture(scope="session")
def xdf_examples():
    return data_file("xdf")


@pytest.fixture(scope="session")
def muse_runs():
    """Real EEG. `Marker0` is 1 for a house and 2 for a face."""
    import mne

    info = mne.create_info(["TP9", "AF7", "AF8", "TP10", "Marker0"], 256, ["eeg"] * 4 + ["stim"])
    tables = (pd.read_csv(path)[info["ch_names"]] for path in sorted(data_file("muse_n170").glob("*.csv")))
    return [mne.io.RawArray((table * ([1e-6] * 4 + [1])).to_numpy().T, info, verbose="error") for table in tables]


@pytest.fixture(scope="session")
def chromium():
    need(path := shutil.which("chromium"), "Install a browser: apt install chromium")
    return path


@pytest.fixture
def labrecorder_config(tmp_path):
    """The environment of a LabRecorder that, like a stock one, has no KnownPeers. It still stays on loopback."""
    need(
        find_spec("labrecorder"),
        "Install LabRecorder's library, which on a Mac needs macOS 26: pip install labrecorder==1.0.0rc0",
    )
    path = tmp_path / "labrecorder.cfg"
    path.write_text(Path(os.environ["LSLAPICFG"]).read_text().replace("KnownPeers = {127.0.0.1}\n", ""))
    assert "KnownPeers" not in path.read_text()
    return os.environ | {"LSLAPICFG": str(path)}


@pytest.fixture
def display():
    """The name of a private X display."""
    need(sys.platform == "linux", "The tests of the window need Linux's virtual screen")
    remedy = "Install a virtual screen: apt install xvfb xdotool libjack-jackd2-0 libgl1-mesa-dri libglu1-mesa"
    need(shutil.which("Xvfb") and shutil.which("xdotool"), remedy)
    libraries = "import ctypes, psychtoolbox.hid; ctypes.CDLL('libGLU.so.1')"
    need(subprocess.run([sys.executable, "-c", libraries], capture_output=True).returncode == 0, remedy)
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1280x800x24", "-nolisten", "tcp", "-noreset"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        yield f":{server.stdout.readline().strip()}"
        server.terminate()


# Windows sends Ctrl+C to a console and not to a process, and only to the sender's own console.
PRESS_CTRL_C = """
import ctypes, sys
kernel = ctypes.windll.kernel32
kernel.FreeConsole()
assert kernel.AttachConsole(int(sys.argv[1]))
kernel.SetConsoleCtrlHandler(None, True)
assert kernel.GenerateConsoleCtrlEvent(0, 0)
"""


class Howsure:
    """Runs the command as a user would, in its own process."""

    def __init__(self):
        self.started = []

    def start(self, *args, **env):
        command = [sys.executable, "-P", "-m", "howsure.cli", *map(str, args)]
        own_console = subprocess.CREATE_NO_WINDOW if sys.platform == "win32" else 0
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        process = subprocess.Popen(command, **pipes, text=True, env=os.environ | env, creationflags=own_console)
        self.started.append(process)
        return process

    def interrupt(self, process):
        """Press Ctrl+C in a command that `start` began."""
        if sys.platform == "win32":
            subprocess.run([sys.executable, "-c", PRESS_CTRL_C, str(process.pid)], check=True)
        else:
            process.send_signal(signal.SIGINT)

    @staticmethod
    def freeze(process):
        """Suspend a process with its children, and return them all. On Windows, a venv's Python is such a child."""
        parent = psutil.Process(process.pid)
        family = [parent, *parent.children(recursive=True)]
        for member in family:
            member.suspend()
        return family

    def finish(self, process, status=0):
        out, err = process.communicate(timeout=300)
        assert process.returncode == status, out + err
        assert "Traceback" not in err
        return err if status == 2 else out

    def __call__(self, *args, status=0, **env):
        return self.finish(self.start(*args, **env), status)

    def refusal(self, *args, **env):
        """What a refused command prints: one line, and two more for each remedy."""
        message = self(*args, status=2, **env).strip()
        assert len(message.splitlines()) == 1 + 2 * message.count(", add:\n    --"), message
        return message


@pytest.fixture
def howsure():
    yield (runner := Howsure())
    for process in runner.started:
        with process:
            process.kill()


@pytest.fixture(scope="session")
def wait_until():
    def wait(condition, seconds=60):
        deadline = time.monotonic() + seconds
        while not (found := condition()):
            assert time.monotonic() < deadline, "timed out"
            time.sleep(0.02)
        return found

    return wait


@pytest.fixture
def short_protocol(tmp_path):
    """Two practice trials, then four blocks of eight."""
    (path := tmp_path / "short.toml").write_text(SHORT_PROTOCOL)
    return path


@pytest.fixture
def short_faces(tmp_path):
    """Four practice trials, 30 of thresholding, then two blocks of 32."""
    (path := tmp_path / "faces.toml").write_text(SHORT_FACES)
    return path


@pytest.fixture(scope="session")
def simulated_journal(tmp_path_factory):
    """A whole session of the default protocol."""
    data = tmp_path_factory.mktemp("data")
    Howsure()("run", "digits", "--participant", "007", "--data", data, "--seed", 3, "--simulate", "--no-window")
    return data / "007" / "digits.jsonl"


@pytest.fixture(scope="session")
def faces_journal(tmp_path_factory):
    """A whole face/house session, with drawings as there are no photographs to be had."""
    data = tmp_path_factory.mktemp("data")
    run = "run", "faces", "--participant", "007", "--data", data, "--seed", 3, "--simulate", "--no-window"
    assert "this simulation uses drawings" in Howsure()(*run, HOWSURE_DATA=str(data))
    return data / "007" / "faces.jsonl"


@pytest.fixture(scope="session")
def simulated_trials(simulated_journal) -> pd.DataFrame:
    from howsure.analysis import read_trials

    return read_trials(simulated_journal)


@pytest.fixture(scope="session")
def journal_v1():
    """A short session as the first release wrote it. Never rewrite this file."""
    return Path(__file__).parent / "fixtures" / "journal_v1.jsonl"


@pytest.fixture(scope="session")
def journal_v2():
    """A short face/house session, resumed once, as the second release wrote it. Never rewrite this folder."""
    return Path(__file__).parent / "fixtures" / "v2" / "faces.jsonl"


@pytest.fixture(scope="session")
def journal_v3():
    """Scripted keys in a short digit session, with the focus lost in main trials 3 and 6. Never rewrite this file."""
    return Path(__file__).parent / "fixtures" / "journal_v3.jsonl"


@pytest.fixture(scope="session")
def records_in():
    """The number of whole lines in a journal that may not exist yet."""
    return lambda journal: journal.read_bytes().count(b"\n") if journal.exists() else 0
