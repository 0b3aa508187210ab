import numpy as np
import pytest
from scipy import stats

from howsure.analysis import Settings
from howsure.analysis.sdt import group_m_ratio, intervals, measures, predict, simulate, type1_roc, type2_roc
from howsure.analysis.sdt.sensitivity import measure_table, sensitivity
from howsure.trials import InputError


def observer(d=1.5, c=0.0, origin=0.0, **extras):
    criteria = {
        f"theta_{side}.{n}": origin + sign * n / 2 for side, sign in (("minus", -1), ("plus", 1)) for n in (1, 2, 3)
    }
    return {"d_1": d, "c": c} | criteria | extras


def test_meta_i_equals_statconfrs(reference, maskori):
    found, expected = measures(maskori.sum(axis=1)), reference("metaI_statconfr")
    names = ["joint_meta_i", "joint_meta_i_r1", "joint_meta_i_r1_acc", "joint_meta_i_r2", "rmi", "meta_i"]
    np.testing.assert_allclose(np.transpose([found[name] for name in names]), expected.iloc[:, 1:], atol=1e-9)


def test_measures_of_association_equal_scipys_on_the_trials(maskori):
    counts = maskori[2].sum(axis=0).astype(int)
    stimulus, response, rating = np.indices(counts.shape).reshape(3, -1).repeat(counts.ravel(), axis=1)
    right, wrong = rating[stimulus == response], rating[stimulus != response]
    signed, pairs = (rating + 0.5) * (2 * response - 1), np.sign(right[:, None] - wrong)
    expected = {
        "auc1": stats.mannwhitneyu(signed[stimulus == 1], signed[stimulus == 0]).statistic
        / np.bincount(stimulus).prod(),
        "auc2": stats.mannwhitneyu(right, wrong).statistic / pairs.size,
        "gamma": pairs.sum() / np.abs(pairs).sum(),
        "phi": stats.pearsonr(rating, stimulus == response).statistic,
        "delta_conf": right.mean() - wrong.mean(),
    }
    found = measures(counts[None])
    assert {name: found[name][0] for name in expected} == pytest.approx(expected)
    assert type1_roc(counts).hits[5] == pytest.approx(response[stimulus == 1].mean())
    assert type2_roc(counts).false_alarms[1] == pytest.approx((wrong == 4).mean())


def test_an_ideal_observer_has_ratios_of_1_and_no_noise():
    found = measures(1e8 * predict("SDT", observer(c=0.3, origin=0.2)))
    ratios = [values[0] for name, values in found.items() if "ratio" in name]
    assert ratios == pytest.approx([1] * 9, abs=1e-4)
    assert [values[0] for name, values in found.items() if name.endswith("_diff")] == pytest.approx([0] * 5, abs=1e-4)
    assert found["meta_noise"] < 0.02


def test_the_noise_measures_give_back_their_models_sigma():
    assert measures(1e8 * predict("logN", observer(c=0.2, sigma=0.6)))["meta_noise"] == pytest.approx(0.6, abs=0.002)
    assert measures(1e8 * predict("CAS", observer(c=0.2, sigma=0.9)))["meta_uncertainty"] == pytest.approx(
        0.9, abs=0.002
    )


def test_bootstrap_intervals_span_what_repeated_experiments_do():
    tables = simulate("logN", observer(sigma=0.8), np.full((400, 1, 2), 1000))[:, 0]
    samples = [intervals(table, n_resamples=200) for table in tables[:15]]
    for name, values in measures(tables).items():
        low, high = np.quantile(values, [0.025, 0.975])
        assert np.median([np.ptp(sample[name]) for sample in samples]) == pytest.approx(high - low, rel=0.25), name
        assert low < np.mean([sample[name] for sample in samples]) < high, name


def test_what_the_data_cannot_support_has_a_reason():
    sound = simulate("GN", observer(sigma=0.5), 200)[0]
    perfect, one_rating, one_side = sound * np.eye(2, dtype=int)[..., None], sound * [1, 0, 0, 0], sound.copy()
    one_side[0, 1] = 0
    counts = np.array([sound, perfect, one_rating, sound // 20, sound[:, ::-1], one_side])
    table = measure_table(counts, sensitivity(counts), Settings())
    assert table.iloc[0].notna().all()
    assert list(table["note"][:5]) == [
        "",
        "no errors were made",
        "only one rating was used",
        "fewer than 50 trials",
        "accuracy is not above chance",
    ]
    assert table[["auc2", "meta_d", "meta_noise"]][1:5].isna().all(axis=None)
    assert "no meta_d_s2" in table["note"][5]
    assert table.loc[5, ["meta_d_s1", "meta_d_s2"]].isna().tolist() == [False, True]


def group(rng, n_people, n_trials, m_ratio, d=1.4):
    people = zip(
        rng.normal(d, 0.25, n_people), rng.normal(0, 0.2, n_people), rng.lognormal(0, 0.25, n_people), strict=True
    )
    ratios = [observer(d, c, c * m_ratio * m, m=m_ratio * m) for d, c, m in people]
    return np.array([simulate("ITGcm", p, n_trials // 2, rng)[0] for p in ratios])


def test_the_hierarchical_m_ratio_is_sound_with_40_trials_a_person():
    rng = np.random.default_rng(1)
    fits = [group_m_ratio(group(rng, 25, 40, 0.7)) for _ in range(60)]
    assert np.mean([low < 0.7 < high for low, high in (fit.interval for fit in fits)]) > 0.88
    assert np.median([fit.m_ratio for fit in fits]) == pytest.approx(0.7, abs=0.07)


def test_levels_of_difficulty_do_not_inflate_the_hierarchical_m_ratio():
    rng = np.random.default_rng(0)
    counts = np.stack([group(rng, 30, 400, 0.6, d) for d in (0.9, 3)], axis=1)
    counts[:, 1, ..., -1] += counts[:, 1, ..., -2]  # and they are surer whenever it is easy
    counts[:, 1, ..., :-1] = np.insert(counts[:, 1, ..., :-2], 0, 0, axis=-1)
    assert group_m_ratio(counts).m_ratio == pytest.approx(0.6, abs=0.05)
    assert group_m_ratio(counts.sum(axis=1)).m_ratio > 0.8


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: measures(np.ones((2, 2, 4))), r"not an array of shape \(2, 2, 4\)"),
        (lambda: measures(-np.ones((1, 2, 2, 4))), "negative"),
        (lambda: measures(np.ones((1, 2, 2, 4)), sd_ratio=0), "ratio of SDs"),
        (lambda: intervals(np.zeros((2, 2, 4))), "with some trials"),
        (lambda: intervals(np.ones((2, 2, 4)), n_resamples=0), "n_resamples is 0"),
        (lambda: group_m_ratio(np.ones((5, 3, 3, 4))), "two choices"),
        (lambda: group_m_ratio(np.ones((1, 2, 2, 4))), "two people"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
