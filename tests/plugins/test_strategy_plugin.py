"""Confidence strategies, from one file outside the package."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from howsure.analysis import Settings, analyse, read_dataset
from howsure.analysis.strategies import PARTS, PARTS_WITHOUT_BIAS, STRATEGIES, strategies_for, strategy
from howsure.analysis.strategies.registry import _example_readout
from howsure.core.errors import InputError

EXAMPLE = Path(__file__).parents[2] / "docs" / "examples" / "my_strategy.py"

# The first map starts the workers before the plug-in is loaded, and the second uses those same workers again.
IN_WORKERS = """
import os, sys
from howsure.analysis.strategies import STRATEGIES
from howsure.core.plugins import load_plugins
from howsure.model.parallel import parallel_map, workers

def is_known_elsewhere(job):
    from howsure.analysis.strategies import STRATEGIES
    parent, sent = job
    return os.getpid() != parent and STRATEGIES["Top3Diff"] == sent

with workers(2):
    list(parallel_map(abs, [1, 2], long=True))
    load_plugins([sys.argv[1]])
    print(list(parallel_map(is_known_elsewhere, [(os.getpid(), STRATEGIES["Top3Diff"])] * 2, long=True)))
"""


@pytest.fixture(autouse=True)
def only_our_strategies_afterwards():
    with STRATEGIES.restored():
        yield


def bias_aware(readout):
    chosen = readout.evidence.chosen - 0.5 * readout.bias.chosen
    others = readout.evidence.others - 0.5 * readout.bias.others
    return chosen - others.max(axis=0)


def test_the_example_reaches_a_report_in_the_families_that_can_serve_it(howsure, simulated_journal, tmp_path):
    plugin = shutil.copy(EXAMPLE, tmp_path)
    out = tmp_path / "results"
    howsure("--plugin", plugin, "fit", simulated_journal, "--out", out)
    aic = pd.read_csv(out / "comparison.csv").set_index("model")["mean_aic"]
    assert aic[["Top3Diff", "individual:Top3Diff", "individual:BiasFree"]].notna().all()
    assert "BiasFree" not in aic
    # The simulated observer uses Top2Diff, to which Top3Diff is nearer than PE is.
    assert aic["Top2Diff"] < aic["Top3Diff"] < aic["PE"]
    page = (out / "report.html").read_text("utf-8")
    assert "Top3Diff" in page
    assert "BiasFree" in page
    priors = json.loads((out / "result.json").read_text("utf-8"))["individual"]["person_priors"]
    assert priors["log_threshold_ratio"] == {"mean": 0.5, "sd": 0.5}


def test_a_strategy_that_reads_the_bias_without_saying_so_stays_out_of_the_papers_procedure(simulated_journal):
    strategy("BiasAware")(bias_aware)
    assert STRATEGIES["BiasAware"].needs == {"evidence", "bias"}
    assert "BiasAware" in strategies_for(PARTS)
    assert "BiasAware" not in strategies_for(PARTS_WITHOUT_BIAS)
    with pytest.raises(InputError, match=r"BiasAware reads bias, .* Fit it with --models individual:BiasAware$"):
        analyse(read_dataset([simulated_journal]), Settings(models="BiasAware"))


def test_our_strategies_declare_just_what_they_use():
    for name, ours in list(STRATEGIES.items()):
        strategy("Copy")(ours.rule)
        assert STRATEGIES["Copy"].needs == ours.needs, name


def test_a_faulty_strategy_shows_its_own_error_only_when_it_is_used():
    strategy("Faulty")(lambda readout: readout.evidnce.chosen)
    assert "Faulty" in strategies_for(PARTS_WITHOUT_BIAS)
    with pytest.raises(AttributeError, match="evidnce"):
        STRATEGIES["Faulty"](_example_readout())


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (lambda readout: readout.evidence.others, r"returned the shape \(7, 32\) for 32 trials"),
        (lambda readout: None, r"returned the shape \(\) for 32 trials"),
        (lambda readout: readout.evidence.chosen * np.nan, "returned NaN or infinity"),
    ],
)
def test_a_strategy_must_return_a_number_for_each_trial(rule, message):
    strategy("Mine")(rule)
    with pytest.raises(InputError, match=message):
        STRATEGIES["Mine"](_example_readout())


@pytest.mark.parametrize(
    ("register", "message"),
    [
        (lambda: strategy(bias_aware), "A strategy needs a name"),
        (lambda: strategy("Mine", needs="posterior"), "no part 'posterior'"),
        (lambda: strategy("pe")(bias_aware), "There is a strategy PE already"),
    ],
)
def test_a_wrong_registration_is_refused(register, message):
    with pytest.raises(InputError, match=message):
        register()


def test_a_plugin_reaches_workers_that_started_before_it_was_loaded(tmp_path):
    command = [sys.executable, "-P", "-c", IN_WORKERS, shutil.copy(EXAMPLE, tmp_path)]
    finished = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    assert finished.stdout.strip() == "[True, True]", finished.stderr
