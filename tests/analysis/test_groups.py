"""Who stands behind a group's numbers, and how groups and conditions are compared."""

import calibration
import numpy as np
import pandas as pd
import pytest
from studies import groups, habits

from howsure.analysis import Settings, analyse, read_dataset, write_result
from howsure.analysis.stats.groups import compare_means
from howsure.analysis.stats.sample import BELOW_CHANCE, REVERSED, reasons_left_out, sample_values
from howsure.model.parallel import workers
from howsure.trials import InputError


@pytest.fixture
def fit(tmp_path):
    def run(table, **settings):
        table.to_csv(tmp_path / "trials.csv", index=False)
        return analyse(read_dataset([tmp_path / "trials.csv"]), Settings(("none",), **settings))

    return run


def people(d_prime=1.5, seed=0, prefix="", **traits):
    return groups.People((d_prime,), **traits).trials(np.random.default_rng(seed), prefix=prefix)


def contrast(result, start):
    [row] = result.contrasts[result.contrasts["contrast"].str.startswith(start)].itertuples()
    return row


@pytest.mark.parametrize("scenario", [groups.UNEQUAL_D, groups.RANDOM], ids=["unequal d'", "random ratings"])
def test_wrong_claims_are_rare(scenario):
    with workers(1):
        counts = calibration.count_claims(scenario, range(30))
        assert [
            claim for claim, target in scenario.targets.items() if calibration.misses(counts[claim], 30, target)
        ] == []


def test_a_real_difference_is_found():
    with workers(1):
        [n_found] = calibration.count_claims(groups.POWER, range(8)).values()
    assert n_found >= 6


def test_one_sample_stands_behind_the_headline_the_means_and_the_tests(fit):
    parts = [people(0.05, 1, "guess", n_people=5), people(1.2, 2, "p", n_people=7), people(1.2, 3, "c", n_people=10)]
    result = fit(pd.concat(parts).assign(group=["patient"] * 1200 + ["control"] * 1000), by="group")
    means = result.group[result.group["group"] == "patient"].set_index("measure")
    assert result.participants["m_ratio"].isna().sum() >= 5
    for measure in ("accuracy", "d_prime", "meta_d", "m_ratio", "auc2"):
        row = contrast(result, f"{measure},")
        assert (row.n_first, row.n_second, means.loc[measure, "n"]) == (10, 12, 12)
        assert row.mean_second == pytest.approx(means.loc[measure, "estimate"])
    assert f"patient: Over 12 participants, d' is {means.loc['d_prime', 'estimate']:.2f}" in result.verdict
    assert means.loc["m_ratio", "estimate"] == pytest.approx(
        means.loc["meta_d", "estimate"] / means.loc["d_prime", "estimate"], abs=0.02
    )


@pytest.mark.parametrize("by", ["stimulus", "correct"])
def test_confidence_is_compared_between_levels_that_can_have_no_meta_d(by, fit):
    result = fit(people(n_people=4, n_trials=200), by=by)
    assert contrast(result, "mean_confidence").n_first == 4
    assert "m_ratio" not in set(result.group["measure"])


def test_people_on_different_scales_keep_their_own_means_and_have_none_in_common(fit):
    trials = people(n_people=4)
    slider = 20 * trials["confidence"] + np.random.default_rng(0).uniform(0, 19, 400)
    result = fit(trials.assign(confidence=slider.where(trials.index < 200, slider / 100)))
    assert list(result.participants["mean_confidence"] > 1) == [True, True, False, False]
    assert "mean_confidence" not in set(result.group["measure"])


def test_a_group_at_chance_has_no_m_ratio(fit):
    assert not fit(people(0.01)).group["measure"].str.contains("m_ratio$").any()


