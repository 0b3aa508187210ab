"""A DataFrame is read and judged as a file is."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal, assert_series_equal

from howsure.analysis import read_dataset, read_trials
from howsure.core.advice import spelt_as_flags
from howsure.trials import InputError


@pytest.fixture(autouse=True)
def messages_as_on_the_command_line():
    """These messages are read in Python."""
    with spelt_as_flags(False):
        yield


@pytest.fixture
def frame(two_choice_trials):
    return two_choice_trials().replace({"participant": {"p1": "007", "p2": "NA"}})


CHANGES = {
    "as it is": lambda frame: frame,
    "categories": lambda frame: frame.astype("category"),
    "objects": lambda frame: frame.astype(object),
    "nullable": lambda frame: frame.convert_dtypes(),
    "arrow": lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
    "small floats": lambda frame: frame.astype({"rt": "float32", "confidence": "float32", "difficulty": float}),
    "durations": lambda frame: frame.assign(rt=pd.to_timedelta((1000 * frame["rt"]).round(), unit="ms")),
    "bytes": lambda frame: frame.assign(participant=[name.encode() for name in frame["participant"]]),
    "named index": lambda frame: frame.set_index("participant"),
    "index and column": lambda frame: frame.set_index("participant", drop=False),
    "two-level index": lambda frame: frame.set_index(["participant", "difficulty"]),
    "two-level names": lambda frame: frame.set_axis(pd.MultiIndex.from_product([frame.columns, [""]]), axis=1),
    "a miss": lambda frame: pd.concat([frame, frame.tail(1).assign(response=np.nan, confidence=np.nan, rt=np.nan)]),
}


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_any_kind_of_frame_reads_as_its_file_does_and_is_not_changed(change, frame, tmp_path):
    frame.to_csv(tmp_path / "trials.csv", index=False)
    given = change(frame)
    before = given.copy(deep=True)
    assert_frame_equal(read_trials(given), read_trials(str(tmp_path / "trials.csv")))
    assert_frame_equal(given, before)


def test_extra_columns_keep_their_rows_and_their_dtypes(frame):
    frame = frame.assign(
        drug=pd.Categorical(["a", "b"] * 300, ["b", "a"], ordered=True),
        day=pd.date_range("2020-01-01", periods=600),
        keys=[[n] for n in range(600)],
        age=np.where(frame.index < 200, np.nan, 31.5),
    )
    frame.loc[[3, 250], "response"] = np.nan
    trials = read_trials(frame)
    kept = frame.drop([3, 250]).reset_index(drop=True)
    for name in ("drug", "day", "keys", "age"):
        assert_series_equal(trials[name], kept[name])


def test_a_files_extra_columns_are_numbers_only_where_nothing_is_lost(frame, tmp_path):
    frame.assign(age=[30, None] * 300, room="007", tired=[True, False] * 300).to_csv(tmp_path / "t.csv", index=False)
    trials = read_trials(tmp_path / "t.csv", {"rt": "none"})
    assert trials.loc[0, ["age", "room", "tired"]].tolist() == [30.0, "007", True]
    assert np.isnan(trials.loc[1, "age"])
    assert "rt" not in trials
    assert trials["original_rt"].tolist() == frame["rt"].tolist()


def test_what_read_trials_gives_can_be_read_again(frame):
    trials = read_trials(frame.assign(drug=["a", "b"] * 300))
    assert_frame_equal(read_trials(trials), trials)


@pytest.mark.parametrize(
    ("index", "place"),
    [
        (range(1000, 1600), "row 1005"),
        ([f"t{n}" for n in range(600)], "row 't5'"),
        (pd.MultiIndex.from_product([["a", "b"], range(300)]), "row ('a', 5)"),
        ([0] * 600, "row at position 5"),
    ],
)
def test_a_bad_cell_is_shown_by_its_row(index, place, frame):
    frame.loc[[5, 9], "participant"] = None
    with pytest.raises(InputError) as error:
        read_trials(frame.set_axis(index))
    assert str(error.value).startswith(f"DataFrame, {place} (and 1 more rows): participant is empty.")


def test_the_judge_sees_a_frame_and_its_remedy_works(frame):
    with pytest.raises(InputError, match=r"ratings=\[") as error:
        read_trials(frame.assign(confidence=5 - frame["confidence"]))
    mended = read_trials(frame.assign(confidence=5 - frame["confidence"]), **error.value.remedies[0].options)
    assert mended["confidence"].tolist() == frame["confidence"].tolist()


def test_the_hash_follows_the_values_and_not_the_dtypes(frame):
    [source] = read_dataset(frame).inputs
    assert source["n_rows"] == 600
    assert read_dataset(frame.astype("category")).inputs == [source]
    frame.loc[0, "rt"] += 0.001
    assert read_dataset(frame).inputs[0]["sha256"] != source["sha256"]


def test_what_is_no_table_of_trials_is_refused(frame):
    for given, message in [
        (frame.to_dict("list"), "cannot be read from this dict"),
        (frame.to_numpy(), "cannot be read from this ndarray"),
        ([frame, frame], "pandas.concat"),
        (frame.head(0), "is empty"),
        ([], "is empty"),
    ]:
        with pytest.raises(InputError, match=message):
            read_trials(given)
    with pytest.raises(InputError, match=r"no setting 'rt_units'\. Did you mean rt_unit\?"):
        read_trials(frame, rt_units="ms")


def test_options_may_be_numbers_and_arrays(frame):
    numbered = frame[["participant", "stimulus", "response", "confidence"]].set_axis(range(4), axis=1)
    columns = {"participant": 0, "stimulus": 1, "response": 2, "confidence": np.int64(3)}
    trials = read_trials(numbered, columns, ratings=np.arange(1, 5), select={0: frame["participant"].unique()[:2]})
    assert trials["confidence"].tolist() == frame["confidence"].head(400).tolist()
    assert_frame_equal(read_trials(frame, ratings="1..4", by=pd.Index(["difficulty"])), read_trials(frame))


@pytest.mark.parametrize("options", [{"columns": "confidence"}, {"bins": "many"}, {"select": ["a"]}, {"by": [[1]]}])
def test_an_option_of_the_wrong_kind_is_refused_by_name(options, frame):
    with pytest.raises(InputError, match=f"^{next(iter(options))} cannot be "):
        read_trials(frame, **options)
