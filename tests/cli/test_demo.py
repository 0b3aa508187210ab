import pandas as pd
import pytest

from howsure.trials import Start, read_journal


@pytest.mark.parametrize("window", [False, True])
def test_the_demo_goes_from_a_session_to_a_report(window, howsure, tmp_path, request):
    screen = {"DISPLAY": request.getfixturevalue("display")} if window else {}
    output = howsure("demo", "--out", tmp_path, HOWSURE_DATA="", **screen)
    assert f"Report: {tmp_path / 'report.html'}" in output
    assert pd.read_csv(tmp_path / "fits.csv")["n_trials"].tolist() == [960] * 14
    if window:
        records = read_journal(tmp_path / "data" / "demo-1" / "digits.jsonl").records.values()
        assert [record.screen is not None for record in records if isinstance(record, Start)] == [True, False]


def test_the_face_demo_needs_no_photographs_and_says_so(howsure, tmp_path):
    output = howsure("demo", "--task", "faces", "--out", tmp_path, HOWSURE_DATA=str(tmp_path))
    assert "drawings, not photographs" in output
    [person] = pd.read_csv(tmp_path / "participants.csv").itertuples()
    assert (person.n_trials, person.simulated) == (480, True)
    assert 0.5 < person.m_ratio < 1.3
