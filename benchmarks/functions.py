"""Each public function's time and the peak memory that it adds, on a usual input and on ten times that.

Usage: python benchmarks/functions.py
"""

import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

from howsure import analysis
from howsure.analysis import neural, sdt
from howsure.analysis.neural.simulation import Patient, simulate_features
from howsure.model import Ensemble, RTNet
from howsure.stimuli import task_digits, task_pool

TRUTH = {"d_1": 0.8, "d_2": 2, "c": 0, "theta_minus.1": -0.9, "theta_plus.1": 1, "sigma": 0.6, "w": 0.3}


def measure(work: Callable[[], object]) -> str:
    process, done = psutil.Process(), threading.Event()
    sizes = [process.memory_info().rss]

    def watch() -> None:
        while not done.wait(0.01):
            sizes.append(process.memory_info().rss)

    (watcher := threading.Thread(target=watch)).start()
    began = time.perf_counter()
    work()
    took = time.perf_counter() - began
    done.set()
    watcher.join()
    return f"{took:.3f} s, {(max(sizes) - sizes[0]) / 1e6:.0f} MB"


def calls(folder: Path, scale: int) -> Iterator[tuple[str, Callable[[], object]]]:
    n, script, path = 20 * scale, Path(__file__).with_name("observers.py"), folder / "trials.csv"
    subprocess.run([sys.executable, script, path, str(n), "500"], check=True)
    dataset, counts = analysis.read_dataset([path]), sdt.simulate("WEV", TRUTH, np.full((n, 2, 2), 125))
    result, pooled = analysis.analyse(dataset), counts.sum(axis=1)
    yield "read_trials, 20 people x 500 trials", lambda: analysis.read_trials(path)
    yield "analyse, ten models", lambda: analysis.analyse(dataset)
    yield "write_result", lambda: analysis.write_result(result, folder / "out")
    yield "meta_d", lambda: analysis.meta_d(*sdt.rating_counts(pooled))
    yield "fit_model, WEV", lambda: analysis.fit_model("WEV", counts)
    yield "simulate", lambda: sdt.simulate("WEV", TRUTH, np.full((n, 2, 2), 125))
    yield "measures", lambda: sdt.measures(pooled)
    yield "group_m_ratio", lambda: sdt.group_m_ratio(counts)
    yield "intervals, one person x 500 trials", lambda: sdt.intervals(pooled[:scale].sum(axis=0))
    network, images = RTNet.load(Ensemble.load().instances[0]), task_digits(np.resize(task_pool(), 960 * scale)).images
    yield "RTNet.decide, 960 trials", lambda: network.decide(images, 2.3, 3)
    features = simulate_features(Patient(), 400, 40 * scale)
    yield "decode, 400 trials x 25 times x 40 features", lambda: neural.decode([features])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for _, work in calls(Path(scratch), 1):  # so that no time is that of an import
            work()
        table = {scale: {name: measure(work) for name, work in calls(Path(scratch), scale)} for scale in (1, 10)}
    print(pd.DataFrame(table).to_string())
