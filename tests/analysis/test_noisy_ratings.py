import numpy as np
import pytest
from scipy.stats import norm

from howsure.analysis.rtnet.noisy_ratings import fit_with_few_and_many_slips
from howsure.analysis.rtnet.rating_likelihood import Cells
from howsure.analysis.rtnet.scores import histograms
from howsure.analysis.sdt import fit_model, predict


@pytest.mark.parametrize(("noise", "slip"), [(0.8, 0.05), (0.25, 0.4)])
def test_noise_slips_and_shifts_come_back_from_a_direct_simulation(noise, slip):
    rng = np.random.default_rng(0)
    n_cells, n_trials = 24, 20_000
    cell = np.arange(n_cells).repeat(n_trials)
    speed = np.tile([-0.5, 0.5], n_cells // 2)
    scores = rng.normal(np.linspace(-2, 2, n_cells)[cell], 0.3).clip(-3.5, 3.5)
    rating = np.digitize(rng.normal(scores - 0.4 * speed[cell], noise), [-0.8, 0.1, 0.7])
    rating = np.where(rng.random(len(cell)) < slip, rng.choice(4, len(cell), p=[0.4, 0.3, 0.2, 0.1]), rating)
    counts = np.bincount(4 * cell + rating).reshape(1, n_cells, 4)
    cells = Cells(speed, np.zeros(n_cells, int), np.zeros(n_cells), n_options=1)
    found = fit_with_few_and_many_slips(histograms(scores, cell, 1 / n_trials, n_cells)[None], counts, cells)
    parameters = found.parameters.take(0)
    assert parameters.criteria + parameters.shifts[1] == pytest.approx([-0.8, 0.1, 0.7], abs=0.03)
    assert (parameters.shifts[0], np.exp(parameters.log_noise[0])) == pytest.approx((0.4, noise), abs=0.03)
    assert parameters.slips == pytest.approx(slip * np.array([0.4, 0.3, 0.2, 0.1]), abs=0.01)
    assert found.probabilities == pytest.approx(counts / n_trials, abs=norm.isf(1e-4) * 0.5 / n_trials**0.5)


def test_a_rating_model_with_the_true_share_of_slips_gives_back_its_parameters():
    truth = {"d_1": 0.8, "d_2": 2.0, "c": 0.2, "sigma": 0.5}
    truth |= {"theta_minus.1": -0.5, "theta_minus.2": -1.3, "theta_plus.1": 0.9, "theta_plus.2": 1.5}
    clean = predict("GN", truth)
    usual = clean.sum(axis=(0, 1, 2)) / clean.sum()
    counts = 1e5 * (0.7 * clean + 0.3 * clean.sum(axis=-1, keepdims=True) * usual)
    assert fit_model("GN", counts, slip=0.3).parameters == pytest.approx(truth, abs=1e-3)
    assert fit_model("GN", counts).parameters["sigma"] > 0.8
