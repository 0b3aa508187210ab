import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from howsure.analysis import Settings, analyse, read_dataset
from howsure.analysis.individual import robustness
from howsure.analysis.individual.choice_fit import ChoiceLikelihood
from howsure.analysis.individual.fitting import fit_individuals
from howsure.analysis.individual.simulation import simulate_people
from howsure.analysis.individual.variant import Variant
from howsure.analysis.paper import images
from howsure.analysis.paper.study import write_analyses
from howsure.analysis.stats.comparison import compare
from howsure.analysis.strategies import STRATEGIES
from howsure.model import Ensemble, Grid, cached_bank

MODELS = ["individual:Top2Diff", "individual:PE", "individual:Entropy"]


@pytest.fixture(scope="module")
def dataset(human_file):
    return read_dataset([human_file])


@pytest.fixture(scope="module")
def bank(dataset):
    return cached_bank(Ensemble.load(), np.array([*dataset.images]), Grid())


def people(dataset, n):
    return dataset.trials[dataset.trials["participant"].astype(int) <= n]


@pytest.fixture(scope="module")
def fitted(dataset, bank):
    return fit_individuals(bank, people(dataset, 15), MODELS, 4, Variant())


def test_second_showings_cost_less_than_under_the_best_look_up_tables(dataset):
    fits = analyse(dataset, Settings(("individual:Softmax",), exclusions="shekhar2025", held_out=("repeat", "1"))).fits
    assert fits["n_held_out"].sum() == 27_778
    assert -fits["held_out_log_likelihood"].sum() / 27_778 < 1.79


@pytest.mark.parametrize("variant", [Variant(), Variant().plain()], ids=["mixed", "plain"])
def test_nothing_is_learned_from_held_out_responses(variant, dataset, bank):
    trials, held = people(dataset, 2), np.arange(1920) % 3 == 0
    changed = trials.assign(
        **{role: trials[role].mask(held, value) for role, value in (("response", 3), ("confidence", 1), ("rt", 9.0))}
    )
    first, second = (fit_individuals(bank, table, MODELS[:1], 4, variant, held) for table in (trials, changed))
    pd.testing.assert_frame_equal(first.parameters(), second.parameters(), atol=1e-5)
    # Trials are summed in groups by their response, so the rounding differs.
    np.testing.assert_allclose(*(fit.predicted_ratings(MODELS[0]) for fit in (first, second)), rtol=1e-5)


@pytest.mark.parametrize("model", MODELS[:2])
def test_simulated_people_give_back_their_parameters_and_strategy(model, fitted, bank):
    again = fit_individuals(bank, simulate_people(fitted, model, fitted.trials, bank), MODELS, 4, Variant())
    assert compare(again.family(), seed=0)["model"][0] == model
    true, found = (fit.parameters().query("model == @model", local_dict={"model": model}) for fit in (fitted, again))
    for kind in ("noise_", "bias_", "criterion_", "step_time"):
        rows = true["parameter"].str.startswith(kind)
        assert true["estimate"][rows].corr(found["estimate"][rows]) > 0.85, kind
    assert true["estimate"].between(found["ci_low"], found["ci_high"]).mean() > 0.85


def test_an_observer_who_is_the_published_rtnet_gets_the_plain_readout_and_its_strategy(simulated_journal):
    result = analyse(read_dataset([simulated_journal]), Settings(("individual",)))
    assert set(result.shared["readout"]) == {"plain"}
    assert result.comparison["model"][0] == "individual:Top2Diff"


def test_the_gradient_equals_finite_differences(fitted):
    model = fitted.choice_model(fitted.people[0])
    likelihood = ChoiceLikelihood(fitted.group, fitted.coded.take(fitted.rows["1"]), 0)
    x = model.parameters.joined() + 0.1

    def at(point):
        return likelihood(replace(model, parameters=model.parameters.split(point)))

    differences = [(at(x + step)[0] - at(x - step)[0]) / 0.004 for step in 0.002 * np.eye(len(x))]
    np.testing.assert_allclose(at(x)[1].sum(axis=0), differences, rtol=0.01, atol=0.1)


def test_predictions_follow_each_persons_means(fitted):
    accuracy = fitted.predicted_accuracy()
    errors, correct = fitted.predicted_ratings(MODELS[0]).T
    predicted = pd.DataFrame(
        {"correct": accuracy, "confidence": errors + accuracy * (correct - errors)}, fitted.trials.index
    )
    by = fitted.trials["participant"]
    difference = predicted.groupby(by).mean() - fitted.trials[list(predicted)].groupby(by).mean()
    assert (difference.abs().max() < [0.05, 0.12]).all()


def test_a_short_file_without_rts_or_conditions_is_fitted(dataset):
    trials = people(dataset, 1)[::12].drop(columns=["rt", "difficulty", "instruction"])
    result = analyse(replace(dataset, trials=trials), Settings(("individual:BCH", "individual:ProbAvgRes")))
    assert result.fits["aic"].nunique() == 1
    assert {name.split("_")[0] for name in result.parameters["parameter"]} == {
        "noise",
        "bias",
        "lapse",
        "criterion",
        "shift",
        "readout",
    }


def test_the_ranking_is_repeated_under_other_settings(dataset, monkeypatch):
    monkeypatch.setattr(robustness, "cached_bank", lambda *args: cached_bank(*args[:2], replace(args[2], trials=960)))
    table = analyse(replace(dataset, trials=people(dataset, 1)), Settings(tuple(MODELS), robustness=True)).robustness
    assert table.groupby("variant")["mean_aic"].min().nunique() == 8


def test_the_manuals_own_strategy_runs_and_joins_later_default_fits(human_file, tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs" / "individual.md").read_text("utf-8")
    pd.read_csv(human_file).query("subject == 1").to_csv(tmp_path / "behavioral_data.csv", index=False)
    monkeypatch.chdir(tmp_path)
    names = {}
    with STRATEGIES.restored():
        exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], names)
        later = analyse(read_dataset(["behavioral_data.csv"]))
    assert [model for model in later.comparison["model"] if "BiasAware" in model] == ["individual:BiasAware"]
    assert names["result"].comparison["mean_aic"].nunique() == 2


def test_the_paper_has_every_figure_with_its_table(dataset, howsure, tmp_path, monkeypatch):
    monkeypatch.setattr(images, "N_FOLDS", 2)
    write_analyses(replace(dataset, trials=people(dataset, 8)), out := tmp_path / "paper", Settings())
    figures = list(out.glob("*.pdf"))
    assert len(figures) == 16
    assert all(path.with_suffix(kind).stat().st_size for path in figures for kind in (".svg", ".png", ".csv"))
    effects = pd.read_csv(out / "signatures.csv").query("source == 'RTNet'")
    assert set(effects["df"]) == {59}
    assert ((effects["t"] > 0) & (effects["p"] < 0.05)).all()
    r = (
        pd.read_csv(out / "images.csv")
        .query("scope == 'within condition'")
        .groupby("measure")[["model", "ceiling"]]
        .mean()
    )
    assert (r > 0.1).all(axis=None)
    assert pd.read_csv(out / "mixed_models.csv")["r"].min() > 0.6
    assert "may be yours" in howsure.refusal("paper", "--out", tmp_path)
