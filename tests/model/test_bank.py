import itertools
import shutil
import threading
from dataclasses import replace

import numpy as np
import pytest
from safetensors.numpy import load, save

from howsure.model import SUMMED, Ensemble, Grid, RTNet, cached_bank, simulate_bank, simulation
from howsure.model.files import load_checked, save_checked
from howsure.model.parallel import workers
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
    monkeypatch.delattr(simulation, "simulate_runs")
    assert (cached_bank(Ensemble.load(), IMAGES[::-1], GRID).evidence == bank.evidence).all()


@pytest.mark.parametrize(("first", "second"), [("softmax", "logits"), ("logits", "softmax")])
def test_one_simulation_serves_both_kinds_of_evidence(first, second, monkeypatch):
    ensemble = Ensemble.load()
    expected = simulate_bank(ensemble, IMAGES, replace(GRID, summed=second))
    assert cached_bank(ensemble, IMAGES, replace(GRID, summed=first)).grid.summed == first
    monkeypatch.delattr(simulation, "simulate_runs")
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


def flipped(content, at):
    return content[:at] + bytes([content[at] ^ 1]) + content[at:][1:]


DAMAGE = {
    "cut short": lambda content, other: content[:-100],
    "emptied": lambda content, other: b"",
    "a bit at the end": lambda content, other: flipped(content, -1),
    "a bit in the middle": lambda content, other: flipped(content, len(content) // 2),
    "a block of zeros": lambda content, other: content[:4096] + bytes(512) + content[4608:],
    "another type": lambda content, other: content.replace(b'"F16"', b'"U16"').replace(b'"F32"', b'"U32"'),
    "another shape": lambda content, other: content.replace(b"[2,2,10,20", b"[2,2,20,10"),
    "an array missing": lambda content, other: save({"choice": load(content)["choice"]}),
    "no checksum": lambda content, other: save(load(content)),
    "another bank in its place": lambda content, other: other,
}


def test_a_bank_with_any_damaged_part_is_simulated_again(cache, monkeypatch):
    ensemble = Ensemble.load()
    runs = ensemble.simulate(np.unique(IMAGES), GRID)
    simulations = []
    monkeypatch.setattr(simulation, "simulate_runs", lambda *_: simulations.append(True) or runs)
    cached_bank(ensemble, IMAGES, GRID)
    sound = {path: path.read_bytes() for path in cache.iterdir()}
    for kind, damage in DAMAGE.items():
        for path, other in zip(sound, reversed(sound), strict=True):
            path.write_bytes(damage(sound[path], sound[other]))
        simulations.clear()
        assert np.array_equal(cached_bank(ensemble, IMAGES, GRID).evidence, runs.evidence[GRID.summed]), kind
        assert len(simulations) == 1, kind
        assert {path: path.read_bytes() for path in cache.iterdir()} == sound, kind


def test_no_flipped_bit_of_a_kept_file_changes_what_is_read(tmp_path):
    arrays = {"steps": np.arange(6, dtype=np.int16).reshape(2, 3), "fitted": np.ones(2, bool), "none": np.ones(0)}
    path = tmp_path / "part.safetensors"
    save_checked(arrays, path)
    np.testing.assert_equal(load_checked(path), arrays)
    sound = path.read_bytes()
    for at, bit in itertools.product(range(len(sound)), range(8)):
        damaged = bytearray(sound)
        damaged[at] ^= 1 << bit
        path.write_bytes(damaged)
        assert load_checked(path) is None


def test_weights_are_hashed_again_only_when_they_change(tmp_path):
    first, second = Ensemble.load().instances[:2]
    path = shutil.copy(first.path, tmp_path)
    before = Ensemble.load(tmp_path)
    assert Ensemble.load(tmp_path).instances is before.instances
    shutil.copy2(second.path, path)
    assert Ensemble.load(tmp_path).sha256 != before.sha256


def test_the_number_of_cores_changes_nothing(monkeypatch):
    threads = set()
    decide_at = RTNet.decide_at

    def recorded(*args, **kwargs):
        threads.add(threading.current_thread())
        return decide_at(*args, **kwargs)

    monkeypatch.setattr(RTNet, "decide_at", recorded)
    banks = {}
    for n_cores in (1, 3):
        threads.clear()
        with workers(n_cores):
            banks[n_cores] = simulate_bank(Ensemble.load(), IMAGES, GRID)
        assert len(threads) == n_cores
    for name in ("choice", "steps", "evidence"):
        assert np.array_equal(getattr(banks[1], name), getattr(banks[3], name))


def test_missing_or_damaged_weights_name_the_remedy(tmp_path):
    with pytest.raises(OSError, match=r"holds no RTNet weights\. Make some with `howsure rtnet train"):
        Ensemble.load(tmp_path)
    (tmp_path / "seed-000.safetensors").write_text("not weights")
    with pytest.raises(OSError, match=r"seed-000\.safetensors is damaged"):
        Ensemble.load(tmp_path)
