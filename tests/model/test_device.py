"""The code for a GPU, with the CPU standing in for it. benchmarks/gpu.py makes the checks that need a real one."""

import weakref
from dataclasses import replace

import numpy as np
import pytest
import torch

from howsure.core.errors import InputError
from howsure.model import Ensemble, Grid, RTNet, cached_bank, on_device, simulate_bank, simulation
from howsure.model.bank import instance_turns
from howsure.model.device import current_device
from howsure.model.gpu import fast_products
from howsure.model.parallel import parallel_map, workers
from howsure.stimuli import task_pool

GRID = Grid(noise=(0, 4), thresholds=(1, 3), trials=40)
IMAGES = task_pool()[:20]


@pytest.fixture
def ensemble():
    shipped = Ensemble.load()
    return replace(shipped, instances=shipped.instances[:6])


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("HOWSURE_CACHE", str(tmp_path))


@pytest.fixture
def devices_used(monkeypatch):
    """The device of each simulation, by name. They all run on the CPU."""
    names = []

    def stand_in(name):
        names.append(name)
        return torch.device("cpu")

    monkeypatch.setattr(simulation, "device_named", stand_in)
    return names


def test_each_kind_of_device_has_its_own_bank(ensemble, devices_used):
    for name in ("cuda:1", "cuda", "cpu"):
        with on_device(name):
            cached_bank(ensemble, IMAGES, GRID)
    cached_bank(ensemble, IMAGES, GRID)
    assert devices_used == ["cuda:1", "cpu"]


def test_a_gpu_holds_no_more_than_two_networks(ensemble, devices_used, monkeypatch):
    alive = weakref.WeakSet()
    counts = []
    load = RTNet.load

    def counted_load(instance, device):
        network = load(instance, device)
        alive.add(network)
        counts.append(len(alive))
        return network

    monkeypatch.setattr(RTNet, "load", counted_load)
    with workers(4), on_device("cuda"):
        simulate_bank(ensemble, IMAGES, GRID)
    assert len(counts) == len(ensemble.instances)
    assert max(counts) <= 2


def test_a_full_gpu_names_the_remedy(ensemble, monkeypatch):
    def fail(*args):
        raise torch.OutOfMemoryError

    monkeypatch.setattr(RTNet, "see", fail)
    with pytest.raises(OSError, match="too little free memory"):
        cached_bank(ensemble, IMAGES, GRID)


def test_a_missing_gpu_names_the_remedy(ensemble):
    with pytest.raises(OSError, match=r"finds no cuda:99\. Install a CUDA build"), on_device("cuda:99"):
        cached_bank(ensemble, IMAGES, GRID)
    assert current_device() == "cpu"


@pytest.mark.parametrize("name", ["gpu", "CUDA", "cuda:", "cuda:01", "cuda:256", ""])
def test_an_unknown_device_is_refused(name):
    with pytest.raises(InputError, match="There is no device"), on_device(name):
        pass


def test_other_processes_get_the_device():
    with workers(2), on_device("cuda:1"):
        assert list(parallel_map(lambda _: current_device(), range(2), long=True)) == ["cuda:1", "cuda:1"]


@pytest.mark.parametrize(("name", "precision"), [("cpu", "highest"), ("cuda", "high")])
def test_only_a_gpu_trains_in_lower_precision(name, precision):
    with fast_products(torch.device(name)):
        assert torch.get_float32_matmul_precision() == precision
    assert torch.get_float32_matmul_precision() == "highest"


def test_instances_share_the_runs_of_each_image_equally():
    turns = instance_turns(n_runs=6, n_images=5, n_instances=3)
    assert (np.sort(turns, axis=0).T == [0, 0, 1, 1, 2, 2]).all()
