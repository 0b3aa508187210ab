import numpy as np
import pytest

from howsure.analysis import Settings, read_dataset
from howsure.analysis.families import FAMILIES, Sample, Study, choose_models
from howsure.analysis.strategies import STRATEGIES, strategy
from howsure.core.advice import spelt_as_flags
from howsure.core.errors import InputError


@pytest.mark.parametrize(
    ("task", "n_choices", "models", "families"),
    [
        ("digits", 8, None, ["individual", "strategies"]),
        ("faces", 2, None, ["sdt"]),
        ("other", 4, None, ["nchoice"]),
        ("other", 4, "sdt", ["nchoice"]),
        ("other", 0, None, []),
        ("other", 0, "sdt", []),
        ("digits", 8, "NONE", []),
        ("digits", 8, "nchoice:pe, pe", ["nchoice", "strategies"]),
    ],
)
def test_the_families_suit_the_data(task, n_choices, models, families):
    assert list(choose_models(Settings(models=models), task, n_choices)) == families


def test_only_case_tells_the_model_sdt_from_its_family():
    assert choose_models(Settings(models="SDT"), "faces", 2) == {"sdt": ("SDT",)}
    assert len(choose_models(Settings(models="sdt"), "faces", 2)["sdt"]) == 10


def test_a_strategy_joins_only_the_families_that_can_serve_it():
    with STRATEGIES.restored():
        strategy("BiasAware")(lambda readout: readout.evidence.chosen - readout.bias.chosen)
        chosen = choose_models(Settings(), "digits", 8)
        assert "individual:BiasAware" in chosen["individual"]
        assert "BiasAware" not in chosen["strategies"]
        with pytest.raises(InputError, match="--models individual:BiasAware"):
            choose_models(Settings(models="BiasAware"), "digits", 8)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"lapse": 1.5}, "lapse cannot be 1.5. Give a number that is at least 1e-06 and at most 0.5."),
        ({"sd_ratio": float("nan")}, "sd_ratio cannot be nan. Give a number that is at least 0.1 and at most 10."),
        ({"held_ot": "repeat=1"}, "There is no setting 'held_ot'. Did you mean held_out?"),
        ({"held_out": "repeat"}, "held_out cannot be 'repeat'. Give COLUMN=VALUE, as in held_out='repeat=1'."),
        ({"pool": "days"}, "There is no 'days' to pool. Give pool one of: task, protocol, visit."),
    ],
)
def test_bad_settings_are_refused_in_pythons_words(given, message):
    with spelt_as_flags(False), pytest.raises(InputError) as raised:
        Settings(**given)
    assert str(raised.value) == message


def test_settings_take_a_string_for_a_list():
    as_text = Settings(models="SDT,GN", by="dose, mg", pool="Visit", held_out="repeat=1")
    assert as_text == Settings(models=["SDT", "GN"], by=["dose, mg"], pool=["visit"], held_out=("repeat", 1))


def test_a_sample_of_counts_is_the_sample_of_its_trials():
    counts = np.random.default_rng(0).integers(0, 5, (11, 3, 2, 2, 4))
    sample = Sample.of_counts(counts)
    shuffled = sample.trials.sample(frac=1, random_state=0)
    assert np.array_equal(sample.counts, counts)
    assert np.array_equal(Sample.of_trials(shuffled, 2, 4).counts, counts)


@pytest.mark.parametrize("model", ["nchoice:PE", "PE", "individual:PE"])
def test_a_family_scores_and_simulates_single_trials(model, human_file):
    """On a real person. The individual fits' plain read-out simulates too many errors (docs/individual.md)."""
    dataset = read_dataset(human_file, select={"subject": "1"})
    settings = Settings(models=model, folds=0)
    families = choose_models(settings, dataset.task, dataset.n_choices)
    family = FAMILIES[next(iter(families))]
    study = Study(settings, families, dataset.images, dataset.practice_images)
    sample = Sample.of_trials(dataset.trials, dataset.n_choices, dataset.n_ratings)
    fits = family.fit(sample, [model], study)
    assert family.log_likelihoods(fits, model, sample).sum() == pytest.approx(fits.fits[model].log_likelihood[0])

    simulated = family.simulate(fits, model, sample, seed=0)
    assert simulated["stimulus"].equals(sample.trials["stimulus"])
    assert (simulated["response"] != sample.trials["response"]).any()
    assert simulated["correct"].mean() == pytest.approx(sample.trials["correct"].mean(), abs=0.07)
    assert simulated["confidence"].mean() == pytest.approx(sample.trials["confidence"].mean(), abs=0.2)
