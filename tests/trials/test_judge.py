"""What the reader concludes from the data themselves: levels of difficulty, options, and trials that must stay."""

import numpy as np
import pandas as pd
import pytest
from damaged_tables import offered, read_with_flags
from scipy.special import ndtri

from howsure.analysis import Settings, analyse, read_dataset, write_result
from howsure.trials import InputError


@pytest.fixture
def read(tmp_path):
    def write_and_read(table, **options):
        table.to_csv(tmp_path / "trials.csv", index=False)
        return read_dataset(tmp_path / "trials.csv", **options)

    return write_and_read


def ideal(d, seed=0, n_people=8):
    """Ideal observers, with the given d' on each trial."""
    rng = np.random.default_rng(seed)
    stimulus = rng.integers(1, 3, len(d))
    evidence = rng.normal(d * (stimulus - 1.5))
    columns = {
        "participant": np.arange(len(d)) * n_people // len(d),
        "stimulus": stimulus,
        "response": 1 + (evidence > 0),
        "confidence": 1 + np.digitize(abs(evidence), [0.5, 1, 1.6]),
    }
    return pd.DataFrame(columns).assign(evidence=evidence)


def m_ratio(dataset):
    return analyse(dataset, Settings(("none",))).group.set_index("measure").loc["m_ratio", "estimate"]


@pytest.mark.parametrize("labels", [[3, 1, 2], ["b", "c", "a"]])
def test_a_factor_that_moves_accuracy_is_the_difficulty_whatever_its_name(labels, read):
    level = np.random.default_rng(1).integers(3, size=8000)
    table = ideal(np.array([0.3, 1.3, 3.5])[level]).drop(columns="evidence")
    table = table.assign(cond=np.array(labels)[level], colour=np.arange(8000) % 2, block=np.arange(8000) % 1000 // 100)
    assert "difficulty=cond\n" in read(table).notes[0]
    assert m_ratio(read(table)) == pytest.approx(1, abs=0.07)
    assert m_ratio(read(table, columns={"difficulty": "none"})) > m_ratio(read(table)) + 0.05


def test_two_such_factors_are_crossed(read):
    first, second = np.random.default_rng(1).integers(2, size=(2, 8000))
    table = ideal(0.4 + 1.2 * first + 1.2 * second).drop(columns="evidence").assign(cue=first, mask=second)
    assert read(table).trials["difficulty"].nunique() == 4
    assert read(table, by="cue").trials["difficulty"].nunique() == 2


def test_a_staircase_is_known_by_its_steps(read):
    rng = np.random.default_rng(0)
    level = 2.0
    rows = []
    for _ in range(2000):
        stimulus = rng.integers(1, 3)
        evidence = rng.normal(level * (stimulus - 1.5))
        rows.append(("a", stimulus, 1 + (evidence > 0), 1 + np.digitize(abs(evidence), [0.5, 1, 1.6]), level))
        level *= 0.9 if rows[-1][2] == stimulus else 1.4
    table = pd.DataFrame(rows, columns=["participant", "stimulus", "response", "confidence", "x"])
    assert "difficulty=x\n" in read(table).notes[0]


def test_what_follows_from_the_answer_is_no_difficulty(read):
    table = ideal(np.full(4000, 1.5))
    right = table.stimulus == table.response
    lead = table.pop("evidence").abs()
    table = table.assign(
        fb=np.where(right, "green", "red"),
        taste=table.confidence.map(dict(enumerate("asdf", 1))),
        second_rt=1 - lead / 10,
        total=right.groupby(table.participant).cumsum(),
        picture=table.stimulus * 10 + table.index % 4,
    )
    assert "difficulty" not in read(table).trials


def test_a_column_that_may_be_either_is_asked_about(read, tmp_path):
    strength = np.random.default_rng(1).uniform(0.2, 3, 4000)
    with pytest.raises(InputError, match="accuracy changes with dot gap") as error:
        read(ideal(strength).drop(columns="evidence").assign(**{"dot gap": strength}))
    as_cause, as_effect = offered(str(error.value))
    assert "difficulty" in read_with_flags(tmp_path / "trials.csv", as_cause).trials
    assert "difficulty" not in read_with_flags(tmp_path / "trials.csv", as_effect).trials


@pytest.mark.parametrize("code", [0, -99, 9999])
def test_a_code_for_a_lost_rt_costs_only_the_rt(code, read, two_choice_trials):
    table = two_choice_trials()
    lost = table.index % 5 == 0
    trials = read(table.assign(rt=(table.rt * 1000).round().mask(lost, code))).trials
    pd.testing.assert_series_equal(trials["rt"], table.rt.mask(lost))


def test_estimates_beyond_the_stimuli_stay_as_errors(read):
    rng = np.random.default_rng(0)
    stimulus = rng.integers(1, 9, 900)
    response = (stimulus + rng.normal(0, 1.2, 900)).round().astype(int)
    table = pd.DataFrame({"stimulus": stimulus, "response": response, "confidence": rng.integers(1, 4, 900)})
    assert (response <= 0).any()
    assert list(read(table).trials["correct"]) == list(stimulus == response)


def test_people_who_answer_alike_are_no_repeats(read):
    """At ceiling with one order of stimuli, and in a table made from counts, long stretches are alike."""
    stimulus = np.tile(np.random.default_rng(0).integers(1, 3, 60), 5)
    at_ceiling = pd.DataFrame({"stimulus": stimulus, "response": stimulus, "confidence": 4})
    from_counts = ideal(np.full(600, 1.5), n_people=1).drop(columns="evidence").sort_values(["stimulus", "confidence"])
    for table in (at_ceiling, pd.concat([from_counts, from_counts.assign(participant=1)])):
        assert len(read(table).trials) == len(table)


def test_correctness_and_confidence_alone_give_auc2_gamma_and_phi(read, two_choice_trials, tmp_path):
    table = two_choice_trials()
    full = analyse(read(table), Settings(("none",)))
    bare = table.assign(acc=table.stimulus == table.response).drop(columns=["stimulus", "response"])
    result = analyse(read(bare), Settings(intervals=True))
    names = ["auc2", "gamma", "phi"]
    pd.testing.assert_frame_equal(result.measures[names], full.measures[names])
    assert result.measures.eval("auc2_low < auc2 < auc2_high").all()
    assert result.participants[["d_prime", "meta_d"]].isna().all(axis=None)
    assert f"AUC2 is {full.measures['auc2'].mean():.2f}" in write_result(result, tmp_path / "out").read_text("utf-8")
    with pytest.raises(InputError, match="Leave out --models"):
        analyse(read(bare), Settings(("WEV",)))


def test_two_options_among_three_places_get_the_d_prime_of_two(read, two_choice_trials):
    table = two_choice_trials().drop(columns="difficulty")
    places = np.random.default_rng(0).permuted(np.tile(["left", "right", "up"], (600, 1)), axis=1)
    shown = {role: places[table.index, table[role] - 1] for role in ("stimulus", "response")}
    for dataset in (read(table.assign(**shown, nOptions=2)), read(table.assign(**shown), alternatives=2)):
        people = analyse(dataset).participants
        assert list(people["d_prime"]) == pytest.approx(list(np.sqrt(2) * ndtri(people["accuracy"])), abs=0.005)
