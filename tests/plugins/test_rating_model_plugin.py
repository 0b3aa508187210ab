"""A rating model in plain numpy and scipy, from one file outside the package, with no edit to howsure."""

import json
import runpy
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr

import howsure as library
from howsure.analysis import Settings, fit_model
from howsure.analysis.live.monitor import Monitor
from howsure.analysis.sdt import RATING_MODELS, Parameter, normal_shares, predict, rating_model, simulate
from howsure.analysis.sdt.model import Extra
from howsure.analysis.sdt.tails import independent
from howsure.analysis.sdt.two_choice import model
from howsure.model.parallel import workers
from howsure.trials import InputError, read_journal

EXAMPLE = Path(__file__).parents[2] / "docs" / "examples" / "my_rating_model.py"
CRITERIA = {"theta_minus.1": -0.6, "theta_minus.2": -1.9, "theta_plus.1": 0.8, "theta_plus.2": 2.0}
SHARED = {"d_1": 0.6, "d_2": 1.4, "d_3": 2.6, "c": 0.1} | CRITERIA
BOOSTED = SHARED | {"sigma": 0.8, "boost": 0.5}
RESPONSE = np.array([-1, 1]).reshape(2, 1)
STIMULUS = RESPONSE.reshape(2, 1, 1)
M_RATIO = Parameter(start=1, lower=0, upper=20)


@pytest.fixture(autouse=True)
def _own_registry():
    with RATING_MODELS.restored(), workers(1):
        yield


@pytest.fixture
def example():
    runpy.run_path(str(EXAMPLE))


def plain_ig(d, c, theta_minus, theta_plus, m):
    mean = RESPONSE * STIMULUS * d.reshape(-1, 1, 1, 1) / 2
    return ndtr(mean - RESPONSE * c) * normal_shares(RESPONSE * np.array([theta_minus, theta_plus]) - m * mean)


def plain_sdt(d, c, theta_minus, theta_plus):
    mean = RESPONSE * STIMULUS * d.reshape(-1, 1, 1, 1) / 2
    criteria = RESPONSE * np.array([[c, *theta_minus], [c, *theta_plus]])
    return normal_shares(criteria - mean)[..., 1:]


def trials_of(counts):
    """A row for each trial of counts[person, level, stimulus, response, rating], in a random order."""
    cells = np.indices(counts.shape).reshape(5, -1).repeat(counts.ravel(), axis=1).T + 1
    trials = pd.DataFrame(cells, columns=["participant", "difficulty", "stimulus", "response", "confidence"])
    return trials.sample(frac=1, random_state=0).sort_values("participant", kind="stable")


@pytest.mark.usefixtures("example")
def test_the_example_joins_the_default_fit_and_reaches_the_report(howsure, tmp_path):
    counts = simulate("ConfidenceBoost", BOOSTED, np.full((6, 3, 2), 500))
    trials_of(counts).to_csv(tmp_path / "trials.csv", index=False)
    plugin = shutil.copy(EXAMPLE, tmp_path)
    howsure("--plugin", plugin, "fit", tmp_path / "trials.csv", "--out", tmp_path / "results", "--jobs", 1)

    assert "ConfidenceBoost boost" in (tmp_path / "results" / "report.html").read_text("utf-8")
    result = library.load(tmp_path / "results")
    assert result.verdicts.set_index("question").loc["sdt", "winner"] == "ConfidenceBoost"
    assert result.comparison.set_index("model")["delta_cv"].idxmin() == "ConfidenceBoost"
    assert result.group.set_index("measure").loc["ConfidenceBoost boost", "estimate"] == pytest.approx(0.5, abs=0.08)
    for _, row in result.fits[result.fits["participant"] == "1"].iterrows():
        log_likelihood = ((counts[0] + 1 / 6) * np.log(predict(row["model"], row))).sum()
        assert log_likelihood == pytest.approx(row["log_likelihood"], abs=0.01), row["model"]


@pytest.mark.usefixtures("example")
def test_expected_counts_give_back_its_parameters():
    fit = fit_model("confidenceboost", 1e6 * predict("ConfidenceBoost", BOOSTED))
    assert fit.parameters == pytest.approx(BOOSTED, abs=1e-4)
    assert fit.n_parameters == len(BOOSTED)


