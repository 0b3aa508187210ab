import numpy as np
import pytest

from howsure.experiment.staircase import Staircase
from howsure.trials import load_protocol


def run(protocol, accuracy, seed=0):
    staircase, rng = Staircase(protocol), np.random.default_rng(seed)
    while not staircase.finished:
        _, level = staircase.next_trial()
        staircase.update(level, rng.random() < accuracy(level, staircase.n_trials))
    return staircase


def weibull(task, threshold, slope, lapse):
    guess, power = (1 / 2, slope) if task == "faces" else (1 / 8, -slope)
    return lambda level, _=0: guess + (1 - guess - lapse) * (1 - np.exp(-((level / threshold) ** power)))


@pytest.mark.parametrize(("task", "usual"), [("faces", 0.07), ("digits", 2.5)])
def test_levels_give_their_targets_over_a_tenfold_range_of_thresholds(task, usual):
    protocol, rng, errors = load_protocol(task), np.random.default_rng(1), []
    for seed, threshold in enumerate(usual * np.logspace(-0.5, 0.5, 10)):
        accuracy = weibull(task, threshold, rng.uniform(1.5, 5), rng.uniform(0, 0.04))
        staircase = run(protocol, accuracy, seed)
        assert (staircase.problem, staircase.n_trials <= 200) == ("", True)
        errors += [accuracy(x) - getattr(protocol.thresholding, d) for d, x in staircase.estimate.levels.items()]
    # At 200 trials the error's SD is about 4 points. benchmarks/thresholding.py has the distribution.
    assert np.sqrt(np.mean(np.square(errors))) < 0.06


def test_it_stops_as_soon_as_it_is_precise_enough():
    protocol = load_protocol("faces")
    loose = protocol.model_copy(update={"thresholding": protocol.thresholding.model_copy(update={"precision": 0.055})})
    staircase = run(loose, weibull("faces", 0.07, 3, 0.01))
    assert staircase.n_trials < 150
    assert max(staircase.estimate.sd.values()) == pytest.approx(0.055, abs=0.005)


@pytest.mark.parametrize(
    ("task", "accuracy", "problem"),
    [
        ("faces", lambda *_: 1 / 2, "Floor"),
        ("faces", lambda *_: 0.1, "Floor"),  # the keys the wrong way round
        ("digits", lambda *_: 1 / 8, "Floor"),
        ("faces", lambda *_: 1, "Ceiling"),
        ("digits", lambda *_: 1, "Ceiling"),
        ("digits", lambda level, n: weibull("digits", 2.5 if n < 120 else 0.8, 3, 0)(level), "Not converged: perf"),
    ],
)
def test_a_person_whose_levels_cannot_be_found_is_named(task, accuracy, problem):
    assert run(load_protocol(task), accuracy).problem.startswith(problem)
