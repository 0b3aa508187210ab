from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image

from howsure.analysis import Settings, analyse, read_dataset
from howsure.analysis.rtnet import preparation
from howsure.model import Ensemble, Grid, Recipe, RTNet, optimising, training
from howsure.model.experiment import ExperimentDesign, simulate_experiment
from howsure.model.files import save_checked
from howsure.stimuli import Labelled, task_digits, task_pool


def test_training_learns_the_digits_and_never_replaces_an_instance(howsure, mnist_folder, tmp_path):
    train = "rtnet", "train", "--out", tmp_path, "--instances", 1, "--seed", 4
    assert "correct on clean test digits" in howsure(*train, "--epochs", 2)
    [instance] = Ensemble.load(tmp_path).instances
    digits = task_digits(task_pool())
    assert (RTNet.load(instance).decide(digits.images, noise=0, threshold=3).choice == digits.labels).mean() > 0.95

    written = instance.path.stat().st_mtime_ns
    howsure(*train, "--epochs", 2)
    assert "trained with other settings" in howsure.refusal(*train, "--epochs", 1)
    assert instance.path.stat().st_mtime_ns == written


def test_training_goes_on_after_an_interruption_as_if_there_had_been_none(tmp_path, monkeypatch):
    def train(folder):
        return next(training.train_ensemble(folder, range(1), Recipe(epochs=3, batch_size=16), pictures=pictures))

    def save_then_die(arrays, path):
        save_checked(arrays, path)
        if arrays["done"] == 7:
            raise KeyboardInterrupt

    digits = task_digits(task_pool()[:100])
    pictures = Labelled(*digits, np.array(list("12345678")), np.arange(100).astype(str))
    unbroken = train(tmp_path / "unbroken").weights()
    with monkeypatch.context() as patch:
        patch.setattr(optimising, "CHECKPOINT_SECONDS", 0)
        patch.setattr(optimising, "save_checked", save_then_die)
        with pytest.raises(KeyboardInterrupt):
            train(tmp_path / "broken")
    steps, step = [], RTNet.step
    monkeypatch.setattr(RTNet, "step", lambda self, *args: steps.append(torch.is_grad_enabled()) or step(self, *args))
    np.testing.assert_equal(train(tmp_path / "broken").weights(), unbroken)
    assert sum(steps) == 15 - 7
    assert not list(tmp_path.glob("broken/*.checkpoint"))


def test_a_simulation_goes_on_from_its_sound_instances(tmp_path, monkeypatch):
    shipped = Ensemble.load()
    ensemble = replace(shipped, instances=shipped.instances[:3])
    design = ExperimentDesign(images=shipped.some_images(1), noise={"easy": 2}, thresholds={"speed": 3})
    whole = simulate_experiment(ensemble, design, parts=tmp_path)
    _, damaged, missing = sorted(tmp_path.iterdir())
    damaged.write_bytes(damaged.read_bytes()[:-2] + b"??")
    missing.unlink()
    loaded, load = [], RTNet.load
    monkeypatch.setattr(RTNet, "load", lambda instance, device: loaded.append(instance.seed) or load(instance, device))
    pd.testing.assert_frame_equal(simulate_experiment(ensemble, design, parts=tmp_path), whole)
    assert loaded == [1, 2]


def test_a_labs_own_pictures_get_an_ensemble_that_fit_uses(howsure, tmp_path, monkeypatch):
    rng, (y, x) = np.random.default_rng(0), np.mgrid[-1:1:40j, -1:1:50j]
    for name, shape in {"bars": x, "rings": np.hypot(x, y), "stripes": y}.items():
        (tmp_path / "pictures" / name).mkdir(parents=True)
        for n in range(10):
            grey = 128 + 100 * np.sin(rng.uniform(6, 12) * shape + rng.uniform(0, 6))
            Image.fromarray(grey.astype(np.uint8)).save(tmp_path / "pictures" / name / f"{n}.png")
    own = "--ensemble", tmp_path / "weights"
    howsure("rtnet", "train", "--images", tmp_path / "pictures", "--out", own[1], "--instances", 1, "--epochs", 1)
    assert Ensemble.load(own[1]).instances[0].accuracy > 0.8
    simulate = "rtnet", "simulate", *own, "--noise", "3,6", "--repeats", 6, "--out", (path := tmp_path / "trials.csv")
    assert "Wrote 720 simulated trials" in howsure(*simulate)
    assert "exists already" in howsure.refusal(*simulate)
    assert "finds no cuda:7" in howsure.refusal("rtnet", "simulate", "--device", "cuda:7", "--out", tmp_path / "x.csv")

    # The lab's labels sort in another order than its folders, and it names pictures by their files.
    trials, labels = pd.read_csv(path), {1: "upright", 2: "round", 3: "flat"}
    top = np.sort(trials.filter(like="evidence_"))
    trials = trials.assign(image=Ensemble.load(own[1]).own.files[trials["image"] - 1], rt=0.4 + 0.05 * trials["steps"])
    trials = trials.assign(**{role: trials[role].map(labels) for role in ("stimulus", "response")})
    trials.assign(confidence=1 + (top[:, -1] > 3 * top[:, -2])).to_csv(path, index=False)
    monkeypatch.setattr(preparation, "Grid", partial(Grid, trials=1500))  # a whole bank takes half a minute
    fits = analyse(read_dataset([path]), Settings(ensemble=own[1])).fits.set_index("model")
    assert fits.loc["individual:Top2Diff", "noise_easy"] < fits.loc["individual:Top2Diff", "noise_difficult"]
    assert fits.loc["individual:Top2Diff", "log_likelihood"] > fits.loc["nchoice:Top2Diff", "log_likelihood"]
    trials.assign(confidence=1 + trials.index % 2, image="0.png").to_csv(path, index=False)
    assert "several of the ensemble's pictures" in howsure.refusal("fit", path, *own, "--out", tmp_path / "fit")


@pytest.mark.parametrize(("option", "values"), [("--noise", "-1,3"), ("--noise", "nan,3"), ("--thresholds", "0,6")])
def test_a_simulation_refuses_impossible_settings(option, values, howsure, tmp_path):
    assert f"{option} cannot be" in howsure.refusal("rtnet", "simulate", option, values, "--out", tmp_path / "x.csv")


def test_paper_reports_a_missing_gpu_before_it_writes_anything(howsure, tmp_path):
    assert "finds no cuda:99" in howsure.refusal("paper", "--device", "cuda:99", "--out", tmp_path / "paper")
    assert not (tmp_path / "paper").exists()
