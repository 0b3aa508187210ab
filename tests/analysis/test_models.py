import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import quad
from scipy.special import ndtr, softmax
from scipy.stats import entropy, norm

from howsure.analysis import fit_model
from howsure.analysis.numerics.jets import variables
from howsure.analysis.sdt import RATING_MODELS, default_models, identity, model_names, predict, simulate
from howsure.analysis.sdt.channels import by_outcome
from howsure.analysis.sdt.n_choice import RULES, n_choice_model
from howsure.analysis.sdt.starts import starts
from howsure.analysis.sdt.tails import correlated, lognormal, normal_shares
from howsure.trials import InputError

MODELS = {name: RATING_MODELS[name] for name in default_models(n_choices=2)}
EXTRAS = {
    "GN": {"sigma": 0.7},
    "WEV": {"sigma": 0.6, "w": 0.35},
    "PDA": {"b": 0.5},
    "IG": {"m": 0.8},
    "ITGc": {"m": 0.7},
}
EXTRAS |= {"ITGcm": {"m": 1.3}, "logN": {"sigma": 0.5}, "CAS": {"sigma": 0.6}}
EXTRAS |= {"TwoChannel": {"sigma": 0.5, "weight": 0.4}}
EXTRAS |= {"logWEV": EXTRAS["WEV"]}
LEVELS = {"d_1": 0.7, "d_2": 1.5, "d_3": 2.6}


def truth(name):
    if name.startswith("nchoice"):
        return LEVELS | {"theta.1": -0.9, "theta.2": -0.1, "theta.3": 0.7, "sigma": 0.4}
    criteria = {"theta_minus.1": -0.4, "theta_minus.2": -1.2, "theta_plus.1": 0.7, "theta_plus.2": 1.6}
    return LEVELS | {"c": 0.2} | criteria | EXTRAS.get(name, {})


def test_likelihoods_equal_statconfrs(reference, maskori):
    for row in reference("models_nll_at_fixed_params").to_dict("records"):
        parameters = {name: value for name, value in row.items() if name != "model" and not np.isnan(value)}
        cost = -((maskori[0] + 0.1) * np.log(predict(row["model"], parameters))).sum()
        assert cost == pytest.approx(row["negLogLik_statconfr"], abs=1e-6), row["model"]


def test_fits_reach_the_best_known(reference, maskori):
    for row in reference("models_best_known").itertuples():
        fit = fit_model(row.model, maskori[row.participant - 1] + 0.1)
        assert -fit.log_likelihood == pytest.approx(row.negLogLik_independent, abs=0.01), row
        assert fit.n_parameters == row.k


@pytest.mark.parametrize("name", model_names())
def test_expected_counts_give_back_the_parameters(name):
    fit = fit_model(name, 1e7 * predict(name, truth(name), 5 if name.startswith("nchoice") else 2))
    assert {key: fit.parameters[key] for key in truth(name)} == pytest.approx(truth(name), abs=1e-4)


@pytest.mark.parametrize("name", [name for name in MODELS if not name.startswith("ITG")])
def test_probabilities_are_those_of_the_process(name):
    rng, p, n = np.random.default_rng(0), truth(name), 400_000
    d, noise = p["d_2"], rng.normal(size=n)
    first, second = rng.normal([[0], [d / np.sqrt(2)]], size=(2, n))  # the channels, with the second stimulus shown
    x = (second - first) / np.sqrt(2)
    side = np.where(x > p["c"], 1, -1)
    chosen, other = np.where(side > 0, (second, first), (first, second))
    rated = {
        "SDT": lambda: side * x,
        "GN": lambda: side * x + p["sigma"] * noise,
        "WEV": lambda: (1 - p["w"]) * side * x + p["w"] * d + p["sigma"] * noise,
        "PDA": lambda: side * (x + p["b"] * d / 2 + np.sqrt(p["b"]) * noise),
        "IG": lambda: side * (p["m"] * d / 2 + noise),
        "logN": lambda: side * (p["c"] + (x - p["c"]) / np.exp(p["sigma"] * noise - p["sigma"] ** 2 / 2)),
        "RCE": lambda: chosen / np.sqrt(2),
        "TwoChannel": lambda: (chosen - p["weight"] * other) / np.sqrt(2) + p["sigma"] * noise,
    }[name]()
    rating = sum(rated > np.where(side > 0, p[f"theta_plus.{i}"], -p[f"theta_minus.{i}"]) for i in (1, 2))
    assert np.bincount(3 * (side > 0) + rating) / n == pytest.approx(predict(name, p)[1, 1].ravel(), abs=0.003)


