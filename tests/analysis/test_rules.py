import numpy as np
import pytest
from scipy import stats
from scipy.special import softmax

from howsure.analysis.rtnet.posterior import EvidenceMoments
from howsure.analysis.strategies import STRATEGIES, Options, Readout
from howsure.model import Bank, Grid
from howsure.stimuli import task_digits, task_pool


def readout(z, log_p, choice):
    return Readout(Options.split(z, choice), Options.split(log_p, choice), np.ones(len(choice)))


@pytest.mark.parametrize("name", STRATEGIES)
def test_each_rule_orders_trials_as_the_papers_formula_does(name):
    rng = np.random.default_rng(0)
    z, log_p = rng.normal(0, 2, (2, 8, 500))
    choice, p = rng.integers(1, 9, 500), softmax(log_p, axis=0)
    formulas = {
        "Top2Diff": lambda z, p, r: z[r] - np.delete(z, r).max(),
        "PE": lambda z, p, r: z[r],
        "Softmax": lambda z, p, r: softmax(z)[r],
        "BCH": lambda z, p, r: p[r],
        "ProbTop2Diff": lambda z, p, r: p[r] - np.delete(p, r).max(),
        "ProbAvgRes": lambda z, p, r: p[r] - np.delete(p, r).mean(),
        "Entropy": lambda z, p, r: (p * np.log(p)).sum(),
    }
    literal = [formulas[name](*trial) for trial in zip(z.T, p.T, choice - 1, strict=True)]
    assert (STRATEGIES[name](readout(z, log_p, choice)).argsort() == np.argsort(literal)).all()


@pytest.mark.parametrize("name", STRATEGIES)
def test_near_certain_trials_do_not_tie(name):
    z = np.zeros((8, 5))
    z[2] = [40, 80, 500, 1000, 5000]  # each has a probability of exactly 1.0 in floating point
    assert (np.diff(STRATEGIES[name](readout(z, z, np.full(5, 3)))) > 0).all()


def test_only_bch_and_prob_avg_res_are_one_model():
    assert STRATEGIES["BCH"] is STRATEGIES["ProbAvgRes"]
    assert len(set(STRATEGIES.values())) == 6


def test_posteriors_equal_scipys_normals_on_images_outside_the_task():
    rng, images = np.random.default_rng(0), task_pool()[:1500]
    labels, task = task_digits(images).labels, images[::5]
    evidence = rng.normal(size=(2, 1, 1, 1500, 8)) @ rng.normal(size=(8, 8)) + 3 * np.eye(8)[labels - 1]
    evidence[1] *= 2
    evidence[:, :, :, ::5] = 1000  # would swamp every normal if the task's images were used
    moments = EvidenceMoments(Bank(Grid(), images, labels, None, None, evidence), task)

    z = rng.normal(size=(8, 30)).astype(np.float32)
    held_out = [evidence[:, 0, 0, (labels == d) & ~np.isin(images, task)].reshape(-1, 8) for d in range(1, 9)]
    expected = [stats.multivariate_normal(x.mean(0), np.cov(x.T, bias=True)).logpdf(z.T) for x in held_out]
    ours = moments.log_posterior(z, mixture=np.array([[0.5], [0.5]]))
    assert softmax(ours, axis=0) == pytest.approx(softmax(expected, axis=0), abs=1e-3)
