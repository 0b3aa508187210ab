import json
import shlex

import pandas as pd
import pytest
from damaged_tables import offered

from howsure.analysis import Settings, analyse, read_dataset
from howsure.trials import InputError


def test_maskori_gets_every_model_with_statconfrs_likelihood(howsure, data, reference, tmp_path):
    printed = howsure("fit", data("maskori/maskori.csv"), "--out", tmp_path)
    assert "responses follow from correct" in printed
    assert "the winner is WEV" in printed
    fits = pd.read_csv(tmp_path / "fits.csv")
    assert fits.groupby("model")["cv_log_likelihood"].count().tolist() == [16] * 10
    known = fits.merge(reference("models_best_known"), on=["participant", "model"])
    assert len(known) == 27
    assert list(-known["log_likelihood"]) == pytest.approx(list(known["negLogLik_independent"]), abs=0.01)
    assert {"figures/ratings_sdt.svg", "predictions.csv"} < set(
        json.loads((tmp_path / "result.json").read_text())["files"]
    )


def test_each_maskori_table_gets_a_number_or_a_reason(data):
    result = analyse(read_dataset([data("maskori/maskori.csv")]), Settings(by="diffCond"))
    assert len(result.participants) == 80
    assert (result.participants["m_ratio"].isna() == (result.participants["note"] != "")).all()
    # A table of one level has a fit of TwoChannel, but no weight.
    lacking = result.fits["aic"].isna() | (result.fits["model"] == "TwoChannel")
    assert (lacking == (result.fits["note"] != "")).all()


@pytest.mark.parametrize(
    ("name", "kept", "refusal", "options"),
    [
        ("Clark_2018", "True", "", {}),
        ("Desender_2016", "Training == 'main'", "--ratings", {"ratings": ["diff", "easy"]}),
        ("Hainguerlot_2018", "True", "", {}),
        ("Maniscalco_2017_expt1", "True", "", {}),
        ("Samaha_2016", "Response not in (3, 4, 5)", "--by Task", {"by": "Task"}),
        ("Shekhar_2018", "True", "", {}),
        ("Shekhar_unpub", "True", "", {}),
        ("Siedlecka_unpub", "True", "", {}),
        ("Yeon_2019", "True", "", {}),
    ],
)
def test_the_confidence_database(name, kept, refusal, options, data):
    path = data(f"confidence_database/data_{name}.csv")
    if refusal:
        with pytest.raises(InputError, match=refusal):
            read_dataset([path])
    result = analyse(read_dataset([path], **options), Settings(by=options.get("by"), folds=0))
    rows = pd.read_csv(path, na_values="Nan").dropna(subset=["Stimulus", "Response", "Confidence"])
    rows = rows if kept == "True" else rows.query(kept)
    expected = (rows["Stimulus"] == rows["Response"]).groupby(rows["Subj_idx"].astype(str)).agg(["size", "sum"])
    people = result.participants.assign(n_correct=lambda table: table["n_trials"] * table["accuracy"])
    assert people.groupby("participant")[["n_trials", "n_correct"]].sum().to_numpy() == pytest.approx(
        expected.to_numpy()
    )
    assert result.measures["auc2"].mean() > 0.5  # so the ratings run the right way
    assert result.fits["aic"].notna().mean() > 0.8


def test_builder_files_work_once_their_columns_are_named(howsure, data, tmp_path):
    command = "fit", data("psychopy_builder"), "--out", tmp_path
    [names] = offered(howsure.refusal(*command))
    assert names == shlex.split("--column stimulus=CorrectITM --column response=ChosenITM --column rt=ChoiceRT")
    _, only_three_options, _ = offered(howsure.refusal(*command, *names))
    printed = howsure(*command, *names, *only_three_options, "--intervals")
    assert "dropped 6 rows of practice" in printed
    assert "dropped 192 rows whose Nalt is not 3" in printed
    [person] = pd.read_csv(tmp_path / "measures.csv").itertuples()
    assert 0.5 < person.auc2_low < person.auc2 < person.auc2_high
    assert pd.read_csv(tmp_path / "fits.csv")["aic"].count() == 5


def test_a_level_of_difficulty_under_a_generic_name_is_found(data):
    path = data("law/trials.csv")
    named = read_dataset(path, {"difficulty": "condition"})
    pd.testing.assert_frame_equal(read_dataset(path).trials, named.trials)
