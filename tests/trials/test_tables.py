"""Other people's files."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from howsure.analysis import Settings, analyse, read_dataset, read_trials, write_result
from howsure.trials import InputError
from howsure.trials.tables.ratings import quantile_bins

ROLES = ["participant", "stimulus", "response", "confidence", "rt"]
SIDES, WORDS = {1: "Left", 2: "right"}, {1: "guess", 2: "unsure", 3: "fairly", 4: "certain"}


@pytest.fixture
def clean(two_choice_trials):
    return two_choice_trials()


@pytest.fixture
def save(tmp_path):
    def write(table, name="trials.csv"):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        if path.suffix in (".csv", ".tsv"):
            table.to_csv(path, index=False, sep="," if path.suffix == ".csv" else "\t", na_rep="n/a")
        else:
            (table.to_excel if path.suffix == ".xlsx" else table.to_parquet)(path, index=False)
        return path

    return write


def same(trials, clean):
    pd.testing.assert_frame_equal(trials[ROLES], clean[ROLES].reset_index(drop=True), check_dtype=False)


def correct(t):
    return (t.stimulus == t.response).astype(int)


def both(t, codes):
    return t.assign(stimulus=t.stimulus.map(codes), response=t.response.map(codes))


def with_rows(t, **values):
    return pd.concat([t[:5].assign(**values), t])


PLAIN = {
    "database": lambda t: t.set_axis(
        ["Subj_idx", "Stimulus", "Response", "Difficulty", "RT_dec", "Confidence"], axis=1
    ),
    "metadpy": lambda t: (
        both(t, {1: 0, 2: 1})
        .assign(Accuracy=correct(t))
        .rename(columns={"participant": "Subject", "stimulus": "Stimuli", "response": "Responses"})
    ),
    "statConfR": lambda t: t.assign(correct=correct(t), stimulus=t.stimulus * 90 - 90, rating=t.confidence - 1).drop(
        columns=["response", "confidence"]
    ),
    "signed": lambda t: both(t, {1: -1, 2: 1}).astype({"response": float}),
    "labels": lambda t: both(t, SIDES).assign(response=lambda t: "['" + t.response.str.upper() + "']"),
    "none is a label": lambda t: both(t, {1: "none", 2: "target"}),
    "booleans": lambda t: both(t, {1: False, 2: True}),
    "keys, with correctness": lambda t: t.assign(correct=correct(t) == 1, response=t.response.map({1: "j", 2: "f"})),
    "graded, with correctness": lambda t: t.assign(correct=correct(t), stimulus=(2 * t.stimulus - 3) * t.difficulty),
    "no stimulus": lambda t: t.assign(correct=correct(t)).drop(columns="stimulus"),
    "tenths": lambda t: t.assign(confidence=t.confidence / 10 + 0.6),
    "percent": lambda t: t.assign(confidence=(t.confidence * 25).astype(str) + "%"),
    "milliseconds": lambda t: t.assign(rt=(t.rt * 1000).round()),
    "missed": lambda t: with_rows(t, response="[]", confidence=0),
    "wrong key": lambda t: with_rows(t, response=7),
    "training": lambda t: with_rows(t.assign(Training="main"), Training="training1"),
    "practice flag": lambda t: with_rows(t.assign(practice=0), practice=1),
    "practice block": lambda t: with_rows(t.assign(block="1"), block="Practice"),
    "practice loop": lambda t: with_rows(t, **{"pracLoop.thisN": 0}),
    "practice in any column": lambda t: with_rows(t.assign(screen="dots"), screen="DotsPractice2"),
    "training that comes first": lambda t: with_rows(t.assign(proc="post_training"), proc="training"),
    "a group that was trained": lambda t: t.assign(group=np.where(t.participant == "p1", "training", "control")),
    "practice in the study's name": lambda t: t.assign(expName="effects of practice"),
    "a flag for timeouts": lambda t: with_rows(t.assign(TimedOut=""), TimedOut="1"),
    "the time allowed": lambda t: t.assign(timeout=1),
    "a word for no response": lambda t: pd.concat([t, t[:90].assign(response="No response")]),
    "0 for no response and no rating": lambda t: pd.concat([t, t[:60].assign(response=0, confidence=0)]),
    "an empty rival for the RT": lambda t: t.rename(columns={"rt": "RT_dec"}).assign(RT_decConf=np.nan),
    "signed strengths": lambda t: both(t, {1: -1, 2: 1}).assign(stimulus=lambda t: t.stimulus * t.difficulty),
    "pictures named by category": lambda t: both(t, {1: "cat", 2: "dog"}).assign(
        stimulus=lambda t: "img/" + t.stimulus + "s/" + (t.index % 37).astype(str) + ".png"
    ),
    "a signed rating": lambda t: t.assign(confidence=t.confidence * (2 * t.response - 3)),
    "a signed rating alone": lambda t: t.assign(confidence=t.confidence * (3 - 2 * t.response)).drop(
        columns="response"
    ),
    "a signed response alone": lambda t: t.assign(response=t.confidence * (2 * t.response - 3)).drop(
        columns="confidence"
    ),
    "blank means wrong": lambda t: t.assign(correct=correct(t).replace(0, np.nan)).drop(columns="response"),
    "codes for misses and false alarms": lambda t: t.assign(
        correct=correct(t), response=t.response + 2 * (1 - correct(t))
    ),
    "a word for an error": lambda t: t.assign(response=t.response.astype(str).where(correct(t) == 1, "Wrong")),
    "timeouts scored as errors": lambda t: pd.concat(
        [t.assign(correct=correct(t)), t[:30].assign(correct=0, rt=0)]
    ).drop(columns="response"),
    "timeouts at the deadline": lambda t: pd.concat(
        [t, t[:20].assign(response=1, confidence=2, rt=np.linspace(4, 4.016, 20))]
    ),
    "a person pasted twice": lambda t: pd.concat([t, t[200:400]]),
    "every row doubled and shuffled": lambda t: pd.concat([t, t.sample(frac=1, random_state=0)]),
    "some numbered rows twice": lambda t: pd.concat([t.assign(nr=t.index), t.assign(nr=t.index)[::7]]),
}


@pytest.mark.parametrize("change", PLAIN.values(), ids=PLAIN)
def test_a_plain_coding_needs_no_option(change, clean, save):
    same(read_trials(save(change(clean))), clean)


@pytest.mark.parametrize(
    "factor", [lambda t: 60, lambda t: np.where(t.participant == "p1", 1000, 1)], ids=["slow", "mixed"]
)
def test_a_unit_of_time_is_not_guessed(factor, clean, save):
    path = save(table := clean.assign(rt=clean.rt * factor(clean)))
    with pytest.raises(InputError, match="seconds or milliseconds"):
        read_trials(path)
    assert list(read_trials(path, rt_unit="ms")["rt"]) == pytest.approx(list(table.rt / 1000))
    assert "rt" not in read_trials(path, {"rt": "none"})


@pytest.mark.parametrize("name", ["trials.tsv", "trials.xlsx", "trials.parquet"])
def test_each_format_gives_the_same_trials(name, clean, save):
    same(read_trials(path := save(with_rows(clean, response=np.nan), name)), clean)
    path.write_bytes(b"PK\3\4\0" + path.read_bytes()[:200])
    with pytest.raises(InputError, match=r"is damaged|is not text"):
        read_trials(path)


def test_a_workbook_with_several_sheets_of_trials_asks_which(clean, tmp_path):
    with pd.ExcelWriter(path := tmp_path / "trials.xlsx") as book:
        pd.DataFrame({"notes": ["pilot"]}).to_excel(book, sheet_name="about")
        clean[:9].to_excel(book, sheet_name="first")
        clean.to_excel(book, sheet_name="second", startrow=2)
    with pytest.raises(InputError, match=r"several sheets: first, second\.\n.*\n +--sheet second"):
        read_trials(path)
    same(read_trials(path, sheet="second"), clean)


def test_a_separator_inside_a_name_does_not_mislead(clean, tmp_path):
    clean.assign(**{"age, in years": 30}).to_csv(path := tmp_path / "trials.csv", sep=";", decimal=",", index=False)
    same(read_trials(path), clean)


def test_a_bids_folder_is_read_by_its_file_names(clean, save, tmp_path):
    for name, rows in both(clean, SIDES).groupby("participant"):
        events = rows.drop(columns="participant").rename(columns={"stimulus": "trial_type", "rt": "response_time"})
        events = pd.concat([pd.DataFrame({"trial_type": ["fixation"]}), events]).assign(onset=1.5)
        save(events, f"bids/sub-{name}/beh/sub-{name}_task-dots_run-1_events.tsv")
    save(pd.DataFrame({"participant_id": ["sub-p1"]}), "bids/participants.tsv")
    same(read_trials(tmp_path / "bids"), clean)
    save(pd.DataFrame({"onset": [0]}), "bids/sub-p1/eeg/sub-p1_task-rest_events.tsv")
    with pytest.raises(InputError, match="--select task=dots"):
        read_trials(tmp_path / "bids")
    same(read_trials(tmp_path / "bids", select={"task": "dots"}), clean)


def test_files_are_coded_together_and_a_fault_names_its_file(clean, save):
    clean = clean[(clean.participant != "p2") | (clean.confidence > 2)]
    shifted = clean.assign(confidence=clean.confidence - 1)
    paths = [
        save(rows.drop(columns="participant"), f"study/{name}.csv") for name, rows in shifted.groupby("participant")
    ]
    same(read_trials(paths[0].parent), clean)
    paths[2].write_text(paths[2].read_text() + "1,1,1,soon,2\n")
    with pytest.raises(InputError, match=r"p3\.csv, line 202: rt is 'soon'"):
        read_trials(paths)


def test_a_folder_that_also_holds_its_results_gives_only_the_data(clean, save):
    folder = save(clean).parent
    write_result(analyse(read_dataset(folder), Settings(("none",))), folder)
    same(read_trials(folder), clean)


def test_every_dropped_row_is_counted_once(clean, save):
    faults = [{"phase": "practice", "response": np.nan}, {"confidence": np.nan}, {"stimulus": np.nan}, {"response": 9}]
    dataset = read_dataset(
        [save(pd.concat([clean, *(clean[: n + 2].assign(**fault) for n, fault in enumerate(faults))]))]
    )
    assert dataset.reading["dropped"] == {
        "of practice": 2,
        "with no response or rating": 3,
        "with no stimulus": 4,
        "whose stimulus or response is not among the choices": 5,
    }
    assert "600 trials in 614 rows" in dataset.notes[0]


def test_continuous_ratings_are_binned_for_each_person(clean, save):
    slider = np.random.default_rng(0).uniform(50, 70, 600) + 15 * clean.participant.factorize()[0]
    trials = read_trials(save(clean.assign(confidence=slider)), bins=5)
    assert set(trials.groupby(["participant", "confidence"]).size()) == {40}
    assert list(trials["given_confidence"]) == pytest.approx(list(slider))


@given(
    values=st.lists(st.integers(0, 30) | st.sampled_from([0, 15, 30]), min_size=1, max_size=200),
    n_bins=st.integers(2, 8),
)
def test_bins_keep_ties_and_order_and_are_all_used(values, n_bins):
    values = np.sort(values) + 0.5
    bins = quantile_bins(values, n_bins)
    assert (np.diff(bins) >= 0).all()
    assert not np.diff(bins)[np.diff(values) == 0].any()
    assert set(bins) == set(range(1, 1 + min(n_bins, len(set(values)))))
