from itertools import islice

import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from howsure.experiment.schedule import plan_blocks, plan_digits, spare_digits, thresholding_trials
from howsure.stimuli import task_digits
from howsure.trials import load_protocol

CONDITION = ["difficulty", "instruction"]


def plan(seed):
    return pd.DataFrame(map(vars, plan_digits(load_protocol("digits"), seed)))


@settings(max_examples=5)
@given(st.integers(0, 2**31))
def test_the_default_session_has_the_published_design(seed):
    trials = plan(seed)
    practice, main = trials[:16], trials[16:]
    assert set(practice["phase"]) == {"practice"}
    assert not set(practice["image"]) & set(main["image"])
    assert list(main["trial"]) == list(range(1, 961))
    assert list(main["block"]) == [block for block in range(1, 17) for _ in range(60)]
    assert (
        main.groupby([*CONDITION, "image", "noise_level", "noise_seed"])["repeat"].agg(tuple).tolist() == [(0, 1)] * 480
    )
    assert main.groupby([*CONDITION, "stimulus"])["image"].nunique().tolist() == [15] * 32
    assert main.groupby(["block", "difficulty"]).size().tolist() == [30] * 32
    assert (main["difficulty"] != main["difficulty"].shift()).mean() > 0.4
    instructions = main.drop_duplicates(["block", "instruction"])["instruction"].tolist()
    assert instructions in (["speed", "accuracy"] * 8, ["accuracy", "speed"] * 8)
    assert 0.5 <= trials["fixation"].min() < 0.52
    assert 0.98 < trials["fixation"].max() <= 1
    assert (task_digits(trials["image"]).labels == trials["stimulus"]).all()


def test_the_seed_changes_the_order_but_not_what_is_seen():
    first, second = plan(1), plan(2)
    seen = [*CONDITION, "image", "noise_level", "noise_seed"]
    assert first.equals(plan(1))
    assert (first["image"] != second["image"]).mean() > 0.9
    assert set(first[16:][seen].itertuples(index=False)) == set(second[16:][seen].itertuples(index=False))


@given(st.integers(0, 2**31))
def test_face_blocks_are_balanced_even_with_unequal_sets_and_no_noise_repeats(seed):
    trials = pd.DataFrame(map(vars, plan_blocks(load_protocol("faces"), {1: range(1, 11), 2: range(11, 51)}, seed)))
    main = trials[trials["phase"] == "main"]
    assert main.groupby(["block", "stimulus", "contrast"]).size().tolist() == [15] * 32
    assert ((main["image"] > 10) + 1 == main["stimulus"]).all()
    assert main.groupby(["stimulus", "image"]).size().tolist() == [24] * 10 + [6] * 40
    assert not trials.duplicated(["image", "noise_seed"]).any()


def test_thresholding_shows_all_digits_equally_and_none_of_the_tasks_images():
    protocol = load_protocol("digits")
    trials = pd.DataFrame(map(vars, islice(thresholding_trials(protocol, spare_digits(protocol), 1), 200)))
    assert trials["stimulus"].value_counts().tolist() == [25] * 8
    assert (task_digits(trials["image"]).labels == trials["stimulus"]).all()
    assert len(set(trials["image"]) - set(plan(1)["image"])) == 200
