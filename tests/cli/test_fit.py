import hashlib
import json

import pandas as pd
import pytest

from howsure.analysis import Settings, analyse, fit_model, read_dataset
from howsure.analysis.families import FAMILIES, Sample
from howsure.analysis.sdt import measures


def test_the_human_data_give_the_papers_sample_and_t_values(howsure, human_file, tmp_path):
    howsure("fit", human_file, "--exclusions", "shekhar2025", "--models", "strategies", "--out", tmp_path)
    people, fits, contrasts = (pd.read_csv(tmp_path / f"{n}.csv") for n in ("participants", "fits", "contrasts"))
    included = people[people["included"]]
    assert (len(people), len(included), included["n_trials"].sum()) == (64, 60, 54_457)
    # Shekhar et al. 2025, Results: difficulty, instruction, correct trials and errors.
    assert list(contrasts["t"]) == pytest.approx([11.768, 0.612, 9.727, -2.095], abs=0.002)
    assert list(contrasts["p"][1::2]) == pytest.approx([0.543, 0.041], abs=0.001)
    assert set(contrasts["df"]) == {59}
    assert fits.groupby("model")["aic"].count().tolist() == [60] * 7
    assert list(fits["aic"]) == pytest.approx(list(6 - 2 * fits["log_likelihood"]))
    assert not fits["simulated"].any()
    provenance = json.loads((tmp_path / "result.json").read_text())
    assert provenance["inputs"][0]["sha256"] == hashlib.sha256(human_file.read_bytes()).hexdigest()


def test_the_exclusions_are_rules_and_not_a_list_of_people(human_file, tmp_path):
    table = pd.read_csv(human_file).sample(frac=1, random_state=0)
    table.assign(subject=100 - table["subject"]).to_csv(path := tmp_path / "renamed.csv", index=False)
    excluded = analyse(read_dataset([path]), Settings(("none",), exclusions="shekhar2025")).provenance["excluded"]
    assert {100 - int(name): reason.split()[0] for name, reason in excluded.items()} == {
        2: "slower",
        9: "slower",
        16: "mean",
        51: "mean",
    }


def test_the_command_and_python_have_the_same_defaults(howsure, journal_v1, tmp_path):
    howsure("fit", journal_v1, "--out", tmp_path)
    assert json.loads((tmp_path / "result.json").read_text())["settings"] == json.loads(
        json.dumps(Settings([*FAMILIES["individual"].models(), *FAMILIES["strategies"].models()]).model_dump())
    )


def test_a_session_too_short_to_fit_still_gets_a_report(howsure, journal_v1, tmp_path):
    assert "007 was not fitted: fewer than 50 trials" in howsure("fit", journal_v1, "--out", tmp_path)
    assert "data can support a fit (fewer than 50 trials)" in (tmp_path / "report.html").read_text("utf-8")


def test_bad_input_gets_one_message(howsure, simulated_trials, tmp_path):
    def refusal(table, *options, out=tmp_path / "out"):
        table.to_csv(path := tmp_path / "trials.csv", index=False)
        return howsure.refusal("fit", path, "--out", out, *options)

    trials = simulated_trials
    assert "absent.csv does not exist" in howsure.refusal("fit", tmp_path / "absent.csv", "--out", tmp_path)
    assert "no column 'confidence'" in refusal(trials.drop(columns="confidence"))
    assert "--column image=NAME" in refusal(trials.drop(columns="image"), "--models", "strategies")
    assert "GN is for two choices" in refusal(trials, "--models", "GN")
    assert "No trial has repeat=7" in refusal(trials, "--held-out", "repeat=7")
    assert "There is no column 'mood'" in refusal(trials, "--by", "mood")
    assert "need a column for rt" in refusal(trials.drop(columns="rt"), "--exclusions", "shekhar2025")
    assert "off the scale" in refusal(trials.assign(confidence=[9, *trials["confidence"][1:]]))
    assert "Cannot write to the folder" in refusal(trials, out=tmp_path / "trials.csv" / "out")
    assert "There is no strategy or model 'Top3Diff'" in refusal(trials, "--models", "PE,Top3Diff")
    assert "Choose from: shekhar2025" in refusal(trials, "--exclusions", "mine")
    assert "holds no RTNet weights" in refusal(trials, "--ensemble", tmp_path)


def test_sdt_lapse_takes_the_place_of_padding(howsure, two_choice_trials, tmp_path):
    trials = two_choice_trials(n_people=1, n_trials=400)
    trials.to_csv(tmp_path / "trials.csv", index=False)
    dataset = read_dataset(tmp_path / "trials.csv")
    counts = Sample.of_trials(dataset.trials, 2, dataset.n_ratings).counts[0]
    howsure("fit", tmp_path / "trials.csv", "--models", "SDT", "--sdt-lapse", 0.2, "--out", tmp_path / "out")

    fit = pd.read_csv(tmp_path / "out" / "fits.csv").iloc[0]
    assert fit["log_likelihood"] == pytest.approx(fit_model("SDT", counts, lapse=0.2).log_likelihood, abs=1e-3)
    # If some errors are lapses, the other trials must have been more accurate.
    assert fit["d_1"] > 1.15 * analyse(dataset, Settings(models="SDT")).fits["d_1"][0]
    provenance = json.loads((tmp_path / "out" / "result.json").read_text())
    assert provenance["sdt"]["padding"] is None
    assert "with a lapse probability of 0.2" in provenance["methods"]


def test_sd_ratio_changes_only_the_measures_that_allow_unequal_variances(howsure, two_choice_trials, tmp_path):
    two_choice_trials(n_people=1, n_trials=400).to_csv(tmp_path / "trials.csv", index=False)
    howsure("fit", tmp_path / "trials.csv", "--models", "none", "--sd-ratio", 0.5, "--out", tmp_path / "out")
    given = pd.read_csv(tmp_path / "out" / "measures.csv").iloc[0]
    dataset = read_dataset(tmp_path / "trials.csv")
    equal = analyse(dataset, Settings(models="none", sd_ratio=1)).measures.iloc[0]
    assert given["sd_ratio"] == 0.5
    assert given["meta_d"] == pytest.approx(equal["meta_d"], abs=1e-4)
    assert equal["meta_d_a"] == pytest.approx(equal["meta_d"], abs=0.01)
    assert given["meta_d_a"] != pytest.approx(equal["meta_d_a"], abs=0.01)
    counts = Sample.of_trials(dataset.trials, 2, dataset.n_ratings).counts
    assert given["meta_d_a"] == pytest.approx(measures(counts, 0.5)["meta_d_a"][0], abs=1e-4)
