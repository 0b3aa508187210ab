import codecs
import json
import shutil
import subprocess
import sysconfig

import pandas as pd
import pytest

from howsure.analysis import read_trials
from howsure.trials import InputError, read_journal
from howsure.trials.bids import write_bids
from howsure.trials.export import write_csv

ROLES = ["participant", "stimulus", "response", "confidence", "difficulty", "instruction", "image"]


def renamed(journal, participant):
    session = read_journal(journal)
    session.header = session.header.model_copy(update={"participant": participant, "session": participant})
    return session


def test_the_csv_has_every_trial_and_reads_back_as_the_journals_do(howsure, faces_journal, journal_v1, tmp_path):
    howsure("export", faces_journal, journal_v1, "--format", "csv", "--out", out := tmp_path / "all.csv")
    table = pd.read_csv(out, dtype={"participant": str})
    assert set(table["participant"]) == {"007"}
    for task, journal in (("faces", faces_journal), ("digits", journal_v1)):
        rows = table[table["task"] == task][["phase", "trial", "response"]]
        assert rows.to_numpy().tolist() == [[t.phase, t.trial, t.response] for t in read_journal(journal).trials]
        back, original = read_trials(out, task=task), read_trials(journal)
        pd.testing.assert_frame_equal(back[[*ROLES, "rt", "simulated"]], original[[*ROLES, "rt", "simulated"]])
    assert "--task digits" in howsure.refusal("fit", out, "--out", tmp_path / "fit")


def test_the_confidence_database_gets_its_columns_and_a_readme(howsure, faces_journal, journal_v1, tmp_path):
    howsure("export", faces_journal, journal_v1, "--format", "confdb", "--out", tmp_path)
    faces, digits = (pd.read_csv(tmp_path / f"data_{task}.csv") for task in ("faces", "digits"))
    assert list(faces)[:5] == ["Subj_idx", "Stimulus", "Response", "Confidence", "RT_decConf"]
    assert list(digits)[4:6] == ["RT_dec", "RT_conf"]
    assert list(faces["Confidence"]) == list(read_trials(faces_journal)["confidence"])
    assert "SIMULATED" in (tmp_path / "readme_faces.txt").read_text()


def test_the_bids_validator_finds_no_error(howsure, faces_journal, journal_v1, journal_v2, tmp_path):
    howsure("export", faces_journal, journal_v1, journal_v2, "--format", "bids", "--out", tmp_path / "bids")
    validator = shutil.which("bids-validator-deno", path=sysconfig.get_path("scripts"))
    verdict = subprocess.run([validator, tmp_path / "bids", "--format", "json"], capture_output=True, text=True)
    issues = json.loads(verdict.stdout)["issues"]["issues"]
    assert (verdict.returncode, [issue for issue in issues if issue["severity"] == "error"]) == (0, [])
    runs = [pd.read_csv(path, sep="\t") for path in sorted(tmp_path.glob("bids/sub-p01/ses-2/beh/*_events.tsv"))]
    assert len(runs) == 2
    assert list(pd.concat(runs)["response"]) == [trial.response for trial in read_journal(journal_v2).trials]
    assert all(run["onset"].is_monotonic_increasing for run in runs)
    back = read_trials(tmp_path / "bids" / "sub-007", task="faces")
    assert list(back["confidence"]) == list(read_trials(faces_journal)["confidence"])


def test_an_id_stays_text_and_cannot_leave_the_folder(journal_v1, tmp_path):
    sessions = [renamed(journal_v1, name) for name in ("=1+1", "../../Zoë")]
    write_csv(sessions, tmp_path / "trials.csv")
    assert set(pd.read_csv(tmp_path / "trials.csv")["participant"]) == {"'=1+1", "../../Zoë"}
    write_bids(sessions, tmp_path / "bids")
    assert {path.name for path in tmp_path.glob("bids/sub-*")} == {"sub-11", "sub-Zoe"}
    with pytest.raises(InputError, match="p-1 and p_1 would both be sub-p1"):
        write_bids([renamed(journal_v1, name) for name in ("p-1", "p_1")], tmp_path / "other")


def test_only_an_earlier_export_is_replaced(howsure, journal_v1, tmp_path):
    shutil.copy(journal_v1, journal := tmp_path / "digits.jsonl")
    for _ in range(2):
        write_csv([read_journal(journal)], tmp_path / "trials.csv")
    assert "would be replaced" in howsure.refusal("export", journal, "--out", journal)
    assert "not an empty folder" in howsure.refusal("export", journal, "--format", "bids", "--out", tmp_path)
    assert journal.read_bytes() == journal_v1.read_bytes()


def test_an_export_for_excel_is_read_back_and_known_as_an_earlier_one(journal_v1, tmp_path):
    [path] = write_csv([renamed(journal_v1, "Zoë")], tmp_path)
    assert path.read_bytes().startswith(codecs.BOM_UTF8 + b"participant,")
    assert set(read_trials(path)["participant"]) == {"Zoë"}
    write_csv([renamed(journal_v1, "Zoe")], tmp_path)
    assert path.read_bytes().startswith(b"participant,")
    pd.read_csv(path).assign(remark="mine").to_csv(path, index=False)
    with pytest.raises(InputError, match="not an earlier export"):
        write_csv([renamed(journal_v1, "Zoe")], tmp_path)