@pytest.mark.parametrize("rule", RULES)
def test_n_choice_probabilities_are_those_of_the_process(rule):
    rng, p, n = np.random.default_rng(0), truth("nchoice") | {"expected_d": 1.6}, 300_000

    def trials(d):
        channels = rng.normal([d, 0, 0, 0, 0, 0], size=(n, 6))
        ranked = np.sort(channels)
        shares = softmax(ranked * (1 if rule == "Softmax" else 1.6), axis=1)
        odds = np.log(shares[:, -1] / shares[:, :-1].sum(axis=1))
        values = {
            "Top2Diff": ranked[:, -1] - ranked[:, -2],
            "PE": ranked[:, -1],
            "Entropy": -np.log(entropy(shares, axis=1)),
        }
        return channels.argmax(axis=1) == 0, values.get(rule, odds)

    (_, usual), (correct, values) = trials(2), trials(p["d_3"])
    rating = np.digitize(rng.normal((values - usual.mean()) / usual.std(), p["sigma"]), [-0.9, -0.1, 0.7])
    expected = by_outcome(predict(f"nchoice:{rule}", p, 6))[2].ravel() / 6
    assert np.bincount(4 * correct + rating) / n == pytest.approx(expected, abs=0.004)


@pytest.mark.parametrize("model", [*MODELS.values(), "PE"], ids=[*MODELS, "nchoice"])
def test_derivatives_equal_differences(model):
    model = n_choice_model(model, 3, 1.0) if model == "PE" else model
    counts = np.random.default_rng(0).integers(1, 40, (1, 2, 2, model.n_responses, 4)).astype(float)
    likelihood = model.likelihood(model.layout_for(counts), lapse=0.01)
    x = starts(model, counts)[-1] + 0.01
    here, up, down = (likelihood.score(x + h * np.eye(x.shape[1]), counts[0, ..., None]) for h in (0, 1e-6, -1e-6))
    np.testing.assert_allclose((up.value - down.value) / 2e-6, here.gradient[0], atol=1e-4)
    np.testing.assert_allclose((up.gradient - down.gradient) / 2e-6, here.hessian[0], atol=1e-3)


def integral(density, low, high, *kinks):
    return quad(density, low, high, points=[x for x in kinks if low < x < high], epsabs=0, epsrel=1e-10, limit=300)[0]


@given(a=st.floats(-7, 7), z=st.floats(-7, 7), angle=st.floats(0.3, 1.57))
def test_tiny_gaussian_tails_keep_their_digits(a, z, angle):
    tails = correlated(*variables([np.array([value]) for value in (a, z, angle)], False))
    for tail, side in ((tails.above, 1), (tails.below, -1)):
        exact = integral(
            lambda v, side=side: norm.pdf(v) * ndtr(side * (z + v * np.cos(angle)) / np.sin(angle)), -a, 20
        )
        assert tail.value[0] == pytest.approx(exact, rel=1e-7, abs=0)


@given(a=st.floats(-5, 5), log_median=st.floats(-3, 1.3), sigma=st.floats(0.01, 2.5))
def test_tiny_lognormal_tails_keep_their_digits(a, log_median, sigma):
    tails = lognormal(*variables([np.array([value]) for value in (a, log_median, sigma)], False))
    exact = integral(lambda e: norm.pdf(e) * ndtr(a - np.exp(log_median + sigma * e)), -12, 12, -4, 0, 4)
    assert tails.above.value[0] == pytest.approx(exact, rel=1e-7, abs=0)
    assert tails.below.value[0] == pytest.approx(ndtr(a) - exact, rel=1e-5, abs=1e-15)


