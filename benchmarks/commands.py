"""Wall time and peak memory of each command, from an empty cache and from a full one. For Linux.

Usage: python benchmarks/commands.py [tables|studies]
The demo opens a window if there is a display.
`tables` times other labs' data, and `studies` planning, decoding and RTNet.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from human_data import data_path, human_file


def measure(label: str, *args: object, cache: Path, repeats: int = 1) -> None:
    """The median time, and the peak memory of the largest process."""
    times, peaks = [], []
    for _ in range(repeats):
        began = time.perf_counter()
        command = [Path(sys.executable).with_name("howsure"), *map(str, args)]
        with tempfile.TemporaryFile("w+") as log:
            process = subprocess.Popen(command, stdout=log, stderr=log, env=os.environ | {"HOWSURE_CACHE": str(cache)})
            _, process.returncode, usage = os.wait4(process.pid, 0)
            if process.returncode:
                log.seek(0)
                sys.exit(log.read())
        times.append(time.perf_counter() - began)
        peaks.append(usage.ru_maxrss / 1024)
    print(f"{label:<42}{sorted(times)[repeats // 2]:8.2f} s{max(peaks):8.0f} MB", flush=True)


def main(folder: Path) -> None:
    cache, out = folder / "cache", ("--out", folder / "out")
    paper = ("--exclusions", "shekhar2025", "--models", "strategies", *out)
    measure("--help", "--help", cache=cache, repeats=11)
    measure("demo, empty cache", "demo", *out, cache=cache)
    measure("demo, cached", "demo", *out, cache=cache)
    simulate = ("--participant", "p1", "--data", folder / "data", "--simulate", "--no-window")
    measure("run --simulate --no-window", "run", "digits", *simulate, cache=cache)
    measure("fit, one session, cached", "fit", folder / "data", *out, cache=cache, repeats=3)
    measure("demo --task faces", "demo", "--task", "faces", *out, cache=cache)
    measure("run faces --simulate --no-window", "run", "faces", *simulate, cache=cache)
    measure("fit, one face/house session", "fit", folder / "data", "--task", "faces", *out, cache=cache, repeats=3)
    journal = (folder / "data" / "p1" / "digits.jsonl").read_text()
    session = json.loads(journal.partition("\n")[0])["session"]
    (folder / "study").mkdir()
    for n in range(60):
        (folder / "study" / f"{n}.jsonl").write_text(journal.replace('"p1"', f'"p{n}"').replace(session, f"s{n}"))
    for layout in ("csv", "bids", "confdb"):
        export = "export", folder / "study", "--format", layout, "--out", folder / layout
        measure(f"export --format {layout}, 60 sessions", *export, cache=cache)

    cache = folder / "other-cache"
    measure("fit, 64 people, empty cache", "fit", human_file(), *paper, cache=cache)
    measure("fit, 64 people, cached", "fit", human_file(), *paper, cache=cache, repeats=3)
    measure("fit, 64 people, individual too", "fit", human_file(), *paper[:2], *out, cache=cache)
    measure("paper, cached", "paper", "--out", folder / "paper", cache=cache)
    import pandas as pd  # only now, as a child's peak memory starts from its parent's

    people = pd.read_csv(human_file())
    for copy in range(10):
        renamed = people.assign(subject=people["subject"] + 100 * copy)
        renamed.to_csv(folder / "many.csv", mode="a", header=not copy, index=False)
    measure("fit, 640 people, cached", "fit", folder / "many.csv", *paper, cache=cache)


def other_labs(folder: Path) -> None:
    cache, out, maskori = folder / "cache", ("--out", folder / "out"), data_path("maskori/maskori.csv")
    measure("fit MaskOri, ten models", "fit", maskori, *out, cache=cache, repeats=3)
    measure("fit MaskOri --by diffCond", "fit", maskori, "--by", "diffCond", *out, cache=cache)
    measure("fit MaskOri --intervals", "fit", maskori, "--intervals", *out, cache=cache)
    measure("fit, 64 people, nchoice", "fit", human_file(), "--models", "nchoice", *out, cache=cache)
    for n_people, n_trials in ((1000, 1000), (10_000, 1000), (1000, 10_000)):
        script = Path(__file__).with_name("observers.py")  # in a process of its own, for the sake of the peak memory
        subprocess.run([sys.executable, script, path := folder / "big.csv", str(n_people), str(n_trials)], check=True)
        measure(f"measures, {n_people:,} x {n_trials:,}", "fit", path, "--models", "none", *out, cache=cache)
        if n_people * n_trials == 10**6:
            measure(f"measures and ten models, {n_people:,} x {n_trials:,}", "fit", path, *out, cache=cache)


def studies(folder: Path) -> None:
    cache, out = folder / "cache", ("--out", folder / "plan")
    measure("template", "template", "rig", "--out", folder / "rig.toml", cache=cache)
    measure("plan digits, empty cache", "plan", "digits", *out, cache=cache)
    measure("plan digits, cached", "plan", "digits", *out, cache=cache)
    measure("plan faces", "plan", "faces", *out, cache=cache)
    measure("plan faces --people 2000", "plan", "faces", "--people", 2000, *out, cache=cache)
    for n in (1, 10):
        measure(f"patients --number {n}", "patients", "--number", n, "--out", folder / f"ecog{n}", cache=cache)
        measure(f"decode, {n} patients", "decode", folder / f"ecog{n}", "--out", folder / "decoded", cache=cache)
    measure("demo --task faces --eeg", "demo", "--task", "faces", "--eeg", "--out", folder / "demo", cache=cache)
    for n in (2, 20):
        measure(
            f"rtnet simulate --repeats {n}",
            "rtnet",
            "simulate",
            "--repeats",
            n,
            "--out",
            folder / f"{n}.csv",
            cache=cache,
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        {"": main, "tables": other_labs, "studies": studies}["".join(sys.argv[1:])](Path(scratch))