@pytest.mark.usefixtures("example")
def test_with_one_level_a_parameter_that_needs_several_is_held():
    fit = fit_model("ConfidenceBoost", simulate("ConfidenceBoost", BOOSTED, [[0], [400], [0]]))
    assert fit.parameters["boost"] == 0
    assert np.isnan([fit.parameters["d_1"], fit.parameters["d_3"]]).all()
    assert fit.n_parameters == len(BOOSTED) - 3


@pytest.mark.parametrize("allowances", [{}, {"lapse": 0.03, "slip": 0.2}])
def test_plain_models_reach_the_maximum_of_the_built_in_ones(allowances):
    rating_model("PlainIG", m=M_RATIO)(plain_ig)
    rating_model("PlainSDT", criteria_beyond_c=True)(plain_sdt)
    counts = simulate("WEV", SHARED | {"sigma": 0.7, "w": 0.3}, np.full((4, 3, 2), 150)) + 1 / 6
    for name in ("IG", "SDT"):
        plain = fit_model(f"Plain{name}", counts, **allowances)
        built_in = fit_model(name, counts, **allowances)
        assert plain.aic == pytest.approx(built_in.aic, abs=1e-3)
        np.testing.assert_allclose(plain.probabilities, built_in.probabilities, atol=1e-3)


def test_several_starts_find_the_higher_of_two_peaks():
    def two_peaks(d, c, theta_minus, theta_plus, x):
        m = 0.5 * np.exp(-((x + 2) ** 2)) + np.exp(-((x - 2) ** 2))
        return plain_ig(d, c, theta_minus, theta_plus, m)

    rating_model("OneStart", x=Parameter(start=-1.8))(two_peaks)
    rating_model("TwoStarts", x=Parameter(start=(-1.8, 1.2)))(two_peaks)
    counts = 1e4 * predict("IG", SHARED | {"m": 0.9})
    assert fit_model("OneStart", counts).parameters["x"] < 0 < fit_model("TwoStarts", counts).parameters["x"]


@pytest.mark.parametrize("name", ["aic", "note", "model", "weight", "d_decay", "theta_gain", "vector", "lambda"])
def test_a_parameter_reaches_the_tables_whatever_its_name(name):
    @rating_model("Mine", **{name: M_RATIO})
    def mine(d, c, theta_minus, theta_plus, **own):
        return plain_ig(d, c, theta_minus, theta_plus, own[name])

    counts = simulate("IG", SHARED | {"m": 0.8}, np.full((3, 3, 2), 100))
    result = library.fit(trials_of(counts), models=["IG", "Mine"], folds=0)
    group = result.group.set_index("measure")["estimate"]
    assert group[f"Mine {name}"] == pytest.approx(group["IG m"], abs=1e-3)
    rows = result.fits[result.fits["participant"] == "1"].set_index("model", drop=False)
    np.testing.assert_allclose(predict("Mine", rows.loc["Mine"]), predict("IG", rows.loc["IG"]), atol=1e-3)


def test_a_model_without_noise_is_refitted_as_the_noisy_one_that_it_declares():
    rating_model("Bare", criteria_beyond_c=True)(plain_sdt)
    rating_model("Declared", criteria_beyond_c=True, with_rating_noise="GN")(plain_sdt)
    trials = trials_of(simulate("GN", SHARED | {"sigma": 1.0}, np.full((3, 3, 2), 2000)))
    comparison = library.fit(trials, models=["Bare", "Declared", "SDT"], folds=0).comparison.set_index("model")
    noisy = comparison["noisy_delta_aic"]
    assert noisy["Declared"] == pytest.approx(noisy["SDT"], abs=0.01)
    assert noisy["Bare"] > noisy["Declared"] + 2


def test_a_model_with_no_file_is_fitted_in_worker_processes():
    @rating_model("Local", by_default=False, m=M_RATIO)
    def local(d, c, theta_minus, theta_plus, m):
        response = np.array([-1, 1]).reshape(2, 1)
        mean = response * response.reshape(2, 1, 1) * d.reshape(-1, 1, 1, 1) / 2
        return ndtr(mean - response * c) * normal_shares(response * np.array([theta_minus, theta_plus]) - m * mean)

    counts = simulate(
        "IG", {"d_1": 1.5, "c": 0, "theta_minus.1": -1, "theta_plus.1": 1, "m": 1}, np.full((100, 1, 2), 200)
    )
    with workers(2):
        fit = fit_model("Local", counts + 0.25)
    assert fit.log_likelihood == pytest.approx(fit_model("IG", counts + 0.25).log_likelihood, abs=1e-3)