@pytest.mark.parametrize("name", MODELS)
def test_random_starts_find_nothing_better_in_thinned_data(name, maskori):
    rng, model = np.random.default_rng(0), MODELS[name]
    counts = rng.binomial(maskori[:8, 1:4].astype(int), 0.3) + 0.1
    scattered = starts(model, counts)[rng.integers(len(starts(model, counts)), size=5)]
    scattered *= rng.lognormal(0, 0.4, scattered.shape)
    assert (model.search(counts, start=scattered)[1] < fit_model(name, counts).log_likelihood + 0.01).all()


@pytest.mark.parametrize("name", model_names())
def test_sparse_unpadded_tables_are_fitted_alone_as_in_a_batch(name):
    counts = np.random.default_rng(0).poisson([[[2], [0.5]], [[0.5], [2]]], (4, 2, 2, 2, 3))
    counts[0, 1], counts[1, ..., 1], counts[2, :, 0, 1], counts[2, :, 1, 0], counts[3, ..., 1:] = 0, 0, 0, 0, 0
    batch = fit_model(name, counts)
    assert batch.log_likelihood == pytest.approx([fit_model(name, table).log_likelihood for table in counts], abs=0.01)
    assert (batch.log_likelihood > -np.log(6) * counts.sum(axis=(1, 2, 3, 4))).all()  # better than guessing
    assert np.isnan(batch.parameters["d_2"]).tolist() == [True, False, False, False]


@pytest.mark.parametrize("weight", [-0.4, 0, 1, 1.6])
def test_the_weight_is_recovered_beside_rating_noise_and_beyond_both_rules(weight):
    true = truth("TwoChannel") | {"weight": weight}
    fit = fit_model("TwoChannel", 1e7 * predict("TwoChannel", true))
    assert fit.parameters == pytest.approx(true, abs=1e-4)


@pytest.mark.parametrize(("weight", "name"), [(0, "RCE"), (1, "SDT")])
def test_two_channels_without_sigma_have_no_rating_noise(weight, name):
    np.testing.assert_allclose(
        predict("TwoChannel", truth(name) | {"weight": weight}), predict(name, truth(name)), atol=1e-6
    )


def test_with_one_level_two_channels_are_gaussian_noise_and_have_no_weight():
    counts = simulate("RCE", truth("RCE"), [[[0], [500], [0]], [[500], [500], [500]]])
    fit = fit_model("TwoChannel", counts)
    noisy = fit_model("GN", counts)
    assert np.isnan(fit.parameters["weight"]).tolist() == [True, False]
    assert (fit.n_parameters - noisy.n_parameters).tolist() == [0, 1]
    assert fit.log_likelihood[0] == pytest.approx(noisy.log_likelihood[0], abs=1e-4)
    assert identity("TwoChannel", 2, several_levels=False) == identity("GN", 2, several_levels=False)
    alone = fit_model("TwoChannel", counts[0, 1:2])
    np.testing.assert_allclose(predict("TwoChannel", alone.parameters), alone.probabilities, atol=1e-9)


@pytest.mark.parametrize("name", ["WEV", "TwoChannel", "nchoice:BCH"])
def test_a_row_of_the_fits_table_serves_as_the_parameters(name):
    others = {"participant": "007", "model": name, "aic": 1234.5, "n_parameters": pd.NA, "note": ""}
    of_other_models = dict.fromkeys(["d_4", "theta_plus.3", "theta.4", "b", "m", "expected_d"], np.nan)
    table = pd.DataFrame([others | of_other_models | truth(name)])
    for row in (table, table.iloc[0], table.to_dict("records")[0]):
        np.testing.assert_array_equal(predict(name, row), predict(name, truth(name)))
        np.testing.assert_array_equal(simulate(name, row, 50), simulate(name, truth(name), 50))


def test_a_level_that_a_person_never_had_keeps_its_place_and_gets_no_trials():
    without_second = truth("WEV") | {"d_2": np.nan}
    probabilities = predict("WEV", without_second)
    assert np.isnan(probabilities[1]).all()
    np.testing.assert_allclose(probabilities[[0, 2]], predict("WEV", truth("WEV"))[[0, 2]])
    assert simulate("WEV", without_second, 10).sum(axis=(1, 2, 3)).tolist() == [20, 0, 20]


