"""Filling an evidence bank on all cores."""

import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import lru_cache

import numpy as np
import torch
from tqdm import tqdm

from .bank import SUMMED, Bank, Grid
from .ensemble import Ensemble
from .network import BATCH, RTNet
from .parallel import cores


def simulate_bank(ensemble: Ensemble, images: np.ndarray, grid: Grid) -> Bank:
    """Simulate images, given by number in ascending order. The result is the same on any number of cores."""
    return simulate_banks(ensemble, images, grid, [grid.summed])[grid.summed]


def simulate_banks(
    ensemble: Ensemble, images: np.ndarray, grid: Grid, kinds: Sequence[str] = SUMMED
) -> dict[str, Bank]:
    """Like `simulate_bank`, with a bank for each kind of summed evidence. They share their trials and decisions."""
    pixels, labels = ensemble.pictures(images)
    shape = (len(grid.noise), len(grid.thresholds), grid.runs(len(images)), len(images))
    choice = np.zeros(shape, np.int8)
    steps = np.zeros(shape, np.int16)
    evidence = {kind: np.zeros((*shape, ensemble.instances[0].n_categories), np.float16) for kind in kinds}
    turns = np.indices((shape[0], *shape[2:]))[1:].sum(axis=0) % len(ensemble.instances)
    # One job a core beats torch's own threads, as its random numbers come from a single thread.
    threads = torch.get_num_threads()
    workers = cores() if ensemble.instances[0].architecture == "compact" else min(cores(), 4)  # an AlexNet takes 700 MB
    loaded = lru_cache(workers)(lambda instance: RTNet.load(ensemble.instances[instance]))

    def simulate(job: tuple[int, np.ndarray]) -> int:
        instance, (level, run, image) = job[0], job[1].T
        # The images are in the seed, so that two banks never share their noise.
        seed = int(np.random.SeedSequence([grid.seed, *job[1][0], int(images.sum())]).generate_state(1)[0])
        decisions = loaded(instance).decide_at(pixels[image], np.array(grid.noise)[level], grid.thresholds, seed=seed)
        choice[level, :, run, image] = decisions.choice.T
        steps[level, :, run, image] = decisions.steps.T
        totals = {"softmax": decisions.evidence, "logits": decisions.logits}
        for kind in kinds:
            evidence[kind][level, :, run, image] = totals[kind].swapaxes(0, 1)
        return len(run)

    jobs = [
        (instance, part)
        for instance in np.unique(turns).tolist()
        for part in np.array_split(np.argwhere(turns == instance), -(-np.sum(turns == instance) // (4 * BATCH)))
    ]
    pool = ThreadPoolExecutor(workers, initializer=torch.set_num_threads, initargs=(1,))
    progress = tqdm(
        desc=f"Simulating RTNet on {len(images):,} images",
        total=turns.size,
        unit=" trials",
        unit_scale=True,
        delay=2,
        mininterval=0.2 if sys.stderr.isatty() else 10,
    )
    try:
        for done in pool.map(simulate, jobs):
            progress.update(done)
    finally:
        progress.close()
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(threads)
    return {kind: Bank(replace(grid, summed=kind), images, labels, choice, steps, evidence[kind]) for kind in kinds}