def test_people_with_a_reversed_scale_or_swapped_keys_are_named_and_left_out(fit):
    trials = people(n_trials=300, n_reversed=3)
    swapped = trials["participant"] == "4"
    trials.loc[swapped, "response"] = 3 - trials.loc[swapped, "response"]
    result = fit(trials.drop(columns="correct"))
    assert "Confidence runs against accuracy for participants 1, 2, 3," in result.verdict
    assert "participant 4: accuracy is below chance" in result.verdict
    pd.testing.assert_frame_equal(result.group, fit(trials[1200:]).group)


def test_swapped_keys_on_a_hard_task_are_not_taken_for_a_reversed_scale():
    good = np.array([[[20, 25, 30], [15, 7, 3]], [[15, 7, 3], [20, 25, 30]]])  # [stimulus, response, rating]
    weak = np.array([[[15, 20, 25], [22, 12, 6]], [[22, 12, 6], [15, 20, 25]]])
    swapped_keys = weak[:, ::-1]
    reversed_scale = weak[:, :, ::-1]
    counts = np.array([*[good] * 8, swapped_keys, reversed_scale])[:, None]
    assert reasons_left_out(counts).tolist() == [*[""] * 8, BELOW_CHANCE, REVERSED]


def test_a_groups_m_ratio_is_not_biased_by_having_few_trials():
    rng = np.random.default_rng(0)
    stimulus = np.arange(30) % 2
    evidence = rng.normal(1.5 * (stimulus - 0.5), size=(6000, 30))
    rating = np.digitize(np.abs(evidence), [0.45, 0.9, 1.35])
    counts = np.zeros((6000, 1, 2, 2, 4))
    np.add.at(counts, (np.arange(6000)[:, None], 0, stimulus, (evidence > 0).astype(int), rating), 1)
    assert sample_values(counts)["m_ratio"].mean() == pytest.approx(1, abs=0.03)


def test_a_scale_that_everyone_reversed_gives_no_group_m_ratio_and_the_advice_works(fit, tmp_path):
    with pytest.raises(InputError, match="--ratings 4,3,2,1"):
        fit(people(n_reversed=20))
    result = analyse(read_dataset([tmp_path / "trials.csv"], accept="surer-of-errors"), Settings(("none",)))
    assert "M-ratio" not in result.verdict
    assert "Confidence runs against" in write_result(result, tmp_path / "out").read_text("utf-8")
    mended = analyse(read_dataset([tmp_path / "trials.csv"], ratings=["4", "3", "2", "1"]), Settings(("none",)))
    assert mended.group.set_index("measure").loc["m_ratio", "estimate"] == pytest.approx(1, abs=0.15)


def test_a_ratio_over_an_m_ratio_that_may_be_0_is_withheld(fit):
    blind = people(prefix="b", habit=habits.at_random).assign(kind="blind")
    result = fit(pd.concat([people().assign(kind="aware"), blind]), by="kind")
    assert contrast(result, "m_ratio").p < 0.001
    assert result.ratios["ratio"].isna().all()


@pytest.mark.parametrize("n_both", [2, 8, 14])
def test_levels_that_share_only_some_people_hold_their_error_rate(n_both):
    rng = np.random.default_rng(0)
    rejected = []
    for _ in range(600):
        traits = pd.Series(rng.normal(size=30 - n_both))
        first = traits.iloc[:15] + rng.normal(0, 0.5, 15)
        second = traits.iloc[-15:] + rng.normal(0, 0.8, 15)
        rejected.append(compare_means(first, second).p < 0.05)
    assert np.mean(rejected) == pytest.approx(0.05, abs=0.025)


def test_mean_confidence_is_in_the_users_own_units(fit):
    trials = people(n_people=6).assign(arm=["drug"] * 300 + ["placebo"] * 300)
    slider = 10 * trials["confidence"] + np.random.default_rng(0).uniform(0, 9, 600) + 30 * (trials["arm"] == "drug")
    result = fit(trials.assign(confidence=slider), by="arm")
    row = contrast(result, "mean_confidence")
    assert (row.mean_first, row.mean_second) == pytest.approx((slider[:300].mean(), slider[300:].mean()))
    assert list(result.conditions["mean_confidence"]) == pytest.approx(list(result.participants["mean_confidence"]))