def test_normal_shares_keep_their_digits_in_both_tails():
    far = norm.sf(9) - norm.sf(10)
    expected = [norm.sf(10), far, 1, far, norm.sf(10)]
    np.testing.assert_allclose(normal_shares([-10, -9, 9, 10]), expected, rtol=1e-9)


def test_simulation_is_seeded_and_loses_no_trial():
    counts = simulate("WEV", truth("WEV") | {"sigma": 30}, [[10], [200], [3000]], seed=1)
    assert counts.sum(axis=(2, 3)).tolist() == [[10, 10], [200, 200], [3000, 3000]]
    assert (counts == simulate("WEV", truth("WEV") | {"sigma": 30}, [[10], [200], [3000]], seed=1)).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fit_model("WAV", np.ones((1, 2, 2, 4))), "no model 'WAV'"),
        (lambda: fit_model("SDT", np.ones((2, 2, 4))), r"counts\[difficulty, stimulus, response, rating\]"),
        (lambda: fit_model("SDT", -np.ones((1, 2, 2, 4))), "negative"),
        (lambda: fit_model("SDT", np.zeros((1, 2, 2, 4))), "no trials"),
        (lambda: fit_model("SDT", np.ones((1, 3, 3, 4))), "for two choices"),
        (lambda: fit_model("SDT", np.full((1, 2, 2, 4), np.nan)), "missing"),
        (lambda: fit_model("SDT", np.ones((1, 2, 3, 4))), "as many responses as stimuli"),
        (lambda: fit_model("SDT", [[1, 2], [3]]), "not an array of numbers"),
        (lambda: fit_model("SDT", np.ones((1, 2, 2, 4)), lapse=1.5), "lapse is 1.5"),
        (lambda: fit_model("SDT", np.ones((1, 2, 2, 4)), lapse=np.nan), "lapse is nan"),
        (lambda: fit_model("SDT", np.ones((1, 2, 2, 4)), slip=-0.1), "slip is -0.1"),
        (lambda: fit_model("SDT", np.ones((1, 2, 2, 4)), start=np.ones(3)), r"`start`.*shape \(8,\)"),
        (lambda: predict("SDT", truth("SDT"), lapse=-1), "lapse is -1"),
        (lambda: predict("nchoice:PE", truth("nchoice"), n_choices=1), "n_choices is 1"),
        (lambda: predict("SDT", [1, 2]), "by name"),
        (lambda: predict("SDT", truth("SDT") | {"c": [0, 1]}), "c is not one number"),
        (lambda: predict("SDT", truth("SDT") | {"d_1": -1}), "each d in the range"),
        (lambda: predict("SDT", truth("SDT") | {"d_5": 1}), "needs the parameter 'd_4'"),
        (lambda: predict("SDT", truth("SDT") | {"theta_minus.3": -2}), "needs the parameter 'theta_plus.3'"),
        (lambda: predict("GN", truth("WEV") | {"model": "WEV"}), "a fit of WEV, and not of GN"),
        (lambda: predict("SDT", {"d_1": np.nan, "note": "no errors were made"}), "because no errors were made"),
        (lambda: predict("SDT", pd.DataFrame([truth("SDT"), truth("SDT")])), "Give one row"),
        (lambda: predict("TwoChannel", truth("TwoChannel") | {"weight": np.nan}), "needs the parameter 'weight'"),
        (lambda: simulate("SDT", truth("SDT"), 2.5), "whole numbers"),
        (lambda: simulate("SDT", truth("SDT"), [10, 20, 30]), r"ends in the shape \(3, 2\)"),
        (lambda: predict("GN", truth("SDT")), "needs the parameter 'sigma'"),
        (lambda: predict("SDT", truth("SDT") | {"theta_plus.2": 0.5}), "criteria in order"),
        (lambda: predict("WEV", truth("WEV") | {"w": 1.5}), "range"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
