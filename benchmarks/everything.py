"""Run every benchmark, one after another, or those whose names are given. The whole set takes some hours.

Usage: python benchmarks/everything.py [NAME...]
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

RUNS = {
    "calibration": [""],
    "commands": ["", "tables", "studies"],
    "functions": [""],
    "metad": [""],
    "models": ["times", "recovery", "optimum 5"],
    "intervals": [""],
    "network": [""],
    "individual": ["times", "recovery"],
    "criteria": [""],
    "recovery": ["", "20 10 logits"],
    "sensitivity": [""],
    "neural": ["speed", "patient", "rules", "null", "muse 720"],
    "planning": ["workers", "workers 200", "agreement"],
    "thresholding": [""],
    "live": ["{demo}/data/demo-1/digits.jsonl"],
    "page": ["faces", "digits"],
    "frames": ["faces", "digits"],
    "kills": ["faces", "digits"],
    "interruptions": [""],
    "damaged_tables": ["--first-seed 1000"],
}


def main(names: list[str]) -> int:
    if unknown := set(names) - set(RUNS):
        sys.exit(f"There is no benchmark {min(unknown)}. Choose from: {', '.join(RUNS)}.")
    failed = 0
    with tempfile.TemporaryDirectory() as demo:
        if "live" in (names or RUNS):
            subprocess.run(
                [sys.executable, "-m", "howsure.cli", "demo", "--out", demo], check=True, capture_output=True
            )
        for name in names or RUNS:
            for words in RUNS[name]:
                print(f"\n== {name}.py {words}", flush=True)
                began, script = time.perf_counter(), Path(__file__).with_name(f"{name}.py")
                run = subprocess.run([sys.executable, script, *(word.format(demo=demo) for word in words.split())])
                print(f"{'Failed' if run.returncode else 'Done'} after {time.perf_counter() - began:.0f} s")
                failed += bool(run.returncode)
    return failed


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