def test_numbering_that_restarts_in_each_group_is_asked_about(fit):
    trials = pd.concat([people(n_people=4).assign(group="a"), people(seed=1, n_people=4).assign(group="b")])
    for by in ("group", None):
        with pytest.raises(InputError, match=r"IDs 1, 2, 3, 4 are in more than one group .* --unpaired .* --paired"):
            fit(trials, by=by)
        assert fit(trials, by=by, paired=False).participants["participant"].nunique() == 8
    assert contrast(fit(trials, by="group", paired=False), "m_ratio").contrast.endswith("Welch")
    same_people = fit(trials, by="group", paired=True)
    assert contrast(same_people, "m_ratio").contrast.endswith(", paired")
    assert "4 of the 4 participants are in several levels of group" in same_people.verdict
    with pytest.raises(InputError, match="--unpaired"):
        fit(trials.rename(columns={"group": "kind"}).replace({"kind": {"a": "patient"}}), by="kind")


def test_repeating_by_crosses_the_factors(howsure, tmp_path):
    cells = [
        people(seed=seed, n_people=4).assign(group=group, drug=drug)
        for seed, (group, drug) in enumerate([("old", "on"), ("old", "off"), ("young", "on"), ("young", "off")])
    ]
    pd.concat(cells).to_csv(tmp_path / "trials.csv", index=False)
    options = "--by", "group", "--by", "drug", "--unpaired", "--models", "none", "--jobs", 1
    printed = howsure("fit", tmp_path / "trials.csv", *options, "--out", tmp_path / "out")
    assert "group young, drug off: Over 4 participants" in printed
    table = pd.read_csv(tmp_path / "out" / "participants.csv")
    assert table.groupby(["group", "drug"]).size().tolist() == [4] * 4
    names = pd.read_csv(tmp_path / "out" / "contrasts.csv")["contrast"]
    assert set(names[names.str.startswith("m_ratio")]) == {
        "m_ratio, drug off minus on, at group old, paired",
        "m_ratio, drug off minus on, at group young, paired",
        "m_ratio, group old minus young, at drug off, Welch",
        "m_ratio, group old minus young, at drug on, Welch",
    }


def test_visits_are_analysed_apart_unless_they_are_pooled_or_by_parts_them(fit):
    trials = pd.concat([people(n_people=4).assign(Visit=1), people(seed=1, n_people=4).assign(Visit=2)])
    assert contrast(fit(trials), "m_ratio").contrast == "m_ratio, Visit 1 minus 2, paired"
    assert list(fit(trials, pool="visit").participants["n_trials"]) == [200] * 4
    crossover = trials.assign(drug=(trials["Visit"] + trials["participant"].astype(int)) % 2)
    assert fit(crossover, by="drug").provenance["settings"]["by"] == ["drug"]


def test_sessions_under_different_protocols_are_analysed_apart_and_so_are_their_exports(howsure, short_faces, tmp_path):
    text = short_faces.read_text()
    for name, changes in {"a": "[timing]\nstimulus = 0.3", "b": "[timing]\nstimulus = 0.5"}.items():
        short_faces.write_text(text + changes)
        howsure("run", short_faces, "--participant", name, "--data", tmp_path / "data", "--simulate", "--no-window")
    howsure("export", tmp_path / "data", "--format", "csv", "--out", tmp_path / "all.csv")
    settings = Settings(("none",))
    for path in ("data", "all.csv"):
        dataset = read_dataset([tmp_path / path])
        titles = [title for title, _ in analyse(dataset, settings).levels()]
        assert titles == ["protocol timing.stimulus=0.3", "protocol timing.stimulus=0.5"]
        assert "protocol" not in analyse(dataset, settings.changed(pool=["protocol"])).participants
