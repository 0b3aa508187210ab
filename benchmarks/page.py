"""The live page in Chromium: how soon it shows a trial, and what killing or freezing the monitor does. For Linux.

Usage: python benchmarks/page.py [digits|faces]
"""

import random
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

from howsure.trials import read_journal
from howsure.trials.lsl import clock

RESTARTS = 20
# After the next paint, note the time and the newest record that the page shows.
WATCH = """
window.seen = [];
new MutationObserver(() => {
  const record = document.getElementById("progress")?.dataset.record;
  if (record) requestAnimationFrame(() => setTimeout(() => seen.push([Number(record), Date.now() / 1000])));
}).observe(document.querySelector("main"), { childList: true });
"""


def howsure(*args: object) -> subprocess.Popen:
    command = [Path(sys.executable).with_name("howsure"), *map(str, args)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


def session(task: str, data: Path, pace: float) -> subprocess.Popen:
    simulate = "--simulate", "--no-window", "--pace", pace
    return howsure("run", task, "--participant", "p1", "--data", data, "--seed", 1, *simulate)


def latency(task: str, data: Path, pace: float = 0.4) -> None:
    monitor = howsure("live", "--port", 0, "--exit-at-end", "--wait", 90, "--log-every", 10_000)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-quic"]).new_page()
        page.goto(re.search(r"http://\S+", monitor.stdout.readline())[0])
        page.evaluate(WATCH)
        offset = time.time() - clock()
        session(task, data, pace).communicate()
        monitor.communicate()
        records, shown = np.array(page.evaluate("seen")).T
    trials = read_journal(data / "p1" / f"{task}.jsonl").trials
    # Without a window, the answer comes `pace` after the stimulus.
    answered = np.array([trial.stimulus_offset + pace + offset for trial in trials])
    delays = 1000 * (shown[np.searchsorted(records, [trial.record for trial in trials])] - answered)
    median, slow, worst = np.percentile(delays, [50, 99, 100])
    print(f"Answer to painted page, {len(trials)} trials: median {median:.0f} ms, 99% {slow:.0f}, longest {worst:.0f}")


def restarts(task: str, data: Path) -> None:
    rng, out = random.Random(0), data / "live"
    runner, frozen = session(task, data, {"faces": 0.25, "digits": 0.15}[task]), None
    for n in range(RESTARTS + 1):
        monitor = howsure("live", "--port", 0, "--exit-at-end", "--out", out, "--wait", 90)
        next(line for line in monitor.stdout if line.startswith("Following"))
        if n < RESTARTS:
            time.sleep(rng.uniform(0, 2))
            assert runner.poll() is None, "the session ended too soon"
            if frozen is None:  # one stays frozen, and connected, to the end
                (frozen := monitor).send_signal(signal.SIGSTOP)
                monitor = howsure("live", "--port", 0, "--exit-at-end", "--out", out)
                time.sleep(4)
            monitor.kill()
    monitor.communicate()
    runner.communicate()
    frozen.kill()
    howsure("fit", data / "p1", "--out", data / "fit").communicate()
    live, fit = ({path.name: path.read_bytes() for path in folder.glob("*.csv")} for folder in (out, data / "fit"))
    assert (runner.returncode, monitor.returncode, live) == (0, 0, fit)
    trials = [trial for trial in read_journal(data / "p1" / f"{task}.jsonl").trials if trial.phase == "main"]
    gaps = 1000 * np.diff([trial.fixation_onset for trial in trials])
    print(
        f"After {RESTARTS} kills and a freeze, {len(fit)} tables equal fit's byte for byte. "
        f"From one main trial to the next: median {np.median(gaps):.0f} ms, three longest {np.sort(gaps)[-3:].round()}"
    )


if __name__ == "__main__":
    for measure in (restarts, latency):
        with tempfile.TemporaryDirectory() as scratch:
            measure(sys.argv[1] if sys.argv[1:] else "faces", Path(scratch))
