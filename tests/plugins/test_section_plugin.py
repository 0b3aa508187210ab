"""A section of the report, from one file outside the package."""

import runpy
import shutil
from pathlib import Path

import pytest

import howsure as api
from howsure.analysis.report import SECTIONS, Plot, Section, frame, register_section

EXAMPLE = Path(__file__).parents[2] / "docs" / "examples" / "my_section.py"


@pytest.fixture(autouse=True)
def only_our_sections_afterwards():
    with SECTIONS.restored():
        yield


@pytest.fixture(scope="module")
def trials(two_choice_trials):
    return two_choice_trials(n_people=6, d=(1.5,)).assign(drug=["<b>a", "b"] * 600)


@pytest.fixture(scope="module")
def result(trials):
    return api.fit(trials, "none", by="drug")


def test_the_example_reaches_a_report_and_the_next_write_removes_its_figures(howsure, trials, result, tmp_path):
    plugin = shutil.copy(EXAMPLE, tmp_path)
    trials.to_csv(tmp_path / "trials.csv", index=False)
    out = tmp_path / "results"
    howsure("--plugin", plugin, "fit", tmp_path / "trials.csv", "--models", "none", "--out", out)
    people = api.load(out).participants
    correlation = people["accuracy"].corr(people["mean_confidence"], method="spearman")
    page = (out / "report.html").read_text("utf-8")
    assert f"Over 6 participants, their rank correlation is {correlation:.2f}." in page
    assert page.index("<h2>Participants") < page.index("<h2>Accuracy and confidence") < page.index("<h2>Data and")
    assert 'alt="Each participant&#39;s mean confidence against their accuracy"' in page
    assert sorted(path.suffix for path in out.glob("figures/across_people.*")) == [".png", ".svg"]

    (out / "figures" / "mine.png").write_text("mine")
    result.save(out)  # this process has not loaded the plug-in
    assert not list(out.glob("figures/across_people*"))
    assert (out / "figures" / "mine.png").read_text() == "mine"


def test_a_section_appears_for_each_level_and_never_replaces_a_users_file(result, tmp_path):
    runpy.run_path(str(EXAMPLE))
    assert len(result.plot("across_people", level="b").axes[0].lines[0].get_xdata()) == 6
    page = result.save(tmp_path / "first").read_text("utf-8")
    assert page.count("<h2>Accuracy and confidence across people") == 2
    assert (tmp_path / "first" / "figures" / "across_people_2.svg").exists()

    theirs = tmp_path / "second" / "figures" / "across_people_1.png"
    theirs.parent.mkdir(parents=True)
    theirs.write_text("mine")
    with pytest.raises(api.InputError, match=r"across_people_1\.png is not howsure's"):
        result.save(tmp_path / "second")
    assert theirs.read_text() == "mine"


def test_a_section_is_escaped_needs_its_tables_and_can_replace_ours(result, tmp_path):
    for name in ("ratios", "measures"):  # their figures take time to draw
        register_section(Section(name=name, template=""))
    register_section(Section(name="absent", template="No comparison", tables=["comparison"]))
    register_section(
        Section(
            name="participants",
            template="<p>Levels: {{ labels }}</p>",
            values=lambda tables: {"labels": " ".join(tables.participants["drug"].unique())},
            scope="result",
        )
    )
    page = result.save(tmp_path).read_text("utf-8")
    assert "<p>Levels: &lt;b&gt;a b</p>" in page
    assert "No comparison" not in page
    assert "<h2>Participants" not in page


@pytest.mark.parametrize(("kind", "message"), [("roc", "measures has a plot roc"), ("../up", "cannot name a plot")])
def test_a_plots_name_must_be_free_and_fit_for_a_file(kind, message):
    plot = Plot(lambda tables, ax: frame(ax=ax)[0], "Nothing")
    with pytest.raises(api.InputError, match=message):
        register_section(Section(name="mine", template="", plots={kind: plot}))
