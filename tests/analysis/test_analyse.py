import numpy as np
import pandas as pd
import pytest
from scipy import stats

from howsure.analysis import Settings, analyse, fit_model, read_dataset, write_result
from howsure.analysis.inputs.design import Level
from howsure.analysis.sdt import predict
from howsure.analysis.stats.groups import between_levels
from howsure.trials import InputError
from howsure.trials.settings import built_in


@pytest.fixture
def fit(tmp_path):
    def run(table, *models, **settings):
        table.to_csv(path := tmp_path / "trials.csv", index=False)
        return analyse(read_dataset([path]), Settings(models or ("none",), **settings))

    return run


def counts_of(rows):
    counts = np.zeros((2, 2, 2, 4))
    np.add.at(counts, tuple(rows[name] - 1 for name in ("difficulty", "stimulus", "response", "confidence")), 1)
    return counts


def test_the_true_model_wins_by_every_criterion(fit, two_choice_trials):
    table = fit(two_choice_trials(12, 3000, noise=0.8, d=(0.5, 1.5, 3)), "sdt").comparison.set_index("model")
    assert table.index[0] == table["delta_bic"].idxmin() == table["exceedance"].idxmax() == "GN"
    assert table["delta_cv"].idxmin() in ("GN", "WEV", "TwoChannel")
    assert table.loc["SDT", "delta_cv"] == pytest.approx(table.loc["SDT", "delta_aic"], rel=0.15)


def test_names_of_one_model_are_tied(fit, two_choice_trials):
    trials, models = two_choice_trials(), ("logN", "CAS", "GN", "WEV")
    ties = [
        dict(fit(table, *models).comparison[["model", "tied_with"]].to_numpy())
        for table in (trials, trials.drop(columns="difficulty"))
    ]
    assert ties == [
        {"logN": "CAS", "CAS": "logN", "GN": "", "WEV": ""},
        {"logN": "CAS", "CAS": "logN", "GN": "WEV", "WEV": "GN"},
    ]


def test_held_out_trials_are_scored_and_never_fitted(fit, two_choice_trials):
    trials = two_choice_trials(1, 400).assign(half=["a", "B"] * 200)
    [row] = fit(trials, "GN", held_out=("Half", "b")).fits.itertuples()
    trained = fit_model("GN", counts_of(trials[::2]) + 1 / 8)
    assert (row.n_trials, row.n_held_out, row.log_likelihood) == (200, 200, pytest.approx(trained.log_likelihood))
    assert row.held_out_log_likelihood == pytest.approx(
        (counts_of(trials[1::2]) * np.log(predict("GN", trained.parameters))).sum()
    )
    [row] = fit(trials, "GN", held_out=("difficulty", "1")).fits.itertuples()
    assert np.isnan(row.held_out_log_likelihood)
    assert "no fitted trial" in row.note


def test_a_fit_does_not_depend_on_who_else_is_in_the_file(fit, two_choice_trials):
    trials = two_choice_trials(14)
    own_levels = trials.assign(difficulty=trials["difficulty"] + trials["participant"].str[1:].astype(int) * 10)
    alone, among = (fit(rows, "WEV").fits.query("participant == 'p2'") for rows in (trials[200:400], own_levels))
    pd.testing.assert_frame_equal(alone, among.reset_index(drop=True), atol=1e-4)


@pytest.mark.parametrize(
    ("within", "test"), [(True, stats.ttest_rel), (False, lambda a, b: stats.ttest_ind(a, b, equal_var=False))]
)
def test_groups_and_conditions_are_compared_as_scipy_does(within, test, fit, two_choice_trials):
    first, second = two_choice_trials(12, 400, noise=0.1), two_choice_trials(12, 400, 1, noise=1.2)
    second["participant"] += "" if within else "x"
    result = fit(pd.concat([first.assign(level="low"), second.assign(level="high")]), by="level")
    for measure in ("accuracy", "d_prime", "meta_d"):
        expected = test(*(rows[measure] for _, rows in result.participants.groupby("level")))
        rows = result.contrasts[result.contrasts["contrast"].str.startswith(f"{measure}, level high minus low")]
        [row] = rows.itertuples()
        assert (row.t, row.df, row.p) == pytest.approx((expected.statistic, expected.df, expected.pvalue))
    assert result.ratios["ci_high"].item() < 1
    assert set(result.conditions["by_level"]) == {"high", "low"}


