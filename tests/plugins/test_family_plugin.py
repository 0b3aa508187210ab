import json
import runpy
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import howsure as package
from howsure.analysis import Settings, analyse, read_dataset
from howsure.analysis.families import (
    FAMILIES,
    Details,
    FamilyFits,
    ModelFamily,
    ModelFit,
    Sample,
    Study,
    TrialwiseFamily,
    family_named,
    register_family,
)
from howsure.analysis.live import Monitor
from howsure.core.errors import InputError
from howsure.trials import read_journal

EXAMPLE = Path(__file__).parents[2] / "docs" / "examples" / "my_family.py"
SPEED_WEIGHT = 2.0
ACCURACY_WEIGHT = 0.8


@pytest.fixture
def timing():
    with FAMILIES.restored():
        runpy.run_path(str(EXAMPLE))
        yield FAMILIES["timing"]


@pytest.fixture
def trials():
    """People who are faster when they are right, and whose ratings follow both speed and accuracy."""
    rng = np.random.default_rng(0)
    n_trials = 4 * 500
    stimulus = rng.integers(1, 3, n_trials)
    correct = rng.random(n_trials) < 0.75
    log_rt = rng.normal(np.where(correct, -0.5, -0.3), 0.4)
    confidence = rng.normal(SPEED_WEIGHT * -log_rt + ACCURACY_WEIGHT * correct)
    columns = {
        "participant": np.repeat(["p1", "p2", "p3", "p4"], 500),
        "half": np.tile([1, 2], n_trials // 2),
        "stimulus": stimulus,
        "response": np.where(correct, stimulus, 3 - stimulus),
        "rt": np.exp(log_rt),
        "confidence": np.digitize(confidence, [0.6, 1.4, 2.2]) + 1,
    }
    return pd.DataFrame(columns)


def test_the_example_reaches_a_report_from_outside_the_package(howsure, trials, tmp_path):
    plugin = shutil.copy(EXAMPLE, tmp_path)
    trials.to_csv(tmp_path / "trials.csv", index=False)
    out = tmp_path / "results"
    howsure("--plugin", plugin, "fit", tmp_path / "trials.csv", "--models", "timing,SDT", "--out", out)

    verdict = pd.read_csv(out / "verdicts.csv").set_index("question").loc["timing"]
    assert verdict["winner"] == "Both"
    group = pd.read_csv(out / "group.csv").set_index("measure")["estimate"]
    assert group["timing:Both speed"] == pytest.approx(SPEED_WEIGHT, abs=0.3)
    assert group["timing:Both accuracy"] == pytest.approx(ACCURACY_WEIGHT, abs=0.2)
    report = (out / "report.html").read_text("utf-8")
    assert "Ratings from accuracy and speed" in report
    assert (out / "figures" / "aic_timing.png").exists()
    assert (out / "figures" / "ratings_timing.png").exists()
    provenance = json.loads((out / "result.json").read_text("utf-8"))
    assert provenance["timing"]["lapse"] == 0.01
    assert "ordinal probit models (Accuracy, Speed, Both)" in provenance["methods"]
    # This process has not loaded the plug-in.
    assert family_named("timing", provenance).title == "Ratings from accuracy and speed"


def test_a_family_is_fitted_only_when_asked_for_and_names_what_it_lacks(timing, trials):
    assert set(analyse(read_dataset(trials), Settings(folds=0)).fits["family"]) == {"sdt"}
    with pytest.raises(InputError, match=r"The timing models need a column for rt\. Name it with --column rt=NAME"):
        analyse(read_dataset(trials.drop(columns="rt")), Settings(models="timing"))


def test_held_out_trials_are_scored_and_teach_the_fit_nothing(timing, trials):
    held = analyse(read_dataset(trials), Settings(models="timing:Speed", held_out="half=2")).fits
    alone = analyse(read_dataset(trials[trials["half"] == 1]), Settings(models="timing:Speed")).fits
    assert list(held["speed"]) == pytest.approx(list(alone["speed"]))
    first = held.iloc[0].filter(regex="^(speed|criterion_)").to_dict()
    rest = trials.query("participant == 'p1' and half == 2").assign(correct=True)
    assert held["held_out_log_likelihood"][0] == pytest.approx(timing.score_person("timing:Speed", first, rest).sum())


def test_simulated_trials_give_back_their_parameters(timing, trials):
    models = ["timing:Speed"]
    study = Study(Settings(), {"timing": models})
    sample = Sample.of_trials(read_dataset(trials).trials, 2, 4)
    fits = timing.fit(sample, models, study)
    simulated = timing.simulate(fits, models[0], sample, seed=1)
    assert (simulated["confidence"] != sample.trials["confidence"]).mean() > 0.3
    again = timing.fit(Sample.of_trials(simulated, 2, 4), models, study)
    weights = [each.fits[models[0]].parameters["speed"].mean() for each in (fits, again)]
    assert weights[1] == pytest.approx(weights[0], abs=0.3)


def test_the_live_monitor_ends_with_the_numbers_of_fit(timing, faces_journal):
    session = read_journal(faces_journal)
    settings = Settings(models="timing")
    status = Monitor(session.header, settings).update(session, wait=True)
    pd.testing.assert_frame_equal(status.comparisons[0], analyse(read_dataset(faces_journal), settings).comparison)


class Shares(ModelFamily):
    """The least that a family of tables needs, and a table of its own. Its one model is each person's own shares."""

    name = "shares"

    def models(self):
        return ["shares:Own"]

    def fit(self, sample, models, study, earlier=None):
        padded = sample.counts + 0.5
        shares = padded / padded.sum(axis=(3, 4), keepdims=True)
        log_likelihood = (sample.counts * np.log(shares)).sum(axis=(1, 2, 3, 4))
        n_trials = sample.counts.sum(axis=(1, 2, 3, 4))
        fit = ModelFit("shares:Own", {}, log_likelihood, np.full(len(shares), 14), n_trials, shares, np.empty(0))
        return FamilyFits(self.name, sample.counts, {"shares:Own": fit})

    def details(self, fits, outcomes, sample, study):
        return Details({"sizes": pd.DataFrame({"participant": sample.people, "n": fits.fits["shares:Own"].n_trials})})


def test_a_family_of_tables_is_judged_and_its_result_opens_without_it(trials, tmp_path):
    with FAMILIES.restored():
        register_family(Shares)
        package.fit(trials, models="shares", by="half").save(tmp_path)
    loaded = package.load(tmp_path)
    assert list(loaded.comparison["gap_closed"]) == pytest.approx([1, 1], abs=0.25)
    assert loaded.tables["sizes"].groupby("half")["n"].sum().tolist() == [1000, 1000]
    loaded.save(tmp_path / "again")
    assert "The shares models" in (tmp_path / "again" / "report.html").read_text("utf-8")


class Habits(TrialwiseFamily):
    """Every rating is equally likely, and the parameters have the names of columns."""

    name = "habits"
    score = np.log(1 / 4)

    def models(self):
        return ["habits:Even"]

    def fit_person(self, model, trials, n_ratings, start):
        return {"aic": 1.0, "note": 2.0, "model": 3.0, "parameter_aic": 4.0, "gain_low": 5.0}

    def score_person(self, model, parameters, trials):
        return np.full(len(trials), self.score)

    def simulate_person(self, model, parameters, trials, rng):
        return trials


def test_parameters_reach_the_tables_whatever_their_names(trials):
    with FAMILIES.restored():
        register_family(Habits)
        result = analyse(read_dataset(trials), Settings(models="habits"))
    row = result.fits.iloc[0]
    columns = ["parameter_aic", "parameter_note", "parameter_model", "parameter_parameter_aic", "gain_low"]
    assert list(row[columns]) == [1, 2, 3, 4, 5]
    assert (row["model"], row["note"]) == ("habits:Even", "")
    assert row["aic"] == pytest.approx(2 * 5 + 2 * 500 * np.log(4))
    group = result.group.set_index("measure")["estimate"]
    names = ["aic", "note", "model", "parameter_aic", "gain_low"]
    assert [group[f"habits:Even {name}"] for name in names] == [1, 2, 3, 4, 5]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"score": np.nan}, "gives a trial of participant p1 the log-likelihood nan"),
        ({"name": "strategy"}, "cannot name a model family"),
        ({"name": "../up"}, "cannot name a model family"),
        ({"models": lambda self: ["SDT"]}, "The families sdt and habits each have a model SDT"),
    ],
)
def test_a_faulty_family_is_refused(changes, message, trials):
    def register_and_fit():
        register_family(type("Faulty", (Habits,), changes))
        analyse(read_dataset(trials), Settings(models="habits"))

    with FAMILIES.restored(), pytest.raises(InputError, match=message):
        register_and_fit()
