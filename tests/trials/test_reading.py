import shutil

import pandas as pd
import pytest

from howsure.analysis import read_dataset, read_trials
from howsure.trials import InputError

CLEAN = """\
subject,stim,response,correct,confidence,resp_rt,difficulty,sat,mnist_index
007,7,7,1,4,0.75,easy,speed focus,1
007,2,3,0,1,1.25,difficult,accuracy focus,2
Zoë,1,1,1,3,0.5,easy,speed focus,3
"""
HEADER, FIRST, *_ = CLEAN.splitlines(keepends=True)


@pytest.fixture
def save(tmp_path):
    def write(text, name="trials.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return write


def test_columns_are_named_by_role(save):
    assert read_trials(save(CLEAN)).iloc[1].to_dict() == {
        "participant": "007",
        "stimulus": 2,
        "response": 3,
        "correct": False,
        "confidence": 1,
        "rt": 1.25,
        "difficulty": "difficult",
        "instruction": "accuracy",
        "image": 2,
        "simulated": False,
    }


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN.replace(",", ";").replace(".", ",").replace("\n", "\r\n"), "cp1252"),
        (CLEAN.replace(",", "\t"), "utf-16"),
        ("\x1b[31mPilot\x1b[0m\n" + CLEAN.replace("resp_rt", "Resp RT").replace("mnist_index", "MnistIndex"), "utf-8"),
        (CLEAN.replace(",", ", ").replace("\n", "\r"), "utf-8-sig"),
        ('Pilot, "spring\n\n' + CLEAN.replace("\n", "\n,,,,,,,,\n\n"), "utf-8"),
        (CLEAN.replace(HEADER, HEADER.upper()).replace("easy", "Easy.").replace(",4,", ",4.0,"), "utf-8"),
        (CLEAN.replace(FIRST, FIRST + HEADER).replace("\n", ",\n"), "utf-8"),
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_result(text, encoding, save):
    pd.testing.assert_frame_equal(read_trials(save(text, encoding=encoding)), read_trials(save(CLEAN)))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("confidence", "sure"), "(?s)no column 'confidence'.*--column confidence=sure"),
        (CLEAN.replace(",0,1,1.25", ",0,5,1.25") + FIRST * 30, "line 3: confidence is '5'. That may be off the scale"),
        ("Title\n\n" + CLEAN.replace(",1,4,", ",1,2.5,") + FIRST * 200, "line 4: confidence is '2.5'"),
        (CLEAN.replace(",1,4,", ",1,high,") + FIRST * 30, "line 2: confidence is 'high'. Give a number"),
        (CLEAN.replace("2,3,0", "2,9,0"), "line 3: response is '9'. That is off the scale"),
        (CLEAN.replace("2,3,0", "2,3,1"), "line 3: correct is '1'. Its stimulus and response say otherwise"),
        (CLEAN.replace("0.75", "0,75"), "line 2: there are more cells than column names"),
        (CLEAN.replace("0.75", "0,7,5"), "line 2"),
        (CLEAN.replace("speed focus", "neutral"), r"line 2 \(and 1 more lines\): sat is 'neutral'"),
        (CLEAN + FIRST * 60 + FIRST.replace("easy", "eazy"), "line 65: difficulty is 'eazy'"),
        (CLEAN.replace("correct", "subj_idx"), "subject and subj_idx could each be the participant"),
        (CLEAN + FIRST.replace("007", "zoë"), "Zoë and zoë differ only in case"),
        (CLEAN.replace("0.75", "750").replace("1.25", '"1,250"').replace("0.5", "500"), "line 3: resp_rt is '1,250'"),
        (HEADER + FIRST.replace("easy", "8.3") * 60 + FIRST.replace("easy", "#REF!"), "line 62: difficulty is '#REF!'"),
        (HEADER, "no finished trials"),
        ("", "is empty"),
    ],
)
def test_a_fault_is_named(text, message, save):
    with pytest.raises(InputError, match=message):
        read_trials(save(text))


def test_a_column_can_be_named(save):
    renamed = save(CLEAN.replace("confidence", "How sure?"))
    assert list(read_trials(renamed, {"confidence": "How sure?"})["confidence"]) == [4, 1, 3]


def test_missed_trials_are_dropped_and_counted(save):
    dataset = read_dataset([save(CLEAN + "007,7,,,,,easy,speed,1\n007,7,7,1,NaN,1,easy,speed,1\n")])
    assert len(dataset.trials) == 3
    assert "dropped 2 rows with no response or rating" in dataset.notes[0]


def test_a_folder_of_journals_gives_the_main_phase(journal_v1, journal_v2, tmp_path):
    for journal in (journal_v1, journal_v2):
        shutil.copy(journal, tmp_path)
    trials = read_trials(tmp_path, task="digits")
    assert list(trials["trial"]) == list(range(1, 33))
    assert set(trials["phase"]) == {"main"}
    assert trials["simulated"].all()


def test_trials_are_never_counted_twice(journal_v1, tmp_path):
    twin = shutil.copy(journal_v1, tmp_path)
    assert len(read_dataset([twin, tmp_path]).trials) == 32
    with pytest.raises(InputError, match="hold the same trials"):
        read_dataset([journal_v1, twin])


def test_a_journal_beside_its_own_export_counts_once(journal_v1, howsure, tmp_path):
    howsure("export", journal_v1, "--out", tmp_path / "export.csv")
    dataset = read_dataset([journal_v1, tmp_path / "export.csv"])
    pd.testing.assert_frame_equal(dataset.trials, read_trials(journal_v1))
    assert "dropped 32 rows that a journal or a recording has too" in dataset.notes[-1]


def test_simulated_trials_never_mix_with_people(journal_v1, save):
    with pytest.raises(InputError, match=r"Simulated participants \(007\) are mixed with people"):
        read_dataset([journal_v1, save(CLEAN)])


def test_a_huge_file_is_refused_unread(tmp_path):
    with (path := tmp_path / "huge.csv").open("wb") as file:
        file.truncate(2001 * 10**6)
    with pytest.raises(InputError, match="over the limit of 2,000 MB"):
        read_trials(path)
