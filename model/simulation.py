"""Filling an evidence bank with RTNet's trials, on all cores or on a GPU."""

import math
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from tqdm import tqdm

from .bank import SUMMED, Grid, Runs, instance_turns
from .device import CPU, current_device, device_kind
from .gpu import device_named, explain_full_gpu
from .instance import Instance
from .network import BATCH, RTNet
from .parallel import cores

JOB_TRIALS = 4 * BATCH  # at most
MAX_ALEXNETS = 4  # in memory at once, as each takes 700 MB


class _Job(NamedTuple):
    instance: int
    trials: np.ndarray  # (n, 3): each trial's noise level, run and image, as indices into the bank


@explain_full_gpu()
def simulate_runs(instances: Sequence[Instance], pixels: np.ndarray, images: np.ndarray, grid: Grid) -> Runs:
    """Simulate every trial of a grid, on the device given to `on_device`.

    The result is the same on any number of cores. A GPU draws other random numbers than the CPU does.

    Args:
        instances: The networks, which take turns.
        pixels: The clean pictures, uint8 (n, side, side).
        images: Their numbers, (n,).
        grid: What to simulate.
    """
    device = device_named(current_device())
    shape = grid.shape(len(images))
    choice = np.zeros(shape, np.int8)
    steps = np.zeros(shape, np.int16)
    evidence = {kind: np.zeros((*shape, instances[0].n_categories), np.float16) for kind in SUMMED}
    n_threads = _n_threads(instances[0].architecture)

    @lru_cache(n_threads)  # the jobs come in order of instance, so only the latest networks need stay in memory
    def network(instance: int) -> RTNet:
        return RTNet.load(instances[instance], device)

    def simulate(job: _Job) -> int:
        level, run, image = job.trials.T
        # The images are in the seed, so that two banks never share their noise.
        seeds = np.random.SeedSequence([grid.seed, *job.trials[0], int(images.sum())])
        seed = int(seeds.generate_state(1)[0])
        noise = np.array(grid.noise)[level]
        decisions = network(job.instance).decide_at(pixels[image], noise, grid.thresholds, seed=seed)
        choice[level, :, run, image] = decisions.choice.T
        steps[level, :, run, image] = decisions.steps.T
        evidence["softmax"][level, :, run, image] = decisions.evidence.swapaxes(0, 1)
        evidence["logits"][level, :, run, image] = decisions.logits.swapaxes(0, 1)
        return len(job.trials)

    jobs = _jobs(grid, len(images), len(instances))
    torch_threads = torch.get_num_threads()
    # One job a core beats torch's own threads, as its random numbers come from a single thread.
    pool = ThreadPoolExecutor(n_threads, initializer=torch.set_num_threads, initargs=(1,))
    progress = tqdm(
        desc=f"Simulating RTNet on {len(images):,} images",
        total=sum(len(job.trials) for job in jobs),
        unit=" trials",
        unit_scale=True,
        delay=2,
        mininterval=0.2 if sys.stderr.isatty() else 10,
    )
    try:
        for n_trials in pool.map(simulate, jobs):
            progress.update(n_trials)
    finally:
        progress.close()
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(torch_threads)
    return Runs(choice, steps, evidence)


def _n_threads(architecture: str) -> int:
    """The number of jobs that run at once, each with its own network in memory."""
    if device_kind() != CPU:
        return 1  # so the GPU's memory grows with neither the cores nor the ensemble
    if architecture == "compact":
        return cores()
    return min(cores(), MAX_ALEXNETS)


def _jobs(grid: Grid, n_images: int, n_instances: int) -> list[_Job]:
    """Every trial of a bank, in jobs that depend on nothing about the machine."""
    turns = instance_turns(grid.runs(n_images), n_images, n_instances)
    at_every_level = np.broadcast_to(turns, (len(grid.noise), *turns.shape))
    jobs = []
    for instance in np.unique(turns).tolist():
        trials = np.argwhere(at_every_level == instance)
        n_jobs = math.ceil(len(trials) / JOB_TRIALS)
        jobs += [_Job(instance, part) for part in np.array_split(trials, n_jobs)]
    return jobs
