import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch

from howsure.model import SUMMED, Ensemble, Grid, cached_bank, simulation
from howsure.stimuli import task_digits, task_pool

GRID = Grid(noise=(0, 4), thresholds=(1, 3), trials=200)
IMAGES = task_pool()[:20]


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("HOWSURE_CACHE", str(tmp_path))
    return tmp_path / "banks"


def test_a_bank_is_simulated_once(monkeypatch):
    bank = cached_bank(Ensemble.load(), IMAGES, GRID)
    assert bank.evidence.shape == (2, 2, 10, 20, 8)
    assert (bank.choice[0] == task_digits(IMAGES).labels).mean() > 0.95
    assert (bank.steps[:, 1] > bank.steps[:, 0]).all()
    monkeypatch.delattr(simulation, "simulate_banks")
    assert (cached_bank(Ensemble.load(), IMAGES[::-1], GRID).evidence == bank.evidence).all()


@pytest.mark.parametrize(("first", "second"), [("softmax", "logits"), ("logits", "softmax")])
def test_one_simulation_serves_both_kinds_of_evidence(first, second, monkeypatch):
    ensemble = Ensemble.load()
    expected = simulation.simulate_bank(ensemble, IMAGES, replace(GRID, summed=second))
    assert cached_bank(ensemble, IMAGES, replace(GRID, summed=first)).grid.summed == first
    monkeypatch.delattr(simulation, "simulate_banks")
    bank = cached_bank(ensemble, IMAGES, expected.grid)
    assert np.array_equal(bank.evidence, expected.evidence)


def test_other_weights_images_or_settings_get_another_bank(cache, tmp_path):
    shipped = Ensemble.load()
    shutil.copy(shipped.instances[0].path, tmp_path)
    cached_bank(shipped, IMAGES, GRID)
    cached_bank(Ensemble.load(tmp_path), IMAGES, GRID)
    cached_bank(shipped, IMAGES[1:], GRID)
    for change in ({"noise": (0, 5)}, {"thresholds": (1, 4)}, {"trials": 100}, {"seed": 1}):
        cached_bank(shipped, IMAGES, replace(GRID, **change))
    assert len(list(cache.glob("*.safetensors"))) == 7 * len(SUMMED)


def test_what_is_summed_changes_the_evidence_but_not_the_decisions():
    softmax, logits = (cached_bank(Ensemble.load(), IMAGES, replace(GRID, summed=s)) for s in ("softmax", "logits"))
    assert np.array_equal(softmax.choice, logits.choice)
    assert softmax.evidence.sum(axis=-1, dtype=float) == pytest.approx(softmax.steps, rel=0.002)
    assert (logits.evidence.min(axis=-1) < 0).all()


def test_a_damaged_bank_is_simulated_again(cache):
    bank = cached_bank(Ensemble.load(), IMAGES, GRID)
    for path in cache.glob("*.safetensors"):
        path.write_bytes(path.read_bytes()[:-100])
    assert (cached_bank(Ensemble.load(), IMAGES, GRID).evidence == bank.evidence).all()


def test_the_number_of_cores_changes_nothing():
    cores, banks = torch.get_num_threads(), []
    for n in (1, 3):
        torch.set_num_threads(n)
        banks.append(simulation.simulate_bank(Ensemble.load(), IMAGES, GRID))
    torch.set_num_threads(cores)
    assert np.array_equal(banks[0].evidence, banks[1].evidence)


def test_missing_or_damaged_weights_name_the_remedy(tmp_path):
    with pytest.raises(OSError, match=r"holds no RTNet weights\. Make some with `howsure rtnet train"):
        Ensemble.load(tmp_path)
    (tmp_path / "seed-000.safetensors").write_text("not weights")
    with pytest.raises(OSError, match=r"seed-000\.safetensors is damaged"):
        Ensemble.load(tmp_path)
