import pandas as pd

from howsure.trials import Start, read_journal


def test_the_demo_goes_from_a_window_to_a_report(howsure, display, tmp_path):
    output = howsure("demo", "--out", tmp_path, HOWSURE_DATA="", DISPLAY=display)
    assert f"Report: {tmp_path / 'report.html'}" in output
    assert pd.read_csv(tmp_path / "fits.csv")["n_trials"].tolist() == [960] * 14
    records = read_journal(tmp_path / "data" / "demo-1" / "digits.jsonl").records.values()
    assert [record.screen is not None for record in records if isinstance(record, Start)] == [True, False]


def test_the_face_demo_needs_no_screen_or_photographs_and_says_so(howsure, tmp_path):
    output = howsure("demo", "--task", "faces", "--out", tmp_path, HOWSURE_DATA=str(tmp_path))
    assert "drawings, not photographs" in output
    [person] = pd.read_csv(tmp_path / "participants.csv").itertuples()
    assert (person.n_trials, person.simulated) == (480, True)
    # Over 200 seeds, this observer's M-ratio has a mean of 0.84 and an SD of 0.15. The interval spans about four SDs.
    width = person.m_ratio_high - person.m_ratio_low
    assert abs(person.m_ratio - 0.84) < width < 1.2
