import pytest

from howsure.analysis.live.alerts import alerts
from howsure.trials import Session, read_journal


@pytest.fixture(scope="module")
def stored(simulated_journal):
    return read_journal(simulated_journal)


def test_an_ordinary_session_raises_no_alert_at_any_point(stored, faces_journal):
    for whole in (stored, read_journal(faces_journal)):
        session = Session(whole.header)
        for record in whole.records.values():
            session.keep(record)
            assert record.record % 10 or alerts(session) == []


@pytest.mark.parametrize(
    ("change", "alert"),
    [
        (lambda t: {"confidence": 4}, "Ceiling confidence: 60 of the last 60"),
        (lambda t: {"confidence": 1}, "Floor confidence"),
        (lambda t: {"response": t.stimulus if t.trial % 8 == 0 else t.stimulus % 8 + 1}, "Chance accuracy"),
        (lambda t: {"rt": t.rt + (t.instruction == "speed")}, "Speed instruction ignored"),
        (lambda t: {"dropped_frames": int(t.trial % 10 == 0)}, "Dropped frames in 6 of the last 60"),
        (lambda t: {"recorded": t.trial < 900}, "The recorder has stopped"),
    ],
)
def test_each_fault_raises_its_own_alert(change, alert, stored):
    session = Session(stored.header)
    for trial in stored.trials:
        session.keep(trial.model_copy(update=change(trial)))
    [raised] = alerts(session)
    assert raised.startswith(alert)
