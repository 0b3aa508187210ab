"""Filling an evidence bank, on all cores or on a GPU."""

import math
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from tqdm import tqdm

from .bank import SUMMED, Bank, Grid, instance_turns
from .device import CPU, current_device, device_kind
from .ensemble import Ensemble
from .gpu import device_named, explain_full_gpu
from .network import BATCH, RTNet
from .parallel import cores

JOB_TRIALS = 4 * BATCH  # at most
MAX_ALEXNETS = 4  # in memory at once, as each takes 700 MB


class _Job(NamedTuple):
    instance: int
    trials: np.ndarray  # (n, 3): each trial's noise level, run and image, as indices into the bank


def simulate_bank(ensemble: Ensemble, images: np.ndarray, grid: Grid) -> Bank:
    """Simulate a bank without the cache, on the device given to `on_device`.

    The result is the same on any number of cores. A GPU draws other random numbers than the CPU does.

    Args:
        ensemble: The networks, which take turns.
        images: The images' numbers, from 1, in ascending order.
        grid: What to simulate.
    """
    return simulate_banks(ensemble, images, grid, [grid.summed])[grid.summed]


@explain_full_gpu()
def simulate_banks(
    ensemble: Ensemble, images: np.ndarray, grid: Grid, kinds: Sequence[str] = SUMMED
) -> dict[str, Bank]:
    """Like `simulate_bank`, with a bank for each kind of summed evidence. They share their trials and decisions."""
    device = device_named(current_device())
    pixels, labels = ensemble.pictures(images)
    shape = (len(grid.noise), len(grid.thresholds), grid.runs(len(images)), len(images))
    choice = np.zeros(shape, np.int8)
    steps = np.zeros(shape, np.int16)
    evidence = {kind: np.zeros((*shape, ensemble.instances[0].n_categories), np.float16) for kind in kinds}
    n_threads = _n_threads(ensemble)

    @lru_cache(n_threads)  # the jobs come in order of instance, so only the latest networks need stay in memory
    def network(instance: int) -> RTNet:
        return RTNet.load(ensemble.instances[instance], device)

    def simulate(job: _Job) -> int:
        level, run, image = job.trials.T
        # The images are in the seed, so that two banks never share their noise.
        seed = int(np.random.SeedSequence([grid.seed, *job.trials[0], int(images.sum())]).generate_state(1)[0])
        noise = np.array(grid.noise)[level]
        decisions = network(job.instance).decide_at(pixels[image], noise, grid.thresholds, seed=seed)
        choice[level, :, run, image] = decisions.choice.T
        steps[level, :, run, image] = decisions.steps.T
        totals = {"softmax": decisions.evidence, "logits": decisions.logits}
        for kind in kinds:
            evidence[kind][level, :, run, image] = totals[kind].swapaxes(0, 1)
        return len(run)

    jobs = _jobs(grid, len(images), len(ensemble.instances))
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
        for done in pool.map(simulate, jobs):
            progress.update(done)
    finally:
        progress.close()
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(torch_threads)
    return {kind: Bank(replace(grid, summed=kind), images, labels, choice, steps, evidence[kind]) for kind in kinds}


def _n_threads(ensemble: Ensemble) -> int:
    """The number of jobs that run at once, each with its own network in memory."""
    if device_kind() != CPU:
        return 1  # so the GPU's memory grows with neither the cores nor the ensemble
    if ensemble.instances[0].architecture == "compact":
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
