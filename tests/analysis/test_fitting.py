from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from howsure.analysis import Settings, analyse, read_dataset
from howsure.analysis.inputs.counts import counts_of
from howsure.analysis.observers.digits import DigitObserver
from howsure.analysis.observers.traits import Traits
from howsure.analysis.rtnet.fitting import GroupModel
from howsure.analysis.rtnet.preparation import Preparation
from howsure.analysis.sdt.channels import d_prime
from howsure.analysis.strategies import STRATEGIES
from howsure.experiment.schedule import plan_digits
from howsure.trials import InputError, load_protocol
from howsure.trials.tables import Scale
from howsure.trials.tables.interpret import DIGITS

PAPERS = Settings(("strategies",))


@pytest.fixture(scope="module")
def dataset(simulated_journal):
    return read_dataset([simulated_journal])


def group_of(dataset, traits, n):
    planned = [trial for trial in plan_digits(load_protocol("digits"), 0) if trial.phase == "main"]
    observer = DigitObserver(traits, planned, 0)
    trials = observer.respond(planned * n).assign(participant=np.repeat(np.arange(n), len(planned)).astype(str))
    trials = trials.assign(correct=trials["response"] == trials["stimulus"], simulated=True)
    return replace(dataset, trials=trials, scales={"": Scale(DIGITS, len(traits.rating_shares))}), observer.truth


@pytest.mark.parametrize("strategy", ["Top2Diff", "PE", "Entropy"])
def test_a_simulated_group_gives_back_its_strategy_noise_and_criteria(strategy, dataset):
    group, truth = group_of(dataset, observer := Traits(strategy), n=8)
    # Accuracy fixes a threshold only to about a step of the grid, and the criteria's scale moves with it.
    for row in analyse(group, Settings((strategy,))).matching.itertuples():
        assert row.threshold == pytest.approx(observer.thresholds[row.instruction], rel=0.35)
    result = analyse(group, PAPERS.changed(thresholds=observer.thresholds))
    assert result.comparison["model"][0] == strategy

    for row in result.matching.itertuples():
        assert row.noise == pytest.approx(observer.noise[row.difficulty], abs=0.2)
    fitted = result.fits[result.fits["model"] == strategy].filter(like="criterion").mean()
    true = truth["criteria"]
    # The strategies' variables have different units, so the error is judged against the criteria's spread.
    assert list(fitted) == pytest.approx(true, abs=0.15 * np.ptp(true))


@pytest.mark.parametrize("n_ratings", [2, 6])
def test_other_rating_scales_give_back_their_criteria(n_ratings, dataset):
    group, truth = group_of(dataset, Traits(rating_shares=(1 / n_ratings,) * n_ratings), n=4)
    fits = analyse(group, Settings(("Top2Diff",))).fits
    assert set(fits["n_parameters"]) == {n_ratings - 1}
    assert list(fits.filter(like="criterion").mean()) == pytest.approx(truth["criteria"], abs=0.2)


def test_predicted_patterns_equal_those_of_trials_drawn_from_the_fit(dataset):
    group = GroupModel(Preparation(dataset.images, dataset.practice_images, Settings(("PE",))), dataset.trials, 4)
    criteria = group.fit(counts_of(dataset.trials, 8, 4))["PE"].criteria
    sample, rng, n = group.sample, np.random.default_rng(0), 2_000_000
    drawn, lapsed = rng.choice(len(sample.weight), n, p=sample.weight), rng.random(n) < 0.05
    rating = 1 + (STRATEGIES["PE"](sample.readout)[drawn, None] >= criteria).sum(1)
    correct = np.where(lapsed, rng.integers(1, 9, n), sample.choice[drawn]) == sample.stimulus[drawn]
    cells = pd.Series(np.where(lapsed, rng.integers(1, 5, n), rating)).groupby(
        [sample.condition[drawn], sample.stimulus[drawn], correct]
    )
    predicted = group.predict(["007"], {"PE": criteria[None]})
    assert list(predicted["confidence"]) == pytest.approx(list(cells.mean()), abs=0.05)
    assert list(predicted["weight"]) == pytest.approx(list(cells.size() / n), abs=0.0005)


def test_data_that_cannot_support_a_fit_get_a_reason_and_change_nobody_elses(dataset):
    good = dataset.trials
    guesses = np.arange(len(good)) % 8 + 1
    people = [
        good,
        good[:49].assign(participant="few"),
        good.assign(participant="ceiling", confidence=4),
        good.assign(participant="perfect", response=good["stimulus"], correct=True),
        good.assign(participant="guessing", response=guesses, correct=guesses == good["stimulus"]),
    ]
    result = analyse(replace(dataset, trials=pd.concat(people, ignore_index=True)), PAPERS)
    assert result.unfitted == {
        "ceiling": "only one rating was used",
        "few": "fewer than 50 trials",
        "guessing": "accuracy is not above chance",
        "perfect": "no errors were made",
    }
    pd.testing.assert_frame_equal(result.fits.dropna(), analyse(dataset, PAPERS).fits)
    assert set(result.participants.query("d_prime.isna()")["participant"]) == {"few", "perfect"}


def test_a_file_without_conditions_is_fitted_as_one_condition(dataset):
    result = analyse(replace(dataset, trials=dataset.trials.drop(columns=["difficulty", "instruction"])), PAPERS)
    [row] = result.matching.itertuples()
    assert row.model_accuracy == pytest.approx(row.accuracy, abs=0.005)
    assert result.fits["aic"].notna().all()


def test_thresholds_can_be_fixed(dataset):
    matching = analyse(dataset, Settings(thresholds={"speed": 1, "accuracy": 2})).matching
    assert set(zip(matching["instruction"], matching["threshold"], strict=True)) == {("speed", 1), ("accuracy", 2)}


def test_images_counted_from_zero_are_refused(dataset):
    with pytest.raises(InputError, match=r"the image does not show the stimulus.*numbered from 1"):
        analyse(replace(dataset, trials=dataset.trials.assign(image=dataset.trials["image"] - 1)), PAPERS)


def test_d_prime_gives_back_that_of_a_simulated_observer():
    evidence = np.random.default_rng(0).normal(size=(200_000, 8))
    accuracy = [((evidence[:, 0] + d) > evidence[:, 1:].max(1)).mean() for d in (0, 1, 2.5)]
    assert d_prime(np.array(accuracy), 8) == pytest.approx([0, 1, 2.5], abs=0.02)


def test_a_two_choice_task_gets_no_eight_choice_d_prime(dataset):
    result = analyse(replace(dataset, trials=dataset.trials.query("stimulus <= 2")), Settings(("none",)))
    assert result.participants["d_prime"].isna().all()
    assert "all 8 stimuli" in result.participants["note"][0]
