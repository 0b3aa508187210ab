"""Filling an evidence bank on all cores."""

import itertools
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from tqdm import tqdm

from ..stimuli import DIGITS, task_digits
from .bank import Bank, Grid
from .ensemble import Ensemble
from .network import RTNet


def simulate_bank(ensemble: Ensemble, images: np.ndarray, grid: Grid) -> Bank:
    """Simulate MNIST test images, given by number in ascending order. The result is the same on any number of cores."""
    networks = [RTNet.load(instance) for instance in ensemble.instances]
    pixels = task_digits(images).images
    shape = (len(grid.noise), len(grid.thresholds), grid.runs(len(images)), len(images))
    bank = Bank(
        grid, images, np.zeros(shape, np.int8), np.zeros(shape, np.int16), np.zeros((*shape, len(DIGITS)), np.float16)
    )
    turns = np.indices(shape[2:]).sum(axis=0) % len(networks)

    def simulate(job: tuple[int, int]) -> int:
        level, instance = job
        run, image = np.nonzero(turns == instance)
        # The images are in the seed, so that two banks never share their noise.
        seed = int(np.random.SeedSequence([grid.seed, level, instance, int(images.sum())]).generate_state(1)[0])
        decisions = networks[instance].decide_at(pixels[image], grid.noise[level], grid.thresholds, seed=seed)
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
    jobs = itertools.product(range(len(grid.noise)), np.unique(turns).tolist())
    progress = tqdm(
        desc=f"Simulating RTNet on {len(images):,} images",
        total=len(grid.noise) * turns.size,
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
        torch.set_num_threads(cores)
    return bank
