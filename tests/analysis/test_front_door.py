"""`howsure.fit`, `load` and `counts`, and the `Result` that they give."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from pandas.testing import assert_frame_equal

import howsure as api
from howsure.core.advice import spelt_as_flags

FIXTURES = Path(__file__).parents[1] / "fixtures"
MARKUP = "<b>x</b>"
IDS = {"p1": "007", "p2": "NA", "p3": "=1+1", "p4": MARKUP}


@pytest.fixture(autouse=True)
def messages_as_on_the_command_line():
    """These messages are read in Python."""
    with spelt_as_flags(False):
        yield


@pytest.fixture(scope="module")
def trials(two_choice_trials):
    trials = two_choice_trials(n_people=4, n_trials=400).replace({"participant": IDS})
    trials = trials.assign(dose=["01", "None"] * 800).rename(columns={"confidence": "How sure?"})
    too_few = trials.head(30).assign(participant="1.50", rt=0.5)
    return pd.concat([trials, too_few], ignore_index=True)


@pytest.fixture(scope="module")
def result(trials):
    return api.fit(trials, "SDT, IG", by="dose", columns={"confidence": "How sure?"}, folds=0, rt_unit="s")


@pytest.fixture(scope="module")
def folder(result, tmp_path_factory):
    return result.save(str(tmp_path_factory.mktemp("result"))).parent


def test_the_names_are_listed_before_anything_heavy_is_imported():
    program = "import howsure, sys; print(howsure.__version__, *dir(howsure), *sys.modules)"
    version, *names = subprocess.check_output([sys.executable, "-P", "-c", program], text=True).split()
    assert version[0].isdigit()
    assert {"fit", "load", "counts", "meta_d", "__version__"} <= set(names)
    assert "numpy" not in names
    assert all(hasattr(api, name) for name in api.__all__)
    assert not hasattr(api, "fitt")


def test_the_command_gives_the_same_tables(howsure, trials, result, tmp_path):
    trials.to_csv(tmp_path / "trials.csv", index=False)
    options = ["--models", "SDT,IG", "--by", "dose", "--column", "confidence=How sure?", "--folds", 0]
    howsure("fit", tmp_path / "trials.csv", *options, "--out", tmp_path / "out")
    theirs = api.load(tmp_path / "out").tables
    assert theirs.keys() == result.tables.keys()
    for name, table in result.tables.items():
        assert_frame_equal(theirs[name], table)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"model": "sdt"}, r"no setting 'model'\. Did you mean models\?"),
        ({"exclusion": "x"}, r"Did you mean exclusions\?"),
        ({"rating": [1, 2]}, r"Did you mean ratings\?"),
        ({"n_jobs": 1}, r"Did you mean jobs\?"),
        ({"lapse": 1.5}, "lapse cannot be 1.5"),
        ({"models": "GNN"}, "no strategy or model 'GNN'"),
        ({"by": "drug"}, "no column 'drug'"),
    ],
)
def test_a_wrong_keyword_or_value_is_refused(keywords, message, trials):
    with pytest.raises(api.InputError, match=message):
        api.fit(trials, columns={"confidence": "How sure?"}, **keywords)


def test_a_saved_result_loads_back_equal(result, folder):
    loaded = api.load(folder)
    assert loaded == result
    assert loaded.provenance == result.provenance
    assert set(loaded.participants["participant"]) == {*IDS.values(), "1.50"}
    assert set(loaded.group["dose"]) == {"01", "None"}
    for name, table in result.tables.items():
        assert_frame_equal(loaded.tables[name], table, check_exact=True)
    assert loaded != replace(result, group=result.group.assign(n=0))
    assert loaded != replace(result, provenance=result.provenance | {"notes": []})


def test_a_plug_ins_table_is_saved_loaded_and_replaced(two_choice_trials, tmp_path):
    plain = api.fit(
        two_choice_trials(1, d=(1.5,)).drop(columns=["stimulus", "response"]).assign(correct=[1, 1, 1, 0] * 50)
    )
    extended = replace(plain, other_tables={"drift": pd.DataFrame({"who": ["007"], "rate": [np.inf]})})
    extended.save(tmp_path)
    assert api.load(tmp_path) == extended
    plain.save(tmp_path)
    assert api.load(tmp_path) == plain
    assert not (tmp_path / "drift.csv").exists()


@pytest.mark.parametrize("version", [3, 4, 5])
def test_a_stored_result_loads_shows_and_saves(version, tmp_path):
    stored = FIXTURES / f"result_v{version}"
    result = api.load(stored)
    for path in stored.glob("*.csv"):
        numbers = pd.read_csv(path).select_dtypes("number").dropna(axis=1, how="all")
        assert_frame_equal(result.tables[path.stem][numbers.columns].astype(numbers.dtypes), numbers)
    assert "the M-ratio is" in result._repr_html_()
    assert result.plot("folded_x", participant="p1").axes[0].lines
    page = result.save(tmp_path).read_text("utf-8")
    assert "Rating models" in page
    assert api.load(tmp_path) == result
    if version < 5:
        with pytest.raises(api.InputError, match=r"did not keep each person's ratings\. Fit the data again"):
            result.plot("fit", participant="p1")


def test_ids_stay_text_in_a_result_that_does_not_state_its_dtypes(tmp_path):
    folder = shutil.copytree(FIXTURES / "result_v3", tmp_path / "old")
    for path in folder.glob("*.csv"):
        path.write_text(path.read_text().replace("p1,", "007,").replace("p2,", "NA,").replace("p3,", "3,"))
    result = api.load(folder)
    assert result.participants["participant"].tolist() == ["007", "NA", "3"]
    assert "did not check its models" in result.verdict


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 1}, "version 1 .* pandas.read_csv .* give howsure.fit"),
        ({"version": 2}, "version 2 .* pandas.read_csv .* give howsure.fit"),
        ({"version": 99}, "Upgrade howsure"),
        ({"format": "howsure-plan"}, "does not hold the result of a fit"),
        ({"files": ["result.json", "absent.csv"]}, r"absent\.csv is missing"),
        ({"files": ["result.json", "fits.csv"]}, r"does not list participants\.csv"),
        ({"settings": None}, "is damaged"),
        ({"dtypes": {"group": {"measure": "float64"}}}, r"group\.csv has been changed"),
    ],
)
def test_a_folder_that_cannot_be_loaded_says_what_to_do(change, message, tmp_path):
    folder = shutil.copytree(FIXTURES / "result_v4", tmp_path / "result")
    provenance = json.loads((folder / "result.json").read_text())
    (folder / "result.json").write_text(json.dumps(provenance | change))
    with pytest.raises(api.InputError, match=message):
        api.load(folder)
    with pytest.raises(api.InputError, match=r"no folder with a result\.json"):
        api.load(tmp_path)


def test_the_repr_is_short_and_the_notebook_view_is_escaped(result):
    assert len(repr(result)) < 300
    assert "5 of 5 participants included, with 1,630 trials" in repr(result)
    view = result._repr_html_()
    assert "&lt;b&gt;x&lt;/b&gt;" in view
    assert MARKUP not in view


def test_one_persons_plot_shows_their_own_counts_and_each_model(result, trials):
    axes = Figure().subplots()
    assert result.plot("fit", participant=7, level="01", ax=axes) is axes.figure
    own = trials[(trials["participant"] == "007") & (trials["dose"] == "01")]
    errors, correct = ([bar.vertices[:, 1].max() for bar in bars.get_paths()] for bars in axes.collections)
    right = own["stimulus"] == own["response"]
    for drawn, rows in ((errors, own[~right]), (correct, own[right])):
        expected = pd.crosstab(rows["difficulty"], rows["How sure?"]).reindex(columns=[1, 2, 3, 4], fill_value=0)
        assert drawn == expected.to_numpy().ravel().tolist()
    assert sorted(line.get_label().split()[0] for line in axes.lines) == ["IG", "SDT"]
    for line in axes.lines:
        assert np.nansum(line.get_ydata()) == pytest.approx(len(own), abs=0.02)


@pytest.mark.parametrize("kind", ["fit", "aic", "ratings", "difficulty", "folded_x", "meta_d", "roc"])
def test_a_plot_has_a_panel_for_each_level_or_draws_in_the_users_axes(kind, result):
    assert [axes.get_title() for axes in result.plot(kind).axes] == ["dose 01", "dose None"]
    left, right = Figure().subplots(1, 2)
    result.plot(kind, level="dose None", ax=right)
    assert (left.has_data(), right.has_data(), right.figure.legends) == (False, True, [])


@pytest.mark.parametrize(
    ("kind", "keywords", "message"),
    [
        ("fits", {}, "The kinds are: .*fit, aic, ratings"),
        ("fit", {"participant": "8"}, "no participant '8'. The IDs are: .*007"),
        ("fit", {"participant": "1.50"}, "No model was fitted to them: fewer than 50 trials"),
        ("aic", {"participant": "007"}, "is of the group"),
        ("aic", {"family": "individual"}, "fitted are: sdt"),
        ("aic", {"level": "2"}, "'dose 01', 'dose None'"),
        ("aic", {"ax": Figure().subplots()}, "Give `level`"),
        ("instruction", {}, "nothing for the plot 'instruction'. It can draw: .*roc"),
    ],
)
def test_a_plot_that_cannot_be_drawn_lists_what_can(kind, keywords, message, result):
    with pytest.raises(api.InputError, match=message):
        result.plot(kind, **keywords)


def test_one_persons_counts_give_the_m_ratio_of_a_fit(two_choice_trials):
    trials = two_choice_trials(1, 400, d=(1.5,)).drop(columns="participant")
    nR_S1, nR_S2 = api.counts(trials)
    cells = [(1, 4), (1, 3), (1, 2), (1, 1), (2, 1), (2, 2), (2, 3), (2, 4)]
    tally = trials.value_counts(["stimulus", "response", "confidence"])
    assert nR_S1.tolist() == [tally.get((1, *cell), 0) for cell in cells]
    assert nR_S2.tolist() == [tally.get((2, *cell), 0) for cell in cells]
    assert api.meta_d(nR_S1, nR_S2).m_ratio == pytest.approx(api.fit(trials, "none").participants["m_ratio"].item())


def test_people_and_levels_are_counted_apart(two_choice_trials):
    trials = two_choice_trials()
    nR_S1, nR_S2 = api.counts(trials)
    assert nR_S1.index.tolist() == [(person, level) for person in ("p1", "p2", "p3") for level in "12"]
    alone = api.counts(trials[(trials["participant"] == "p2") & (trials["difficulty"] == 1)], ratings="1..4")
    assert nR_S2.loc["p2", "1"].tolist() == alone[1].tolist()
    assert api.meta_d(nR_S1, nR_S2).m_ratio[2] == pytest.approx(api.meta_d(*alone).m_ratio)
    pooled, _ = api.counts(trials, {"difficulty": "none"})
    assert_frame_equal(pooled, nR_S1.groupby("participant").sum())
    by_drug, _ = api.counts(trials.assign(drug=["a", "b"] * 300), by="drug")
    assert by_drug.index.names == ["participant", "drug", "difficulty"]


def test_counts_are_for_two_choices(journal_v1):
    with pytest.raises(api.InputError, match="for two choices, and these trials have 8"):
        api.counts(journal_v1)
