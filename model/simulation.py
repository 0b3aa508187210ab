"""Filling an evidence bank on all cores."""

import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import torch
from tqdm import tqdm

from .bank import Bank, Grid
from .ensemble import Ensemble
from .network import RTNet


def simulate_bank(ensemble: Ensemble, images: np.ndarray, grid: Grid) -> Bank:
    """Simulate images, given by number in ascending order. The result is the same on any number of cores."""
    pixels, labels = ensemble.pictures(images)
    shape = (len(grid.noise), len(grid.thresholds), grid.runs(len(images)), len(images))
    evidence = np.zeros((*shape, ensemble.instances[0].n_categories), np.float16)
    bank = Bank(grid, images, labels, np.zeros(shape, np.int8), np.zeros(shape, np.int16), evidence)
    turns = np.indices(shape[2:]).sum(axis=0) % len(ensemble.instances)

    def simulate(network: RTNet, instance: int, level: int) -> int:
        run, image = np.nonzero(turns == instance)
        # The images are in the seed, so that two banks never share their noise.
        seed = int(np.random.SeedSequence([grid.seed, level, instance, int(images.sum())]).generate_state(1)[0])
        decisions = network.decide_at(pixels[image], grid.noise[level], grid.thresholds, seed=seed)
        evidence = {"softmax": decisions.evidence, "logits": decisions.logits}[grid.summed]
        for store, values in (
            (bank.choice, decisions.choice),
            (bank.steps, decisions.steps),
            (bank.evidence, evidence),
        ):
            store[level][:, run, image] = values
        return len(run)

    # One job a core beats torch's own threads, as its random numbers come from a single thread.
    cores = torch.get_num_threads()
    pool = ThreadPoolExecutor(cores, initializer=torch.set_num_threads, initargs=(1,))

    progress = tqdm(
        desc=f"Simulating RTNet on {len(images):,} images",
        total=len(grid.noise) * turns.size,
        unit=" trials",
        unit_scale=True,
        delay=2,
        mininterval=0.2 if sys.stderr.isatty() else 10,
    )
    try:
        for instance in np.unique(turns).tolist():  # one at a time, as an AlexNet takes 700 MB
            work = partial(simulate, RTNet.load(ensemble.instances[instance]), instance)
            for done in pool.map(work, range(len(grid.noise))):
                progress.update(done)
    finally:
        progress.close()
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(cores)
    return bank