@pytest.mark.usefixtures("example")
def test_live_ends_with_the_numbers_of_fit(faces_journal):
    models = ("SDT", "ConfidenceBoost")
    session = read_journal(faces_journal)
    status = Monitor(session.header, Settings(models=models)).update(session, wait=True)
    [live] = status.comparisons
    offline = library.fit(faces_journal, models=models).comparison
    assert list(live["model"]) == list(offline["model"])
    assert list(live["delta_aic"]) == pytest.approx(list(offline["delta_aic"]), abs=0.01)


def test_a_plan_simulates_and_recovers_it_in_worker_processes(howsure, tmp_path):
    plan = "plan", "faces", "--trials", 2000, "--participants", 10, "--people", 100, "--models", "SDT,ConfidenceBoost"
    howsure("--plugin", shutil.copy(EXAMPLE, tmp_path), *plan, "--out", tmp_path / "plan", "--jobs", 2)
    written = "".join(path.read_text("utf-8") for path in (tmp_path / "plan").glob("*.csv"))
    assert "ConfidenceBoost,boost" in written
    assert json.loads((tmp_path / "plan" / "result.json").read_text("utf-8"))["recommendation"]


def test_a_model_written_with_jets_is_registered_as_the_built_in_ones_are():
    @model("Jets", {"gain": Extra(0, 20, (1.0,))})
    def jets(evidence, t, gain):
        return independent(evidence.a, (gain * evidence.mean - evidence.criterion - t).log_ndtr())

    fit = fit_model("Jets", 1e6 * predict("IG", SHARED | {"m": 0.7}))
    assert fit.parameters == pytest.approx(SHARED | {"gain": 0.7}, abs=1e-4)
    assert RATING_MODELS["Jets"].properties.own_parameters == ("gain",)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda cells, m: cells[0], r"shape \(2, 2, 3\).*here is the shape \(3, 2, 2, 3\)"),
        (lambda cells, m: None, "returned a value of type NoneType"),
        (lambda cells, m: cells / cells.sum(axis=-1, keepdims=True), "sum to 2 at d="),
        (lambda cells, m: cells * np.nan, "NaN or infinity at d="),
        (lambda cells, m: cells * (1 if m > 0.9 else np.nan), r"NaN or infinity at .*m=0\.(9|89)"),
        (lambda cells, m: cells + np.array([1, -1, 0]), "negative probability"),
        (lambda cells, m: cells * (1 + 1e-5 * np.random.default_rng().random(cells.shape)), "two different results"),
    ],
)
def test_a_broken_model_is_named_with_its_fault(damage, message):
    @rating_model("Broken", m=M_RATIO)
    def broken(d, c, theta_minus, theta_plus, m):
        return damage(plain_ig(d, c, theta_minus, theta_plus, m), m)

    with pytest.raises(InputError, match=f"rating model Broken .*{message}"):
        fit_model("Broken", 1000 * predict("IG", SHARED | {"m": 0.5}))


def test_a_model_that_needs_its_criteria_beyond_c_is_told_to_say_so():
    rating_model("Unanchored")(plain_sdt)
    with pytest.raises(InputError, match="criteria_beyond_c=True"):
        fit_model("Unanchored", 1000 * predict("SDT", SHARED))


@pytest.mark.parametrize(
    ("register", "message"),
    [
        (lambda: rating_model("WEV")(plain_sdt), "built-in"),
        (lambda: rating_model("wev")(plain_sdt), "names ignore case"),
        (lambda: rating_model("Top2Diff")(plain_sdt), "strategy"),
        (lambda: rating_model(plain_sdt), "needs a name"),
        (lambda: rating_model("Mine")(plain_ig), "does not match its parameters"),
        (lambda: rating_model("Mine", m=(1, 0, 20)), r"Write m=Parameter\("),
        (lambda: rating_model("Mine", d_1=M_RATIO), "cannot be called d_1"),
        (lambda: rating_model("Mine", special_case_of="WAV"), "no rating model 'WAV'"),
        (lambda: Parameter(start=3, lower=0, upper=1), "numbers between them"),
    ],
)
def test_a_bad_registration_is_refused(register, message):
    with pytest.raises(InputError, match=message):
        register()
