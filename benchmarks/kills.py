"""Kill a simulated session at random moments, resume it each time, and compare it with an unbroken one. For Linux.

Usage: python benchmarks/kills.py [digits|faces] [KILLS]
"""

import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from tqdm import tqdm

from howsure.trials import Trial, read_journal

PACE = 0.01
SAME = ("phase", "trial", "image", "level", "fingerprint", "fixation", "response_key", "confidence_key", "estimate")


def start(task: str, data: Path, *options: str) -> subprocess.Popen:
    command = ["run", task, "--participant", "p1", "--data", str(data), "--seed", "1", "--simulate", "--no-window"]
    return subprocess.Popen([Path(sys.executable).with_name("howsure"), *command, *options], stdout=subprocess.DEVNULL)


def trials(journal: Path) -> list[tuple]:
    """Every trial record, so that a doubled one would show."""
    return [tuple(getattr(trial, name) for name in SAME) for trial in read_journal(journal).of_kind(Trial)]


def main(task: str, n_kills: int, folder: Path) -> None:
    rng, moments = random.Random(0), Counter()
    start(task, folder / "unbroken").wait()
    unbroken, journal = trials(folder / "unbroken" / "p1" / f"{task}.jsonl"), folder / "data" / "p1" / f"{task}.jsonl"
    share = 0.9 * len(unbroken) / n_kills  # trials for each run, so that the kills spread over the session

    def n_lines() -> int:
        return journal.read_bytes().count(b"\n") if journal.exists() else 0

    for _ in tqdm(range(n_kills), unit=" kills", disable=None):
        before = n_lines()
        process = start(task, folder / "data", "--pace", str(PACE), *["--resume"] * journal.exists())
        if rng.random() < 0.2:  # while it starts up
            time.sleep(rng.uniform(0, 4))
        else:
            target = before + rng.randint(1, round(2 * share))
            while n_lines() < target and process.poll() is None:
                time.sleep(0.002)
            time.sleep(rng.uniform(0, PACE))
        safe = b"".join(journal.read_bytes().rpartition(b"\n")[:2]) if journal.exists() else b""
        assert process.poll() is None, "the runner ended by itself"
        process.kill()
        process.wait()
        assert not safe or journal.read_bytes().startswith(safe)
        stored = trials(journal) if n_lines() else []
        assert stored == unbroken[: len(stored)]
        moments[stored[-1][0] if stored and n_lines() > before else "start-up"] += 1
        if stored and rng.random() < 0.2:  # a kill cannot tear a write, but a power cut can
            moments["torn lines added"] += 1
            with journal.open("ab") as file:
                file.write(b'{"record":9,"phase":"main","trial":')
    assert start(task, folder / "data", "--resume").wait() == 0
    assert trials(journal) == unbroken
    print(f"{task}: after {n_kills} kills, all {len(unbroken)} trials equal the unbroken run's. {dict(moments)}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1] if sys.argv[1:] else "faces", int(sys.argv[2]) if sys.argv[2:] else 200, Path(scratch))