def test_holms_correction_holds_the_error_rate_over_pairs():
    rng = np.random.default_rng(0)
    levels = [Level(("x",), (label,)) for label in "abcd"]
    studies = ({level: pd.DataFrame({"m_ratio": rng.normal(size=12)}) for level in levels} for _ in range(300))
    assert 0.01 < np.mean([between_levels(study)["p_holm"].min() < 0.05 for study in studies]) < 0.075


def test_exclusions_come_from_a_file_and_each_has_its_reason(fit, two_choice_trials, tmp_path):
    trials = two_choice_trials(5)
    trials.loc[trials["participant"] == "p2", "confidence"] = 4
    trials.loc[trials["participant"] == "p3", "response"] = 1
    trials.loc[[0, 1, 600], "rt"] = 0.05, 9, 0.01
    rules = built_in("exclusions").read_text().replace("ids = []", 'ids = ["p5"]')
    for name, limit in {"max_same_rating": 0.9, "min_accuracy": 0.6, "min_rt": 0.1, "max_rt": 5}.items():
        rules = rules.replace(f"{name} = false", f"{name} = {limit}")
    (path := tmp_path / "rules.toml").write_text(rules)
    result = fit(trials, "SDT", exclusions=path)
    assert [
        (row.participant, row.reason.split(" is ")[-1], row.n_trials) for row in result.exclusions.itertuples()
    ] == [
        ("p2", "above 0.9", 200),
        ("p3", "below 0.6", 200),
        ("p5", "named in the rules", 200),
        ("p1", "RT below 0.1 s", 1),
        ("p4", "RT below 0.1 s", 1),
        ("p1", "RT above 5 s", 1),
    ]
    assert result.fits[["participant", "n_trials"]].to_numpy().tolist() == [["p1", 198], ["p4", 199]]
    for fault, message in (
        ("min_acuracy = 0.6", "is it participants.min_accuracy"),
        ("min_accuracy = 60", "less than or equal to 1"),
    ):
        path.write_text(f"[participants]\n{fault}")
        with pytest.raises(InputError, match=message):
            Settings(exclusions=path)


def test_a_report_is_written_even_if_everyone_is_excluded(fit, two_choice_trials, tmp_path):
    (path := tmp_path / "rules.toml").write_text("[participants]\nmin_trials = 1000")
    result = fit(two_choice_trials(), "sdt", exclusions=path, by="difficulty", intervals=True)
    assert "0 of 3 participants included" in write_result(result, tmp_path / "out").read_text("utf-8")


def test_a_users_column_name_and_levels_stay_text(fit, two_choice_trials, tmp_path):
    trials = two_choice_trials(3, 400).assign(**{"=x": ["<b>$\\oops$", "+1+1"] * 600})
    report = write_result(fit(trials, "SDT", by="=x"), tmp_path / "out")
    assert "<b>" not in report.read_text("utf-8")
    assert set(pd.read_csv(report.with_name("measures.csv"))["'=x"]) == {"<b>$\\oops$", "'+1+1"}


def test_the_digit_task_has_a_fit_that_needs_no_network(human_file, tmp_path):
    people = pd.read_csv(human_file).query("subject <= 3")
    results = []
    for dropped in (["mnist_index"], ["mnist_index", "response"]):
        people.drop(columns=dropped).to_csv(path := tmp_path / "digits.csv", index=False)
        results.append(analyse(read_dataset([path])))
    assert results[0].fits.groupby("family")["aic"].count().to_dict() == {"nchoice": 15}
    pd.testing.assert_frame_equal(*(result.fits.drop(columns="cv_log_likelihood") for result in results))
    shares = results[0].predictions
    assert np.abs(shares["observed"] - shares["predicted"]).mean() < 0.03
