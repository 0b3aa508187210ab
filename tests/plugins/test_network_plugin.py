"""An observer network, from one file outside the package."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from howsure.analysis import Settings
from howsure.core.errors import InputError
from howsure.model import (
    NETWORKS,
    SUMMED,
    Ensemble,
    Grid,
    ObserverNetwork,
    Runs,
    cached_bank,
    load_network,
    observer_network,
    race,
)
from howsure.stimuli import task_pool

EXAMPLE = Path(__file__).parents[2] / "docs" / "examples" / "my_network.py"
GRID = Grid(noise=(0, 4), thresholds=(1, 2, 3), trials=20)
IMAGES = task_pool()[:5]


class Steady(ObserverNetwork):
    """At every step, it gives the right digit a softmax output of `sureness`."""

    def __init__(self, sureness=0.5):
        self.sureness = sureness

    def simulate(self, images, grid):
        labels = np.tile(self.pictures(images).labels, grid.runs(len(images)))
        outputs = np.where(np.arange(1, 9) == labels[:, None], self.sureness, (1 - self.sureness) / 7)
        decisions = race(lambda running: (outputs[running], np.log(outputs[running])), len(labels), 8, grid.thresholds)
        return Runs.of_races([decisions for _ in grid.noise], len(images))

    def describe(self):
        return {}

    def methods(self, summed):
        return "It was steady."


@pytest.fixture(autouse=True)
def only_our_networks_afterwards():
    with NETWORKS.restored():
        yield


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("HOWSURE_CACHE", str(tmp_path))
    return tmp_path / "banks"


def test_the_example_reaches_a_report_that_names_it(howsure, simulated_journal, mnist_folder, tmp_path):
    plugin = shutil.copy(EXAMPLE, tmp_path)
    out = tmp_path / "results"
    fit = ("fit", simulated_journal, "--network", "linear", "--models", "Top2Diff,PE,individual:Top2Diff,individual:PE")
    howsure("--plugin", plugin, *fit, "--out", out)
    assert pd.read_csv(out / "comparison.csv")["mean_aic"].notna().sum() == 4
    noise = pd.read_csv(out / "matching.csv").groupby("difficulty")["noise"].mean()
    assert noise["easy"] < noise["difficult"]
    described = json.loads((out / "result.json").read_text("utf-8"))["rtnet"]
    assert (described["network"], described["gain"]) == ("linear", 8.0)
    page = (out / "report.html").read_text("utf-8")
    assert "The observer was a linear classifier with noisy outputs" in page
    assert "With a linear classifier fitted to each person" in page
    assert "RTNet" not in page


def test_races_become_a_bank_in_the_order_of_its_axes(cache):
    bank = cached_bank(Steady(), IMAGES, GRID)
    assert bank.evidence.shape == (2, 3, 4, 5, 8)
    assert (bank.choice == bank.labels).all()
    assert (bank.steps == np.array([2, 4, 6])[:, None, None]).all()
    logits = cached_bank(Steady(), IMAGES, replace(GRID, summed="logits")).evidence
    assert logits.max(axis=-1) == pytest.approx(bank.steps * np.log(0.5), rel=0.002)


def test_no_two_networks_share_a_bank(cache):
    @observer_network("renamed")
    class Renamed(Steady):
        pass

    class Altered(Ensemble):
        def simulate(self, images, grid):
            return Steady().simulate(images, grid)

    shipped = Ensemble.load()
    one_instance = replace(shipped, instances=shipped.instances[:1])
    networks = [Steady(), Steady(0.9), Renamed(), one_instance, Altered(one_instance.instances, shipped.sha256)]
    for network in [*networks, Steady()]:
        cached_bank(network, IMAGES, GRID)
    assert len(list(cache.glob("*.safetensors"))) == len(networks) * len(SUMMED)


def test_an_edited_file_gets_a_new_bank(tmp_path, monkeypatch):
    fingerprints = set()
    monkeypatch.syspath_prepend(tmp_path)
    source = EXAMPLE.read_text("utf-8")
    for number, text in enumerate([source, source, source.replace("5000", "4000")]):
        (tmp_path / f"version_{number}.py").write_text(text, "utf-8")
    for number in range(3):
        __import__(f"version_{number}")
        fingerprints.add(load_network("linear").fingerprint)
    assert len(fingerprints) == 2


def test_a_network_without_a_file_is_never_cached(cache):
    in_a_notebook = type("InANotebook", (Steady,), {"__module__": "a notebook"})
    assert (cached_bank(in_a_notebook(), IMAGES, GRID).steps > 0).all()
    assert not cache.exists()


FAULTS = {
    r"choices of shape \(2, 3, 5, 4\)\. .* \(2, 3, 4, 5\), which is \[noise, threshold, run, image\]": (
        lambda runs: replace(runs, choice=runs.choice.swapaxes(2, 3))
    ),
    "choices of type int8 from 0 to 0. .* integers from 1 to 8": lambda runs: replace(runs, choice=runs.choice * 0),
    "steps of type float64": lambda runs: replace(runs, steps=runs.steps / 2),
    "no summed logits": lambda runs: replace(runs, evidence={"softmax": runs.evidence["softmax"]}),
    "no summed softmax": lambda runs: replace(runs, evidence=runs.evidence["softmax"]),
    r"summed softmax of shape \(2, 3, 4, 5, 7\)": (
        lambda runs: replace(runs, evidence={kind: totals[..., :7] for kind, totals in runs.evidence.items()})
    ),
    "summed softmax from -": lambda runs: replace(runs, evidence=dict.fromkeys(SUMMED, runs.evidence["logits"])),
    "summed logits from nan": (
        lambda runs: replace(runs, evidence=runs.evidence | {"logits": runs.evidence["logits"] * np.nan})
    ),
    "a tuple": lambda runs: (runs.choice, runs.steps),
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_wrong_bank_is_refused_and_not_kept(message, cache):
    @observer_network("faulty")
    class Faulty(Steady):
        def simulate(self, images, grid):
            return FAULTS[message](super().simulate(images, grid))

    with pytest.raises(InputError, match=f"The network faulty supplied {message}"):
        cached_bank(load_network("faulty"), IMAGES, GRID)
    assert not list(cache.glob("*.safetensors"))


def test_a_wrong_registration_or_choice_is_refused(tmp_path):
    with pytest.raises(InputError, match="Give its class these methods: describe, methods, simulate"):
        observer_network("empty")(type("Empty", (ObserverNetwork,), {}))
    with pytest.raises(InputError, match=r"There is no network 'resnet'\. Choose from: rtnet"):
        Settings(network="resnet")
    observer_network("steady")(type("Registered", (Steady,), {}))
    with pytest.raises(InputError, match=r"reads no folder of weights\. Leave out --ensemble"):
        load_network("Steady", tmp_path)
