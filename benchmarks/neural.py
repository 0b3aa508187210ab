"""Decoding: the verdict beside the paper's tests, the permutation test, speed, filters, a large patient, real EEG.

Usage: python benchmarks/neural.py rules [COHORTS SHARED GAIN] | null [RUNS] | speed | filters | patient
                                   | muse [SECONDS]
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
import tracemalloc
import warnings
from functools import partial
from pathlib import Path

import mne
import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from howsure.analysis.neural import Decoded, DecodeSettings, decode, participant, read_recordings
from howsure.analysis.neural.contrasts import contrasts
from howsure.analysis.neural.decoding import Design, TimeCourse, standardised
from howsure.analysis.neural.filters import Filter
from howsure.analysis.neural.panel import running_tables
from howsure.analysis.neural.simulation import RULES, Patient, simulate_features
from howsure.model.parallel import parallel_map, workers

HOWSURE = [sys.executable, "-m", "howsure.cli"]


def _cohort(rule: str, shared: float, gain: float, seed: int) -> dict[str, object]:
    parts: dict[str, list[pd.DataFrame]] = {}
    for n in range(6):
        features = simulate_features(Patient(rule, 6 * seed + n), gain=gain, shared=shared)
        design = Design.of(features.trials, settings := DecodeSettings(permutations=0))
        course = TimeCourse.of(features.values, design, settings.cost)
        tables = participant.core_tables(features, design, course)
        for name, table in (tables | {"forward": participant.forward_table(features.times, design, course)}).items():
            parts.setdefault(name, []).append(table.assign(participant=n))
    result = Decoded({name: pd.concat(tables) for name, tables in parts.items()}, {})
    tests = contrasts(result.tables).set_index("contrast")
    rules, ceiling = tests.loc["confidence, balance minus congruent"], tests.loc["confidence, ceiling minus observed"]
    tied = "congruent" if tests.loc["cp by behaviour x rule", "p"] < 0.05 else "undecided"
    return {
        "truth": rule,
        "peak": result.tables["decoding"].query("target == 'decision'").groupby("participant")["auc"].max().mean(),
        "verdict": result.rule,
        "choice probability": "balance" if rules["p"] < 0.05 and rules["value"] > 0 else tied,
        "forward model": "congruent" if ceiling["p"] < 0.05 and ceiling["value"] > 0 else "balance",
        "exceedance": "congruent" if result.exceedance > 0.5 else "balance",
    }


def rules(n_cohorts: float = 200, shared: float = 0.2, gain: float = 0.14) -> None:
    first = 3000  # lower seeds serve the tests, and served to design the verdict
    seeds = [range(first + k * int(n_cohorts), first + (k + 1) * int(n_cohorts)) for k in range(2)]
    rows = [
        parallel_map(partial(_cohort, r, shared, gain), own, r, long=True) for r, own in zip(RULES, seeds, strict=True)
    ]
    table = pd.DataFrame(row for part in rows for row in part)
    print(f"Peak Decision AUC {table['peak'].min():.2f} to {table['peak'].max():.2f}")
    calls = table.drop(columns="peak").melt("truth", var_name="test", value_name="call")
    print(pd.crosstab([calls["test"], calls["truth"]], calls["call"], normalize="index").round(3).to_string())


def _no_signal(seed: int) -> np.ndarray:
    features = simulate_features(Patient("balance", seed), 200, 20, gain=0)
    design = Design.of(features.trials, settings := DecodeSettings(permutations=199, seed=seed))
    course = TimeCourse.of(features.values, design, settings.cost)
    return np.array([course.auc[:, 0].mean(axis=0), course.corrected_p(features.times).min(axis=0) <= 0.05])


def null(n_runs: float = 1000) -> None:
    means = np.mean(list(parallel_map(_no_signal, range(int(n_runs)), "Runs", long=True)), axis=0)
    print(pd.DataFrame(means, ["mean AUC", "rejected"], ["stimulus", "decision", "confidence"]).round(4))


def speed() -> None:
    """One core each, the same folds and labels: 400 trials, 600 features, 3 time points, 3 targets, 20 permutations."""
    from mne.decoding import SlidingEstimator, cross_val_multiscore
    from sklearn.model_selection import PredefinedSplit
    from sklearn.svm import LinearSVC

    features = simulate_features(Patient(seed=7), 400, 600, gain=0.12)
    values, design = features.values[[2, 9, 11]], Design.of(features.trials, DecodeSettings(permutations=20))
    x = np.stack([standardised(at) for at in values], axis=-1).astype(float)
    for name, c in (("our default", 0.1 / 600), ("LinearSVC's default", 1.0)):
        with workers(1), threadpool_limits(1), warnings.catch_warnings(action="ignore"):
            began = time.perf_counter()
            ours, middle = TimeCourse.of(values, design, 600 * c).auc.reshape(3, -1), time.perf_counter()
            sliding = SlidingEstimator(LinearSVC(C=c), scoring="roc_auc", verbose="error")
            score = partial(cross_val_multiscore, sliding, x, cv=PredefinedSplit(design.folds), verbose="error")
            theirs = np.transpose([score(y).mean(axis=0) for y in design.signs.T])
        ours_took, theirs_took = middle - began, time.perf_counter() - middle
        print(
            f"C = {c:.2g}, {name}: {ours_took:.2f} s against {theirs_took:.1f} s, {theirs_took / ours_took:.0f} times; "
            f"AUCs differ by {abs(ours - theirs).max():.4f} at most"
        )


def filters() -> None:
    """CPU time for one trial of 64 channels, and the most memory that the filter takes beside the samples."""
    jobs = {
        "voltage": DecodeSettings(bands=()),
        "80-120 Hz": DecodeSettings(),
        "3 bands, 3 s": DecodeSettings(bands=((8, 12), (30, 70), (70, 120)), window=(-0.5, 2.5)),
    }
    for rate in (256, 1000, 30_000):
        samples = np.random.default_rng(0).normal(size=(64, 6 * rate))
        n_trials = 10 if rate > 1000 else 200
        for name, settings in jobs.items():
            with threadpool_limits(1):
                tracemalloc.start()
                filter = Filter(rate, settings)
                filter(samples, 2 * rate)
                peak = tracemalloc.get_traced_memory()[1]
                tracemalloc.stop()
                began = time.process_time()
                for _ in range(n_trials):
                    filter(samples, 2 * rate)
                took = (time.process_time() - began) / n_trials
            print(f"{rate:>6} Hz, {name:<12}: {1e3 * took:7.2f} ms a trial, {peak / 1e6:7.1f} MB")


def patient() -> None:
    with tempfile.TemporaryDirectory() as folder:
        size = "--number 1 --trials 500 --channels 150 --rate 1000"
        subprocess.run([*HOWSURE, "patients", "--out", f"{folder}/data", *size.split()], check=True)
        began = time.perf_counter()
        run = subprocess.Popen([*HOWSURE, "decode", f"{folder}/data", "--out", f"{folder}/out"])
        usage: resource.struct_rusage = os.wait4(run.pid, 0)[2]
        print(f"From file to report: {time.perf_counter() - began:.0f} s and {usage.ru_maxrss / 1e6:.2f} GB")
        [recording], took = read_recordings([f"{folder}/data"]), []
    for _ in range(5):
        began = time.perf_counter()
        running_tables(recording, DecodeSettings())
        took.append(time.perf_counter() - began)
    print(f"A live update at the last trial: median {np.median(took):.2f} s, longest {max(took):.2f} s")


def _muse(path: Path) -> mne.io.RawArray:
    table = pd.read_csv(path)
    info = mne.create_info(["TP9", "AF7", "AF8", "TP10", "Marker0"], 256, ["eeg"] * 4 + ["stim"])
    return mne.io.RawArray((table[info["ch_names"]] * ([1e-6] * 4 + [1])).to_numpy().T, info)


def muse(seconds: float = 0) -> None:
    """Offline, leaving one run out; then as many seconds as are given, replayed in real time."""
    from mne_lsl.player import PlayerLSL

    mne.set_log_level("error")
    runs = [_muse(path) for path in sorted(Path(os.environ["HOWSURE_DATA"], "muse_n170").glob("*.csv"))]
    settings = DecodeSettings(bands=(), window=(-0.1, 0.6), events=("2", "1"))
    with tempfile.TemporaryDirectory() as folder:
        for n, raw in enumerate(runs):
            raw.save(f"{folder}/run{n}_raw.fif")
        by_run = settings.changed(folds="recording")
        result = decode(read_recordings([folder], (), by_run, "muse"), by_run)
        before = result.tables["decoding"].query("time < 0")
        print(result.provenance["notes"], result.tables["epoch"].round(3).to_string(), sep="\n")
        print(
            f"Before onset: mean AUC {before['auc'].mean():.3f}, lowest corrected p {before['p_corrected'].min():.2f}"
        )
        if not seconds:
            return
        # Silence at both ends gives the monitor time to connect, and to take the last samples.
        samples = np.pad(
            np.hstack([raw.get_data() for raw in runs])[:, : int(256 * seconds)], ((0, 0), (60 * 256, 1024))
        )
        (raw := mne.io.RawArray(samples, runs[0].info)).save(path := f"{folder}/replay_raw.fif", fmt="double")
        offline = decode(read_recordings([path], (), settings), settings)
        options = "--eeg muse --markers Marker0 --events 2,1 --band voltage --window=-0.1,0.6 --exit-at-end --port 0"
        with subprocess.Popen([*HOWSURE, "live", *options.split(), "--wait", "60", "--out", f"{folder}/live"]):
            PlayerLSL(raw, 12, n_repeat=1, name="muse").start()
        live, offline = pd.read_csv(f"{folder}/live/decoding.csv"), offline.tables["decoding"]
        print(f"Live and offline AUCs differ by {abs(live['auc'] - offline['auc']).max():.1e} at most")


if __name__ == "__main__":
    {work.__name__: work for work in (rules, null, speed, filters, patient, muse)}[sys.argv[1]](
        *map(float, sys.argv[2:])
    )
